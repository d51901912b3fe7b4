//! A table of the single-tile moves that some tiles must themselves make to get home.
//!
//! Other tiles move for nothing, so the tables of disjoint sets add up (Korf and Felner, 2002). There is one byte
//! for each set of cells that the tiles can cover, and each order of the tiles on those cells.

use std::collections::HashMap;
use std::sync::Arc;

use fifteen_machine::cache::Table;
use fifteen_machine::{Error, Pages};
use fifteen_shared::{Board, Cell, Direction, MAX_CELLS, Metric, Puzzle, Token, lehmer};
use rayon::prelude::*;

use super::checker::Checker;
use super::demand::{Demand, table_name};
use super::spread::{Blocks, Frontier, Marks, UNREACHED, for_each_entry, spread};

/// Building an entry costs about as much as generating this many nodes in a search.
const EFFORT_PER_ENTRY: f64 = 0.7;

/// A bit for each cell.
type Cells = u16;

#[derive(Debug, Clone)]
pub(super) struct Additive {
    pub puzzle: Puzzle,
    pub tiles: Vec<Token>,
}

impl Additive {
    fn bytes(&self) -> u64 {
        lehmer::arrangements(self.puzzle.board().cells(), self.tiles.len())
    }

    pub fn demand(&self) -> Demand {
        let bytes = self.bytes();
        Demand {
            name: table_name("additive", self.puzzle, Metric::Stm, &self.tiles),
            bytes,
            scratch_bytes: bytes * 3 / 4, // two frontiers, at a bit an entry for each of up to three regions on average
            effort: (bytes as f64 * EFFORT_PER_ENTRY) as u64,
            holds_offsets: false,
        }
    }

    pub fn load(&self, checker: &Checker) -> Result<Arc<Table>, Error> {
        checker.load(&self.demand(), || self.build())
    }

    fn build(&self) -> Result<Pages, Error> {
        let blocks = RegionBlocks::new(self.puzzle.board(), self.tiles.len());
        let homes: Vec<Cell> = self.tiles.iter().map(|&tile| self.puzzle.home_of(tile)).collect();
        let covered = homes.iter().fold(0, |cells, home| cells | 1 << home);
        let seed = (blocks.block_of(covered, self.puzzle.blank()), order_index(&homes));
        let mut table = Pages::zeroed(self.bytes() as usize)?;
        table.fill(UNREACHED);
        spread(&blocks, &[seed], |distance, frontier| {
            table.par_chunks_mut(blocks.orders).zip(&blocks.first_block).for_each(|(bytes, &first)| {
                let covered = blocks.blocks[first].covered;
                let own = (first..blocks.count()).take_while(|&block| blocks.blocks[block].covered == covered);
                for bits in own.filter_map(|block| frontier.block(block)) {
                    for_each_entry(bits, |entry| bytes[entry] = bytes[entry].min(distance));
                }
            });
        });
        Ok(table)
    }
}

/// Numbers the sets of cells of one size in ascending order, from the two bytes of their bits.
pub(super) struct SetNumbers {
    /// The sets with a lesser high byte.
    before_high: [u16; 256],
    /// The lesser bytes with as many bits.
    before_low: [u16; 256],
}

impl SetNumbers {
    pub fn new(size: usize) -> Self {
        let (mut with_bits, mut sets) = ([0; u8::BITS as usize + 1], 0);
        let before_low = std::array::from_fn(|low| {
            let count = &mut with_bits[low.count_ones() as usize];
            std::mem::replace(count, *count + 1)
        });
        let before_high = std::array::from_fn(|high| {
            let lows = size.checked_sub(high.count_ones() as usize).map_or(0, |bits| with_bits[bits]);
            sets += lows;
            sets - lows
        });
        Self { before_high, before_low }
    }

    #[inline(always)]
    pub fn of(&self, [low, high]: [u8; 2]) -> usize {
        usize::from(self.before_high[usize::from(high)]) + usize::from(self.before_low[usize::from(low)])
    }
}

/// The index of the tiles' order. Tile `i` counts the earlier tiles on greater cells, and weighs `i!`.
fn order_index(cells: &[Cell]) -> usize {
    let digit = |tile: usize| cells[..tile].iter().filter(|&&earlier| earlier > cells[tile]).count();
    (0..cells.len()).rev().fold(0, |index, tile| index * (tile + 1) + digit(tile))
}

