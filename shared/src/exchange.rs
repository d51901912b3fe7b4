//! What a worker and a ledger say to each other, in one process or across a network.

use std::time::Duration;

use crate::holding::{Orders, StorageReport};
use crate::{FileName, Outcome, Provenance, Task, Unit};

/// The most units that one worker may have on lease, and so the most entries in any list of a [`Report`].
pub const MAX_LEASED: usize = 2048;

/// The longest name, in bytes, that a worker may give for itself, its host, build, kernel or table.
pub const MAX_NAME_BYTES: usize = 128;

/// One worker process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// Each process draws this at random, so that a restarted worker is a new one, whatever its name.
    pub instance: u64,
    pub name: String,
    pub host: String,
    /// How many units the worker solves at once. In a sweep several threads share one unit.
    pub units_at_once: u32,
    /// How many threads the worker computes on.
    pub threads: u32,
    pub build: String,
    pub provenance: Provenance,
}

/// How far a ledger has come. Each result raises `last_result`, and results are deleted only by going back, which
/// raises `void_lease`. So of two copies of one ledger, the older has the lesser mark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub void_lease: u64,
    pub last_result: u64,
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
    /// The worker's error message.
    pub reason: String,
    pub cause: Cause,
}

/// The kinds of failure that a ledger treats differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The worker found this source file missing or damaged.
    Damaged(FileName),
    /// The worker that holds this source file did not send it.
    Unfetched(FileName),
    /// A file could not be written for want of room, or of quota.
    OutOfRoom,
    /// The engine panicked, which puts the worker's earlier results in doubt.
    Panicked,
    Other,
}

/// A unit that a worker has been leased and has not finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LeasedUnit {
    pub lease: u64,
    pub unit: Unit,
    pub started: bool,
}

/// All that a worker has to say. Sending it twice, or late, does no harm.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// This number rises with each report, so that the ledger knows one that was overtaken on the way.
    pub sequence: u64,
    /// Every result that has not been acknowledged.
    pub solved: Vec<Solved>,
    pub failed: Vec<Failed>,
    /// A leased unit that is not listed here is handed back.
    pub leased: Vec<LeasedUnit>,
    /// This number rises while the solver advances. Only that, or a result, renews the worker's leases.
    pub progress: u64,
    pub wants_work: bool,
    pub leaving: bool,
    /// The worker found its table unchanged after it had computed the results of all reports up to this one. Later
    /// results do not count yet. It is `None` if the worker has no table.
    pub checked_through: Option<u64>,
    /// The greatest mark that the worker has been told. A ledger with a lesser one is an older copy.
    pub mark: Mark,
    /// It is `None` unless the workers hold the levels.
    pub storage: Option<StorageReport>,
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
    /// Leased units to drop, since they are done or have gone to another worker.
    pub withdrawn: Vec<Unit>,
    /// Whether the job is over.
    pub complete: bool,
    /// When to report again, at the latest.
    pub report_after: Duration,
    /// When this number changes, the ledger has forgotten the results that waited for a check of the worker's table.
    pub session: u64,
    pub mark: Mark,
    pub orders: Orders,
}
