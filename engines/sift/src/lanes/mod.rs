//! The vector steps of sifting. The trait's own bodies are the plain twins.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use fifteen_machine::kernel::{Instructions, Plain};
use fifteen_shared::Cell;

use crate::shape::{RANK_BITS, RANKED, RANKS, doors_in};
use crate::words::{Ranks, TAKEN, Word};

/// Entries are multiplied this many at a time.
pub(crate) const PIECE: usize = 8;
pub(crate) const RANKED_PIECE: usize = 16;

pub(crate) type RankedPiece = [[u8; RANKED]; RANKED_PIECE];

/// Keys are hashed, and values kept or dropped, this many at a time.
pub(crate) const BATCH: usize = 16;

/// Ranked keys are given their slots, and settled, this many at a time.
pub(crate) const OCTET: usize = 8;

/// The mark of a value that [`Lanes::keep`] drops.
pub(crate) const DROP: u16 = u16::MAX;

/// Arbitrary odd factors for each two bytes of a key.
#[cfg(target_arch = "x86_64")]
const FACTORS: [u16; 16] = [
    0x6a09, 0xbb67, 0x3c6f, 0xa54f, 0x510f, 0x9b05, 0x1f83, 0x5be1, 0xcbbb, 0x629b, 0x9159, 0x152f, 0x6733, 0x8eb5,
    0xdb0d, 0x47b5,
];

#[cfg(target_arch = "x86_64")]
const SLOT_FACTORS: [u16; 4] = [FACTORS[0], FACTORS[1], FACTORS[2], FACTORS[3]];

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// `K` is the size of a key.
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

    /// Writes a word's targets as it acts on the ranked entries that it sends into one coset. `ranks` has the rank of
    /// each cell that the coset leaves free, and [`TAKEN`] for the others. The targets of other ranks may be spoilt.
    #[inline(always)]
    fn rank(self, word: &Word, ranks: &Ranks, [cells_out, ranks_out, _]: &mut [[Cell; RANKS]; 3]) {
        let targets = word.targets[..2].as_flattened().iter().map(|&cell| (cell, ranks[usize::from(cell)]));
        ranks_out[RANKS - 1] = RANKS as u8 - 1;
        for (found, target) in targets.filter(|&(_, rank)| rank != TAKEN).enumerate() {
            (cells_out[found], ranks_out[found]) = target;
        }
    }

    /// [`multiply`](Self::multiply) for ranked entries and a ranked word.
    #[inline(always)]
    fn multiply_ranked(self, word: &Word, entries: &RankedPiece, count: usize, out: &mut RankedPiece) -> usize {
        let (target, mut made) = (|rank: u8| word.targets[1][usize::from(rank)], 0);
        for entry in &entries[..count] {
            let product = entry.map(|ranks| target(ranks >> 4) << 4 | target(ranks & 15));
            out[made] = (u64::from_le_bytes(product) & RANK_BITS).to_le_bytes();
            made += usize::from(leads_on(word, entry));
        }
        made
    }

    /// One of so many slots for each ranked key. Each kernel may have its own hash, since no count depends on it.
    #[inline(always)]
    fn slots_of(self, keys: &[u64; OCTET], slots: u32) -> [u64; OCTET] {
        keys.map(|key| ((key.wrapping_mul(GOLDEN) >> 32) * u64::from(slots)) >> 32)
    }

    /// Given what each key `found` in its slot, returns how many found zero, and how many another key. Writes those,
    /// plus one, from the start of `out`, whose rest may be spoilt.
    #[inline(always)]
    fn settle(self, keys: &[u64; OCTET], found: &[u64; OCTET], out: &mut [u64; OCTET]) -> (usize, usize) {
        let (mut new, mut waiting) = (0, 0);
        for (&key, &found) in keys.iter().zip(found) {
            out[waiting] = key.wrapping_add(1);
            new += usize::from(found == 0);
            waiting += usize::from((found != 0) & (found != key));
        }
        (new, waiting)
    }

    /// A hash of `bits` bits for each key, which may also be the kernel's own.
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
