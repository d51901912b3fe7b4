//! The block graph. A move sends a whole block to a whole block, and permutes the orders of each colour.
//!
//! The positions of a block have the blank, the anchors and each colour on the same cells. A move maps cells to cells
//! whichever tiles lie there, so their neighbours share all of those too, and are one block. An order is that of one
//! colour's tiles over its cells, read in a fixed order of cells. The move changes only that order of reading, in the
//! same way for every position, so it permutes each colour's orders whatever the other's is.

use std::cmp::Ordering;

use fifteen_shared::{Direction, FileId, Metric};

use super::layout::{Colouring, Frame, Layout, place_in};
use super::orders::MAX_COLOUR;

const MAX_FREE: usize = 2 * MAX_COLOUR;

type Halves = [[Colouring; 1 << MAX_COLOUR]; 2];

/// Where a block's positions have their neighbours, within the source block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Crossing {
    /// For each colour, the rank of the permutation that takes its places in the target to those in the source.
    pub shuffles: [u16; 2],
    /// Whether the neighbours are seen through the mirror, which also exchanges the tiles of each pair.
    pub is_mirrored: bool,
}

impl Crossing {
    pub const IDENTITY: Self = Self { shuffles: [0; 2], is_mirrored: false };
}

/// How often a link's positions count towards the overlap: the positions with both of their classes in a level.
///
/// A position is one offset in a class of one family, and that offset's link leads to its class in the other. So the
/// links of one family's files meet every position once, and the other family's weigh nothing.
///
/// With a mirror only one family is stored, and a link leads to the class of the position's image, whose own link leads
/// back. The two are in the overlap together or not at all, so the one in the later file counts 2, and the other 0.
#[derive(Debug, Clone, Copy)]
enum Weight {
    Always(u8),
    /// A position and its image lie in one file, so their blocks are compared instead. Where those are equal too, the
    /// block meets both, and each counts 1.
    ByBlock,
}

/// A file's frame, with every cell replaced by the one that it stands for in a source.
struct Move {
    there: Frame,
    is_mirrored: bool,
}

/// One move from every position of a file, which takes them all to one source file.
#[derive(Debug, Clone)]
pub struct Link {
    pub source: FileId,
    weight: Weight,
    is_mirrored: bool,
    /// The source's colouring, for each value of the low and of the high half of the target's.
    halves: Halves,
    /// The same, from the source's to the target's.
    halves_back: Halves,
    /// For each free cell, the later ones that come before it in the source.
    overtaken_by: [Colouring; MAX_FREE],
}

impl Layout {
    /// The moves from a file. Where a bit is a class, there is one for each offset of the blank, in order.
    pub fn links(&self, file: FileId) -> Vec<Link> {
        let link = |step: Move| {
            let source = self.file_of(&step.there);
            let weight = match (self.folding.filter(|_| self.metric == Metric::Mtm), file.cmp(&source)) {
                (None, _) => Weight::Always(self.counts_overlap(file).into()),
                (Some(_), Ordering::Less) => Weight::Always(0),
                (Some(_), Ordering::Equal) => Weight::ByBlock,
                (Some(_), Ordering::Greater) => Weight::Always(2),
            };
            self.link(&step, source, weight)
        };
        self.moves(file).into_iter().map(link).collect()
    }

    /// The files of the round before that a file is built from.
    pub(super) fn sources(&self, file: FileId) -> Vec<FileId> {
        let linked = self.moves(file).into_iter().map(|step| self.file_of(&step.there));
        linked.chain(self.counts_overlap(file).then_some(file)).collect()
    }

    fn moves(&self, file: FileId) -> Vec<Move> {
        if self.metric == Metric::Stm {
            let (frame, board) = (self.frame(file, 0), self.puzzle.board());
            let possible = Direction::ALL.into_iter().filter(|way| way.room(board, frame.blank) > 0);
            let slide = |way: Direction| {
                let vacated = way.source(board, frame.blank);
                let moved = frame.map(|cell| if cell == vacated { frame.blank } else { cell });
                let there = Frame { blank: vacated, ..moved };
                match self.pairing().filter(|_| self.copies_of(&there) == 0) {
                    Some(mirror) => Move { there: there.map(|cell| mirror.cell(cell)), is_mirrored: true },
                    None => Move { there, is_mirrored: false },
                }
            };
            return possible.map(slide).collect();
        }
        let turn = |here: Frame| {
            let there = match &self.folding {
                Some(mirror) => here.map(|cell| mirror.cell(cell)),
                None => Frame { family: 1 - here.family, ..here },
            };
            Move { there, is_mirrored: self.folding.is_some() }
        };
        (0..self.line(file)).map(|offset| turn(self.frame(file, offset))).collect()
    }

