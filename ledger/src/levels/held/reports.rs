//! What a holder says of its files.

use std::collections::HashSet;

use fifteen_shared::FileName;
use fifteen_shared::exchange::Report;
use fifteen_shared::holding::{Peer, StorageReport};

use super::holders::UNSENT;
use super::routes::Route;
use super::state::Held;
use crate::book::Book;
use crate::clock::Time;
use crate::levels::files::Files;
use crate::levels::recorded::{record_of, written};
use crate::roster::{ScratchFolder, WorkerId};

/// How a new worker's scratch folder relates to those of the holders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Newcomer {
    /// No holder that is in touch has the folder. If it is a copy or has been moved, its original is still waited for.
    Unrelated,
    /// The new worker has been started on the folder of this holder, whose process has ended.
    Succeeds(WorkerId),
    /// A later worker has been started on its folder, so this is a late report from a process that has ended.
    Outdated,
    /// This holder has a folder with the same id, and it is too soon to tell whether its process has ended.
    Undecided(WorkerId),
    /// The folder is a copy of this holder's, which is still working.
    CopyOf(WorkerId),
}

impl Held {
    pub fn classify(&self, book: &Book, worker: WorkerId, storage: &StorageReport) -> Newcomer {
        let (holders, newcomer) = (&self.holders, &book.roster[worker]);
        let twins = || holders.all.iter().filter(|&(&other, it)| other != worker && it.scratch.id == Some(storage.id));
        let same_place = twins().rfind(|&(&other, holder)| {
            holder.scratch.path == storage.folder && book.roster[other].identity.host == newcomer.identity.host
        });
        let has_all_files_of = |other: WorkerId| {
            let files: HashSet<_> = storage.inventory.iter().flat_map(|(_, files)| files).collect();
            holders.files.iter().all(|(name, &(holder, _))| holder != other || files.contains(name))
        };
        // A copy that was let in while its original was away has files of its own by now, so it is not refused later.
        let original = || twins().find(|(_, holder)| holders.is_serving(holder) && !holders.all.contains_key(&worker));
        match same_place.or_else(original) {
            None => Newcomer::Unrelated,
            Some((&other, _)) if same_place.is_some() && other > worker => Newcomer::Outdated,
            // Without an inventory, a worker is only asked for one.
            Some(_) if storage.inventory.is_none() => Newcomer::Unrelated,
            Some((&other, holder)) if !holders.is_serving(holder) => Newcomer::Succeeds(other),
            Some((&other, holder)) if holder.alive_at > newcomer.joined => Newcomer::CopyOf(other),
            // Nothing is lost by this, so a worker that is restarted at once need not wait for its predecessor's silence.
            Some((&other, _)) if same_place.is_some() && has_all_files_of(other) => Newcomer::Succeeds(other),
            Some((&other, _)) => Newcomer::Undecided(other),
        }
    }

    /// Passes a holder's place on to its successor, with all that is known of its files.
    pub fn succeed(&mut self, predecessor: WorkerId, worker: WorkerId) {
        let own = self.holders.files.iter().filter(|(_, (holder, _))| *holder == predecessor);
        let own: Vec<_> = own.map(|(&name, &(_, bytes))| (name, bytes)).collect();
        let scratch = self.holders.all[&predecessor].scratch.clone();
        self.holders.remove(predecessor);
        self.holders.all.entry(worker).or_default().scratch = scratch;
        self.holders.changed.insert(worker);
        own.into_iter().for_each(|(name, bytes)| self.holders.locate(name, worker, bytes));
        let slices = self.placement.homes.iter_mut().flat_map(|homes| &mut homes.slices);
        slices.filter(|(owner, _)| *owner == predecessor).for_each(|(owner, _)| *owner = worker);
    }

    /// Replaces all that is known of a worker's files. Returns how many recorded files its folder was known to have and
    /// no longer has.
    pub fn take_inventory(
        &mut self,
        files: &mut Files,
        book: &Book,
        worker: WorkerId,
        (peer, names): (Peer, Vec<FileName>),
    ) -> usize {
        let mut known = self.holders.unlocate_all(worker);
        known.retain(|name| files.catalog.forget(name).is_some());
        let holder = self.holders.all.entry(worker).or_default();
        holder.peer = Some(peer);
        let doomed: HashSet<_> = holder.remove.keys().copied().collect();
        let mut unreported = Vec::new();
        for &name in names.iter().filter(|name| !doomed.contains(name)) {
            match record_of(book, &name) {
                None => unreported.push(name),
                Some(_) if self.holders.server_of(&name).is_some() => self.holders.order_removal(worker, name),
                Some((_, bytes)) => {
                    files.catalog.add(name, bytes);
                    self.holders.locate(name, worker, bytes);
                }
            }
        }
        self.holders.all.entry(worker).or_default().unreported = unreported;
        files.choose_again();
        known.iter().filter(|name| files.catalog.size(name).is_none()).count()
    }

