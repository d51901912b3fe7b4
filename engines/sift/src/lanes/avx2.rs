//! The vector steps with AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use fifteen_machine::kernel::Avx2;
use fifteen_shared::Cell;

use super::{
    BATCH, DROP, FACTORS, GOLDEN, Hash, Lanes, NUMBER_BITS, OCTET, PIECE, RankedPiece, SLOT_FACTORS, STOP_BITS,
    Settled, meeting_masks,
};
use crate::classes::Arrival;
use crate::shape::{RANK_BITS, RANKED, RANKS, SHORT};
use crate::words::{Ranks, Word};

/// For each set of eight lanes, its members in order.
static MEMBERS: [[u8; 8]; 256] = {
    let (mut members, mut set) = ([[0; 8]; 256], 0);
    while set < 256 {
        let (mut left, mut index) = (set, 0);
        while left != 0 {
            members[set][index] = usize::trailing_zeros(left) as u8;
            (left, index) = (left & (left - 1), index + 1);
        }
        set += 1;
    }
    members
};

/// For each set of four ranked keys, the halves of its members in order.
static HALVES: [[u32; 8]; 16] = {
    let (mut halves, mut at) = ([[0; 8]; 16], 0);
    while at < 16 * 8 {
        halves[at / 8][at % 8] = 2 * MEMBERS[at / 8][at % 8 / 2] as u32 + at as u32 % 2;
        at += 1;
    }
    halves
};

/// For each set of eight short keys, the bytes that its members before each key take, as the bytes of one number.
static OFFSETS: [u64; 256] = {
    let (mut offsets, mut at) = ([0; 256], 0);
    while at < 256 * PIECE {
        let (set, key) = (at / PIECE, at % PIECE);
        offsets[set] |= ((set % (1 << key)).count_ones() as u64 * SHORT as u64) << (8 * key);
        at += 1;
    }
    offsets
};

