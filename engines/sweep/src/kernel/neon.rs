//! The NEON back end: a vector is a third of a piece.

use std::arch::aarch64::*;

use bytemuck::{Pod, Zeroable, cast};
use fifteen_machine::kernel::Neon;

use super::Backend;
use super::stripe::Window;
use super::vector::{Short, Vector, WORD_SHUFFLES, Word};
use crate::shuffle::{ByteShuffle, Turn};

impl Backend for Neon {
    fn kernels(self) -> super::Kernels {
        kernels!(Register, 16)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Register(uint8x16_t);

/// Calls intrinsics that touch no memory.
macro_rules! in_registers {
    ($call:expr) => {
        // SAFETY: NEON is part of every aarch64 target that has the standard library.
        unsafe { $call }
    };
}

impl Vector for Register {
    type Turn = [uint8x16_t; 2];

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Self(in_registers!(vdupq_n_u8(byte)))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(in_registers!(vorrq_u8(self.0, other.0)))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(in_registers!(vandq_u8(self.0, other.0)))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(cast(in_registers!(vaddq_u64(cast(self.0), cast(other.0)))))
    }

    #[inline(always)]
    fn ones(self) -> Self {
        Self(in_registers!(vcntq_u8(self.0)))
    }

    #[inline(always)]
    fn widen(self) -> Self {
        Self(cast(in_registers!(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(self.0))))))
    }

    #[inline(always)]
    fn differing(self, other: Self) -> u64 {
        let weights = cast([0x8040_2010_0804_0201_u64; 2]);
        let bits = Self(in_registers!(vbicq_u8(weights, vceqq_u8(self.0, other.0))));
        let [low, high]: [u64; 2] = cast(bits.widen().0);
        low | high << 8
    }

    #[inline(always)]
    fn gather(line: &Window, shuffle: &ByteShuffle, index: usize) -> Self {
        let indices = Self::load(&shuffle.indices[index * Self::BYTES..]).and(Self::splat(0x8F));
        // SAFETY: a third starts within a stripe, which leaves 16 bytes of the window.
        Self(unsafe { vqtbl1q_u8(vld1q_u8(line.as_ptr().add(shuffle.third(index))), indices.0) })
    }

    #[inline(always)]
    fn prepare(turn: &Turn) -> Self::Turn {
        cast(turn.nibbles)
    }

    #[inline(always)]
    fn turn(self, [low, high]: Self::Turn) -> Self {
        let lows = self.and(Self::splat(0x0F)).0;
        Self(in_registers!(vorrq_u8(vqtbl1q_u8(low, lows), vqtbl1q_u8(high, vshrq_n_u8::<4>(self.0)))))
    }

    #[inline(always)]
    fn move_short(line: &Short, indices: &Short, turn: &Turn) -> Short {
        let ([low, high], indices): ([uint8x16_t; 2], [uint8x16_t; 2]) = (cast(*line), cast(*indices));
        let half =
            |indices| Self(in_registers!(vqtbl2q_u8(uint8x16x2_t(low, high), indices))).turn(Self::prepare(turn));
        cast([half(indices[0]).0, half(indices[1]).0])
    }

    #[inline(always)]
    fn compress_word(word: Word, mask: u8) -> Word {
        cast(in_registers!(vtbl1_u8(cast(word), cast(WORD_SHUFFLES[0][usize::from(mask)]))))
    }

    #[inline(always)]
    fn expand_word(values: Word, mask: u8, filler: u8) -> Word {
        cast(in_registers!(vtbx1_u8(vdup_n_u8(filler), cast(values), cast(WORD_SHUFFLES[1][usize::from(mask)]))))
    }
}
