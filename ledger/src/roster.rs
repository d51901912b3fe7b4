//! Every worker that has joined, and which of their tables are in doubt.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::{Index, IndexMut};

use fifteen_shared::exchange::Identity;

use crate::clock::Time;

pub const MAX_ACTIVE_WORKERS: usize = 10_000;

/// A worker's row in the ledger, numbered from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkerId(pub u32);

#[derive(Debug, Clone)]
pub struct Worker {
    pub id: WorkerId,
    pub identity: Identity,
    pub joined: Time,
    /// Why none of the worker's results count, if they do not. That is never undone.
    pub set_aside: Option<String>,
    pub cosets: u64,
    /// The thread time that those cosets took.
    pub seconds: f64,
    pub last_result: Option<Time>,
}

impl Worker {
    pub fn new(id: WorkerId, identity: Identity, joined: Time) -> Self {
        Self { id, identity, joined, set_aside: None, cosets: 0, seconds: 0.0, last_result: None }
    }

    /// The digest of its table, if it uses one.
    pub fn table(&self) -> Option<u64> {
        let provenance = &self.identity.provenance;
        (!provenance.table.is_empty()).then_some(provenance.table_digest)
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "worker {} ({:?} on {:?})", self.id.0, self.identity.name, self.identity.host)
    }
}

/// The folder in which a worker holds levels.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ScratchFolder {
    /// The id in the folder's label. It is `None` for a worker that joined before ledgers listed their holders.
    pub id: Option<u64>,
    /// The path on the worker's host. It is empty if the worker has no folder, and so holds its files in memory alone.
    pub path: String,
}

/// The hosts and workers that have one content of a table.
#[derive(Debug, Default)]
struct Backers {
    hosts: BTreeSet<String>,
    workers: usize,
}

#[derive(Debug, Default)]
pub struct Roster {
    workers: Vec<Worker>,
    by_instance: HashMap<u64, WorkerId>,
    /// The tables of the workers that are not set aside, by name and then by digest.
    tables: BTreeMap<String, BTreeMap<u64, Backers>>,
}

impl Roster {
    pub fn next_id(&self) -> WorkerId {
        WorkerId(self.workers.len() as u32 + 1)
    }

    pub fn add(&mut self, worker: Worker) {
        self.by_instance.insert(worker.identity.instance, worker.id);
        Self::note_table(&mut self.tables, &worker);
        self.workers.push(worker);
    }

    fn note_table(tables: &mut BTreeMap<String, BTreeMap<u64, Backers>>, worker: &Worker) {
        if let (Some(digest), None) = (worker.table(), &worker.set_aside) {
            let backers =
                tables.entry(worker.identity.provenance.table.clone()).or_default().entry(digest).or_default();
            backers.hosts.insert(worker.identity.host.clone());
            backers.workers += 1;
        }
    }

    pub fn find(&self, instance: u64) -> Option<WorkerId> {
        self.by_instance.get(&instance).copied()
    }

    pub fn contains(&self, id: WorkerId) -> bool {
        (1..self.next_id().0).contains(&id.0)
    }

    pub fn all(&self) -> &[Worker] {
        &self.workers
    }

    pub fn in_good_standing(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| worker.set_aside.is_none())
    }

    pub fn set_aside(&mut self, id: WorkerId, reason: &str) {
        self[id].set_aside = Some(reason.to_owned());
        self.tables.clear();
        self.workers.iter().for_each(|worker| Self::note_table(&mut self.tables, worker));
    }

    /// Whether a worker's table has been seen with more than one content.
    pub fn has_rival_table(&self, id: WorkerId) -> bool {
        self.tables.get(&self[id].identity.provenance.table).is_some_and(|contents| contents.len() > 1)
    }

    /// Whether another content of a worker's table is at least as widely held as its own.
    pub fn doubts_table_of(&self, id: WorkerId) -> bool {
        let provenance = &self[id].identity.provenance;
        let Some(contents) = self.tables.get(&provenance.table).filter(|contents| contents.len() > 1) else {
            return false;
        };
        let support = |backers: &Backers| (backers.hosts.len(), backers.workers);
        let own = contents.get(&provenance.table_digest).map(support);
        contents.iter().any(|(&digest, rival)| digest != provenance.table_digest && Some(support(rival)) >= own)
    }

    /// A sentence for each table that has been seen with more than one content.
    pub fn table_conflicts(&self) -> impl Iterator<Item = String> {
        self.tables.iter().filter(|(_, contents)| contents.len() > 1).map(|(name, contents)| {
            let describe = |(digest, backers): (&u64, &Backers)| match backers.hosts.first() {
                Some(host) if backers.hosts.len() == 1 => format!("{digest:016x} on {host:?}"),
                _ => format!("{digest:016x} on {} hosts", backers.hosts.len()),
            };
            let contents = contents.iter().map(describe).collect::<Vec<_>>().join(", ");
            format!(
                "table {name:?} has more than one digest ({contents}); \
                 a result from any but the most widely held counts only once another table confirms it"
            )
        })
    }
}

impl Index<WorkerId> for Roster {
    type Output = Worker;

    fn index(&self, id: WorkerId) -> &Worker {
        &self.workers[id.0 as usize - 1]
    }
}

impl IndexMut<WorkerId> for Roster {
    fn index_mut(&mut self, id: WorkerId) -> &mut Worker {
        &mut self.workers[id.0 as usize - 1]
    }
}
