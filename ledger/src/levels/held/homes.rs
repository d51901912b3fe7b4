//! Which units a holder is leased: those of its home, and then the last of the home that is furthest behind.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use fifteen_shared::{ByteSize, FileName, Unit, placement};

use super::routes::Route;
use super::state::{Held, Homes};
use crate::book::Book;
use crate::clock::Time;
use crate::levels::files::{Files, LEASE_BYTES, LEASE_UNITS, Pass};
use crate::levels::recorded::sources;
use crate::roster::WorkerId;
use crate::round::Slot;

/// A unit that leaves its home has all of its sources fetched, and in the next round its files are fetched back. So a
/// worker that is still busy takes one only from a home that has this many like it left.
const UNITS_BEHIND: f64 = 3.0;

fn cost(sources: &[(FileName, u64)], work: u64) -> u64 {
    placement::cost(sources.iter().map(|(_, bytes)| bytes).sum(), work)
}

impl Held {
    /// Cuts the open round into homes, or says what room is missing to start it.
    fn place(&self, files: &Files, book: &Book) -> Result<Homes, String> {
        let round = book.current();
        let mut able: Vec<_> = self.holders.all.iter().filter(|(_, holder)| self.holders.takes_work(holder)).collect();
        // A folder's id outlasts its worker, so in this order a restarted worker gets the slice that its files are of.
        able.sort_by_key(|(_, holder)| holder.scratch.id);
        let speed = |worker: WorkerId| f64::from(book.roster[worker].identity.threads.max(1));
        let workers: Vec<_> = able.iter().map(|&(&worker, holder)| (speed(worker), holder.room)).collect();
        let peak = self.placement.peaks.get(round.number() as usize).copied().unwrap_or(0).max(files.catalog.bytes());
        // A worker takes a unit only with room for the most that it can write, so each may leave that much unused.
        let largest = files.bounds.iter().copied().max().unwrap_or(0);
        let unused = workers.iter().skip(1).map(|&(_, room)| room.min(largest)).sum::<u64>();
        let needed = placement::room_needed(peak, workers.len()).max(peak.max(largest) + unused);
        let room = workers.iter().fold(0, |sum: u64, &(_, room)| sum.saturating_add(room));
        if room < needed && round.sums().solved == 0 {
            let [missing, needed, room] = [needed - room, needed, room].map(ByteSize);
            let depth = book.plan.depth_of(round.number());
            return Err(format!(
                "the job waits for room: depth {depth} needs about {needed} among the workers, and they have {room}, \
                 so {missing} is missing; add a worker"
            ));
        }
        let read: Vec<_> = round.entries().iter().map(|entry| sources(book, entry.unit)).collect();
        let costs: Vec<_> = read.iter().zip(round.entries()).map(|(files, entry)| cost(files, entry.work)).collect();
        let slices = placement::slices(&costs, &placement::shares(&workers, needed));
        let slices = able.iter().map(|&(&worker, _)| worker).zip(slices).collect();
        let sources = read.into_iter().map(|files| files.into_iter().map(|(name, _)| name).collect()).collect();
        Ok(Homes { pass: Pass::of(book), slices, costs, sources })
    }

    /// Whether a worker can get each source of a unit, from a holder or from the store of copies. A unit for which it
    /// cannot is not leased, and so uses up no attempt.
    fn can_read(&self, files: &Files, reader: WorkerId, slot: Slot, now: Time) -> bool {
        let is_readable = |name: &FileName| match self.holders.server_of(name) {
            Some((holder, _)) => !self.routes.is_paused(Route { reader: Some(reader), holder }, now),
            None => files.catalog.copied.contains(name),
        };
        self.placement.homes.as_ref().is_some_and(|homes| homes.sources[slot].iter().all(is_readable))
    }

    /// Whether to lease the last open unit of a home, which has `left` of cost open, to another worker.
    ///
    /// Over a slow link, fetching the unit's sources takes longer than its home would to get through several more. A
    /// home that has no unit on lease may be full or gone, and is not waited for.
    fn is_worth_taking(&self, left: u64, cost: u64, is_wholly_idle: bool, is_worked_on: bool) -> bool {
        let paces = [self.placement.pace_at_home, self.placement.pace_away].map(|pace| pace.work_per_thread_second());
        let slowdown = paces[0].zip(paces[1]).filter(|_| is_worked_on).map_or(1.0, |(at_home, away)| at_home / away);
        left as f64 >= cost as f64 * if is_wholly_idle { slowdown } else { slowdown.max(UNITS_BEHIND) }
    }

