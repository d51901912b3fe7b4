//! The plain back end, for any CPU: a vector is a third of a piece.

use std::array;

use bytemuck::{Pod, Zeroable};
use fifteen_machine::kernel::Plain;

use super::Backend;
use super::stripe::Window;
use super::vector::{Short, Vector, WORD_SHUFFLES, Word};
use crate::shuffle::{ByteShuffle, THIRD_BYTES, Turn};

impl Backend for Plain {
    fn kernels(self) -> super::Kernels {
        kernels!(Bytes, 4)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Bytes([u8; THIRD_BYTES]);

impl Bytes {
    #[inline(always)]
    fn by_word(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let [left, right]: [[u64; 2]; 2] = bytemuck::cast([self.0, other.0]);
        Self(bytemuck::cast([combine(left[0], right[0]), combine(left[1], right[1])]))
    }
}

#[inline(always)]
fn turned(byte: u8, [low, high]: &[[u8; 16]; 2]) -> u8 {
    low[usize::from(byte % 16)] | high[usize::from(byte / 16)]
}

impl Vector for Bytes {
    type Turn = [[u8; 16]; 2];

    fn splat(byte: u8) -> Self {
        Self([byte; Self::BYTES])
    }

    fn or(self, other: Self) -> Self {
        self.by_word(other, |left, right| left | right)
    }

    fn and(self, other: Self) -> Self {
        self.by_word(other, |left, right| left & right)
    }

    fn add(self, other: Self) -> Self {
        self.by_word(other, |left, right| left + right)
    }

    fn ones(self) -> Self {
        self.by_word(self, |word, _| word.count_ones().into())
    }

    fn widen(self) -> Self {
        self
    }

    fn differing(self, other: Self) -> u64 {
        (0..Self::BYTES).fold(0, |mask, byte| mask | u64::from(self.0[byte] != other.0[byte]) << byte)
    }

    fn gather(line: &Window, shuffle: &ByteShuffle, index: usize) -> Self {
        let third = Self::load(&line[shuffle.third(index)..]).0;
        let indices = Self::load(&shuffle.indices[index * Self::BYTES..]).0;
        Self(indices.map(|from| if from < 0x80 { third[usize::from(from) % Self::BYTES] } else { 0 }))
    }

    fn prepare(turn: &Turn) -> Self::Turn {
        turn.nibbles
    }

    fn turn(self, turn: Self::Turn) -> Self {
        Self(self.0.map(|byte| turned(byte, &turn)))
    }

    fn move_short(line: &Short, indices: &Short, turn: &Turn) -> Short {
        indices.map(|from| line.get(usize::from(from)).map_or(0, |&byte| turned(byte, &turn.nibbles)))
    }

    fn compress_word(word: Word, mask: u8) -> Word {
        WORD_SHUFFLES[0][usize::from(mask)].map(|from| word[usize::from(from) % word.len()])
    }

    fn expand_word(values: Word, mask: u8, filler: u8) -> Word {
        let shuffle = WORD_SHUFFLES[1][usize::from(mask)];
        array::from_fn(|byte| values.get(usize::from(shuffle[byte])).copied().unwrap_or(filler))
    }
}
