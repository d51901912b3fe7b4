//! The two x86 back ends. In both a row is one 256-bit register. AVX-512 adds more registers, and instructions that
//! transpose a square of bits or count a word at one stroke.

use std::arch::x86_64::*;

use fifteen_machine::kernel::{Avx2, Avx512};

use super::generic::{self, Group, Vector};
use super::{Backend, Kernels, Prefetcher, Row, Turn, Union};
use crate::plan::Shape;

/// The kernels on a vector, compiled with the features that its methods use. The set must vouch for each of them.
macro_rules! backend {
    ($set:ty, $vector:ty, $features:literal) => {
        impl Backend for $set {
            fn kernels(self) -> Kernels {
                #[target_feature(enable = $features)]
                fn turn(shape: &Shape, turn: &Turn, sum: &mut [Row], ahead: &mut Prefetcher) -> u32 {
                    generic::turn::<$vector>(shape, turn, sum, ahead)
                }

                #[target_feature(enable = $features)]
                fn gather(shape: &Shape, union: Union, ahead: &mut Prefetcher) -> u32 {
                    generic::gather::<$vector>(shape, union, ahead)
                }

                #[target_feature(enable = $features)]
                fn drain(shape: &Shape, matrix: &mut [Row], list: &mut [u16]) -> usize {
                    generic::drain::<$vector>(shape, matrix, list)
                }

                Kernels { turn, gather, drain }
            }
        }
    };
}

backend!(Avx2, Register<false>, "avx2,bmi1,bmi2,popcnt");
backend!(Avx512, Register<true>, "avx512bw,avx512vl,avx512vpopcntdq,gfni,bmi1,bmi2,popcnt");

/// Private, so that its methods run only inside the kernels above.
#[derive(Clone, Copy)]
struct Register<const AVX512: bool>(__m256i);

/// Calls intrinsics that touch no memory.
macro_rules! in_registers {
    ($call:expr) => {
        // SAFETY: a `Register` is used only by its own kernels, whose callers have checked for their features.
        unsafe { $call }
    };
}

impl<const AVX512: bool> Register<AVX512> {
    /// The set bits of each byte.
    #[inline(always)]
    fn byte_counts(self) -> Self {
        let nibble = Self::splat(0x0F);
        let (low, high) = (self.and(nibble).0, self.shift_right::<4>().and(nibble).0);
        Self(in_registers!({
            let table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
            _mm256_add_epi8(_mm256_shuffle_epi8(table, low), _mm256_shuffle_epi8(table, high))
        }))
    }

    /// The sum and the carry of three bits, in each position.
    #[inline(always)]
    fn full_add(self, second: Self, third: Self) -> (Self, Self) {
        let either = second.xor(third);
        (self.xor(either), second.and(third).or(self.and(either)))
    }
}

impl<const AVX512: bool> Vector for Register<AVX512> {
    const TOUCHES: bool = !AVX512;

    #[inline(always)]
    fn load(row: &Row) -> Self {
        Self(bytemuck::cast(*row))
    }

    #[inline(always)]
    fn store(self, row: &mut Row) {
        *row = bytemuck::cast(self.0);
    }

    #[inline(always)]
    fn stream(self, row: &mut Row) {
        // SAFETY: the CPU has AVX2, a `Row` is 32 aligned bytes, and the kernel fences before it returns.
        unsafe { _mm256_stream_si256(std::ptr::from_mut(row).cast(), self.0) }
    }

    #[inline(always)]
    fn end_streaming() {
        in_registers!(_mm_sfence());
    }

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
    fn xor(self, other: Self) -> Self {
        Self(in_registers!(_mm256_xor_si256(self.0, other.0)))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(in_registers!(_mm256_add_epi64(self.0, other.0)))
    }

    #[inline(always)]
    fn shift_left<const BITS: i32>(self) -> Self {
        Self(in_registers!(_mm256_slli_epi64::<BITS>(self.0)))
    }

    #[inline(always)]
    fn shift_right<const BITS: i32>(self) -> Self {
        Self(in_registers!(_mm256_srli_epi64::<BITS>(self.0)))
    }

    #[inline(always)]
    fn flip_lanes(self) -> Self {
        Self(in_registers!(_mm256_permute2x128_si256::<1>(self.0, self.0)))
    }

    #[inline(always)]
    fn zip_low(self, other: Self) -> Self {
        Self(in_registers!(_mm256_unpacklo_epi8(self.0, other.0)))
    }

    #[inline(always)]
    fn zip_high(self, other: Self) -> Self {
        Self(in_registers!(_mm256_unpackhi_epi8(self.0, other.0)))
    }

    /// With AVX-512, shuffles bring each square into one word, and a GF(2) product with the identity transposes it.
    #[inline(always)]
    fn transpose_squares(group: Group<Self>) -> Group<Self> {
        if !AVX512 {
            return generic::exchange_bits(group);
        }
        // The instruction takes a matrix's rows from the last byte to the first.
        let [a, b, c, d, e, f, g, h] = group;
        let mut squares = generic::interleave(generic::interleave(generic::interleave([h, g, f, e, d, c, b, a])));
        for square in &mut squares {
            let identity = in_registers!(_mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64));
            square.0 = in_registers!(_mm256_gf2p8affine_epi64_epi8::<0>(identity, square.0));
        }
        squares
    }

    #[inline(always)]
    fn column(vector: usize, byte: usize) -> usize {
        if AVX512 { 16 * vector + byte } else { 8 * byte + vector }
    }

    #[inline(always)]
    fn count(group: Group<Self>) -> Self {
        if AVX512 {
            let mut sum = Self::splat(0);
            for row in group {
                sum = sum.add(Self(in_registers!(_mm256_popcnt_epi64(row.0))));
            }
            return sum;
        }
        // Adders reduce seven of the vectors to three planes of bits. No byte of the sum passes 64, so adding whole
        // words carries nothing between them.
        let (ones, first) = group[0].full_add(group[1], group[2]);
        let (ones, second) = ones.full_add(group[3], group[4]);
        let (ones, third) = ones.full_add(group[5], group[6]);
        let (twos, fours) = first.full_add(second, third);
        let sum = fours.byte_counts();
        let sum = sum.add(sum).add(twos.byte_counts());
        let sum = sum.add(sum).add(ones.byte_counts()).add(group[7].byte_counts());
        Self(in_registers!(_mm256_sad_epu8(sum.0, _mm256_setzero_si256())))
    }

    #[inline(always)]
    fn nonzero_words(self) -> u32 {
        let zero =
            in_registers!(_mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(self.0, _mm256_setzero_si256()))));
        zero as u32 ^ 0b1111
    }
}
