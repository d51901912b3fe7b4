//! Sending this worker's files to the others.

use std::io::{self, ErrorKind, Read};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use fifteen_machine::{Holdings, Pages};
use fifteen_proto::levels::{CHUNK_BYTES, PEER_NAME};
use fifteen_proto::v1::levels_server::{Levels, LevelsServer};
use fifteen_proto::{KEEP_ALIVE, Token, v1};
use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};

use super::Peers;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen for other workers on {address} ({cause})")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot make a certificate for other workers: {0}")]
    Tls(String),
}

pub struct Listening {
    pub address: SocketAddr,
    /// The name or address by which the others reach this machine, as a URL has it.
    pub host: String,
    pub tls: bool,
}

/// Serves a worker's files for as long as `peers` lasts, and returns where.
pub fn serve(
    peers: &Peers,
    holdings: Arc<dyn Holdings>,
    Listening { address, host, tls }: Listening,
) -> Result<Peer, ServeError> {
    let _context = peers.handle().enter();
    let listen = || TcpIncoming::bind(address).and_then(|incoming| Ok((incoming.local_addr()?.port(), incoming)));
    let (port, incoming) = listen().map_err(|cause| ServeError::Listen { address, cause })?;
    let mut server = Server::builder().http2_keepalive_interval(Some(KEEP_ALIVE));
    let mut peer = Peer { url: format!("http://{host}:{port}"), certificate: String::new() };
    if tls {
        let own = rcgen::generate_simple_self_signed([PEER_NAME.to_owned()])
            .map_err(|cause| ServeError::Tls(cause.to_string()))?;
        peer = Peer { url: format!("https://{host}:{port}"), certificate: own.cert.pem() };
        let identity = Identity::from_pem(&peer.certificate, own.signing_key.serialize_pem());
        server = server
            .tls_config(ServerTlsConfig::new().identity(identity))
            .map_err(|cause| ServeError::Tls(cause.to_string()))?;
    }
    let service =
        LevelsServer::new(Sender { holdings, token: peers.token.clone(), run: peers.run, spare: Spare::default() });
    tokio::spawn(server.add_service(service).serve_with_incoming(incoming.with_nodelay(Some(true))));
    Ok(peer)
}

struct Sender {
    holdings: Arc<dyn Holdings>,
    token: Option<Token>,
    run: u64,
    spare: Spare,
}

/// A file is read this much at a time, and the thread that reads it is woken only that often.
const PIECE_BYTES: usize = 1 << 20;

/// Memory for pieces, which is used again because fresh pages cost more than sending them does.
type Spare = Arc<Mutex<Vec<Pages>>>;

struct Piece {
    /// Aligned, as direct I/O needs. `None` only while this is dropped.
    pages: Option<Pages>,
    length: usize,
    spare: Spare,
}

impl Piece {
    fn read(file: &mut dyn Read, spare: &Spare) -> io::Result<Bytes> {
        let pages = spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut pages = pages.map_or_else(|| Pages::zeroed(PIECE_BYTES), Ok).map_err(io::Error::other)?;
        let length = file.read(&mut pages)?;
        Ok(Bytes::from_owner(Self { pages: Some(pages), length, spare: spare.clone() }))
    }
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        self.pages.as_ref().map_or(&[], |pages| &pages[..self.length])
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).extend(self.pages.take());
    }
}

type Chunks = Vec<Result<v1::Chunk, Status>>;

fn send(holdings: &dyn Holdings, name: &FileName, spare: &Spare, pieces: &mpsc::Sender<Chunks>) -> io::Result<()> {
    let (mut file, file_bytes) = holdings.open(name)?;
    loop {
        let piece = Piece::read(&mut file, spare)?;
        let chunk = |content| Ok(v1::Chunk { file_bytes, content: piece.slice_ref(content) });
        if piece.is_empty() || pieces.blocking_send(piece.chunks(CHUNK_BYTES).map(chunk).collect()).is_err() {
            return Ok(());
        }
    }
}

#[tonic::async_trait]
impl Levels for Sender {
    type FetchStream = BoxStream<'static, Result<v1::Chunk, Status>>;

    async fn fetch(&self, request: Request<v1::FetchRequest>) -> Result<Response<Self::FetchStream>, Status> {
        if self.token.as_ref().is_some_and(|token| !token.has_signed(&request)) {
            return Err(Status::unauthenticated("it needs the job's token"));
        }
        let v1::FetchRequest { run, file } = request.into_inner();
        if run != self.run {
            return Err(Status::failed_precondition("the worker there is on another run"));
        }
        let (pieces, to_send) = mpsc::channel(1);
        if let Some(name) = file.map(FileName::from) {
            let (holdings, spare) = (self.holdings.clone(), self.spare.clone());
            tokio::task::spawn_blocking(move || {
                let Err(cause) = send(&*holdings, &name, &spare, &pieces) else { return };
                let status = if cause.kind() == ErrorKind::NotFound { Status::not_found } else { Status::internal };
                let _ = pieces.blocking_send(vec![Err(status(cause.to_string()))]);
            });
        }
        Ok(Response::new(ReceiverStream::new(to_send).flat_map(stream::iter).boxed()))
    }
}
