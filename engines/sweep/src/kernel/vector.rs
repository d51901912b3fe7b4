//! What a back end provides.

use bytemuck::Pod;

use super::stripe::{Masks, Packed, Window};
use crate::shuffle::{ByteShuffle, Turn};

/// A line of a block that is not of full size has at most this many bytes.
pub const SHORT_BYTES: usize = 32;

pub type Short = [u8; SHORT_BYTES];
pub type Word = [u8; 8];

pub trait Vector: Pod {
    const BYTES: usize = size_of::<Self>();
    /// A [`Turn`] in registers.
    type Turn: Copy;

    /// These two use the first bytes of a slice.
    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        bytemuck::pod_read_unaligned(&bytes[..Self::BYTES])
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8]) {
        bytes[..Self::BYTES].copy_from_slice(bytemuck::bytes_of(&self));
    }

    fn splat(byte: u8) -> Self;
    fn or(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    /// Adds words of 64 bits.
    fn add(self, other: Self) -> Self;
    /// Counts of the set bits. Up to 31 of these may be added before they are [widened](Self::widen).
    fn ones(self) -> Self;
    /// Adds up those counts within each word.
    fn widen(self) -> Self;
    /// A bit for each byte that differs from the other vector's.
    fn differing(self, other: Self) -> u64;

    /// The vector with this index in a shuffled line of full size. It is zero past the end of the line.
    fn gather(line: &Window, shuffle: &ByteShuffle, index: usize) -> Self;
    fn prepare(turn: &Turn) -> Self::Turn;
    fn turn(self, turn: Self::Turn) -> Self;
    /// A whole short line, shuffled and turned, and zero past its end.
    fn move_short(line: &Short, indices: &Short, turn: &Turn) -> Short;

    /// The bytes that a mask has, and then anything.
    fn compress_word(word: Word, mask: u8) -> Word;
    /// The reverse, with the filler in the other bytes.
    fn expand_word(values: Word, mask: u8, filler: u8) -> Word;

    /// Writes `first` plus the number of each set bit, and perhaps some rubbish after them. Returns how many there are.
    #[inline(always)]
    fn list_bits(mut bits: u64, first: u16, list: &mut [u16]) -> usize {
        // Writing a few whether or not they are there saves a branch that cannot be predicted.
        const AT_ONCE: usize = 3;
        let (count, mut written) = (bits.count_ones() as usize, 0);
        loop {
            for entry in &mut list[written..written + AT_ONCE] {
                *entry = first + bits.trailing_zeros() as u16;
                bits &= bits.wrapping_sub(1);
            }
            written += AT_ONCE;
            if bits == 0 {
                return count;
            }
        }
    }

    /// Writes the masks that are not zero, and then the bytes that they have.
    ///
    /// # Safety
    /// `words` must have a bit for just those masks, and `out` room for all that and 64 bytes more, which may be spoilt.
    #[inline(always)]
    unsafe fn compress(stripe: &Window, masks: &Masks, words: [u64; 2], out: &mut [u8]) {
        // SAFETY: the caller has promised the same.
        unsafe { super::stripe::compress_by_words::<Self>(stripe, masks, words, out) }
    }

    /// The reverse. `words` is taken to have no bit past a stripe's last word.
    #[inline(always)]
    fn expand(packed: &Packed, words: [u64; 2], filler: u8, out: &mut Window) {
        super::stripe::expand_by_words::<Self>(packed, words, filler, out);
    }
}

/// The sum of a vector's words.
#[inline(always)]
pub fn total<V: Vector>(vector: V) -> u64 {
    let mut words = [0_u64; 8];
    vector.store(bytemuck::cast_slice_mut(&mut words));
    words.iter().sum()
}

/// For each mask, the shuffle that compresses a word; and the one that expands it, with 8 for the filler. A spare
/// word ends each table, so that any shuffle can be loaded with the next.
pub const WORD_SHUFFLES: &[[Word; 257]; 2] = &{
    let (mut tables, mut mask) = ([[[8; 8]; 257]; 2], 0);
    while mask < 256 {
        let (mut byte, mut kept) = (0, 0);
        while byte < 8 {
            if mask >> byte & 1 == 1 {
                (tables[0][mask][kept], tables[1][mask][byte]) = (byte as u8, kept as u8);
                kept += 1;
            }
            byte += 1;
        }
        mask += 1;
    }
    tables
};
