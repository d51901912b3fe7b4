//! Fitting a batch into a card's shared memory.
//!
//! A card's bitmap has a bit for each rank and no gaps, which just fits an H100. Any smaller card cuts a batch's
//! ranks into equal windows, and gives each to a block of its own.

use std::ops::Range;

use fifteen_shared::lehmer;

use super::records::BITMAP_ALIGNMENT;
use crate::lanes::DIGIT_STRIDES;
use crate::roles::{Roles, SLOTS};

#[derive(Debug, Clone, Copy)]
pub(super) struct Windows {
    /// The ranks of a batch.
    pub ranks: u32,
    pub bitmap_bytes: u32,
}

impl Windows {
    pub fn new(roles: &Roles, bitmap_room: u32) -> Self {
        let ranks = lehmer::factorial(SLOTS - roles.spare_nibbles()) as u32 / 2;
        let (needed, room) = (ranks.div_ceil(8 * BITMAP_ALIGNMENT), bitmap_room / BITMAP_ALIGNMENT);
        Self { ranks, bitmap_bytes: needed.div_ceil(needed.div_ceil(room)) * BITMAP_ALIGNMENT }
    }

    pub fn all(self) -> impl ExactSizeIterator<Item = Range<u32>> {
        let bits = 8 * self.bitmap_bytes;
        (0..self.ranks).step_by(bits as usize).map(move |first| first..first + bits)
    }

    /// How many blocks read each of a batch's entries.
    pub fn passes(self) -> u32 {
        self.all().len() as u32
    }
}

/// The rank at a bit of the CPU's bitmap, which has gaps.
pub(super) fn rank_at(mut bit: usize) -> u32 {
    let mut rank = 0;
    for (index, stride) in DIGIT_STRIDES.into_iter().enumerate() {
        rank = rank * (SLOTS - index) + bit / stride;
        bit %= stride;
    }
    rank as u32
}
