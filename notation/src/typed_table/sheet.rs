//! Finding rows and columns among a file's lines: their separator, header and sums.

use std::collections::BTreeMap;

use fifteen_shared::MAX_DEPTH;

use super::TableError;
use super::record::{Record, Separator, looks_numeric, number};
use super::roles::{Heading, Role, is_run};
use crate::cells::{Line, is_among, terms};

/// Numbers in columns, whatever form they had.
#[derive(Default)]
pub(super) struct Sheet {
    /// A column with no heading has an empty one.
    pub header: Vec<String>,
    /// There is at least one, and each is as wide as the header.
    pub rows: Vec<Record>,
    /// The rows that are labelled as sums, or that stand below the table and lack a depth.
    pub sums: Vec<Record>,
    /// Whether a line above the table starts with the word "cumulative".
    pub said_cumulative: bool,
    /// Whether it was counts alone, whose depths were inferred.
    pub is_list: bool,
}

impl Record {
    /// The row with its label blanked, if it is a row of sums.
    fn as_sums(&self) -> Option<Self> {
        let is_label = |cell: &str| {
            !cell.is_empty()
                && !looks_numeric(cell)
                && terms(cell).iter().all(|term| is_among(term, "sum sums total totals grand all σ"))
        };
        let cells = self.cells.iter().map(|cell| if is_label(cell) { String::new() } else { cell.clone() }).collect();
        let sums = Self { line: self.line, cells };
        let only_numbers = sums.filled().next().is_some() && sums.filled().all(|cell| looks_numeric(cell));
        (self.filled().next().is_some_and(|cell| is_label(cell) && cell.contains(char::is_alphabetic)) && only_numbers)
            .then_some(sums)
    }

    /// Whether the row has the look of a table's, as against a title's or a sentence's.
    fn is_numeric(&self) -> bool {
        let mut first_two = self.filled().take(2).filter(|cell| looks_numeric(cell));
        let has_letters = self.cells.iter().any(|cell| cell.contains(char::is_alphabetic));
        first_two.next().is_some_and(|first| number(first).is_some()) && (first_two.next().is_some() || !has_letters)
    }
}

