//! A snapshot of a ledger. Its cost depends on the workers and the depths, never on the units.

use std::time::Duration;

use fifteen_shared::text::grouped;
use fifteen_shared::{DepthCounts, Unit};

use crate::clock::Time;
use crate::ledger::Ledger;
use crate::levels::SweepProgress;
use crate::suspect::describe_bar;
use crate::wait::{Remedy, Wait};
use crate::worker_progress::WorkerProgress;

/// How many disputed units, and how many problems of one kind, are listed.
const LISTED: usize = 10;

/// The figures for units, cosets and work are those of the open round.
#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    pub counts: DepthCounts,
    pub complete: bool,
    pub round: u32,
    pub units: u64,
    pub units_solved: u64,
    pub units_recomputed: u64,
    /// The same two figures over all rounds.
    pub job_units_solved: u64,
    pub job_units_recomputed: u64,
    /// The units whose only results wait for a check, and so are not in the ledger's file yet.
    pub units_unsaved: u64,
    pub units_disputed: u64,
    pub units_abandoned: u64,
    pub cosets: u64,
    pub cosets_solved: u64,
    pub work: u64,
    pub work_solved: u64,
    pub cosets_per_second: Option<f64>,
    pub time_left: Option<Duration>,
    /// The share of all rounds that is done. It falls only when work is lost, and is 1 only when the job is complete.
    pub job_progress: f64,
    pub job_time_left: Option<Duration>,
    pub waiting: Option<Wait>,
    pub last_result: Option<Time>,
    /// The first few disputed units.
    pub disputed: Vec<Unit>,
    /// What the operator should know, a sentence each.
    pub problems: Vec<String>,
    pub workers: Vec<WorkerProgress>,
    pub sweep: Option<SweepProgress>,
}

impl Ledger {
    pub fn progress(&self, now: Time) -> Progress {
        let (round, complete) = (self.book.current(), self.is_complete());
        let (sums, queues, workers) = (round.sums(), round.queues(), self.worker_rows(now));
        let (done, threads) = (self.book.share_done(), self.threads_at_work(now));
        let time_to = |share| complete.then_some(Duration::ZERO).or(self.time_left.between(done, share, threads));
        let time_left = time_to(self.book.share_before(round.number() + 1)).filter(|_| !complete);
        let cosets_left = sums.work_left as f64 * sums.cosets as f64 / sums.work.max(1) as f64;
        let waiting = self.wait(now);
        let mut sweep = self.levels.as_ref().map(|levels| levels.progress(&self.book, now));
        // The throughput is a mean over half a minute, and would otherwise stay up for that long in a standstill.
        sweep
            .iter_mut()
            .filter(|_| waiting.is_some())
            .for_each(|it| it.bytes_per_second = it.bytes_per_second.map(|_| 0.0));
        Progress {
            counts: self.book.plan.counts(&self.book.tallies()),
            complete,
            round: round.number(),
            units: round.entries().len() as u64,
            units_solved: sums.solved,
            units_recomputed: sums.recomputed,
            job_units_solved: self.book.rounds().iter().map(|round| round.sums().solved).sum(),
            job_units_recomputed: self.book.rounds().iter().map(|round| round.sums().recomputed).sum(),
            units_unsaved: sums.unsaved,
            units_disputed: queues.disputed.len() as u64,
            units_abandoned: queues.abandoned.len() as u64,
            cosets: sums.cosets,
            cosets_solved: sums.cosets_solved,
            work: sums.work,
            work_solved: sums.work_solved,
            cosets_per_second: time_left.filter(|left| !left.is_zero()).map(|left| cosets_left / left.as_secs_f64()),
            time_left,
            job_progress: if complete { 1.0 } else { done },
            job_time_left: time_to(1.0),
            waiting,
            last_result: workers.iter().filter_map(|worker| worker.last_result).max(),
            disputed: queues.disputed.iter().take(LISTED).map(|&slot| round.entries()[slot].unit).collect(),
            problems: self.problems(),
            workers,
            sweep,
        }
    }

