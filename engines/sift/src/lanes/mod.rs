//! The vector steps of sifting. The trait's own bodies are the plain twins.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use fifteen_cosets::{STOPS, STOPS_OF_A_COLOUR};
use fifteen_machine::kernel::{Instructions, Plain};
use fifteen_shared::Cell;

use crate::classes::{Arrival, Meeting};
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

/// One of the hashes that a ranked key tries in turn: a 32-bit digest of the key, times a factor, plus a term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Hash {
    factor: u32,
    term: u32,
}

impl Hash {
    pub const FIRST: Self = Self { factor: (GOLDEN >> 32) as u32, term: 0 };

    /// A step of a congruential generator with a full period, so that a key would come to every slot.
    #[inline(always)]
    pub fn next(self) -> Self {
        const FACTOR: u32 = 0x915f_77f5;
        Self {
            factor: self.factor.wrapping_mul(FACTOR),
            term: self.term.wrapping_mul(FACTOR).wrapping_add(Self::FIRST.factor),
        }
    }
}

/// The bits of a ranked key that hold its stop, and those that number the stop within its colour.
const STOP_BITS: u64 = STOPS as u64 - 1;
const NUMBER_BITS: u64 = STOPS_OF_A_COLOUR as u64 - 1;

/// Where [`Lanes::settle`] writes. Each list is written from its start, and its rest may be spoilt.
pub(crate) struct Settled<'a> {
    /// The keys that found another class.
    pub keys: &'a mut [u64; OCTET],
    /// Those that found their own class at another stop. Its slot numbers the class.
    pub meetings: &'a mut [Meeting; OCTET],
    /// A key that found an empty slot adds one to the byte that its stop's number picks, in the counter of its lane.
    pub counters: &'a mut [u64; OCTET],
}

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

    /// [`multiply`](Self::multiply) for ranked entries and a ranked word, which gives the products their tag.
    #[inline(always)]
    fn multiply_ranked(self, word: &Word, entries: &RankedPiece, count: usize, out: &mut RankedPiece) -> usize {
        let (target, mut made) = (|rank: u8| word.targets[1][usize::from(rank)], 0);
        for entry in &entries[..count] {
            let product = entry.map(|ranks| target(ranks >> 4) << 4 | target(ranks & 15));
            out[made] = (u64::from_le_bytes(product) & RANK_BITS | u64::from(word.stop)).to_le_bytes();
            made += usize::from(leads_on(word, entry));
        }
        made
    }

    /// One of so many slots for each ranked key, whatever its tag. Each kernel may have its own digest, since no count
    /// depends on it.
    #[inline(always)]
    fn slots_of(self, keys: &[u64; OCTET], hash: Hash, slots: u32) -> [u64; OCTET] {
        keys.map(|key| {
            let digest = ((key >> 8).wrapping_mul(GOLDEN) >> 32) as u32;
            (u64::from(digest.wrapping_mul(hash.factor).wrapping_add(hash.term)) * u64::from(slots)) >> 32
        })
    }

    /// Sorts out some keys, given their slots and what each found there. Their tags are read [back](Arrival::back_to) from
    /// `last`. Returns how many must try again, and how many meetings there are.
    #[inline(always)]
    fn settle(self, [keys, slots, found]: [[u64; OCTET]; 3], last: Arrival, out: Settled) -> (usize, usize) {
        let (mut waiting, mut met) = (0, 0);
        for ((key, slot), found) in keys.into_iter().zip(slots).zip(found) {
            let is_alike = (key ^ found) & RANK_BITS == 0;
            out.keys[waiting] = key;
            out.meetings[met] =
                Meeting { class: slot as u32, first: last.back_to(found as u8), later: last.back_to(key as u8) };
            waiting += usize::from((found != 0) & !is_alike);
            met += usize::from(is_alike & ((key ^ found) & STOP_BITS != 0));
        }
        for ((counter, key), found) in out.counters.iter_mut().zip(keys).zip(found) {
            *counter += u64::from(found == 0) << (8 * (key & NUMBER_BITS));
        }
        (waiting, met)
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

/// An arrival in the places of both of a meeting's, and the bits of their lowest bytes.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn meeting_masks(last: Arrival) -> [u64; 2] {
    [last, Arrival(0xff)].map(|both| bytemuck::cast(Meeting { class: 0, first: both, later: both }))
}

/// Whether none of a word's first moves is a door of the entry.
#[inline(always)]
pub(crate) fn leads_on<const K: usize>(word: &Word, entry: &[u8; K]) -> bool {
    doors_in(entry) & word.first_moves == 0
}
