//! Where positions lie in level files of versions 1 and 2. A file has the same positions as today's, in other blocks.
//!
//! The two colours are of equal size. A block is a matrix with a row for each two orders of one colour that differ in
//! their last two tiles, and a column for each two of the other. Of the four positions with one row and column, two are
//! solvable. They lie in two *lanes*, by the parity of the row colour's order.

use fifteen_shared::lehmer::{self, factorial};
use fifteen_shared::{FileId, Job, Token};

use super::layout::{Colouring, Frame};
use super::orders::{MAX_COLOUR, Order, order_of_rank};
use super::shape::{INDEX_ENTRY_BYTES, MAX_SEGMENT_BYTES, ROW_BYTES, SECTOR_BYTES};
use super::{Layout, Spot};

/// The columns in one lane of one strip of a matrix.
pub const STRIP_COLUMNS: usize = 128;

/// What an index is padded to.
const INDEX_ALIGNMENT: usize = 64;

/// The bits that a place among a colour takes in a key.
const PLACE_BITS: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    /// The rows, and the columns, that stand for orders.
    pub side: usize,
    /// The rows in each strip, padding included.
    pub rows: usize,
    pub strips: usize,
    pub capacity: u32,
    pub list_limit: u32,
    pub blocks: usize,
    pub segment_blocks: usize,
}

impl Shape {
    pub fn new(layout: &Layout) -> Self {
        let size = (layout.colours[0].len() + layout.colours[1].len()) / 2;
        let (side, capacity) = (factorial(size).div_ceil(2) as usize, factorial(size).pow(2).div_ceil(2) as u32);
        let (rows, strips) = (side.next_multiple_of(8), side.div_ceil(STRIP_COLUMNS));
        let blocks = (lehmer::arrangements(2 * size, size) / factorial(size)) as usize;
        let fitting = (MAX_SEGMENT_BYTES - INDEX_ALIGNMENT) / (rows * strips * ROW_BYTES + INDEX_ENTRY_BYTES);
        Self { side, rows, strips, capacity, list_limit: capacity / 128, blocks, segment_blocks: fitting.min(blocks) }
    }

    pub fn segments(&self) -> usize {
        self.blocks.div_ceil(self.segment_blocks)
    }

    pub fn blocks_of(&self, segment: usize) -> std::ops::Range<usize> {
        segment * self.segment_blocks..self.blocks.min((segment + 1) * self.segment_blocks)
    }

    pub fn index_bytes(&self, segment: usize) -> usize {
        (self.blocks_of(segment).len() * INDEX_ENTRY_BYTES).next_multiple_of(INDEX_ALIGNMENT)
    }

    pub fn matrix_bytes(&self) -> usize {
        self.rows * self.strips * ROW_BYTES
    }

    /// The size of a file whose blocks are all matrices.
    pub fn file_bytes(&self) -> u64 {
        let bytes = |segment| self.index_bytes(segment) + self.blocks_of(segment).len() * self.matrix_bytes();
        (SECTOR_BYTES + (0..self.segments()).map(|it| bytes(it).next_multiple_of(SECTOR_BYTES)).sum::<usize>()) as u64
    }
}

/// The map from the bits of a job's former files to those of today's.
pub struct Conversion<'a> {
    layout: &'a Layout,
    frame: Frame,
    /// The tiles that run down the rows, and those that run across the columns.
    axes: [Vec<Token>; 2],
    colourings: Vec<Colouring>,
    /// The even order and the odd order of each row or column. With one tile there is no odd one.
    orders: Vec<[Option<Order>; 2]>,
    /// For each tile of today's colours, its axis and its number there.
    origins: [Vec<(usize, usize)>; 2],
    /// For each of today's blocks, the place of each free cell among its colour.
    places: Vec<[u8; 2 * MAX_COLOUR]>,
    /// For each of today's colours, the number of an order by its key: the places of its tiles but the last.
    numbers: [Vec<u16>; 2],
}

