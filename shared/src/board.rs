//! The grid that the tiles slide on.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::lehmer::half_factorial;
use crate::{MAX_PICTURE_CELLS, PictureError};

/// A cell, numbered from 0 in reading order.
pub type Cell = u8;

/// The most cells of a [`Position`](crate::Position). A board with more is *wide*: it can only be counted to a depth.
pub const MAX_CELLS: usize = 16;

/// The most cells that the board of a whole puzzle may have.
pub const MAX_WIDE_CELLS: usize = 36;

const MAX_SIDE: u32 = 12;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BoardError {
    #[error("write a board as COLUMNSxROWS, such as 4x4")]
    Malformed,
    #[error("a board has 2 to {MAX_SIDE} cells a side and at most {MAX_WIDE_CELLS} in all ({MAX_PICTURE_CELLS} for a pattern), such as 4x4, 8x2 or 6x6; {columns}x{rows} has {}", u64::from(*columns) * u64::from(*rows))]
    Unsupported { columns: u32, rows: u32 },
    #[error("positions and cosets are solved on at most {MAX_CELLS} cells, and {0} has {cells}: it can only be counted", cells = .0.cells())]
    Wide(Board),
    #[error("the {board} board has no cell {cell}: the blank's home is one of 0 to {}", board.cells() - 1)]
    NoSuchCell { board: Board, cell: u32 },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Board {
    columns: u8,
    rows: u8,
}

impl Board {
    /// The fifteen puzzle's own board.
    pub const FIFTEEN: Self = Self { columns: 4, rows: 4 };

    pub fn new(columns: u32, rows: u32) -> Result<Self, BoardError> {
        let sides = 2..=MAX_SIDE;
        if sides.contains(&columns) && sides.contains(&rows) && columns * rows <= MAX_WIDE_CELLS as u32 {
            Ok(Self { columns: columns as u8, rows: rows as u8 })
        } else {
            Err(BoardError::Unsupported { columns, rows })
        }
    }

    /// The board of a pattern, which may be larger than that of any whole puzzle.
    pub fn of_picture(columns: u32, rows: u32) -> Result<Self, PictureError> {
        let sides = 2..=MAX_SIDE;
        if sides.contains(&columns) && sides.contains(&rows) && columns * rows <= MAX_PICTURE_CELLS as u32 {
            Ok(Self { columns: columns as u8, rows: rows as u8 })
        } else {
            Err(PictureError::Unsupported { columns, rows })
        }
    }

    /// Reads a board that a whole puzzle or a pattern may have.
    pub fn read_any(text: &str) -> Result<Self, BoardError> {
        text.parse().or_else(|refusal| match refusal {
            BoardError::Unsupported { columns, rows } => Self::of_picture(columns, rows).map_err(|_| refusal),
            _ => Err(refusal),
        })
    }

    /// This board, if a whole puzzle may have it.
    pub fn of_puzzle(self) -> Result<Self, BoardError> {
        Self::new(self.columns.into(), self.rows.into())
    }

    /// Every board that is not wide.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::narrow_and_wide().filter(|board| !board.is_wide())
    }

    pub fn narrow_and_wide() -> impl Iterator<Item = Self> {
        (2..=MAX_SIDE).flat_map(|columns| (2..=MAX_SIDE).filter_map(move |rows| Self::new(columns, rows).ok()))
    }

    pub fn is_wide(self) -> bool {
        self.cells() > MAX_CELLS
    }

    /// This board, if a [`Position`](crate::Position) can hold it.
    pub fn narrow(self) -> Result<Self, BoardError> {
        if self.is_wide() { Err(BoardError::Wide(self)) } else { Ok(self) }
    }

    /// Reads a board that is not wide.
    pub fn read_narrow(text: &str) -> Result<Self, BoardError> {
        text.parse().and_then(Self::narrow)
    }

    pub fn columns(self) -> u8 {
        self.columns
    }

    pub fn rows(self) -> u8 {
        self.rows
    }

    /// The number of cells.
    pub fn cells(self) -> usize {
        usize::from(self.columns * self.rows)
    }

    pub fn all_cells(self) -> Range<Cell> {
        0..self.columns * self.rows
    }

    pub fn column_of(self, cell: Cell) -> u8 {
        cell % self.columns
    }

    pub fn row_of(self, cell: Cell) -> u8 {
        cell / self.columns
    }

    pub fn cell_at(self, column: u8, row: u8) -> Cell {
        row * self.columns + column
    }

    /// The number of single steps between two cells.
    pub fn distance(self, from: Cell, to: Cell) -> u8 {
        self.column_of(from).abs_diff(self.column_of(to)) + self.row_of(from).abs_diff(self.row_of(to))
    }

    /// The board with its columns and rows exchanged.
    pub fn transposed(self) -> Self {
        Self { columns: self.rows, rows: self.columns }
    }

    /// The number of solvable positions, (cells)!/2. Above 20 cells it is `u64::MAX`, which no count reaches.
    pub fn positions(self) -> u64 {
        half_factorial(self.cells())
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.columns, self.rows)
    }
}

impl FromStr for Board {
    type Err = BoardError;

    fn from_str(text: &str) -> Result<Self, BoardError> {
        let (columns, rows) = text.split_once(['x', 'X', '×']).ok_or(BoardError::Malformed)?;
        let side = |text: &str| text.trim().parse().map_err(|_| BoardError::Malformed);
        Self::new(side(columns)?, side(rows)?)
    }
}

impl TryFrom<String> for Board {
    type Error = BoardError;

    fn try_from(text: String) -> Result<Self, BoardError> {
        text.parse()
    }
}

impl From<Board> for String {
    fn from(board: Board) -> Self {
        board.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_columns_first() {
        let board: Board = "5X3".parse().unwrap();
        assert_eq!((board.columns(), board.rows()), (5, 3));
        assert_eq!(board.positions(), 653_837_184_000);
    }

    #[test]
    fn refuses_what_is_not_a_supported_board() {
        for text in ["8x5", "1x4", "13x2", "4", "4x", "-4x4", "4294967295x4294967295"] {
            assert!(text.parse::<Board>().is_err(), "{text}");
        }
        assert_eq!(Board::all().count(), 19);
        assert_eq!(Board::narrow_and_wide().map(Board::cells).max(), Some(36));
        assert!(Board::read_narrow("9x2").unwrap_err().to_string().contains("9x2 has 18"));
    }
}
