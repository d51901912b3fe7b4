//! Fetching the next block's sources while this one is built.

use std::ops::Range;

use arrayvec::ArrayVec;
use fifteen_machine::prefetch::prefetch_for_later;

use super::MAX_EDGES;
use crate::plan::shape::CACHE_LINE_BYTES;

const BURST_LINES: usize = 4;

/// Past this many lines that are read in order, the hardware takes over.
const FIRST_LINES: usize = 12;

/// Fetches the first lines of something that the next block will read in order.
#[inline]
pub fn prefetch_start(bytes: &[u8]) {
    let lines = bytes.len().div_ceil(CACHE_LINE_BYTES).min(FIRST_LINES);
    (0..lines).for_each(|line| prefetch_for_later(bytes.as_ptr().addr() + line * CACHE_LINE_BYTES));
}

/// The kernels read lines in an order that the hardware cannot foresee, so they fetch a little of what is coming at each
/// step. A large burst would fill the queue that their own loads need.
#[derive(Debug, Default)]
pub struct Prefetcher {
    current: Range<usize>,
    /// A block's sources, and its old version.
    waiting: ArrayVec<Range<usize>, { MAX_EDGES + 1 }>,
    bursts_per_step: usize,
}

impl Prefetcher {
    /// Fetches at once whatever is left.
    #[inline]
    pub fn finish(&mut self) {
        for range in self.waiting.drain(..).chain([std::mem::take(&mut self.current)]) {
            range.step_by(CACHE_LINE_BYTES).for_each(prefetch_for_later);
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.waiting.push(bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len());
    }

    #[inline(always)]
    pub(super) fn spread_over(&mut self, steps: usize) {
        self.bursts_per_step =
            self.waiting.iter().map(Range::len).sum::<usize>().div_ceil(steps * BURST_LINES * CACHE_LINE_BYTES);
    }

    #[inline(always)]
    pub(super) fn step(&mut self) {
        if self.current.is_empty() {
            let Some(next) = self.waiting.pop() else { return };
            self.current = next;
        }
        let end = self.current.start + self.bursts_per_step * BURST_LINES * CACHE_LINE_BYTES;
        while self.current.start != end {
            for line in 0..BURST_LINES {
                prefetch_for_later(self.current.start + line * CACHE_LINE_BYTES);
            }
            self.current.start += BURST_LINES * CACHE_LINE_BYTES;
        }
    }
}
