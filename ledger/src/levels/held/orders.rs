//! What a holder is told to do with files. A reply goes out only after a commit, so it may order removals at once.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use fifteen_shared::FileName;
use fifteen_shared::exchange::{Lease, Report};
use fifteen_shared::holding::{Orders, Peer};

use super::holders::Holder;
use super::state::Held;
use crate::book::Book;
use crate::clock::Time;
use crate::levels::files::Files;
use crate::levels::recorded::written;
use crate::roster::WorkerId;

/// A holder is given about this many bytes to take over at a time, so that a draining one's files are shared out.
const ADOPTION_BYTES: u64 = 128 << 20;

impl Held {
    /// Orders the removal of the files that are no longer needed. That frees their room for the lease in the same reply.
    pub fn free_files(&mut self, files: &mut Files, book: &Book, worker: WorkerId, report: &Report, now: Time) {
        self.copies.iter_mut().for_each(|copies| copies.update_for_round(book, now));
        if self.is_suspended || book.is_past_the_end() {
            return;
        }
        self.discard_unreported(book, worker, report);
        self.discard_unneeded(files, book, now);
        let (mut free, mut draining_bytes) = (0_u64, 0);
        for holder in self.holders.all.values().filter(|holder| !holder.has_left) {
            if holder.is_draining() {
                draining_bytes += holder.bytes;
            } else {
                free = free.saturating_add(holder.room.saturating_sub(holder.bytes));
            }
        }
        let is_short_of_room = self.placement.shortage.is_some() || free < draining_bytes;
        if files.retention.make_way(free, files.catalog.bytes(), is_short_of_room) {
            self.placement.shortage = None;
            self.discard_unneeded(files, book, now);
        }
    }

    /// Has a worker remove the files of its inventory that it has neither reported since nor is still building.
    fn discard_unreported(&mut self, book: &Book, worker: WorkerId, report: &Report) {
        let Some(holder) = self.holders.all.get_mut(&worker) else { return };
        let is_finished = |name: &mut FileName| {
            let unit = book.plan.writer(name.round, name.file).map(|(unit, _)| unit);
            !report.leased.iter().any(|leased| Some(leased.unit) == unit)
        };
        for name in holder.unreported.extract_if(.., is_finished).collect::<Vec<_>>() {
            if self.holders.holder_of(&name).is_none_or(|(holder, _)| holder != worker) {
                self.holders.order_removal(worker, name);
            }
        }
    }

    fn discard_unneeded(&mut self, files: &mut Files, book: &Book, now: Time) {
        if files.retention.start_scan(self.placement.shortage.is_some(), now) {
            files.retention.removal_candidates.extend(self.holders.files.keys());
        }
        let unneeded = files.retention.take_unneeded(&mut files.catalog, book, false);
        unneeded.into_iter().for_each(|name| self.holders.discard(name));
    }

    /// The files that a holder is to take over from draining ones. The newest go first, since the job needs those most.
    fn adoptions(&self, files: &Files, worker: WorkerId, leased_bytes: u64) -> HashMap<FileName, u64> {
        let holders = &self.holders;
        let Some(holder) = holders.all.get(&worker).filter(|holder| holders.takes_work(holder)) else {
            return HashMap::new();
        };
        let is_offered = |name: &FileName| holders.server_of(name).is_some_and(|(_, holder)| holder.is_draining());
        let mut adopting = holder.adopting.clone();
        adopting.retain(|name, _| is_offered(name));
        if !adopting.is_empty() || !holders.all.values().any(Holder::is_draining) {
            return adopting;
        }
        let others = holders.all.iter().filter(|&(&other, it)| other != worker && holders.takes_work(it));
        let taken: HashSet<_> = others.flat_map(|(_, it)| it.adopting.keys()).chain(holder.remove.keys()).collect();
        let offered = holders.files.keys().filter(|name| is_offered(name) && !taken.contains(name));
        let mut offered: Vec<_> = offered.filter_map(|&name| Some((name, files.catalog.size(&name)?))).collect();
        offered.sort_unstable_by_key(|(name, _)| (Reverse(name.round), name.file));
        let (free, mut bytes) = (holder.room.saturating_sub(holder.bytes + leased_bytes), 0);
        let fits = |&(_, size): &(FileName, u64)| {
            bytes += size;
            bytes <= free && bytes - size < ADOPTION_BYTES
        };
        offered.into_iter().take_while(fits).collect()
    }

    /// Where a reader should fetch these files. A file that is left out is its own, or is to be read from the store.
    pub fn whereabouts(
        &self,
        files: &Files,
        reader: Option<WorkerId>,
        names: impl Iterator<Item = FileName>,
    ) -> Vec<(Peer, Vec<FileName>)> {
        let is_fetched = |name: &FileName| {
            self.holders.holder_of(name).is_some_and(|(worker, holder)| {
                Some(worker) != reader && (self.holders.is_serving(holder) || !files.catalog.copied.contains(name))
            })
        };
        self.holders.whereabouts(names.filter(is_fetched))
    }

    /// The orders that go with the reply to a report. `leased_bytes` is the most that the worker's units can write.
    pub fn orders(
        &mut self,
        files: &Files,
        worker: WorkerId,
        report: &Report,
        lease: Option<&Lease>,
        leased_bytes: u64,
    ) -> Orders {
        let adopting = self.adoptions(files, worker, leased_bytes);
        let adopt: Vec<_> = adopting.keys().copied().collect();
        let sources = lease.iter().flat_map(|lease| &lease.tasks).flat_map(|task| &task.sources).flat_map(written);
        let whereabouts = self.whereabouts(files, Some(worker), sources.map(|(name, _)| name).chain(adopt.clone()));
        let Some(holder) = self.holders.all.get_mut(&worker) else { return Orders::default() };
        let send = |orders: &mut HashMap<FileName, u64>| {
            orders.values_mut().for_each(|sent| *sent = report.sequence);
            orders.keys().copied().collect()
        };
        holder.adopting = adopting;
        let drained = holder.wants_to_drain && !holder.is_absent() && holder.bytes == 0 && report.leased.is_empty();
        if std::mem::replace(&mut holder.is_drained, drained) != drained {
            self.holders.changed.insert(worker);
        }
        Orders {
            wants_inventory: holder.is_absent(),
            remove: send(&mut holder.remove),
            inspect: send(&mut holder.inspect),
            adopt,
            whereabouts,
            copied_round: lease.and(self.copies.as_ref()).and_then(|copies| copies.copied_round),
            drained,
        }
    }
}
