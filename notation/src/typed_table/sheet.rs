//! Finding the table among a file's lines: its separator, header, rows and sums.

use super::cells::{self, looks_numeric, number};
use super::roles::{Heading, is_run};
use super::{TableError, labelled};
use crate::fields::{Separator, without_comment};

const SUM_LABELS: [&str; 7] = ["sum", "sums", "total", "totals", "grand", "all", "σ"];

/// With no header, a line of more numbers than this is part of a list of counts, and not a row.
const WIDEST_ROW: usize = 5;

#[derive(Debug, Clone)]
pub(super) struct Record {
    /// From 1.
    pub line: usize,
    pub cells: Vec<String>,
}

impl Record {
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

    /// The cells from the first that is filled to the last.
    fn between_ends(&self) -> &[String] {
        let end = self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        &self.cells[self.cells.iter().position(|cell| !cell.is_empty()).unwrap_or(0)..end]
    }

    fn has_digits(&self) -> bool {
        self.cells.iter().any(|cell| cell.contains(|c: char| c.is_ascii_digit()))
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

#[derive(Default)]
pub(super) struct Sheet {
    pub header: Option<Vec<String>>,
    /// Each as wide as the header.
    pub rows: Vec<Record>,
    /// The rows that are labelled as sums, or that stand below the table and lack a depth.
    pub sums: Vec<Record>,
    /// Whether a line above the table starts with the word "cumulative".
    pub said_cumulative: bool,
    /// The lines that have a letter or a digit that is not in the table, comments aside.
    pub unread_lines: Vec<u32>,
}

/// A line that is no comment, with its number.
pub(super) type Line = (usize, String);

/// A line without the forum quoting, code tags, OEIS tag or program's brackets around its numbers.
fn bare(line: &str) -> String {
    let tags = ["[code]", "[/code]", "<pre>", "</pre>"];
    let line = tags.iter().fold(line.trim_start_matches('>').to_owned(), |line, tag| line.replace(tag, ""));
    let line = match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["%S" | "%T" | "%U", _, terms] => terms,
        [tag, number, _] if tag.starts_with('%') && number.starts_with('A') => tag,
        _ => &line,
    };
    let assigned = line.split_once('=').map_or(line, |(_, value)| value);
    let opened = [line, assigned].into_iter().find_map(|line| line.trim_start().strip_prefix(['[', '{', '(']));
    let line = opened.unwrap_or(line);
    line.trim_end().trim_end_matches([',', ';']).strip_suffix([']', '}', ')']).unwrap_or(line).to_owned()
}

fn records(lines: &[Line], separator: Separator) -> Vec<Record> {
    lines.iter().map(|(line, text)| Record { line: *line, cells: cells::split(separator, text) }).collect()
}

impl Sheet {
    pub fn find(all: &[&str]) -> Result<Self, TableError> {
        let is_comment =
            |text: &str| text.contains(['#', '/']) && without_comment(text).trim_matches([' ', '\t', '"']).is_empty();
        let lines: Vec<Line> =
            (1..).zip(all).filter(|(_, text)| !is_comment(text)).map(|(line, text)| (line, bare(text))).collect();
        let (separator, width, found) = Separator::sniff(&lines, |separator, (line, text)| {
            let row = Record { line: *line, cells: cells::split(separator, text) };
            (row.numbers() >= 2).then_some(row.cells.len())
        });
        let mut lone = records(&lines, Separator::Gap);
        lone.iter_mut().flat_map(|row| &mut row.cells).for_each(|cell| _ = cell.ends_with(',').then(|| cell.pop()));
        lone.retain(|row| row.cells.len() == 1 && looks_numeric(&row.cells[0]));
        let mut sheet = if let Some(log) = labelled::sheet(&lines).filter(|log| log.rows.len() >= found.max(2)) {
            log
        } else if lone.iter().map(Record::numbers).sum::<usize>() > found.max(1) {
            Self::of_counts(lone.iter().filter(|row| row.numbers() == 1 || !row.cells[0].contains(' ')))
        } else {
            Self::of_rows(all, &lines, separator, width)?
        };
        let is_used = |line: usize| sheet.rows.iter().chain(&sheet.sums).any(|row| row.line == line);
        let is_header = |text: &str| sheet.header.is_some() && header_of(text, separator, None).is_some();
        let unread = lines
            .iter()
            .filter(|(line, text)| text.contains(char::is_alphanumeric) && !is_used(*line) && !is_header(text));
        sheet.unread_lines.extend(unread.map(|(line, _)| *line as u32).collect::<Vec<_>>());
        sheet.unread_lines.sort_unstable();
        Ok(sheet)
    }

