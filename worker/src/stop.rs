//! A request to stop, from a signal handler or any other thread.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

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

    /// A stop that is requested when this one is, or `other`.
    pub fn or(&self, other: &Self) -> Self {
        Self(self.0.clone(), Some(other.0.clone()))
    }
}
