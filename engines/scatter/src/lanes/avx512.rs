//! The vector steps with AVX-512, which relabels a piece in one register and counts a bitmap quickly.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;
use fifteen_machine::Kernel;

use super::avx2::Avx2;
use super::{Lanes, NibbleMap, PIECE, RANKED, Ranks};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx512(Avx2);

impl Avx512 {
    pub fn new() -> Option<Self> {
        Avx2::new().filter(|_| Kernel::Avx512.is_available()).map(Self)
    }
}

impl Lanes for Avx512 {
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vpopcntdq,bmi1,bmi2,popcnt")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `self` exists only if the processor has these features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], indices: &[u8; 16]) -> [u8; 16] {
        self.0.look_up(table, indices)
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
        self.0.rank(entries, out);
    }

    #[inline(always)]
    fn set_counting(self, word: &mut u64, bit: u8, repeats: &mut u64) {
        self.0.set_counting(word, bit, repeats);
    }
}
