//! How often a request is tried, and with what pauses.
//!
//! The library's own retries are not used. They keep the first try's keys, pass over some of S3's transient refusals,
//! and end a fixed time after the first try began, which one transfer on a slow link can use up.

use std::time::Duration;

/// A request is not tried again once its failures have cost this long.
const MOST_TIME_LOST: Duration = Duration::from_secs(100);

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// What is left of one request's tries.
#[derive(Debug, Clone, Copy)]
pub struct Tries {
    retries: usize,
    silence: Duration,
    lost: Duration,
    pause: Duration,
}

impl Tries {
    /// `silence` is how long a connection may stand still.
    pub fn new(retries: usize, silence: Duration) -> Self {
        Self { retries, silence, lost: Duration::ZERO, pause: FIRST_PAUSE }
    }

    /// The pause before another try, if there is to be one, after a try that took this long to fail.
    pub fn pause_after(&mut self, took: Duration) -> Option<Duration> {
        // A try that outlasted the limit on silence was moving bytes for the rest of its time.
        self.lost += took.min(self.silence);
        self.retries = self.retries.checked_sub(1).filter(|_| self.lost < MOST_TIME_LOST)?;
        // Requests that failed together are spread out.
        let pause = self.pause.mul_f64(0.5 + fastrand::f64() / 2.0);
        (self.lost, self.pause) = (self.lost + pause, LONGEST_PAUSE.min(2 * self.pause));
        Some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_failures_use_every_try_and_the_longest_transfer_has_a_second() {
        let retries = |seconds| {
            let mut tries = Tries::new(9, Duration::from_secs(60));
            std::iter::from_fn(|| tries.pause_after(Duration::from_secs(seconds))).count()
        };
        assert_eq!([0, 60, 3600].map(retries), [9, 1, 1]);
    }
}