    pub(crate) fn watch_pace(&mut self, now: Time) {
        self.time_left.record(now, self.book.share_done(), self.threads_at_work(now));
    }

    /// The threads of the workers that take units; or zero while the job waits, so that the estimate ignores waits.
    fn threads_at_work(&self, now: Time) -> usize {
        let dependable = self.leases.dependable(self.book.settings.lease_timeout, now);
        let takers = dependable.filter(|&worker| !self.is_draining(worker));
        let threads = takers.map(|worker| self.book.roster[worker].identity.threads.max(1) as usize).sum();
        if self.wait(now).is_some() { 0 } else { threads }
    }

    /// What holds the job up, if anything does.
    fn wait(&self, now: Time) -> Option<Wait> {
        let for_files = || self.held()?.wait(&self.book, now);
        if self.is_complete() {
            return for_files().filter(|_| !self.is_over());
        }
        let queues = self.book.current().queues();
        let has_no_work_left = queues.open.is_empty() && queues.leased.is_empty();
        let for_units = || self.stalled_units().into_iter().next().filter(|_| has_no_work_left).map(Wait::because);
        self.obstacle().or_else(for_files).or_else(|| self.wait_for_worker(now)).or_else(for_units)
    }

    fn wait_for_worker(&self, now: Time) -> Option<Wait> {
        let mut dependable = self.leases.dependable(self.book.settings.lease_timeout, now).peekable();
        let why = match dependable.peek() {
            None if self.book.roster.all().is_empty() => "none has joined",
            None => "all that have joined are gone, silent or stuck",
            Some(_) => dependable.all(|worker| self.is_draining(worker)).then_some("all that are left are draining")?,
        };
        Some(Wait::with_remedy(format!("the job waits for a worker: {why}"), Remedy::StartWorker))
    }

    /// A sentence for each kind of unit that the workers at hand may be unable to settle.
    fn stalled_units(&self) -> Vec<String> {
        let (round, roster) = (self.book.current(), &self.book.roster);
        let (queues, entry) = (round.queues(), |&slot: &usize| &round.entries()[slot]);
        let disputed = queues.disputed.first().map(entry).map(|entry| {
            let parties = entry.evidence.witnesses().iter().map(|witness| roster[witness.worker].to_string());
            format!(
                "{}{} is disputed, with differing results from {}; a worker that gave none of them must join to decide",
                entry.unit,
                and_others(queues.disputed.len()),
                parties.collect::<Vec<_>>().join(" and "),
            )
        });
        let abandoned = queues.abandoned.first().map(entry).map(|entry| {
            format!(
                "the job cannot finish: {}{} has failed, or been lost with its worker, {} times; \
                 see the workers' logs, then add a worker on another machine, or restart the server",
                entry.unit,
                and_others(queues.abandoned.len()),
                self.book.settings.max_attempts,
            )
        });
        let doubted = queues.second_opinions.first().map(entry).and_then(|entry| {
            let table = entry.evidence.doubted_table(roster)?;
            Some(format!(
                "{} rests on table {table:016x}, and needs a worker with another table to confirm it",
                entry.unit
            ))
        });
        [disputed, abandoned, doubted].into_iter().flatten().collect()
    }

    /// What stands in the count's way, and then what has gone wrong lately.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::from_iter(self.obstacle().map(|obstacle| obstacle.reason));
        problems.extend(self.stalled_units());
        problems.extend(self.held().into_iter().flat_map(|held| held.route_problems(&self.book)));
        problems.extend(self.book.roster.table_conflicts().take(LISTED));
        problems.extend(self.barred.iter().take(LISTED).map(|(suspect, reason)| describe_bar(suspect, reason)));
        problems.extend(self.incidents.sentences());
        problems
    }
}

fn and_others(all: usize) -> String {
    if all > 1 { format!(" (like {} more)", grouped(all as u64 - 1)) } else { String::new() }
}
