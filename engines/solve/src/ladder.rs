//! Running searches on all threads, with larger tables only once the work justifies them.
//!
//! Tables come in *rungs*. The ladder climbs to a rung when the searches have cost, or are about to cost, as much as
//! that rung takes to build, or to load if it is in the cache. So an easy question never waits for a large table,
//! and a hard one wastes about as much time on small tables as the large one takes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Need, Resources};
use parking_lot::Mutex;
use rayon::prelude::*;
use tracing::{debug, warn};

use super::checker::Checker;
use super::demand::Demand;
use super::search::Team;

/// A pass that generates more nodes than this gets every thread; smaller ones run side by side.
const SOLO_EFFORT: u64 = 1 << 21;
const SOLO_SEEN_BYTES: u64 = 1 << 21;
/// One thread's stack of batches, and its own table of seen states.
const THREAD_BYTES: u64 = 2 * SOLO_SEEN_BYTES + (2 << 20);
const MOST_SEEN_BYTES: u64 = 256 << 20;
/// Threads may take one part in this many of the memory, and so may the shared table of seen states.
const SEARCH_SHARE: u64 = 8;

/// Checking this many bytes of a cached table costs about as much as generating a node.
const LOADED_BYTES_PER_EFFORT: u64 = 64;
/// How much a rung is expected to shorten a pass.
const GAIN_PER_RUNG: u64 = 4;

pub(crate) trait Rung {
    type Tables: Sync;

    /// In the order in which they are loaded.
    fn demands(&self) -> Vec<Demand>;

    fn load(&self, checker: &Checker) -> Result<Self::Tables, Error>;

    /// The most memory that loading takes at any moment.
    fn peak_bytes(&self, cache: &Cache) -> u64 {
        let mut held = 0;
        let peak = |demand: Demand| {
            held += demand.bytes;
            held + if cache.size_of(&demand.name).is_some() { 0 } else { demand.scratch_bytes }
        };
        self.demands().into_iter().map(peak).max().unwrap_or(0)
    }

    /// A `share` of the memory that the cache's other tables take.
    fn idle_bytes(&self, cache: &Cache, share: f64) -> u64 {
        let demands = self.demands();
        (cache.idle_memory(&demands.iter().map(|demand| &*demand.name).collect::<Vec<_>>()) as f64 * share) as u64
    }

    fn effort(&self, cache: &Cache) -> u64 {
        let effort =
            |demand: &Demand| cache.size_of(&demand.name).map_or(demand.effort, |size| size / LOADED_BYTES_PER_EFFORT);
        self.demands().iter().map(effort).sum()
    }
}

/// The nodes that a search's next pass will generate, going by its last two.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PassCosts {
    last: u64,
    before: u64,
}

impl PassCosts {
    const GROWTH: std::ops::RangeInclusive<f64> = 1.5..=9.0;

    pub fn next(self) -> u64 {
        let growth = (self.last as f64 / self.before.max(1) as f64).clamp(*Self::GROWTH.start(), *Self::GROWTH.end());
        (self.last as f64 * growth) as u64
    }

    pub fn note(&mut self, effort: u64) {
        *self = Self { last: effort, before: self.last };
    }
}

/// A search that goes deeper pass by pass.
pub(crate) trait Search<Tables>: Send {
    fn is_over(&self) -> bool;

    fn forecast(&mut self) -> &mut PassCosts;

    /// Makes one pass, and gives the nodes that it generated.
    fn advance(&mut self, tables: &Tables, team: &mut Team) -> u64;
}

/// How a ladder's memory is shared out.
struct Budget {
    threads: u64,
    seen_bytes: u64,
    table_bytes: u64,
}

impl Budget {
    fn new(resources: &Resources, share: f64) -> Self {
        let memory = (resources.engine_memory() as f64 * share) as u64;
        let threads = (memory / SEARCH_SHARE / THREAD_BYTES).clamp(1, resources.threads as u64);
        let seen_bytes = (memory / SEARCH_SHARE).min(MOST_SEEN_BYTES);
        Self { threads, seen_bytes, table_bytes: memory.saturating_sub(threads * THREAD_BYTES + seen_bytes) }
    }
}

pub(crate) struct Ladder<R: Rung> {
    checker: Arc<Checker>,
    share: f64,
    /// The rung in use, and those above it that fit the memory.
    rungs: Vec<R>,
    /// The effort at which each rung above the first is worth having.
    prices: Vec<u64>,
    tables: Option<R::Tables>,
    spent: u64,
    everyone: Team,
    solos: Vec<Team>,
}

impl<R: Rung> Ladder<R> {
    /// Whether a rung can be loaded within `share` of the engine's memory.
    pub fn fits(rung: &R, resources: &Resources, share: f64) -> bool {
        rung.peak_bytes(&resources.cache) + rung.idle_bytes(&resources.cache, share)
            <= Budget::new(resources, share).table_bytes
    }

