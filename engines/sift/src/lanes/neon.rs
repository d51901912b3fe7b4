//! The vector steps with NEON, whose table look-up holds a whole word.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::cast;
use fifteen_machine::kernel::Neon;

use super::{Lanes, PIECE, leads_on};
use crate::shape::CELL_BITS;
use crate::words::Word;

impl Lanes for Neon {
    #[inline(always)]
    fn multiply<const K: usize, const CELLS: usize>(
        self,
        word: &Word,
        entries: &[[u8; K]; PIECE],
        count: usize,
        out: &mut [[u8; K]; PIECE],
    ) -> usize {
        let targets = uint8x16x3_t(cast(word.targets[0]), cast(word.targets[1]), cast(word.targets[2]));
        let mut made = 0;
        for (index, entry) in entries.iter().enumerate() {
            for (product, cells) in out[made].as_chunks_mut::<16>().0.iter_mut().zip(entry.as_chunks::<16>().0) {
                // SAFETY: `self` exists only if the processor has NEON, and nothing here touches memory.
                *product = cast(unsafe { vqtbl3q_u8(targets, vandq_u8(cast(*cells), vdupq_n_u8(CELL_BITS))) });
            }
            made += usize::from(leads_on(word, entry) & (index < count));
        }
        made
    }
}
