//! Fetching the next block's sources while this one is built.

use fifteen_machine::prefetch::prefetch_for_later;

use super::{MAX_EDGES, Row};

const CACHE_LINE: usize = 64;

/// Larger bursts are slower: they fill the queue that the kernel's own loads need.
const LINES_PER_STEP: usize = 2;

/// A block's sources, and its old version.
const MAX_RANGES: usize = MAX_EDGES + 1;

/// Past this many lines that are read in order, the hardware takes over.
const FIRST_LINES: usize = 12;

const STEP_BYTES: usize = LINES_PER_STEP * CACHE_LINE;

/// Fetches the first lines of something that the next block will read in order.
#[inline]
pub fn prefetch_start<T>(values: &[T]) {
    let lines = size_of_val(values).div_ceil(CACHE_LINE).min(FIRST_LINES);
    (0..lines).for_each(|line| prefetch_for_later(values.as_ptr().addr() + line * CACHE_LINE));
}

/// The kernels read rows in an order that the hardware cannot foresee, so each of their loops fetches a stretch of
/// what is coming.
#[derive(Debug, Default)]
pub struct Prefetcher {
    ranges: [(usize, usize); MAX_RANGES],
    count: usize,
    current: usize,
}

/// Lines for one loop to fetch as it goes.
pub(super) struct Stretch {
    at: usize,
    stride: usize,
}

impl Prefetcher {
    pub fn clear(&mut self) {
        (self.count, self.current) = (0, 0);
    }

    pub fn add(&mut self, rows: &[Row]) {
        let start = rows.as_ptr().addr();
        self.ranges[self.count] = (start, start + size_of_val(rows));
        self.count += 1;
    }

    /// The next stretch of this many steps. The last of a matrix goes back over some lines, to stay within it.
    #[inline(always)]
    pub(super) fn claim(&mut self, steps: usize) -> Stretch {
        let Some((start, end)) = self.ranges[..self.count].get_mut(self.current).filter(|_| steps > 0) else {
            return Stretch { at: std::ptr::from_mut(self).addr(), stride: 0 };
        };
        let at = (*start).min(end.saturating_sub(steps * STEP_BYTES));
        *start += steps * STEP_BYTES;
        self.current += usize::from(start >= end);
        Stretch { at, stride: STEP_BYTES }
    }
}

impl Stretch {
    #[inline(always)]
    pub fn step(&mut self) {
        for line in 0..LINES_PER_STEP {
            prefetch_for_later(self.at + line * CACHE_LINE);
        }
        self.at += self.stride;
    }
}
