//! From the ledger's progress to the one status that every route shows.

use std::sync::Arc;

use fifteen_ledger::{Progress, Remedy, SweepProgress, Time, WorkerProgress};
use fifteen_notation::published::Published;
use fifteen_notation::review::Review;
use fifteen_proto::{PROTOCOL, v1};
use fifteen_shared::{Column, DepthRow, Job, MAX_DEPTH, Plan};

use crate::roll::Roll;

/// A worker is called slow if it takes this many times as long for a coset as the median one.
const SLOW_FACTOR: f64 = 3.0;

/// Costs are uneven, so a worker's pace says nothing until it has worked for this long.
const SECONDS_TO_JUDGE: f64 = 20.0;

/// Puts a remedy into words. Only the program knows the names of its flags.
pub type Advise = fn(&Remedy) -> Option<String>;

pub struct StatusWriter {
    advise: Advise,
    pub roll: Arc<Roll>,
    job: Job,
    /// The parts that never change.
    constants: v1::Status,
}

impl StatusWriter {
    pub fn new(plan: &dyn Plan, build: &str, advise: Advise) -> Self {
        let job = plan.job();
        let v1::Job { board, metric, depth, blank, fixed, engine, goal } = job.into();
        let depths = depth.unwrap_or(MAX_DEPTH) as usize + 1;
        let published = Published::find(job, Column::Positions);
        let constants = v1::Status {
            job: job.to_string(),
            board,
            metric,
            engine,
            blank,
            fixed,
            goal,
            depth_limit: depth,
            build: build.to_owned(),
            protocol: PROTOCOL,
            coset_size: plan.coset_size().to_string(),
            published: published.iter().flat_map(|table| &table.counts).take(depths).copied().collect(),
            published_credit: published.map(|table| table.credit.to_owned()).unwrap_or_default(),
            ..v1::Status::default()
        };
        Self { advise, job: job.clone(), constants, roll: Arc::default() }
    }

    pub fn write(&self, mut progress: Progress, now: Time) -> v1::Status {
        let review = if progress.complete { Review::of(&self.job, &progress.counts) } else { Review::default() };
        let usual_pace = median_pace(&progress.workers);
        let workers_active = progress.workers.iter().filter(|worker| worker.state.is_active()).count() as u32;
        let preparing = self.roll.preparing();
        // A job whose workers are on their way needs nothing from its operator.
        let wait = progress.waiting.filter(|wait| wait.remedy != Some(Remedy::StartWorker) || preparing.is_empty());
        if let Some(wait) = &wait {
            progress.problems.retain(|problem| *problem != wait.reason);
            progress.problems.insert(0, wait.reason.clone());
        }
        let count = |&DepthRow { depth, positions, reduced }| v1::DepthCount { depth, positions, reduced };
        v1::Status {
            snapshot_time: now.as_secs_f64(),
            complete: progress.complete,
            round: progress.round,
            cosets_total: progress.cosets,
            cosets_solved: progress.cosets_solved,
            units_total: progress.units,
            units_solved: progress.units_solved,
            units_recomputed: progress.units_recomputed,
            units_unsaved: progress.units_unsaved,
            units_disputed: progress.units_disputed,
            units_abandoned: progress.units_abandoned,
            progress: progress.work_solved as f64 / progress.work.max(1) as f64,
            cosets_per_second: progress.cosets_per_second,
            seconds_left: progress.time_left.map(|left| left.as_secs_f64()),
            job_progress: progress.job_progress,
            job_seconds_left: progress.job_time_left.map(|left| left.as_secs_f64()),
            remedy: wait.as_ref().and_then(|wait| (self.advise)(wait.remedy.as_ref()?)),
            seconds_to_give_up: wait.as_ref().and_then(|wait| Some(wait.gives_up_in?.as_secs_f64())),
            waiting: wait.map(|wait| wait.reason),
            seconds_since_result: age(progress.last_result, now),
            counts: progress.counts.rows().iter().map(count).collect(),
            verdict: review.checks.join(" "),
            differs_from_published: review.comparisons.iter().any(|comparison| comparison.difference.is_some()),
            wrong: review.fault.is_some(),
            diameter: review.diameter,
            job_units_solved: progress.job_units_solved,
            job_units_recomputed: progress.job_units_recomputed,
            problems: progress.problems,
            workers_active,
            preparing,
            workers: progress.workers.into_iter().map(|worker| worker_status(worker, usual_pace, now)).collect(),
            sweep: progress.sweep.map(sweep_status),
            ..self.constants.clone()
        }
    }
}

fn sweep_status(sweep: SweepProgress) -> v1::SweepStatus {
    v1::SweepStatus {
        depth: sweep.depth,
        stored_bytes: sweep.stored_bytes,
        peak_bytes: sweep.peak_bytes,
        read_bytes: sweep.read_bytes,
        written_bytes: sweep.written_bytes,
        network_bytes: sweep.network_bytes,
        produced_bytes: sweep.produced_bytes,
        bytes_per_second: sweep.bytes_per_second,
        kept_depth: sweep.kept_depth,
        full: sweep.full,
        halted: sweep.halted,
    }
}

/// The seconds for a coset, of an active worker that has shown them.
fn pace(worker: &WorkerProgress) -> Option<f64> {
    (worker.state.is_active() && worker.cosets > 0).then(|| worker.seconds / worker.cosets as f64)
}

fn median_pace(workers: &[WorkerProgress]) -> Option<f64> {
    let mut paces: Vec<f64> = workers.iter().filter_map(pace).collect();
    paces.sort_unstable_by(f64::total_cmp);
    paces.get(paces.len().checked_sub(1)? / 2).copied()
}

fn worker_status(worker: WorkerProgress, usual_pace: Option<f64>, now: Time) -> v1::WorkerStatus {
    let is_behind = pace(&worker).zip(usual_pace).is_some_and(|(own, usual)| own > SLOW_FACTOR * usual);
    let identity = worker.identity;
    v1::WorkerStatus {
        id: worker.id,
        slow: is_behind && worker.seconds >= SECONDS_TO_JUDGE,
        name: identity.name,
        host: identity.host,
        state: worker.state.to_string(),
        threads: identity.units_at_once,
        cpu_threads: identity.threads,
        build: identity.build,
        kernel: identity.provenance.kernel,
        table: identity.provenance.table,
        table_digest: format!("{:016x}", identity.provenance.table_digest),
        units_held: worker.units_leased as u32,
        held_bytes: worker.held_bytes,
        scratch: worker.scratch,
        cosets: worker.cosets,
        seconds_per_coset: (worker.cosets > 0).then(|| worker.seconds / worker.cosets as f64),
        seconds_since_result: age(worker.last_result, now),
    }
}

fn age(time: Option<Time>, now: Time) -> Option<f64> {
    time.map(|time| now.saturating_sub(time).as_secs_f64())
}
