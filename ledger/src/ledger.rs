//! A job in progress: its book, its leases, and the file that keeps it.

use std::path::Path;
use std::sync::Arc;

use fifteen_shared::exchange::Mark;
use fifteen_shared::{Job, Outcome, Plan, Tallies};

use crate::book::{Book, Totals};
use crate::clock::Time;
use crate::database::{Change, Database, Options, Owner, Shell};
use crate::error::Error;
use crate::incidents::Incidents;
use crate::leases::Leases;
use crate::levels::Levels;
use crate::levels::held::Held;
use crate::pace::Pace;
use crate::settings::Settings;
use crate::suspect::Barred;
use crate::time_left::TimeLeft;

/// Calls change a ledger in memory. Nothing that they return may be acted on until [`Ledger::commit`] succeeds,
/// so one commit can serve many calls.
pub struct Ledger {
    pub(crate) book: Book,
    pub(crate) leases: Leases,
    pub(crate) barred: Barred,
    /// The pace of all workers together.
    pub(crate) pace: Pace,
    pub(crate) time_left: TimeLeft,
    pub(crate) incidents: Incidents,
    /// It is `None` unless the job is a sweep.
    pub(crate) levels: Option<Levels>,
    pub(crate) database: Option<Database>,
    /// The latest time that the ledger has been told.
    pub(crate) now: Time,
    run: u64,
}

impl Ledger {
    pub fn in_memory(plan: Arc<dyn Plan>, settings: Settings, now: Time) -> Self {
        Self::assemble(Book::new(plan, settings), Barred::new(), None, now)
    }

    /// Starts a ledger in a file, or resumes the one there. A file that is refused is not changed.
    pub fn open(path: &Path, plan: Arc<dyn Plan>, settings: Settings, owner: &Owner, now: Time) -> Result<Self, Error> {
        let mut ledger = Self::examine(path, plan, settings, owner, now)?;
        ledger.claim().map(|()| ledger)
    }

    /// As [`open`](Self::open), but nothing is written until [`claim`](Self::claim). Until then the file is locked,
    /// and commits keep their changes in memory.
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

    /// Becomes the owner of the file. It is harmless to do so twice.
    pub fn claim(&mut self) -> Result<(), Error> {
        self.write_holders();
        self.database.as_mut().map_or(Ok(()), Database::claim)
    }

    /// Closes the file, and goes on in memory alone.
    pub fn close_file(&mut self) {
        self.database = None;
    }

    fn assemble(book: Book, barred: Barred, database: Option<Database>, now: Time) -> Self {
        let (run, start) =
            database.as_ref().map_or_else(|| (fastrand::u64(..), 1), |database| (database.run(), database.start()));
        let mut ledger = Self {
            leases: Leases::new(start, &book.roster, now),
            book,
            barred,
            pace: Pace::default(),
            time_left: TimeLeft::default(),
            incidents: Incidents::default(),
            levels: None,
            database,
            now,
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

    /// A random id that tells this ledger from any other of the same job. It outlives restarts.
    pub fn run(&self) -> u64 {
        self.run
    }

    pub fn is_complete(&self) -> bool {
        self.book.is_complete()
    }

    /// Whether a sweep has been opened for a lesser depth than it has already reached.
    pub fn is_past_the_end(&self) -> bool {
        self.book.is_past_the_end()
    }

    /// A value that changes whenever there may be work for an idle worker: with the open round, or as units come to
    /// need a second opinion. It is `None` once the job is complete.
    pub fn opening(&self) -> Option<(u32, bool)> {
        let round = self.book.current();
        (!self.is_complete()).then(|| (round.number(), round.queues().second_opinions.is_empty()))
    }

    /// How far the committed ledger has come, if it has a file.
    pub fn mark(&self) -> Option<Mark> {
        Some(self.database.as_ref()?.committed_mark)
    }

    /// Whether the ledger's file has any result.
    pub fn has_begun(&self) -> bool {
        self.mark() > Some(Mark::default())
    }

    /// The summed tallies of each round.
    pub fn tallies(&self) -> Vec<Tallies> {
        self.book.tallies()
    }

    /// The accepted outcomes of a round.
    pub fn outcomes(&self, round: u32) -> Vec<Outcome> {
        let entries = self.book.rounds().get(round as usize).into_iter().flat_map(|round| round.entries());
        entries.filter_map(|entry| entry.evidence.accepted().cloned()).collect()
    }

    /// Replaces the settings that the file keeps for the next start.
    pub fn keep_options(&mut self, options: Options) {
        self.write(|| Change::Options(options));
    }

    /// Keeps the deepest positions of a complete sweep in the file, since its levels may not last.
    pub fn keep_antipodes(&mut self, shells: &[Shell]) {
        shells.iter().for_each(|shell| self.write(|| Change::Antipodes(shell.clone())));
    }

    /// The committed antipodes, deepest first.
    pub fn antipodes(&self) -> Result<Vec<Shell>, Error> {
        self.database.as_ref().map_or(Ok(Vec::new()), |database| database.antipodes(self.job().board()))
    }

    /// Whether there is anything for the next commit to write.
    pub fn has_changes(&self) -> bool {
        self.database.as_ref().is_some_and(Database::has_changes)
    }

    /// Makes every change so far durable, in one transaction. After a failure the changes are kept for the next try.
    ///
    /// Call it every few seconds even with nothing to write: it also shows other hosts that the owner is alive.
    pub fn commit(&mut self, now: Time) -> Result<(), Error> {
        self.watch_pace(now);
        self.write_holders();
        let round = self.book.current().number();
        self.database.as_mut().map_or(Ok(()), |database| database.commit(round, now))
    }

    /// Notes the changes in the list of holders for the next commit. Holders that are released are no longer listed.
    fn write_holders(&mut self) {
        let Some((held, _)) = self.levels.as_mut().and_then(Levels::held_mut) else { return };
        for worker in std::mem::take(&mut held.holders.changed) {
            let scratch = held.holders.all.get(&worker).filter(|it| !held.is_released && !it.is_drained);
            let scratch = scratch.map(|holder| holder.scratch.clone());
            self.database.iter_mut().for_each(|database| database.push(Change::Holder(worker, scratch.clone())));
        }
    }

    /// The finished table, added up again from the committed rows and checked against the running totals.
    pub fn table(&mut self) -> Result<Totals, Error> {
        if !self.is_complete() {
            return Err(Error::Unfinished(format!("the count is not finished: {}", self.book.shortfall())));
        }
        let Book { plan, settings, .. } = &self.book;
        let stored = match self.database.as_mut().filter(|database| database.is_claimed()) {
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

    pub(crate) fn held(&self) -> Option<&Held> {
        self.levels.as_ref()?.held()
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
        if let Some(levels) = &mut self.levels {
            levels.files.update_for_round(&self.book);
        }
    }

    /// Takes back every lease, and shuts out their results, whose sources are in doubt.
    pub(crate) fn void_leases(&mut self) -> u64 {
        self.book.void_lease = self.leases.void(&mut self.book);
        self.book.void_lease
    }

    /// Logs something that went wrong, and keeps it for the status.
    pub(crate) fn note(&mut self, incident: String) {
        self.incidents.add(incident, self.book.current().number(), self.now);
    }
}
