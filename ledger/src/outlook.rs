//! How far the whole job has come, and how long the rest will take.

use std::time::Duration;

use crate::book::Book;
use crate::{Ledger, Time};

/// Only a complete job shows 1.
const NEARLY_DONE: f64 = 0.999_999;

/// A moment's weight in the pace falls by `e` over this share of the job, so the rounds at hand count for most.
const MEMORY_SHARE: f64 = 0.15;

/// No time is given until the pace rests on this share of what was left at the start.
const LEAST_SHARE_TO_ESTIMATE: f64 = 0.01;

/// The job's pace by the clock, which unlike the units' own times includes the waits between rounds.
#[derive(Debug, Default)]
pub struct Outlook {
    last: Option<Moment>,
    /// The share of the job that was done in sight of this ledger.
    watched: f64,
    /// Decaying sums: of that share, and of the time for which threads were there to do it.
    share: f64,
    thread_seconds: f64,
}

#[derive(Debug, Clone, Copy)]
struct Moment {
    time: Time,
    done: f64,
    threads: usize,
}

impl Outlook {
    fn record(&mut self, now: Moment) {
        let Some(last) = self.last.replace(now) else { return };
        let gained = (now.done - last.done).max(0.0);
        let keep = (-gained / MEMORY_SHARE).exp();
        self.watched += gained;
        self.share = (self.share + gained) * keep;
        self.thread_seconds += now.time.saturating_sub(last.time).as_secs_f64() * last.threads as f64;
        self.thread_seconds *= keep;
    }

    /// The time that some threads take from one share of the job to another.
    fn time(&self, from: f64, to: f64, threads: usize) -> Option<Duration> {
        let is_known = threads > 0 && self.watched >= LEAST_SHARE_TO_ESTIMATE * (self.watched + 1.0 - from);
        let seconds = (to - from).max(0.0) * self.thread_seconds / self.share / threads as f64;
        Duration::try_from_secs_f64(seconds).ok().filter(|_| is_known)
    }
}

/// The share of the job that lies before a round.
fn share_before(costs: &[f64], round: u32) -> f64 {
    if costs.is_empty() {
        return round.min(1).into();
    }
    costs.iter().take(round as usize).fold(0.0, |sum, cost| sum + cost) / costs.iter().sum::<f64>()
}

/// The share of the job that is done, audits included, and the share that will be at the end of the open round.
fn shares(book: &Book) -> (f64, f64) {
    let (plan, round) = (&book.plan, book.current());
    let (costs, sums) = (plan.round_costs(), round.sums());
    let start = share_before(costs, round.number());
    let end = share_before(costs, round.number() + 1);
    let done = 1.0 - sums.work_left as f64 / sums.work_due.max(1) as f64;
    ((start + done * (end - start)).clamp(0.0, NEARLY_DONE), end)
}

impl Ledger {
    /// From 0 to 1. It falls only when work is lost.
    pub(crate) fn job_progress(&self) -> f64 {
        if self.is_complete() { 1.0 } else { shares(&self.book).0 }
    }

    /// The time left in the open round and in the job, where there are several rounds and their pace is known.
    pub(crate) fn times_left(&self) -> Option<(Duration, Duration)> {
        if self.book.plan.round_costs().is_empty() {
            return None;
        }
        let ((done, end_of_round), threads) = (shares(&self.book), self.threads_at_hand());
        self.outlook.time(done, end_of_round, threads).zip(self.outlook.time(done, 1.0, threads))
    }

    pub(crate) fn watch_pace(&mut self, time: Time) {
        self.outlook.record(Moment { time, done: shares(&self.book).0, threads: self.threads_at_hand() });
    }

    /// A job that waits has none, so the wait does not count against its pace.
    fn threads_at_hand(&self) -> usize {
        if self.obstacle().is_some() { 0 } else { self.leases.threads() }
    }
}
