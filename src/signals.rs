//! Stopping in good order when the system or the user asks.

use std::process;

use anyhow::{Context, Result};
use fifteen_machine::system::{self, StopRequest};
use tracing::info;

/// Calls `stop` at the first request. A further Ctrl-C ends the process at once. Any other further request does not,
/// since schedulers and shells send SIGTERM and SIGHUP to a job's processes more than once.
pub fn on_stop(stop: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut stop = Some(stop);
    let listening = system::on_stop_request(move |request| match stop.take() {
        Some(stop) => {
            info!("stopping");
            stop()
        }
        None if request == StopRequest::CtrlC => process::exit(1),
        None => {}
    });
    listening.context("cannot listen for signals")
}

/// Calls `drain` at the first SIGUSR1, on the systems that have it.
pub fn on_drain(drain: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut drain = Some(drain);
    let listening = system::on_drain_signal(move || {
        if let Some(drain) = drain.take() {
            info!("draining");
            drain();
        }
    });
    listening.context("cannot listen for signals")
}
