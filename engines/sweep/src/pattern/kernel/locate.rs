//! Finding the strips of a source that a move takes a target's strips to, by arithmetic alone.

use super::Moves;
use crate::pattern::lane::LANE_TILES;
use crate::pattern::layout::BLOCK_LANES;
use crate::pattern::link::PlaceMap;
use crate::pattern::subsets::{self, Places, choose, members, set_of};

/// The strips whose sources are found together.
const BATCH: usize = 32;

pub(super) type Batch = [u8; BATCH];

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
    /// The colouring of the first strip, and its place in its block.
    pub first: usize,
    pub place: usize,
    pub strips: usize,
    pub map: &'a PlaceMap,
    /// The first strip of the source's sheet.
    pub source_start: u32,
}

/// For each strip of a block, the number of its source's strip and of its shuffle. Whole batches are written.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Located {
    pub(super) strips: [u32; BLOCK_LANES + BATCH],
    pub(super) shuffles: [u8; BLOCK_LANES + BATCH],
}

/// Writes a stretch's part of `located`, and spoils what follows it.
#[inline(always)]
pub(super) fn locate<M: Moves>(stretch: &Stretch, located: &mut Located) {
    let start = stretch.source_start.wrapping_sub(stretch.colourings.excess);
    for done in (0..stretch.strips).step_by(BATCH) {
        let (numbers, shuffles) = locate_batch::<M>(stretch, stretch.first + done);
        let strips = &mut located.strips[stretch.place + done..][..BATCH];
        for at in 0..BATCH {
            strips[at] = start.wrapping_add(numbers[at]);
        }
        located.shuffles[stretch.place + done..][..BATCH].copy_from_slice(&shuffles);
    }
}

/// The colouring in the source of each of a batch of strips, and the number of its shuffle.
#[inline(always)]
fn locate_batch<M: Moves>(stretch: &Stretch, first: usize) -> ([u32; BATCH], Batch) {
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
