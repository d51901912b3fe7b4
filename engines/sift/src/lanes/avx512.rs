//! The vector steps with AVX-512. Its two kernels differ only in how a word is applied to cells.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use fifteen_machine::kernel::{Avx512, Avx512Bw, Instructions};
use fifteen_shared::Cell;

use super::{
    BATCH, DROP, FACTORS, GOLDEN, Hash, Lanes, NUMBER_BITS, OCTET, PIECE, RankedPiece, SLOT_FACTORS, STOP_BITS,
    Settled, meeting_masks,
};
use crate::classes::Arrival;
use crate::shape::{RANK_BITS, RANKED, RANKS};
use crate::words::{Ranks, Word};

/// Only sets that have AVX-512BW and VL may implement this.
pub(crate) trait Wide: Instructions<Narrow: Lanes> {
    /// Sends cells, which are less than `CELLS`, through a word. Each byte's top bit is clear, and the next is ignored.
    fn targets<const CELLS: usize>(self, word: &Word, cells: __m512i) -> __m512i;
}

impl Wide for Avx512 {
    #[inline(always)]
    fn targets<const CELLS: usize>(self, word: &Word, cells: __m512i) -> __m512i {
        // SAFETY: `self` exists only if the processor has these features, and nothing here touches memory.
        unsafe { _mm512_permutexvar_epi8(cells, cast(*word)) }
    }
}

impl Wide for Avx512Bw {
    #[inline(always)]
    fn targets<const CELLS: usize>(self, word: &Word, cells: __m512i) -> __m512i {
        // SAFETY: as above.
        unsafe {
            let mut targets = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(word.targets[0])), cells);
            for part in 1..CELLS / 16 {
                let in_part = _mm512_test_epi8_mask(cells, _mm512_set1_epi8(16 * part as i8));
                targets =
                    _mm512_mask_shuffle_epi8(targets, in_part, _mm512_broadcast_i32x4(cast(word.targets[part])), cells);
            }
            targets
        }
    }
}

impl<Set: Wide> Lanes for Set {
    #[inline(always)]
    fn multiply<const K: usize, const CELLS: usize>(
        self,
        word: &Word,
        entries: &[[u8; K]; PIECE],
        count: usize,
        out: &mut [[u8; K]; PIECE],
    ) -> usize {
        // Every eight bytes of an entry hold its doors, so one test gives the mask that packs them.
        let (wanted, out, mut eighths) = ((1u64 << (count * K / 8)) - 1, out.as_flattened_mut(), 0);
        for (index, vector) in entries.as_flattened().as_chunks::<64>().0.iter().enumerate() {
            // SAFETY: as above.
            let (products, kept) = unsafe {
                let (vector, first_moves) = (cast(*vector), _mm512_set1_epi64(word.first_moves as i64));
                let kept = _mm512_mask_testn_epi64_mask((wanted >> (8 * index)) as u8, vector, first_moves);
                (_mm512_maskz_compress_epi64(kept, self.targets::<CELLS>(word, vector)), kept)
            };
            out[8 * eighths..][..64].copy_from_slice(bytemuck::bytes_of(&products));
            eighths += kept.count_ones() as usize;
        }
        eighths * 8 / K
    }

    #[inline(always)]
    fn rank(self, word: &Word, ranks: &Ranks, out: &mut [[Cell; RANKS]; 3]) {
        self.narrow().rank(word, ranks, out);
    }

    #[inline(always)]
    fn multiply_ranked(self, word: &Word, entries: &RankedPiece, count: usize, out: &mut RankedPiece) -> usize {
        let (wanted, mut made) = ((1u32 << count) - 1, 0);
        for (index, vector) in entries.as_flattened().as_chunks::<64>().0.iter().enumerate() {
            // SAFETY: as above.
            let (products, kept) = unsafe {
                let (vector, nibbles) = (cast(*vector), _mm512_set1_epi8(15));
                let first_moves = _mm512_set1_epi64(word.first_moves as i64);
                let kept = _mm512_mask_testn_epi64_mask((wanted >> (8 * index)) as u8, vector, first_moves);
                let targets = _mm512_broadcast_i32x4(cast(word.targets[1]));
                let low = _mm512_shuffle_epi8(targets, _mm512_and_si512(vector, nibbles));
                let high = _mm512_and_si512(_mm512_srli_epi16::<4>(vector), nibbles);
                let ranks = _mm512_or_si512(low, _mm512_shuffle_epi8(_mm512_slli_epi16::<4>(targets), high));
                let ranks = _mm512_and_si512(ranks, _mm512_set1_epi64(RANK_BITS as i64));
                let products = _mm512_or_si512(ranks, _mm512_set1_epi64(word.stop.into()));
                (_mm512_maskz_compress_epi64(kept, products), kept)
            };
            out[made..][..8].copy_from_slice(&cast::<_, [[u8; RANKED]; 8]>(products));
            made += kept.count_ones() as usize;
        }
        made
    }