impl Sheet {
    /// Takes the table out of `lines`. Its header may be a comment, and so is looked for among `all`.
    pub fn take(lines: &mut Vec<Line>, all: &[Line]) -> Result<Option<Self>, TableError> {
        let Some((separator, full_width)) = sniff(lines) else { return Ok(None) };
        let mut rows: Vec<Record> = lines.iter().map(|line| separator.split(line)).collect();
        let width = fold_of(&rows, full_width).unwrap_or(full_width);
        if width < full_width {
            let parts = |row: Record| {
                let parts = row
                    .cells
                    .chunks(if row.is_numeric() { width } else { usize::MAX })
                    .map(|cells| Record { line: row.line, cells: cells.to_vec() });
                parts.filter(|part| part.filled().next().is_some()).collect::<Vec<_>>()
            };
            rows = rows.into_iter().flat_map(parts).collect();
        }
        // Words may stand among the numbers if they do so in most rows, and in more rows than a title has.
        let fitting =
            || rows.iter().filter(|row| row.cells.len() == width && row.numbers() >= 2 && row.as_sums().is_none());
        let is_worded = fitting().filter(|row| !row.is_numeric()).count() > 2.max(fitting().count() / 2);
        let table = || fitting().filter(|row| is_worded || row.is_numeric());
        let (Some(first), Some(last)) = (table().next(), table().next_back()) else { return Ok(None) };

        // What stands above this program's own comments is a post's text, however much it looks like a header.
        let above = &all[..all.partition_point(|line| line.number < first.line)];
        let above = &above[above.iter().rposition(|line| line.text.contains("# build: fifteen ")).unwrap_or(0)..];
        let heading = above.iter().rev().find_map(|line| Some((line.number, header_of(line, separator, full_width)?)));
        let (header_line, header) = heading.unzip();
        let is_header = |row: &Record| header.is_some() && row.cells.len() > 1 && Heading::is_header(&row.cells);
        let mut sheet = Self {
            header: header.as_ref().map_or(vec![String::new(); width], |header| header[..width].to_vec()),
            said_cumulative: above
                .iter()
                .any(|line| terms(&line.text).first().is_some_and(|term| term == "cumulative")),
            ..Self::default()
        };
        let (mut taken, step) = (Vec::new(), table().nth(1).map_or(1, |second| second.line - first.line).max(1));
        for row in &rows {
            let is_inside = (first.line..=last.line).contains(&row.line)
                && row.cells.iter().any(|cell| cell.contains(char::is_numeric));
            // A slip in the first or the last row must not turn it into a title.
            let is_next = row.line == last.line + step
                || row.line + step == first.line && (header.is_some() || !first.cells.contains(&"0".into()));
            let is_slip = |cell: &str| {
                Heading::of(cell) == Heading::Vague
                    && !is_among(&cell.to_lowercase(), "diameter max* mean average puzzle")
            };
            let worded: Vec<&String> = row.filled().filter(|cell| !looks_numeric(cell)).collect();
            let is_at_edge = row.cells.len() == width
                && row.numbers() > 0
                && (worded.is_empty() || is_next && matches!(worded[..], [cell] if is_slip(cell)));
            if let Some(sums) = row.as_sums() {
                sheet.sums.push(sums);
            } else if is_header(row) || !(row.is_numeric() || is_inside || is_at_edge) {
                taken.extend(is_header(row).then_some(row.line));
                continue;
            } else if row.cells.len() == width
                || row.cells.iter().skip(width).all(String::is_empty)
                    && row.numbers() >= 2
                    && matches!(separator, Separator::Delimiter(_))
            {
                let mut row = row.clone();
                row.cells.resize(width, String::new());
                sheet.rows.push(row);
            } else if row.line > last.line
                && row.cells.len() < width
                && row.numbers() == row.cells.len()
                && row.number(0)? > MAX_DEPTH.into()
            {
                sheet.sums.push(row.clone());
            } else {
                return Err(row.fault(format!(
                    "it has {} cells, and the table's other rows have {width}: mend it, or put # before it",
                    row.cells.len()
                )));
            }
            taken.push(row.line);
        }
        // A second header that names other columns starts another table.
        let roles = |cells: &[String]| {
            cells
                .iter()
                .map(|cell| Heading::of(cell))
                .filter(|heading| *heading != Heading::Says(Role::Other))
                .collect::<Vec<_>>()
        };
        if let Some(other) = rows.iter().find(|row| {
            (first.line..last.line).contains(&row.line)
                && is_header(row)
                && row.cells.len() == width
                && roles(&row.cells) != roles(&sheet.header)
        }) {
            return Err(other.fault("it heads other columns: if the file holds two tables, give one at a time"));
        }
        lines.retain(|line| taken.binary_search(&line.number).is_err() && Some(line.number) != header_line);
        Ok(Some(sheet))
    }
}

/// The separator that makes the most lines into rows of one width, with that width.
fn sniff(lines: &[Line]) -> Option<(Separator, usize)> {
    let mut rows = BTreeMap::new();
    for (order, separator) in Separator::ALL.into_iter().rev().enumerate() {
        for row in lines.iter().map(|line| separator.split(line)).filter(|row| row.numbers() >= 2) {
            rows.entry((order, row.cells.len())).or_insert((0, separator)).0 += 1
                + usize::from(row.is_numeric())
                + usize::from(
                    row.filled().all(|cell| looks_numeric(cell) && !cell.contains(", ") && !cell.ends_with(',')),
                );
        }
    }
    rows.into_iter().max_by_key(|(_, (rows, _))| *rows).map(|((_, width), (_, separator))| (separator, width))
}

fn header_of(line: &Line, separator: Separator, width: usize) -> Option<Vec<String>> {
    let line = Line {
        text: line
            .text
            .trim_start_matches(' ')
            .strip_prefix("# ")
            .or(line.text.strip_prefix('#').filter(|rest| rest.starts_with(char::is_alphabetic)))
            .unwrap_or(&line.text)
            .replace('/', " per ")
            .replace(':', ""),
        ..*line
    };
    let splits = [separator, Separator::Gap, Separator::Space].map(|separator| separator.split(&line).cells);
    splits.into_iter().find(|cells| cells.len() == width && Heading::is_header(cells))
}

/// The width of one part of a table that is folded into parts side by side: their first columns count up as one.
fn fold_of(rows: &[Record], width: usize) -> Option<usize> {
    let rows: Vec<&Record> = rows.iter().filter(|row| row.is_numeric()).collect();
    let firsts =
        |part| rows.iter().flat_map(move |row| row.cells.iter().step_by(part).filter(|cell| looks_numeric(cell)));
    let depths = |part| firsts(part).map(|cell| number(cell)).collect::<Option<Vec<u64>>>();
    (2..=width / 2).find(|&part| {
        width.is_multiple_of(part) && depths(part).is_some_and(|depths| depths.len() > rows.len() + 1 && is_run(depths))
    })
}
