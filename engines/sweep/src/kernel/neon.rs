//! The NEON back end: a row is a register for each lane.

use std::arch::aarch64::*;

use super::Row;
use super::generic::{Group, Vector};

#[derive(Clone, Copy)]
pub struct Neon([uint8x16_t; 2]);

/// Applies intrinsics that touch no memory to each lane of some vectors.
macro_rules! by_lane {
    ($($lane:ident = $vector:expr),* => $call:expr) => {
        Neon([0, 1].map(|index| {
            $(let $lane = $vector.0[index];)*
            // SAFETY: NEON is part of every aarch64 target that has the standard library.
            unsafe { $call }
        }))
    };
}

impl Vector for Neon {
    #[inline(always)]
    fn load(row: &Row) -> Self {
        Self(bytemuck::cast(*row))
    }

    #[inline(always)]
    fn store(self, row: &mut Row) {
        *row = bytemuck::cast(self.0);
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Self::load(&Row::splat(byte))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        by_lane!(left = self, right = other => vorrq_u8(left, right))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        by_lane!(left = self, right = other => vandq_u8(left, right))
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        by_lane!(left = self, right = other => veorq_u8(left, right))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        by_lane!(left = self, right = other =>
            vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(left), vreinterpretq_u64_u8(right))))
    }

    #[inline(always)]
    fn shift_left<const BITS: i32>(self) -> Self {
        by_lane!(lane = self => vreinterpretq_u8_u64(vshlq_n_u64::<BITS>(vreinterpretq_u64_u8(lane))))
    }

    #[inline(always)]
    fn shift_right<const BITS: i32>(self) -> Self {
        by_lane!(lane = self => vreinterpretq_u8_u64(vshrq_n_u64::<BITS>(vreinterpretq_u64_u8(lane))))
    }

    #[inline(always)]
    fn flip_lanes(self) -> Self {
        Self([self.0[1], self.0[0]])
    }

    #[inline(always)]
    fn zip_low(self, other: Self) -> Self {
        by_lane!(left = self, right = other => vzip1q_u8(left, right))
    }

    #[inline(always)]
    fn zip_high(self, other: Self) -> Self {
        by_lane!(left = self, right = other => vzip2q_u8(left, right))
    }

    #[inline(always)]
    fn count(group: Group<Self>) -> Self {
        let mut bytes = Self::splat(0);
        for vector in group {
            bytes = by_lane!(sum = bytes, lane = vector => vaddq_u8(sum, vcntq_u8(lane)));
        }
        by_lane!(sum = bytes => vreinterpretq_u8_u64(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(sum)))))
    }

    #[inline(always)]
    fn nonzero_words(self) -> u32 {
        let mut row = Row::default();
        self.store(&mut row);
        row.nonzero_words()
    }
}