/// A set of covered cells, and one connected region of the other cells, in which the blank moves for nothing.
struct RegionBlock {
    covered: Cells,
    region: Cells,
}

struct RegionBlocks {
    board: Board,
    orders: usize,
    blocks: Vec<RegionBlock>,
    /// The first block of each set of cells.
    first_block: Vec<usize>,
    sets: SetNumbers,
    /// How orders change when the tile that is `from`th in reading order becomes the `to`th.
    reorderings: HashMap<(u8, u8), Vec<u16>>,
}

impl RegionBlocks {
    fn new(board: Board, tiles: usize) -> Self {
        let everywhere = Cells::MAX >> (MAX_CELLS - board.cells());
        let (mut blocks, mut first_block) = (Vec::new(), Vec::new());
        for covered in (0..=everywhere).filter(|cells| cells.count_ones() as usize == tiles) {
            first_block.push(blocks.len());
            let mut open = everywhere & !covered;
            while open != 0 {
                let region = region_of(board, open, open.trailing_zeros() as Cell);
                blocks.push(RegionBlock { covered, region });
                open &= !region;
            }
        }
        let pairs = (0..tiles as u8).flat_map(|from| (0..tiles as u8).map(move |to| (from, to)));
        let within_a_move: Vec<_> =
            pairs.filter(|&(from, to)| (1..board.columns()).contains(&from.abs_diff(to))).collect();
        let reorderings = within_a_move.into_par_iter().map(|pair| (pair, reordering(tiles, pair))).collect();
        let orders = lehmer::factorial(tiles) as usize;
        Self { board, orders, blocks, first_block, sets: SetNumbers::new(tiles), reorderings }
    }

    fn block_of(&self, covered: Cells, blank: Cell) -> usize {
        let first = self.first_block[self.sets.of(covered.to_le_bytes())];
        first + self.blocks[first..].iter().take_while(|block| block.region & 1 << blank == 0).count()
    }
}

impl Blocks for RegionBlocks {
    fn count(&self) -> usize {
        self.blocks.len()
    }

    fn entries(&self) -> usize {
        self.orders
    }

    fn gather(&self, block: usize, frontier: &Frontier, marks: &mut Marks) {
        let RegionBlock { covered, region } = self.blocks[block];
        let rank_in = |cells: Cells, cell: Cell| (cells & ((1 << cell) - 1)).count_ones() as u8;
        for blank in members(region) {
            for tile in members(covered & neighbours(self.board, blank)) {
                let before = covered ^ 1 << tile ^ 1 << blank;
                let Some(source) = frontier.block(self.block_of(before, tile)) else { continue };
                match self.reorderings.get(&(rank_in(before, blank), rank_in(covered, tile))) {
                    Some(orders) => marks.add(source, |order| orders[order].into()),
                    None => marks.add_unchanged(source),
                }
            }
        }
    }
}

fn reordering(tiles: usize, (from, to): (u8, u8)) -> Vec<u16> {
    let moved = |rank: u8| {
        let without = rank - u8::from(rank > from);
        if rank == from { to } else { without + u8::from(without >= to) }
    };
    let mut orders = vec![0; lehmer::factorial(tiles) as usize];
    for number in 0..lehmer::factorial(tiles) {
        let ranks = lehmer::unrank(number, tiles, tiles);
        orders[order_index(&ranks[..tiles])] = order_index(&ranks.map(moved)[..tiles]) as u16;
    }
    orders
}

fn members(cells: Cells) -> impl Iterator<Item = Cell> {
    (0..MAX_CELLS as Cell).filter(move |cell| cells & 1 << cell != 0)
}

fn neighbours(board: Board, cell: Cell) -> Cells {
    let open = Direction::ALL.into_iter().filter(|direction| direction.room(board, cell) > 0);
    open.fold(0, |cells, direction| cells | 1 << direction.source(board, cell))
}

/// The cells of `open` that can be reached from `start` without leaving it.
fn region_of(board: Board, open: Cells, start: Cell) -> Cells {
    let mut region = 1 << start;
    loop {
        let grown = members(region).fold(region, |grown, cell| grown | neighbours(board, cell) & open);
        if grown == region {
            return region;
        }
        region = grown;
    }
}
