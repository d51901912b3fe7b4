//! A ledger that is only read, whether or not it is finished or in use.

use std::path::{Path, PathBuf};

use fifteen_shared::{Job, Planner, Tallies};

use crate::book::{Book, Totals};
use crate::database::{Header, Options, Shell, check_fingerprint, extras, file};
use crate::error::Error;
use crate::settings::{Settings, Shard};

pub struct Archive {
    pub(crate) path: PathBuf,
    pub(crate) book: Book,
}

impl Archive {
    /// Whether a file is a ledger, by its first bytes.
    pub fn is_ledger(path: &Path) -> bool {
        path.is_file() && file::has_ledger_mark(path).unwrap_or(false)
    }

    /// The job of the ledger at a path, or `None` if none has been started there.
    pub fn job_at(path: &Path) -> Result<Option<Job>, Error> {
        Ok(Self::header_at(path)?.map(|header| header.job))
    }

    /// The fingerprint of that ledger's plan.
    pub fn fingerprint_at(path: &Path) -> Result<Option<u64>, Error> {
        Ok(Self::header_at(path)?.map(|header| header.fingerprint))
    }

    fn header_at(path: &Path) -> Result<Option<Header>, Error> {
        if file::is_vacant(path) {
            return Ok(None);
        }
        let db = file::connect(path, false)?;
        if file::is_blank(&db).map_err(|error| file::read_error(path, error))? {
            return Ok(None);
        }
        file::read_header(&db, path).map(Some)
    }

    /// The settings that the ledger at a path has kept from its last start.
    pub fn options_at(path: &Path) -> Result<Options, Error> {
        if Self::header_at(path)?.is_none() {
            return Ok(Options::new());
        }
        extras::read_options(&file::connect(path, false)?).map_err(|error| file::read_error(path, error))
    }

    /// The shard of the ledger at a path, where one has been started.
    pub fn shard_at(path: &Path) -> Result<Shard, Error> {
        Ok(file::read_header(&file::connect(path, false)?, path)?.shard)
    }

    /// Reads and checks every row.
    pub fn read(path: &Path, planner: Planner) -> Result<Self, Error> {
        let mut db = file::connect(path, false)?;
        let snapshot = db.transaction().map_err(|error| file::read_error(path, error))?;
        let header = file::read_header(&snapshot, path)?;
        let (plan, settings) = (planner(&header.job), Settings { shard: header.shard, ..Settings::default() });
        let is_other = plan.fingerprint() != header.fingerprint;
        let plan = is_other.then(|| plan.earlier(header.fingerprint)).flatten().unwrap_or(plan);
        check_fingerprint(&header, &*plan, path)?;
        let book = file::read_contents(&snapshot, path, header, |contents| Book::replay(plan, settings, contents))?;
        Ok(Self { path: path.to_owned(), book })
    }

    pub fn job(&self) -> &Job {
        self.book.plan.job()
    }

    pub fn shard(&self) -> Shard {
        self.book.settings.shard
    }

    pub fn is_complete(&self) -> bool {
        self.book.is_complete()
    }

    /// The summed tallies of each round.
    pub fn tallies(&self) -> Vec<Tallies> {
        self.book.tallies()
    }

    /// The deepest positions that the ledger has kept, deepest first.
    pub fn antipodes(&self) -> Result<Vec<Shell>, Error> {
        let antipodes = extras::read_antipodes(&file::connect(&self.path, false)?, self.job().board());
        antipodes.map_err(|error| file::read_error(&self.path, error))
    }

    /// The table of a finished job or shard.
    pub fn table(&self) -> Result<Totals, Error> {
        if self.book.is_complete() {
            return Ok(self.book.table());
        }
        Err(Error::Unfinished(format!("{} is not finished: {}", self.path.display(), self.book.shortfall())))
    }
}
