//! The vector steps of sifting. The trait's own bodies are the plain twins.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use fifteen_machine::kernel::{Instructions, Plain};

use crate::shape::doors_in;
use crate::words::Word;

/// Entries are multiplied this many at a time.
pub(crate) const PIECE: usize = 8;

/// Keys are hashed, and values kept or dropped, this many at a time.
pub(crate) const BATCH: usize = 16;

/// The mark of a value that [`Lanes::keep`] drops.
pub(crate) const DROP: u16 = u16::MAX;

/// Arbitrary odd factors for each two bytes of a key.
#[cfg(target_arch = "x86_64")]
const FACTORS: [u16; 16] = [
    0x6a09, 0xbb67, 0x3c6f, 0xa54f, 0x510f, 0x9b05, 0x1f83, 0x5be1, 0xcbbb, 0x629b, 0x9159, 0x152f, 0x6733, 0x8eb5,
    0xdb0d, 0x47b5,
];

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// `K` is the size of a key, 16 or 32 bytes.
pub(crate) trait Lanes: Instructions {
    /// Sends the first `count` entries through a word, but for those that it would lead nearer the goal. Writes the
    /// products from the start of `out`, whose rest may be spoilt, and returns their number. The board has at most
    /// `CELLS` cells.
    #[inline(always)]
    fn multiply<const K: usize, const CELLS: usize>(
        self,
        word: &Word,
        entries: &[[u8; K]; PIECE],
        count: usize,
        out: &mut [[u8; K]; PIECE],
    ) -> usize {
        let mut made = 0;
        for entry in &entries[..count] {
            out[made] = entry.map(|cell| word.target(cell));
            made += usize::from(leads_on(word, entry));
        }
        made
    }

    /// A hash of `bits` bits for each key. Each kernel may have its own, since no count depends on it.
    #[inline(always)]
    fn hash<const K: usize>(self, keys: &[[u8; K]; BATCH], bits: u32) -> [u32; BATCH] {
        let mix = |state: u64, part: &[u8; 8]| (state.rotate_left(29) ^ u64::from_le_bytes(*part)).wrapping_mul(GOLDEN);
        std::array::from_fn(|index| (keys[index].as_chunks().0.iter().fold(0, mix) >> (64 - bits)) as u32)
    }

    /// [`DROP`] if the keys are equal, and anything else if not.
    #[inline(always)]
    fn compare<const K: usize>(self, key: &[u8; K], other: &[u8; K]) -> u16 {
        if key == other { DROP } else { 0 }
    }

    /// Writes the values whose mark is not [`DROP`] from the start of `out`, and returns their number.
    #[inline(always)]
    fn keep(self, values: &[u32; BATCH], marks: &[u16; BATCH], out: &mut [u32; BATCH]) -> usize {
        let mut kept = 0;
        for (&value, &mark) in values.iter().zip(marks) {
            out[kept] = value;
            kept += usize::from(mark != DROP);
        }
        kept
    }
}

impl Lanes for Plain {}

/// Whether none of a word's first moves is a door of the entry.
#[inline(always)]
pub(crate) fn leads_on<const K: usize>(word: &Word, entry: &[u8; K]) -> bool {
    doors_in(entry) & word.first_moves == 0
}
