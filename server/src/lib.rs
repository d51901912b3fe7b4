//! gRPC and the status pages, on one port, over a ledger.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod access;
mod grpc;
mod http;
mod ledger_thread;
mod listen;
mod metrics;
mod roll;
mod server;
mod status;

pub use access::Access;
pub use ledger_thread::{Event, Stopper};
pub use listen::Tls;
pub use server::{Config, Server};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {address} ({cause})")]
    Listen { address: std::net::SocketAddr, cause: std::io::Error },
    #[error("{0}")]
    Tls(String),
    #[error("cannot start the server: {0}")]
    Start(String),
    #[error(transparent)]
    Ledger(#[from] fifteen_ledger::Error),
}
