//! Uploads that may take any time, as long as they move.
//!
//! The library's limit on silence runs from the start of a request to its answer, and so covers the whole of an upload.
//! Its client cannot say how far a body has got. So a request with a body goes through a second client, which can.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http_body_util::BodyExt;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::{Certificate, NoProxy, Proxy};
use tokio::sync::Notify;
use tokio::time::timeout;

/// The connection takes a body in pieces of this size, and each that it takes is a sign of life.
const PIECE_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Connector {
    /// Those that are trusted beside the system's. The library does not give them back from its options.
    pub authorities: Vec<Certificate>,
    pub silence: Duration,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // The library refuses options that make no sense, so it goes first.
        let others = ReqwestConnector::default().connect(options)?;
        let uploads = self.client(options);
        let uploads = uploads.map_err(|cause| object_store::Error::Generic { store: "S3", source: cause.into() })?;
        Ok(HttpClient::new(Clients { uploads, others, silence: self.silence }))
    }
}

impl Connector {
    /// A client that reaches the service as the library's does, and trusts what that trusts.
    fn client(&self, options: &ClientOptions) -> reqwest::Result<reqwest::Client> {
        let text = |key| options.get_config_value(&key);
        let is_on = |key| text(key).is_some_and(|it| ["1", "true", "on", "yes", "y"].contains(&&*it.to_lowercase()));
        let time = |key| humantime::parse_duration(&text(key)?).ok();

        let mut builder = reqwest::Client::builder()
            .user_agent(text(Key::UserAgent).unwrap_or_else(|| "fifteen".to_owned()))
            .https_only(!is_on(Key::AllowHttp))
            .danger_accept_invalid_certs(is_on(Key::AllowInvalidCertificates));
        builder = if is_on(Key::Http2Only) { builder.http2_prior_knowledge() } else { builder.http1_only() };
        let mut authorities = self.authorities.clone();
        if let Some(url) = text(Key::ProxyUrl) {
            let excluded = text(Key::ProxyExcludes).and_then(|hosts| NoProxy::from_string(&hosts));
            builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
            let own = text(Key::ProxyCaCertificate).map(|pem| Certificate::from_pem(pem.as_bytes()));
            authorities.extend(own.transpose()?);
        }
        builder = if is_on(Key::NoSystemCertificates) {
            builder.tls_certs_only(authorities)
        } else {
            builder.tls_certs_merge(authorities)
        };
        if let Some(limit) = time(Key::Timeout) {
            builder = builder.timeout(limit);
        }
        if let Some(limit) = time(Key::ConnectTimeout) {
            builder = builder.connect_timeout(limit);
        }
        if let Some(limit) = time(Key::PoolIdleTimeout) {
            builder = builder.pool_idle_timeout(limit);
        }
        if let Some(most) = text(Key::PoolMaxIdlePerHost).and_then(|most| most.parse().ok()) {
            builder = builder.pool_max_idle_per_host(most);
        }
        builder.build()
    }
}

#[derive(Debug)]
struct Clients {
    uploads: reqwest::Client,
    others: HttpClient,
    silence: Duration,
}

#[async_trait]
impl HttpService for Clients {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if request.body().content_length() == 0 {
            return self.others.execute(request).await;
        }
        let moved = Arc::new(Notify::new());
        let stands_still = async { while timeout(self.silence, moved.notified()).await.is_ok() {} };
        tokio::select! {
            biased;
            answer = self.upload(request, moved.clone()) => answer.map_err(transport_error),
            () = stands_still => Err(HttpError::new(HttpErrorKind::Timeout, io::Error::from(ErrorKind::TimedOut))),
        }
    }
}

impl Clients {
    /// The answer to an upload is short, so it is read whole, under the same limit.
    async fn upload(&self, request: HttpRequest, moved: Arc<Notify>) -> reqwest::Result<HttpResponse> {
        let (head, body) = request.into_parts();
        // The body is in memory, and cannot fail.
        let parts = body.into_data_stream().filter_map(async |part| part.ok());
        let pieces = parts.flat_map(|part| stream::iter(pieces_of(part))).inspect(move |_| moved.notify_one());
        let body = reqwest::Body::wrap_stream(pieces.map(Ok::<_, Infallible>));
        let sent = self.uploads.request(head.method, head.uri.to_string()).headers(head.headers).body(body).send();
        let answer = sent.await?;
        let (status, headers) = (answer.status(), answer.headers().clone());
        let mut response = HttpResponse::new(answer.bytes().await?.into());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

fn pieces_of(part: Bytes) -> impl Iterator<Item = Bytes> {
    (0..part.len()).step_by(PIECE_BYTES).map(move |start| part.slice(start..part.len().min(start + PIECE_BYTES)))
}

fn transport_error(error: reqwest::Error) -> HttpError {
    let kind = if error.is_timeout() {
        HttpErrorKind::Timeout
    } else if error.is_connect() {
        HttpErrorKind::Connect
    } else {
        HttpErrorKind::Interrupted
    };
    HttpError::new(kind, error.without_url())
}
