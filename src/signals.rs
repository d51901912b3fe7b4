//! Stopping in good order on SIGTERM or Ctrl-C.

use std::{io, process, thread};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

/// Calls `stop` at the first SIGTERM or Ctrl-C. A further Ctrl-C ends the process at once; a further SIGTERM does
/// not, since schedulers send it to a job's processes more than once.
pub fn on_stop(stop: impl FnOnce() + Send + 'static) -> Result<()> {
    listen(|| {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        Ok(async move {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            info!("stopping");
            stop();
            interrupt.recv().await;
            process::exit(1)
        })
    })
}

/// Calls `drain` at the first SIGUSR1, which Slurm can send ahead of a job's time limit.
pub fn on_drain(drain: impl FnOnce() + Send + 'static) -> Result<()> {
    listen(|| {
        let mut user = signal(SignalKind::user_defined1())?;
        Ok(async move {
            user.recv().await;
            info!("draining");
            drain();
        })
    })
}

/// Runs a watch on a thread of its own. Its handlers are in place when this returns.
fn listen<F: Future<Output = ()> + Send + 'static>(watch: impl FnOnce() -> io::Result<F>) -> Result<()> {
    let start = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let watch = {
            let _context = runtime.enter();
            watch()?
        };
        thread::Builder::new().name("signals".to_owned()).spawn(move || runtime.block_on(watch)).map(drop)
    };
    start().context("cannot listen for signals")
}
