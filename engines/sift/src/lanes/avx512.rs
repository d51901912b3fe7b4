//! The vector steps with AVX-512, where a word is one register and a byte permutation applies it.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use fifteen_machine::kernel::Avx512;

use super::{BATCH, FACTORS, GOLDEN, Lanes, PIECE};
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
            for vectors in [4, 2, 1].into_iter().filter(|&vectors| vectors < K / 4) {
                for index in 0..vectors {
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
    fn list_displaced(self, first: u32, holders: &[u16; BATCH], out: &mut [u32; BATCH]) -> usize {
        let steps: __m512i = cast(std::array::from_fn::<u32, BATCH, _>(|step| step as u32));
        // SAFETY: as above.
        unsafe {
            let indices = _mm512_add_epi32(steps, _mm512_set1_epi32(first as i32));
            let holders = _mm512_cvtepu16_epi32(cast(*holders));
            let displaced = _mm512_cmpneq_epi32_mask(indices, holders);
            *out = cast(_mm512_maskz_compress_epi32(
                displaced,
                _mm512_or_si512(_mm512_slli_epi32::<16>(indices), holders),
            ));
            displaced.count_ones() as usize
        }
    }
}
