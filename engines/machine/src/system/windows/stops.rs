//! Requests to stop, which come as events of the console.
#![allow(unsafe_code)]

use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use parking_lot::Mutex;
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT, SetConsoleCtrlHandler,
};

use super::succeeded;
use crate::system::StopRequest;

static LISTENERS: Mutex<Vec<Sender<StopRequest>>> = Mutex::new(Vec::new());

/// Calls `hear`, on a thread of its own, at each Ctrl-C and Ctrl-Break from now on, and when the console closes.
pub fn on_stop_request(hear: impl FnMut(StopRequest) + Send + 'static) -> io::Result<()> {
    let (sender, requests) = mpsc::channel();
    thread::Builder::new().name("signals".to_owned()).spawn(move || requests.into_iter().for_each(hear))?;
    LISTENERS.lock().push(sender);
    // SAFETY: the handler lasts as long as the process, and runs on a thread of its own, where it may do anything.
    succeeded(unsafe { SetConsoleCtrlHandler(Some(on_event), true.into()) })
}

/// Windows has no signal to spare for draining, so `hear` is never called. A file in the scratch folder asks for it.
pub fn on_drain_signal(_hear: impl FnMut() + Send + 'static) -> io::Result<()> {
    Ok(())
}

/// Returns whether the event has been dealt with. One that has is not passed to a second copy of this handler.
extern "system" fn on_event(event: u32) -> i32 {
    let (request, is_last) = match event {
        CTRL_C_EVENT => (StopRequest::CtrlC, false),
        CTRL_BREAK_EVENT => (StopRequest::Other, false),
        CTRL_CLOSE_EVENT | CTRL_SHUTDOWN_EVENT => (StopRequest::Other, true),
        _ => return false.into(),
    };
    LISTENERS.lock().iter().for_each(|listener| _ = listener.send(request));
    // Windows ends the process as soon as this returns from such an event, and otherwise after five seconds.
    if is_last {
        loop {
            thread::park();
        }
    }
    true.into()
}
