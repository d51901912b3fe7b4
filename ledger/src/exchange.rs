//! The calls that workers make.

use fifteen_shared::exchange::{Identity, MAX_LEASED, MAX_NAME_BYTES, Reply, Report};

use crate::clock::Time;
use crate::database::Change;
use crate::error::Refusal;
use crate::leases;
use crate::ledger::Ledger;
use crate::levels::{Levels, StoreIo};
use crate::roster::{MAX_ACTIVE_WORKERS, Worker, WorkerId};
use crate::wait::{Remedy, Wait};

const OLDER_COPY: &str = "this ledger is an older copy of the one that its workers last worked for";

impl Ledger {
    /// Enrols a worker, and returns its number. Joining twice is harmless.
    pub fn join(&mut self, identity: Identity, now: Time) -> Result<u32, Refusal> {
        self.now = now;
        check_bounds(&identity)?;
        self.check_is_newest()?;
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

    /// Stops a sweep whose ledger would take the newer levels for strays. Its workers keep all that they have.
    pub(crate) fn halt_as_older_copy(&mut self) -> Refusal {
        let reason = format!("{OLDER_COPY}, so it has halted and changes nothing");
        self.halt(Wait::with_remedy(reason.clone(), Remedy::UseNewestLedger));
        Refusal::NotYet(reason)
    }

    fn check_is_newest(&self) -> Result<(), Refusal> {
        match self.levels.as_ref().and_then(|levels| levels.halted.as_ref()) {
            Some(Wait { reason, remedy: Some(Remedy::UseNewestLedger), .. }) => Err(Refusal::NotYet(reason.clone())),
            _ => Ok(()),
        }
    }

    /// Takes a worker's results, squares its leases, and gives it more work if it wants some.
    pub fn exchange(&mut self, instance: u64, mut report: Report, now: Time) -> Result<Reply, Refusal> {
        let has_news = self.take_in(instance, &mut report, now)?;
        let id = self.book.roster.find(instance).ok_or(Refusal::Unknown)?;
        Ok(self.reply(id, &report, has_news, now))
    }

    /// The first half of an exchange. It takes the results and failures out of a report, and says whether any result
    /// was new.
    pub fn take_in(&mut self, instance: u64, report: &mut Report, now: Time) -> Result<bool, Refusal> {
        self.now = now;
        let knows_newer_ledger = self.database.as_ref().is_some_and(|database| report.mark > database.mark);
        if knows_newer_ledger && self.levels.is_some() {
            self.halt_as_older_copy();
        }
        self.check_is_newest()?;
        let id = self.book.roster.find(instance).ok_or(Refusal::Unknown)?;
        let _span = tracing::debug_span!("exchange", worker = id.0, round = self.book.current().number()).entered();
        if report.solved.len().max(report.failed.len()).max(report.leased.len()) > MAX_LEASED {
            return Err(Refusal::TooLarge);
        }
        self.admit(id, now)?;
        if knows_newer_ledger && self.leases.of_newer_ledger.insert(id) {
            self.note(format!("{OLDER_COPY}, so the units since then are computed again"));
        }
        self.take_storage(id, report, now)?;
        let has_table = self.book.roster[id].table().is_some();
        let through = report.checked_through.unwrap_or(if has_table { 0 } else { report.sequence });
        let session = self.leases.hear(id, &self.book.roster, now);
        if through > session.checked_through {
            session.checked_through = through;
            for solved in self.leases.pending.take_unchecked(id, through, &mut self.book) {
                self.accept(id, solved, false, now)?;
            }
        }
        let unchecked = (through < report.sequence).then_some(report.sequence);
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
        let mut reply = Reply { complete: self.is_over(), ..Reply::default() };
        let session = self.leases.hear(id, &self.book.roster, now);
        // What an overtaken report says of leases is out of date.
        if report.sequence > session.sequence {
            reply.withdrawn = session.update(report, has_news, &mut self.book, now);
            self.free_held_files(id, report, has_news, now);
            if report.wants_work && !report.leaving && !self.is_complete() {
                reply.lease =
                    leases::grant(&mut self.leases, id, &self.pace, &mut self.book, self.levels.as_mut(), now);
            }
            reply.orders = self.orders(id, report, reply.lease.as_ref());
        }
        let session = self.leases.hear(id, &self.book.roster, now);
        let is_idle = session.idle() > 0;
        reply.session = session.id;
        reply.mark = self.database.as_ref().map(|database| database.mark).unwrap_or_default();
        reply.report_after = self.leases.report_interval(is_idle, self.book.settings.lease_timeout);
        if report.leaving || reply.complete {
            self.leases.dismiss(id, &mut self.book);
        }
        reply
    }

    /// Whether there may be more to do once a check has ended, or room has been freed.
    pub fn expects_news(&self) -> bool {
        let levels = self.levels.as_ref();
        self.leases.pending.all().next().is_some()
            || levels.is_some_and(Levels::awaits_room)
            || levels.and_then(Levels::io).is_some_and(StoreIo::is_failing)
    }

    /// Lets time pass, so that leases without progress lapse. Call it a few times a second.
    pub fn tick(&mut self, now: Time) {
        self.now = now;
        self.incidents.expire(self.book.current().number(), now);
        self.review_holders(now);
        for (worker, units) in self.leases.expire(&mut self.book, now) {
            tracing::warn!("{} makes no progress; its {units} units go to others", self.book.roster[worker]);
        }
    }
}

fn check_bounds(identity: &Identity) -> Result<(), Refusal> {
    let Identity { name, host, build, provenance, units_at_once, threads, .. } = identity;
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
    let is_sound = (1..=MAX_LEASED).contains(&(*units_at_once as usize)) && *threads as usize <= MAX_LEASED;
    if is_sound { Ok(()) } else { Err(Refusal::TooLarge) }
}
