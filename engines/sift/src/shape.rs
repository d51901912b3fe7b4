//! How a position is written as an entry: the cells of its tokens, in the order that cosets are split by.

use fifteen_bfs::CosetPlan;
use fifteen_shared::{Board, Cell, Metric, Plan, Puzzle, Token};

/// The table is indexed directly by the cells of this many tokens.
pub(crate) const ROOT_TOKENS: usize = 3;

/// The bits of an entry's byte that hold a cell.
pub(crate) const CELL_BITS: u8 = 63;

/// The bytes of the two sizes of entry and of key.
pub(crate) const SHORT: usize = 16;
pub(crate) const LONG: usize = 32;

/// With a short entry, up to seven tokens are in the tree alone. More would force cosets to be split too finely.
const MOST_CELLS_OF_SHORT: usize = 25;

/// The moves of the blank that lead a step nearer some position: a bit for each direction in STM, and for each axis
/// in MTM.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Doors(pub u8);

impl Doors {
    /// The doors as they lie in every eight bytes of an entry, above the cells of the first four.
    #[inline]
    pub fn spread(self) -> u64 {
        ((u64::from(self.0) * 0x0020_4081) & 0x0101_0101) << 6
    }
}

/// An entry's first eight bytes, which hold its [spread](Doors::spread) doors among some cells.
#[inline(always)]
pub(crate) fn doors_in<const K: usize>(entry: &[u8; K]) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&entry[..8]))
}

#[derive(Debug, Clone)]
pub(crate) struct Shape {
    pub puzzle: Puzzle,
    pub metric: Metric,
    pub tokens: Vec<Token>,
    /// The home of each of the tokens.
    pub homes: Vec<Cell>,
    /// An entry has a byte for each of the last tokens. If there are too few, it starts with copies of the blank's.
    pub entry_bytes: usize,
}

impl Shape {
    pub fn new(plan: &CosetPlan) -> Self {
        let (puzzle, mut tokens) = (plan.job().puzzle(), plan.token_order().to_vec());
        if tokens.len() < ROOT_TOKENS {
            tokens.extend(puzzle.board().all_cells().find(|token| !plan.token_order().contains(token)));
        }
        let homes = tokens.iter().map(|&token| puzzle.home_of(token)).collect();
        let entry_bytes = if puzzle.board().cells() <= MOST_CELLS_OF_SHORT { SHORT } else { LONG };
        Self { puzzle, metric: plan.job().metric(), tokens, homes, entry_bytes }
    }

    pub fn board(&self) -> Board {
        self.puzzle.board()
    }

    /// How many tokens tell positions apart.
    pub fn length(&self) -> usize {
        self.tokens.len()
    }

    /// How many tokens must be placed before an entry can tell a coset's positions apart.
    pub fn unstored(&self) -> usize {
        self.length().saturating_sub(self.entry_bytes)
    }

    /// Where an entry has the cell of the token at `place`, which is not among the unstored.
    pub fn byte_of(&self, place: usize) -> usize {
        place + self.entry_bytes - self.length()
    }

    /// The cosets of the root tokens, with those that put two on one cell.
    pub fn cosets(&self) -> usize {
        self.board().cells().pow(ROOT_TOKENS as u32)
    }

    /// In MTM a coset's entries lie on two *shelves*, each with a root. Those on shelf `s` have door `s`, so that a
    /// word need read only one shelf.
    #[inline]
    pub fn shelves(&self) -> usize {
        if self.metric == Metric::Stm { 1 } else { 2 }
    }

    /// The doors that all the entries on a shelf have, [spread](Doors::spread).
    #[inline]
    pub fn doors_of(&self, shelf: usize) -> u64 {
        if self.metric == Metric::Stm { 0 } else { Doors(1 << shelf).spread() }
    }

    /// Of each layer.
    pub fn roots(&self) -> usize {
        self.cosets() * self.shelves()
    }

    #[inline]
    pub fn coset_of(&self, cells: [Cell; ROOT_TOKENS]) -> usize {
        cells.iter().fold(0, |coset, &cell| coset * self.board().cells() + usize::from(cell))
    }

    /// The inverse of [`coset_of`](Self::coset_of).
    pub fn cells_of(&self, coset: usize) -> [Cell; ROOT_TOKENS] {
        let cells = self.board().cells();
        [coset / cells / cells, coset / cells % cells, coset % cells].map(|cell| cell as Cell)
    }

    /// Whether the blank can be on `cell` at this depth.
    pub fn has_parity(&self, cell: Cell, depth: u32) -> bool {
        self.metric != Metric::Stm
            || (depth + u32::from(self.board().distance(cell, self.puzzle.blank()))).is_multiple_of(2)
    }

    /// The goal's entry.
    pub fn goal(&self) -> Vec<u8> {
        let copies = self.entry_bytes.saturating_sub(self.length());
        [&vec![self.homes[0]; copies], &self.homes[self.unstored()..]].concat()
    }
}
