//! The plain back end, for any CPU: a row is four words.

use std::array;

use super::Row;
use super::generic::{Group, Vector};

const LANE_BYTES: usize = 16;

impl Row {
    #[inline(always)]
    fn with(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(array::from_fn(|word| combine(self.0[word], other.0[word])))
    }

    #[inline(always)]
    fn zip_from(self, other: Self, first: usize) -> Self {
        let pair: [[[u8; LANE_BYTES]; 2]; 2] = bytemuck::cast([self, other]);
        let lane = |lane: usize| -> [u8; LANE_BYTES] { array::from_fn(|byte| pair[byte % 2][lane][first + byte / 2]) };
        bytemuck::cast([lane(0), lane(1)])
    }
}

impl Vector for Row {
    #[inline(always)]
    fn load(row: &Row) -> Self {
        *row
    }

    #[inline(always)]
    fn store(self, row: &mut Row) {
        *row = self;
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        bytemuck::cast([byte; 2 * LANE_BYTES])
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self.with(other, |left, right| left | right)
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.with(other, |left, right| left & right)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self.with(other, |left, right| left ^ right)
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.with(other, |left, right| left + right)
    }

    #[inline(always)]
    fn shift_left<const BITS: i32>(self) -> Self {
        Self(self.0.map(|word| word << BITS))
    }

    #[inline(always)]
    fn shift_right<const BITS: i32>(self) -> Self {
        Self(self.0.map(|word| word >> BITS))
    }

    #[inline(always)]
    fn flip_lanes(self) -> Self {
        let [first, second, third, fourth] = self.0;
        Self([third, fourth, first, second])
    }

    #[inline(always)]
    fn zip_low(self, other: Self) -> Self {
        self.zip_from(other, 0)
    }

    #[inline(always)]
    fn zip_high(self, other: Self) -> Self {
        self.zip_from(other, LANE_BYTES / 2)
    }

    #[inline(always)]
    fn count(group: Group<Self>) -> Self {
        group
            .into_iter()
            .fold(Self::default(), |sum, row| sum.with(row, |sum, word| sum + u64::from(word.count_ones())))
    }

    #[inline(always)]
    fn nonzero_words(self) -> u32 {
        (0..self.0.len()).map(|word| u32::from(self.0[word] != 0) << word).sum()
    }
}
