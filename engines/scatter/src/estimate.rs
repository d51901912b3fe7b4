//! What a job would take, from a sample of it.
//!
//! Units differ in cost a thousandfold, so a short sample of them says little. But time follows the entries marked,
//! and counting those is much cheaper than marking them. So one sample measures the rate, and a larger one the
//! entries.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use fifteen_cosets::CosetEstimate;
use fifteen_machine::cache::Cache;
use fifteen_machine::{Device, Error, Resources, Watch};
use fifteen_shared::{Job, Plan};

use super::Scatter;
use super::group::Group;
use super::sizing::Costs;

const SAMPLE_TIME: Duration = Duration::from_secs(3);

/// Uses the job's table if the cache has it; otherwise builds it in memory, and leaves nothing on disk.
pub fn estimate(job: &Job, resources: &Resources) -> Result<CosetEstimate, Error> {
    if resources.device != Device::Cpu {
        return Err(Error::EstimateOnCard);
    }
    let started = Instant::now();
    let cache = &resources.cache;
    let scatter = Scatter::choosing(job, resources, Costs::CPU, |sizing| {
        cache.size_of(&sizing.name).map_or(Cache::none(), |_| cache.clone())
    })?;
    let table_time = started.elapsed();
    let listing_started = Instant::now();
    rayon::scope(|scope| {
        for blank in job.board().all_cells() {
            let scatter = &scatter;
            scope.spawn(move |_| _ = scatter.stages(blank));
        }
    });
    let listing_time = listing_started.elapsed();

    let mut groups: Vec<Group> = scatter.plan.order(0).into_iter().flat_map(|unit| scatter.groups(unit)).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut groups);
    let marked = AtomicU64::new(0);
    let solved = sample(&groups, true, |group, watch| {
        scatter.solve_group(group, watch, &mut |entries| _ = marked.fetch_add(entries, Relaxed)).map(drop)
    })?;
    let listed = AtomicU64::new(0);
    let counted = sample(&groups, false, |group, _| {
        scatter.with_workbench(|workbench| {
            scatter.for_each_batch(group, workbench, |_, workbench| {
                listed.fetch_add(workbench.runs.entries(), Relaxed);
                Ok(())
            })
        })
    })?;

    let marks = listed.into_inner() as f64 * groups.len() as f64 / counted.groups.max(1) as f64;
    let sampled_share = (marked.into_inner().max(1) as f64 / marks).min(1.0);
    let table_bytes = scatter.table.content().len() as u64;
    Ok(CosetEstimate {
        radius: scatter.layers.len() as u32 - 1,
        table_time,
        solving_time: listing_time
            + Duration::try_from_secs_f64(solved.time.as_secs_f64() / sampled_share).unwrap_or(Duration::MAX / 2),
        memory_bytes: Resources::memory_for(table_bytes + scatter.sizing.other_bytes),
        disk_bytes: if cache.folder().is_some() { table_bytes } else { 0 },
        entries: marks as u64,
        sampled_share,
    })
}

struct Sample {
    groups: usize,
    time: Duration,
}

/// Works on `groups` from the first, on every thread, until the time is up; `interrupt` stops those in hand too.
fn sample(
    groups: &[Group],
    interrupt: bool,
    work: impl Fn(&Group, &Watch) -> Result<(), Error> + Sync,
) -> Result<Sample, Error> {
    let (started, watch, next) = (Instant::now(), Watch::default(), AtomicUsize::new(0));
    let (finished, waiting) = std::sync::mpsc::channel::<()>();
    let results = std::thread::scope(|scope| {
        let watch = &watch;
        scope.spawn(move || {
            if waiting.recv_timeout(SAMPLE_TIME).is_err() && interrupt {
                watch.cancel();
            }
        });
        let results = rayon::broadcast(|_| {
            while started.elapsed() < SAMPLE_TIME
                && let Some(group) = groups.get(next.fetch_add(1, Relaxed))
            {
                work(group, watch)?;
            }
            Ok(())
        });
        drop(finished);
        results
    });
    results.into_iter().filter(|result| !matches!(result, Err(Error::Cancelled))).collect::<Result<(), Error>>()?;
    Ok(Sample { groups: next.into_inner().min(groups.len()), time: started.elapsed() })
}
