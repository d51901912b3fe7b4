//! What the status says of workers that the ledger does not know: who is preparing to join, and each one's threads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use fifteen_ledger::WorkerProgress;
use fifteen_proto::PREPARING_INTERVAL;
use fifteen_shared::exchange::MAX_NAME_BYTES;

/// A worker that misses this many calls has gone.
const MISSED_CALLS: u32 = 4;
const MOST_PREPARING: usize = 10_000;

#[derive(Default)]
pub struct Roll {
    /// By name, with when each last called.
    preparing: Mutex<BTreeMap<String, Instant>>,
    /// By instance.
    threads: Mutex<HashMap<u64, u32>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Roll {
    pub fn note_preparing(&self, name: String) {
        let mut preparing = lock(&self.preparing);
        if name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control) && preparing.len() < MOST_PREPARING {
            preparing.insert(name, Instant::now());
        }
    }

    pub fn note_joined(&self, name: &str) {
        lock(&self.preparing).remove(name);
    }

    /// A released worker does not say, and gives 0.
    pub fn note_threads(&self, instance: u64, threads: u32) {
        lock(&self.threads).extend((threads > 0).then_some((instance, threads)));
    }

    pub fn preparing(&self) -> Vec<String> {
        let mut preparing = lock(&self.preparing);
        preparing.retain(|_, called| called.elapsed() < MISSED_CALLS * PREPARING_INTERVAL);
        preparing.keys().cloned().collect()
    }

    /// The threads of each of these workers. The ledger knows only how many units each solves at once.
    pub fn threads(&self, workers: &[WorkerProgress]) -> Vec<u32> {
        let mut threads = lock(&self.threads);
        let listed: HashSet<u64> = workers.iter().map(|worker| worker.identity.instance).collect();
        threads.retain(|instance, _| listed.contains(instance));
        workers
            .iter()
            .map(|worker| threads.get(&worker.identity.instance).copied().unwrap_or(worker.identity.threads))
            .collect()
    }
}
