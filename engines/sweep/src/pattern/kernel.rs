//! The inner loops of a pattern's sweep: finding each strip's source, moving its lanes, and adding them up.
//!
//! The generic code is inlined into a back end's entry points, and the compiler vectorises its plain loops with their
//! CPU features.

#![allow(unsafe_code, clippy::needless_range_loop)]

use fifteen_machine::Kernel;
use fifteen_machine::prefetch::prefetch;

use super::lane::{LANE_TILES, LANES, Lane, Lanes};
use super::link::PlaceMap;
use super::subsets::{self, Places, choose, members, set_of};

/// The strips whose sources are found together.
const BATCH: usize = 32;

type Batch = [u8; BATCH];

/// The places of every colouring: a column for the lowest of them, one for the next, and so on.
pub struct Colourings {
    columns: [Vec<u8>; LANE_TILES],
    tiles: usize,
    /// What the tiles that only fill the colour up add to each colouring's number.
    excess: u32,
}

impl Colourings {
    pub fn new(places: usize, tiles: usize) -> Self {
        let filling = set_of((places..places + LANE_TILES - tiles).map(|place| place as u8));
        let mut columns: [Vec<u8>; LANE_TILES] = Default::default();
        for set in subsets::all(places, tiles) {
            columns.iter_mut().zip(members(set | filling)).for_each(|(column, place)| column.push(place));
        }
        columns.iter_mut().for_each(|column| column.extend([0; BATCH]));
        let excess = (tiles..LANE_TILES).map(|tile| choose(places + tile - tiles, tile + 1) as u32).sum();
        Self { columns, tiles, excess }
    }

    pub fn set(&self, number: usize) -> Places {
        set_of(self.columns[..self.tiles].iter().map(|column| column[number]))
    }
}

/// Some strips of one sheet of a target, and how they lie in a source.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub colourings: &'a Colourings,
    /// The colouring of the first strip.
    pub first: usize,
    pub map: &'a PlaceMap,
    /// The first strip of the source's sheet.
    pub source_start: u32,
    /// The lanes of each of the source's blocks, and the logarithm of a block's strips.
    pub blocks: &'a [&'a [Lane]],
    pub block_shift: u32,
    /// For each lane of a strip, the lane that it comes from.
    pub lanes: &'a [u8],
}

/// What a back end provides.
trait Moves {
    fn look_up(map: &PlaceMap, places: &Batch) -> Batch;
    fn move_one(tables: &Lanes, shuffle: usize, lane: &Lane) -> Lane;

    #[inline(always)]
    fn move_two(tables: &Lanes, shuffle: usize, first: &Lane, second: &Lane) -> [Lane; 2] {
        [Self::move_one(tables, shuffle, first), Self::move_one(tables, shuffle, second)]
    }
}

/// The colouring in the source of each of a batch of strips, and the number of its shuffle.
#[inline(always)]
fn locate<M: Moves>(stretch: &Stretch, first: usize) -> ([u32; BATCH], Batch) {
    const SORTING_NETWORK: [(usize, usize); 9] =
        [(0, 3), (1, 4), (0, 2), (1, 3), (0, 1), (2, 4), (1, 2), (3, 4), (2, 3)];
    let mut places = [[0; BATCH]; LANE_TILES];
    for tile in 0..LANE_TILES {
        let column = stretch.colourings.columns[tile][first..].first_chunk().expect("the columns are padded");
        places[tile] = M::look_up(stretch.map, column);
    }
    let mut shuffles = [0_u8; BATCH];
    for at in 0..BATCH {
        let mut own = [places[0][at], places[1][at], places[2][at], places[3][at], places[4][at]];
        let mut shuffle = 0_u8;
        for tile in 0..LANE_TILES - 1 {
            shuffle = shuffle.wrapping_mul((LANE_TILES - tile) as u8);
            for later in tile + 1..LANE_TILES {
                shuffle = shuffle.wrapping_add(u8::from((own[later] as i8) < own[tile] as i8));
            }
        }
        for (low, high) in SORTING_NETWORK {
            (own[low], own[high]) = (own[low].min(own[high]), own[low].max(own[high]));
        }
        shuffles[at] = shuffle;
        [places[0][at], places[1][at], places[2][at], places[3][at], places[4][at]] = own;
    }
    let mut numbers = [0; BATCH];
    for at in 0..BATCH {
        // This is 120 times the sum of the binomial coefficients. A product of 16 bits costs half as much.
        let falling = |tile: usize, from: u16| {
            let top = u16::from(places[tile][at]).wrapping_sub(from);
            u32::from(top.wrapping_mul(top.wrapping_sub(1)))
        };
        let less = |tile: usize, by: u32| u32::from(places[tile][at]).wrapping_sub(by);
        let sum = (120 * less(0, 0) + 60 * falling(1, 0) + 5 * falling(3, 0) * falling(3, 2))
            .wrapping_add((20 * falling(2, 0)).wrapping_mul(less(2, 2)))
            .wrapping_add((falling(4, 0) * falling(4, 2)).wrapping_mul(less(4, 4)));
        // The division is exact, so it is a product with the inverse of 15.
        numbers[at] = (sum / 8).wrapping_mul(0xeeee_eeef);
    }
    (numbers, shuffles)
}

