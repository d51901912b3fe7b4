//! The way of a result into the book, and what a failure costs its unit and its worker.
//!
//! A result counts once its worker has checked its table since, and its files have been seen in the store. Until then
//! it is kept in memory alone, so a restart has its unit done again.

use fifteen_shared::Unit;
use fifteen_shared::exchange::{Failed, PANICKED, Solved};

use crate::custody::{self, Findings};
use crate::database::{Change, ResultRow};
use crate::evidence::Standing;
use crate::leases::Wait;
use crate::roster::WorkerId;
use crate::{Ledger, Refusal, Time};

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
        if self.leases.is_waiting(worker, unit) {
            return Ok(false);
        }
        let entry = self.book.entry(unit).filter(|_| self.book.is_open_to(unit, solved.lease));
        let Some(entry) = entry.filter(|entry| !entry.evidence.is_repeat(worker, solved.lease, &solved.outcome)) else {
            return self.accept(worker, solved, false, now).map(|()| false);
        };
        let session = self.leases.hear(worker, &self.book.roster, now);
        session.pace.record(entry.work, solved.took);
        self.pace.record(entry.work, solved.took);
        let was_held = session.release(unit, &mut self.book);
        self.book.roster[worker].last_result = Some(now);
        match unchecked {
            Some(sequence) => {
                self.leases.put_aside(worker, unit, Wait::Table { solved, sequence }, &mut self.book, now)
            }
            None => self.accept(worker, solved, was_held, now)?,
        }
        Ok(true)
    }

    /// Takes a result whose worker vouches for it.
    pub(crate) fn accept(
        &mut self,
        worker: WorkerId,
        solved: Solved,
        was_held: bool,
        now: Time,
    ) -> Result<(), Refusal> {
        if !self.vet(worker, &solved)? {
            return Ok(());
        }
        if self.custody.is_none() || self.workers_hold_levels() || custody::written(&solved.outcome).next().is_none() {
            return self.record(worker, solved, now);
        }
        self.leases.put_aside(worker, solved.outcome.unit, Wait::Files { solved, was_held }, &mut self.book, now);
        Ok(())
    }

    /// Says whether a result is one to record. A worker whose result is no sound worker's is set aside.
    fn vet(&mut self, worker: WorkerId, solved: &Solved) -> Result<bool, Refusal> {
        let Solved { lease, outcome, .. } = solved;
        let unit = outcome.unit;
        if let Err(impossible) = self.book.plan.check(outcome) {
            return Err(self.discredit(worker, &format!("it reported an {impossible}")));
        }
        if !(1..=self.leases.last_id()).contains(lease) {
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
        self.custody.iter_mut().for_each(|custody| custody.doubt(outcome));
        Ok(false)
    }

    /// A result for a round that is not open cannot be counted, but one that differs is worth knowing of.
    fn compare_late(&mut self, worker: WorkerId, Solved { lease, outcome, .. }: &Solved) {
        if *lease > self.book.void_lease
            && self.book.accepted(outcome.unit).is_some_and(|accepted| !accepted.agrees_with(outcome))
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
        self.custody.iter_mut().for_each(|custody| custody.receive(&self.book, worker, &mut solved, now));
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
        let Failed { unit, reason, damaged, out_of_room, unfetched } = failed;
        let has_panicked = reason == PANICKED;
        let is_unfetched = unfetched.is_some();
        let reason = reason.chars().take(MAX_REASON_CHARACTERS).collect::<String>();
        if self.leases.hear(worker, &self.book.roster, now).release(unit, &mut self.book) {
            let blamed =
                |name: String| custody::sources(&self.book, unit).into_iter().find(|it| it.0.to_string() == name);
            let source = damaged.or(unfetched).and_then(blamed).map(|(source, _)| source);
            if let Some(source) = source.filter(|source| self.is_held(source) || is_unfetched) {
                self.suspect_source(source, is_unfetched.then_some(&reason), now);
                if !is_unfetched {
                    self.blame(worker, unit, &reason);
                }
            } else if let Some(source) = source.filter(|_| self.copies_levels() || !self.workers_hold_levels()) {
                self.leases.put_aside(worker, unit, Wait::Damage { source, reason }, &mut self.book, now);
            } else if !(out_of_room && self.custody.as_mut().is_some_and(|custody| custody.make_room(now))) {
                self.blame(worker, unit, &reason);
            }
        }
        if has_panicked { Err(self.distrust(worker, &format!("its engine panicked on {unit}"))) } else { Ok(()) }
    }

    fn blame(&mut self, worker: WorkerId, unit: Unit, reason: &str) {
        self.book.update(unit, |entry| entry.failed_by.push(worker));
        self.note(format!("{} could not solve {unit}: {reason:?}", self.book.roster[worker]));
    }

    /// Acts on what a worker said of a unit, now that the store has been looked at.
    pub(crate) fn end_wait(&mut self, worker: WorkerId, unit: Unit, findings: &Findings, now: Time) {
        let fault = match self.leases.take_waiting(worker, unit, &mut self.book) {
            Some(Wait::Files { solved, was_held }) => {
                if self.check_not_set_aside(worker).is_err() || self.vet(worker, &solved) != Ok(true) {
                    return;
                }
                let missing = custody::written(&solved.outcome).find(|(name, _)| findings.missing.contains(name));
                // An equal result's files serve for both.
                let Some((name, _)) = missing.filter(|_| custody::equal_result(&self.book, &solved.outcome).is_none())
                else {
                    self.leases.session(worker).into_iter().for_each(|session| session.store_faults = 0);
                    // A refusal reaches the worker at its next call.
                    return drop(self.record(worker, solved, now));
                };
                self.custody.iter_mut().for_each(|custody| custody.doubt(&solved.outcome));
                // Without a lease, its files were free to be removed.
                was_held.then(|| format!("its file {name} is not in the store"))
            }
            // The fault may lie in the worker's own memory or mount, so its word is not enough.
            Some(Wait::Damage { source, reason })
                if self.custody.as_ref().is_some_and(|custody| custody.relies_on(&self.book, unit, &source)) =>
            {
                match findings.damaged.get(&source) {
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
        let Some(session) = self.leases.session(worker).filter(|_| findings.fault.is_none()) else { return };
        session.store_faults += 1;
        if session.store_faults == MAX_STORE_FAULTS {
            self.turn_away(
                worker,
                Refusal::TurnedAway(format!("its store is not the server's, or is a copy of it ({reason})")),
            );
        }
    }
}
