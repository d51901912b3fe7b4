//! Cutting a line into fields, for positions and tables alike.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separator {
    Csv(u8),
    /// Two spaces or more, where one may group thousands or join the words of a heading.
    Gap,
    Space,
    /// A comma and a space, where a comma alone may group thousands.
    CommaSpace,
}

impl Separator {
    /// Of two that read a text equally well, the earlier is right: a later one may stand within a field.
    pub const ALL: [Self; 7] =
        [Self::Csv(b'\t'), Self::Csv(b';'), Self::Csv(b'|'), Self::Gap, Self::Space, Self::CommaSpace, Self::Csv(b',')];

    pub fn split(self, line: &str) -> Vec<String> {
        let trimmed = |field: &str| field.trim().to_owned();
        match self {
            // A CSV reader is slow to make, and most lines have no use for one.
            Self::Csv(byte) if !line.contains('"') => line.split(char::from(byte)).map(trimmed).collect(),
            Self::Csv(byte) => {
                let mut reader = csv::ReaderBuilder::new();
                let mut reader = reader.has_headers(false).delimiter(byte).from_reader(line.as_bytes());
                reader.records().flatten().next().unwrap_or_default().iter().map(trimmed).collect()
            }
            Self::Gap => line.replace('\u{a0}', " ").replace('\t', "  ").split("  ").map(trimmed).collect(),
            Self::Space => line.split([' ', '\t']).map(trimmed).collect(),
            Self::CommaSpace => line.trim_end().trim_end_matches(',').split(", ").map(trimmed).collect(),
        }
    }

    /// The separator that makes the most lines into rows of one width, with that width and how many rows have it.
    /// `width` gives the width of a line under a separator, if the line is then a row.
    pub fn sniff<Line>(lines: &[Line], width: impl Fn(Self, &Line) -> Option<usize>) -> (Self, usize, usize) {
        let mut best = (Self::ALL[0], 0, 0);
        for separator in Self::ALL {
            let mut rows_by_width = BTreeMap::new();
            for width in lines.iter().filter_map(|line| width(separator, line)) {
                *rows_by_width.entry(width).or_insert(0) += 1;
            }
            if let Some((width, rows)) = rows_by_width.into_iter().max_by_key(|&(_, rows)| rows) {
                best = if rows > best.2 { (separator, width, rows) } else { best };
            }
        }
        best
    }

    /// The delimiter of one line of CSV; a tab, if it has only one field.
    pub fn of_csv(line: &str) -> Self {
        let splits = |separator: Self| matches!(separator, Self::Csv(_)) && separator.split(line).len() > 1;
        Self::sniff(&[line], |separator, _| splits(separator).then_some(0)).0
    }
}

/// A line up to its `#` or `//`. A spreadsheet's failed cell, such as `#N/A`, is no comment.
pub(crate) fn without_comment(line: &str) -> &str {
    const FAILED: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];
    let hash = line.find('#').filter(|&at| !FAILED.iter().any(|cell| line[at..].starts_with(cell)));
    &line[..hash.into_iter().chain(line.find("//")).min().unwrap_or(line.len())]
}
