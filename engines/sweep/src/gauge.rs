//! Whether a disk or a link holds a sweep up so much that packing its files would pay.

use std::time::Duration;

use parking_lot::Mutex;

use crate::packing::Packing;

/// Smaller files wait for their syncs and their calls, which packing does not spare them.
pub const LEAST_FILE_BYTES: u64 = 1 << 20;

/// It judges once it has seen the first of these built, and forgets half of what it knows at the second.
const LEAST_BYTES: f64 = (256 << 20) as f64;
const MOST_BYTES: f64 = 8.0 * LEAST_BYTES;

/// Packing multiplies the CPU time, so it is chosen only if the threads would still be idle for half of the time.
const IDLE_FACTOR: f64 = 2.0;

/// One thread's seconds for each byte of a level: to build it, to pack it, and to unpack it as often as it is read.
fn cpu_seconds(packing: Packing) -> f64 {
    match packing {
        Packing::Lz4 => 3e-9,
        Packing::Zstd => 6e-9,
    }
}

/// What is left of a dense level.
fn usual_ratio(packing: Packing) -> f64 {
    match packing {
        Packing::Lz4 => 0.75,
        Packing::Zstd => 0.6,
    }
}

/// What a unit has written, and how long its arithmetic waited for its reading and writing.
#[derive(Debug, Clone, Copy, Default)]
pub struct Traffic {
    pub files: u64,
    pub bytes: u64,
    pub waited: Duration,
}

pub struct Gauge {
    threads: usize,
    units_at_once: usize,
    /// Seconds waited, and bytes written.
    recent: Mutex<(f64, f64)>,
}

impl Gauge {
    pub fn new(threads: usize, units_at_once: usize) -> Self {
        Self { threads, units_at_once, recent: Mutex::default() }
    }

    pub fn note(&self, Traffic { files, bytes, waited }: Traffic) {
        if files > 0 && bytes >= files * LEAST_FILE_BYTES {
            let (seconds, written) = &mut *self.recent.lock();
            let kept = if *written > MOST_BYTES { 0.5 } else { 1.0 };
            // The units in flight wait side by side.
            *seconds = kept * *seconds + waited.as_secs_f64() / self.units_at_once as f64;
            *written = kept * *written + bytes as f64;
        }
    }

    pub fn choice(&self) -> Option<Packing> {
        let (seconds, written) = *self.recent.lock();
        let pays = |&packing: &Packing| {
            usual_ratio(packing) * seconds / written >= IDLE_FACTOR * cpu_seconds(packing) / self.threads as f64
        };
        [Packing::Zstd, Packing::Lz4].into_iter().filter(|_| written >= LEAST_BYTES).find(pays)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slow_store_has_large_files_packed_and_only_while_it_is_slow() {
        let gauge = Gauge::new(4, 2);
        let choice = |file_bytes: u64, bytes_a_second: f64| {
            let waited = Duration::from_secs_f64(2.0 * file_bytes as f64 / bytes_a_second);
            (0..400).for_each(|_| gauge.note(Traffic { files: 1, bytes: file_bytes, waited }));
            gauge.choice()
        };
        assert_eq!(choice(LEAST_FILE_BYTES - 1, 1e6), None);
        let choices = [1e9, 3e8, 3e7, 1e9].map(|speed| choice(32 << 20, speed));
        assert_eq!(choices, [None, Some(Packing::Lz4), Some(Packing::Zstd), None]);
    }
}
