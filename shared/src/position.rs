//! Positions, and the moves between them.

use std::fmt;

use crate::{Board, Cell, MAX_CELLS, MAX_WIDE_CELLS};

/// A tile's number, or [`BLANK`].
pub type Token = u8;

pub const BLANK: Token = 0;

/// The way that tiles slide. The blank goes the other way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::Up, Self::Down, Self::Left, Self::Right];

    pub fn is_horizontal(self) -> bool {
        matches!(self, Self::Left | Self::Right)
    }

    pub fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    /// How many tiles can slide this way into a blank on `cell`.
    pub fn room(self, board: Board, cell: Cell) -> u8 {
        match self {
            Self::Up => board.rows() - 1 - board.row_of(cell),
            Self::Down => board.row_of(cell),
            Self::Left => board.columns() - 1 - board.column_of(cell),
            Self::Right => board.column_of(cell),
        }
    }

    /// The cell whose tile slides this way into a blank on `cell`; there must be room.
    pub fn source(self, board: Board, cell: Cell) -> Cell {
        match self {
            Self::Up => cell + board.columns(),
            Self::Down => cell - board.columns(),
            Self::Left => cell + 1,
            Self::Right => cell - 1,
        }
    }
}

/// A run of tiles sliding together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    pub direction: Direction,
    pub tiles: u8,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PositionError {
    #[error("a {board} position has {} cells, not {found}", board.cells())]
    WrongLength { board: Board, found: usize },
    #[error("the {board} board has no tile {token}")]
    NoSuchTile { board: Board, token: Token },
    #[error("{} is repeated and {} is missing", name(*repeated), name(*missing))]
    Repeated { repeated: Token, missing: Token },
}

fn name(token: Token) -> String {
    if token == BLANK { "the blank".to_owned() } else { format!("tile {token}") }
}

/// The token on each cell of a board of at most `N` cells. It need not be solvable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PositionOf<const N: usize> {
    board: Board,
    tokens: [Token; N],
}

/// A position on a board that is not wide.
pub type Position = PositionOf<MAX_CELLS>;

/// A position on any board.
pub type WidePosition = PositionOf<MAX_WIDE_CELLS>;

impl<const N: usize> PositionOf<N> {
    /// The position with these tokens in reading order.
    pub fn new(board: Board, tokens: &[Token]) -> Result<Self, PositionError> {
        if tokens.len() != board.cells() {
            return Err(PositionError::WrongLength { board, found: tokens.len() });
        }
        let mut position = Self { board, tokens: [BLANK; N] };
        for (cell, &token) in tokens.iter().enumerate() {
            if usize::from(token) >= board.cells() {
                return Err(PositionError::NoSuchTile { board, token });
            }
            if tokens[..cell].contains(&token) {
                let missing = (0..).find(|token| !tokens.contains(token)).unwrap_or(BLANK);
                return Err(PositionError::Repeated { repeated: token, missing });
            }
            position.tokens[cell] = token;
        }
        Ok(position)
    }

    /// The position whose tokens, each once, come from `token_on`.
    pub fn from_fn(board: Board, token_on: impl Fn(Cell) -> Token) -> Self {
        let mut tokens = [BLANK; N];
        for cell in board.all_cells() {
            tokens[usize::from(cell)] = token_on(cell);
        }
        Self { board, tokens }
    }

    pub fn board(&self) -> Board {
        self.board
    }

    /// The tokens in reading order.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens[..self.board.cells()]
    }

    pub fn token_on(&self, cell: Cell) -> Token {
        self.tokens[usize::from(cell)]
    }

    /// The cell of each token.
    pub fn cells(&self) -> [Cell; N] {
        let mut cells = [0; N];
        for cell in self.board.all_cells() {
            cells[usize::from(self.token_on(cell))] = cell;
        }
        cells
    }

    pub fn blank(&self) -> Cell {
        self.tokens.iter().take_while(|&&token| token != BLANK).count() as Cell
    }

    /// The position after a move, or `None` if fewer tiles than that can slide.
    pub fn after(mut self, slide: Move) -> Option<Self> {
        let mut blank = self.blank();
        if slide.tiles > slide.direction.room(self.board, blank) {
            return None;
        }
        for _ in 0..slide.tiles {
            let source = slide.direction.source(self.board, blank);
            self.tokens.swap(blank.into(), source.into());
            blank = source;
        }
        Some(self)
    }

    /// Every possible move, of any number of tiles, with the position that it gives.
    pub fn neighbours(self) -> impl Iterator<Item = (Move, Self)> {
        let start = self.blank();
        Direction::ALL.into_iter().flat_map(move |direction| {
            let (mut next, mut blank) = (self, start);
            (0..direction.room(self.board, start)).map(move |slid| {
                let source = direction.source(self.board, blank);
                next.tokens.swap(blank.into(), source.into());
                blank = source;
                (Move { direction, tiles: slid + 1 }, next)
            })
        })
    }
}

/// Writes one word for each cell, with spaces between cells and `/` between rows.
pub(crate) fn write_grid(f: &mut fmt::Formatter<'_>, board: Board, word: impl Fn(Cell) -> String) -> fmt::Result {
    for cell in board.all_cells() {
        let separator = match (cell, board.column_of(cell)) {
            (0, _) => "",
            (_, 0) => "/",
            _ => " ",
        };
        write!(f, "{separator}{}", word(cell))?;
    }
    Ok(())
}

/// The form that puzzlers paste: `1 2 3/4 5 6/7 8 0`.
impl<const N: usize> fmt::Display for PositionOf<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_grid(f, self.board, |cell| self.token_on(cell).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Puzzle;

    #[test]
    fn a_direction_names_the_way_tiles_slide() {
        let goal = Puzzle::standard(Board::new(3, 2).unwrap()).goal();
        let moved = |direction, tiles| goal.after(Move { direction, tiles }).map(|next| next.to_string());
        assert_eq!(moved(Direction::Right, 2).unwrap(), "1 2 3/0 4 5");
        assert_eq!(moved(Direction::Down, 1).unwrap(), "1 2 0/4 5 3");
        assert_eq!(moved(Direction::Left, 1), None);
        assert_eq!(goal.neighbours().count(), 3);
    }

    #[test]
    fn names_a_repeated_and_a_missing_tile() {
        let error = Position::new(Board::new(2, 2).unwrap(), &[1, 1, 3, 0]).unwrap_err();
        assert_eq!(error.to_string(), "tile 1 is repeated and tile 2 is missing");
    }
}
