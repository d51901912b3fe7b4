//! Fitting rows of words to a board.

use fifteen_shared::{BLANK, Board, FixedSet, MAX_CELLS, MAX_WIDE_CELLS, Position, Token};

use super::NotationError;
use super::rows::{Glyph, Row, number};

pub(super) struct Grid {
    /// It has the unwritten tokens on the free cells, in ascending order.
    pub member: Position,
    pub written: FixedSet,
}

impl Grid {
    /// Reads rows of which every word is a cell.
    pub fn read(rows: &[Row], expected: Option<Board>) -> Result<Self, NotationError> {
        let read_row = |row: &Row| row.iter().map(|word| Glyph::read(word)).collect::<Result<Vec<_>, _>>();
        let rows = rows.iter().map(read_row).collect::<Result<Vec<_>, _>>()?;
        let glyphs = rows.concat();
        let board = match rows.len() {
            0 => return Err(NotationError::Empty),
            height if height == 1 || height == glyphs.len() => board_of_list(&glyphs, expected)?,
            _ => board_of_rows(&rows, expected)?,
        };
        let token = |glyph: &Glyph| match *glyph {
            Glyph::Free => Ok(None),
            Glyph::Number(number) if number as usize > board.cells() => {
                Err(NotationError::NoSuchTile { board, number })
            }
            Glyph::Number(number) if number as usize == board.cells() => Ok(Some(BLANK)),
            Glyph::Number(number) => Ok(Some(number as Token)),
        };
        let tokens: Vec<Option<Token>> = glyphs.iter().map(token).collect::<Result<_, _>>()?;
        let mut unwritten = (0..).filter(|&token| !tokens.contains(&Some(token)));
        let filled: Vec<Token> = tokens.iter().filter_map(|token| token.or_else(|| unwritten.next())).collect();
        let written = FixedSet::of(&tokens.iter().flatten().copied().collect::<Vec<_>>());
        Ok(Self { member: Position::new(board, &filled)?, written })
    }

    pub fn position(&self) -> Result<Position, NotationError> {
        if self.written.count() < self.member.board().cells() { Err(NotationError::FreeTile) } else { Ok(self.member) }
    }
}

pub(super) fn position(rows: &[Row], board: Option<Board>) -> Result<Position, NotationError> {
    Grid::read(rows, board)?.position()
}

/// Whether the words are all the cells of some board, each token once.
pub(super) fn is_whole(words: &[String]) -> bool {
    let glyphs: Option<Vec<Glyph>> = words.iter().map(|word| number(word).map(Glyph::Number)).collect();
    glyphs.is_some_and(|glyphs| glyphs.len() <= MAX_WIDE_CELLS && fills_board(&glyphs))
}

fn board_of_list(list: &[Glyph], expected: Option<Board>) -> Result<Board, NotationError> {
    let found = list.len();
    let square = |cells: usize| Board::all().find(|board| board.cells() == cells && *board == board.transposed());
    let missing = only_missing(list);
    let is_oblong = || fills_board(list) && Board::all().any(|board| board.cells() == found);
    let nearly_square = || square(found + 1).filter(|_| missing.is_some() && !is_oblong());
    let wide = || {
        let boards = Board::narrow_and_wide().filter(|board| board.is_wide() && board.cells() == found);
        boards.filter(|_| fills_board(list)).min_by_key(|board| (board.columns().abs_diff(board.rows()), board.rows()))
    };
    match expected.or_else(|| square(found)).or_else(nearly_square).or_else(wide) {
        Some(board) if board.cells() == found => Ok(board.narrow()?),
        Some(board) => {
            Err(NotationError::WrongLength { board, found, missing: missing.filter(|_| found + 1 == board.cells()) })
        }
        None => Err(NotationError::UnknownBoard { found, missing: square(found + 1).and(missing) }),
    }
}

fn board_of_rows(rows: &[Vec<Glyph>], expected: Option<Board>) -> Result<Board, NotationError> {
    let lengths = || rows.iter().take(MAX_CELLS).map(Vec::len);
    let commonest = lengths().max_by_key(|&length| lengths().filter(|&other| other == length).count());
    let columns = commonest.unwrap_or_default();
    if let Some(row) = rows.iter().position(|row| row.len() != columns) {
        let missing = only_missing(&rows.concat()).filter(|_| rows[row].len() < columns);
        return Err(NotationError::Ragged { row: row + 1, found: rows[row].len(), columns, missing });
    }
    let side = |length: usize| u32::try_from(length).unwrap_or(u32::MAX);
    let found = Board::new(side(columns), side(rows.len()))?.narrow()?;
    match expected {
        Some(expected) if expected != found => Err(NotationError::OtherBoard { found, expected }),
        _ => Ok(found),
    }
}

/// The tokens of a board of `cells` cells that `glyphs` leaves out.
fn absent(glyphs: &[Glyph], cells: usize) -> impl Iterator<Item = Token> {
    let written = move |number: usize| glyphs.contains(&Glyph::Number(number as u32));
    (0..cells.min(MAX_WIDE_CELLS))
        .filter(move |&token| !(written(token) || token == 0 && written(cells)))
        .map(|t| t as Token)
}

/// Whether `glyphs` could be all the cells of a board, each token once.
fn fills_board(glyphs: &[Glyph]) -> bool {
    let free = glyphs.iter().filter(|&&glyph| glyph == Glyph::Free).count();
    absent(glyphs, glyphs.len()).count() == free
}

/// The token that one more cell would have to hold.
fn only_missing(glyphs: &[Glyph]) -> Option<Token> {
    let mut absent = absent(glyphs, glyphs.len() + 1);
    absent.next().filter(|_| absent.next().is_none())
}
