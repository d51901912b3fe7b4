//! Which units a holder is leased: those of its home, and then the last of the worker that is furthest behind.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use fifteen_shared::{ByteSize, FileName, Unit};

use super::{Holder, Holders};
use crate::book::Book;
use crate::custody::budget::{LEASE_BYTES, LEASE_UNITS};
use crate::custody::{Custody, Stage, sources};
use crate::leases::Session;
use crate::placement;
use crate::roster::WorkerId;
use crate::round::Slot;

/// A unit that leaves its home has all its sources fetched, and then its files fetched back. So a worker with anything
/// in hand takes one only from a home that has this many like it left.
const UNITS_BEHIND: f64 = 3.0;

/// A round's placement, fixed as it starts.
#[derive(Debug)]
pub struct Homes {
    stage: Option<Stage>,
    /// By the id of a holder, so that a worker that is started again on its folder keeps its slice.
    slices: Vec<(u64, Range<Slot>)>,
    /// These two are by slot.
    costs: Vec<u64>,
    sources: Vec<Vec<FileName>>,
}

fn cost(sources: &[(FileName, u64)], work: u64) -> u64 {
    placement::cost(sources.iter().map(|(_, bytes)| bytes).sum(), work)
}

impl Holders {
    fn takes_work(&self, holder: &Holder) -> bool {
        self.is_serving(holder) && !holder.draining
    }

    /// Places the open round, or says what room is missing to start it. No unit of it writes more than `largest`.
    fn place(&self, book: &Book, stage: Option<Stage>, stored_bytes: u64, largest: u64) -> Result<Homes, String> {
        let (round, plan) = (book.current(), &book.plan);
        let mut able: Vec<_> = self.all.iter().filter(|(_, holder)| self.takes_work(holder)).collect();
        able.sort_by_key(|(_, holder)| holder.id);
        let speed = |worker: WorkerId| f64::from(book.roster[worker].identity.threads);
        let workers: Vec<_> = able.iter().map(|&(&worker, holder)| (speed(worker), holder.room)).collect();
        let peak = self.peaks.get(round.number() as usize).map_or(stored_bytes, |&peak| peak.max(stored_bytes));
        let needed = placement::room_needed(peak, workers.len());
        // A worker takes a unit only with room for the most that it can write, so each may leave that much unused.
        let room = workers.iter().fold(0, |sum: u64, &(_, room)| sum.saturating_add(room));
        let unused = workers.iter().skip(1).map(|&(_, room)| room.min(largest)).sum::<u64>();
        let needed = needed.max(peak.max(largest) + unused);
        if room < needed && round.sums().solved == 0 {
            let [missing, needed, room] = [needed - room, needed, room].map(ByteSize);
            let depth = plan.depth_of(round.number());
            return Err(format!(
                "the job waits for room: depth {depth} needs about {needed} among the workers, and they have {room}, \
                 so {missing} is missing; add a worker"
            ));
        }
        let read: Vec<_> = round.entries().iter().map(|entry| sources(book, entry.unit)).collect();
        let costs: Vec<_> = read.iter().zip(round.entries()).map(|(files, entry)| cost(files, entry.work)).collect();
        let slices = placement::slices(&costs, &placement::shares(&workers, needed));
        let slices = able.iter().map(|(_, holder)| holder.id).zip(slices).collect();
        let sources = read.into_iter().map(|files| files.into_iter().map(|(name, _)| name).collect()).collect();
        Ok(Homes { stage, slices, costs, sources })
    }

    /// Whether each source of a unit is with a worker that can send it, or in the store. The others wait, and use up no attempt.
    fn can_read(&self, homes: &Homes, slot: Slot) -> bool {
        homes.sources[slot].iter().all(|name| {
            self.holder_of(name).map_or_else(|| self.is_copied(name), |(_, holder)| self.is_serving(holder))
        })
    }

    /// The placement of the open round, for a worker that may be given work.
    fn homes_for(&self, worker: WorkerId, stage: Option<Stage>) -> Option<(&Holder, &Homes)> {
        let holder = self.all.get(&worker).filter(|holder| self.takes_work(holder))?;
        Some((holder, self.homes.as_ref().filter(|homes| homes.stage == stage && !self.is_awaited())?))
    }

    /// Whether to lease the last open unit of a home, which has `left` of cost open, to another worker.
    ///
    /// Over a slow link, fetching its sources takes longer than its home would to get through several more. A home that
    /// has no unit out may be full or gone, and is not waited for.
    fn is_worth_taking(&self, left: u64, cost: u64, is_empty_handed: bool, is_worked_on: bool) -> bool {
        let paces = self.pace_at_home.work_per_thread_second().zip(self.pace_away.work_per_thread_second());
        let slowdown = paces.filter(|_| is_worked_on).map_or(1.0, |(at_home, away)| at_home / away);
        left as f64 >= cost as f64 * if is_empty_handed { slowdown } else { slowdown.max(UNITS_BEHIND) }
    }

