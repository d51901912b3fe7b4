//! The bytes that a sweep has read, written and sent, for its status.

use std::collections::VecDeque;
use std::time::Duration;

use crate::clock::Time;

/// Throughput is the mean over about this long.
const THROUGHPUT_WINDOW: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Traffic {
    /// These two count from when the ledger was opened.
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// These two count from when the job began: what workers have fetched from one another, and all files made.
    pub network_bytes: u64,
    pub produced_bytes: u64,
    /// The bytes that had been read and written by the time of each recent result.
    recent: VecDeque<(Time, u64)>,
}

impl Traffic {
    pub fn record(&mut self, read: u64, written: u64, now: Time) {
        self.read_bytes += read;
        self.written_bytes += written;
        self.produced_bytes += written;
        self.recent.push_back((now, self.read_bytes + self.written_bytes));
        while self.recent.get(1).is_some_and(|&(time, _)| time + THROUGHPUT_WINDOW < now) {
            self.recent.pop_front();
        }
    }

    /// The bytes read and written in a second. It falls to zero when results stop coming.
    pub fn bytes_per_second(&self, now: Time) -> Option<f64> {
        let last_before_window = self.recent.iter().rfind(|&&(time, _)| time + THROUGHPUT_WINDOW < now);
        let &(since, before) = last_before_window.or(self.recent.front().filter(|_| self.recent.len() > 1))?;
        (since < now).then(|| (self.read_bytes + self.written_bytes - before) as f64 / (now - since).as_secs_f64())
    }
}