    /// A ladder that keeps within `share` of the engine's memory.
    pub fn new(mut rungs: Vec<R>, checker: &Arc<Checker>, share: f64) -> Result<Self, Error> {
        let resources = &checker.resources;
        let (Budget { threads, seen_bytes, .. }, cache) = (Budget::new(resources, share), &resources.cache);
        let least = rungs[0].peak_bytes(cache) + rungs[0].idle_bytes(cache, share) + THREAD_BYTES;
        rungs.retain(|rung| Self::fits(rung, resources, share));
        if rungs.is_empty() {
            return Err(resources.too_little_for_tables(
                Need::SmallestTables,
                (1.5 * least as f64 / share) as u64,
                None,
            ));
        }
        Ok(Self {
            prices: rungs[1..].iter().map(|rung| rung.effort(cache)).collect(),
            checker: checker.clone(),
            share,
            rungs,
            tables: None,
            spent: 0,
            everyone: Team::new(checker, threads as usize, seen_bytes)?,
            solos: (0..threads).map(|_| Team::new(checker, 1, SOLO_SEEN_BYTES)).collect::<Result<_, _>>()?,
        })
    }

    /// Goes straight to the highest rung.
    pub fn skip_to_top(&mut self) {
        if !std::mem::take(&mut self.prices).is_empty() {
            self.rungs.drain(..self.rungs.len() - 1);
            self.drop_tables();
        }
    }

    /// Gives up the higher rungs whose tables take more than `bytes`.
    pub fn limit_tables(&mut self, bytes: u64) {
        let is_small = |rung: &&R| rung.demands().iter().map(|demand| demand.bytes).sum::<u64>() <= bytes;
        let height = self.rungs[1..].iter().take_while(is_small).count();
        self.rungs.truncate(height + 1);
        self.prices.truncate(height);
    }

    pub fn drop_tables(&mut self) {
        self.tables = None;
    }

    /// The nodes generated so far.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Takes every search to its end, and passes each to `finish` in order, as soon as it can.
    /// Between long passes, `finish` gets `None`.
    pub fn run<E: Search<R::Tables>, Failure: From<Error>>(
        &mut self,
        mut searches: &mut [E],
        mut finish: impl FnMut(Option<&E>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        while !searches.is_empty() {
            let tables = match self.tables.take() {
                Some(tables) => tables,
                None => self.rungs[0].load(&self.checker)?,
            };
            let allowance = self.prices.iter().copied().min().unwrap_or(u64::MAX);
            self.run_side_by_side(searches, &tables, allowance);
            let tables = self.tables.insert(tables);
            let mut finished = 0;
            for search in searches.iter_mut() {
                while !search.is_over() && self.spent.saturating_add(search.forecast().next()) <= allowance {
                    finish(None)?;
                    self.checker.verdict()?;
                    self.spent += search.advance(tables, &mut self.everyone);
                }
                self.checker.verdict()?;
                if !search.is_over() {
                    break;
                }
                finish(Some(search))?;
                finished += 1;
            }
            searches = &mut searches[finished..];
            if let Some(waiting) = searches.first_mut() {
                let gain = GAIN_PER_RUNG.pow(self.climb(waiting.forecast().next())?);
                for forecast in searches.iter_mut().map(E::forecast) {
                    *forecast = PassCosts { last: forecast.last / gain, before: forecast.before / gain };
                }
            }
        }
        Ok(())
    }

    /// Makes the small passes, with one search on each thread.
    fn run_side_by_side<E: Search<R::Tables>>(&mut self, searches: &mut [E], tables: &R::Tables, allowance: u64) {
        let (spent, is_alone) = (AtomicU64::new(self.spent), searches.len() == 1);
        let queue = Mutex::new(searches.iter_mut());
        let next = || queue.lock().next();
        let may_go_on = || spent.load(Relaxed) <= allowance && !self.checker.has_failed();
        let work = |team: &mut Team| {
            while let Some(search) = next() {
                while !search.is_over() && search.forecast().next() <= SOLO_EFFORT && may_go_on() {
                    spent.fetch_add(search.advance(tables, team), Relaxed);
                }
            }
        };
        if is_alone {
            work(&mut self.solos[0])
        } else {
            self.solos.par_iter_mut().for_each(work)
        }
        self.spent = spent.into_inner();
    }

    /// Loads the highest rung that is worth its price with a pass of `coming` nodes, and says how far up it is.
    fn climb(&mut self, coming: u64) -> Result<u32, Error> {
        let height =
            self.prices.iter().rposition(|&price| price < self.spent.saturating_add(coming)).map_or(1, |at| at + 1);
        debug!(spent = self.spent, coming, height, "climbing to larger tables");
        self.drop_tables();
        // On tmpfs the lower rungs have taken memory since the ladder was made.
        if Self::fits(&self.rungs[height], &self.checker.resources, self.share) {
            match self.rungs[height].load(&self.checker) {
                Ok(tables) => self.tables = Some(tables),
                Err(reason) if reason.is_bad_input() => warn!("going on with smaller tables: {reason}"),
                Err(failure) => return Err(failure),
            }
        }
        if self.tables.is_none() {
            self.rungs.truncate(height);
            self.prices.truncate(height - 1);
            return Ok(0);
        }
        self.rungs.drain(..height);
        self.prices.drain(..height);
        Ok(height as u32)
    }
}