    /// Whether a file is compared with its version of one depth less, as it is built. One family meets every position
    /// (see [`Weight`]), and the one with the shorter lines has fewer links to compare along.
    pub fn counts_overlap(&self, file: FileId) -> bool {
        let board = self.puzzle.board();
        let counted = if board.columns() > board.rows() { Self::VERTICAL } else { Self::HORIZONTAL };
        self.metric == Metric::Mtm && self.family_of(file) == counted
    }

    fn link(&self, step: &Move, source: FileId, weight: Weight) -> Link {
        let (moved, is_mirrored) = (&step.there, step.is_mirrored);
        let reading = self.in_reading_order(moved.family, &moved.free);
        let places: Vec<usize> = moved.free.iter().map(|&cell| place_in(&reading, cell)).collect();
        let (mut overtaken_by, mut origins) = ([0; MAX_FREE], vec![0; places.len()]);
        for (cell, &place) in places.iter().enumerate() {
            origins[place] = cell;
            overtaken_by[cell] = (cell..places.len()).filter(|&later| places[later] < place).map(|at| 1 << at).sum();
        }
        let [halves, halves_back] = [&places, &origins].map(|places| halves(places));
        Link { source, weight, is_mirrored, halves, halves_back, overtaken_by }
    }

    /// The block of the link's source file that `block` moves to.
    #[inline]
    pub fn source_block(&self, link: &Link, block: usize) -> usize {
        self.image(&link.halves, block)
    }

    /// The block that moves to this one of the link's source file.
    #[inline]
    pub fn target_block(&self, link: &Link, block: usize) -> usize {
        self.image(&link.halves_back, block)
    }

    #[inline]
    fn image(&self, [low, high]: &Halves, block: usize) -> usize {
        let colouring = usize::from(self.colourings[block]);
        self.block_of[usize::from(low[colouring % (1 << MAX_COLOUR)] | high[colouring >> MAX_COLOUR])].into()
    }

    /// How many times the positions of `block` along this link count towards the overlap.
    #[inline]
    pub fn weight(&self, link: &Link, block: usize) -> u8 {
        match link.weight {
            Weight::Always(weight) => weight,
            Weight::ByBlock => (block.cmp(&self.source_block(link, block)) as i8 + 1) as u8,
        }
    }

    #[inline]
    pub fn crossing(&self, link: &Link, block: usize) -> Crossing {
        let colouring = self.colourings[block];
        let shuffle = |colour: usize, cells| link.shuffle(cells, self.orders[colour].size());
        Crossing { shuffles: [shuffle(0, colouring), shuffle(1, !colouring)], is_mirrored: link.is_mirrored }
    }
}

/// The tables that take each free cell's colour to its place.
fn halves(places: &[usize]) -> Halves {
    let mut halves = [[0; 1 << MAX_COLOUR]; 2];
    for (half, places) in halves.iter_mut().zip(places.chunks(MAX_COLOUR)) {
        for bits in 1..1_usize << places.len() {
            half[bits] = half[bits & (bits - 1)] ^ 1 << places[bits.trailing_zeros() as usize];
        }
    }
    halves
}

/// The set bits of each colouring. This code is compiled for any processor, so it has no instruction to count them.
static ONES: [u8; 1 << MAX_FREE] = {
    let (mut ones, mut bits) = ([0; 1 << MAX_FREE], 0);
    while bits < ones.len() {
        ones[bits] = bits.count_ones() as u8;
        bits += 1;
    }
    ones
};

impl Link {
    /// The shuffle of the colour whose `size` tiles lie on the first of `cells`.
    #[inline]
    fn shuffle(&self, mut cells: Colouring, size: usize) -> u16 {
        let mut rank = 0;
        for left in (2..size as u16 + 1).rev() {
            let overtaken = cells & self.overtaken_by[cells.trailing_zeros() as usize];
            rank = rank * left + u16::from(ONES[usize::from(overtaken) % ONES.len()]);
            cells &= cells - 1;
        }
        rank
    }
}
