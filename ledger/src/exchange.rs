//! The calls that workers make.

use fifteen_shared::exchange::{Failed, Identity, MAX_HELD, MAX_NAME_BYTES, Reply, Report, Solved};

use crate::database::{Change, ResultRow};
use crate::evidence::Standing;
use crate::roster::{MAX_ACTIVE_WORKERS, Worker, WorkerId};
use crate::{Ledger, Refusal, Time};

/// How much of a worker's account of a failure is kept.
const MAX_REASON_CHARACTERS: usize = 400;

impl Ledger {
    /// Enrols a worker, and returns its number. Joining twice is harmless.
    pub fn join(&mut self, identity: Identity, now: Time) -> Result<u32, Refusal> {
        check_bounds(&identity)?;
        let id = match self.book.roster.find(identity.instance) {
            Some(known) => known,
            None => self.enrol(identity, now)?,
        };
        self.admit(id, now)?;
        Ok(id.0)
    }

    /// Enrols the only worker that this start of the ledger will have.
    pub fn join_alone(&mut self, identity: Identity, now: Time) -> Result<u32, Refusal> {
        self.leases.expect_no_returns();
        self.join(identity, now)
    }

    fn enrol(&mut self, identity: Identity, now: Time) -> Result<WorkerId, Refusal> {
        let id = self.book.roster.next_id();
        let worker = Worker::new(id, identity, now);
        self.check_not_barred(&worker)?;
        self.check_room()?;
        self.write(|| Change::Joined(worker.clone()));
        self.book.roster.add(worker);
        if self.book.roster.has_rival_table(id) {
            self.book.roster.table_conflicts().for_each(|conflict| tracing::warn!("{conflict}"));
            self.reconsider();
            self.decide_disputes();
            self.advance();
        }
        Ok(id)
    }

    fn check_room(&self) -> Result<(), Refusal> {
        if self.leases.sessions().len() < MAX_ACTIVE_WORKERS { Ok(()) } else { Err(Refusal::Full) }
    }

    fn admit(&mut self, id: WorkerId, now: Time) -> Result<(), Refusal> {
        self.check_not_set_aside(id)?;
        if !self.leases.sessions().contains_key(&id) {
            self.check_room()?;
        }
        self.leases.hear(id, &self.book.roster, now);
        Ok(())
    }

    /// Takes a worker's results, squares its leases, and gives it more work if it wants some.
    pub fn exchange(&mut self, instance: u64, mut report: Report, now: Time) -> Result<Reply, Refusal> {
        let id = self.book.roster.find(instance).ok_or(Refusal::Unknown)?;
        if report.solved.len().max(report.failed.len()).max(report.held.len()) > MAX_HELD {
            return Err(Refusal::TooLarge);
        }
        self.admit(id, now)?;
        let mut has_news = false;
        for solved in std::mem::take(&mut report.solved) {
            has_news |= self.accept(id, solved, now)?;
        }
        report.failed.iter().for_each(|failed| self.note_failure(id, failed, now));
        self.advance();
        Ok(self.reply(id, &report, has_news, now))
    }

    fn reply(&mut self, id: WorkerId, report: &Report, has_news: bool, now: Time) -> Reply {
        let mut reply = Reply { complete: self.is_complete(), ..Reply::default() };
        let session = self.leases.hear(id, &self.book.roster, now);
        // What an overtaken report says of leases is out of date.
        if report.sequence > session.sequence {
            let progressed = has_news || report.progress > session.progress;
            (session.sequence, session.progress) = (report.sequence, report.progress);
            if progressed {
                session.renewed = now;
            }
            session.stuck &= !progressed && !report.held.is_empty();
            reply.withdrawn = session.reconcile(&report.held, progressed, &mut self.book, now);
            if report.wants_work && !report.leaving {
                reply.lease = self.leases.grant(id, &self.pace, &mut self.book, self.custody.as_mut(), now);
            }
        }
        let session = self.leases.hear(id, &self.book.roster, now);
        let idle = session.held.len() < session.threads;
        reply.report_after = self.leases.report_interval(idle, self.book.settings.lease_timeout);
        if report.leaving || reply.complete {
            self.leases.dismiss(id, &mut self.book);
        }
        reply
    }

