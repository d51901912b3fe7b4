//! Cutting a coset into parts of one size.
//!
//! All but eight tiles are *key* tiles, and a part has the blank and each key tile on a given cell. The eight *loose*
//! tiles lie on the part's *open* cells in any solvable order. A coset that fixes fewer tiles is several parts; one
//! that fixes more is some of one part's members.

use std::sync::Arc;

use fifteen_shared::{BLANK, Cell, FixedSet, MAX_CELLS, Metric, Pattern, Position, Puzzle, Token, lehmer};

use crate::graph::Graph;

pub(super) const LOOSE: usize = 8;
/// The bits in an index among the loose tiles, or among the open cells.
pub(super) const RANK_BITS: usize = 3;

/// A member of a part: the index of each loose tile's open cell, but for the last two, which parity settles.
pub(super) type Code = u32;
pub(super) const CODES: usize = 1 << (RANK_BITS * (LOOSE - 2));

/// The cell of each token in a part, with the loose tiles on the open cells in order.
pub(super) type PartCells = [Cell; MAX_CELLS];

pub(super) struct Split {
    /// Its states hold the loose tiles first. A board of eight cells or fewer has fewer than eight.
    pub graph: Arc<Graph>,
    /// The key tiles, with those that the coset fixes first.
    pub key: Vec<Token>,
    pub fixed: FixedSet,
}

impl Split {
    pub fn new(puzzle: Puzzle, metric: Metric, fixed: FixedSet) -> Self {
        let usual = FixedSet::default_for(puzzle);
        let mut key: Vec<Token> = puzzle.board().all_cells().skip(1).collect();
        key.sort_by_key(|&tile| (!fixed.contains(tile), !usual.contains(tile)));
        let mut tiles = key.split_off(key.len().saturating_sub(LOOSE));
        // In ascending order, so that cosets with the same key tiles share their tables.
        tiles.sort_unstable();
        tiles.extend(FixedSet::of(&key).tokens());
        Self { graph: Arc::new(Graph::with_tiles(puzzle, metric, tiles)), key, fixed }
    }

    pub fn loose(&self) -> &[Token] {
        &self.graph.tiles[..self.graph.tiles.len() - self.key.len()]
    }

    /// Whether the coset is only some of its part's members.
    pub fn fixes_loose_tiles(&self) -> bool {
        self.loose().iter().any(|&tile| self.fixed.contains(tile))
    }

    /// The key tiles that the coset leaves free.
    fn roaming(&self) -> &[Token] {
        &self.key[self.key.partition_point(|&tile| self.fixed.contains(tile))..]
    }

    pub fn parts(&self) -> u64 {
        self.parts_alike_in(0)
    }

    /// How many parts in a row have the first `tiles` key tiles on the same cells.
    pub fn parts_alike_in(&self, tiles: usize) -> u64 {
        let varying = self.roaming().len().min(self.key.len().saturating_sub(tiles));
        lehmer::arrangements(self.loose().len() + varying, varying)
    }

    pub fn cells_of(&self, pattern: &Pattern, part: u64) -> PartCells {
        let mut part_cells = PartCells::default();
        let (mut vacant, mut count) = ([0; MAX_CELLS], 0);
        for cell in pattern.board().all_cells() {
            match pattern.token_on(cell).filter(|token| *token == BLANK || self.key.contains(token)) {
                Some(token) => part_cells[usize::from(token)] = cell,
                None => (vacant[count], count) = (cell, count + 1),
            }
        }
        let choices = lehmer::unrank(part, self.roaming().len(), count);
        for (&tile, choice) in self.roaming().iter().chain(self.loose()).zip(choices) {
            part_cells[usize::from(tile)] = vacant[usize::from(choice)];
        }
        part_cells
    }

    pub fn members_in_part(&self) -> u64 {
        lehmer::factorial(self.loose().len()) / 2
    }

    pub fn codes(&self) -> impl Iterator<Item = Code> {
        let loose = self.loose().len();
        (0..self.members_in_part()).map(move |number| code(&lehmer::unrank(number, loose - 2, loose)[..loose - 2]))
    }

    pub fn member(&self, part_cells: &PartCells, code: Code) -> Position {
        let (puzzle, loose) = (self.graph.puzzle, self.loose());
        let mut ranks: Vec<usize> =
            (0..loose.len() - 2).map(|tile| code as usize >> (RANK_BITS * tile) & (LOOSE - 1)).collect();
        let left: Vec<usize> = (0..loose.len()).filter(|rank| !ranks.contains(rank)).collect();
        ranks.extend(&left);
        let open = |rank: usize| usize::from(part_cells[usize::from(loose[rank])]);
        let mut tokens = vec![BLANK; puzzle.board().cells()];
        self.key.iter().for_each(|&tile| tokens[usize::from(part_cells[usize::from(tile)])] = tile);
        loose.iter().zip(ranks).for_each(|(&tile, rank)| tokens[open(rank)] = tile);
        let position = |tokens: &[Token]| Position::new(puzzle.board(), tokens).expect("each token has its own cell");
        if !puzzle.is_solvable(&position(&tokens)) {
            tokens.swap(open(left[0]), open(left[1]));
        }
        position(&tokens)
    }

    /// The code of a position, if it is a member of this part.
    pub fn code_of(&self, part_cells: &PartCells, position: &Position) -> Option<Code> {
        let is_in_place = |&token: &Token| position.token_on(part_cells[usize::from(token)]) == token;
        self.key.iter().chain(&[BLANK]).all(is_in_place).then(|| {
            let (cells, loose) = (position.cells(), self.loose());
            let is_before = |tile: Token, other: Token| cells[usize::from(other)] < cells[usize::from(tile)];
            let rank = |&tile: &Token| loose.iter().filter(|&&other| is_before(tile, other)).count() as u8;
            code(&loose[..loose.len() - 2].iter().map(rank).collect::<Vec<_>>())
        })
    }
}

fn code(ranks: &[u8]) -> Code {
    ranks.iter().rev().fold(0, |code, &rank| code << RANK_BITS | Code::from(rank))
}
