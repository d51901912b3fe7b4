//! The vector steps with AVX-512, which relabels a piece in one register and counts a bitmap quickly.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;
use fifteen_machine::kernel::{Avx512, Instructions};

use super::{Lanes, NibbleMap, PIECE, RANKED, Ranks};

impl Lanes for Avx512 {
    #[inline(always)]
    fn look_up(self, table: &[u8; 16], indices: &[u8; 16]) -> [u8; 16] {
        self.narrow().look_up(table, indices)
    }

    #[inline(always)]
    fn relabel(self, entries: &[u32; PIECE], map: &NibbleMap, out: &mut [u32; PIECE]) {
        let entries: __m512i = cast(*entries);
        // SAFETY: `self` exists only if the processor has these features, and nothing here touches memory.
        *out = cast(unsafe {
            // A permutation reads six bits of each index, and four copies of the map make the upper two moot.
            let from_low = _mm512_permutexvar_epi8(entries, _mm512_broadcast_i32x4(cast(map.low)));
            let high_nibbles = _mm512_srli_epi16::<4>(entries);
            _mm512_or_si512(from_low, _mm512_permutexvar_epi8(high_nibbles, _mm512_broadcast_i32x4(cast(map.high))))
        });
    }

    /// Wider comparisons go through mask registers, and were no faster on Zen 4.
    #[inline(always)]
    fn rank(self, entries: &[u32; RANKED], out: &mut Ranks) {
        self.narrow().rank(entries, out);
    }

    #[inline(always)]
    fn pack(self, entries: &[u32; RANKED], kept: u32, out: &mut [u32; RANKED]) -> usize {
        let mut count = 0;
        for (half, vector) in cast::<_, [__m512i; 2]>(*entries).into_iter().enumerate() {
            let kept = (kept >> (PIECE * half)) as u16;
            // SAFETY: as above.
            let packed: [u32; PIECE] = cast(unsafe { _mm512_maskz_compress_epi32(kept, vector) });
            out[count..][..PIECE].copy_from_slice(&packed);
            count += kept.count_ones() as usize;
        }
        count
    }

    #[inline(always)]
    fn set_telling(self, word: &mut u64, bit: u8, earlier: &mut u32) {
        self.narrow().set_telling(word, bit, earlier);
    }

    #[inline(always)]
    fn set_counting(self, word: &mut u64, bit: u8, repeats: &mut u64) {
        self.narrow().set_counting(word, bit, repeats);
    }
}