    /// Records a result, and says whether it was new.
    fn accept(&mut self, worker: WorkerId, mut solved: Solved, now: Time) -> Result<bool, Refusal> {
        let unit = solved.outcome.unit;
        if let Err(impossible) = self.book.plan.check(&solved.outcome) {
            return Err(self.discredit(worker, &format!("it reported an {impossible}")));
        }
        if !(1..=self.leases.last_id()).contains(&solved.lease) {
            return Err(self.discredit(worker, &format!("it reported {unit} under a lease that was never granted")));
        }
        if let Some(custody) = &mut self.custody {
            custody.hear_of(&solved.outcome);
        }
        if !self.book.is_open_to(unit, solved.lease) {
            self.compare_late(worker, &solved);
            return Ok(false);
        }
        let Some(entry) = self.book.entry(unit) else {
            return Err(self.discredit(worker, &format!("it reported {unit}, which is in another shard")));
        };
        let (work, was_disputed) = (entry.work, entry.standing() == Standing::Disputed);
        let is_new = !entry.evidence.is_repeat(worker, solved.lease, &solved.outcome);
        if is_new && entry.evidence.has_had_its_say(worker) {
            return Err(self.discredit(worker, &format!("it gave different results for {unit}")));
        }
        if is_new
            && let Some(custody) = &mut self.custody
            && let Err(reason) = custody.receive(&self.book, &mut solved.outcome, now)
        {
            self.note_failure(worker, &Failed { unit, reason, damaged: None }, now);
            return Ok(false);
        }
        let session = self.leases.hear(worker, &self.book.roster, now);
        if is_new {
            session.pace.record(work, solved.took);
            session.release(unit, &mut self.book);
            self.pace.record(work, solved.took);
            self.write(|| Change::Solved(ResultRow { worker, solved: solved.clone(), at: now }));
            self.book.record(worker, solved, now);
            if self.book.entry(unit).is_some_and(|entry| entry.standing() == Standing::Disputed) {
                if !was_disputed {
                    tracing::warn!("{unit} is disputed: {} gave a differing result", self.book.roster[worker]);
                }
                self.decide_dispute(unit);
                self.check_not_set_aside(worker)?;
            }
        }
        Ok(is_new)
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

    fn note_failure(&mut self, worker: WorkerId, &Failed { unit, ref reason, ref damaged }: &Failed, now: Time) {
        if self.leases.hear(worker, &self.book.roster, now).release(unit, &mut self.book)
            && !damaged.as_ref().is_some_and(|name| self.confirm_damage(unit, name))
        {
            self.book.update(unit, |entry| entry.failures += 1);
            let reason: String = reason.chars().take(MAX_REASON_CHARACTERS).collect();
            self.note(format!("{} could not solve {unit}: {reason:?}", self.book.roster[worker]));
        }
    }

    /// Lets time pass: leases without progress lapse. Call it a few times a second.
    pub fn tick(&mut self, now: Time) {
        for (worker, units) in self.leases.expire(&mut self.book, now) {
            tracing::warn!("{} makes no progress; its {units} units go to others", self.book.roster[worker]);
        }
    }

    /// How many workers are in touch, and have not been told that the job is over.
    pub fn workers_in_touch(&self) -> usize {
        self.leases.sessions().len()
    }
}

fn check_bounds(identity: &Identity) -> Result<(), Refusal> {
    let Identity { name, host, build, provenance, threads, .. } = identity;
    let names = [
        ("name", name),
        ("host", host),
        ("build", build),
        ("kernel", &provenance.kernel),
        ("table", &provenance.table),
    ];
    if let Some((field, _)) =
        names.iter().find(|(_, text)| text.len() > MAX_NAME_BYTES || text.contains(char::is_control))
    {
        return Err(Refusal::BadName(field));
    }
    if (1..=MAX_HELD).contains(&(*threads as usize)) { Ok(()) } else { Err(Refusal::TooLarge) }
}
