//! Words as the cells of a position.

use fifteen_shared::MAX_CELLS;

use super::NotationError;
use super::grid::is_whole;
use crate::cells::{Word, without_comment, words};

/// The cells of the smallest board.
pub(super) const FEWEST_CELLS: usize = 4;

/// What is written on one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Glyph {
    /// 0 for the blank, however it was written, except as the number of cells.
    Number(u32),
    Free,
}

impl Glyph {
    pub(super) fn read(word: &str) -> Result<Self, NotationError> {
        match word {
            "*" | "?" | "." => Ok(Self::Free),
            _ => number(word).map(Self::Number).ok_or_else(|| NotationError::NotATile(word.to_owned())),
        }
    }
}

/// The whole number that a word is, or 0 if it is a sign for the blank.
pub(super) fn number(word: &str) -> Option<u32> {
    match word {
        "null" | "None" | "x" | "X" | "_" | "__" | "-" | "--" | "\u{2013}" | "\u{2014}" | "\u{2212}" | "□" => Some(0),
        // Spreadsheets may save whole numbers as 7.0.
        _ => match word.split_once('.') {
            Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole.parse().ok(),
            _ => word.parse().ok(),
        },
    }
}

pub(super) fn is_number(word: &Word) -> bool {
    number(&word.text).is_some()
}

/// Whether a word could be a cell of the largest board that is solved.
pub(super) fn is_tile(word: &Word) -> bool {
    number(&word.text).is_some_and(|number| number as usize <= MAX_CELLS)
}

pub(super) type Row = Vec<String>;

pub(super) fn texts(words: &[Word]) -> Row {
    words.iter().map(|word| word.text.clone()).collect()
}

/// The rows of a text that is one position, without its comments, labels and rules.
pub(super) fn split(text: &str) -> Vec<Row> {
    let lines = text.split(['\n', '\r']).map(without_comment);
    let lines = lines.filter(|line| !line.chars().all(|c| "-+=|: \t".contains(c))).map(words);
    spelled_or_plain(lines.flat_map(|words| divided(&words[label_length(&words)..])).collect())
}

/// The rows that a line's slashes, bars or brackets make. If they stand between all its cells, it is one row.
pub(super) fn divided(words: &[Word]) -> Vec<Row> {
    let rows = words.chunk_by(|_, next| !next.before.contains(['/', ';', '|', ']', ')', '}', '\n']));
    if words.len() > 1 && rows.clone().count() == words.len() { vec![texts(words)] } else { rows.map(texts).collect() }
}

/// Rows whose words are themselves rows, as in `123/456/780`, are spelled out.
pub(super) fn spelled_or_plain(rows: Vec<Row>) -> Vec<Row> {
    let words = rows.concat();
    let are_tiles = words.iter().all(|word| number(word).is_some_and(|number| number < 100));
    spelled_out(&words).filter(|spelled| !are_tiles || is_whole(&spelled.concat())).unwrap_or(rows)
}

/// How many words make up a label such as `Case 7:`, `7.` or `hard =`. What could be a position is no label.
pub(super) fn label_length(words: &[Word]) -> usize {
    let front = words.iter().scan(0, |tiles, word| {
        let is_in_front = *tiles < FEWEST_CELLS - 1;
        *tiles += if is_code(&word.text) { FEWEST_CELLS } else { usize::from(is_tile(word)) };
        is_in_front.then_some(word)
    });
    let ends_label =
        |(index, word): &(usize, &Word)| word.is_introduced() || *index == 1 && word.before.starts_with(['.', ')']);
    front.enumerate().filter(ends_label).last().map_or(0, |(index, _)| index)
}

/// Whether a word is much like a position with a character for each cell.
pub(super) fn is_code(word: &str) -> bool {
    word.matches(char::is_numeric).count() > FEWEST_CELLS && !word.contains('.')
}

/// Reads rows that have one character for each cell, as in `123/456/780` or `-123456789ABCDEF`.
pub(super) fn spelled_out(words: &[String]) -> Option<Vec<Row>> {
    if let Some(digits) =
        words.first()?.strip_prefix("0x").filter(|digits| words.len() == 1 && digits.len() == MAX_CELLS)
    {
        return spelled_out(&[digits.to_owned()]);
    }
    let width = words[0].len();
    if width < 2
        || !(FEWEST_CELLS..=MAX_CELLS).contains(&(width * words.len()))
        || words.iter().any(|word| word.len() != width)
    {
        return None;
    }
    let cell = |c: char| {
        let word = c.to_digit(MAX_CELLS as u32).map_or(c.to_string(), |number| number.to_string());
        Glyph::read(&word).is_ok().then_some(word)
    };
    words.iter().map(|word| word.chars().map(cell).collect()).collect()
}
