//! Cutting text into rows of words, and reading one word.

use fifteen_shared::MAX_CELLS;

use super::NotationError;

/// What is written on one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    /// 0 for the blank, however it was written, except as the number of cells.
    Number(u32),
    Free,
}

impl Mark {
    pub(super) fn read(word: &str) -> Result<Self, NotationError> {
        match word {
            "x" | "X" | "_" | "__" | "-" | "--" | "\u{2013}" | "\u{2014}" | "\u{2212}" => Ok(Self::Number(0)),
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

pub(super) type Row = Vec<String>;

/// The rows of `text`, without comments, labels or empty rows.
pub(super) fn split(text: &str) -> Vec<Row> {
    text.split(['\n', '\r']).flat_map(split_line).collect()
}

pub(super) fn without_comment(line: &str) -> &str {
    let line = line
        .split_once('#')
        .filter(|_| !fifteen_shared::text::starts_with_cell_error(line))
        .map_or(line, |(before, _)| before);
    line.split_once("//").map_or(line, |(before, _)| before)
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let separates = |c: char| c.is_whitespace() || ",\"'`[({\u{201c}\u{201d}\u{feff}".contains(c) || ends_row(c);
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
    // No row has one cell: either the cells are run together, or the marks stood between cells.
    let words = rows.concat();
    spelled_out(&words).unwrap_or_else(|| vec![words])
}

/// Drops `Case 7:`, `7.` or `7)` from the front.
fn without_label(line: &str) -> &str {
    let line = line.split_once(':').map_or(line, |(_, after)| after).trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_serial = after_digits.strip_prefix(['.', ')']).filter(|rest| rest.starts_with(char::is_whitespace));
    after_serial.filter(|_| after_digits.len() < line.len()).unwrap_or(line)
}

/// Reads rows that have one character for each cell, as in `123/456/780` or `-123456789ABCDEF`.
fn spelled_out(words: &[String]) -> Option<Vec<Row>> {
    let width = words[0].len();
    // A lone short number is a serial number.
    let narrowest = if words.len() == 1 { 4 } else { 2 };
    if width < narrowest || width * words.len() > MAX_CELLS || words.iter().any(|word| word.len() != width) {
        return None;
    }
    let cell = |c: char| {
        let word = c.to_digit(MAX_CELLS as u32).map_or(c.to_string(), |number| number.to_string());
        Mark::read(&word).is_ok().then_some(word)
    };
    words.iter().map(|word| word.chars().map(cell).collect()).collect()
}
