//! Fitting rows of words to a board.

use fifteen_shared::{BLANK, Board, FixedSet, MAX_CELLS, Position, Token};

use super::NotationError;
use super::rows::{Glyph, Row};

/// How many words stand before a position, such as a serial number, and after it, such as its length.
pub(super) type Margins = (usize, usize);

pub(super) struct Grid {
    /// It has the unwritten tokens on the free cells, in ascending order.
    pub member: Position,
    pub written: FixedSet,
    pub margins: Margins,
}

impl Grid {
    /// Finds a board's cells in `rows`. Where they could lie in several places, a file's `usual` margins decide.
    pub fn find(rows: &[Row], board: Option<Board>, usual: Margins) -> Result<Self, NotationError> {
        if let Some(Ok(own)) = rows.first().map(|row| Board::read_narrow(&row[0])) {
            return Self::find(&inside(rows, (1, 0)), Some(own), usual);
        }
        let refusal = match Self::within(rows, board, (0, 0)) {
            Ok(grid) => return Ok(grid),
            Err(refusal) => refusal,
        };
        // Margins must not find a small board within a row, or within a larger board that is spoilt or not expected.
        const NO_TILE: Glyph = Glyph::Number(u32::MAX);
        let glyphs: Vec<Glyph> = rows.iter().flatten().map(|word| Glyph::read(word).unwrap_or(NO_TILE)).collect();
        let (count, has_text) = (glyphs.len(), glyphs.contains(&NO_TILE));
        let fits_unnamed_board = board.is_none() && Board::all().any(|board| board.cells() == count);
        let is_narrow = |&(before, after): &Margins| {
            let (extra, cells) = (before + after, count.saturating_sub(before + after));
            let cuts_a_board = || match extra {
                1 => fits_unnamed_board && is_whole(&glyphs),
                _ => [&glyphs[..], &glyphs[1..], &glyphs[..count - 1]].into_iter().any(is_whole),
            };
            extra > 0
                && (if has_text { 9 } else { 0 }.max(3 * extra)..=MAX_CELLS).contains(&cells)
                && after < rows[rows.len() - 1].len()
                && ((before, after) == usual || !cuts_a_board())
        };
        let margins = (0..=1).flat_map(|before| (0..=4).map(move |after| (before, after))).filter(is_narrow);
        let mut found: Vec<Self> = margins.filter_map(|margins| Self::within(rows, board, margins).ok()).collect();
        match (found.iter().position(|grid| grid.margins == usual), &found[..]) {
            (Some(index), _) => Ok(found.swap_remove(index)),
            (_, [_]) => Ok(found.swap_remove(0)),
            (_, [one, other, ..]) => Err(NotationError::EitherEnd(one.member, other.member)),
            // A slip in a numbered line is a wrong tile, and not one cell too many.
            (_, []) => match Self::within(rows, board, if usual == (0, 0) { (1, 0) } else { usual }) {
                Err(slip) if slip.is_wrong_tile() && !refusal.is_wrong_tile() => Err(slip),
                _ => Err(refusal),
            },
        }
    }

    pub fn within(rows: &[Row], expected: Option<Board>, margins: Margins) -> Result<Self, NotationError> {
        let read_row = |row: &Row| row.iter().map(|word| Glyph::read(word)).collect::<Result<Vec<_>, _>>();
        let rows = inside(rows, margins).iter().map(read_row).collect::<Result<Vec<_>, _>>()?;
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
        Ok(Self { member: Position::new(board, &filled)?, written, margins })
    }

    pub fn position(&self) -> Result<Position, NotationError> {
        if self.written.count() < self.member.board().cells() { Err(NotationError::FreeTile) } else { Ok(self.member) }
    }
}

fn inside(rows: &[Row], (before, after): Margins) -> Vec<Row> {
    let mut rows = rows.to_vec();
    rows.iter_mut().take(1).for_each(|first| drop(first.drain(..before)));
    rows.iter_mut().rev().take(1).for_each(|last| last.truncate(last.len().saturating_sub(after)));
    rows.retain(|row| !row.is_empty());
    rows
}

fn board_of_list(list: &[Glyph], expected: Option<Board>) -> Result<Board, NotationError> {
    let found = list.len();
    let square = |cells: usize| Board::all().find(|board| board.cells() == cells && *board == board.transposed());
    let missing = only_missing(list);
    let fills_a_board = || is_whole(list) && Board::all().any(|board| board.cells() == found);
    let nearly_square = || square(found + 1).filter(|_| missing.is_some() && !fills_a_board());
    let wide = || {
        let boards = Board::narrow_and_wide().filter(|board| board.is_wide() && board.cells() == found);
        boards.filter(|_| is_whole(list)).min_by_key(|board| (board.columns().abs_diff(board.rows()), board.rows()))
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
    (0..cells.min(2 * MAX_CELLS))
        .filter(move |&token| !(written(token) || token == 0 && written(cells)))
        .map(|t| t as Token)
}

/// Whether `glyphs` could be all the cells of a board, each token once.
pub(super) fn is_whole(glyphs: &[Glyph]) -> bool {
    let free = glyphs.iter().filter(|&&glyph| glyph == Glyph::Free).count();
    absent(glyphs, glyphs.len()).count() == free
}

/// The token that one more cell would have to hold.
fn only_missing(glyphs: &[Glyph]) -> Option<Token> {
    let mut absent = absent(glyphs, glyphs.len() + 1);
    absent.next().filter(|_| absent.next().is_none())
}
