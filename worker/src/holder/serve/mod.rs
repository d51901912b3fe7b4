//! Sending this worker's files to the others.

mod queue;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind, Read};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use fifteen_machine::{Blobs, Error, Pages};
use fifteen_proto::peer::{CHUNK_BYTES, FETCH_PATIENCE, HOLDING_HEADER, PORTS};
use fifteen_proto::tls::Key;
use fifteen_proto::v1::levels_server::{Levels, LevelsServer};
use fifteen_proto::{KEEP_ALIVE, Token, v1};
use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;
use futures_util::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Server, ServerTlsConfig};
use tonic::{Request, Response, Status};
use tracing::{info, warn};

use self::queue::Queue;
use super::peers::Peers;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen for other workers on {address} ({cause})")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot make a certificate for other workers: {0}")]
    Tls(String),
}

pub struct Listening {
    pub ip: IpAddr,
    /// `None` takes the first free one of [`PORTS`].
    pub port: Option<u16>,
    /// The name or address by which the others reach this machine, as a URL has it.
    pub host: String,
    /// The port that they call, where that is mapped to another.
    pub advertised_port: Option<u16>,
    pub tls: bool,
}

/// Serves a worker's own files until the process ends, and returns where. `id` is that of its scratch folder.
pub fn serve(
    peers: &Peers,
    own: Arc<dyn Blobs>,
    id: u64,
    Listening { ip, port, host, advertised_port, tls }: Listening,
) -> Result<Peer, ServeError> {
    let _context = peers.handle().enter();
    let (address, incoming) = port.map_or_else(|| listen_in_range(ip), |port| listen((ip, port).into()))?;
    if advertised_port.is_some() {
        info!("listening for other workers on {address}");
    }
    let (scheme, port) = (if tls { "https" } else { "http" }, advertised_port.unwrap_or(address.port()));
    let mut peer = Peer { url: format!("{scheme}://{host}:{port}"), certificate: String::new() };
    let mut server = Server::builder().http2_keepalive_interval(Some(KEEP_ALIVE));
    if tls {
        let identity = match &peers.token {
            Some(token) => token.key().identity(),
            None => {
                let key = Key::random().map_err(|cause| ServeError::Tls(cause.to_string()))?;
                peer.certificate = key.certificate_pem();
                key.identity()
            }
        };
        server = server
            .tls_config(ServerTlsConfig::new().identity(identity).timeout(FETCH_PATIENCE))
            .map_err(|cause| ServeError::Tls(cause.to_string()))?;
    }
    let files = Arc::new(Files { own, queue: Queue::new(peers.patience()), spare: Spare::default() });
    let service = LevelsServer::new(Sender { files, id, token: peers.token.clone(), run: peers.run });
    tokio::spawn(server.add_service(service).serve_with_incoming(incoming.with_nodelay(Some(true))));
    Ok(peer)
}

fn listen(address: SocketAddr) -> Result<(SocketAddr, TcpIncoming), ServeError> {
    let bound = TcpIncoming::bind(address).and_then(|incoming| Ok((incoming.local_addr()?, incoming)));
    bound.map_err(|cause| ServeError::Listen { address, cause })
}

fn listen_in_range(ip: IpAddr) -> Result<(SocketAddr, TcpIncoming), ServeError> {
    for port in PORTS {
        match listen((ip, port).into()) {
            Err(ServeError::Listen { cause, .. }) if cause.kind() == ErrorKind::AddrInUse => {}
            outcome => return outcome,
        }
    }
    // Where a firewall blocks the port that this gives, the server's first call finds that out.
    warn!("ports {} to {} are all in use, so other workers will be served on another", PORTS.start(), PORTS.end());
    listen((ip, 0).into())
}

struct Sender {
    files: Arc<Files>,
    id: u64,
    token: Option<Token>,
    run: u64,
}

struct Files {
    own: Arc<dyn Blobs>,
    queue: Queue,
    spare: Spare,
}

/// A file is read this much at a time, and the thread that reads it is woken only that often.
const PIECE_BYTES: usize = 1 << 20;

/// Memory for pieces, which is used again because fresh pages cost more than sending them does.
type Spare = Arc<Mutex<Vec<Pages>>>;

struct Piece {
    /// The pages are aligned, as direct I/O needs. They are `None` only while the piece is dropped.
    pages: Option<Pages>,
    length: usize,
    spare: Spare,
}

impl Piece {
    fn read(file: &mut dyn Read, spare: &Spare) -> io::Result<Bytes> {
        let pages = spare.lock().pop();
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
        self.spare.lock().extend(self.pages.take());
    }
}

type Chunks = Vec<Result<v1::Chunk, Status>>;

impl Files {
    async fn send_in_turn(self: Arc<Self>, name: FileName, pieces: mpsc::Sender<Chunks>) {
        // A chunk with no content tells the reader to go on waiting.
        let reassure = || _ = pieces.try_send(vec![Ok(v1::Chunk::default())]);
        let turn = tokio::select! {
            turn = self.queue.turn(reassure) => turn,
            () = pieces.closed() => return,
        };
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let Err(cause) = self.send(&name, &pieces) else { return };
            let status = if matches!(cause, Error::Damaged { .. }) { Status::not_found } else { Status::internal };
            let _ = pieces.blocking_send(vec![Err(status(cause.to_string()))]);
        });
    }

    fn send(&self, name: &FileName, pieces: &mpsc::Sender<Chunks>) -> Result<(), Error> {
        let mut opening = Some(self.queue.begin_disk_call());
        self.own.get(name, &mut |file, file_bytes| {
            opening = None;
            loop {
                let reading = self.queue.begin_disk_call();
                let piece = Piece::read(file, &self.spare)?;
                drop(reading);
                let chunk = |content| Ok(v1::Chunk { file_bytes, content: piece.slice_ref(content) });
                if piece.is_empty() || pieces.blocking_send(piece.chunks(CHUNK_BYTES).map(chunk).collect()).is_err() {
                    return Ok(());
                }
            }
        })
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
        let mut response = Response::new(ReceiverStream::new(to_send).flat_map(stream::iter).boxed());
        match file {
            Some(file) => _ = tokio::spawn(self.files.clone().send_in_turn(file.into(), pieces)),
            None => _ = response.metadata_mut().insert(HOLDING_HEADER, self.id.into()),
        }
        Ok(response)
    }
}