impl<'a> Conversion<'a> {
    pub fn new(job: &Job, layout: &'a Layout, file: FileId) -> Self {
        let mut axes = former_colours(job, layout);
        axes.rotate_left(layout.family_of(file));
        let size = axes[0].len();
        let mut orders = vec![[None; 2]; factorial(size).div_ceil(2) as usize];
        for rank in 0..factorial(size) as usize {
            let order = order_of_rank(rank, size);
            orders[rank / 2][usize::from(lehmer::is_odd(&order))] = Some(order);
        }
        let origin = |tile: &Token| (0..2).find_map(|axis| Some((axis, axes[axis].iter().position(|it| it == tile)?)));
        let places = |&colouring: &Colouring| {
            let alike = |cell: usize| if colouring >> cell & 1 == 1 { colouring } else { !colouring };
            std::array::from_fn(|cell| (alike(cell) % (1 << cell)).count_ones() as u8)
        };
        let numbers = layout.orders.each_ref().map(|orders| {
            let keyed = orders.size().saturating_sub(1);
            let mut numbers = vec![0; 1 << (PLACE_BITS * keyed)];
            for order in (0..factorial(orders.size()) as usize).map(|rank| order_of_rank(rank, orders.size())) {
                numbers[key(order[..keyed].iter().copied())] = orders.number(&order) as u16;
            }
            numbers
        });
        Self {
            layout,
            frame: layout.frame(file, 0),
            colourings: (0..1 << (2 * size)).filter(|bits: &Colouring| bits.count_ones() as usize == size).collect(),
            orders,
            origins: layout.colours.each_ref().map(|tiles| tiles.iter().filter_map(origin).collect()),
            places: layout.colourings.iter().map(places).collect(),
            numbers,
            axes,
        }
    }

    /// The map for one former block: from a row, a column and a lane to today's block and spot, if they stand for a
    /// position.
    pub fn of_block(&self, block: usize) -> impl Fn(usize, usize, bool) -> Option<(usize, Spot)> {
        let (layout, colouring, identity) = (self.layout, self.colourings[block], order_of_rank(0, 0));
        let unshuffled = layout.arrange(&self.frame, &self.axes, colouring, &[identity; 2]);
        let parities_differ = !layout.puzzle.is_solvable(&unshuffled);
        let cells = [colouring, !colouring].map(|bits| {
            let mut cells = (0..Colouring::BITS as usize).filter(|cell| bits >> cell & 1 == 1);
            [(); MAX_COLOUR].map(|()| cells.next().unwrap_or(0))
        });
        move |row, column, lane| {
            let orders =
                [self.orders[row][usize::from(lane)]?, self.orders[column][usize::from(lane != parities_differ)]?];
            let cell = |&(axis, tile): &(usize, usize)| cells[axis][usize::from(orders[axis][tile])];
            let block = usize::from(layout.block_of[self.origins[0].iter().map(|it| 1 << cell(it)).sum::<usize>()]);
            let number = |colour: usize| {
                let keyed = self.origins[colour].split_last().map_or(&[][..], |(_, rest)| rest);
                usize::from(self.numbers[colour][key(keyed.iter().map(|it| self.places[block][cell(it)]))])
            };
            Some((block, layout.spot([number(0), number(1)])))
        }
    }
}

fn key(places: impl Iterator<Item = u8>) -> usize {
    places.fold(0, |key, place| key << PLACE_BITS | usize::from(place))
}

fn former_colours(job: &Job, layout: &Layout) -> [Vec<Token>; 2] {
    let mut tiles = layout.colours.concat();
    tiles.sort_unstable();
    let Some(mirror) = job.puzzle().mirror() else {
        let second = tiles.split_off(tiles.len() / 2);
        return [tiles, second];
    };
    tiles.retain(|&tile| tile < mirror.token(tile));
    tiles.sort_by_key(|&tile| !job.numbering().fixed().contains(tile));
    let second = tiles.iter().map(|&tile| mirror.token(tile)).collect();
    [tiles, second]
}
