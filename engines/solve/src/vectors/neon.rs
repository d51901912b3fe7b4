//! The operations in NEON.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::cast;
use fifteen_machine::kernel::Neon;

use super::simd::{BYTE_INDICES, Bytes, LIST, LISTS_AT_ONCE, Numeral, Simd};

impl Simd for Neon {
    #[inline(always)]
    fn shuffle(self, table: Bytes, indices: Bytes) -> Bytes {
        let mut result = Bytes::default();
        // SAFETY: `self` exists only where the processor has NEON, and each array is sixteen bytes long.
        unsafe { vst1q_u8(result.as_mut_ptr(), vqtbl1q_u8(vld1q_u8(table.as_ptr()), vld1q_u8(indices.as_ptr()))) };
        result
    }

    #[inline(always)]
    fn number(self, lists: &mut [[u64; LISTS_AT_ONCE]], numeral: &Numeral) {
        // SAFETY: `self` exists only where the processor has NEON.
        unsafe { number(lists, numeral) }
    }
}

#[target_feature(enable = "neon")]
fn number(lists: &mut [[u64; LISTS_AT_ONCE]], numeral: &Numeral) {
    let each_list = |value: u64| vreinterpretq_u8_u64(vdupq_n_u64(value));
    let (mask, indices) = (each_list(numeral.lehmer_mask), each_list(BYTE_INDICES));
    let digit_weights = each_list(cast(numeral.digit_weights));
    let pair_weights = vreinterpretq_u16_u8(each_list(cast(numeral.pair_weights)));
    let half_weights = vreinterpretq_u32_u8(each_list(cast(numeral.half_weights)));
    for pair in lists.as_flattened_mut().as_chunks_mut::<2>().0 {
        let mut earlier = vcombine_u64(vcreate_u64(pair[0]), vcreate_u64(pair[1]));
        let values = vreinterpretq_u8_u64(earlier);
        let mut digits = vandq_u8(vsubq_u8(values, indices), mask);
        for _ in 1..LIST {
            earlier = vshlq_n_u64::<8>(earlier);
            digits = vsubq_u8(digits, vcgtq_u8(vreinterpretq_u8_u64(earlier), values));
        }
        let halves = vpaddlq_u16(vmulq_u16(vpaddlq_u8(vmulq_u8(digits, digit_weights)), pair_weights));
        let numbers = vpaddlq_u32(vmulq_u32(halves, half_weights));
        *pair = [vgetq_lane_u64::<0>(numbers), vgetq_lane_u64::<1>(numbers)];
    }
}
