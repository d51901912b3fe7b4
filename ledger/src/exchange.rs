//! The calls that workers make.

use fifteen_shared::exchange::{Identity, MAX_HELD, MAX_NAME_BYTES, Reply, Report};

use crate::database::Change;
use crate::roster::{MAX_ACTIVE_WORKERS, Worker, WorkerId};
use crate::{Ledger, Refusal, Time};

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
        if let Some(refusal) = self.leases.turned_away.get(&id) {
            return Err(refusal.clone());
        }
        if !self.leases.sessions().contains_key(&id) {
            self.check_room()?;
        }
        self.leases.hear(id, &self.book.roster, now);
        Ok(())
    }

    /// Takes a worker's results, squares its leases, and gives it more work if it wants some.
    pub fn exchange(&mut self, instance: u64, mut report: Report, now: Time) -> Result<Reply, Refusal> {
        let id = self.book.roster.find(instance).ok_or(Refusal::Unknown)?;
        let _span = tracing::debug_span!("exchange", worker = id.0, round = self.book.current().number()).entered();
        let has_news = self.take_in(instance, &mut report, now)?;
        Ok(self.reply(id, &report, has_news, now))
    }

    /// The first half of an exchange: takes the results and failures out of a report, and says whether any result was new.
    pub fn take_in(&mut self, instance: u64, report: &mut Report, now: Time) -> Result<bool, Refusal> {
        let id = self.book.roster.find(instance).ok_or(Refusal::Unknown)?;
        if report.solved.len().max(report.failed.len()).max(report.held.len()) > MAX_HELD {
            return Err(Refusal::TooLarge);
        }
        self.admit(id, now)?;
        self.hear_holder(id, report, now)?;
        let session = self.leases.hear(id, &self.book.roster, now);
        if let Some(through) = report.checked_through.filter(|&through| through > session.checked_through) {
            session.checked_through = through;
            for solved in self.leases.take_unchecked(id, through, &mut self.book) {
                self.accept(id, solved, false, now)?;
            }
        }
        let unchecked = report.checked_through.filter(|&through| through < report.sequence).map(|_| report.sequence);
        let mut has_news = false;
        for solved in std::mem::take(&mut report.solved) {
            has_news |= self.receive(id, solved, unchecked, now)?;
        }
        for failed in std::mem::take(&mut report.failed) {
            self.note_failure(id, failed, now)?;
        }
        self.advance();
        Ok(has_news)
    }

    fn reply(&mut self, id: WorkerId, report: &Report, has_news: bool, now: Time) -> Reply {
        self.free_held(has_news, now);
        let mut reply = Reply { complete: self.is_over(), ..Reply::default() };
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
            if report.wants_work && !report.leaving && !self.is_complete() {
                reply.lease = self.leases.grant(id, &self.pace, &mut self.book, self.custody.as_mut(), now);
            }
            if let (Some(custody), Some(session)) = (&mut self.custody, self.leases.session(id)) {
                reply.orders = custody.orders(id, report, &reply, custody.bound_of(&self.book, &session.held));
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

    /// Whether there may be more to do once a check has ended, or room has been freed.
    pub fn is_waiting(&self) -> bool {
        self.leases.waiting().next().is_some()
            || self.custody.as_ref().is_some_and(|custody| custody.is_short_of_room())
    }

    /// Lets time pass: leases without progress lapse. Call it a few times a second.
    pub fn tick(&mut self, now: Time) {
        self.review_holders(now);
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