    #[inline(always)]
    fn slots_of(self, keys: &[u64; OCTET], hash: Hash, slots: u32) -> [u64; OCTET] {
        // SAFETY: as above.
        cast(unsafe {
            let all = |value: u32| _mm512_set1_epi64(value.into());
            let sums = _mm512_madd_epi16(_mm512_srli_epi64::<8>(cast(*keys)), _mm512_set1_epi64(cast(SLOT_FACTORS)));
            let sums = _mm512_add_epi32(sums, _mm512_srli_epi64::<32>(sums));
            let hashes = _mm512_add_epi32(_mm512_mul_epu32(sums, all(hash.factor)), all(hash.term));
            _mm512_srli_epi64::<32>(_mm512_mul_epu32(hashes, all(slots)))
        })
    }

    #[inline(always)]
    fn settle(self, tried: [[u64; OCTET]; 3], last: Arrival, out: Settled) -> (usize, usize) {
        let ([keys, slots, found], [last, tag_bits]) = (cast::<_, [__m512i; 3]>(tried), meeting_masks(last));
        // SAFETY: as above.
        unsafe {
            let all = |value: u64| _mm512_set1_epi64(value as i64);
            let (empty, difference) = (_mm512_testn_epi64_mask(found, found), _mm512_xor_si512(keys, found));
            let alike = _mm512_testn_epi64_mask(difference, all(RANK_BITS));
            let (waiting, met) = (!(empty | alike), _mm512_mask_test_epi64_mask(alike, difference, all(STOP_BITS)));
            let tags =
                _mm512_mask_blend_epi16(0x8888_8888, _mm512_slli_epi64::<32>(found), _mm512_slli_epi64::<48>(keys));
            let back = _mm512_and_si512(_mm512_sub_epi8(all(last), tags), all(tag_bits));
            let meetings = _mm512_or_si512(_mm512_sub_epi16(all(last), back), slots);
            let ones = _mm512_sllv_epi64(all(1), _mm512_slli_epi64::<3>(_mm512_and_si512(keys, all(NUMBER_BITS))));
            *out.keys = cast(_mm512_maskz_compress_epi64(waiting, keys));
            *out.meetings = cast(_mm512_maskz_compress_epi64(met, meetings));
            *out.counters = cast(_mm512_mask_add_epi64(cast(*out.counters), empty, cast(*out.counters), ones));
            (waiting.count_ones() as usize, met.count_ones() as usize)
        }
    }

    #[inline(always)]
    fn hash<const K: usize>(self, keys: &[[u8; K]; BATCH], bits: u32) -> [u32; BATCH] {
        let factors: __m512i = cast(std::array::from_fn::<u16, 32, _>(|index| FACTORS[index % (K / 2)]));
        let [evens, odds]: [__m512i; 2] =
            [0, 1].map(|odd| cast(std::array::from_fn::<u32, 16, _>(|at| 2 * at as u32 + odd)));
        // SAFETY: as above.
        cast(unsafe {
            let mut sums = [_mm512_setzero_si512(); 8];
            for (sum, vector) in sums.iter_mut().zip(keys.as_flattened().chunks_exact(64)) {
                *sum = _mm512_madd_epi16(pod_read_unaligned(vector), factors);
            }
            // Neighbours are added until each key has one sum.
            for step in 0..(K / 4).ilog2() {
                for index in 0..(K / 8) >> step {
                    let (low, high) = (sums[2 * index], sums[2 * index + 1]);
                    let even = _mm512_permutex2var_epi32(low, evens, high);
                    sums[index] = _mm512_add_epi32(even, _mm512_permutex2var_epi32(low, odds, high));
                }
            }
            let mixed = _mm512_mullo_epi32(sums[0], _mm512_set1_epi32((GOLDEN >> 32) as i32));
            _mm512_srlv_epi32(mixed, _mm512_set1_epi32(32 - bits as i32))
        })
    }

    #[inline(always)]
    fn compare<const K: usize>(self, key: &[u8; K], other: &[u8; K]) -> u16 {
        self.narrow().compare(key, other)
    }

    #[inline(always)]
    fn keep(self, values: &[u32; BATCH], marks: &[u16; BATCH], out: &mut [u32; BATCH]) -> usize {
        // SAFETY: as above.
        unsafe {
            let kept = _mm256_cmpneq_epi16_mask(cast(*marks), _mm256_set1_epi16(DROP as i16));
            *out = cast(_mm512_maskz_compress_epi32(kept, cast(*values)));
            kept.count_ones() as usize
        }
    }
}
