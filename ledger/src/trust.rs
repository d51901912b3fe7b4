//! Deciding disputes, and setting aside those who were wrong.

use fifteen_shared::Unit;

use crate::database::Change;
use crate::error::Refusal;
use crate::evidence::Verdict;
use crate::ledger::Ledger;
use crate::roster::{Worker, WorkerId};
use crate::round::Entry;
use crate::suspect::{Suspect, describe_bar};

impl Ledger {
    /// Turns away every worker with this host or table, and has their units done again.
    pub fn set_aside(&mut self, suspect: Suspect, reason: &str) {
        self.bar(suspect, reason);
        self.reconsider();
        self.decide_disputes();
        self.advance();
    }

    /// Lets new workers use the hosts and tables that were set aside, and returns those. Struck results stay struck.
    pub fn reinstate(&mut self) -> Vec<Suspect> {
        self.write(|| Change::Reinstated);
        std::mem::take(&mut self.barred).into_keys().collect()
    }

    pub(crate) fn check_not_barred(&self, worker: &Worker) -> Result<(), Refusal> {
        let bar = Suspect::all_of(worker).find_map(|suspect| Some(describe_bar(&suspect, self.barred.get(&suspect)?)));
        bar.map_or(Ok(()), |bar| Err(Refusal::SetAside(bar)))
    }

    pub(crate) fn check_not_set_aside(&self, worker: WorkerId) -> Result<(), Refusal> {
        self.book.roster[worker].set_aside.as_deref().map_or(Ok(()), |reason| Err(refusal(reason)))
    }

    /// Sets aside one worker whose own report shows it to be wrong.
    pub(crate) fn discredit(&mut self, worker: WorkerId, reason: &str) -> Refusal {
        self.strike(worker, reason);
        self.reconsider();
        self.decide_disputes();
        self.advance();
        refusal(reason)
    }

    /// A panic says that a worker's memory may have been wrong for a while, so its results are computed again.
    pub(crate) fn distrust(&mut self, worker: WorkerId, reason: &str) -> Refusal {
        let Some(levels) = &self.levels else { return self.discredit(worker, reason) };
        // Striking out a sweep's earlier rounds would let one worker undo the job. Each of their files was checked as
        // it was read, so only what can still be built again is.
        let is_own = |entry: &&Entry| {
            entry.evidence.has_heard_from(worker) || self.leases.pending.get(worker, entry.unit).is_some()
        };
        let own = self.book.current().entries().iter().filter(is_own).map(|entry| entry.unit);
        for unit in own.filter(|&unit| levels.files.catalog.has_sources(&self.book, unit)).collect::<Vec<_>>() {
            self.book.update(unit, |entry| entry.audited = true);
        }
        self.turn_away(worker, Refusal::TurnedAway(reason.to_owned()))
    }

    pub(crate) fn turn_away(&mut self, worker: WorkerId, refusal: Refusal) -> Refusal {
        self.leases.dismiss(worker, &mut self.book);
        self.leases.turned_away.insert(worker, refusal.clone());
        self.note(format!("{} is told: {refusal}", self.book.roster[worker]));
        refusal
    }

    pub(crate) fn decide_dispute(&mut self, unit: Unit) {
        if let Some(verdict) = self.verdict(unit) {
            self.enforce(unit, &verdict);
            self.decide_disputes();
        }
    }

    /// Decides every dispute that can be decided. Striking out one worker's results may tip others.
    pub(crate) fn decide_disputes(&mut self) {
        loop {
            let round = self.book.current();
            let mut disputed = round.queues().disputed.iter().map(|&slot| round.entries()[slot].unit);
            let Some((unit, verdict)) = disputed.find_map(|unit| Some((unit, self.verdict(unit)?))) else { return };
            self.enforce(unit, &verdict);
        }
    }

    fn verdict(&self, unit: Unit) -> Option<Verdict> {
        self.book.entry(unit)?.evidence.verdict(&self.book.roster)
    }

    fn enforce(&mut self, unit: Unit, verdict: &Verdict) {
        for &wrong in &verdict.wrong {
            let worker = &self.book.roster[wrong];
            let reason = format!("{worker} was outvoted on {unit}");
            let suspects = Suspect::all_of(worker).filter(|suspect| !self.is_cleared(suspect, wrong, verdict));
            let suspects: Vec<_> = suspects.collect();
            self.strike(wrong, &format!("it was outvoted on {unit}"));
            suspects.into_iter().for_each(|suspect| self.bar(suspect, &reason));
        }
        self.reconsider();
    }

    /// Whether a wrong worker's host or table is known to be sound. Without this, one bad worker would stop
    /// everybody, since good workers' tables are all alike.
    fn is_cleared(&self, suspect: &Suspect, wrong: WorkerId, verdict: &Verdict) -> bool {
        let roster = &self.book.roster;
        let is_held_elsewhere = || {
            let mut elsewhere =
                roster.in_good_standing().filter(|other| other.identity.host != roster[wrong].identity.host);
            !roster.doubts_table_of(wrong) && elsewhere.any(|other| suspect.involves(other))
        };
        verdict.right.iter().any(|&right| suspect.involves(&roster[right])) || is_held_elsewhere()
    }

    fn bar(&mut self, suspect: Suspect, reason: &str) {
        let involved = self.book.roster.in_good_standing().filter(|worker| suspect.involves(worker));
        for worker in involved.map(|worker| worker.id).collect::<Vec<_>>() {
            self.strike(worker, &format!("its {suspect} is set aside"));
        }
        tracing::warn!("{}", describe_bar(&suspect, reason));
        self.write(|| Change::Barred(suspect.clone(), reason.to_owned()));
        self.barred.insert(suspect, reason.to_owned());
    }

    fn strike(&mut self, worker: WorkerId, reason: &str) {
        if self.book.roster[worker].set_aside.is_none() {
            self.book.roster.set_aside(worker, reason);
            self.leases.dismiss(worker, &mut self.book);
            self.write(|| Change::SetAside(worker, reason.to_owned()));
            self.note(format!("{} is set aside, and its units are done again: {reason}", self.book.roster[worker]));
        }
    }

    /// Judges every result afresh, and goes back to an earlier round if that has lost one.
    pub(crate) fn reconsider(&mut self) {
        let before = self.book.current().number();
        self.book.reconsider();
        let round = self.book.current().number();
        if round < before {
            let void_lease = self.void_leases();
            self.write(|| Change::WentBack { round, void_lease });
            self.note(format!("the count goes back from round {before} to round {round}, which has lost a result"));
        }
        self.check_sources(Some("results are in doubt whose sources have been freed"));
    }
}

fn refusal(reason: &str) -> Refusal {
    Refusal::SetAside(format!("this worker is set aside: {reason}"))
}
