//! Coset indices, their patterns and their mirror weights.

use std::cmp::Ordering;
use std::fmt;

use crate::position::write_grid;
use crate::{
    Board, Cell, FixedError, FixedSet, Large, MAX_CELLS, Metric, Mirror, Position, PositionOf, Puzzle, Token, lehmer,
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NumberingError {
    #[error("there is no coset {index}: with the fixed tokens {fixed}, indices run from 0 to {}", cosets - 1)]
    NoSuchCoset { index: u64, fixed: FixedSet, cosets: u64 },
    #[error("the pattern {0} does not place exactly the fixed tokens")]
    OtherTokens(Pattern),
}

/// The cells of some of the tokens: a coset, written out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pattern {
    board: Board,
    tokens: [Option<Token>; MAX_CELLS],
}

impl Pattern {
    /// The pattern that shows `position`'s fixed tokens and hides the rest.
    pub fn of(position: &Position, fixed: FixedSet) -> Self {
        let shown = |cell| position.tokens().get(cell).copied().filter(|&token| fixed.contains(token));
        Self { board: position.board(), tokens: std::array::from_fn(shown) }
    }

    pub fn board(&self) -> Board {
        self.board
    }

    pub fn token_on(&self, cell: Cell) -> Option<Token> {
        self.tokens[usize::from(cell)]
    }

    pub fn renamed(&self, name: impl Fn(Token) -> Token) -> Self {
        Self { tokens: self.tokens.map(|token| token.map(&name)), ..*self }
    }

    pub fn fixed(&self) -> FixedSet {
        FixedSet::of(&self.tokens.iter().flatten().copied().collect::<Vec<_>>())
    }
}

/// `1 2 */* * */* * 0`
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_grid(f, self.board, |cell| self.token_on(cell).map_or("*".to_owned(), |token| token.to_string()))
    }
}

/// The numbering of a puzzle's cosets: an index is the Lehmer number of the fixed tokens' cells.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Numbering {
    puzzle: Puzzle,
    fixed: FixedSet,
    order: Vec<Token>,
    /// The mirror that pairs the cosets, and where in `order` each token's partner stands.
    pairing: Option<(Box<Mirror>, Vec<usize>)>,
}

impl Numbering {
    /// The metric decides only whether cosets are paired; the indices are the same in every metric.
    pub fn new(puzzle: Puzzle, metric: Metric, fixed: FixedSet) -> Result<Self, FixedError> {
        fixed.check(puzzle.board())?;
        let mirror = puzzle.mirror();
        let mut order = Vec::new();
        for token in fixed.tokens() {
            for token in [token, mirror.map_or(token, |mirror| mirror.token(token))] {
                if fixed.contains(token) && !order.contains(&token) {
                    order.push(token);
                }
            }
        }
        // The mirror exchanges horizontal and vertical moves, so it changes HMM depths.
        let pairing = mirror.filter(|_| metric != Metric::Hmm).and_then(|mirror| {
            let partner = |&token: &Token| order.iter().position(|&other| other == mirror.token(token));
            Some((Box::new(mirror), order.iter().map(partner).collect::<Option<_>>()?))
        });
        Ok(Self { puzzle, fixed, order, pairing })
    }

    pub fn puzzle(&self) -> Puzzle {
        self.puzzle
    }

    pub fn fixed(&self) -> FixedSet {
        self.fixed
    }

    /// The fixed tokens, most significant first: the blank, then the tiles ascending, each with its partner.
    pub fn order(&self) -> &[Token] {
        &self.order
    }

    /// The mirror, if it maps cosets to cosets and keeps their depths.
    pub fn mirror(&self) -> Option<&Mirror> {
        self.pairing.as_ref().map(|(mirror, _)| &**mirror)
    }

    pub fn cosets(&self) -> u64 {
        lehmer::arrangements(self.cells(), self.order.len())
    }

    /// The number of positions in each coset, or on a wide board `u64::MAX` if that is less.
    pub fn coset_size(&self) -> u64 {
        lehmer::half_factorial(self.cells() - self.order.len())
    }

    pub fn exact_coset_size(&self) -> Large {
        Large::half_factorial(self.cells() - self.order.len())
    }

    /// The cells of the fixed tokens of `position`, in order.
    pub fn cells_in<const N: usize>(&self, position: &PositionOf<N>) -> Vec<Cell> {
        let cells = position.cells();
        self.order.iter().map(|&token| cells[usize::from(token)]).collect()
    }

    /// The board must not be wide.
    pub fn pattern(&self, index: u64) -> Result<Pattern, NumberingError> {
        if index >= self.cosets() {
            return Err(NumberingError::NoSuchCoset { index, fixed: self.fixed, cosets: self.cosets() });
        }
        let mut tokens = [None; MAX_CELLS];
        for (&token, cell) in self.order.iter().zip(lehmer::unrank(index, self.order.len(), self.cells())) {
            tokens[usize::from(cell)] = Some(token);
        }
        Ok(Pattern { board: self.puzzle.board(), tokens })
    }

