//! Puts the routes on a port, and the ledger's thread behind them.

use std::error::Error as StdError;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::middleware;
use fifteen_ledger::{Clock, Ledger, StoreThread};
use fifteen_proto::v1::coordinator_server::CoordinatorServer;
use fifteen_proto::{DESCRIPTORS, KEEP_ALIVE, MAX_REQUEST_BYTES, is_unguarded};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tonic::service::Routes;

use crate::access::Guard;
use crate::grpc::Coordinator;
use crate::ledger_thread::{LedgerHandle, LedgerThread};
use crate::status::{Advise, StatusWriter};
use crate::{Access, Error, Event, Stopper, Tls, access, http, listen};

/// A worker makes one call at a time, and a browser a few.
const MAX_STREAMS_PER_CONNECTION: u32 = 16;

/// How long the last answers have to get out.
const DRAIN_TIME: Duration = Duration::from_millis(500);

pub struct Config {
    pub listen: SocketAddr,
    pub access: Access,
    /// Without a certificate, the token alone gives the server its TLS.
    pub tls: Option<Tls>,
    pub build: String,
    pub exit_when_done: bool,
}

/// A server that has its port, and does not answer yet.
pub struct Server {
    config: Config,
    listener: TcpListener,
    address: SocketAddr,
    stopper: Stopper,
    store_thread: StoreThread,
    compression: String,
    advise: Advise,
    runtime: &'static Handle,
}

impl Server {
    pub fn bind(config: Config) -> Result<Self, Error> {
        let runtime = fifteen_runtime::handle().map_err(|cause| Error::Start(cause.to_string()))?;
        let bound = runtime.block_on(async {
            let listener = listen::bind(config.listen)?;
            Ok((listener.local_addr()?, listener))
        });
        let (address, listener) = bound.map_err(|cause| Error::Listen { address: config.listen, cause })?;
        Ok(Self {
            config,
            listener,
            address,
            stopper: Stopper::default(),
            store_thread: StoreThread::default(),
            compression: "none".to_owned(),
            advise: |_| None,
            runtime,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// For a ledger that has a store.
    pub fn with_store_thread(self, store_thread: StoreThread) -> Self {
        Self { store_thread, ..self }
    }

    /// For a sweep whose files may be compressed.
    pub fn with_compression(self, compression: String) -> Self {
        Self { compression, ..self }
    }

    /// Has the status give a remedy with each wait.
    pub fn with_advice(self, advise: Advise) -> Self {
        Self { advise, ..self }
    }

    /// Serves a ledger from this thread, until it is stopped or, if so configured, done.
    pub fn run(self, ledger: &mut Ledger, clock: Clock, observe: impl FnMut(Event)) -> Result<(), Error> {
        let Self { config, listener, stopper, store_thread, compression, advise, runtime, .. } = self;
        let token = config.access.token.clone();
        let no_token = is_unguarded(config.listen, token.as_ref());
        let offer = Coordinator::offer(ledger, &config.build, no_token, compression);
        let writer = StatusWriter::new(ledger.plan(), &config.build, advise);
        let (ledger_thread, handle) = LedgerThread::new(ledger, store_thread, clock, writer);
        let tls = listen::acceptor(config.tls, token.as_ref().filter(|_| !config.access.no_tls));
        let guard = Guard { access: config.access, has_tls: tls.is_some() };
        let coordinator = Coordinator::new(handle.clone(), offer, token, guard.has_tls);
        let routes = runtime.block_on(routes(coordinator, handle, guard));
        let routes = routes.map_err(|cause| Error::Start(cause.to_string()))?;
        let (serving, ended) = watch::channel(());
        let network = runtime.spawn(answer(listener, tls, routes, ended));

        let result = ledger_thread.run(&stopper, config.exit_when_done, observe);
        drop(serving);
        // Connections that linger are simply dropped.
        let _ = runtime.block_on(async { tokio::time::timeout(DRAIN_TIME, network).await });
        Ok(result?)
    }
}

async fn routes(coordinator: Coordinator, handle: LedgerHandle, guard: Guard) -> Result<Routes, Box<dyn StdError>> {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<CoordinatorServer<Coordinator>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let router = Routes::new(CoordinatorServer::new(coordinator).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .into_axum_router()
        .merge(http::routes(handle))
        // gRPC clients read this as UNIMPLEMENTED.
        .fallback(async || (StatusCode::NOT_FOUND, "The routes are /, /status.json and /metrics.\n"))
        .layer(middleware::from_fn_with_state(Arc::new(guard), access::guard));
    Ok(router.into())
}

async fn answer(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Routes,
    ended: watch::Receiver<()>,
) -> Result<(), tonic::transport::Error> {
    let router = || {
        tonic::transport::Server::builder()
            .accept_http1(true)
            .http2_keepalive_interval(Some(KEEP_ALIVE))
            .http2_keepalive_timeout(Some(KEEP_ALIVE))
            .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
            .add_routes(routes.clone())
    };
    let end = |mut ended: watch::Receiver<()>| async move { _ = ended.changed().await };
    let (in_clear, in_tls) = listen::incoming(listener, tls);
    let (clear, encrypted) = tokio::join!(
        router().serve_with_incoming_shutdown(in_clear, end(ended.clone())),
        router().serve_with_incoming_shutdown(in_tls, end(ended)),
    );
    clear.and(encrypted)
}
