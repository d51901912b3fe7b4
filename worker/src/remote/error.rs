//! Why a worker cannot go on with its server.

use std::time::Duration;

use fifteen_shared::text;

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// The server will not have this worker, and trying again would not help.
    #[error("{0}")]
    Refused(String),
    /// As `Refused`, because its results, or those of its host or table, are not trusted.
    #[error("{0}")]
    SetAside(String),
    /// As `Refused`, because other machines cannot fetch its files.
    #[error("{0}")]
    Unreached(String),
    #[error("{0}")]
    Settings(String),
    #[error("the server at {url} refuses: {reason}")]
    Unauthenticated { url: String, reason: String },
    #[error("a certificate authority needs an https URL, and {0} is none")]
    AuthorityWithoutTls(String),
    #[error("the server at {0} does not answer in TLS")]
    NoTls(String),
    #[error("the server at {0} does not answer in TLS, so it has no token or takes it in clear")]
    NoTlsForToken(String),
    #[error("the server at {0} does not answer in TLS, except to those who have its token")]
    NoCertificate(String),
    #[error("the token is wrong: the server at {0} has another")]
    OtherToken(String),
    #[error("the server at {0} shows a certificate, and no proof that it has the token")]
    Stranger(String),
    #[error("cannot trust the server at {url} ({reason})")]
    Untrusted { url: String, reason: String },
    #[error("{reason}; giving up after {}", text::duration(*patience))]
    GaveUp { reason: String, patience: Duration },
    #[error("{0}")]
    Unreachable(String),
    #[error("the server has finished its job and gone")]
    Finished,
    #[error("the server's answer makes no sense: {0}")]
    Nonsense(String),
    #[error("cannot start the network thread: {0}")]
    Runtime(std::io::Error),
}
