//! The AVX2 back end: a vector is two thirds of a piece, and each lane is shuffled by itself.

use std::arch::x86_64::*;

use bytemuck::{Pod, Zeroable, cast, pod_read_unaligned};
use fifteen_machine::kernel::Avx2;

use super::Backend;
use super::stripe::Window;
use super::vector::{Short, Vector, WORD_SHUFFLES, Word};
use crate::shuffle::{ByteShuffle, Turn};

impl Backend for Avx2 {
    fn kernels(self) -> super::Kernels {
        kernels!(Register, 6, "avx2,bmi1,bmi2,popcnt")
    }
}

/// It is used only by the kernels above and those for AVX-512, whose callers have checked for AVX2.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Register(__m256i);

/// Calls intrinsics that touch no memory.
macro_rules! in_registers {
    ($call:expr) => {
        // SAFETY: a `Register` is used only where the CPU has AVX2.
        unsafe { $call }
    };
}

#[inline(always)]
fn in_both_lanes(bytes: &[u8]) -> __m256i {
    let lane = pod_read_unaligned(&bytes[..16]);
    in_registers!(_mm256_broadcastsi128_si256(lane))
}

#[inline(always)]
fn from_word(word: Word) -> __m128i {
    in_registers!(_mm_cvtsi64_si128(cast(word)))
}

#[inline(always)]
fn shuffle_word(bytes: __m128i, table: &[Word; 257], mask: u8) -> Word {
    let shuffle = pod_read_unaligned(table[mask.into()..][..2].as_flattened());
    cast(in_registers!(_mm_cvtsi128_si64(_mm_shuffle_epi8(bytes, shuffle))))
}

impl Vector for Register {
    type Turn = [__m256i; 2];

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Self(in_registers!(_mm256_set1_epi8(byte as i8)))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(in_registers!(_mm256_or_si256(self.0, other.0)))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(in_registers!(_mm256_and_si256(self.0, other.0)))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(in_registers!(_mm256_add_epi64(self.0, other.0)))
    }

    #[inline(always)]
    fn ones(self) -> Self {
        let table = in_both_lanes(&[0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]);
        self.turn([table; 2])
    }

    #[inline(always)]
    fn widen(self) -> Self {
        Self(in_registers!(_mm256_sad_epu8(self.0, _mm256_setzero_si256())))
    }

    #[inline(always)]
    fn differing(self, other: Self) -> u64 {
        (!in_registers!(_mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0, other.0))) as u32).into()
    }

    #[inline(always)]
    fn gather(line: &Window, shuffle: &ByteShuffle, index: usize) -> Self {
        let (low, high) = (shuffle.third(2 * index), shuffle.third(2 * index + 1));
        let indices = Self::load(&shuffle.indices[index * Self::BYTES..]).0;
        // SAFETY: the CPU has AVX2, and a third starts within a stripe, which leaves 16 bytes of the window.
        Self(unsafe {
            _mm256_shuffle_epi8(
                _mm256_loadu2_m128i(line.as_ptr().add(high).cast(), line.as_ptr().add(low).cast()),
                indices,
            )
        })
    }

    #[inline(always)]
    fn prepare(turn: &Turn) -> Self::Turn {
        [in_both_lanes(&turn.nibbles[0]), in_both_lanes(&turn.nibbles[1])]
    }

    #[inline(always)]
    fn turn(self, [low, high]: Self::Turn) -> Self {
        let nibble = Self::splat(0x0F);
        let (lows, highs) = (self.and(nibble).0, Self(in_registers!(_mm256_srli_epi16::<4>(self.0))).and(nibble).0);
        Self(in_registers!(_mm256_add_epi8(_mm256_shuffle_epi8(low, lows), _mm256_shuffle_epi8(high, highs))))
    }

    #[inline(always)]
    fn move_short(line: &Short, indices: &Short, turn: &Turn) -> Short {
        let (low, high, indices) = (in_both_lanes(line), in_both_lanes(&line[16..]), Self::load(indices).0);
        let moved = in_registers!({
            let is_high = _mm256_slli_epi16::<3>(indices);
            _mm256_blendv_epi8(_mm256_shuffle_epi8(low, indices), _mm256_shuffle_epi8(high, indices), is_high)
        });
        cast(Self(moved).turn(Self::prepare(turn)).0)
    }

    #[inline(always)]
    fn compress_word(word: Word, mask: u8) -> Word {
        shuffle_word(from_word(word), &WORD_SHUFFLES[0], mask)
    }

    #[inline(always)]
    fn expand_word(values: Word, mask: u8, filler: u8) -> Word {
        shuffle_word(cast([values, [filler; 8]]), &WORD_SHUFFLES[1], mask)
    }
}
