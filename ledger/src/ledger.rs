//! A job in progress: its book, its leases, and the file that keeps it.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use fifteen_shared::{Job, Plan};

use crate::book::Book;
use crate::custody::Custody;
use crate::database::{Change, Database};
use crate::leases::Leases;
use crate::outlook::Outlook;
use crate::pace::Pace;
use crate::trust::Barred;
use crate::{Error, Owner, Settings, Time, Totals};

/// How many recent incidents are kept for the status.
const INCIDENTS_KEPT: usize = 8;

/// Calls change a ledger in memory. Nothing that they return may be acted on until [`Ledger::commit`] succeeds,
/// so one commit can serve many calls.
pub struct Ledger {
    pub(crate) book: Book,
    pub(crate) leases: Leases,
    pub(crate) barred: Barred,
    pub(crate) pace: Pace,
    pub(crate) outlook: Outlook,
    pub(crate) incidents: VecDeque<String>,
    /// A sweep's files.
    pub(crate) custody: Option<Custody>,
    pub(crate) database: Option<Database>,
    run: u64,
}

impl Ledger {
    pub fn in_memory(plan: Arc<dyn Plan>, settings: Settings, now: Time) -> Self {
        Self::assemble(Book::new(plan, settings), Barred::new(), None, now)
    }

    /// Starts a ledger in a file, or resumes the one there. A file that is refused is not changed.
    pub fn open(path: &Path, plan: Arc<dyn Plan>, settings: Settings, owner: &Owner, now: Time) -> Result<Self, Error> {
        Self::examine(path, plan, settings, owner, now)?.claim()
    }

    /// As [`open`](Self::open), for a caller with checks of its own: the file is held, and is left as it was if the
    /// ledger is dropped before [`claim`](Self::claim).
    pub fn examine(
        path: &Path,
        plan: Arc<dyn Plan>,
        settings: Settings,
        owner: &Owner,
        now: Time,
    ) -> Result<Self, Error> {
        let (database, (book, barred)) = Database::open(path, &*plan, settings.shard, owner, now, |mut contents| {
            let barred = std::mem::take(&mut contents.barred);
            Ok((Book::replay(plan.clone(), settings, contents)?, barred))
        })?;
        Ok(Self::assemble(book, barred, Some(database), now))
    }

    pub fn claim(mut self) -> Result<Self, Error> {
        self.database.as_mut().map_or(Ok(()), Database::claim).map(|()| self)
    }

    fn assemble(book: Book, barred: Barred, database: Option<Database>, now: Time) -> Self {
        let (run, start) =
            database.as_ref().map_or_else(|| (fastrand::u64(..), 1), |database| (database.run(), database.start()));
        let leases = Leases::new(start, &book.roster, now);
        let mut ledger = Self {
            book,
            leases,
            barred,
            pace: Pace::default(),
            outlook: Outlook::default(),
            incidents: VecDeque::new(),
            custody: None,
            database,
            run,
        };
        ledger.advance();
        ledger
    }

    pub fn job(&self) -> &Job {
        self.book.plan.job()
    }

    pub fn plan(&self) -> &dyn Plan {
        &*self.book.plan
    }

    /// Tells this ledger from any other of the same job. It outlives restarts.
    pub fn run(&self) -> u64 {
        self.run
    }

    pub fn is_complete(&self) -> bool {
        self.book.is_complete()
    }

    /// Changes whenever there may be work for an idle worker: with the open round, or as units come to need a second
    /// opinion. `None` once the job is complete.
    pub fn opening(&self) -> Option<(u32, bool)> {
        let round = self.book.current();
        (!self.is_complete()).then(|| (round.number(), round.queues().second_opinions.is_empty()))
    }

    /// Makes every change so far durable, in one transaction. After a failure they are kept for the next try.
    ///
    /// Call it every few seconds even with nothing to write: it also shows other hosts that the owner is alive.
    pub fn commit(&mut self, now: Time) -> Result<(), Error> {
        self.watch_pace(now);
        let round = self.book.current().number();
        self.database.as_mut().map_or(Ok(()), |database| database.commit(round, now))
    }

    /// The finished table, added up again from the committed rows and checked against the running totals.
    pub fn table(&mut self) -> Result<Totals, Error> {
        if !self.is_complete() {
            return Err(Error::Unfinished(format!("the count is not finished: {}", self.book.shortfall())));
        }
        let Book { plan, settings, .. } = &self.book;
        let stored = match &mut self.database {
            Some(database) => Some(database.read(|contents| Book::replay(plan.clone(), *settings, contents))?),
            None => None,
        };
        let rows = stored.as_ref().unwrap_or(&self.book);
        let table = rows.table();
        if rows.is_complete() && table.counts == plan.counts(&self.book.tallies()) {
            Ok(table)
        } else {
            Err(Error::Drift)
        }
    }

    /// Notes a change for the next commit.
    pub(crate) fn write(&mut self, change: impl FnOnce() -> Change) {
        if let Some(database) = &mut self.database {
            database.push(change());
        }
    }

    /// Opens the next round, once this one is settled.
    pub(crate) fn advance(&mut self) {
        while self.book.current().is_settled() && !self.book.is_complete() {
            self.leases.release_all(&mut self.book);
            self.book.open_round();
        }
    }

    /// Takes back every lease, and shuts out their results, whose sources are in doubt.
    pub(crate) fn void_leases(&mut self) -> u64 {
        self.book.void_lease = self.leases.void(&mut self.book);
        self.book.void_lease
    }

    /// Logs something that went wrong, and keeps it for the status.
    pub(crate) fn note(&mut self, incident: String) {
        tracing::warn!("{incident}");
        if self.incidents.len() == INCIDENTS_KEPT {
            self.incidents.pop_front();
        }
        self.incidents.push_back(incident);
    }
}
