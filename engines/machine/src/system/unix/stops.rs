//! Requests to stop and to drain, which come as signals.

use std::ffi::c_int;
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::system::StopRequest;

/// Calls `hear`, on a thread of its own, at each Ctrl-C, SIGTERM and SIGHUP from now on.
pub fn on_stop_request(mut hear: impl FnMut(StopRequest) + Send + 'static) -> io::Result<()> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    listen([SIGTERM, SIGINT].into_iter().chain(hangup), move |signal| {
        hear(if signal == SIGINT { StopRequest::CtrlC } else { StopRequest::Other })
    })
}

/// Calls `hear` in the same way at each SIGUSR1, which Slurm can send ahead of a job's time limit.
pub fn on_drain_signal(mut hear: impl FnMut() + Send + 'static) -> io::Result<()> {
    listen([SIGUSR1], move |_| hear())
}

fn listen(signals: impl IntoIterator<Item = c_int>, hear: impl FnMut(c_int) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new(signals)?;
    thread::Builder::new().name("signals".to_owned()).spawn(move || signals.forever().for_each(hear)).map(drop)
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