    /// A worker has solved a unit from these files, whose holders can therefore be reached.
    pub fn note_solved(&mut self, reader: WorkerId, read: &[(FileName, u64)], work: u64, took: Duration) {
        let is_own = |name: &FileName| self.files.get(name).is_some_and(|file| file.0 == reader);
        let is_at_home = 2 * read.iter().filter(|(name, _)| is_own(name)).count() >= read.len();
        if is_at_home { &mut self.pace_at_home } else { &mut self.pace_away }.record(cost(read, work), took);
        for &(worker, _) in read.iter().filter_map(|(name, _)| self.files.get(name)).filter(|file| file.0 != reader) {
            self.all.entry(worker).and_modify(|holder| holder.unreachable_since = None);
        }
    }
}

impl Custody {
    /// The open units that a worker should be offered, in order; `None` unless the workers hold the levels.
    pub fn offer(&mut self, worker: WorkerId, idle: usize, book: &Book) -> Option<Vec<Slot>> {
        self.holders.as_ref()?;
        self.follow(book);
        let holders = self.holders.as_mut()?;
        let is_placed = holders.homes.as_ref().is_some_and(|homes| homes.stage == self.stage);
        if !is_placed && !holders.is_awaited() && holders.all.get(&worker).is_some_and(|it| holders.takes_work(it)) {
            holders.all.values_mut().for_each(|holder| holder.unreachable_since = None);
            match holders.place(
                book,
                self.stage,
                self.traffic.stored_bytes,
                self.bounds.iter().copied().max().unwrap_or(0),
            ) {
                Ok(homes) => (holders.homes, holders.lack) = (Some(homes), None),
                Err(lack) => holders.lack = Some(lack),
            }
        }
        let Some((holder, homes)) = holders.homes_for(worker, self.stage) else { return Some(Vec::new()) };
        let open = |slice: &Range<Slot>| book.current().queues().open.range(slice.clone()).copied();
        let is_ready = |&slot: &Slot| holders.can_read(homes, slot);
        let home = homes.slices.iter().filter(|(id, _)| *id == holder.id).flat_map(|(_, slice)| open(slice));
        let own: Vec<_> = home.filter(is_ready).take(LEASE_UNITS).collect();
        if !own.is_empty() || idle == 0 {
            return Some(own);
        }
        let is_empty_handed = idle >= book.roster[worker].identity.threads as usize;
        let out: BTreeSet<Slot> = book.current().queues().held.iter().map(|&(_, slot)| slot).collect();
        let last = |(_, slice): &(u64, Range<Slot>)| {
            let (left, slot) = (open(slice).map(|slot| homes.costs[slot]).sum::<u64>(), open(slice).rfind(is_ready)?);
            // Units that others have taken lie behind the last open one.
            let is_worked_on = out.range(slice.start..slot).next().is_some();
            holders.is_worth_taking(left, homes.costs[slot], is_empty_handed, is_worked_on).then_some((left, slot))
        };
        Some(homes.slices.iter().filter_map(last).max().map(|(_, slot)| slot).into_iter().collect())
    }

    /// Keeps those of these units that a holder can read, as far as it has room for the most that they can write.
    pub fn fit_to_holder(&mut self, worker: WorkerId, session: &Session, book: &Book, units: &mut Vec<Unit>) {
        let Some(holders) = &self.holders else { return };
        let Some((holder, homes)) = holders.homes_for(worker, self.stage).filter(|_| self.halted.is_none()) else {
            return units.clear();
        };
        let slot = |unit: &Unit| book.current().slot_of(*unit);
        let bound = |unit: &Unit| slot(unit).map_or(0, |slot| self.bounds[slot]);
        units.retain(|unit| slot(unit).is_some_and(|slot| holders.can_read(homes, slot)));
        let free = holder.room.saturating_sub(holder.bytes + self.bound_of(book, &session.held));
        let (Some(first), mut leased) = (units.first().map(bound), 0) else { return };
        let mut held = session.held.len();
        units.retain(|unit| {
            let total = leased + bound(unit);
            let fits = total <= free && (total <= LEASE_BYTES || held < session.threads || leased == 0);
            (leased, held) = if fits { (total, held + 1) } else { (leased, held) };
            fits
        });
        let lack = units.is_empty().then(|| {
            let room = "the job waits for room: the workers that could take a unit are full";
            holders.lack.clone().unwrap_or(format!("{room}, and the next may write {}; add a worker", ByteSize(first)))
        });
        if let Some(holders) = &mut self.holders {
            holders.stalled_since = holders.stalled_since.filter(|_| lack.is_some());
            holders.lack = lack;
        }
    }

    /// Whether an audit waits that no other holder has room for.
    pub fn must_audit_itself(&self, worker: WorkerId, book: &Book) -> bool {
        let Some(holders) = &self.holders else { return false };
        let others = holders.all.iter().filter(|&(&other, holder)| other != worker && holders.takes_work(holder));
        let most_free = others.map(|(_, holder)| holder.room.saturating_sub(holder.bytes)).max();
        book.current().queues().second_opinions.iter().any(|&slot| most_free < self.bounds.get(slot).copied())
    }
}
