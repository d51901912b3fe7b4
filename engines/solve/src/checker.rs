//! Loading the solver's tables, and holding its answers back until those tables have been hashed.
//!
//! A short run may take only a few times as long as one hash of its tables. So a cached table is hashed after its use,
//! and not before as well: a match then shows that it was sound both when it was loaded and since.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use fifteen_machine::cache::Table;
use fifteen_machine::{Error, Pages, Resources, Watch};
use parking_lot::{Mutex, MutexGuard};
use tracing::warn;

use super::demand::Demand;

/// A byte is hashed in about 0.1 ns, so that checks this far apart take half a percent of a run.
const NANOSECONDS_PER_BYTE: u64 = 20;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// Bounds the memory of the answers that wait for a check.
const MOST_HELD: usize = 1 << 14;

/// A machine whose tables are damaged this often, with no answer between, is given up.
const MOST_FAILURES: u32 = 3;

/// Takes the next answer, or `None` for a pause in the work.
pub(crate) type Hold<'a, Answer, Failure> = dyn FnMut(Option<Answer>) -> Result<(), Failure> + 'a;

pub(crate) struct Checker {
    pub resources: Resources,
    loaded: Mutex<Loaded>,
    /// Set from a mismatch until the tables are replaced. Searches give up when they see it.
    has_failed: AtomicBool,
}

struct Loaded {
    tables: Vec<Arc<Table>>,
    checked: Instant,
    /// The last table that failed. Once one has, tables are hashed as they are loaded, which rebuilds a damaged file.
    damaged: Option<String>,
}

impl Loaded {
    fn is_due(&self, since: Instant) -> bool {
        let bytes: usize = self.tables.iter().map(|table| table.content().len()).sum();
        since.elapsed() >= SHORTEST_INTERVAL.max(Duration::from_nanos(NANOSECONDS_PER_BYTE * bytes as u64))
    }
}

impl Checker {
    pub fn new(resources: &Resources) -> Arc<Self> {
        let loaded = Loaded { tables: Vec::new(), checked: Instant::now(), damaged: None };
        Arc::new(Self { resources: resources.clone(), loaded: loaded.into(), has_failed: false.into() })
    }

    fn loaded(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock()
    }

    /// Tables that are no longer used are hashed and dropped first, since answers may rest on them.
    pub fn load(&self, demand: &Demand, build: impl Fn() -> Result<Pages, Error>) -> Result<Arc<Table>, Error> {
        let (mut loaded, cache) = (self.loaded(), &self.resources.cache);
        let unused: Vec<_> = loaded.tables.extract_if(.., |table| Arc::strong_count(table) == 1).collect();
        self.hash(&mut loaded, unused);
        let can_wait = !demand.holds_offsets && loaded.damaged.is_none();
        drop(loaded);
        self.verdict()?;
        let unchecked = can_wait.then(|| cache.load_unchecked(&demand.name)).flatten();
        Ok(self.adopt(unchecked.map_or_else(|| cache.load_or_build(&demand.name, demand.bytes, build), Ok)?))
    }

    pub fn adopt(&self, table: Table) -> Arc<Table> {
        let table = Arc::new(table);
        self.loaded().tables.push(table.clone());
        table
    }

    fn hash(&self, loaded: &mut Loaded, tables: Vec<Arc<Table>>) {
        let is_damaged = |table: &&Arc<Table>| table.check(&Watch::default()).is_err();
        if let Some(table) = tables.iter().take_while(|_| !self.has_failed()).find(is_damaged) {
            loaded.damaged = Some(table.name().to_owned());
            self.has_failed.store(true, Relaxed);
        }
    }

    fn hash_all(&self, loaded: &mut Loaded) {
        let tables = loaded.tables.clone();
        self.hash(loaded, tables);
        loaded.checked = Instant::now();
    }

    /// A long pass calls this now and then, since a damaged table may prune nothing, and make it endless.
    pub fn check_if_due(&self) {
        if let Some(mut loaded) = self.loaded.try_lock()
            && loaded.is_due(loaded.checked)
        {
            self.hash_all(&mut loaded);
        }
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    pub fn verdict(&self) -> Result<(), Error> {
        let name = self.has_failed().then(|| self.loaded().damaged.clone()).flatten();
        name.map_or(Ok(()), |name| Err(Error::TableChanged { name }))
    }

    /// Passes each answer of `work` to `release` with its number, once the tables have been hashed since it was found.
    ///
    /// `work` is told the number of the first answer that is wanted, and whether it must drop its tables first.
    pub fn vouch<Answer, Failure: From<Error>>(
        &self,
        mut work: impl FnMut(usize, bool, &mut Hold<Answer, Failure>) -> Result<(), Failure>,
        mut release: impl FnMut(usize, Answer) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (mut released, mut failures) = (0, 0);
        loop {
            let (first, mut held, mut flushed) = (released, Vec::new(), Instant::now());
            let mut flush = |held: &mut Vec<Answer>| {
                self.hash_all(&mut self.loaded());
                self.verdict()?;
                held.drain(..).try_for_each(|answer| release(released, answer).map(|()| released += 1))
            };
            let mut hold = |answer| {
                held.extend(answer);
                if held.len() >= MOST_HELD || (!held.is_empty() && self.loaded().is_due(flushed)) {
                    flush(&mut held)?;
                    flushed = Instant::now();
                }
                Ok(())
            };
            // An error or a panic may be the damage's doing too.
            let ending = panic::catch_unwind(AssertUnwindSafe(|| work(first, failures > 0, &mut hold)));
            let last_flush = flush(&mut held);
            let Err(damage) = self.verdict() else {
                return ending.unwrap_or_else(|cause| panic::resume_unwind(cause)).and(last_flush);
            };
            failures = if released > first { 1 } else { failures + 1 };
            if failures == MOST_FAILURES {
                return Err(damage.into());
            }
            let mut loaded = self.loaded();
            warn!(
                "table {} is damaged; solving again with fresh tables",
                loaded.damaged.as_deref().unwrap_or_default()
            );
            loaded.tables.clear();
            self.has_failed.store(false, Relaxed);
        }
    }
}
