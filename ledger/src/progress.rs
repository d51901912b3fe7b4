//! A snapshot of a ledger. Its cost depends on the workers and the depths, never on the units.

use std::fmt;
use std::time::Duration;

use fifteen_shared::exchange::Identity;
use fifteen_shared::text::grouped;
use fifteen_shared::{DepthCounts, Unit};

use crate::custody::{Custody, SweepProgress};
use crate::leases::Session;
use crate::roster::WorkerId;
use crate::trust::describe_bar;
use crate::{Ledger, Time};

/// No rate is given until it rests on this many units, or on a twentieth of a smaller round.
const UNITS_FOR_ESTIMATE: u64 = 200;
const ROUND_PARTS_FOR_ESTIMATE: u64 = 20;

/// How many disputed units, and how many problems of one kind, are listed.
const LISTED: usize = 10;

/// The figures for units, cosets and work are those of the current round.
#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    pub counts: DepthCounts,
    pub complete: bool,
    pub round: u32,
    pub units: u64,
    pub units_solved: u64,
    pub units_recomputed: u64,
    /// Those two over all rounds.
    pub job_units_solved: u64,
    pub job_units_recomputed: u64,
    pub units_disputed: u64,
    pub units_abandoned: u64,
    pub cosets: u64,
    pub cosets_solved: u64,
    pub work: u64,
    pub work_solved: u64,
    pub cosets_per_second: Option<f64>,
    pub time_left: Option<Duration>,
    /// From 0 to 1, over all rounds. It falls only when work is lost, and is 1 only when the job is complete.
    pub job_progress: f64,
    pub job_time_left: Option<Duration>,
    /// What the job waits for, or whom, in a sentence.
    pub waiting: Option<String>,
    pub last_result: Option<Time>,
    /// The first few.
    pub disputed: Vec<Unit>,
    /// What the operator should know, a sentence each.
    pub problems: Vec<String>,
    /// Those in touch, and then the last few that have gone.
    pub workers: Vec<WorkerProgress>,
    pub sweep: Option<SweepProgress>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct WorkerProgress {
    pub id: u32,
    pub identity: Identity,
    pub state: WorkerState,
    pub units_held: usize,
    /// The size of the level files that it holds, where workers hold them.
    pub held_bytes: Option<u64>,
    pub cosets: u64,
    /// The thread time that those cosets took.
    pub seconds: f64,
    pub last_result: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkerState {
    Working,
    Idle,
    /// It has missed some reports.
    Silent,
    /// It reports, and makes no progress.
    Stuck,
    Gone,
    SetAside,
}

impl WorkerState {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Working | Self::Idle)
    }
}

impl fmt::Display for WorkerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Silent => "silent",
            Self::Stuck => "stuck",
            Self::Gone => "gone",
            Self::SetAside => "set aside",
        })
    }
}

impl Ledger {
    pub fn progress(&self, now: Time) -> Progress {
        let round = self.book.current();
        let (sums, queues) = (round.sums(), round.queues());
        let in_touch = self.leases.sessions().iter().map(|(&id, session)| self.worker_progress(id, Some(session), now));
        let departed = self.leases.departed().map(|id| self.worker_progress(id, None, now));
        let workers: Vec<_> = in_touch.chain(departed).collect();
        let work_per_second = self.work_per_second(&workers);
        let complete = self.is_complete();
        let waiting = self.custody.as_ref().and_then(Custody::problem);
        let is_moving = waiting.is_none() && workers.iter().any(|worker| worker.state.is_active());
        let by_units = work_per_second.and_then(|rate| Duration::try_from_secs_f64(sums.work_left as f64 / rate).ok());
        let (time_left, job_time_left) = match self.times_left().filter(|_| is_moving) {
            _ if complete => (by_units, Some(Duration::ZERO)),
            Some((round, job)) => (Some(round), Some(job)),
            None => (by_units, by_units.filter(|_| self.book.plan.round_costs().is_empty())),
        };
        Progress {
            counts: self.book.plan.counts(&self.book.tallies()),
            complete,
            round: round.number(),
            units: round.entries().len() as u64,
            units_solved: sums.solved,
            units_recomputed: sums.recomputed,
            job_units_solved: self.book.rounds().iter().map(|round| round.sums().solved).sum(),
            job_units_recomputed: self.book.rounds().iter().map(|round| round.sums().recomputed).sum(),
            units_disputed: queues.disputed.len() as u64,
            units_abandoned: queues.abandoned.len() as u64,
            cosets: sums.cosets,
            cosets_solved: sums.cosets_solved,
            work: sums.work,
            work_solved: sums.work_solved,
            cosets_per_second: work_per_second.map(|rate| rate * sums.cosets as f64 / sums.work.max(1) as f64),
            time_left,
            job_progress: self.job_progress(),
            job_time_left,
            waiting,
            last_result: workers.iter().filter_map(|worker| worker.last_result).max(),
            disputed: queues.disputed.iter().take(LISTED).map(|&slot| round.entries()[slot].unit).collect(),
            problems: self.problems(),
            workers,
            sweep: self.custody.as_ref().map(|custody| custody.progress(&self.book, now)),
        }
    }

