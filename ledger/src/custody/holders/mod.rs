//! Levels that the workers hold: who has each file, and who is silent or gone.
//!
//! As with leases, none of it is stored. After a restart the workers say what they hold.

mod copies;
mod homes;
mod orders;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use fifteen_shared::exchange::Report;
use fifteen_shared::holding::Peer;
use fifteen_shared::{ByteSize, FileName, text};

use self::copies::Copies;
use self::homes::Homes;
use super::recovery::MAX_TIMES_BACK;
use super::{Custody, Inventory, Keep, accepted_file, is_recorded, written};
use crate::book::Book;
use crate::database::Change;
use crate::roster::WorkerId;
use crate::{Error, Ledger, Refusal, Time};

/// Longer than any URL, or any certificate that a worker makes.
const MAX_PEER_BYTES: usize = 4096;

/// One full worker is no news until the others have had time to ask for its units.
const STALL: Duration = Duration::from_secs(1);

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
            self.all.entry(other).and_modify(|other| _ = other.remove.insert(name, UNSENT));
        }
        self.all.entry(worker).or_default().bytes += bytes;
        self.files.insert(name, (worker, bytes));
    }

    fn unlocate(&mut self, name: &FileName) -> Option<WorkerId> {
        let (worker, bytes) = self.files.remove(name)?;
        self.all.entry(worker).and_modify(|holder| holder.bytes -= bytes);
        Some(worker)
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

    fn has_waited_since(&self, time: Time) -> bool {
        time.max(self.in_touch.start) + self.patience < self.in_touch.end
    }

    /// What the job waits for, or for whom.
    fn wait(&self, book: &Book, now: Time) -> Option<String> {
        let patience = text::duration(self.patience);
        if self.is_awaited() {
            return Some(format!(
                "the job waits for the workers that hold its levels; if they are not back within {patience}, it starts again"
            ));
        }
        let trouble = |(&worker, holder): (&WorkerId, &Holder)| {
            let (worker, bytes) = (&book.roster[worker], ByteSize(holder.bytes));
            let trouble = match (&holder.peer, holder.unreachable_since) {
                _ if holder.bytes == 0 => return None,
                (Some(_), _) if !self.is_serving(holder) => "is silent".to_owned(),
                (Some(peer), Some(_)) => format!("cannot be fetched from at {:?}", peer.url),
                _ => return None,
            };
            Some(format!(
                "the job waits for {worker}, which holds {bytes} and {trouble}; after {patience} its files are lost"
            ))
        };
        self.all
            .iter()
            .find_map(trouble)
            .or_else(|| self.lack.clone().filter(|_| self.stalled_since.is_some_and(|since| since + STALL < now)))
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
        if stored.is_none() && self.mark() > Some(Default::default()) {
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

    /// Takes what a report says of its worker's files, before its results are looked at.
    pub(crate) fn hear_holder(&mut self, worker: WorkerId, report: &mut Report, now: Time) -> Result<(), Refusal> {
        if !self.workers_hold_levels() {
            return Ok(());
        }
        let Some(holding) = &mut report.holding else {
            return Err(Refusal::TurnedAway("the workers hold this job's levels, which its release cannot".to_owned()));
        };
        if self.leases.session(worker).is_some_and(|session| report.sequence <= session.sequence) {
            return Ok(());
        }
        let heard_since = self.leases.heard_since(self.book.settings.lease_timeout, now);
        if let Some(Holders { in_touch, .. }) = self.holders_mut() {
            *in_touch = if in_touch.end < heard_since { now } else { in_touch.start }..now;
        }
        let inventory = holding.inventory.take();
        let has_inventory = inventory.is_some();
        if let Some((peer, files)) = inventory {
            self.take_inventory(worker, holding.id, peer, files)?;
        }
        let Some(Custody { holders: Some(holders), traffic, present, .. }) = &mut self.custody else { return Ok(()) };
        let made = report.solved.iter().flat_map(|solved| written(&solved.outcome));
        for (name, bytes) in made {
            // A repeated report says nothing of where its files are now.
            if !present.contains_key(&name) {
                holders.locate(name, worker, bytes);
            }
        }
        for name in std::mem::take(&mut holding.adopted) {
            match present.get(&name) {
                Some(&bytes) => holders.locate(name, worker, bytes),
                None => _ = holders.all.entry(worker).or_default().remove.insert(name, UNSENT),
            }
        }
        let holder = holders.all.entry(worker).or_default();
        // What it fetched before this start of the ledger has been counted.
        if holder.heard > Time::ZERO {
            traffic.network_bytes =
                traffic.network_bytes.saturating_add(holding.fetched_bytes.saturating_sub(holder.fetched_bytes));
        }
        holder.remove.retain(|_, sent| *sent > holding.obeyed);
        holder.inspect.retain(|_, sent| *sent > holding.obeyed);
        (holder.id, holder.lasts, holder.draining) = (holding.id, holding.lasts, holding.draining);
        (holder.heard, holder.has_left, holder.fetched_bytes) = (now, report.leaving, holding.fetched_bytes);
        holder.room = holding.limit.min(holding.free.saturating_add(holder.bytes));
        let is_own = |name: &&FileName| {
            present.contains_key(name) && holders.files.get(name).is_some_and(|file| file.0 == worker)
        };
        if let Some(&name) = holding.damaged.iter().find(is_own) {
            let damage = format!("{name} is damaged on {}", self.book.roster[worker]);
            holders.unlocate(&name);
            let holder = holders.all.entry(worker).or_default();
            holder.remove.insert(name, UNSENT);
            holder.times_damaged += 1;
            if holder.times_damaged > MAX_TIMES_BACK {
                return Err(
                    self.turn_away(worker, Refusal::TurnedAway("its disk or memory keeps spoiling files".into()))
                );
            } else if holders.is_copied(&name) {
                self.custody.iter_mut().for_each(|custody| custody.forget(&name));
                self.note(format!("{damage}, so its copy in the store is read"));
            } else {
                self.rebuild(&name, &damage);
            }
        }
        if has_inventory && !self.is_complete() {
            self.review_holders(now);
            self.check_sources(&format!("{} has come back without all of its files", self.book.roster[worker]));
        }
        Ok(())
    }

    fn take_inventory(&mut self, worker: WorkerId, id: u64, peer: Peer, files: Vec<FileName>) -> Result<(), Refusal> {
        let Some(holders) = self.holders() else { return Ok(()) };
        if peer.url.len() + peer.certificate.len() > MAX_PEER_BYTES {
            return Err(Refusal::TooLarge);
        }
        let others = || holders.all.iter().filter(|&(&other, _)| other != worker);
        let predecessor = others().find(|(_, holder)| holder.id == id).map(|(&other, _)| other);
        // The server reaches a worker on its own loopback, but no other machine can.
        let peers: Vec<_> = others()
            .filter_map(|(&other, holder)| Some((other, holder.peer.clone()?)))
            .chain([(worker, peer.clone())])
            .collect();
        if peers.iter().any(|(_, peer)| !peer.is_loopback()) {
            for (local, peer) in peers.into_iter().filter(|(_, peer)| peer.is_loopback()) {
                let refusal =
                    self.turn_away(local, Refusal::Unreached { url: peer.url, reason: "it is on loopback".to_owned() });
                if local == worker {
                    return Err(refusal);
                }
            }
        }
        if let Some(predecessor) = predecessor {
            self.leases.dismiss(predecessor, &mut self.book);
            self.leases
                .turned_away
                .insert(predecessor, Refusal::TurnedAway("another worker has its scratch folder".to_owned()));
        }
        let (Some(custody), book) = (&mut self.custody, &self.book) else { return Ok(()) };
        for earlier in predecessor.into_iter().chain([worker]) {
            custody.drop_files_of(earlier);
        }
        // A round is committed before it is leased, so only a ledger that has gone back can have left a later one.
        if book.void_lease == 0 && files.iter().any(|name| name.round > book.current().number()) {
            custody.halted = Some(
                "this ledger is an older copy of the one that its workers last worked for: start the server with that"
                    .to_owned(),
            );
        }
        for name in files {
            let recorded = accepted_file(book, name.round, name.file).filter(|_| is_recorded(book, &name));
            recorded.inspect(|file| custody.add(name, file.bytes));
            custody
                .holders
                .iter_mut()
                .for_each(|holders| holders.locate(name, worker, recorded.map_or(0, |file| file.bytes)));
            custody.doubtful.push(name);
        }
        custody.holders.iter_mut().for_each(|holders| holders.all.entry(worker).or_default().peer = Some(peer.clone()));
        Ok(())
    }

    pub(crate) fn is_held(&self, name: &FileName) -> bool {
        self.holders().is_some_and(|holders| holders.files.contains_key(name))
    }

    /// Has a source that a reader could not use looked at by its holder. One that stays out of reach is given up.
    pub fn suspect_source(&mut self, name: FileName, unfetched: Option<&str>, now: Time) {
        let Some(holders) = self.holders_mut() else { return };
        let Some((worker, is_serving)) = holders.holder_of(&name).map(|(worker, it)| (worker, holders.is_serving(it)))
        else {
            return;
        };
        let holder = holders.all.entry(worker).or_default();
        holder.inspect.insert(name, UNSENT);
        let since = unfetched.filter(|_| is_serving).map(|_| *holder.unreachable_since.get_or_insert(now));
        if let (Some(reason), Some(peer)) = (unfetched, holder.peer.clone())
            && since.is_some_and(|since| holders.has_waited_since(since))
        {
            let refusal = Refusal::Unreached { url: peer.url, reason: format!("{reason:?}") };
            self.turn_away(worker, refusal);
        }
    }

    /// Gives up the files of workers that will not come back, and goes back if the job needed them.
    pub(crate) fn review_holders(&mut self, now: Time) {
        let (heard_since, is_complete) =
            (self.leases.heard_since(self.book.settings.lease_timeout, now), self.is_complete());
        let Some(holders) = self.holders() else { return };
        let is_lost = |&(&worker, holder): &(&WorkerId, &Holder)| {
            let is_refused = self.check_not_set_aside(worker).is_err() || self.leases.turned_away.contains_key(&worker);
            is_refused || (holder.has_left && !holder.lasts) || holders.has_waited_since(holder.heard)
        };
        let lost: Vec<WorkerId> = holders.all.iter().filter(is_lost).map(|(&worker, _)| worker).collect();
        let mut cause = None;
        let Some(custody) = &mut self.custody else { return };
        for worker in lost {
            let bytes = ByteSize(custody.drop_files_of(worker));
            cause =
                (bytes.0 > 0).then(|| format!("the {bytes} that {} held are lost", self.book.roster[worker])).or(cause);
        }
        let awaited = custody.holders.as_ref().filter(|holders| holders.is_awaited);
        let ends_wait = awaited.is_some_and(|it| it.has_waited_since(Time::ZERO) || custody.can_go_on(&self.book));
        let Some(holders) = &mut custody.holders else { return };
        holders.heard_since = heard_since;
        let is_stalled = holders.lack.is_some() && self.book.current().queues().held.is_empty();
        holders.stalled_since = is_stalled.then(|| holders.stalled_since.unwrap_or(now));
        for holder in holders.all.values_mut().filter(|holder| holder.heard < heard_since) {
            holder.unreachable_since = None;
        }
        if ends_wait {
            holders.is_awaited = false;
            cause = cause.or(Some("the workers that held its levels have not come back".to_owned()));
        }
        if let Some(cause) = cause.filter(|_| !is_complete) {
            self.check_sources(&cause);
            self.advance();
        }
        let waiting = self.holders().and_then(|holders| holders.wait(&self.book, now)).filter(|_| !is_complete);
        if let Some(holders) = self.holders_mut().filter(|holders| holders.waiting != waiting) {
            waiting.iter().for_each(|sentence| tracing::warn!("{sentence}"));
            holders.waiting = waiting;
        }
    }
}
