//! Levels that the workers hold: who has each file, and who is silent or gone.
//!
//! As with leases, none of it is stored. After a restart the workers say what they hold.

mod copies;
mod homes;
mod orders;
mod reports;
mod silence;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;

use self::copies::Copies;
use self::homes::Homes;
use super::{Custody, Inventory, Keep};
use crate::database::Change;
use crate::pace::Pace;
use crate::roster::WorkerId;
use crate::{Error, Ledger, Time};

#[derive(Debug, Default)]
struct Holder {
    id: u64,
    /// `None` until it has sent its inventory.
    peer: Option<Peer>,
    lasts: bool,
    draining: bool,
    has_left: bool,
    heard: Time,
    /// The most that it can hold, and what it does.
    room: u64,
    bytes: u64,
    fetched_bytes: u64,
    /// Each order, with the report that it was last the answer to.
    remove: HashMap<FileName, u64>,
    inspect: HashMap<FileName, u64>,
    adopting: Vec<FileName>,
    times_damaged: u32,
    /// Since when every fetch from it has failed, though it reports.
    unreachable_since: Option<Time>,
}

/// An order that has not been sent.
const UNSENT: u64 = u64::MAX;

#[derive(Debug, Default)]
pub struct Holders {
    all: BTreeMap<WorkerId, Holder>,
    /// Each file that any of them has, recorded or not, with its size.
    files: HashMap<FileName, (WorkerId, u64)>,
    /// How long a silent holder is waited for.
    patience: Duration,
    /// A holder that has not been heard since then is silent.
    heard_since: Time,
    /// The latest stretch of time in which some holder was always heard. Silence counts only within it: outside it the
    /// server itself may be cut off, and there is nobody to go on without the silent.
    in_touch: Range<Time>,
    /// After a restart, until the levels are all accounted for or are given up.
    is_awaited: bool,
    /// The forecast of the most that each round holds.
    peaks: Vec<u64>,
    homes: Option<Homes>,
    /// Of the units whose sources were mostly their worker's own, and of the others.
    pace_at_home: Pace,
    pace_away: Pace,
    pub copies: Option<Copies>,
    /// Why the last worker that asked got no work, if it was for want of room.
    lack: Option<String>,
    /// Since when that has been so, with no unit out.
    stalled_since: Option<Time>,
    /// Whether the workers may hear that the job is complete, and so let its levels go.
    released: bool,
    pub waiting: Option<String>,
}

impl Holders {
    /// Whether a worker's files can be fetched, as far as is known.
    fn is_serving(&self, holder: &Holder) -> bool {
        holder.peer.is_some() && !holder.has_left && holder.heard >= self.heard_since
    }

    fn locate(&mut self, name: FileName, worker: WorkerId, bytes: u64) {
        // A second copy, as a drain leaves.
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

    fn order_removal(&mut self, worker: WorkerId, name: FileName) {
        self.all.entry(worker).or_default().remove.insert(name, UNSENT);
    }

    /// Has a file removed by whoever holds it.
    fn discard(&mut self, name: FileName) {
        if let Some(worker) = self.unlocate(&name) {
            self.order_removal(worker, name);
        }
    }

    fn holder_of(&self, name: &FileName) -> Option<(WorkerId, &Holder)> {
        let &(worker, _) = self.files.get(name)?;
        Some((worker, self.all.get(&worker)?))
    }

    /// These files by their holders, but for those of one worker.
    fn whereabouts(
        &self,
        names: impl IntoIterator<Item = FileName>,
        except: Option<WorkerId>,
    ) -> Vec<(Peer, Vec<FileName>)> {
        let mut by_holder: BTreeMap<WorkerId, HashSet<FileName>> = BTreeMap::new();
        for name in names {
            if let Some(&(worker, _)) = self.files.get(&name).filter(|&&(worker, _)| Some(worker) != except) {
                by_holder.entry(worker).or_default().insert(name);
            }
        }
        let entry = |(worker, names)| Some((self.all.get(&worker)?.peer.clone()?, Vec::from_iter(names)));
        by_holder.into_iter().filter_map(entry).collect()
    }

    pub fn is_copied(&self, name: &FileName) -> bool {
        self.copies.as_ref().is_some_and(|copies| copies.files.contains(name))
    }

    pub fn is_awaited(&self) -> bool {
        self.is_awaited
    }
}

impl Custody {
    /// The bytes of levels that a worker holds, unless they lie in a store.
    pub fn held_by(&self, worker: WorkerId) -> Option<u64> {
        Some(self.holders.as_ref()?.all.get(&worker)?.bytes)
    }

