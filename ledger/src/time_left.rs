//! The one estimator of the time that work has left.

use std::time::Duration;

/// A moment's weight in the pace falls by `e` over this share of the work, so that the latest part counts for most.
const MEMORY_SHARE: f64 = 0.15;

/// No time is given until the pace rests on this share of what was left at the start.
const LEAST_SHARE_TO_ESTIMATE: f64 = 0.01;

/// The pace of some work by the clock. Unlike the units' own times, that includes the pauses between rounds.
#[derive(Debug, Default)]
pub struct TimeLeft {
    last: Option<Moment>,
    /// The share of the work that has been seen being done.
    watched: f64,
    /// Decaying sums of that share, and of the time for which threads were there to do it.
    share: f64,
    thread_seconds: f64,
    /// The thread time since the work last advanced. It is not counted if it turns out to be the start of a wait.
    unrewarded_seconds: f64,
}

#[derive(Debug, Clone, Copy)]
struct Moment {
    time: Duration,
    done: f64,
    threads: usize,
}

impl TimeLeft {
    /// Notes the share that is `done` at some time, and the threads that are working. Zero threads mean a wait, which
    /// does not count against the pace.
    pub fn record(&mut self, time: Duration, done: f64, threads: usize) {
        let Some(last) = self.last.replace(Moment { time, done, threads }) else { return };
        self.unrewarded_seconds += time.saturating_sub(last.time).as_secs_f64() * last.threads as f64;
        let gained = done - last.done;
        if gained > 0.0 {
            let keep = (-gained / MEMORY_SHARE).exp();
            self.watched += gained;
            self.share = (self.share + gained) * keep;
            self.thread_seconds = (self.thread_seconds + std::mem::take(&mut self.unrewarded_seconds)) * keep;
        } else if threads == 0 {
            self.unrewarded_seconds = 0.0;
        }
    }

    /// The time that some threads will take from one share of the work to another.
    pub fn between(&self, from: f64, to: f64, threads: usize) -> Option<Duration> {
        let is_known = threads > 0 && self.watched >= LEAST_SHARE_TO_ESTIMATE * (self.watched + 1.0 - from);
        let seconds = (to - from).max(0.0) * self.thread_seconds / self.share / threads as f64;
        Duration::try_from_secs_f64(seconds).ok().filter(|_| is_known)
    }
}
