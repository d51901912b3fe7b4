//! The vector steps with AVX-512, where a word is one register and a byte permutation applies it.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use fifteen_machine::kernel::{Avx512, Instructions};

use super::{BATCH, DROP, FACTORS, GOLDEN, Lanes, PIECE};
use crate::words::Word;

impl Lanes for Avx512 {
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
            // SAFETY: `self` exists only if the processor has these features, and nothing here touches memory.
            let (products, kept) = unsafe {
                let (vector, first_moves) = (cast(*vector), _mm512_set1_epi64(word.first_moves as i64));
                let kept = _mm512_mask_testn_epi64_mask((wanted >> (8 * index)) as u8, vector, first_moves);
                (_mm512_maskz_compress_epi64(kept, _mm512_permutexvar_epi8(vector, cast(*word))), kept)
            };
            out[8 * eighths..][..64].copy_from_slice(bytemuck::bytes_of(&products));
            eighths += kept.count_ones() as usize;
        }
        eighths * 8 / K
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
