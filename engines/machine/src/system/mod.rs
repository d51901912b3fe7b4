//! The calls that differ between Linux, macOS and Windows. Each is offered on every system, under one name.
//!
//! Paths that are asked about must exist. [`host`](crate::host) has the questions about folders that may not.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;
#[cfg(test)]
mod tests;

pub use native::access::*;
pub use native::files::*;
pub use native::process::*;
pub use native::stops::*;

/// How the system has asked the process to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopRequest {
    /// Somebody has pressed Ctrl-C.
    CtrlC,
    /// It came in some other way, and may well be repeated by a program that means no hurry.
    Other,
}
