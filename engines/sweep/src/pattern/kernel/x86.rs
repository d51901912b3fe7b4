//! The moves of lanes with AVX2, and with AVX-512's masks and GFNI.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Batch, Lane, Lanes, Moves, Pair, PlaceMap};

pub(super) struct Avx2;
pub(super) struct Gfni;

/// Calls intrinsics that touch no memory.
macro_rules! in_registers {
    ($call:expr) => {
        // SAFETY: a back end is used only by its own kernels, which are chosen for a CPU that has its features.
        unsafe { $call }
    };
}

#[inline(always)]
fn twice(lane: &Lane) -> __m256i {
    in_registers!(_mm256_broadcastsi128_si256(cast(*lane)))
}

#[inline(always)]
fn both(first: &Lane, second: &Lane) -> __m256i {
    in_registers!(_mm256_set_m128i(cast(*second), cast(*first)))
}

#[inline(always)]
fn swap<const DISTANCE: i32>(bits: __m256i, masks: __m256i) -> __m256i {
    in_registers!({
        let differing = _mm256_and_si256(_mm256_xor_si256(bits, _mm256_srli_epi64::<DISTANCE>(bits)), masks);
        _mm256_xor_si256(_mm256_xor_si256(bits, differing), _mm256_slli_epi64::<DISTANCE>(differing))
    })
}

impl Moves for Avx2 {
    #[inline(always)]
    fn look_up(map: &PlaceMap, places: &Batch) -> Batch {
        let ([first, second, third, fourth], places): ([Lane; 4], __m256i) = (cast(map.0), cast(*places));
        in_registers!({
            // A blend goes by the highest bit of each byte.
            let (odd, high) = (_mm256_slli_epi16::<3>(places), _mm256_slli_epi16::<2>(places));
            let (first, second) =
                (_mm256_shuffle_epi8(twice(&first), places), _mm256_shuffle_epi8(twice(&second), places));
            let (third, fourth) =
                (_mm256_shuffle_epi8(twice(&third), places), _mm256_shuffle_epi8(twice(&fourth), places));
            cast(_mm256_blendv_epi8(
                _mm256_blendv_epi8(first, second, odd),
                _mm256_blendv_epi8(third, fourth, odd),
                high,
            ))
        })
    }

    #[inline(always)]
    fn move_pair(tables: &Lanes, shuffles: [u8; 2], lanes: [&Lane; 2]) -> Pair {
        let first = &tables.shuffles[usize::from(shuffles[0]) % tables.shuffles.len()];
        let second = &tables.shuffles[usize::from(shuffles[1]) % tables.shuffles.len()];
        let bits = in_registers!(_mm256_shuffle_epi8(both(lanes[0], lanes[1]), both(&first.origins, &second.origins)));
        let bits = swap::<4>(bits, both(&first.swaps[0], &second.swaps[0]));
        let bits = swap::<2>(bits, both(&first.swaps[1], &second.swaps[1]));
        cast(swap::<1>(bits, both(&first.swaps[2], &second.swaps[2])))
    }
}

/// What each generator of a byte's group does to its bits, as a matrix over GF(2). The highest byte is the row for the
/// lowest bit.
const TURNS: [i64; 3] = [0x1020_4080_0102_0408, 0x0408_0102_8040_2010, 0x0201_0804_2010_8040];

impl Moves for Gfni {
    #[inline(always)]
    fn look_up(map: &PlaceMap, places: &Batch) -> Batch {
        let [low, high]: [__m256i; 2] = cast(map.0);
        cast(in_registers!(_mm256_permutex2var_epi8(low, cast(*places), high)))
    }

    #[inline(always)]
    fn move_pair(tables: &Lanes, shuffles: [u8; 2], lanes: [&Lane; 2]) -> Pair {
        let first = &tables.controls[usize::from(shuffles[0]) % tables.controls.len()];
        let second = &tables.controls[usize::from(shuffles[1]) % tables.controls.len()];
        let controls = both(first, second);
        in_registers!({
            // A shuffle ignores the three bits of each control that give its byte's turn.
            let mut bits = _mm256_shuffle_epi8(both(lanes[0], lanes[1]), controls);
            for at in 0..TURNS.len() {
                let turned = _mm256_test_epi8_mask(controls, _mm256_set1_epi8(0x40 >> at));
                bits = _mm256_mask_gf2p8affine_epi64_epi8::<0>(bits, turned, bits, _mm256_set1_epi64x(TURNS[at]));
            }
            cast(bits)
        })
    }
}
