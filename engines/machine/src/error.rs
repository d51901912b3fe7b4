//! Why an engine stopped.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The job cannot run with these settings. The message gives the numbers, and a setting that would work.
    #[error("{0}")]
    Refused(String),
    /// Work that had started went wrong.
    #[error("{0}")]
    Failed(String),
    #[error("{action}: {cause}")]
    Io { action: String, cause: io::Error },
    /// A file in a sweep's store is not the one that was written. Neither the unit nor the worker is at fault.
    #[error("the store's file {name} is damaged: {reason}")]
    Damaged { name: String, reason: &'static str },
    /// A table is no longer what was loaded: its file was changed, or memory is faulty.
    #[error("table {name} has changed since it was loaded")]
    TableChanged { name: String },
    #[error("stopped on request")]
    Cancelled,
}

impl Error {
    /// For `map_err`: names the action that an I/O error interrupted, such as "cannot read FILE".
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }
}