    fn of_rows(all: &[&str], lines: &[Line], separator: Separator, width: usize) -> Result<Self, TableError> {
        let mut rows = records(lines, separator);
        let fold = fold_of(&rows);
        if let Some((_, part)) = fold {
            let parts = |row: &Record| {
                row.cells.chunks(part).map(|cells| Record { line: row.line, cells: cells.to_vec() }).collect::<Vec<_>>()
            };
            rows = rows.iter().flat_map(|row| if row.is_numeric() { parts(row) } else { vec![row.clone()] }).collect();
        }
        let (header_width, width) = fold.unwrap_or((width, width));
        let is_row = |row: &&Record| row.cells.len() == width && row.numbers() >= 2 && row.as_sums().is_none();
        let first = rows.iter().find(is_row).ok_or(TableError::NoTable)?;
        let last = rows.iter().rfind(is_row).ok_or(TableError::NoTable)?;

        // What stands above this program's own comments is a post's text, however much it looks like a header.
        let above = &all[..first.line - 1];
        let above = &above[above.iter().rposition(|line| line.contains("# build: fifteen ")).unwrap_or(0)..];
        let header = above.iter().rev().find_map(|line| header_of(line, separator, Some(header_width)));
        if let Some(list) = Self::of_list(lines).filter(|_| header.is_none() && fold.is_none()) {
            return Ok(list);
        }
        let said_cumulative =
            above.iter().any(|line| line.trim_start_matches(['#', ' ']).to_lowercase().starts_with("cumulative"));
        let mut sheet =
            Self { header: header.map(|cells| cells[..width].to_vec()), said_cumulative, ..Self::default() };

        for row in &rows {
            let inside = (first.line..=last.line).contains(&row.line);
            if let Some(sums) = row.as_sums() {
                sheet.sums.push(sums);
            } else if !(row.is_numeric() || (inside && row.has_digits())) {
                continue;
            } else if row.cells.len() == width {
                sheet.rows.push(row.clone());
            } else if row.line > last.line
                && row.cells.len() < width
                && row.numbers() == row.cells.len()
                && row.number(0)? > fifteen_shared::MAX_DEPTH.into()
            {
                sheet.sums.push(row.clone());
            } else if row.line > first.line || row.filled().count() > 1 {
                return Err(
                    row.fault(format!("it has {} cells, and the table's other rows have {width}", row.cells.len()))
                );
            }
        }
        Ok(sheet)
    }

    /// Counts that run across a line, or across several.
    fn of_list(lines: &[Line]) -> Option<Self> {
        let numbers_alone = |separator, (line, text): &Line| {
            let row = Record { line: *line, cells: cells::split(separator, text) };
            (row.numbers() >= 2 && 2 * row.numbers() > row.filled().count() && row.is_numeric()).then_some(0)
        };
        let (separator, ..) = Separator::sniff(lines, numbers_alone);
        let rows = records(lines, separator);
        let first = lines.iter().position(|line| numbers_alone(separator, line).is_some())?;
        let last =
            rows.iter().rposition(|row| 2 * row.numbers() >= row.filled().count().max(1) && row.as_sums().is_none())?;
        let goes_on = |index: usize| lines[index].1.trim_end().ends_with(',');
        let is_wrapped = first < last && (first..last).all(goes_on) && !goes_on(last);
        // No count at depth 0 is zero, so a line that starts with one is a row.
        let is_list = (is_wrapped || rows[first].numbers() > WIDEST_ROW) && rows[first].cells[0] != "0";
        is_list.then(|| Self::of_counts(rows.iter().take(last + 1).skip(first).filter(|row| row.has_digits())))
    }

    /// Counts alone, from depth 0.
    fn of_counts<'a>(rows: impl Iterator<Item = &'a Record>) -> Self {
        let counts = rows.flat_map(|row| row.between_ends().iter().map(|count| (row.line, count.clone())));
        let rows =
            counts.zip(0u32..).map(|((line, count), depth)| Record { line, cells: vec![depth.to_string(), count] });
        Self { header: Some(vec!["depth".into(), "positions".into()]), rows: rows.collect(), ..Self::default() }
    }
}

fn header_of(line: &str, separator: Separator, width: Option<usize>) -> Option<Vec<String>> {
    let line = line.trim_start().strip_prefix('#').unwrap_or(line);
    let splits = [separator, Separator::Gap, Separator::Space].map(|separator| cells::split(separator, &bare(line)));
    splits.into_iter().find(|cells| width.is_none_or(|width| cells.len() == width) && Heading::is_header(cells))
}

/// The widths of a table that is folded into parts side by side, and of one part: their first columns count up as one.
fn fold_of(rows: &[Record]) -> Option<(usize, usize)> {
    let rows: Vec<&Record> = rows.iter().filter(|row| row.is_numeric()).collect();
    let width = rows.get(1)?.cells.len();
    let depths = |part| rows.iter().flat_map(move |row| row.cells.iter().step_by(part).filter_map(|cell| number(cell)));
    let is_fold =
        |&part: &usize| width % part == 0 && depths(part).count() > rows.len() + 1 && is_run(depths(part).collect());
    (2..=width / 2).find(is_fold).map(|part| (width, part))
}
