//! Single calls to a server, from synchronous code.

use std::time::Duration;

use fifteen_proto::tls::{Authorities, HandshakeError, Trust};
use fifteen_proto::v1::coordinator_client::CoordinatorClient;
use fifteen_proto::v1::{self};
use fifteen_proto::{PROTOCOL, Token, failure};
use tokio::runtime::Handle;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status};

use super::error::RemoteError;
use super::locate::{Locator, ServerUrl, Whereabouts};
use crate::stop::{STOP_POLL, Stop};

/// Leases for a sweep name their sources, and the status lists thousands of workers.
const MAX_RESPONSE_BYTES: usize = 64 << 20;

pub const CALL_DEADLINE: Duration = Duration::from_secs(30);

pub(super) type Stub = CoordinatorClient<Channel>;

/// What a caller shows the server.
#[derive(Debug, Clone)]
pub enum Secret {
    /// It travels only in TLS, whatever the URL's scheme.
    Guarded(Token),
    /// It travels as the scheme says: a link's key, or a token whose user has said so.
    Bare(Token),
}

#[derive(Debug, Clone)]
pub struct Connection {
    pub locator: Locator,
    pub token: Option<Secret>,
    /// The authorities to trust instead of the system's.
    pub authority: Option<Authorities>,
}

impl Connection {
    fn token(&self) -> Option<&Token> {
        self.token.as_ref().map(|(Secret::Guarded(token) | Secret::Bare(token))| token)
    }

    fn guarded_token(&self) -> Option<&Token> {
        if let Some(Secret::Guarded(token)) = &self.token { Some(token) } else { None }
    }

    fn has_tls(&self, url: &ServerUrl) -> bool {
        url.is_https() || self.guarded_token().is_some()
    }

    /// Whom to accept at this URL; `None` if the calls go in clear.
    fn trust(&self, url: &ServerUrl) -> Result<Option<Trust>, RemoteError> {
        let name = url.as_str();
        if !self.has_tls(url) {
            return self
                .authority
                .as_ref()
                .map_or(Ok(None), |_| Err(RemoteError::AuthorityWithoutTls(name.to_owned())));
        }
        let authorities = self.authority.clone().or_else(|| url.is_https().then(Authorities::of_system).flatten());
        if authorities.is_none() && self.guarded_token().is_none() {
            let reason = "this machine knows no certificate authority".to_owned();
            return Err(RemoteError::Untrusted { url: name.to_owned(), reason });
        }
        Ok(Some(Trust::new(self.guarded_token(), authorities)))
    }
}

/// A call that may succeed another time.
#[derive(Debug)]
pub(super) enum Miss {
    /// The server did not answer. The text gives the reason, and names the address.
    Unreachable(String),
    /// The server has gone, and its address file says that the job is done.
    Finished,
    Stopped,
}

pub struct Client {
    connection: Connection,
    /// The connection is dropped after any failure, so that the next call looks the server up afresh.
    open: Option<(ServerUrl, Stub)>,
    runtime: &'static Handle,
}

impl Client {
    pub fn new(connection: Connection) -> Result<Self, RemoteError> {
        Ok(Self { connection, open: None, runtime: fifteen_runtime::handle().map_err(RemoteError::Runtime)? })
    }

    /// A client for another thread, whose failures leave this one's connection as it is.
    pub(super) fn another(&self) -> Self {
        Self { connection: self.connection.clone(), open: None, runtime: self.runtime }
    }

    /// The server that answered the last call.
    pub fn url(&self) -> Option<&ServerUrl> {
        self.open.as_ref().map(|(url, _)| url)
    }

    pub fn token(&self) -> Option<Token> {
        self.connection.token().cloned()
    }

    /// Whether the last call that was answered went over TLS.
    pub fn has_tls(&self) -> bool {
        self.url().is_some_and(|url| self.connection.has_tls(url))
    }

    /// Makes one try at the server's status. `build` is the caller's, for the message if their versions differ.
    pub fn status(&mut self, build: &str) -> Result<v1::Status, RemoteError> {
        let request = v1::GetStatusRequest { protocol: PROTOCOL, build: build.to_owned() };
        let call = async |stub: &mut Stub, request| stub.get_status(request).await;
        match self.call(request, CALL_DEADLINE, &Stop::default(), call)? {
            Ok(status) if status.protocol == PROTOCOL => Ok(status),
            Ok(status) => Err(RemoteError::Refused(format!(
                "the server ({:?}) speaks another protocol than this program ({build:?}): run one version on both",
                status.build
            ))),
            Err(Miss::Unreachable(reason)) => Err(RemoteError::Unreachable(reason)),
            Err(Miss::Finished | Miss::Stopped) => Err(RemoteError::Finished),
        }
    }

