//! A ledger's SQLite file, as its one writer sees it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fifteen_shared::exchange::Mark;
use fifteen_shared::{Board, Job, Plan};
use rusqlite::{Connection, TransactionBehavior, params};

use super::extras::{self, Shell};
use super::file::{self, read_error, write_error};
use super::owner::{HEARTBEAT_INTERVAL, HostLock, Owner};
use super::rows::{Change, Contents, Header};
use crate::clock::Time;
use crate::error::Error;
use crate::roster::{ScratchFolder, WorkerId};
use crate::settings::Shard;

fn read_mark(db: &Connection) -> rusqlite::Result<Mark> {
    db.prepare_cached("SELECT void_lease, (SELECT coalesce(max(id), 0) FROM results) FROM job")?
        .query_one([], |row| Ok(Mark { void_lease: row.get(0)?, last_result: row.get(1)? }))
}

fn read_held_traffic(db: &Connection) -> rusqlite::Result<Option<(u64, u64)>> {
    let bytes =
        |row: &rusqlite::Row| Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, i64>(1)?.cast_unsigned()));
    db.table_exists(None, "held_levels")?.then(|| db.query_one("SELECT * FROM held_levels", [], bytes)).transpose()
}

pub struct Database {
    db: Connection,
    path: PathBuf,
    run: u64,
    start: u32,
    pending: Vec<Change>,
    /// The bytes fetched and produced when it was opened, if the workers hold its levels.
    pub held_traffic: Option<(u64, u64)>,
    /// The holders that the file listed when it was opened. It is `None` for format 1, which has no such list.
    pub holders: Option<BTreeMap<WorkerId, ScratchFolder>>,
    /// A mark that the file is sure to reach with its next commit.
    pub mark: Mark,
    /// These three are as last committed.
    pub committed_mark: Mark,
    round: u32,
    heartbeat: Time,
    is_claimed: bool,
    /// The lock is declared last, so that it is released after the database is closed.
    _lock: HostLock,
}

impl Database {
    /// Creates or checks the file, gives its rows to `replay`, and starts to claim it. Nothing is written until
    /// [`claim`](Self::claim).
    pub fn open<T>(
        path: &Path,
        plan: &dyn Plan,
        shard: Shard,
        owner: &Owner,
        now: Time,
        replay: impl FnOnce(Contents) -> Result<T, String>,
    ) -> Result<(Self, T), Error> {
        let (unreadable, unwritable) = (|error| read_error(path, error), |error| write_error(path, error));
        let lock = HostLock::acquire(path, owner)?;
        let db = file::connect(path, true)?;
        db.execute_batch("BEGIN IMMEDIATE").map_err(unreadable)?;
        if file::is_blank(&db).map_err(unreadable)? {
            file::create_schema(&db).and_then(|()| Header::create(&db, plan, shard)).map_err(unwritable)?;
        }
        let header = file::read_header(&db, path)?;
        check_job(&header, plan, shard, path)?;
        if let Some((last, heartbeat)) = &header.owner {
            owner.may_succeed(last, *heartbeat, now, path)?;
        }
        let (run, start, round) = (header.run, header.starts + 1, header.round);
        let reach = |job: &Job| job.depth().unwrap_or(u32::MAX);
        let pending =
            Vec::from_iter((reach(plan.job()) > reach(&header.job)).then(|| Change::Deepened(plan.job().clone())));
        let replayed = file::read_contents(&db, path, header, replay)?;
        let update = "UPDATE job SET starts = ?, owner_host = ?, owner_pid = ?, heartbeat = ?";
        db.execute(update, params![start, owner.host, owner.pid, now.as_secs_f64()]).map_err(unwritable)?;
        let held_traffic = read_held_traffic(&db).map_err(unreadable)?;
        let is_upgraded = file::upgrade(&db).map_err(unwritable)?;
        let holders = (!is_upgraded).then(|| extras::read_holders(&db)).transpose().map_err(unreadable)?;
        let mark = read_mark(&db).map_err(unreadable)?;
        let database = Self {
            db,
            path: path.to_owned(),
            run,
            start,
            pending,
            held_traffic,
            holders,
            mark,
            committed_mark: mark,
            round,
            heartbeat: now,
            is_claimed: false,
            _lock: lock,
        };
        Ok((database, replayed))
    }

