//! A short list that the steps on single blocks can afford.

use crate::kernel::MAX_EDGES;

/// At most one thing for each edge, kept without a visit to the allocator.
pub type Few<T> = arrayvec::ArrayVec<T, MAX_EDGES>;
