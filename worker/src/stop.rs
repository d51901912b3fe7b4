//! A request to stop, from a signal handler or any other thread.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How often anything that waits looks for a request to stop.
pub(crate) const STOP_POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<AtomicBool>, Option<Arc<AtomicBool>>);

impl Stop {
    pub fn request(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Relaxed) || self.1.as_ref().is_some_and(|other| other.load(Relaxed))
    }

    /// Waits until the time is up, this stop is requested, or `is_over`, which may block for as long as it is told.
    pub(crate) fn wait(&self, time: Duration, is_over: impl Fn(Duration) -> bool) {
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed())
            && !self.is_requested()
            && !is_over(left.min(STOP_POLL))
        {}
    }

    /// Waits until the time is up, or this stop is requested.
    pub(crate) fn sleep(&self, time: Duration) {
        self.wait(time, |slice| {
            std::thread::sleep(slice);
            false
        });
    }

    /// A stop that is requested when this one is, or `other`.
    pub fn or(&self, other: &Self) -> Self {
        Self(self.0.clone(), Some(other.0.clone()))
    }
}
