//! The vector steps with AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;
use fifteen_machine::kernel::Avx2;

use super::{Lanes, NibbleMap, PIECE, RANKED, Ranks};

impl Lanes for Avx2 {
    #[inline(always)]
    fn look_up(self, table: &[u8; 16], indices: &[u8; 16]) -> [u8; 16] {
        // SAFETY: `self` exists only if the processor has AVX2, and so SSSE3.
        cast(unsafe { _mm_shuffle_epi8(cast(*table), cast(*indices)) })
    }

    #[inline(always)]
    fn relabel(self, entries: &[u32; PIECE], map: &NibbleMap, out: &mut [u32; PIECE]) {
        let (vectors, mut results): ([__m256i; 2], [__m256i; 2]) = (cast(*entries), cast(*out));
        // SAFETY: `self` exists only if the processor has AVX2, and nothing here touches memory.
        unsafe {
            let nibble = _mm256_set1_epi8(15);
            let (low, high) = (_mm256_broadcastsi128_si256(cast(map.low)), _mm256_broadcastsi128_si256(cast(map.high)));
            for (result, vector) in results.iter_mut().zip(vectors) {
                let from_low = _mm256_shuffle_epi8(low, _mm256_and_si256(vector, nibble));
                let from_high = _mm256_shuffle_epi8(high, _mm256_and_si256(_mm256_srli_epi16(vector, 4), nibble));
                *result = _mm256_or_si256(from_low, from_high);
            }
        }
        *out = cast(results);
    }

    #[inline(always)]
    fn rank(self, entries: &[u32; RANKED], out: &mut Ranks) {
        // SAFETY: `self` exists only if the processor has AVX2, and nothing here touches memory.
        unsafe {
            // One vector for each byte of an entry. Each half of it has every other run of four entries.
            let by_byte =
                _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
            let mut runs: [__m256i; 4] = cast(*entries);
            for run in &mut runs {
                *run = _mm256_shuffle_epi8(*run, by_byte);
            }
            let (early_low, early_high) =
                (_mm256_unpacklo_epi32(runs[0], runs[1]), _mm256_unpackhi_epi32(runs[0], runs[1]));
            let (late_low, late_high) =
                (_mm256_unpacklo_epi32(runs[2], runs[3]), _mm256_unpackhi_epi32(runs[2], runs[3]));
            let bytes = [
                _mm256_unpacklo_epi64(early_low, late_low),
                _mm256_unpackhi_epi64(early_low, late_low),
                _mm256_unpacklo_epi64(early_high, late_high),
                _mm256_unpackhi_epi64(early_high, late_high),
            ];

            let nibble = _mm256_set1_epi8(15);
            let mut slots = [nibble; 8];
            for (index, byte) in bytes.into_iter().enumerate() {
                slots[2 * index] = _mm256_and_si256(byte, nibble);
                slots[2 * index + 1] = _mm256_and_si256(_mm256_srli_epi16(byte, 4), nibble);
            }
            // A true comparison is -1, so this takes off the earlier slots that are less.
            let mut digits = slots;
            for later in 1..8 {
                for earlier in 0..later {
                    digits[later] = _mm256_add_epi8(digits[later], _mm256_cmpgt_epi8(slots[later], slots[earlier]));
                }
            }

            // No product of a valid entry overflows its byte, so a 16-bit multiply serves for two. An invalid
            // entry may spill into its neighbour, but only into the later of the two.
            macro_rules! fold {
                ($high:expr, $radix:expr, $low:expr) => {
                    _mm256_add_epi8(_mm256_mullo_epi16($high, _mm256_set1_epi16($radix)), $low)
                };
            }
            let (first, second) = (fold!(digits[0], 9, digits[1]), fold!(digits[2], 7, digits[3]));
            let bits = fold!(fold!(digits[5], 4, digits[6]), 3, digits[7]);
            macro_rules! words {
                ($unpack:ident) => {{
                    let four_digits = _mm256_maddubs_epi16($unpack(first, second), _mm256_set1_epi16(56 | 1 << 8));
                    let fifth = $unpack(digits[4], _mm256_setzero_si256());
                    let words = _mm256_add_epi16(_mm256_mullo_epi16(four_digits, _mm256_set1_epi16(6)), fifth);
                    _mm256_permute4x64_epi64(words, 0b11_01_10_00)
                }};
            }
            out.words = cast([words!(_mm256_unpacklo_epi8), words!(_mm256_unpackhi_epi8)]);
            out.bits = cast(_mm256_permutevar8x32_epi32(bits, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
        }
    }

    #[inline(always)]
    fn set_telling(self, word: &mut u64, bit: u8, earlier: &mut u32) {
        // SAFETY: every x86-64 processor has these two instructions, and here they touch only registers and flags.
        unsafe {
            std::arch::asm!(
                "bts {word}, {bit}",
                "adc {earlier:e}, {earlier:e}",
                word = inout(reg) *word,
                bit = in(reg) u64::from(bit),
                earlier = inout(reg) *earlier,
                options(pure, nomem, nostack),
            );
        }
    }

    /// Left to itself, the compiler puts off all of a vector's tests to the end, and spills their words meanwhile.
    #[inline(always)]
    fn set_counting(self, word: &mut u64, bit: u8, repeats: &mut u64) {
        // SAFETY: every x86-64 processor has these two instructions, and here they touch only registers and flags.
        unsafe {
            std::arch::asm!(
                "bts {word}, {bit}",
                "adc {repeats}, 0",
                word = inout(reg) *word,
                bit = in(reg) u64::from(bit),
                repeats = inout(reg) *repeats,
                options(pure, nomem, nostack),
            );
        }
    }
}
