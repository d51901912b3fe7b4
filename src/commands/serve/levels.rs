//! Reading the antipodes and the HMM tables of a served sweep, while the workers that hold its levels are still there.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use fifteen_ledger::{Ledger, Time};
use fifteen_machine::{Error, Resources, host};
use fifteen_proto::Token;
use fifteen_shared::{FileName, Plan};
use fifteen_sweep::{SweepPlan, Sweeper};
use fifteen_worker::holder::Peers;
use tracing::warn;

use crate::output::ReportArgs;
use crate::sweep::{ExtraArgs, go_back};

pub struct LevelReader<'a> {
    extras: &'a ExtraArgs,
    report: &'a ReportArgs,
    sweeper: Sweeper,
    peers: Arc<Peers>,
    /// The workers held them, and the job was finished before this start. It is not counted again for its antipodes.
    have_levels_gone: bool,
    has_waited: bool,
    pub outcome: Result<()>,
}

impl<'a> LevelReader<'a> {
    pub fn new(
        ledger: &Ledger,
        plan: Arc<SweepPlan>,
        store: Option<PathBuf>,
        token: Option<Token>,
        extras: &'a ExtraArgs,
        report: &'a ReportArgs,
    ) -> Result<Self> {
        let peers = Arc::new(Peers::new(token, ledger.run())?);
        let resources = Resources { store, ..Resources::in_memory(host::memory_limit()) };
        let sweeper = if ledger.workers_hold_levels() {
            Sweeper::holding(plan, &resources, None, peers.clone())?.0
        } else {
            Sweeper::new(plan, &resources, None)?
        };
        Ok(Self {
            extras,
            report,
            sweeper,
            peers,
            have_levels_gone: ledger.is_complete() && ledger.workers_hold_levels(),
            has_waited: false,
            outcome: Ok(()),
        })
    }

    /// Says whether to try again, because a holder did not answer. The ledger gives a silent one up in time.
    pub fn read(&mut self, ledger: &mut Ledger, now: Time) -> bool {
        self.peers.replace(ledger.whereabouts());
        let counts = self.sweeper.plan().counts(&ledger.tallies());
        self.outcome = Ok(());
        let Err(error) = self.extras.write(&self.sweeper, ledger, &counts, self.report) else { return false };
        match error.downcast_ref() {
            Some(Error::Unfetched { name, .. }) => {
                if !std::mem::replace(&mut self.has_waited, true) {
                    warn!("the antipodes wait for a worker: {error}");
                }
                FileName::parse(name)
                    .into_iter()
                    .for_each(|name| ledger.suspect_source(name, Some(&error.to_string()), now));
                self.outcome = Err(error);
                return true;
            }
            Some(Error::Damaged { .. }) if self.have_levels_gone => {
                let gone = "the table stands, but its levels went with its workers: for the antipodes, count again with a new --state";
                self.outcome = Err(anyhow::anyhow!(gone));
            }
            _ => self.outcome = go_back(error, &self.sweeper, ledger),
        }
        false
    }
}
