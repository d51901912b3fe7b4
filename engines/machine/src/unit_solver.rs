//! What the worker's loop asks of an engine.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use fifteen_shared::{Outcome, Provenance, Task};

use crate::Error;

/// An engine, ready for the units of one job.
pub trait UnitSolver: Send + Sync {
    fn provenance(&self) -> Provenance;

    /// How many calls of [`solve`](Self::solve), each from a thread of its own, keep the machine busy.
    fn units_at_once(&self) -> usize;

    /// The unit must be one of the job's.
    fn solve(&self, task: &Task, watch: &Watch) -> Result<Outcome, Error>;

    /// The size of the table that its results rest on, which says how long a check will take; 0 if there is none.
    fn table_bytes(&self) -> u64 {
        0
    }

    /// Hashes every copy of the table again, while other threads solve. [`Error::TableChanged`] says that no result
    /// since the last check may count. Preparing the engine again, once this one is dropped, gives a fresh table.
    fn check_table(&self, _watch: &Watch) -> Result<(), Error> {
        Ok(())
    }
}

/// Lets the caller of a long computation see that it advances, and stop it.
#[derive(Debug, Default)]
pub struct Watch {
    cancelled: AtomicBool,
    steps: AtomicU64,
}

impl Watch {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// A number that grows for as long as the work advances. Its scale means nothing.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// Engines call this many times a second, and stop on an error.
    pub fn advance(&self) -> Result<(), Error> {
        self.steps.fetch_add(1, Relaxed);
        self.check()
    }

    /// As [`advance`](Self::advance), for an engine that is waiting and has not advanced.
    pub fn check(&self) -> Result<(), Error> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