/// `WIDTH` is the number of lanes in a strip, or 0 to take that from the stretch.
#[inline(always)]
fn gather_strips<M: Moves, const WIDTH: usize>(stretch: &Stretch, out: &mut [Lane]) {
    let Stretch { blocks, block_shift, lanes, .. } = *stretch;
    let (tables, width) = (&*LANES, if WIDTH == 0 { lanes.len() } else { WIDTH });
    let (start, lanes) = (stretch.source_start.wrapping_sub(stretch.colourings.excess), &lanes[..width]);
    for (batch, out) in out.chunks_mut(BATCH * width).enumerate() {
        let (numbers, shuffles) = locate::<M>(stretch, stretch.first + batch * BATCH);
        // This short loop has the whole batch on its way from memory before any of it is needed.
        let mut sources: [&[Lane]; BATCH] = [&[]; BATCH];
        for (source, number) in sources[..out.len() / width].iter_mut().zip(&numbers) {
            let strip = start.wrapping_add(*number) as usize;
            *source = &blocks[strip >> block_shift][(strip & ((1 << block_shift) - 1)) * width..][..width];
            prefetch(source.as_ptr());
        }
        for ((out, source), shuffle) in out.chunks_exact_mut(width).zip(&sources).zip(&shuffles) {
            let (source, shuffle) = (&source[..width], usize::from(*shuffle) % tables.shuffles.len());
            if WIDTH == 1 {
                out[0] = M::move_one(tables, shuffle, &source[0]);
            }
            // A strip of more than one lane has an even number.
            for pair in 0..width / 2 {
                let origin = |lane: usize| usize::from(lanes[lane]) & if WIDTH == 2 { 1 } else { usize::MAX };
                let moved = M::move_two(tables, shuffle, &source[origin(2 * pair)], &source[origin(2 * pair + 1)]);
                out[2 * pair..][..2].copy_from_slice(&moved);
            }
        }
    }
}

#[inline(always)]
fn gather<M: Moves>(stretch: &Stretch, out: &mut [Lane]) {
    match stretch.lanes.len() {
        1 => gather_strips::<M, 1>(stretch, out),
        2 => gather_strips::<M, 2>(stretch, out),
        _ => gather_strips::<M, 0>(stretch, out),
    }
}

#[inline(always)]
fn add(sum: &mut [u64], more: &[u64], old: Option<&[u64]>) -> u64 {
    let mut common = 0;
    if let Some(old) = old {
        for ((sum, more), old) in sum.iter_mut().zip(more).zip(old) {
            *sum |= more;
            common += u64::from((more & old).count_ones());
        }
    } else {
        for (sum, more) in sum.iter_mut().zip(more) {
            *sum |= more;
        }
    }
    common
}

#[inline(always)]
fn count(words: &[u64]) -> u64 {
    let mut ones = 0;
    for word in words {
        ones += u64::from(word.count_ones());
    }
    ones
}