    fn worker_progress(&self, id: WorkerId, session: Option<&Session>, now: Time) -> WorkerProgress {
        let worker = &self.book.roster[id];
        let state = match session {
            None if worker.set_aside.is_some() => WorkerState::SetAside,
            None => WorkerState::Gone,
            Some(session) if session.stuck => WorkerState::Stuck,
            Some(session) if !self.leases.is_dependable(session, self.book.settings.lease_timeout, now) => {
                WorkerState::Silent
            }
            Some(session) if session.held.is_empty() => WorkerState::Idle,
            Some(_) => WorkerState::Working,
        };
        WorkerProgress {
            id: id.0,
            identity: worker.identity.clone(),
            state,
            units_held: session.map_or(0, |session| session.held.len()),
            held_bytes: self.custody.as_ref().and_then(|custody| custody.held_by(id)),
            cosets: worker.cosets,
            seconds: worker.seconds,
            last_result: worker.last_result,
        }
    }

    /// The cost of work so far, spread over the threads that are busy now: it follows workers that come and go at
    /// once, and is not thrown by results that arrive in bursts.
    fn work_per_second(&self, workers: &[WorkerProgress]) -> Option<f64> {
        let needed = (self.book.current().entries().len() as u64 / ROUND_PARTS_FOR_ESTIMATE).min(UNITS_FOR_ESTIMATE);
        let working = workers.iter().filter(|worker| worker.state == WorkerState::Working);
        let threads: usize = working.map(|worker| worker.units_held.min(worker.identity.threads as usize)).sum();
        let each = self.pace.work_per_thread_second()?;
        (threads > 0 && self.pace.units() >= needed as f64).then_some(each * threads as f64)
    }

    /// What stands in the count's way, and then what has gone wrong lately.
    pub fn problems(&self) -> Vec<String> {
        let round = self.book.current();
        let queues = round.queues();
        let mut problems = Vec::from_iter(self.custody.as_ref().and_then(Custody::problem));
        if let Some(&first) = queues.disputed.first() {
            let entry = &round.entries()[first];
            let parties = entry.evidence.witnesses().iter().map(|witness| self.book.roster[witness.worker].to_string());
            problems.push(format!(
                "{}{} is disputed, with differing results from {}; a worker that gave none of them must join to decide",
                entry.unit,
                and_others(queues.disputed.len()),
                parties.collect::<Vec<_>>().join(" and "),
            ));
        }
        if let Some(&first) = queues.abandoned.first() {
            problems.push(format!(
                "the job cannot finish: {}{} has failed, or been lost with its worker, {} times; \
                 see the workers' logs, then add a worker on another machine, or restart the server",
                round.entries()[first].unit,
                and_others(queues.abandoned.len()),
                self.book.settings.max_attempts,
            ));
        }
        problems.extend(self.book.roster.table_conflicts().take(LISTED));
        problems.extend(self.barred.iter().take(LISTED).map(|(suspect, reason)| describe_bar(suspect, reason)));
        problems.extend(self.incidents.iter().cloned());
        problems
    }
}

fn and_others(all: usize) -> String {
    if all > 1 { format!(" (like {} more)", grouped(all as u64 - 1)) } else { String::new() }
}
