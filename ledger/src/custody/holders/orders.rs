//! What a holder is told to do with files. A reply goes out only after a commit, so it may order removals at once.

use std::collections::{HashMap, HashSet};

use fifteen_shared::exchange::{Reply, Report};
use fifteen_shared::holding::Orders;
use fifteen_shared::{FileName, Unit};

use super::Copies;
use crate::book::Book;
use crate::custody::{Custody, written};
use crate::database::Change;
use crate::roster::WorkerId;
use crate::{Ledger, Time};

/// A worker adopts files between two reports, so it is given little more than this at a time.
const ADOPTION_BYTES: u64 = 32 << 20;

impl Ledger {
    /// Has the files that are no longer needed removed, which frees their room for the lease in the same reply.
    pub(crate) fn free_held(&mut self, has_news: bool, now: Time) {
        let awaits_workers = self.leases.awaits_returns(self.book.settings.lease_timeout, now);
        let Some(custody) = self.custody.as_mut().filter(|custody| custody.holders.is_some()) else { return };
        custody.follow_copies(&self.book, now);
        let is_in_doubt = custody.halted.is_some() || custody.holders.as_ref().is_some_and(|it| it.is_awaited());
        while !is_in_doubt && !self.book.is_past_the_end() {
            let chores = custody.free(&self.book, awaits_workers, now);
            let Some(holders) = &mut custody.holders else { return };
            chores.remove.into_iter().for_each(|name| holders.discard(name));
            if !chores.list {
                break;
            }
            custody.doubtful.extend(holders.files.keys());
        }
        let traffic = (custody.traffic.network_bytes, custody.traffic.produced_bytes);
        if has_news {
            self.write(|| Change::HeldTraffic(Some(traffic)));
        }
    }
}

impl Custody {
    pub fn follow_copies(&mut self, book: &Book, now: Time) -> Option<&mut Copies> {
        self.follow(book);
        let copies = self.holders.as_mut()?.copies.as_mut()?;
        copies.follow(self.stage, now);
        Some(copies)
    }

    /// The orders that go with a reply.
    pub fn orders(&mut self, worker: WorkerId, report: &Report, reply: &Reply, leased_bound: u64) -> Orders {
        let Some(holders) = &mut self.holders else { return Orders::default() };
        let Some(holder) = holders.all.get(&worker) else { return Orders::default() };
        let mut adopt = Vec::new();
        if !holder.draining && holders.is_serving(holder) && holders.all.values().any(|other| other.draining) {
            let others = holders.all.iter().filter(|&(&other, it)| other != worker && holders.is_serving(it));
            let taken: HashSet<_> = others.flat_map(|(_, other)| &other.adopting).collect();
            let is_drained =
                |name| holders.holder_of(name).is_some_and(|(_, it)| it.draining && holders.is_serving(it));
            let (free, mut bytes) = (holder.room.saturating_sub(holder.bytes + leased_bound), 0);
            let fits = |&(_, &size): &(&FileName, &u64)| {
                bytes += size;
                bytes <= free && bytes - size < ADOPTION_BYTES
            };
            let offered = self.present.iter().filter(|(name, _)| is_drained(name) && !taken.contains(name));
            adopt.extend(offered.take_while(fits).map(|(&name, _)| name));
        }
        let sources =
            reply.lease.iter().flat_map(|lease| &lease.tasks).flat_map(|task| &task.sources).flat_map(written);
        let whereabouts = holders.whereabouts(sources.map(|(name, _)| name).chain(adopt.iter().copied()), Some(worker));
        let copied_round = holders.copies.as_ref().and_then(|copies| copies.round).filter(|_| reply.lease.is_some());
        let holder = holders.all.entry(worker).or_default();
        let send = |orders: &mut HashMap<FileName, u64>| {
            orders.values_mut().for_each(|sent| *sent = report.sequence);
            orders.keys().copied().collect()
        };
        holder.adopting.clone_from(&adopt);
        Orders {
            wants_inventory: holder.peer.is_none(),
            remove: send(&mut holder.remove),
            inspect: send(&mut holder.inspect),
            adopt,
            whereabouts,
            copied_round,
            drained: holder.draining && holder.peer.is_some() && holder.bytes == 0 && report.held.is_empty(),
        }
    }

    /// The most that these units of the open round can write.
    pub fn bound_of<'a>(&self, book: &Book, units: impl IntoIterator<Item = &'a Unit>) -> u64 {
        units.into_iter().filter_map(|&unit| self.bounds.get(book.current().slot_of(unit)?)).sum()
    }
}
