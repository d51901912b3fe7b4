//! Sending this worker's files to the others.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;

use fifteen_machine::{Holdings, Pages};
use fifteen_proto::levels::{CHUNK_BYTES, PEER_NAME};
use fifteen_proto::v1::levels_server::{Levels, LevelsServer};
use fifteen_proto::{KEEP_ALIVE, Token, v1};
use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;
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
    let service = LevelsServer::new(Sender { holdings, token: peers.token.clone(), run: peers.run });
    tokio::spawn(server.add_service(service).serve_with_incoming(incoming.with_nodelay(Some(true))));
    Ok(peer)
}

struct Sender {
    holdings: Arc<dyn Holdings>,
    token: Option<Token>,
    run: u64,
}

/// How many chunks are read from a file at a time, and may wait to be sent.
const CHUNKS_AT_ONCE: usize = 16;

type Chunks = mpsc::Sender<Result<v1::Chunk, Status>>;

fn send(holdings: &dyn Holdings, name: &FileName, chunks: &Chunks) -> io::Result<()> {
    let (mut file, file_bytes) = holdings.open(name)?;
    // Pages are aligned, as direct I/O needs.
    let mut buffer = Pages::zeroed(CHUNKS_AT_ONCE * CHUNK_BYTES).map_err(io::Error::other)?;
    loop {
        let read = file.read(&mut buffer)?;
        let send =
            |content: &[u8]| chunks.blocking_send(Ok(v1::Chunk { file_bytes, content: content.to_vec() })).is_ok();
        if read == 0 || !buffer[..read].chunks(CHUNK_BYTES).all(send) {
            return Ok(());
        }
    }
}

#[tonic::async_trait]
impl Levels for Sender {
    type FetchStream = ReceiverStream<Result<v1::Chunk, Status>>;

    async fn fetch(&self, request: Request<v1::FetchRequest>) -> Result<Response<Self::FetchStream>, Status> {
        if self.token.as_ref().is_some_and(|token| !token.has_signed(&request)) {
            return Err(Status::unauthenticated("it needs the job's token"));
        }
        let v1::FetchRequest { run, file } = request.into_inner();
        if run != self.run {
            return Err(Status::failed_precondition("the worker there is on another run"));
        }
        let (chunks, stream) = mpsc::channel(CHUNKS_AT_ONCE);
        if let Some(name) = file.map(FileName::from) {
            let holdings = self.holdings.clone();
            tokio::task::spawn_blocking(move || {
                let Err(cause) = send(&*holdings, &name, &chunks) else { return };
                let status = if cause.kind() == ErrorKind::NotFound { Status::not_found } else { Status::internal };
                let _ = chunks.blocking_send(Err(status(cause.to_string())));
            });
        }
        Ok(Response::new(ReceiverStream::new(stream)))
    }
}
