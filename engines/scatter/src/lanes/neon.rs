//! The vector steps with NEON.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::cast;
use fifteen_machine::kernel::Neon;

use super::{Lanes, NibbleMap, PIECE, RANKED, Ranks};

impl Lanes for Neon {
    #[inline(always)]
    fn look_up(self, table: &[u8; 16], indices: &[u8; 16]) -> [u8; 16] {
        // SAFETY: `self` exists only if the processor has NEON.
        cast(unsafe { vqtbl1q_u8(cast(*table), cast(*indices)) })
    }

    #[inline(always)]
    fn relabel(self, entries: &[u32; PIECE], map: &NibbleMap, out: &mut [u32; PIECE]) {
        let mut vectors: [uint8x16_t; 4] = cast(*entries);
        for vector in &mut vectors {
            // SAFETY: `self` exists only if the processor has NEON, and nothing here touches memory.
            *vector = unsafe {
                let from_low = vqtbl1q_u8(cast(map.low), vandq_u8(*vector, vdupq_n_u8(15)));
                vorrq_u8(from_low, vqtbl1q_u8(cast(map.high), vshrq_n_u8(*vector, 4)))
            };
        }
        *out = cast(vectors);
    }

    #[inline(always)]
    fn rank(self, entries: &[u32; RANKED], out: &mut Ranks) {
        for (half, sixteen) in entries.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: `self` exists only if the processor has NEON, and the one load reads the 64 bytes of `sixteen`.
            let (words, bits) = unsafe {
                let bytes = vld4q_u8(sixteen.as_ptr().cast());
                let mut slots = [bytes.0; 8];
                for (index, byte) in [bytes.0, bytes.1, bytes.2, bytes.3].into_iter().enumerate() {
                    slots[2 * index] = vandq_u8(byte, vdupq_n_u8(15));
                    slots[2 * index + 1] = vshrq_n_u8(byte, 4);
                }
                // A true comparison is -1, so this takes off the earlier slots that are less.
                let mut digits = slots;
                for later in 1..8 {
                    for earlier in 0..later {
                        digits[later] = vaddq_u8(digits[later], vcgtq_u8(slots[later], slots[earlier]));
                    }
                }
                let fold = |high, radix, low| vmlaq_u8(low, high, vdupq_n_u8(radix));
                let (first, second) = (fold(digits[0], 9, digits[1]), fold(digits[2], 7, digits[3]));
                let words = |part: &dyn Fn(uint8x16_t) -> uint8x8_t| {
                    let last_three = vmlal_u8(vmovl_u8(part(digits[4])), part(second), vdup_n_u8(6));
                    vmlaq_n_u16(last_three, vmovl_u8(part(first)), 336)
                };
                (
                    [words(&|all| vget_low_u8(all)), words(&|all| vget_high_u8(all))],
                    fold(fold(digits[5], 4, digits[6]), 3, digits[7]),
                )
            };
            out.words.as_chunks_mut::<16>().0[half] = cast(words);
            out.bits.as_chunks_mut::<16>().0[half] = cast(bits);
        }
    }
}
