//! Finding the table among a file's lines: its separator, header, rows and sums.

use std::collections::BTreeMap;

use fifteen_shared::text::starts_with_cell_error;

use super::TableError;
use super::cells::{self, Separator, looks_numeric, number};
use super::roles::Heading;

const SUM_LABELS: [&str; 7] = ["sum", "sums", "total", "totals", "grand", "all", "σ"];

/// One line with more numbers than this is a sequence from depth 0, and not a row.
const WIDEST_LONE_ROW: usize = 5;

#[derive(Debug, Clone)]
pub(super) struct Row {
    /// From 1.
    pub line: usize,
    pub cells: Vec<String>,
}

impl Row {
    pub fn fault(&self, fault: impl Into<String>) -> TableError {
        TableError::Line { line: self.line, fault: fault.into() }
    }

    pub fn number(&self, index: usize) -> Result<u64, TableError> {
        number(&self.cells[index]).ok_or_else(|| self.fault(cells::fault(&self.cells[index])))
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| number(cell).is_some()).count()
    }

    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    /// The row with its label blanked, if it is a row of sums.
    fn as_sums(&self) -> Option<Self> {
        let is_label =
            |cell: &str| cell.to_lowercase().split_whitespace().next().is_some_and(|word| SUM_LABELS.contains(&word));
        let cells = self.cells.iter().map(|cell| if is_label(cell) { String::new() } else { cell.clone() }).collect();
        let sums = Self { line: self.line, cells };
        let only_numbers = sums.filled().next().is_some() && sums.filled().all(|cell| looks_numeric(cell));
        (self.cells.iter().any(|cell| is_label(cell)) && only_numbers).then_some(sums)
    }

    /// Whether the row has the look of a table's, as against a title's or a sentence's.
    fn is_numeric(&self) -> bool {
        let mut first_two = self.filled().take(2).filter(|cell| looks_numeric(cell));
        let has_letters = self.cells.iter().any(|cell| cell.contains(char::is_alphabetic));
        first_two.next().is_some_and(|first| number(first).is_some()) && (first_two.next().is_some() || !has_letters)
    }
}

pub(super) struct Grid {
    pub header: Option<Vec<String>>,
    /// Each as wide as the header.
    pub rows: Vec<Row>,
    /// The rows that are labelled as sums, or that stand below the table and lack a depth.
    pub sums: Vec<Row>,
    /// Whether a line above the table starts with the word "cumulative".
    pub said_cumulative: bool,
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '"']);
    (line.starts_with('#') && !starts_with_cell_error(line)) || line.starts_with("//")
}

/// A line without its forum quoting and code tags.
fn unquoted(line: &str) -> String {
    ["[code]", "[/code]", "<pre>", "</pre>"]
        .iter()
        .fold(line.trim_start_matches('>').to_owned(), |line, tag| line.replace(tag, ""))
}

impl Grid {
    pub fn find(lines: &[&str]) -> Result<Self, TableError> {
        let split = |separator: Separator| -> Vec<Row> {
            let row = |(line, text): (usize, &&str)| Row { line, cells: separator.split(&unquoted(text)) };
            (1..).zip(lines).filter(|(_, text)| !is_comment(text)).map(row).collect()
        };
        // The separator and the width that make the most lines into rows of numbers.
        let mut best = (0, Separator::Space, 0);
        for separator in Separator::ALL {
            let mut rows_by_width = BTreeMap::new();
            for row in split(separator).iter().filter(|row| row.numbers() >= 2) {
                *rows_by_width.entry(row.cells.len()).or_insert(0) += 1;
            }
            for (&width, &rows) in rows_by_width.iter().rev() {
                if rows > best.0 {
                    best = (rows, separator, width);
                }
            }
        }
        let (found, separator, width) = best;
        let mut lone = split(Separator::Gap);
        lone.retain(|row| row.cells.len() == 1 && looks_numeric(&row.cells[0]));
        if lone.iter().map(Row::numbers).sum::<usize>() > found.max(1) {
            lone.retain(|row| row.numbers() == 1 || !row.cells[0].contains(' '));
            return Ok(Self::sequence(lone));
        }
        let rows = split(separator);
        let is_row = |row: &&Row| row.cells.len() == width && row.numbers() >= 2 && row.as_sums().is_none();
        let first = rows.iter().find(is_row).ok_or(TableError::NoTable)?;
        let last = rows.iter().rfind(is_row).ok_or(TableError::NoTable)?;

        let above = &lines[..first.line - 1];
        let heading = |line: &&str| {
            let line = unquoted(line.trim_start().strip_prefix('#').unwrap_or(line));
            let splits = [separator, Separator::Gap, Separator::Space].map(|separator| separator.split(&line));
            splits.into_iter().find(|cells| cells.len() == width && Heading::is_header(cells))
        };
        let header = above.iter().rev().find_map(heading);
        if found == 1 && width > WIDEST_LONE_ROW && header.is_none() {
            return Ok(Self::sequence(
                first.filled().map(|cell| Row { line: first.line, cells: vec![cell.clone()] }).collect(),
            ));
        }
        let said_cumulative =
            above.iter().any(|line| line.trim_start_matches(['#', ' ']).to_lowercase().starts_with("cumulative"));
        let mut grid = Self { header, rows: Vec::new(), sums: Vec::new(), said_cumulative };

        for row in &rows {
            let inside = (first.line..=last.line).contains(&row.line);
            let has_digits = row.cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit()));
            if let Some(sums) = row.as_sums() {
                grid.sums.push(sums);
            } else if !(row.is_numeric() || (inside && has_digits)) {
                continue;
            } else if row.cells.len() == width {
                grid.rows.push(row.clone());
            } else if row.line > last.line
                && row.cells.len() < width
                && row.numbers() == row.cells.len()
                && row.number(0)? > fifteen_shared::MAX_DEPTH.into()
            {
                grid.sums.push(row.clone());
            } else if row.line > first.line || row.filled().count() > 1 {
                return Err(
                    row.fault(format!("it has {} cells, and the table's other rows have {width}", row.cells.len()))
                );
            }
        }
        Ok(grid)
    }

    /// Counts alone, from depth 0.
    fn sequence(mut rows: Vec<Row>) -> Self {
        for (depth, row) in rows.iter_mut().enumerate() {
            row.cells.insert(0, depth.to_string());
        }
        Self {
            header: Some(vec!["depth".to_owned(), "positions".to_owned()]),
            rows,
            sums: Vec::new(),
            said_cumulative: false,
        }
    }
}