    /// Forgets a worker's files, and returns the bytes of those that the book names.
    fn drop_files_of(&mut self, worker: WorkerId) -> u64 {
        let Some(holders) = &mut self.holders else { return 0 };
        let names: Vec<_> =
            holders.files.extract_if(|_, (holder, _)| *holder == worker).map(|(name, _)| name).collect();
        holders.all.remove(&worker);
        let before = self.traffic.stored_bytes;
        names.iter().for_each(|name| self.forget(name));
        before - self.traffic.stored_bytes
    }
}

impl Ledger {
    /// Has the workers hold a sweep's levels. `peaks` is the forecast of the most that each round holds, and
    /// `patience` how long a silent worker's files are waited for. With a `store`, a level is copied there that often.
    pub fn hold_levels(
        &mut self,
        peaks: Vec<u64>,
        patience: Duration,
        store: Option<(Inventory, Duration)>,
        now: Time,
    ) -> Result<(), Error> {
        let stored = self.database.as_ref().and_then(|database| database.held_traffic);
        if stored.is_none() && self.has_begun() {
            return Err(Error::HasStore);
        }
        let mut custody = Custody { keep: Keep::NothingAndRestart, ..Custody::default() };
        (custody.traffic.network_bytes, custody.traffic.produced_bytes) = stored.unwrap_or_default();
        if store.as_ref().is_some_and(|(inventory, _)| inventory.mark > self.mark()) {
            return Err(Error::NotNewest);
        }
        let copies = store.map(|(inventory, every)| Copies::new(every, inventory.files, now));
        let is_awaited = !self.is_complete();
        custody.holders = Some(Holders { peaks, patience, is_awaited, copies, ..Holders::default() });
        self.custody = Some(custody);
        self.write(|| Change::HeldTraffic(Some(stored.unwrap_or_default())));
        self.review_holders(now);
        Ok(())
    }

    pub(crate) fn holders(&self) -> Option<&Holders> {
        self.custody.as_ref()?.holders.as_ref()
    }

    fn holders_mut(&mut self) -> Option<&mut Holders> {
        self.custody.as_mut()?.holders.as_mut()
    }

    pub fn workers_hold_levels(&self) -> bool {
        self.holders().is_some()
    }

    /// Whether the workers also copy levels to a store.
    pub fn copies_levels(&self) -> bool {
        self.holders().is_some_and(|holders| holders.copies.is_some())
    }

    /// Whether the ledger's file is of a sweep whose levels the workers hold.
    pub fn was_held(&self) -> bool {
        self.database.as_ref().is_some_and(|database| database.held_traffic.is_some())
    }

    /// Whether the workers may leave: the job is complete, and nothing more is wanted of the levels that they hold.
    pub(crate) fn is_over(&self) -> bool {
        self.is_complete() && self.holders().is_none_or(|holders| holders.released)
    }

    pub fn release_holders(&mut self, released: bool) {
        self.holders_mut().into_iter().for_each(|holders| holders.released = released);
    }

    /// Where every file lies that the workers hold.
    pub fn whereabouts(&self) -> Vec<(Peer, Vec<FileName>)> {
        self.holders().map(|holders| holders.whereabouts(holders.files.keys().copied(), None)).unwrap_or_default()
    }

    pub(crate) fn is_held(&self, name: &FileName) -> bool {
        self.holders().is_some_and(|holders| holders.files.contains_key(name))
    }
}
