//! The lines of a file that hold positions, and which of them are the rows of one grid.

use fifteen_shared::{BLANK, Board, MAX_CELLS};

use super::NotationError;
use super::grid::{self, Grid, Margins};
use super::rows::{self, Glyph, Row, is_glyph};
use crate::fields::Separator;

/// The longest row or column of any board.
const LONGEST_SIDE: usize = MAX_CELLS / 2;
/// How many lines it takes to tell where a position ends: its own, and those of the next.
pub(super) const LOOKAHEAD: usize = 2 * LONGEST_SIDE;

/// A line, or a field of one, that holds a position or a row of one.
pub(super) struct Line {
    pub number: usize,
    pub text: String,
    pub rows: Vec<Row>,
    pub board: Option<Board>,
    /// Whether an empty line, a label or a comment comes just before.
    pub after_gap: bool,
    pub is_goal: bool,
}

pub(super) fn read_together(lines: &[Line], usual: Margins) -> Result<Grid, NotationError> {
    let words: Option<Vec<String>> = lines.iter().map(|line| line.lone_word().map(str::to_owned)).collect();
    let spelled = words.and_then(|words| rows::spelled_out(&words));
    let mut rows = spelled.unwrap_or_else(|| lines.iter().flat_map(|line| line.rows.clone()).collect());
    let read = Grid::find(&rows, lines[0].board, usual);
    if let Err(NotationError::Ragged { row, missing: Some(BLANK), .. }) = read
        && rows.len() == lines.len()
        && let Some(column) = empty_cell(&lines[row - 1].text, &lines[row % lines.len()].text)
        && column <= rows[row - 1].len()
    {
        rows[row - 1].insert(column, BLANK.to_string());
        return Grid::find(&rows, lines[0].board, usual);
    }
    read
}

/// The one cell that a row leaves empty, going by its delimiters, or else by its alignment with a `full` row.
fn empty_cell(short: &str, full: &str) -> Option<usize> {
    let separator = Separator::of_csv(full);
    let (ours, theirs) = (separator.split(short), separator.split(full));
    let is_empty: Vec<bool> = if theirs.len() > 1 {
        ours.iter().zip(&theirs).filter(|(_, cell)| !cell.is_empty()).map(|(cell, _)| cell.is_empty()).collect()
    } else {
        let span = |word: &str| (word.as_ptr().addr() - full.as_ptr().addr(), word.len());
        let is_spaces = |(start, width)| short.get(start..start + width).is_some_and(|cell| cell.trim().is_empty());
        rows::words(full).map(span).map(is_spaces).collect()
    };
    let first = is_empty.iter().position(|&is_empty| is_empty);
    first.filter(|&first| !is_empty[first + 1..].contains(&true))
}

/// How many of `lines` make up the first position; `None` if the first is a serial number, a count or a size.
pub(super) fn height(lines: &[Line], usual: Margins, is_at_top: bool) -> Option<usize> {
    let (first, rest) = lines.split_first()?;
    let is_row = if first.lone_word().is_some() { |line: &Line| line.lone_word().is_some() } else { Line::is_grid_row };
    let run = lines.iter().take_while(|line| is_row(line)).count();
    let gap_from = |start: usize| (start..run).find(|&index| lines[index].after_gap).unwrap_or(run);
    // The top rows of a spoilt grid may pass for a smaller board; then too few lines are left for another.
    let is_position = |&height: &usize| {
        let left = gap_from(height) - height;
        (left == 0 || left >= height) && read_together(&lines[..height], usual).is_ok()
    };
    let heads_next = |next: &Line| next.is_grid_row() || is_at_top;
    let is_size = |cells: usize| {
        let below = height(rest, usual, false).and_then(|height| read_together(&rest[..height], usual).ok());
        below.is_some_and(|grid| grid.member.board().cells() == cells)
    };
    match (2..=run.min(LONGEST_SIDE)).rev().find(is_position) {
        Some(height) => return Some(height),
        None if first.lone_word().is_some_and(is_glyph) && rest.first().is_some_and(heads_next) => return None,
        None if first.size().is_some_and(|board| first.lone_word().is_some() || is_size(board.cells())) => return None,
        None if run < 2 || first.lone_word().is_some() => return Some(1),
        None => {}
    }
    let (width, paragraph) = (first.rows[0].len(), gap_from(1));
    Some(match first.board {
        Some(board) => paragraph.min(board.rows().into()),
        None if lines[..paragraph].iter().filter(|line| line.is_whole_list()).count() * 2 > paragraph => 1,
        None if paragraph * width <= MAX_CELLS => paragraph,
        None => paragraph.min(width).min(MAX_CELLS / width),
    })
}

impl Line {
    fn only_row(&self) -> &[String] {
        if let [row] = &self.rows[..] { row } else { &[] }
    }

    fn lone_word(&self) -> Option<&str> {
        if let [word] = self.only_row() { Some(word) } else { None }
    }

    pub fn is_lone_tile(&self) -> bool {
        matches!(self.lone_word().map(Glyph::read), Some(Ok(Glyph::Number(number))) if number as usize <= MAX_CELLS)
    }

    /// `4x4` or `4 4`.
    fn size(&self) -> Option<Board> {
        Board::read_narrow(&self.only_row().join("x")).ok()
    }

    fn is_grid_row(&self) -> bool {
        let widest = self.board.map_or(LONGEST_SIDE, |board| usize::from(board.columns()) + 1);
        (2..=widest).contains(&self.only_row().len()) && self.only_row().iter().any(|word| is_glyph(word))
    }

    /// Whether a short line is a flat list of a whole small board, with or without a serial number.
    fn is_whole_list(&self) -> bool {
        let glyphs: Vec<Glyph> = self.rows[0].iter().filter_map(|word| Glyph::read(word).ok()).collect();
        glyphs.len() >= 4 && (grid::is_whole(&glyphs) || glyphs.len() > 4 && grid::is_whole(&glyphs[1..]))
    }
}