/// The set of a piece's entries that have none of a word's first moves as a door.
#[inline(always)]
fn leading_on<const K: usize>(_: Avx2, word: &Word, vectors: &[[u8; 32]]) -> u8 {
    let mut set = 0;
    for (half, vectors) in vectors.chunks_exact(K / 8).enumerate() {
        // SAFETY: an `Avx2` exists only if the processor has these features, and nothing here touches memory.
        let four = unsafe {
            // Every eight bytes of an entry hold its doors, so any eight can stand for it.
            let pair = |first: usize| _mm256_blend_epi32::<0xcc>(cast(vectors[first]), cast(vectors[first + 1]));
            let doors = match K {
                SHORT => _mm256_permute4x64_epi64::<0xd8>(pair(0)),
                _ => _mm256_blend_epi32::<0xf0>(pair(0), pair(2)),
            };
            let shared = _mm256_and_si256(doors, _mm256_set1_epi64x(word.first_moves as i64));
            _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(shared, _mm256_setzero_si256())))
        };
        set |= (four as u8) << (4 * half);
    }
    set
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn multiply<const K: usize, const CELLS: usize>(
        self,
        word: &Word,
        entries: &[[u8; K]; PIECE],
        count: usize,
        out: &mut [[u8; K]; PIECE],
    ) -> usize {
        let vectors = entries.as_flattened().as_chunks::<32>().0;
        let (wanted, mut products) = (((1u32 << count) - 1) as u8, [[0; K]; PIECE]);
        let kept = leading_on::<K>(self, word, vectors) & wanted;
        // Everything is read before anything is written: on Zen 3, a load waits behind a store whose place is not known.
        for (products, vector) in products.as_flattened_mut().as_chunks_mut::<32>().0.iter_mut().zip(vectors) {
            // SAFETY: `self` exists only if the processor has these features, and nothing here touches memory.
            *products = cast(unsafe {
                let cells: __m256i = cast(*vector);
                let from =
                    |part: usize| _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(word.targets[part])), cells);
                // A blend reads each byte's top bit, so bits 4 and 5 of the cell are moved there.
                let low = _mm256_blendv_epi8(from(0), from(1), _mm256_slli_epi16::<3>(cells));
                if CELLS <= 32 { low } else { _mm256_blendv_epi8(low, from(2), _mm256_slli_epi16::<2>(cells)) }
            });
        }
        // Boards this small come here only in MTM, whose shelves leave few entries to drop.
        if CELLS <= 32 && kept == wanted {
            *out = products;
            return count;
        }
        for (offset, product) in OFFSETS[usize::from(kept)].to_le_bytes().into_iter().zip(products) {
            // SAFETY: an offset is that of one of eight short keys, so this is one of the eight keys of `out`.
            unsafe { out.as_mut_ptr().byte_add(usize::from(offset) * (K / SHORT)).write(product) };
        }
        kept.count_ones() as usize
    }

    #[inline(always)]
    fn rank(self, word: &Word, ranks: &Ranks, out: &mut [[Cell; RANKS]; 3]) {
        // SAFETY: `self` exists only if the processor has these features, and nothing here touches memory.
        let (packed, sets) = unsafe {
            let cells: __m256i = cast([word.targets[0], word.targets[1]]);
            let parts = ranks.as_chunks::<16>().0;
            let from = |part: usize| _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(parts[part])), cells);
            let ranks = _mm256_blendv_epi8(from(0), from(1), _mm256_slli_epi16::<3>(cells));
            let sets = (!_mm256_movemask_epi8(ranks)).to_le_bytes();
            let members = cast(sets.map(|set| MEMBERS[usize::from(set)]));
            let members = _mm256_add_epi8(members, cast([[0u8; 8], [8; 8], [0; 8], [8; 8]]));
            ([_mm256_shuffle_epi8(cells, members), _mm256_shuffle_epi8(ranks, members)], sets)
        };
        // Each eight cells are packed on their own, and then written over the rest of the eight before.
        let (out, mut found) = (out.as_flattened_mut(), 0);
        for (part, eights) in cast::<_, [[[u8; 8]; 4]; 2]>(packed).iter().enumerate() {
            found = 0;
            for (eight, set) in eights.iter().zip(sets) {
                out[part * RANKS + found..][..8].copy_from_slice(eight);
                found += set.count_ones() as usize;
            }
        }
        if found < RANKS {
            out[2 * RANKS - 1] = RANKS as u8 - 1;
        }
    }

    #[inline(always)]
    fn multiply_ranked(self, word: &Word, entries: &RankedPiece, count: usize, out: &mut RankedPiece) -> usize {
        let (wanted, mut made) = ((1usize << count) - 1, 0);
        for (index, vector) in entries.as_flattened().as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `self` exists only if the processor has these features, and nothing here touches memory.
            let (products, kept) = unsafe {
                let (vector, nibbles) = (cast(*vector), _mm256_set1_epi8(15));
                let shared = _mm256_and_si256(vector, _mm256_set1_epi64x(word.first_moves as i64));
                let leading_on = _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(shared, _mm256_setzero_si256())));
                let kept = leading_on as usize & wanted >> (4 * index);
                let targets = _mm256_broadcastsi128_si256(cast(word.targets[1]));
                let low = _mm256_shuffle_epi8(targets, _mm256_and_si256(vector, nibbles));
                let high = _mm256_and_si256(_mm256_srli_epi16::<4>(vector), nibbles);
                let ranks = _mm256_or_si256(low, _mm256_shuffle_epi8(_mm256_slli_epi16::<4>(targets), high));
                let ranks = _mm256_and_si256(ranks, _mm256_set1_epi64x(RANK_BITS as i64));
                let products = _mm256_or_si256(ranks, _mm256_set1_epi64x(word.stop.into()));
                (_mm256_permutevar8x32_epi32(products, cast(HALVES[kept])), kept)
            };
            out[made..][..4].copy_from_slice(&cast::<_, [[u8; RANKED]; 4]>(products));
            made += kept.count_ones() as usize;
        }
        made
    }

    #[inline(always)]
    fn slots_of(self, keys: &[u64; OCTET], hash: Hash, slots: u32) -> [u64; OCTET] {
        let mut vectors: [__m256i; 2] = cast(*keys);
        for vector in &mut vectors {
            // SAFETY: as above.
            *vector = unsafe {
                let all = |value: u32| _mm256_set1_epi64x(value.into());
                let sums = _mm256_madd_epi16(_mm256_srli_epi64::<8>(*vector), _mm256_set1_epi64x(cast(SLOT_FACTORS)));
                let sums = _mm256_add_epi32(sums, _mm256_srli_epi64::<32>(sums));
                let hashes = _mm256_add_epi32(_mm256_mul_epu32(sums, all(hash.factor)), all(hash.term));
                _mm256_srli_epi64::<32>(_mm256_mul_epu32(hashes, all(slots)))
            };
        }
        cast(vectors)
    }

    #[inline(always)]
    fn settle(self, tried: [[u64; OCTET]; 3], last: Arrival, out: Settled) -> (usize, usize) {
        let ([keys, slots, found], [last, tag_bits]) = (cast::<_, [[__m256i; 2]; 3]>(tried), meeting_masks(last));
        let (mut counters, mut waiting, mut met) = (cast::<_, [__m256i; 2]>(*out.counters), 0, 0);
        for (half, counters) in counters.iter_mut().enumerate() {
            let (keys, slots, found) = (keys[half], slots[half], found[half]);
            // SAFETY: as above.
            unsafe {
                let (zero, all) = (_mm256_setzero_si256(), |value: u64| _mm256_set1_epi64x(value as i64));
                let (empty, difference) = (_mm256_cmpeq_epi64(found, zero), _mm256_xor_si256(keys, found));
                let alike = _mm256_cmpeq_epi64(_mm256_and_si256(difference, all(RANK_BITS)), zero);
                let same_stop = _mm256_cmpeq_epi64(_mm256_and_si256(difference, all(STOP_BITS)), zero);
                let again = (_mm256_movemask_pd(cast(_mm256_or_si256(empty, alike))) ^ 15) as usize;
                let meet = _mm256_movemask_pd(cast(_mm256_andnot_si256(same_stop, alike))) as usize;
                let tags = _mm256_blend_epi16::<0x88>(_mm256_slli_epi64::<32>(found), _mm256_slli_epi64::<48>(keys));
                let back = _mm256_and_si256(_mm256_sub_epi8(all(last), tags), all(tag_bits));
                let meetings = _mm256_or_si256(_mm256_sub_epi16(all(last), back), slots);
                let shifts = _mm256_slli_epi64::<3>(_mm256_and_si256(keys, all(NUMBER_BITS)));
                *counters = _mm256_add_epi64(*counters, _mm256_sllv_epi64(_mm256_and_si256(empty, all(1)), shifts));
                let keys: [u64; 4] = cast(_mm256_permutevar8x32_epi32(keys, cast(HALVES[again])));
                let meetings: [_; 4] = cast(_mm256_permutevar8x32_epi32(meetings, cast(HALVES[meet])));
                out.keys[waiting..][..4].copy_from_slice(&keys);
                out.meetings[met..][..4].copy_from_slice(&meetings);
                (waiting, met) = (waiting + again.count_ones() as usize, met + meet.count_ones() as usize);
            }
        }
        *out.counters = cast(counters);
        (waiting, met)
    }

    #[inline(always)]
    fn hash<const K: usize>(self, keys: &[[u8; K]; BATCH], bits: u32) -> [u32; BATCH] {
        let factors: __m256i = cast(std::array::from_fn::<u16, 16, _>(|index| FACTORS[index % (K / 2)]));
        let mut hashes = [[0; 8]; BATCH / 8];
        for (hashes, keys) in hashes.iter_mut().zip(keys.as_chunks::<8>().0) {
            // SAFETY: as above.
            *hashes = cast(unsafe {
                let terms = |vector: usize| {
                    _mm256_madd_epi16(pod_read_unaligned(&keys.as_flattened()[32 * vector..][..32]), factors)
                };
                let halves = |first: usize| {
                    let low = _mm256_hadd_epi32(terms(first), terms(first + 1));
                    _mm256_hadd_epi32(low, _mm256_hadd_epi32(terms(first + 2), terms(first + 3)))
                };
                let sums = if K == SHORT {
                    _mm256_permutevar8x32_epi32(halves(0), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
                } else {
                    let (low, high) = (halves(0), halves(4));
                    _mm256_add_epi32(
                        _mm256_blend_epi32::<0xf0>(low, high),
                        _mm256_permute2x128_si256::<0x21>(low, high),
                    )
                };
                let mixed = _mm256_mullo_epi32(sums, _mm256_set1_epi32((GOLDEN >> 32) as i32));
                _mm256_srlv_epi32(mixed, _mm256_set1_epi32(32 - bits as i32))
            });
        }
        cast(hashes)
    }

    #[inline(always)]
    fn compare<const K: usize>(self, key: &[u8; K], other: &[u8; K]) -> u16 {
        // SAFETY: as above.
        unsafe {
            let mut equal = _mm_set1_epi8(-1);
            for (key, other) in key.as_chunks::<16>().0.iter().zip(other.as_chunks::<16>().0) {
                equal = _mm_and_si128(equal, _mm_cmpeq_epi8(cast(*key), cast(*other)));
            }
            _mm_movemask_epi8(equal) as u16
        }
    }

    #[inline(always)]
    fn keep(self, values: &[u32; BATCH], marks: &[u16; BATCH], out: &mut [u32; BATCH]) -> usize {
        let mut length = 0;
        for (values, marks) in values.as_chunks::<8>().0.iter().zip(marks.as_chunks::<8>().0) {
            // SAFETY: as above.
            let (values, kept) = unsafe {
                let dropped = _mm_cmpeq_epi16(cast(*marks), _mm_set1_epi16(DROP as i16));
                let kept = !_mm_movemask_epi8(_mm_packs_epi16(dropped, dropped)) as u8;
                let members = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(MEMBERS[usize::from(kept)])));
                (_mm256_permutevar8x32_epi32(cast(*values), members), kept)
            };
            out[length..][..8].copy_from_slice(&cast::<_, [u32; 8]>(values));
            length += kept.count_ones() as usize;
        }
        length
    }
}
