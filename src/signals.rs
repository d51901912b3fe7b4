//! Stopping in good order on Ctrl-C, SIGTERM or SIGHUP.

use std::ffi::c_int;
use std::{process, thread};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;
use tracing::info;

/// Calls `stop` at the first of these signals. A further Ctrl-C ends the process at once. A further SIGTERM or SIGHUP
/// does not, since schedulers and shells send those to a job's processes more than once.
pub fn on_stop(stop: impl FnOnce() + Send + 'static) -> Result<()> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    listen([SIGTERM, SIGINT].into_iter().chain(hangup), |signals| {
        info!("stopping");
        stop();
        if signals.forever().any(|signal| signal == SIGINT) {
            process::exit(1)
        }
    })
}

/// Calls `drain` at the first SIGUSR1, which Slurm can send ahead of a job's time limit.
pub fn on_drain(drain: impl FnOnce() + Send + 'static) -> Result<()> {
    listen([SIGUSR1], |_| {
        info!("draining");
        drain();
    })
}

/// Runs `act` on a thread of its own once one of the signals has come. The handlers are in place when this returns.
fn listen(signals: impl IntoIterator<Item = c_int>, act: impl FnOnce(&mut Signals) + Send + 'static) -> Result<()> {
    let start = |mut signals: Signals| {
        let wait = move || signals.forever().next().map(|_| act(&mut signals));
        thread::Builder::new().name("signals".to_owned()).spawn(wait).map(drop)
    };
    Signals::new(signals).and_then(start).context("cannot listen for signals")
}

/// Whether the process was started with a signal ignored. `nohup` does that with SIGHUP, and a handler would undo it.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
