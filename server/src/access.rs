//! Who may call what.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use fifteen_proto::Token;
use ring::hmac;
use subtle::ConstantTimeEq;
use tonic::transport::server::{TcpConnectInfo, TlsConnectInfo};

const KEY_BYTES: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct Access {
    /// Without one, anybody who reaches the port may do anything.
    pub token: Option<Token>,
    /// Whether the status needs no token.
    pub open_status: bool,
    /// Whether the token is taken in clear, and so gives the server no TLS.
    pub no_tls: bool,
    /// What to tell a caller that should have used TLS. Only the program knows the names of its settings.
    pub remedy_in_clear: &'static str,
}

/// The rules of one server.
pub struct Guard {
    pub access: Access,
    /// A server that has TLS takes neither the token nor any work in clear.
    pub has_tls: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Right {
    /// Health and reflection, which say nothing of the job.
    Probe,
    Watch,
    Work,
}

impl Right {
    fn needed_for(path: &str) -> Self {
        match path {
            "/" | "/status.json" | "/metrics" | "/fifteen.v1.Coordinator/GetStatus" => Self::Watch,
            _ if path.starts_with("/grpc.health.") || path.starts_with("/grpc.reflection.") => Self::Probe,
            _ => Self::Work,
        }
    }
}

impl Access {
    /// The key that opens the status alone, if the status needs one.
    ///
    /// It is derived from the token, so that a link outlives a restart and yet does not give the token away.
    pub fn status_key(&self) -> Option<String> {
        let token = self.token.as_ref().filter(|_| !self.open_status)?;
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, token.reveal().as_bytes()), b"fifteen status");
        Some(tag.as_ref()[..KEY_BYTES].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn is_token_in(&self, request: &Request) -> bool {
        self.token.as_ref().zip(bearer(request)).is_some_and(|(token, offered)| matches(offered, token.reveal()))
    }

    fn right_of(&self, request: &Request) -> Right {
        let bearer = bearer(request);
        if self.token.is_none() || self.is_token_in(request) {
            return Right::Work;
        }
        let mut offered = keys_in_link(request).chain(bearer);
        match self.status_key() {
            Some(key) if !offered.any(|offered| matches(offered, &key)) => Right::Probe,
            _ => Right::Watch,
        }
    }
}

impl Guard {
    /// What must not come in clear, if this request is such.
    fn too_secret(&self, request: &Request, needed: Right) -> Option<&'static str> {
        let is_encrypted = request.extensions().get::<TlsConnectInfo<TcpConnectInfo>>().is_some();
        match self.access.token {
            _ if is_encrypted || !self.has_tls || needed == Right::Probe => None,
            Some(_) => self.access.is_token_in(request).then_some("the token"),
            None => (needed == Right::Work).then_some("work"),
        }
    }
}

fn matches(offered: &str, secret: &str) -> bool {
    offered.as_bytes().ct_eq(secret.as_bytes()).into()
}

fn is_grpc(request: &Request) -> bool {
    request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

fn unauthorized(advice: String) -> Response {
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice + "\n").into_response()
}

fn keys_in_link(request: &Request) -> impl Iterator<Item = &str> {
    request.uri().query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.strip_prefix("key="))
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, credentials) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| credentials.trim())
}

/// Stands before every route, so that no stranger's message is even decoded.
pub async fn guard(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (access, needed) = (&guard.access, Right::needed_for(request.uri().path()));
    if let Some(what) = guard.too_secret(&request, needed) {
        let problem = format!("takes {what} only over TLS, and this call came in clear: {}", access.remedy_in_clear);
        if is_grpc(&request) {
            return tonic::Status::failed_precondition(format!("it {problem}")).into_http();
        }
        return unauthorized(format!("This server {problem}."));
    }
    let right = access.right_of(&request);
    if right >= needed {
        return next.run(request).await;
    }
    if is_grpc(&request) {
        let problem = match (right, bearer(&request)) {
            (Right::Watch, Some(_)) if access.status_key().is_some() => {
                "the token is wrong: a link's key opens the status alone"
            }
            (_, Some(_)) => "the token is wrong, or the link's key is wrong or outdated",
            (_, None) => "it needs a token",
        };
        return tonic::Status::unauthenticated(problem).into_http();
    }
    let advice = if keys_in_link(&request).next().is_some() {
        "This link's key is wrong, or is of an earlier token. Use the link that the server printed at its start."
    } else {
        "This server needs the read-only link that it printed at its start, or its key as `Authorization: Bearer KEY`."
    };
    unauthorized(advice.to_owned())
}
