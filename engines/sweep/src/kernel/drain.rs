//! From a matrix with few bits to a list.

use bytemuck::Zeroable;

use super::stripe::differing;
use super::vector::Vector;
use crate::block::{BIT_BITS, BYTE_BITS, Bit, Matrix};
use crate::plan::Shape;
use crate::plan::shape::{BUCKET_LINES, STRIPE_BYTES};

const WORD_BYTES: usize = size_of::<u64>();
const WORDS: usize = Matrix::BYTES / WORD_BYTES;

/// A matrix that is being added up, which knows where its bits are.
#[derive(Clone, Copy, Zeroable)]
pub struct Sum {
    pub matrix: Matrix,
    /// A byte for each word of the matrix. It is not zero if the word is not.
    touched: [u8; WORDS + 64],
    /// Working space, for the touched words of one bucket.
    words: [u16; BUCKET_LINES * STRIPE_BYTES / WORD_BYTES + 64],
}

impl Sum {
    /// Says whether the bit is new.
    #[inline(always)]
    pub fn add(&mut self, bit: Bit) -> bool {
        let is_new = !self.matrix.has(bit);
        self.matrix.set(bit);
        self.touched[bit.offset() / WORD_BYTES] = 1;
        is_new
    }

    /// Finds the bits that were set in the matrix directly.
    pub fn survey(&mut self, shape: &Shape) {
        let words = self.matrix.0[..shape.matrix_bytes()].as_chunks::<WORD_BYTES>().0;
        self.touched.iter_mut().zip(words).for_each(|(touched, word)| *touched = u8::from(*word != [0; WORD_BYTES]));
    }

    /// Notes that the matrix has been emptied.
    #[inline(always)]
    pub fn forget(&mut self, shape: &Shape) {
        self.touched[..shape.matrix_bytes().div_ceil(WORD_BYTES)].fill(0);
    }
}

#[inline(always)]
pub fn drain<V: Vector>(shape: &Shape, sum: &mut Sum, list: &mut [u16]) -> u32 {
    let (ends, entries) = list.split_at_mut(shape.buckets());
    let matrix: &mut [u64; WORDS] = bytemuck::cast_mut(&mut sum.matrix);
    let line_words = shape.line_bytes / WORD_BYTES;
    // A product with this and a shift divide any word's number in a bucket by the words of a line.
    let reciprocal = (1_usize << 20).div_ceil(line_words);
    let line_gap = (1 << (BYTE_BITS + BIT_BITS)) - line_words * 64;
    let (bucket_words, mut length) = (BUCKET_LINES * line_words, 0);
    for (bucket, end) in ends.iter_mut().enumerate() {
        let (first, mut found) = (bucket * bucket_words, 0);
        let words = bucket_words.min(shape.lines * line_words - first);
        for at in (0..words).step_by(64) {
            let mask = differing::<V>(&sum.touched[first + at..][..64], V::splat(0));
            let mask = if words - at < 64 { mask % (1 << (words - at)) } else { mask };
            found += V::list_bits(mask, at as u16, &mut sum.words[found..]);
        }
        for &word in &sum.words[..found] {
            let word = usize::from(word);
            let entry = word * 64 + ((word * reciprocal) >> 20) * line_gap;
            let bits = std::mem::take(&mut matrix[(first + word) % WORDS]);
            length += V::list_bits(bits, entry as u16, &mut entries[length..]);
        }
        *end = length as u16;
    }
    sum.forget(shape);
    length as u32
}
