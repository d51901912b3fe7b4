//! The one Tokio runtime of a process, which carries its calls, its fetches between workers and its bucket's traffic.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

use std::io;
use std::sync::OnceLock;

use fifteen_machine::host;
use tokio::runtime::{Builder, Handle, Runtime};

/// Two threads carry some gigabytes a second. A large machine gets more, since they also do the work of TLS.
const LEAST_THREADS: usize = 2;
const MOST_THREADS: usize = 8;

/// Starts the runtime on first use, so that a count which needs no network has no threads for it. It is never shut
/// down, so a stalled reader or a name lookup that hangs cannot keep the process from ending.
pub fn handle() -> io::Result<&'static Handle> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let start = || {
        let threads = host::threads().clamp(LEAST_THREADS, MOST_THREADS);
        Builder::new_multi_thread().worker_threads(threads).thread_name("network").enable_all().build()
    };
    RUNTIME.get_or_init(start).as_ref().map(Runtime::handle).map_err(|cause| io::Error::new(cause.kind(), cause))
}
