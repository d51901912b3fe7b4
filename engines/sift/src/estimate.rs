//! What a job would take, from a sample of it.
//!
//! Time follows the entries that are read. The table's roots say how many the whole job reads, and a sample of its
//! units says how fast.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use fifteen_cosets::{CosetEstimate, CosetPlan};
use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Resources, Watch};
use fifteen_shared::{Job, Plan};
use rayon::prelude::*;

use crate::classes::Tally;
use crate::{Limits, Sift};

const SAMPLE_TIME: Duration = Duration::from_secs(3);

/// Uses the job's table if the cache has it; otherwise builds it in memory, and leaves nothing on disk.
pub fn estimate(job: &Job, resources: &Resources) -> Result<CosetEstimate, Error> {
    let (started, cache) = (Instant::now(), &resources.cache);
    let sift = Sift::choosing(CosetPlan::new(job), resources, Limits::USUAL, |sizing| {
        cache.size_of(&sizing.name).map_or(Cache::none(), |_| cache.clone())
    })?;
    let table_time = started.elapsed();
    let reads = sift.reads();
    let (read, time) = sift.sample()?;
    let sampled_share = read.map_or(1.0, |read| (read.max(1) as f64 / reads as f64).min(1.0));
    let table_bytes = sift.table.content().len() as u64;
    Ok(CosetEstimate {
        radius: sift.sizing.radius,
        table_time,
        solving_time: Duration::try_from_secs_f64(time.as_secs_f64() / sampled_share).unwrap_or(Duration::MAX / 2),
        memory_bytes: Resources::memory_for(sift.sizing.bytes() - sift.sizing.table_bytes + table_bytes),
        disk_bytes: if cache.folder().is_some() { table_bytes } else { 0 },
        entries: reads,
        sampled_share,
    })
}

impl Sift {
    /// Where later tokens decide a coset's weight, half of it is taken to be read.
    fn reads(&self) -> u64 {
        let reads_under = |coset| {
            let (cells, mut reads) = (self.shape.cells_of(coset), 0);
            let weight = self.plan.job().numbering().weight(&cells);
            if weight != Some(0) && self.plan.forest().track_at(cells[0]).is_some() {
                self.ground(cells[0]).for_each_run(cells, 0..=self.depth, |run| reads += run.size() as u64);
            }
            if weight.is_some() { reads } else { reads / 2 }
        };
        (0..self.shape.cosets()).into_par_iter().map(reads_under).sum()
    }

    /// Solves units in their usual order until the time is up. Returns the entries that were read, or `None` if all
    /// were, and the time.
    fn sample(&self) -> Result<(Option<u64>, Duration), Error> {
        let (order, next, read) = (self.plan.order(0), AtomicUsize::new(0), AtomicU64::new(0));
        let (started, watch) = (Instant::now(), Watch::default());
        let results = rayon::broadcast(|_| {
            let mut tally = Tally::new(self.depth);
            while let Some(&unit) = order.get(next.fetch_add(1, Relaxed)) {
                self.for_each_leaf(unit, usize::MAX, &watch, |ground, leaf, sieve, _| {
                    sieve.count(self.kernel, ground, leaf, &mut tally);
                    read.fetch_add(leaf.size as u64, Relaxed);
                    if started.elapsed() > SAMPLE_TIME {
                        watch.cancel();
                    }
                })?;
            }
            Ok(())
        });
        match results.into_iter().collect() {
            Ok(()) => Ok((None, started.elapsed())),
            Err(Error::Cancelled) => Ok((Some(read.into_inner()), started.elapsed())),
            Err(error) => Err(error),
        }
    }
}