/// A back end's [`Kernels`].
macro_rules! kernels {
    ($moves:ty $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        fn own_gather(stretch: &Stretch, out: &mut [Lane]) {
            gather::<$moves>(stretch, out)
        }

        $(#[target_feature(enable = $features)])?
        fn own_add(sum: &mut [u64], more: &[u64], old: Option<&[u64]>) -> u64 {
            add(sum, more, old)
        }

        $(#[target_feature(enable = $features)])?
        fn own_count(words: &[u64]) -> u64 {
            count(words)
        }

        Kernels { gather: own_gather, add: own_add, count: own_count }
    }};
}

type Add = unsafe fn(&mut [u64], &[u64], Option<&[u64]>) -> u64;

/// One back end's kernels. Holding one is the proof that this CPU can run them.
#[derive(Clone, Copy)]
pub struct Kernels {
    gather: unsafe fn(&Stretch, &mut [Lane]),
    add: Add,
    count: unsafe fn(&[u64]) -> u64,
}

impl Kernels {
    pub fn new(kernel: Kernel) -> Self {
        match kernel {
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512(_) => {
                kernels!(x86::Gfni, "avx512bw,avx512vl,avx512vbmi,avx512vpopcntdq,gfni,bmi1,bmi2,popcnt")
            }
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512Bw(_) | Kernel::Avx2(_) => kernels!(x86::Avx2, "avx2,bmi1,bmi2,popcnt"),
            _ => kernels!(Plain),
        }
    }

    /// Fills `out` with whole strips of a source, each as the target sees it.
    pub fn gather(&self, stretch: &Stretch, out: &mut [Lane]) {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.gather)(stretch, out) }
    }

    /// Adds bits to a sum, and says how many of them `old` has.
    pub fn add(&self, sum: &mut [u64], more: &[u64], old: Option<&[u64]>) -> u64 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.add)(sum, more, old) }
    }

    pub fn count(&self, words: &[u64]) -> u64 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.count)(words) }
    }
}

struct Plain;

impl Moves for Plain {
    #[inline(always)]
    fn look_up(map: &PlaceMap, places: &Batch) -> Batch {
        places.map(|place| map.0[usize::from(place) % map.0.len()])
    }

    #[inline(always)]
    fn move_one(tables: &Lanes, shuffle: usize, lane: &Lane) -> Lane {
        let shuffle = &tables.shuffles[shuffle];
        let mut bits = u128::from_le_bytes(shuffle.origins.map(|origin| lane[usize::from(origin) % lane.len()]));
        for (mask, distance) in shuffle.swaps.iter().zip([4, 2, 1]) {
            let differing = (bits ^ bits >> distance) & u128::from_le_bytes(*mask);
            bits ^= differing ^ differing << distance;
        }
        bits.to_le_bytes()
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Batch, Lane, Lanes, Moves, PlaceMap};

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
    fn swap<const DISTANCE: i32>(bits: __m256i, mask: &Lane) -> __m256i {
        in_registers!({
            let differing = _mm256_and_si256(_mm256_xor_si256(bits, _mm256_srli_epi64::<DISTANCE>(bits)), twice(mask));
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
        fn move_one(tables: &Lanes, shuffle: usize, lane: &Lane) -> Lane {
            Self::move_two(tables, shuffle, lane, lane)[0]
        }

        #[inline(always)]
        fn move_two(tables: &Lanes, shuffle: usize, first: &Lane, second: &Lane) -> [Lane; 2] {
            let shuffle = &tables.shuffles[shuffle];
            let bits = in_registers!(_mm256_shuffle_epi8(
                _mm256_set_m128i(cast(*second), cast(*first)),
                twice(&shuffle.origins)
            ));
            cast(swap::<1>(swap::<2>(swap::<4>(bits, &shuffle.swaps[0]), &shuffle.swaps[1]), &shuffle.swaps[2]))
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
        fn move_one(tables: &Lanes, shuffle: usize, lane: &Lane) -> Lane {
            Self::move_two(tables, shuffle, lane, lane)[0]
        }

        #[inline(always)]
        fn move_two(tables: &Lanes, shuffle: usize, first: &Lane, second: &Lane) -> [Lane; 2] {
            let (origins, turned) = (twice(&tables.shuffles[shuffle].origins), &tables.turned[shuffle]);
            in_registers!({
                let mut bits = _mm256_shuffle_epi8(_mm256_set_m128i(cast(*second), cast(*first)), origins);
                for at in 0..TURNS.len() {
                    bits =
                        _mm256_mask_gf2p8affine_epi64_epi8::<0>(bits, turned[at], bits, _mm256_set1_epi64x(TURNS[at]));
                }
                cast(bits)
            })
        }
    }
}
