//! The workers that are getting ready to join. The ledger does not know them yet.

use std::collections::BTreeMap;
use std::time::Instant;

use fifteen_proto::PREPARING_INTERVAL;
use fifteen_shared::exchange::MAX_NAME_BYTES;
use parking_lot::Mutex;

/// A worker that misses this many calls has gone.
const MISSED_CALLS: u32 = 3;
const MOST_PREPARING: usize = 10_000;

/// The name of each worker, with when it last called.
#[derive(Default)]
pub struct Roll(Mutex<BTreeMap<String, Instant>>);

impl Roll {
    pub fn note_preparing(&self, name: String) {
        let mut preparing = self.0.lock();
        if name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control) && preparing.len() < MOST_PREPARING {
            preparing.insert(name, Instant::now());
        }
    }

    pub fn remove(&self, name: &str) {
        self.0.lock().remove(name);
    }

    pub fn preparing(&self) -> Vec<String> {
        let mut preparing = self.0.lock();
        preparing.retain(|_, called| called.elapsed() < MISSED_CALLS * PREPARING_INTERVAL);
        preparing.keys().cloned().collect()
    }
}
