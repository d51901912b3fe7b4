//! Readers take turns at a worker's files.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Each file that is being sent takes a thread and a few pieces of memory.
pub const MOST_FILES_SENT: usize = 12;

pub struct Queue {
    turns: Arc<Semaphore>,
    /// How often a reader that waits is told to go on waiting.
    beat: Duration,
    disk_calls_begun: AtomicU64,
    disk_calls_ended: AtomicU64,
}

impl Queue {
    /// For readers that give up after this long a silence.
    pub fn new(patience: Duration) -> Self {
        Self {
            turns: Arc::new(Semaphore::new(MOST_FILES_SENT)),
            beat: patience / 5,
            disk_calls_begun: AtomicU64::new(0),
            disk_calls_ended: AtomicU64::new(0),
        }
    }

    /// Waits for a turn, and meanwhile calls `reassure` at every beat.
    ///
    /// It does not while every turn hangs on the disk, or else readers would wait on a dead disk for ever.
    pub async fn turn(&self, reassure: impl Fn()) -> OwnedSemaphorePermit {
        let mut turn = pin!(self.turns.clone().acquire_owned());
        loop {
            let ended = self.disk_calls_ended.load(SeqCst);
            if let Ok(turn) = tokio::time::timeout(self.beat, &mut turn).await {
                return turn.expect("the queue is never closed");
            }
            let all_on_disk = self.disk_calls_begun.load(SeqCst) - ended >= MOST_FILES_SENT as u64;
            if !all_on_disk || self.disk_calls_ended.load(SeqCst) > ended {
                reassure();
            }
        }
    }

    /// Counts a call to the disk as under way, until the result is dropped.
    pub fn begin_disk_call(&self) -> DiskCall<'_> {
        self.disk_calls_begun.fetch_add(1, SeqCst);
        DiskCall(self)
    }
}

pub struct DiskCall<'a>(&'a Queue);

impl Drop for DiskCall<'_> {
    fn drop(&mut self) {
        self.0.disk_calls_ended.fetch_add(1, SeqCst);
    }
}