    /// Commits the opening of the file. The list of holders goes with it, since a file that had just been upgraded
    /// would otherwise say that there are none.
    pub fn claim(&mut self) -> Result<(), Error> {
        if !self.is_claimed {
            let mut holders = self.pending.iter().filter(|change| matches!(change, Change::Holder(..)));
            let written = holders.try_for_each(|change| change.write(&self.db).map(drop));
            written.and_then(|()| self.db.execute_batch("COMMIT")).map_err(|error| write_error(&self.path, error))?;
            self.is_claimed = true;
        }
        Ok(())
    }

    pub fn has_changes(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn is_claimed(&self) -> bool {
        self.is_claimed
    }

    pub fn run(&self) -> u64 {
        self.run
    }

    /// How many times the ledger has been opened, this one included.
    pub fn start(&self) -> u32 {
        self.start
    }

    pub fn push(&mut self, change: Change) {
        match change {
            Change::Solved(_) => self.mark.last_result += 1,
            Change::WentBack { void_lease, .. } | Change::Restarted { void_lease, .. } => {
                self.mark = Mark { void_lease, last_result: 0 };
            }
            _ => {}
        }
        self.pending.push(change);
    }

    pub fn commit(&mut self, round: u32, now: Time) -> Result<(), Error> {
        let has_no_news = self.pending.is_empty() && round == self.round && now < self.heartbeat + HEARTBEAT_INTERVAL;
        if has_no_news || !self.is_claimed {
            return Ok(());
        }
        let unwritable = |error| write_error(&self.path, error);
        let transaction = self.db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(unwritable)?;
        let fence = "UPDATE job SET round = ?, heartbeat = ? WHERE starts = ?";
        if transaction.execute(fence, params![round, now.as_secs_f64(), self.start]).map_err(unwritable)? == 0 {
            return Err(Error::TakenOver { path: self.path.clone() });
        }
        for change in &self.pending {
            change.write(&transaction).map_err(unwritable)?;
        }
        let mark = read_mark(&transaction).map_err(unwritable)?;
        transaction.commit().map_err(unwritable)?;
        self.pending.clear();
        (self.mark, self.committed_mark, self.round, self.heartbeat) = (mark, mark, round, now);
        Ok(())
    }

    pub fn antipodes(&self, board: Board) -> Result<Vec<Shell>, Error> {
        extras::read_antipodes(&self.db, board).map_err(|error| read_error(&self.path, error))
    }

    /// Reads the committed rows back.
    pub fn read<T>(&mut self, replay: impl FnOnce(Contents) -> Result<T, String>) -> Result<T, Error> {
        let snapshot = self.db.transaction().map_err(|error| read_error(&self.path, error))?;
        file::read_contents(&snapshot, &self.path, file::read_header(&snapshot, &self.path)?, replay)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // If this fails, the ownership lapses by itself.
        let release = "UPDATE job SET owner_host = NULL, owner_pid = NULL, heartbeat = NULL WHERE starts = ?";
        let _ = self.db.execute(release, [self.start]);
    }
}

fn check_job(header: &Header, plan: &dyn Plan, shard: Shard, path: &Path) -> Result<(), Error> {
    let describe =
        |job: &Job, shard| if shard == Shard::WHOLE { job.to_string() } else { format!("{job}, shard {shard}") };
    let (stored, wanted) = (describe(&header.job, header.shard), describe(plan.job(), shard));
    let (path_buf, is_alike) = (path.to_owned(), header.job.with_depth(None) == plan.job().with_depth(None));
    // A sweep's levels are the same whatever its depth limit, so it may go on under another.
    if stored != wanted && !(is_alike && plan.writes_files()) {
        return Err(if is_alike && header.shard == shard {
            Error::OtherDepth { path: path_buf, stored, wanted }
        } else {
            Error::OtherJob { path: path_buf, stored, wanted }
        });
    }
    check_fingerprint(header, plan, path)
}

/// Refuses a ledger whose job has the same arguments as the plan's, but other units.
pub fn check_fingerprint(header: &Header, plan: &dyn Plan, path: &Path) -> Result<(), Error> {
    let (stored, own) = (header.fingerprint, plan.fingerprint());
    if stored == own {
        return Ok(());
    }
    let (stored, wanted) = (format!("fingerprint {stored:016x}"), format!("fingerprint {own:016x}"));
    Err(Error::OtherJob { path: path.to_owned(), stored: format!("{stored}, from another build's numbering"), wanted })
}
