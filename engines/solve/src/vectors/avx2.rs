//! The operations in AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;
use fifteen_machine::kernel::Avx2;

use super::simd::{BYTE_INDICES, Bytes, LIST, LISTS_AT_ONCE, Numeral, Simd};

impl Simd for Avx2 {
    #[inline(always)]
    fn shuffle(self, table: Bytes, indices: Bytes) -> Bytes {
        // SAFETY: `self` exists only where the processor has AVX2, which includes SSSE3.
        cast(unsafe { _mm_shuffle_epi8(cast(table), cast(indices)) })
    }

    #[inline(always)]
    fn number(self, lists: &mut [[u64; LISTS_AT_ONCE]], numeral: &Numeral) {
        // SAFETY: `self` exists only where the processor has AVX2.
        unsafe { number(lists, numeral) }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn number(lists: &mut [[u64; LISTS_AT_ONCE]], numeral: &Numeral) {
    let each_list = |value: u64| _mm256_set1_epi64x(value as i64);
    let (mask, indices) = (each_list(numeral.lehmer_mask), each_list(BYTE_INDICES));
    let (digit_weights, pair_weights) = (each_list(cast(numeral.digit_weights)), each_list(cast(numeral.pair_weights)));
    let [low_weight, high_weight] = numeral.half_weights.map(|weight| each_list(weight.into()));
    for lists in lists {
        let values: __m256i = cast(*lists);
        let mut digits = _mm256_and_si256(_mm256_sub_epi8(values, indices), mask);
        let mut earlier = values;
        for _ in 1..LIST {
            earlier = _mm256_slli_epi64::<8>(earlier);
            digits = _mm256_sub_epi8(digits, _mm256_cmpgt_epi8(earlier, values));
        }
        let halves = _mm256_madd_epi16(_mm256_maddubs_epi16(digits, digit_weights), pair_weights);
        let high = _mm256_mul_epu32(_mm256_srli_epi64::<32>(halves), high_weight);
        *lists = cast(_mm256_add_epi64(_mm256_mul_epu32(halves, low_weight), high));
    }
}
