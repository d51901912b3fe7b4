//! A line as a row of cells, and a cell as a number.

use super::TableError;
use crate::cells::{Line, fields};

/// Marks that group thousands, in one country or another.
const GROUP_MARKS: [char; 9] = [',', '.', '\'', '’', '_', ' ', '\u{a0}', '\u{2009}', '\u{202f}'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Separator {
    Delimiter(char),
    /// Two spaces or more, where one may group thousands or join the words of a heading.
    Gap,
    Space,
    /// A comma and a space, where a comma alone may group thousands.
    CommaSpace,
}

impl Separator {
    /// Of two that read a text equally well, the earlier is right: a later one may stand within a cell.
    pub const ALL: [Self; 8] = [
        Self::Delimiter('\t'),
        Self::Delimiter(';'),
        Self::Delimiter('|'),
        Self::Gap,
        Self::Space,
        Self::CommaSpace,
        Self::Delimiter(','),
        Self::Delimiter(':'),
    ];

    pub fn split(self, line: &Line) -> Record {
        let text = line.text.trim_end_matches(' ');
        // Where spaces separate, there are no empty cells, and signs such as those of `5: 486/181440 = 0.3%` separate too.
        let spaced = |gap| {
            let text = ["\t", "=>", "->", "→", "=", "/", ": "].iter().fold(
                text.replace("n/a", "-").replace('\u{a0}', if gap == " " { "\u{a0}" } else { " " }),
                |text, sign| text.replace(sign, "  "),
            );
            text.split(gap).map(tidy).filter(|cell| !cell.is_empty()).collect()
        };
        let cells = match self {
            Self::Delimiter('|') => fields(
                text.trim_start().strip_prefix('|').map_or(text, |rest| rest.strip_suffix('|').unwrap_or(rest)),
                '|',
            )
            .iter()
            .map(|field| tidy(field))
            .collect(),
            Self::Delimiter(delimiter) => {
                fields(&text.replace("],", "]").replace("),", ")"), delimiter).iter().map(|field| tidy(field)).collect()
            }
            Self::Gap => spaced("  "),
            Self::Space => spaced(" "),
            Self::CommaSpace => text.trim_end_matches(',').replace(": ", ", ").split(", ").map(tidy).collect(),
        };
        Record { line: line.number, cells }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Record {
    pub line: usize,
    pub cells: Vec<String>,
}

impl Record {
    pub fn fault(&self, fault: impl Into<String>) -> TableError {
        TableError::Line { line: self.line, fault: fault.into() }
    }

    pub fn number(&self, index: usize) -> Result<u64, TableError> {
        let cell = &self.cells[index];
        number(cell).ok_or_else(|| {
            let shown: String = cell.chars().take(40).collect();
            self.fault(if cell.contains(['e', 'E']) && cell.replace(',', ".").parse::<f64>().is_ok() {
                format!("{shown:?} is rounded: set the spreadsheet to show every digit, and copy it again")
            } else {
                format!("{shown:?} is not a whole number that a count could be: mend it, or put # before the line")
            })
        })
    }

    pub fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| number(cell).is_some()).count()
    }

    pub fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }
}

/// Drops the quotes, brackets and colons around a cell, and the placeholders for an empty one.
fn tidy(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || "\"'*`:;()[]{}".contains(c));
    if is_placeholder(cell) {
        String::new()
    } else {
        cell.strip_suffix('.').filter(|rest| looks_numeric(rest)).unwrap_or(cell).to_owned()
    }
}

pub(super) fn is_placeholder(cell: &str) -> bool {
    ["-", "–", "—", "?", "n/a", "na", "nan", "null", "none"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// A whole number, with or without thousands marks, and with or without a spreadsheet's `.0` or `.00`.
pub(super) fn number(cell: &str) -> Option<u64> {
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    let mark = whole.chars().find(|c| GROUP_MARKS.contains(c)).unwrap_or(',');
    let groups: Vec<&str> = whole.split(mark).collect();
    let (first, last) = (groups[0], groups[groups.len() - 1]);
    let inner_groups_have = |digits| groups[1..groups.len() - 1].iter().all(|group| group.len() == digits);
    // India groups in twos above the last three digits.
    let well_grouped = groups.len() == 1
        || (matches!(first.len(), 1..=3)
            && !first.starts_with('0')
            && last.len() == 3
            && (inner_groups_have(3) || inner_groups_have(2)));
    let digits = groups.concat();
    (well_grouped && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().ok())?
}

/// Whether a cell was meant as a number, be it a good one or not.
pub(super) fn looks_numeric(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit())
}