    /// Notes a holder's room, the orders that it has carried out, and the files that it has built or adopted.
    pub fn take_report(&mut self, files: &mut Files, worker: WorkerId, report: &Report, it: &StorageReport, now: Time) {
        let holders = &mut self.holders;
        let holder = holders.all.entry(worker).or_default();
        let scratch = ScratchFolder { id: Some(it.id), path: it.folder.clone() };
        if holder.scratch != scratch {
            holder.scratch = scratch;
            holders.changed.insert(worker);
        }
        // What the holder fetched before its first report here was counted by an earlier start of the ledger.
        if holder.heard > Time::ZERO {
            let fetched = it.fetched_bytes.saturating_sub(holder.fetched_bytes);
            files.traffic.network_bytes = files.traffic.network_bytes.saturating_add(fetched);
        }
        if holders.sequences.insert(worker, report.sequence) <= Some(it.obeyed) {
            holder.alive_at = holder.heard;
        }
        holder.remove.retain(|_, sent| *sent > it.obeyed);
        holder.inspect.retain(|_, sent| *sent > it.obeyed);
        it.adopted.iter().chain(&it.unadopted).for_each(|name| _ = holder.adopting.remove(name));
        (holder.lasts, holder.wants_to_drain, holder.has_left) = (it.lasts, it.draining, report.leaving);
        (holder.heard, holder.fetched_bytes) = (now, it.fetched_bytes);

        // A result that is already recorded is being repeated, and its files may have moved since.
        let made = report.solved.iter().flat_map(|solved| written(&solved.outcome));
        for (name, bytes) in made.filter(|(name, _)| files.catalog.size(name).is_none()) {
            holders.locate(name, worker, bytes);
        }
        // An absent holder may repeat what it told an earlier start of the ledger. Its inventory will have those files.
        let is_absent = holders.all[&worker].is_absent();
        for &name in it.adopted.iter().filter(|_| !is_absent) {
            // A repeated report must not take back a file that this holder has passed on, and is to remove.
            let is_doomed = holders.all[&worker].remove.contains_key(&name);
            match files.catalog.size(&name) {
                Some(bytes) if !is_doomed => holders.locate(name, worker, bytes),
                _ => holders.order_removal(worker, name),
            }
        }
        holders.all.entry(worker).and_modify(|holder| holder.room = it.limit.min(it.free.saturating_add(holder.bytes)));
        for &name in &it.unadopted {
            self.suspect(name, Some(worker), Some("it cannot take the holder's files over"), now);
        }
    }

    /// Discards those of these files that the worker holds, and returns the recorded ones.
    pub fn take_damage(&mut self, files: &mut Files, worker: WorkerId, damaged: &[FileName]) -> Vec<FileName> {
        let mut lost = damaged.to_vec();
        lost.retain(|name| self.holders.files.get(name).is_some_and(|&(holder, _)| holder == worker));
        lost.retain(|name| files.catalog.forget(name).is_some());
        if !lost.is_empty() {
            lost.iter().for_each(|&name| self.holders.discard(name));
            self.holders.all.entry(worker).and_modify(|holder| holder.damaged_files += 1);
            files.choose_again();
        }
        lost
    }

    /// Has a file that a reader could not use inspected by its holder. `unfetched` is the error, if it did not arrive.
    pub fn suspect(&mut self, name: FileName, reader: Option<WorkerId>, unfetched: Option<&str>, now: Time) {
        let Some(&(holder, _)) = self.holders.files.get(&name) else { return };
        self.holders.all.entry(holder).and_modify(|holder| _ = holder.inspect.insert(name, UNSENT));
        if let Some(reason) = unfetched.filter(|_| reader != Some(holder) && self.holders.server_of(&name).is_some()) {
            self.routes.note_failure(Route { reader, holder }, reason.to_owned(), now);
        }
    }

    /// The holders on loopback, with their URLs, if this new address or any other is on another machine. The server
    /// can reach them, but that machine cannot.
    pub fn stranded_on_loopback(&self, worker: WorkerId, peer: &Peer) -> Vec<(WorkerId, String)> {
        let others = self.holders.all.iter().filter(|&(&other, it)| other != worker && self.holders.is_serving(it));
        let peers = others.filter_map(|(&other, holder)| Some((other, holder.peer.as_ref()?)));
        let (local, remote): (Vec<_>, Vec<_>) = peers.chain([(worker, peer)]).partition(|(_, peer)| peer.is_loopback());
        local.into_iter().filter(|_| !remote.is_empty()).map(|(worker, peer)| (worker, peer.url.clone())).collect()
    }
}
