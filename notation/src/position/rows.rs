//! Cutting text into rows of words, and reading one word.

use fifteen_shared::MAX_CELLS;

use super::NotationError;
use crate::fields::without_comment;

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
            "null" | "None" | "x" | "X" | "_" | "__" | "-" | "--" | "\u{2013}" | "\u{2014}" | "\u{2212}" => {
                Ok(Self::Number(0))
            }
            "*" | "?" | "." => Ok(Self::Free),
            _ => {
                // Spreadsheets may save whole numbers as 7.0.
                let whole = word.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
                let number = whole.map_or(word, |(whole, _)| whole).parse();
                number.map(Self::Number).map_err(|_| NotationError::NotATile(word.to_owned()))
            }
        }
    }
}

pub(super) fn is_glyph(word: &str) -> bool {
    Glyph::read(word).is_ok()
}

pub(super) type Row = Vec<String>;

/// The rows of `text`, without comments, labels or empty rows.
pub(super) fn split(text: &str) -> Vec<Row> {
    text.split(['\n', '\r']).flat_map(split_line).collect()
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let separates = |c: char| c.is_whitespace() || ",:\"'`[({\u{201c}\u{201d}\u{feff}".contains(c) || ends_row(c);
    text.split(separates).filter(|word| !word.is_empty())
}

fn ends_row(c: char) -> bool {
    "/;|])}".contains(c)
}

fn split_line(line: &str) -> Vec<Row> {
    let line = without_comment(line);
    if line.chars().all(|c| "-+=|: \t".contains(c)) {
        return Vec::new(); // a rule drawn between rows
    }
    let rows = without_label(line).split(ends_row).map(|row| words(row).map(str::to_owned).collect::<Row>());
    let rows: Vec<Row> = rows.filter(|row| !row.is_empty()).collect();
    if rows.is_empty() || rows.iter().any(|row| row.len() > 1) {
        return rows;
    }
    // No row has one cell: either the cells are run together, or the glyphs stood between cells.
    let words = rows.concat();
    spelled_out(&words).unwrap_or_else(|| vec![words])
}

/// Drops `Case 7:`, `7.` or `7)` from the front. What could be a position is no label.
pub(super) fn without_label(line: &str) -> &str {
    let is_label = |label: &str| words(label).filter(|word| is_glyph(word)).count() < FEWEST_CELLS && !is_code(label);
    let line = line.split_once(':').filter(|(label, _)| is_label(label)).map_or(line, |(_, after)| after).trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_serial = after_digits.strip_prefix(['.', ')']).filter(|rest| rest.starts_with(char::is_whitespace));
    after_serial.filter(|_| after_digits.len() < line.len()).unwrap_or(line)
}

/// Whether a text is one word that is much like a position with a character for each cell.
pub(super) fn is_code(text: &str) -> bool {
    words(text).count() == 1 && text.matches(char::is_numeric).count() > FEWEST_CELLS
}

/// Reads rows that have one character for each cell, as in `123/456/780` or `-123456789ABCDEF`.
pub(super) fn spelled_out(words: &[String]) -> Option<Vec<Row>> {
    if let Some(digits) = words[0].strip_prefix("0x").filter(|digits| words.len() == 1 && digits.len() == MAX_CELLS) {
        return spelled_out(&[digits.to_owned()]);
    }
    let width = words[0].len();
    // A lone short number is a serial number.
    let narrowest = if words.len() == 1 { 4 } else { 2 };
    if width < narrowest || width * words.len() > MAX_CELLS || words.iter().any(|word| word.len() != width) {
        return None;
    }
    let cell = |c: char| {
        let word = c.to_digit(MAX_CELLS as u32).map_or(c.to_string(), |number| number.to_string());
        is_glyph(&word).then_some(word)
    };
    words.iter().map(|word| word.chars().map(cell).collect()).collect()
}
