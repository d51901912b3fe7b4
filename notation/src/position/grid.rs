//! Fitting rows of words to a board.

use fifteen_shared::{BLANK, Board, MAX_CELLS, Position, Token};

use super::NotationError;
use super::rows::{Mark, Row};

/// A board's cells in reading order, with `None` for a free tile. Tokens may still be repeated.
pub(super) struct Grid {
    board: Board,
    tokens: Vec<Option<Token>>,
}

impl Grid {
    pub(super) fn new(rows: &[Row], expected: Option<Board>) -> Result<Self, NotationError> {
        let read_row = |row: &Row| row.iter().map(|word| Mark::read(word)).collect::<Result<Vec<_>, _>>();
        let mut rows = rows.iter().map(read_row).collect::<Result<Vec<_>, _>>()?;
        if rows.iter().all(|row| row.len() == 1) && !rows.is_empty() {
            rows = vec![rows.concat()];
        } else if rows.first().is_some_and(|serial| serial.len() == 1) {
            rows.remove(0);
        }
        let board = match &rows[..] {
            [] => return Err(NotationError::Empty),
            [list] => board_of_list(list, expected)?,
            _ => board_of_rows(&rows, expected)?,
        };
        let marks = rows.concat();
        let after_serial = &marks[marks.len() - board.cells()..];
        let token = |mark: &Mark| match *mark {
            Mark::Free => Ok(None),
            Mark::Number(number) if number as usize > board.cells() => Err(NotationError::NoSuchTile { board, number }),
            Mark::Number(number) if number as usize == board.cells() => Ok(Some(BLANK)),
            Mark::Number(number) => Ok(Some(number as Token)),
        };
        Ok(Self { board, tokens: after_serial.iter().map(token).collect::<Result<_, _>>()? })
    }

    pub(super) fn written_tokens(&self) -> Vec<Token> {
        self.tokens.iter().flatten().copied().collect()
    }

    pub(super) fn position(&self) -> Result<Position, NotationError> {
        if self.tokens.contains(&None) { Err(NotationError::FreeTile) } else { self.filled() }
    }

    /// The position that has the unwritten tokens on the free cells, in ascending order.
    pub(super) fn filled(&self) -> Result<Position, NotationError> {
        let mut unwritten = (0..).filter(|&token| !self.tokens.contains(&Some(token)));
        let tokens: Vec<Token> = self.tokens.iter().filter_map(|token| token.or_else(|| unwritten.next())).collect();
        Ok(Position::new(self.board, &tokens)?)
    }
}

/// The board of a flat list, which may start with a serial number.
fn board_of_list(list: &[Mark], expected: Option<Board>) -> Result<Board, NotationError> {
    let found = list.len();
    let square = |cells: usize| Board::all().find(|board| board.cells() == cells && *board == board.transposed());
    let missing = only_missing(list);
    if let Some(board) = expected {
        let one_short = found + 1 == board.cells();
        let error = NotationError::WrongLength { board, found, missing: missing.filter(|_| one_short) };
        return (board.cells()..=board.cells() + 1).contains(&found).then_some(board).ok_or(error);
    }
    let fills_a_board = is_whole(list) && Board::all().any(|board| board.cells() == found);
    match (square(found), square(found - 1), square(found + 1)) {
        (Some(board), ..) => Ok(board),
        (_, Some(board), _) if !fills_a_board => Ok(board),
        (.., Some(board)) if !fills_a_board && missing.is_some() => {
            Err(NotationError::WrongLength { board, found, missing })
        }
        (.., larger) => Err(NotationError::UnknownBoard { found, missing: larger.and(missing) }),
    }
}

/// The board of two or more rows, of which the first may start with a serial number.
fn board_of_rows(rows: &[Vec<Mark>], expected: Option<Board>) -> Result<Board, NotationError> {
    let lengths = || rows.iter().take(MAX_CELLS).map(Vec::len);
    let commonest = lengths().max_by_key(|&length| lengths().filter(|&other| other == length).count());
    let columns = commonest.unwrap_or_default();
    let fits = |row: usize| rows[row].len() == columns || (row == 0 && rows[row].len() == columns + 1);
    if let Some(row) = (0..rows.len()).find(|&row| !fits(row)) {
        let missing = only_missing(&rows.concat()).filter(|_| rows[row].len() < columns);
        return Err(NotationError::Ragged { row: row + 1, found: rows[row].len(), columns, missing });
    }
    let side = |length: usize| u32::try_from(length).unwrap_or(u32::MAX);
    let found = Board::new(side(columns), side(rows.len()))?;
    match expected {
        Some(expected) if expected != found => Err(NotationError::OtherBoard { found, expected }),
        _ => Ok(found),
    }
}

/// The tokens of a board of `cells` cells that `marks` leaves out.
fn absent(marks: &[Mark], cells: usize) -> impl Iterator<Item = Token> {
    let written = move |number: usize| marks.contains(&Mark::Number(number as u32));
    (0..cells.min(MAX_CELLS))
        .filter(move |&token| !(written(token) || token == 0 && written(cells)))
        .map(|t| t as Token)
}

/// Whether `marks` could be all the cells of a board, each token once.
pub(super) fn is_whole(marks: &[Mark]) -> bool {
    let free = marks.iter().filter(|&&mark| mark == Mark::Free).count();
    absent(marks, marks.len()).count() == free
}

/// The token that one more cell would have to hold.
fn only_missing(marks: &[Mark]) -> Option<Token> {
    let mut absent = absent(marks, marks.len() + 1);
    absent.next().filter(|_| absent.next().is_none())
}
