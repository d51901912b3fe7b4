//! The rows of workers in a ledger's progress.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use fifteen_shared::exchange::Identity;

use crate::clock::Time;
use crate::ledger::Ledger;
use crate::roster::WorkerId;

#[derive(Debug, Clone, PartialEq)]
pub struct WorkerProgress {
    pub id: u32,
    pub identity: Identity,
    pub state: WorkerState,
    pub units_leased: usize,
    /// The size of the level files that it is known to hold, where workers hold them.
    pub held_bytes: Option<u64>,
    /// The folder in which it holds them, if it has one.
    pub scratch: Option<String>,
    pub cosets: u64,
    /// The thread time that those cosets took.
    pub seconds: f64,
    pub last_result: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkerState {
    Working,
    Idle,
    /// The worker is handing its files over, and takes no units.
    Draining,
    /// The worker has missed some reports.
    Silent,
    /// The worker reports, and makes no progress.
    Stuck,
    /// The worker has been silent for a lease timeout, and never said that it was leaving.
    Lost,
    /// The worker is out of touch, and the job waits for its files.
    Missing,
    /// The worker has left, or has not been heard since the ledger was opened.
    Gone,
    SetAside,
}

impl WorkerState {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Working | Self::Idle)
    }
}

impl fmt::Display for WorkerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Draining => "draining",
            Self::Silent => "silent",
            Self::Stuck => "stuck",
            Self::Lost => "lost",
            Self::Missing => "missing",
            Self::Gone => "gone",
            Self::SetAside => "set aside",
        })
    }
}

/// What a worker has in common with its restarts: its host, and its name without the process id of a default name.
fn lineage(Identity { name, host, .. }: &Identity) -> (&str, &str) {
    let is_default = name.rsplit_once('-').is_some_and(|(stem, pid)| stem == host && pid.parse::<u32>().is_ok());
    (host, if is_default { "" } else { name })
}

impl Ledger {
    /// The workers that are in touch or hold files, and the last few that have gone and have not been started again.
    pub(crate) fn worker_rows(&self, now: Time) -> Vec<WorkerProgress> {
        let heard_since = self.leases.heard_since(self.book.settings.lease_timeout, now);
        let holders = self.held().into_iter().flat_map(|held| held.holders.all.keys());
        let mut seen: BTreeMap<WorkerId, _> = holders.map(|&worker| (worker, (WorkerState::Gone, now))).collect();
        for it in self.leases.departed() {
            seen.insert(it.worker, (if it.is_lost { WorkerState::Lost } else { WorkerState::Gone }, it.heard));
        }
        for (&worker, session) in self.leases.sessions() {
            let state = match session {
                _ if session.heard < heard_since => WorkerState::Silent,
                _ if session.stuck => WorkerState::Stuck,
                _ if !session.leased.is_empty() => WorkerState::Working,
                _ if self.is_draining(worker) => WorkerState::Draining,
                _ => WorkerState::Idle,
            };
            seen.insert(worker, (state, session.heard));
        }

        // Going from the newest to the oldest, each worker stands in for one earlier worker that ended before it joined.
        let mut successors: HashMap<_, Vec<Time>> = HashMap::new();
        let mut rows = Vec::new();
        for (&id, &(state, heard)) in seen.iter().rev() {
            let (row, worker) = (self.worker_row(id, state), &self.book.roster[id]);
            let joined = successors.entry(lineage(&worker.identity)).or_default();
            let has_ended = matches!(row.state, WorkerState::Silent | WorkerState::Lost | WorkerState::Gone);
            if !has_ended || row.held_bytes > Some(0) || joined.iter().all(|&joined| joined < heard) {
                rows.push(row);
            } else if let Some(successor) = joined.iter().rposition(|&joined| joined >= heard) {
                joined.remove(successor);
            }
            joined.push(worker.joined);
        }
        rows.sort_by_key(|row| (!self.leases.sessions().contains_key(&WorkerId(row.id)), row.id));
        rows
    }

    fn worker_row(&self, id: WorkerId, state: WorkerState) -> WorkerProgress {
        let (worker, holder) = (&self.book.roster[id], self.held().and_then(|held| held.holders.all.get(&id)));
        WorkerProgress {
            id: id.0,
            identity: worker.identity.clone(),
            state: match state {
                _ if worker.set_aside.is_some() => WorkerState::SetAside,
                _ if self.held().is_some_and(|held| held.is_missing(id)) => WorkerState::Missing,
                state => state,
            },
            units_leased: self.leases.sessions().get(&id).map_or(0, |session| session.leased.len()),
            held_bytes: holder.filter(|holder| !holder.is_absent()).map(|holder| holder.bytes),
            scratch: holder.map(|holder| holder.scratch.path.clone()).filter(|path| !path.is_empty()),
            cosets: worker.cosets,
            seconds: worker.seconds,
            last_result: worker.last_result,
        }
    }

    pub(crate) fn is_draining(&self, worker: WorkerId) -> bool {
        self.held().and_then(|held| held.holders.all.get(&worker)).is_some_and(|holder| holder.is_draining())
    }
}
