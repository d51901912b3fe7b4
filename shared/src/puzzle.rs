//! A board with its goal, and the goal's mirror symmetry.

use std::fmt;

use crate::{BLANK, Board, BoardError, Cell, MAX_WIDE_CELLS, Position, PositionOf, Token, lehmer};

/// A board and the blank's home. In the goal, tiles 1, 2, ... fill the other cells in reading order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Puzzle {
    board: Board,
    blank: Cell,
}

impl Puzzle {
    pub fn new(board: Board, blank: u32) -> Result<Self, BoardError> {
        if blank as usize >= board.cells() {
            return Err(BoardError::NoSuchCell { board, cell: blank });
        }
        Ok(Self { board, blank: blank as Cell })
    }

    /// The puzzle whose goal has the blank last.
    pub fn standard(board: Board) -> Self {
        Self { board, blank: board.all_cells().end - 1 }
    }

    pub fn board(self) -> Board {
        self.board
    }

    /// The blank's home.
    pub fn blank(self) -> Cell {
        self.blank
    }

    pub fn home_of(self, token: Token) -> Cell {
        match token {
            BLANK => self.blank,
            tile if tile <= self.blank => tile - 1,
            tile => tile,
        }
    }

    /// The token whose home is `cell`.
    pub fn owner_of(self, cell: Cell) -> Token {
        if cell == self.blank { BLANK } else { cell + u8::from(cell < self.blank) }
    }

    /// The board must not be wide.
    pub fn goal(self) -> Position {
        self.goal_of()
    }

    /// The goal, as a position of up to `N` cells.
    pub fn goal_of<const N: usize>(self) -> PositionOf<N> {
        PositionOf::from_fn(self.board, |cell| self.owner_of(cell))
    }

    /// Each step of the blank exchanges two tokens, so the two parities must agree.
    pub fn is_solvable<const N: usize>(self, position: &PositionOf<N>) -> bool {
        let homes: Vec<Cell> = position.tokens().iter().map(|&token| self.home_of(token)).collect();
        lehmer::is_odd(&homes) == (self.board.distance(position.blank(), self.blank) % 2 == 1)
    }

    /// The reflection in the diagonal through the blank's home (the main one, if both), on a square board.
    pub fn mirror(self) -> Option<Mirror> {
        let board = self.board;
        let last = board.columns() - 1;
        let (home_column, home_row) = (board.column_of(self.blank), board.row_of(self.blank));
        let on_main = home_column == home_row;
        if board.columns() != board.rows() || !(on_main || home_column + home_row == last) {
            return None;
        }
        let mut mirror = Mirror { cells: [0; MAX_WIDE_CELLS], tokens: [0; MAX_WIDE_CELLS] };
        for cell in board.all_cells() {
            let (column, row) = (board.column_of(cell), board.row_of(cell));
            let image = if on_main { board.cell_at(row, column) } else { board.cell_at(last - row, last - column) };
            mirror.cells[usize::from(cell)] = image;
            mirror.tokens[usize::from(self.owner_of(cell))] = self.owner_of(image);
        }
        Some(mirror)
    }
}

impl fmt::Display for Puzzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, blank on cell {}", self.board, self.blank)
    }
}

/// A reflection of the board, with the renaming of tiles that leaves the goal unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mirror {
    cells: [Cell; MAX_WIDE_CELLS],
    tokens: [Token; MAX_WIDE_CELLS],
}

impl Mirror {
    #[inline]
    pub fn cell(&self, cell: Cell) -> Cell {
        self.cells[usize::from(cell)]
    }

    /// A token's partner; itself, if its home is on the diagonal.
    #[inline]
    pub fn token(&self, token: Token) -> Token {
        self.tokens[usize::from(token)]
    }

    pub fn position<const N: usize>(&self, position: &PositionOf<N>) -> PositionOf<N> {
        PositionOf::from_fn(position.board(), |cell| self.token(position.token_on(self.cell(cell))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_keeps_the_goal_and_exists_only_on_a_diagonal() {
        let mut mirrored = Vec::new();
        for blank in 0..16 {
            let puzzle = Puzzle::new(Board::FIFTEEN, blank).unwrap();
            if let Some(mirror) = puzzle.mirror() {
                assert_eq!(mirror.position(&puzzle.goal()), puzzle.goal());
                mirrored.push(blank);
            }
        }
        assert_eq!(mirrored, [0, 3, 5, 6, 9, 10, 12, 15]);
        assert_eq!(Puzzle::standard(Board::new(4, 3).unwrap()).mirror(), None);
    }

    #[test]
    fn moves_keep_a_position_solvable_and_an_exchange_does_not() {
        let puzzle = Puzzle::new(Board::new(4, 3).unwrap(), 5).unwrap();
        assert_eq!(puzzle.goal().to_string(), "1 2 3 4/5 0 6 7/8 9 10 11");
        assert!(puzzle.goal().neighbours().all(|(_, next)| puzzle.is_solvable(&next)));
        let exchanged = Position::new(puzzle.board(), &[2, 1, 3, 4, 5, 0, 6, 7, 8, 9, 10, 11]).unwrap();
        assert!(!puzzle.is_solvable(&exchanged));
    }
}
