//! The way of a result into the book, and what a failure costs its unit and its worker.
//!
//! A result counts once its worker has checked its table since, and its files have been seen in the store. Until then
//! it is kept in memory alone. After a restart its worker sends it again, if it waited for the table.

use fifteen_shared::exchange::{Cause, Failed, Solved};
use fifteen_shared::store::StoreReply;
use fifteen_shared::{FileName, Unit};

use crate::clock::Time;
use crate::database::{Change, ResultRow};
use crate::error::Refusal;
use crate::evidence::Standing;
use crate::leases::Pending;
use crate::ledger::Ledger;
use crate::levels::recorded::{equal_by_tallies, equal_result, is_source, written};
use crate::levels::{Levels, Mode};
use crate::roster::WorkerId;

/// How much of a worker's account of a failure is kept.
const MAX_REASON_CHARACTERS: usize = 400;

/// A worker that is wrong about the store this many times in a row is looking at another.
const MAX_STORE_FAULTS: u32 = 3;

impl Ledger {
    /// Ends a result's lease, and says whether it is new. `unchecked` is its report's sequence, if it must wait for
    /// a check of its worker's table.
    pub(crate) fn receive(
        &mut self,
        worker: WorkerId,
        solved: Solved,
        unchecked: Option<u64>,
        now: Time,
    ) -> Result<bool, Refusal> {
        let unit = solved.outcome.unit;
        if self.leases.pending.get(worker, unit).is_some() {
            return Ok(false);
        }
        let entry = self.book.entry(unit).filter(|_| self.book.is_open_to(unit, solved.lease));
        let Some(entry) = entry.filter(|entry| !entry.evidence.is_repeat(worker, solved.lease, &solved.outcome)) else {
            return self.accept(worker, solved, false, now).map(|()| false);
        };
        let session = self.leases.hear(worker, &self.book.roster, now);
        session.pace.record(entry.work, solved.took);
        self.pace.record(entry.work, solved.took);
        let was_leased = session.release(unit, &mut self.book);
        self.book.roster[worker].last_result = Some(now);
        match unchecked {
            Some(sequence) => {
                self.leases.pending.add(worker, unit, Pending::Table { solved, sequence }, &mut self.book, now)
            }
            None => self.accept(worker, solved, was_leased, now)?,
        }
        Ok(true)
    }

    /// Takes a result that needs no further check of its worker's table.
    pub(crate) fn accept(
        &mut self,
        worker: WorkerId,
        solved: Solved,
        was_leased: bool,
        now: Time,
    ) -> Result<(), Refusal> {
        if !self.vet(worker, &solved)? {
            return Ok(());
        }
        let is_stored = matches!(self.levels, Some(Levels { mode: Mode::Stored(_), .. }));
        if !is_stored || written(&solved.outcome).next().is_none() {
            return self.record(worker, solved, now);
        }
        self.leases.pending.add(
            worker,
            solved.outcome.unit,
            Pending::Files { solved, was_leased },
            &mut self.book,
            now,
        );
        Ok(())
    }

    /// Says whether a result is one to record. A worker that gives an impossible result is set aside.
    fn vet(&mut self, worker: WorkerId, solved: &Solved) -> Result<bool, Refusal> {
        let Solved { lease, outcome, .. } = solved;
        let unit = outcome.unit;
        if let Err(impossible) = self.book.plan.check(outcome) {
            return Err(self.discredit(worker, &format!("it reported an {impossible}")));
        }
        if !self.leases.may_have_granted(*lease) {
            if self.leases.of_newer_ledger.contains(&worker) {
                return Ok(false);
            }
            return Err(self.discredit(worker, &format!("it reported {unit} under a lease that was never granted")));
        }
        if !self.book.is_open_to(unit, *lease) {
            self.compare_late(worker, solved);
        } else if let Some(evidence) = self.book.entry(unit).map(|entry| &entry.evidence) {
            let is_new = !evidence.is_repeat(worker, *lease, outcome);
            if is_new && evidence.has_had_its_say(worker) {
                return Err(self.discredit(worker, &format!("it gave different results for {unit}")));
            } else if is_new {
                return Ok(true);
            }
        } else {
            return Err(self.discredit(worker, &format!("it reported {unit}, which is in another shard")));
        }
        self.levels.iter_mut().for_each(|levels| levels.files.review(outcome));
        Ok(false)
    }

    /// Notes a result that differs from the accepted one, though it is too late to be counted.
    fn compare_late(&mut self, worker: WorkerId, Solved { lease, outcome, .. }: &Solved) {
        if *lease > self.book.void_lease
            && self.book.accepted(outcome.unit).is_some_and(|accepted| !accepted.agrees_with(outcome))
            && equal_by_tallies(&self.book, outcome).is_none()
        {
            let (worker, unit) = (&self.book.roster[worker], outcome.unit);
            self.note(format!("{worker} gave a differing result for {unit} after that round had closed"));
        }
    }

    fn standing(&self, unit: Unit) -> Option<Standing> {
        Some(self.book.entry(unit)?.standing())
    }

