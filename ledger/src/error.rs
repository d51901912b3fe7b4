//! What can go wrong with a ledger, and why it may turn a worker away.

use std::path::PathBuf;

use fifteen_shared::exchange::{MAX_LEASED, MAX_NAME_BYTES};

use crate::roster::MAX_ACTIVE_WORKERS;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open the ledger {path}: {reason}")]
    Unreadable { path: PathBuf, reason: String },
    #[error("{path} is not a ledger of fifteen's; it is left as it is")]
    Foreign { path: PathBuf },
    #[error(
        "{path} is a ledger of format {found}, and this build reads up to format {known}: use the build that wrote it"
    )]
    Format { path: PathBuf, found: i64, known: i64 },
    #[error("the ledger {path} is damaged ({reason}); it is left as it is: restore a copy, or start a new state file")]
    Damaged { path: PathBuf, reason: String },
    #[error(
        "{path} is the ledger of another job ({stored}), not of this one ({wanted}): give that job, or another state file"
    )]
    OtherJob { path: PathBuf, stored: String, wanted: String },
    #[error(
        "{path} is the ledger of another job ({stored}), not of this one ({wanted}): it keeps only counts to its own depth, \
         so for another depth every coset is counted afresh; give that job, or another state file"
    )]
    OtherDepth { path: PathBuf, stored: String, wanted: String },
    #[error("the ledger {path} is in use by {owner}")]
    InUse { path: PathBuf, owner: String },
    #[error("cannot lock the ledger {path} ({reason}): keep it in a writable folder, on a file system with locks")]
    Unlockable { path: PathBuf, reason: String },
    #[error("another process has taken over the ledger {path}")]
    TakenOver { path: PathBuf },
    #[error("cannot write the ledger {path}: {reason}")]
    Unwritable { path: PathBuf, reason: String },
    #[error("the ledger's rows do not add up to its running totals: resume it, to count from the rows alone")]
    Drift,
    #[error("this ledger is an older copy of the one that last worked in the store, and both are left as they are")]
    NotNewest,
    #[error("this ledger's sweep has its levels in a store")]
    HasStore,
    #[error("this ledger's sweep has its levels held by the workers")]
    HasHolders,
    #[error("the thread that looks after the store has failed")]
    StoreThreadEnded,
    #[error("{0}")]
    Unfinished(String),
    /// Ledgers that cannot be merged or compared.
    #[error("{0}")]
    Mismatch(String),
}

impl Error {
    /// Whether the files that were named are at fault, rather than something that happened on the way.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::TakenOver { .. } | Self::Unwritable { .. } | Self::Drift | Self::StoreThreadEnded)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this worker has not joined this run")]
    Unknown,
    #[error("{0}")]
    SetAside(String),
    #[error("this worker is turned away: {0}")]
    TurnedAway(String),
    /// The worker should keep what it has, and call again.
    #[error("{0}")]
    NotYet(String),
    #[error("other machines cannot reach this worker at {url:?}: {reason}")]
    Unreached { url: String, reason: String },
    #[error("a worker's {0} must be at most {MAX_NAME_BYTES} bytes, with no control characters")]
    BadName(&'static str),
    #[error("a worker may have 1 to {MAX_LEASED} threads, and list at most that many units at once")]
    TooLarge,
    #[error("the server already has its limit of {MAX_ACTIVE_WORKERS} workers")]
    Full,
}
