//! Where the server is, and how to reach it.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use fifteen_proto::tls::{self, Trust};
use fifteen_proto::{AddressFile, AddressFileError, DEFAULT_PORT, KEEP_ALIVE};
use tonic::transport::{Channel, Uri};

use super::error::RemoteError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a server's URL is http://HOST:PORT or https://HOST:PORT")]
pub struct UrlError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerUrl(String);

impl FromStr for ServerUrl {
    type Err = UrlError;

    /// Takes `HOST` and `HOST:PORT` too, and the link to the status page.
    fn from_str(text: &str) -> Result<Self, UrlError> {
        let text = text.trim();
        let is_bare = !text.contains("://");
        let uri: Uri = if is_bare { format!("http://{text}").parse() } else { text.parse() }.map_err(|_| UrlError)?;
        let scheme = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme)).ok_or(UrlError)?;
        let authority = uri.authority().filter(|authority| !authority.host().is_empty()).ok_or(UrlError)?;
        let host = authority.host();
        match authority.port_u16() {
            Some(port) if !authority.as_str().contains('@') && uri.path() == "/" => {
                Ok(Self(format!("{scheme}://{host}:{port}")))
            }
            _ if authority.as_str() != host || uri.path() != "/" => Err(UrlError),
            _ if is_bare => Ok(Self(format!("{scheme}://{host}:{DEFAULT_PORT}"))),
            _ => Ok(Self(format!("{scheme}://{host}"))),
        }
    }
}

impl ServerUrl {
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// This machine's address on its way to the server. Connecting a datagram socket finds the route, and sends nothing.
    pub fn local_address(&self) -> io::Result<IpAddr> {
        let uri: Uri = self.0.parse().map_err(io::Error::other)?;
        let addresses = (uri.host().unwrap_or_default().trim_matches(['[', ']']), DEFAULT_PORT).to_socket_addrs()?;
        let server = addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
        let socket = UdpSocket::bind(if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
        socket.connect(server)?;
        Ok(socket.local_addr()?.ip())
    }

    /// The channel is in clear if there is no `trust`.
    pub(super) fn channel(&self, trust: Option<Trust>) -> Result<Channel, RemoteError> {
        let channel = tls::connect_lazily(&self.0, trust, |endpoint| {
            endpoint
                .connect_timeout(CONNECT_TIMEOUT)
                .http2_keep_alive_interval(KEEP_ALIVE)
                .keep_alive_timeout(KEEP_ALIVE)
                .keep_alive_while_idle(true)
        });
        channel.map_err(|error| RemoteError::Settings(format!("cannot use {}: {}", self.0, causes(&error))))
    }
}

#[derive(Debug, Clone)]
pub enum Locator {
    Url(ServerUrl),
    /// Read again after every failure, since the server may have moved or finished.
    File(PathBuf),
}

pub(super) enum Whereabouts {
    At {
        url: ServerUrl,
        done: bool,
    },
    /// For this reason, which may pass.
    Unknown(String),
}

impl Locator {
    pub(super) fn look(&self) -> Result<Whereabouts, RemoteError> {
        let path = match self {
            Self::Url(url) => return Ok(Whereabouts::At { url: url.clone(), done: false }),
            Self::File(path) => path,
        };
        let trouble = |cause: &dyn std::fmt::Display| format!("cannot read the address in {}: {cause}", path.display());
        match AddressFile::read(path) {
            Ok(AddressFile { url, done }) => {
                Ok(Whereabouts::At { url: url.parse().map_err(|error| RemoteError::Settings(trouble(&error)))?, done })
            }
            Err(AddressFileError::Io(cause)) => Ok(Whereabouts::Unknown(trouble(&cause))),
            Err(unknown) => Err(RemoteError::Settings(trouble(&unknown))),
        }
    }
}

/// An error with all of its causes.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |cause| cause.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_taken_as_people_type_them() {
        for (typed, meant) in [
            ("head", "http://head:1515"),
            (" head:9 ", "http://head:9"),
            ("HTTP://head:9/?key=abc", "http://head:9"),
            ("https://head", "https://head"),
            ("[::1]:9", "http://[::1]:9"),
        ] {
            assert_eq!(typed.parse::<ServerUrl>().unwrap().as_str(), meant);
        }
        for bad in
            ["", "ftp://head:9", "head:99999", "head:port", "http://:9", "a b", "http://me@head:9", "head:9/path"]
        {
            assert_eq!(bad.parse::<ServerUrl>(), Err(UrlError), "{bad}");
        }
    }
}
