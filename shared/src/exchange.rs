//! What a worker and a ledger say to each other, in one process or across a network.

use std::time::Duration;

use crate::holding::{Holding, Orders};
use crate::{Outcome, Provenance, Task, Unit};

/// The most units that one worker may hold, and so the most entries in any list of a [`Report`].
pub const MAX_HELD: usize = 2048;

/// The longest name, in bytes, that a worker may give for itself, its host, build, kernel or table.
pub const MAX_NAME_BYTES: usize = 128;

/// The reason that every release gives for a unit on which its engine panicked.
pub const PANICKED: &str = "the engine panicked";

/// One worker process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// Drawn at random by each process, so that a restarted worker is a new one, whatever its name.
    pub instance: u64,
    pub name: String,
    pub host: String,
    /// How many units it solves at once.
    pub threads: u32,
    pub build: String,
    pub provenance: Provenance,
}

/// A result, with the lease that tells a repeated report from a second computation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Solved {
    pub lease: u64,
    pub outcome: Outcome,
    pub took: Duration,
}

/// A unit that a worker could not solve.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failed {
    pub unit: Unit,
    pub reason: String,
    /// The name of a sweep's source file, if the worker found it missing or damaged.
    pub damaged: Option<String>,
    /// Whether a file could not be written for want of room, or of quota.
    pub out_of_room: bool,
    /// The name of a source that the worker which holds it did not send.
    pub unfetched: Option<String>,
}

/// A unit that a worker has been leased and has not finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Held {
    pub lease: u64,
    pub unit: Unit,
    pub started: bool,
}

/// All that a worker has to say. Sending it twice, or late, does no harm.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// Rises with each report, so that one that was overtaken on the way is known.
    pub sequence: u64,
    /// Every result that has not been acknowledged.
    pub solved: Vec<Solved>,
    pub failed: Vec<Failed>,
    /// A leased unit that is not listed here is handed back.
    pub held: Vec<Held>,
    /// Rises while the solver gets on. Only that, or a result, renews the worker's leases.
    pub progress: u64,
    pub wants_work: bool,
    pub leaving: bool,
    /// The worker's table was found unchanged after the results of all reports up to this one had been computed. Later
    /// results do not count yet. `None` if it has no table, or is of a release that does not check.
    pub checked_through: Option<u64>,
    pub holding: Option<Holding>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub id: u64,
    pub tasks: Vec<Task>,
}

/// The answer to a [`Report`], which acknowledges every result in it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub lease: Option<Lease>,
    /// Held units to drop, since they are done or have gone to another worker.
    pub withdrawn: Vec<Unit>,
    /// Whether the job is over.
    pub complete: bool,
    /// When to report again, at the latest.
    pub report_after: Duration,
    pub orders: Orders,
}
