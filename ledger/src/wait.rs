//! What a job waits for.

use std::time::Duration;

/// Something that holds a job up, and that its operator may have to act on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wait {
    /// A sentence. It stays the same for as long as the cause does, so it may be logged whenever it changes.
    pub reason: String,
    pub remedy: Option<Remedy>,
    /// How long it will be until the ledger gives a worker's files up, if it has a timeout.
    pub gives_up_in: Option<Duration>,
}

/// What the operator can do about a wait. The program puts it into words, since only it knows the names of flags.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// No worker takes work.
    StartWorker,
    /// These workers have files that the job needs.
    BringBack(Vec<u32>),
    /// Another machine cannot fetch from this worker.
    OpenRoute(u32),
    /// The ledger is an older copy.
    UseNewestLedger,
}

impl Wait {
    /// A wait whose reason says all that there is to say.
    pub fn because(reason: String) -> Self {
        Self { reason, remedy: None, gives_up_in: None }
    }

    pub fn with_remedy(reason: String, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..Self::because(reason) }
    }
}
