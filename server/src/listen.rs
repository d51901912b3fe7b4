//! Accepting connections, in TLS and in clear on one port.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::system;
use fifteen_proto::Token;
use fifteen_proto::tls::{self, ASKS_FOR_TOKEN_KEY, HTTP2};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::server::TlsStream;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tracing::warn;

use crate::Error;

/// A whole job array may connect in the same second.
const BACKLOG: u32 = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_secs(1);

/// A TLS handshake starts with this byte, and no HTTP request does.
const TLS_HANDSHAKE: u8 = 0x16;

/// A certificate that the operator gives, with its key.
#[derive(Clone)]
pub struct Tls(Arc<CertifiedKey>);

impl Tls {
    pub fn from_pem_files(certificate: &Path, key: &Path) -> Result<Self, Error> {
        let unreadable =
            |what, path: &Path, cause| Error::Tls(format!("cannot read a PEM {what} from {}: {cause}", path.display()));
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|cause| unreadable("certificate", certificate, cause))?;
        let secret = PrivateKeyDer::from_pem_file(key).map_err(|cause| unreadable("private key", key, cause))?;
        let certified = CertifiedKey::from_der(chain, secret, &tls::provider()).map_err(|cause| {
            Error::Tls(format!("cannot use {} with the key {}: {cause}", certificate.display(), key.display()))
        })?;
        Ok(Self(Arc::new(certified)))
    }
}

#[derive(Debug)]
struct Certificates {
    given: Option<Arc<CertifiedKey>>,
    of_token: Option<Arc<CertifiedKey>>,
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        let asks = hello.alpn().is_some_and(|mut protocols| protocols.any(|name| name == ASKS_FOR_TOKEN_KEY));
        let (first, second) = if asks { (&self.of_token, &self.given) } else { (&self.given, &self.of_token) };
        first.clone().or_else(|| second.clone())
    }
}

/// `None` if there is neither a certificate nor a token to serve TLS with.
pub fn acceptor(given: Option<Tls>, token: Option<&Token>) -> Option<TlsAcceptor> {
    if given.is_none() && token.is_none() {
        return None;
    }
    let certificates =
        Certificates { given: given.map(|given| given.0), of_token: token.map(|token| token.key().certified()) };
    let mut config = ServerConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(certificates));
    // tonic's own TLS offers only HTTP/2, which many clients of the status lack.
    config.alpn_protocols = vec![HTTP2.to_vec(), b"http/1.1".to_vec()];
    Some(TlsAcceptor::from(Arc::new(config)))
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    if let Err(cause) = system::allow_many_files() {
        warn!("cannot raise the limit on open files, of which each worker takes one: {cause}");
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for old connections. Windows needs no option for that, and with this one a second
    // server could take a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

type Incoming<Stream> = UnboundedReceiverStream<io::Result<Stream>>;

/// The connections in clear, and those that get through the handshake of TLS. A slow one holds up no other.
pub fn incoming(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
) -> (Incoming<TcpStream>, Incoming<TlsStream<TcpStream>>) {
    let ((clear, in_clear), (encrypted, in_tls)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    tokio::spawn(async move {
        while !clear.is_closed() {
            match listener.accept().await {
                Ok((stream, _)) => {
                    // Only a connection that is already broken refuses this.
                    let _ = stream.set_nodelay(true);
                    let (tls, clear, encrypted) = (tls.clone(), clear.clone(), encrypted.clone());
                    tokio::spawn(tokio::time::timeout(HANDSHAKE_TIMEOUT, async move {
                        match tls {
                            Some(tls) if starts_tls(&stream).await => {
                                _ = encrypted.send(Ok(tls.accept(stream).await?))
                            }
                            _ => _ = clear.send(Ok(stream)),
                        }
                        io::Result::Ok(())
                    }));
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    });
    (UnboundedReceiverStream::new(in_clear), UnboundedReceiverStream::new(in_tls))
}

async fn starts_tls(stream: &TcpStream) -> bool {
    let mut first = [0];
    stream.peek(&mut first).await.is_ok() && first == [TLS_HANDSHAKE]
}