    pub fn index(&self, pattern: &Pattern) -> Result<u64, NumberingError> {
        let board = self.puzzle.board();
        if pattern.board != board || pattern.fixed() != self.fixed {
            return Err(NumberingError::OtherTokens(*pattern));
        }
        let cell_of = |&token: &Token| board.all_cells().find(|&cell| pattern.token_on(cell) == Some(token));
        Ok(lehmer::rank(&self.order.iter().filter_map(cell_of).collect::<Vec<_>>(), self.cells()))
    }

    /// The weight of every coset whose first fixed tokens lie on `cells`, or `None` if later tokens decide.
    ///
    /// A coset weighs 2 if its index is less than its mirror image's, 1 if equal and 0 if greater; always 1
    /// without a mirror. Cells past the fixed tokens' are ignored.
    #[inline]
    pub fn weight(&self, cells: &[Cell]) -> Option<u8> {
        let Some((mirror, partners)) = &self.pairing else { return Some(1) };
        for (index, &partner) in partners.iter().enumerate() {
            match cells.get(index)?.cmp(&mirror.cell(*cells.get(partner)?)) {
                Ordering::Less => return Some(2),
                Ordering::Greater => return Some(0),
                Ordering::Equal => {}
            }
        }
        Some(1)
    }

    fn cells(&self) -> usize {
        self.puzzle.board().cells()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbering(board: &str, blank: u32, fixed: &str) -> Numbering {
        let puzzle = Puzzle::new(board.parse().unwrap(), blank).unwrap();
        Numbering::new(puzzle, Metric::Mtm, fixed.parse().unwrap()).unwrap()
    }

    /// Ledgers and published indices depend on these. They must never change.
    #[test]
    fn the_numbering_is_frozen() {
        let mackenzie = numbering("4x4", 15, "mackenzie");
        assert_eq!(mackenzie.order(), [0, 1, 2, 5, 3, 9, 4, 13]);
        assert_eq!((mackenzie.cosets(), mackenzie.coset_size()), (518_918_400, 20_160));
        let vectors = [
            (&mackenzie, 0, "0 1 2 5/3 9 4 13/* * * */* * * *"),
            (&mackenzie, 1, "0 1 2 5/3 9 4 */13 * * */* * * *"),
            // Digits 15, 0, 0, 2, 0, 4, 0, 6 in radices 16, 15, ..., 9.
            (&mackenzie, 486_510_126, "1 2 3 4/5 * * */9 * * */13 * * 0"),
            (&mackenzie, 518_918_399, "* * * */* * * */13 4 9 3/5 2 1 0"),
            (&numbering("4x4", 15, "stannic"), 15 * 210 + 11 * 14 + 13, "* * * */* * * */* * * 12/* * 15 0"),
            (&numbering("3x3", 2, "0,1,2,8"), 0, "0 1 8/2 * */* * *"),
            (&numbering("4x3", 11, "0,1,2,3"), 11 * 990, "1 2 3 */* * * */* * * 0"),
        ];
        for (numbering, index, text) in vectors {
            let pattern = numbering.pattern(index).unwrap();
            assert_eq!(pattern.to_string(), text);
            assert_eq!(numbering.index(&pattern), Ok(index));
        }
        assert!(mackenzie.pattern(518_918_400).is_err());
    }

    #[test]
    fn weights_compare_an_index_with_its_mirror_image() {
        for blank in [8, 2, 4] {
            let puzzle = Puzzle::new("3x3".parse().unwrap(), blank).unwrap();
            let mirror = puzzle.mirror().unwrap();
            let fixed = FixedSet::of(&[0, 2, mirror.token(2), 3, mirror.token(3)]);
            let numbering = Numbering::new(puzzle, Metric::Stm, fixed).unwrap();
            for number in (0..lehmer::factorial(9)).step_by(97) {
                let position = Position::new(puzzle.board(), &lehmer::unrank(number, 9, 9)[..9]).unwrap();
                let index = |position| numbering.index(&Pattern::of(&position, fixed)).unwrap();
                let expected = (index(mirror.position(&position)).cmp(&index(position)) as i8 + 1) as u8;
                assert_eq!(numbering.weight(&numbering.cells_in(&position)), Some(expected));
            }
        }
    }

    #[test]
    fn a_set_that_is_not_closed_loses_the_mirror() {
        assert!(numbering("4x4", 15, "0,2").mirror().is_none());
        assert!(numbering("4x4", 15, "0,2,5").mirror().is_some());
    }
}
