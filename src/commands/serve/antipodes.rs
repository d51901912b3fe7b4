//! Reading the antipodes of a served sweep, while the workers that hold its levels are still there.
//!
//! The reading has a thread of its own, so that the ledger's thread goes on answering the workers.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use fifteen_ledger::{Ledger, Shell, Time};
use fifteen_machine::{Blobs, Error, Resources, host};
use fifteen_proto::Token;
use fifteen_storage::{Holdings, Own};
use fifteen_sweep::{SweepPlan, Sweeper};
use fifteen_worker::holder::Peers;
use tracing::info;

use crate::sweep::RESTORE_FOR_ANTIPODES;
use crate::sweep::antipodes::Reading;

/// Why a reading failed.
enum Miss {
    /// The error, and what a second look at the damaged file found, if the error names one.
    Error(Error, Option<String>),
    Panic,
}

pub struct AntipodeReader {
    plan: Arc<SweepPlan>,
    from_depth: Option<u32>,
    levels: Arc<dyn Blobs>,
    peers: Arc<Peers>,
    running: Option<JoinHandle<Result<Vec<Shell>, Miss>>>,
    /// It is `None` until the reading has ended for good.
    pub outcome: Option<Result<Vec<Shell>>>,
}

impl AntipodeReader {
    /// `store` has the levels, or the copies of those that the workers hold.
    pub fn new(
        ledger: &Ledger,
        plan: Arc<SweepPlan>,
        store: Option<Arc<dyn Blobs>>,
        token: Option<Token>,
        from_depth: Option<u32>,
    ) -> Result<Self> {
        let peers = Arc::new(Peers::new(token, ledger.run())?);
        let levels = match store {
            Some(store) if !ledger.workers_hold_levels() => store,
            copies => {
                let check = Box::new(fifteen_sweep::checker(&plan));
                Arc::new(Holdings::new(Own::Memory(None, 0), peers.clone(), copies, check))
            }
        };
        // The workers of a job that was finished before this start have deleted its levels.
        let have_levels_gone = ledger.is_complete() && ledger.workers_hold_levels() && !ledger.has_holders();
        let outcome = have_levels_gone.then(|| Ok(ledger.antipodes()?));
        Ok(Self { plan, from_depth, levels, peers, running: None, outcome })
    }

    /// Takes the next step for a complete ledger, and says whether the reading has ended.
    pub fn poll(&mut self, ledger: &mut Ledger, now: Time) -> bool {
        // The workers are released one step after the antipodes are in the ledger, so that a commit comes between.
        if self.outcome.is_some() {
            return true;
        }
        let stepped = match self.running.take_if(|reading| reading.is_finished()) {
            Some(reading) => self.conclude(ledger, reading.join().unwrap_or(Err(Miss::Panic)), now),
            None if self.running.is_some() || ledger.awaits_holders() => Ok(None),
            None => self.start(ledger),
        };
        self.outcome = stepped.transpose();
        self.outcome.is_some() && !ledger.has_changes()
    }

    /// Forgets the outcome, because the ledger has gone back.
    pub fn reset(&mut self) {
        (self.running, self.outcome) = (None, None);
    }

    /// Starts a reading. If there is nothing to read, it returns the shells that the ledger has.
    fn start(&mut self, ledger: &Ledger) -> Result<Option<Vec<Shell>>> {
        if let Some(obstacle) = ledger.obstacle().filter(|_| ledger.workers_hold_levels()) {
            return Err(anyhow!("{}; the table stands, but its antipodes are lost", obstacle.reason));
        }
        let known = ledger.antipodes()?;
        let Some(reading) = Reading::new(&self.plan, ledger, self.from_depth, &known) else { return Ok(Some(known)) };
        self.peers.replace(ledger.whereabouts());
        let resources = Resources { store: Some(self.levels.clone()), ..Resources::in_memory(host::memory_limit()) };
        let plan = self.plan.clone();
        let read = move || {
            let sweeper = Sweeper::new(plan, &resources).map_err(|error| Miss::Error(error, None))?;
            reading.run(&sweeper).map_err(|error| {
                let name = if let Error::Damaged { name, .. } = &error { Some(*name) } else { None };
                Miss::Error(error, name.and_then(|name| sweeper.store().damage(&name).ok()?))
            })
        };
        self.running =
            Some(thread::Builder::new().name("antipodes".into()).spawn(read).context("cannot start a thread")?);
        Ok(None)
    }

    /// Acts on a reading that has ended. With no shells and no error, another is to follow.
    fn conclude(&self, ledger: &mut Ledger, read: Result<Vec<Shell>, Miss>, now: Time) -> Result<Option<Vec<Shell>>> {
        match read {
            Ok(shells) => {
                ledger.keep_antipodes(&shells);
                info!("the ledger has the antipodes, and `fifteen count --state FILE --antipodes OUT` writes them");
                return Ok(Some(shells));
            }
            Err(Miss::Error(error @ Error::Unfetched { name, .. }, _)) => {
                ledger.miss_antipodes(name, Some(&error.to_string()), now)
            }
            Err(Miss::Error(Error::Damaged { name, .. }, _)) if ledger.workers_hold_levels() => {
                ledger.miss_antipodes(name, None, now)
            }
            Err(Miss::Error(Error::Damaged { name, .. }, Some(damage))) => {
                ledger.recover(&name, &damage);
                if ledger.obstacle().is_some() {
                    return Err(anyhow!("{damage}; {RESTORE_FOR_ANTIPODES}"));
                }
            }
            Err(Miss::Error(error, _)) => return Err(error.into()),
            Err(Miss::Panic) => return Err(Error::Panicked.into()),
        }
        Ok(None)
    }
}
