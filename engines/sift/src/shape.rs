//! How a position is written as an entry: the cells of its tokens, in the order that cosets are split by.

use fifteen_cosets::CosetPlan;
use fifteen_shared::{Board, Cell, Metric, Plan, Puzzle, Token};

/// The table is indexed directly by the cells of this many tokens.
pub(crate) const ROOT_TOKENS: usize = 3;

/// The bits of an entry's byte that hold a cell.
pub(crate) const CELL_BITS: u8 = 63;

/// The bytes of the three sizes of entry and of key. A short or long one has a cell in each byte.
///
/// A *ranked* one is a little-endian number. It has four bits for each token, the first token's on top, with the rank
/// of its cell among those that the unstored tokens leave free. Its lowest byte holds the doors.
pub(crate) const RANKED: usize = 8;
pub(crate) const SHORT: usize = 16;
pub(crate) const LONG: usize = 32;

/// The free cells that a ranked entry can tell apart. The last rank also fills the places of tokens that a small board
/// does not have.
pub(crate) const RANKS: usize = 16;

/// The bits of a ranked entry that hold ranks.
pub(crate) const RANK_BITS: u64 = !0xff;

/// Every coset is split by the tokens that its entries do not store, however small it is. These limits keep that from
/// making runs short. Multi-tile moves spread the tiles over more cosets.
fn entry_bytes(cells: usize, metric: Metric) -> usize {
    match (cells, metric) {
        (..=20, _) | (..=25, Metric::Stm) => RANKED,
        (..=25, _) => SHORT,
        _ => LONG,
    }
}

/// The most tokens that are in the tree alone.
pub(crate) const MOST_UNSTORED: usize = 9;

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

    /// The inverse of [`spread`](Self::spread).
    #[inline]
    pub fn gather(spread: u64) -> Self {
        Self((((spread >> 6) * 0x0102_0408) >> 24) as u8 & 15)
    }
}

/// An entry's first eight bytes, which hold its doors: [spread](Doors::spread), unless it is ranked.
#[inline(always)]
pub(crate) fn doors_in<const K: usize>(entry: &[u8; K]) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&entry[..8]))
}

/// Where an entry has one token's cell, or its rank.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    byte: usize,
    shift: u8,
    mask: u8,
}

impl Field {
    /// Reads the entry that `bytes` start with.
    #[inline(always)]
    pub fn of(self, bytes: &[u8]) -> Cell {
        bytes[self.byte] >> self.shift & self.mask
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Shape {
    pub puzzle: Puzzle,
    pub metric: Metric,
    pub tokens: Vec<Token>,
    /// The home of each of the tokens.
    pub homes: Vec<Cell>,
    /// An entry holds the last tokens. If there are too few for a long one, it starts with copies of the blank's cell.
    pub entry_bytes: usize,
}

impl Shape {
    pub fn new(plan: &CosetPlan) -> Self {
        let (puzzle, mut tokens) = (plan.job().puzzle(), plan.token_order().to_vec());
        if tokens.len() < ROOT_TOKENS {
            tokens.extend(puzzle.board().all_cells().find(|token| !plan.token_order().contains(token)));
        }
        let homes = tokens.iter().map(|&token| puzzle.home_of(token)).collect();
        let metric = plan.job().metric();
        Self { puzzle, metric, tokens, homes, entry_bytes: entry_bytes(puzzle.board().cells(), metric) }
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
        match self.entry_bytes {
            RANKED => self.board().cells().saturating_sub(RANKS).max(ROOT_TOKENS),
            bytes => self.length().saturating_sub(bytes),
        }
    }

    /// Whether entries give the token at `place` by its rank.
    #[inline]
    pub fn is_ranked(&self, place: usize) -> bool {
        self.entry_bytes == RANKED && place >= self.unstored()
    }

    /// The cells that the unstored tokens leave free, by rank. `cells` are those of the first tokens.
    pub fn free_cells(&self, cells: &[Cell]) -> impl Iterator<Item = Cell> + use<> {
        let taken = cells[..self.unstored()].iter().fold(0u64, |taken, cell| taken | 1 << cell);
        self.board().all_cells().filter(move |cell| taken >> cell & 1 == 0)
    }

    /// The token at `place` must not be among the unstored.
    pub fn field_of(&self, place: usize) -> Field {
        if self.entry_bytes != RANKED {
            return Field { byte: place + self.entry_bytes - self.length(), shift: 0, mask: CELL_BITS };
        }
        let nibble = 2 * RANKED - 1 - (place - self.unstored());
        Field { byte: nibble / 2, shift: nibble as u8 % 2 * 4, mask: 15 }
    }

    /// The cells of all the tokens in an entry of the coset that `cells` name.
    pub fn cells_in(&self, cells: &[Cell], entry: &[u8]) -> impl Iterator<Item = Cell> {
        let stored = move |place| match self.field_of(place).of(entry) {
            rank if self.is_ranked(place) => self.free_cells(cells).nth(rank.into()).expect("a rank has a cell"),
            cell => cell,
        };
        cells.iter().copied().chain((cells.len()..self.length()).map(stored))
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

    /// The doors that all the entries on a shelf have, unless they are the goal.
    #[inline]
    pub fn doors_of(&self, shelf: usize) -> Doors {
        Doors(if self.metric == Metric::Stm { 0 } else { 1 << shelf })
    }

    /// The doors as [an entry holds them](doors_in).
    pub fn stored(&self, doors: Doors) -> u64 {
        if self.entry_bytes == RANKED { doors.0.into() } else { doors.spread() }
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
        if self.entry_bytes == RANKED {
            let rank = |&home| self.free_cells(&self.homes).take_while(|&cell| cell != home).count();
            let ranks = self.homes[self.unstored()..].iter().map(rank).chain(std::iter::repeat(RANKS - 1));
            let number = ranks.take(2 * RANKED).fold(0, |number, rank| number << 4 | rank as u64);
            return (number & RANK_BITS).to_le_bytes().to_vec();
        }
        let copies = self.entry_bytes.saturating_sub(self.length());
        [&vec![self.homes[0]; copies], &self.homes[self.unstored()..]].concat()
    }
}

/// Evaluates an expression with `$bytes` as a constant that is the size of the shape's entries.
macro_rules! with_entry_bytes {
    ($shape:expr, |$bytes:ident| $work:expr) => {
        match $shape.entry_bytes {
            $crate::shape::RANKED => {
                const $bytes: usize = $crate::shape::RANKED;
                $work
            }
            $crate::shape::SHORT => {
                const $bytes: usize = $crate::shape::SHORT;
                $work
            }
            _ => {
                const $bytes: usize = $crate::shape::LONG;
                $work
            }
        }
    };
}
pub(crate) use with_entry_bytes;
