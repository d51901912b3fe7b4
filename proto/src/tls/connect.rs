//! A gRPC channel over our own TLS settings. tonic's leave no choice of protocols or ciphers.

use std::error::Error;
use std::io;
use std::sync::Arc;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, CertificateError, OtherError};
use tonic::Status;
use tonic::transport::{Channel, Endpoint, Uri};
use tower::ServiceExt;

use super::{HTTP2, Trust, key};
use crate::failure;

type AnyError = Box<dyn Error + Send + Sync>;

/// A failure that another try would only repeat. Nothing has been sent but the handshake.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HandshakeError {
    #[error("it does not answer in TLS")]
    NoTls,
    #[error("it has the key of another token, or of another worker")]
    OtherKey,
    #[error("it has no certificate but that of a token")]
    NoCertificate,
    #[error("its certificate does not prove that it has the token")]
    Stranger,
    #[error("{0}")]
    Untrusted(String),
}

impl HandshakeError {
    pub fn behind(status: &Status) -> Option<&Self> {
        failure::innermost(status)?.downcast_ref()
    }

    fn of(error: &io::Error) -> Option<Self> {
        Some(match error.get_ref()?.downcast_ref()? {
            rustls::Error::InvalidMessage(_) => Self::NoTls,
            untrusted @ rustls::Error::InvalidCertificate(cause) => match cause {
                CertificateError::Other(OtherError(ours)) if ours.is::<Self>() => ours.downcast_ref::<Self>()?.clone(),
                _ => Self::Untrusted(untrusted.to_string()),
            },
            _ => return None,
        })
    }
}

impl From<HandshakeError> for OtherError {
    fn from(error: HandshakeError) -> Self {
        Self(Arc::new(error))
    }
}

/// A connection that is made on first use and again after a failure: in TLS if there is a `trust`, whatever the scheme.
///
/// It needs a Tokio runtime.
pub fn connect_lazily(
    url: &str,
    trust: Option<Trust>,
    tune: impl FnOnce(Endpoint) -> Endpoint,
) -> Result<Channel, tonic::transport::Error> {
    let plain = Endpoint::from_shared(url.to_owned())?;
    let Some(trust) = trust else { return Ok(tune(plain).connect_lazy()) };
    let (target, connector) = (plain.uri().clone(), TlsConnector::from(Arc::new(trust.into_config())));
    let authority = target.authority().map_or("", |authority| authority.as_str());
    // Given an https URL, tonic would put its own TLS on top. So only the requests name that scheme.
    let origin = Endpoint::from_shared(format!("https://{authority}"))?.uri().clone();
    let endpoint = tune(Endpoint::from_shared(format!("http://{authority}"))?.origin(origin));
    Ok(endpoint.connect_with_connector_lazy(tower::service_fn(move |_| connect(target.clone(), connector.clone()))))
}

async fn connect(target: Uri, connector: TlsConnector) -> Result<TokioIo<TlsStream<TcpStream>>, AnyError> {
    // An IPv6 address is named without its brackets. A host that is no valid name can still prove a known key.
    let host = target.host().unwrap_or_default().trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned()).or_else(|_| ServerName::try_from(key::NAME))?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let stream = connector.connect(name, tcp.oneshot(target).await?.into_inner()).await;
    let stream = stream.map_err(|error| HandshakeError::of(&error).map_or_else(|| error.into(), AnyError::from))?;
    if stream.get_ref().1.alpn_protocol() != Some(HTTP2) {
        return Err("it does not offer HTTP/2".into());
    }
    Ok(TokioIo::new(stream))
}