    /// Notes that a worker has solved a unit from these files, whose holders it can therefore reach.
    pub fn note_solved(&mut self, reader: WorkerId, read: &[(FileName, u64)], work: u64, took: Duration, now: Time) {
        let holders = read.iter().filter_map(|(name, _)| Some(self.holders.files.get(name)?.0));
        let is_at_home = 2 * holders.clone().filter(|&holder| holder == reader).count() >= read.len();
        let pace = if is_at_home { &mut self.placement.pace_at_home } else { &mut self.placement.pace_away };
        pace.record(cost(read, work), took);
        holders.for_each(|holder| self.routes.note_success(Route { reader: Some(reader), holder }));
        self.routes.last_result = now;
    }

    /// The open units that a worker should be offered, in order; `None` if it is to get no work of any kind.
    pub fn offer(&mut self, files: &Files, book: &Book, worker: WorkerId, idle: usize, now: Time) -> Option<Vec<Slot>> {
        self.holders.all.get(&worker).filter(|holder| self.holders.takes_work(holder) && !self.is_suspended)?;
        if self.placement.homes.as_ref().is_none_or(|homes| homes.pass != Pass::of(book)) {
            let placed = self.place(files, book);
            (self.placement.shortage, self.placement.homes) = (placed.as_ref().err().cloned(), placed.ok());
        }
        let homes = self.placement.homes.as_ref()?;
        let open = |slice: &Range<Slot>| book.current().queues().open.range(slice.clone()).copied();
        let is_ready = |&slot: &Slot| self.can_read(files, worker, slot, now);
        let home = homes.slices.iter().filter(|(owner, _)| *owner == worker).flat_map(|(_, slice)| open(slice));
        let own: Vec<_> = home.filter(is_ready).take(LEASE_UNITS).collect();
        if !own.is_empty() || idle == 0 {
            return Some(own);
        }
        let is_wholly_idle = idle >= book.roster[worker].identity.units_at_once as usize;
        let leased: BTreeSet<Slot> = book.current().queues().leased.iter().map(|&(_, slot)| slot).collect();
        let last = |(_, slice): &(WorkerId, Range<Slot>)| {
            let (left, slot) = (open(slice).map(|slot| homes.costs[slot]).sum::<u64>(), open(slice).rfind(is_ready)?);
            // The units that others have taken lie after the last open one, so those before it are its owner's.
            let is_worked_on = leased.range(slice.start..slot).next().is_some();
            self.is_worth_taking(left, homes.costs[slot], is_wholly_idle, is_worked_on).then_some((left, slot))
        };
        Some(homes.slices.iter().filter_map(last).max().map(|(_, slot)| slot).into_iter().collect())
    }

    /// Keeps those of these units that a holder can read, as far as it has room for the most that they can write.
    pub fn fit(
        &mut self,
        files: &Files,
        book: &Book,
        (worker, idle, leased_bytes): (WorkerId, usize, u64),
        units: &mut Vec<Unit>,
        now: Time,
    ) {
        units.retain(|&unit| book.current().slot_of(unit).is_some_and(|slot| self.can_read(files, worker, slot, now)));
        let Some(first) = units.first().map(|unit| files.bound_of(book, [unit])) else { return };
        let free = self.holders.all.get(&worker).map_or(0, |holder| holder.free_bytes().saturating_sub(leased_bytes));
        let (mut bytes, mut count) = (0, 0);
        units.retain(|unit| {
            let total = bytes + files.bound_of(book, [unit]);
            let fits = total <= free && (total <= LEASE_BYTES || count < idle || bytes == 0);
            (bytes, count) = if fits { (total, count + 1) } else { (bytes, count) };
            fits
        });
        if !units.is_empty() {
            (self.placement.shortage, self.placement.stalled_since) = (None, None);
        } else if self.placement.shortage.is_none() {
            self.placement.shortage = Some(format!(
                "the job waits for room: the workers that could take a unit are full, and the next may write {}; \
                 add a worker",
                ByteSize(first)
            ));
        }
    }

    /// Whether an audit waits that no other holder has room for.
    pub fn must_audit_itself(&self, files: &Files, book: &Book, worker: WorkerId) -> bool {
        let others = self.holders.all.iter().filter(|&(&other, it)| other != worker && self.holders.takes_work(it));
        let most_free = others.map(|(_, holder)| holder.free_bytes()).max();
        book.current().queues().second_opinions.iter().any(|&slot| most_free < files.bounds.get(slot).copied())
    }
}
