//! The holders, and which of them has each file.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;

use crate::clock::Time;
use crate::roster::{ScratchFolder, WorkerId};

/// The sequence number of an order that has not been sent yet.
pub const UNSENT: u64 = u64::MAX;

/// A holder that has had more damaged files than this is drained, and then turned away.
pub const MOST_DAMAGED_FILES: u32 = 3;

#[derive(Debug, Default)]
pub struct Holder {
    pub scratch: ScratchFolder,
    /// Where the others fetch from it. This is `None` while the holder is absent.
    pub peer: Option<Peer>,
    /// Whether its files outlast its process.
    pub lasts: bool,
    pub wants_to_drain: bool,
    /// Whether it has been told that it may leave. The ledger's file no longer lists it then.
    pub is_drained: bool,
    pub has_left: bool,
    /// When its last report came. This is zero if none has since the ledger was opened.
    pub heard: Time,
    /// The latest time at which it is known to have been alive, because it obeyed the reply to a report of that time. A
    /// report alone shows less, since it may have been on its way for long.
    pub alive_at: Time,
    /// The most bytes that it can hold.
    pub room: u64,
    /// The bytes that it holds.
    pub bytes: u64,
    pub fetched_bytes: u64,
    /// The orders that it has yet to carry out, each with the sequence number of the report that it last answered.
    pub remove: HashMap<FileName, u64>,
    pub inspect: HashMap<FileName, u64>,
    /// The files that it is taking over from draining holders, with their sizes.
    pub adopting: HashMap<FileName, u64>,
    /// The files of its inventory that no result names. They may be those of units that it is still building.
    pub unreported: Vec<FileName>,
    /// How many times it has found a file damaged.
    pub damaged_files: u32,
}

impl Holder {
    pub fn is_absent(&self) -> bool {
        self.peer.is_none()
    }

    pub fn spoils_files(&self) -> bool {
        self.damaged_files > MOST_DAMAGED_FILES
    }

    pub fn is_draining(&self) -> bool {
        self.wants_to_drain || self.spoils_files()
    }

    pub fn free_bytes(&self) -> u64 {
        self.room.saturating_sub(self.bytes + self.adopting.values().sum::<u64>())
    }
}

#[derive(Debug, Default)]
pub struct Holders {
    pub all: BTreeMap<WorkerId, Holder>,
    /// Each file that a holder has, recorded or not, with its size.
    pub files: HashMap<FileName, (WorkerId, u64)>,
    /// The sequence number of each worker's latest report. It outlasts the worker's entry in `all`, so that a report
    /// which was overtaken cannot bring an old inventory back.
    pub sequences: BTreeMap<WorkerId, u64>,
    /// A holder that has not been heard since this time is silent.
    pub heard_since: Time,
    /// The holders whose rows in the ledger's file must be written or deleted.
    pub changed: BTreeSet<WorkerId>,
}

impl Holders {
    /// Whether a holder's files can be fetched, as far as the ledger knows.
    pub fn is_serving(&self, holder: &Holder) -> bool {
        !holder.is_absent() && !holder.has_left && holder.heard >= self.heard_since
    }

    pub fn takes_work(&self, holder: &Holder) -> bool {
        self.is_serving(holder) && !holder.is_draining()
    }

    pub fn holder_of(&self, name: &FileName) -> Option<(WorkerId, &Holder)> {
        let &(worker, _) = self.files.get(name)?;
        Some((worker, self.all.get(&worker)?))
    }

    /// The holder of a file, if it can be fetched from.
    pub fn server_of(&self, name: &FileName) -> Option<(WorkerId, &Holder)> {
        self.holder_of(name).filter(|(_, holder)| self.is_serving(holder))
    }

    /// Notes that a worker has a file. Any other that has it is told to remove its copy.
    pub fn locate(&mut self, name: FileName, worker: WorkerId, bytes: u64) {
        if let Some(other) = self.unlocate(&name).filter(|&other| other != worker) {
            self.order_removal(other, name);
        }
        self.all.entry(worker).or_default().bytes += bytes;
        self.files.insert(name, (worker, bytes));
    }

    fn unlocate(&mut self, name: &FileName) -> Option<WorkerId> {
        let (worker, bytes) = self.files.remove(name)?;
        self.all.entry(worker).and_modify(|holder| holder.bytes -= bytes);
        Some(worker)
    }

    /// Forgets where a worker's files are, and returns their names.
    pub fn unlocate_all(&mut self, worker: WorkerId) -> Vec<FileName> {
        self.all.entry(worker).and_modify(|holder| holder.bytes = 0);
        self.files.extract_if(|_, (holder, _)| *holder == worker).map(|(name, _)| name).collect()
    }

    /// Forgets a holder, and returns the names of its files.
    pub fn remove(&mut self, worker: WorkerId) -> Vec<FileName> {
        self.all.remove(&worker);
        self.changed.insert(worker);
        self.unlocate_all(worker)
    }

    pub fn order_removal(&mut self, worker: WorkerId, name: FileName) {
        self.all.entry(worker).and_modify(|holder| _ = holder.remove.insert(name, UNSENT));
    }

    /// Has a file removed by the worker that holds it.
    pub fn discard(&mut self, name: FileName) {
        if let Some(worker) = self.unlocate(&name) {
            self.order_removal(worker, name);
        }
    }

    /// Groups these files by the address of their holders.
    pub fn whereabouts(&self, names: impl IntoIterator<Item = FileName>) -> Vec<(Peer, Vec<FileName>)> {
        let mut by_holder: BTreeMap<WorkerId, HashSet<FileName>> = BTreeMap::new();
        for name in names {
            if let Some(&(worker, _)) = self.files.get(&name) {
                by_holder.entry(worker).or_default().insert(name);
            }
        }
        let entry = |(worker, names)| Some((self.all.get(&worker)?.peer.clone()?, Vec::from_iter(names)));
        by_holder.into_iter().filter_map(entry).collect()
    }
}