    pub(super) fn call<Sent, Received>(
        &mut self,
        message: Sent,
        deadline: Duration,
        stop: &Stop,
        send: impl AsyncFnOnce(&mut Stub, Request<Sent>) -> Result<Response<Received>, Status>,
    ) -> Result<Result<Received, Miss>, RemoteError> {
        let runtime = self.runtime;
        let _context = runtime.enter();
        let (url, mut stub) = match self.open.take() {
            Some(open) => open,
            None => match self.connection.locator.look()? {
                Whereabouts::At { url, .. } => {
                    let channel = url.channel(self.connection.trust(&url)?)?;
                    (url, Stub::new(channel).max_decoding_message_size(MAX_RESPONSE_BYTES))
                }
                Whereabouts::Unknown(reason) => return Ok(Err(Miss::Unreachable(reason))),
            },
        };
        let request = self.request(message, deadline);
        let result = runtime.block_on(async {
            tokio::select! {
                // After a freeze the answer and the deadline may both have come.
                biased;
                result = send(&mut stub, request) => Some(result),
                () = tokio::time::sleep(deadline) => Some(Err(Status::deadline_exceeded("no answer in time"))),
                () = stopped(stop) => None,
            }
        });
        match result {
            Some(Ok(response)) => {
                self.open = Some((url, stub));
                Ok(Ok(response.into_inner()))
            }
            Some(Err(status)) => self.judge(&status, &url).map(Err),
            None => Ok(Err(Miss::Stopped)),
        }
    }

    fn request<Sent>(&self, message: Sent, deadline: Duration) -> Request<Sent> {
        let mut request = Request::new(message);
        request.set_timeout(deadline);
        self.connection.token().inspect(|token| token.sign(&mut request));
        request
    }

    /// Tells a failure that may pass from one that will not.
    fn judge(&self, status: &Status, url: &ServerUrl) -> Result<Miss, RemoteError> {
        use Code::{FailedPrecondition, InvalidArgument, OutOfRange, PermissionDenied, Unauthenticated, Unimplemented};
        let url = url.as_str();
        let reason = failure::reason(status);
        if let Some(failure) = HandshakeError::behind(status) {
            let url = url.to_owned();
            return Err(match failure {
                HandshakeError::NoTls if self.connection.guarded_token().is_some() => RemoteError::NoTlsForToken(url),
                HandshakeError::NoTls => RemoteError::NoTls(url),
                HandshakeError::NoCertificate => RemoteError::NoCertificate(url),
                HandshakeError::OtherKey => RemoteError::OtherToken(url),
                HandshakeError::Stranger => RemoteError::Stranger(url),
                HandshakeError::Untrusted(_) => RemoteError::Untrusted { url, reason },
            });
        }
        match status.code() {
            Unauthenticated => Err(RemoteError::Unauthenticated { url: url.to_owned(), reason }),
            PermissionDenied => Err(RemoteError::SetAside(format!("the server at {url} refuses: {reason}"))),
            FailedPrecondition | InvalidArgument | OutOfRange => {
                Err(RemoteError::Refused(format!("the server at {url} refuses: {reason}")))
            }
            Code::NotFound => Err(RemoteError::Unreached(format!("the server at {url} refuses: {reason}"))),
            Unimplemented => Err(RemoteError::Refused(format!("the server at {url} does not speak fifteen.v1"))),
            _ => Ok(match self.connection.locator.look()? {
                Whereabouts::At { done: true, .. } => Miss::Finished,
                // The server has answered, and says why it cannot take the call yet.
                _ if status.code() == Code::Unavailable && failure::innermost(status).is_none() => {
                    Miss::Unreachable(format!("the server at {url} is not ready: {reason}"))
                }
                _ => Miss::Unreachable(format!("cannot reach the server at {url}: {reason}")),
            }),
        }
    }
}

async fn stopped(stop: &Stop) {
    while !stop.is_requested() {
        tokio::time::sleep(STOP_POLL).await;
    }
}
