//! Accepting connections, with or without TLS.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};
use tokio_rustls::server::TlsStream;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tracing::warn;

use crate::Error;

/// A whole job array may connect in the same second.
const BACKLOG: u32 = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_secs(1);

/// Each worker takes a file descriptor, and the usual limit is 1,024.
const WANTED_DESCRIPTORS: u64 = 16_384;

#[derive(Clone)]
pub struct Tls(TlsAcceptor);

impl Tls {
    pub fn from_pem_files(certificate: &Path, key: &Path) -> Result<Self, Error> {
        let unreadable =
            |what, path: &Path, cause| Error::Tls(format!("cannot read a PEM {what} from {}: {cause}", path.display()));
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|cause| unreadable("certificate", certificate, cause))?;
        let secret = PrivateKeyDer::from_pem_file(key).map_err(|cause| unreadable("private key", key, cause))?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the workers use")]
        let provider = Arc::new(crypto::ring::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret))
            .map_err(|cause| {
                Error::Tls(format!("cannot use {} with the key {}: {cause}", certificate.display(), key.display()))
            })?;
        // tonic's own TLS offers only HTTP/2, which many clients of the status lack.
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Self(TlsAcceptor::from(Arc::new(config))))
    }

    pub(crate) async fn handshake(self, stream: TcpStream) -> Option<TlsStream<TcpStream>> {
        tokio::time::timeout(HANDSHAKE_TIMEOUT, self.0.accept(stream)).await.ok()?.ok()
    }
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED_DESCRIPTORS) {
        // If this is denied, a failure to accept will say so when it matters.
        let raised = maximum.unwrap_or(WANTED_DESCRIPTORS).min(WANTED_DESCRIPTORS);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The connections that get through `handshake`. A slow one holds up no other.
pub fn incoming<Stream: Send + 'static, Handshake: Future<Output = Option<Stream>> + Send + 'static>(
    listener: TcpListener,
    handshake: impl Fn(TcpStream) -> Handshake + Send + 'static,
) -> UnboundedReceiverStream<io::Result<Stream>> {
    let (ready, connections) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while !ready.is_closed() {
            match listener.accept().await {
                Ok((stream, _)) => {
                    // Only a connection that is already broken refuses this.
                    let _ = stream.set_nodelay(true);
                    let (ready, handshake) = (ready.clone(), handshake(stream));
                    tokio::spawn(async move { handshake.await.map(|stream| ready.send(Ok(stream)).is_ok()) });
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    });
    UnboundedReceiverStream::new(connections)
}