    fn record(&mut self, worker: WorkerId, mut solved: Solved, now: Time) -> Result<(), Refusal> {
        let unit = solved.outcome.unit;
        let was_disputed = self.standing(unit) == Some(Standing::Disputed);
        if equal_by_tallies(&self.book, &solved.outcome).is_some() {
            tracing::info!(
                "{unit} was first computed in another layout, so only its tallies were compared; they agree"
            );
        }
        if let Some(Levels { files, mode, .. }) = &mut self.levels {
            let read = files.receive(&self.book, &mut solved, now);
            if let Mode::Held(held) = mode {
                held.note_solved(worker, &read, self.book.plan.work(unit), solved.took, now);
            }
        }
        tracing::trace!(worker = worker.0, round = unit.round, unit = unit.index, "recorded");
        self.write(|| Change::Solved(ResultRow { worker, solved: solved.clone(), at: now }));
        self.book.record(worker, solved, now);
        if self.standing(unit) == Some(Standing::Disputed) {
            if !was_disputed {
                tracing::warn!("{unit} is disputed: {} gave a differing result", self.book.roster[worker]);
            }
            self.decide_dispute(unit);
        }
        self.check_not_set_aside(worker)
    }

    pub(crate) fn note_failure(&mut self, worker: WorkerId, failed: Failed, now: Time) -> Result<(), Refusal> {
        let Failed { unit, reason, cause } = failed;
        let reason = reason.chars().take(MAX_REASON_CHARACTERS).collect::<String>();
        let was_leased = self.leases.hear(worker, &self.book.roster, now).release(unit, &mut self.book);
        if was_leased && !self.look_into(worker, unit, cause, &reason, now) {
            self.blame(worker, unit, &reason);
        }
        match cause {
            Cause::Panicked => Err(self.distrust(worker, &format!("its engine panicked on {unit}"))),
            _ => Ok(()),
        }
    }

    /// Has the file or the room that a failure names checked. Says whether the worker is excused, at least for now.
    fn look_into(&mut self, worker: WorkerId, unit: Unit, cause: Cause, reason: &str, now: Time) -> bool {
        let Some(levels) = &mut self.levels else { return false };
        let source = match cause {
            Cause::Damaged(source) | Cause::Unfetched(source) if is_source(&self.book, unit, &source) => source,
            Cause::OutOfRoom => return levels.make_room(now),
            _ => return false,
        };
        let is_unfetched = cause == Cause::Unfetched(source);
        if let Some((held, files)) = levels.held_mut()
            && (is_unfetched || held.holders.server_of(&source).is_some() || !files.catalog.copied.contains(&source))
        {
            held.suspect(source, Some(worker), is_unfetched.then_some(reason), now);
            return is_unfetched;
        }
        let pending = Pending::Damage { source, reason: reason.to_owned() };
        self.leases.pending.add(worker, unit, pending, &mut self.book, now);
        true
    }

    /// Whether damage to a unit's source has yet to be dealt with. A file that went while the sweep was stopped was
    /// never seen in the store, and is needed all the same.
    fn relies_on(&self, unit: Unit, source: &FileName) -> bool {
        let Some(levels) = &self.levels else { return false };
        let is_open = levels.halted.is_none() && self.standing(unit).is_some_and(|it| it != Standing::Settled);
        levels.files.catalog.has(source) || is_open && is_source(&self.book, unit, source)
    }

    fn blame(&mut self, worker: WorkerId, unit: Unit, reason: &str) {
        self.book.update(unit, |entry| entry.failed_by.push(worker));
        self.note(format!("{} could not solve {unit}: {reason:?}", self.book.roster[worker]));
    }

    /// Acts on what a worker said of a unit, now that the store has been looked at.
    pub(crate) fn settle_pending(&mut self, worker: WorkerId, unit: Unit, reply: &StoreReply, now: Time) {
        let fault = match self.leases.pending.take(worker, unit, &mut self.book) {
            Some(Pending::Files { solved, was_leased }) => {
                if self.check_not_set_aside(worker).is_err() || self.vet(worker, &solved) != Ok(true) {
                    return;
                }
                let missing = written(&solved.outcome).find(|(name, _)| reply.missing.contains(name));
                // If an equal result is recorded already, its files serve for both, and these are not needed.
                let Some((name, _)) = missing.filter(|_| equal_result(&self.book, &solved.outcome).is_none()) else {
                    self.leases.session(worker).into_iter().for_each(|session| session.store_faults = 0);
                    // If this sets the worker aside, it hears so at its next call.
                    return drop(self.record(worker, solved, now));
                };
                self.levels.iter_mut().for_each(|levels| levels.files.review(&solved.outcome));
                // The files of a unit that was not on lease may have been removed as strays, which is no fault.
                was_leased.then(|| format!("its file {name} is not in the store"))
            }
            // The fault may lie in the worker's own memory or mount, so its word is not enough.
            Some(Pending::Damage { source, reason }) if self.relies_on(unit, &source) => {
                match reply.damaged.get(&source) {
                    Some(damage) => return self.recover(&source, damage),
                    None => Some(reason),
                }
            }
            _ => None,
        };
        let Some(reason) = fault.filter(|_| self.standing(unit).is_some_and(|it| it != Standing::Settled)) else {
            return;
        };
        self.blame(worker, unit, &reason);
        let Some(session) = self.leases.session(worker) else { return };
        session.store_faults += 1;
        if session.store_faults == MAX_STORE_FAULTS {
            self.turn_away(
                worker,
                Refusal::TurnedAway(format!("its store is not the server's, or is a copy of it ({reason})")),
            );
        }
    }
}
