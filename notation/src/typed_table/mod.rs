//! Depth tables as people type them, or paste them from a forum post, a spreadsheet or an OEIS b-file.
//!
//! Lists, logs and rows each claim their lines as a sheet, whose columns then get their roles. All sheets must agree, and
//! a line that is left over must have nothing like a count.

mod list;
mod log;
mod printed;
mod record;
mod roles;
mod sheet;

use std::collections::BTreeMap;

use fifteen_shared::{Column, DepthCounts, Job, MAX_DEPTH};

use self::record::Record;
use self::roles::{Heading, Role};
use self::sheet::Sheet;
use crate::cells::{self, Line, terms, without_comment};
use crate::comparison::Series;

const MAX_LINES: usize = 10_000;
const MAX_COLUMNS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error("it holds no depth table: expected lines with a depth and a count, such as `3 54`")]
    NoTable,
    #[error("{0}")]
    Unreadable(String),
    #[error("it is neither an array of counts nor the JSON that this program prints: {0}")]
    Json(String),
    #[error("a table may have at most {MAX_LINES} lines and {MAX_COLUMNS} columns, with a row for each depth")]
    TooLarge,
    #[error("line {line}: {fault}")]
    Line { line: usize, fault: String },
    #[error(
        "line {line}: depth {depth} is given twice, and line {first} has another count: if the file holds two tables, \
         give one at a time"
    )]
    GivenTwice { depth: u32, first: usize, line: usize },
    #[error("line {0}: cannot tell {1}: add a header line such as `depth positions reduced cumulative`")]
    Ambiguous(usize, &'static str),
}

/// A column's entry in the sum row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatedSum {
    /// Which of the table's series it is the sum of.
    pub series: usize,
    pub sum: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TypedTable {
    /// The job that a table printed by this program names.
    pub job: Option<Job>,
    /// Whether it says that it is only a shard, a coset or an unfinished count.
    pub is_partial: bool,
    pub series: Vec<Series>,
    pub sums: Vec<StatedSum>,
    /// The columns that hold something else, by heading or else by number.
    pub unread_columns: Vec<String>,
    /// The titles and remarks, comments aside.
    pub unread_lines: Vec<u32>,
    /// Where a list of counts differs from the rows or the log that it sums up. The series have the counts of those, so
    /// that a wrong one can be named, and the table must never be said to agree.
    pub contradiction: Option<TableError>,
}

impl TypedTable {
    pub fn of(job: &Job, counts: &DepthCounts) -> Self {
        let series = Column::BOTH.map(|column| Series::of(counts, column, counts.deepest().unwrap_or(0)));
        Self { job: Some(job.clone()), series: series.to_vec(), ..Self::default() }
    }

    pub fn read(text: &str) -> Result<Self, TableError> {
        let lines: Result<Vec<Line>, _> = cells::lines(text.as_bytes(), usize::MAX).take(MAX_LINES + 1).collect();
        let mut lines = lines.map_err(|cause| TableError::Unreadable(cause.to_string()))?;
        if lines.len() > MAX_LINES {
            return Err(TableError::TooLarge);
        }
        let mut reader = Reader::default();
        let mut parts = printed::take_json(&mut lines, &mut reader.table)?;
        printed::take_heading(&mut lines, &mut reader.table);
        parts.push(lines);
        parts.iter().try_for_each(|part| reader.add(part))?;
        reader.table.unread_lines.sort_unstable();
        reader.table.unread_lines.dedup();
        reader.table.unread_columns.dedup();
        if reader.table.series.is_empty() { Err(TableError::NoTable) } else { Ok(reader.table) }
    }
}

#[derive(Default)]
struct Reader {
    table: TypedTable,
    /// The line that first gave each series' count at each depth.
    sources: BTreeMap<(usize, u32), usize>,
}

impl Reader {
    fn add(&mut self, all: &[Line]) -> Result<(), TableError> {
        let uncommented = |line: &Line| Line { number: line.number, text: without_comment(&line.text).to_owned() };
        let mut rest: Vec<Line> =
            all.iter().map(uncommented).filter(|line| line.text.contains(char::is_alphanumeric)).collect();
        let mut sheets = list::take(&mut rest);
        sheets.extend(log::take(&mut rest)?);
        sheets.extend(Sheet::take(&mut rest, all)?);
        sheets.sort_by_key(|sheet| (sheet.is_list, sheet.rows[0].line));
        for sheet in &sheets {
            match self.add_sheet(sheet) {
                Err(twice @ TableError::GivenTwice { .. }) if sheet.is_list && !sheets[0].is_list => {
                    self.table.contradiction = Some(twice)
                }
                added => added?,
            }
        }
        for (line, sums) in rest.iter().zip(log::remarks(&rest, &sheets)?) {
            self.table.unread_lines.extend(sums.is_empty().then_some(line.number as u32));
            for (column, sum) in sums {
                let plain = || self.table.series.iter().enumerate().filter(|(_, series)| !series.cumulative);
                match plain().min_by_key(|(_, series)| series.column != column) {
                    Some((series, _)) => self.table.sums.push(StatedSum { series, sum }),
                    None => self.table.unread_lines.push(line.number as u32),
                }
            }
        }
        Ok(())
    }

    fn add_sheet(&mut self, sheet: &Sheet) -> Result<(), TableError> {
        if sheet.header.len() > MAX_COLUMNS {
            return Err(TableError::TooLarge);
        }
        let (depths, roles) = roles::assign(sheet)?;
        // Only below the last depth is a row without one a row of sums.
        let end = sheet.rows.iter().rposition(|row| !row.cells[depths].is_empty()).map_or(0, |last| last + 1);
        let (body, sum_rows) = sheet.rows.split_at(end);
        if let Some(row) = body.iter().find(|row| row.cells[depths].is_empty()) {
            return Err(row.fault("it has no depth"));
        }
        // A table that is split by the blank's cell has rows for cell 0. Other such columns only name a goal.
        let headed = |name: &'static str| (0..roles.len()).filter(move |&index| terms(&sheet.header[index]) == [name]);
        let blanks = headed("blank").find(|&index| body.iter().any(|row| row.cells[index] == "0"));
        let (parts, mut columns): (Vec<usize>, _) = (headed("cell").collect(), Vec::new());
        for (index, role) in
            roles.iter().enumerate().filter(|&(index, _)| body.iter().any(|row| !row.cells[index].is_empty()))
        {
            if let Role::Count { column, cumulative } = *role {
                columns.push((self.add_counts(column, cumulative, counts(body, depths, blanks, index)?)?, index));
            } else if index != depths && Some(index) != blanks && !parts.contains(&index) {
                let name = &sheet.header[index];
                self.table.unread_columns.push(if name.is_empty() {
                    (index + 1).to_string()
                } else {
                    format!("{name:?}")
                });
            }
        }
        for row in body {
            let counts = || columns.iter().filter_map(|&(_, index)| row.number(index).ok());
            let is_stray = |index: usize| {
                index != depths
                    && row.number(index).is_ok()
                    && Heading::of(&sheet.header[index]) != Heading::Says(Role::Other)
            };
            let is_given =
                |depth| columns.iter().any(|&(series, _)| self.sources.contains_key(&(series, depth as u32)));
            let added: Result<u128, _> = parts.iter().map(|&index| row.number(index).map(u128::from)).sum();
            if counts().next().is_none() && (0..roles.len()).any(is_stray) && !row.number(depths).is_ok_and(is_given) {
                return Err(row.fault("cannot tell which number is the count: write the line like the others"));
            } else if parts.len() > 1 && Some(added?) != counts().next().map(u128::from) {
                return Err(row.fault("the counts of the cells do not add up to the last column"));
            }
        }
        sum_rows.iter().chain(&sheet.sums).try_for_each(|row| self.add_sums(row, &columns, roles.len()))
    }

    /// Adds counts, each with its line, to their series, and gives the index of that.
    fn add_counts(
        &mut self,
        column: Column,
        cumulative: bool,
        counts: BTreeMap<u32, (u64, usize)>,
    ) -> Result<usize, TableError> {
        let all = &mut self.table.series;
        let index = all
            .iter()
            .position(|series| (series.column, series.cumulative) == (column, cumulative))
            .unwrap_or(all.len());
        all.extend((index == all.len()).then(|| Series { column, cumulative, counts: BTreeMap::new() }));
        for (depth, (count, line)) in counts {
            let first = *self.sources.entry((index, depth)).or_insert(line);
            if *all[index].counts.entry(depth).or_insert(count) != count {
                return Err(TableError::GivenTwice { depth, first, line });
            }
        }
        Ok(index)
    }

    /// `columns` has each series with its place among the table's `width` columns.
    fn add_sums(&mut self, row: &Record, columns: &[(usize, usize)], width: usize) -> Result<(), TableError> {
        let all = || columns.iter().map(|&(series, _)| series);
        let plain: Vec<usize> = all().filter(|&series| !self.table.series[series].cumulative).collect();
        let filled: Vec<usize> = (0..row.cells.len())
            .filter(|&index| {
                row.number(index).is_ok() || !row.cells[index].is_empty() && !row.cells[index].ends_with('%')
            })
            .collect();
        let positions = plain.iter().find(|&&series| self.table.series[series].column == Column::Positions);
        // A row that is split at spaces has lost its empty cells, and with them its alignment.
        let placed: Vec<(usize, usize)> = match (filled.len(), positions) {
            _ if row.cells.len() == width => {
                columns.iter().copied().filter(|(_, index)| filled.contains(index)).collect()
            }
            (count, _) if count == columns.len() => all().zip(filled).collect(),
            (count, _) if count == plain.len() => plain.iter().copied().zip(filled).collect(),
            (1, Some(&series)) => vec![(series, filled[0])],
            _ => return Err(row.fault("cannot tell which columns these sums belong to")),
        };
        for (series, index) in placed.into_iter().filter(|(series, _)| plain.contains(series)) {
            self.table.sums.push(StatedSum { series, sum: row.number(index)? });
        }
        Ok(())
    }
}

/// A column's counts by depth with their lines, each summed over the blank's cells if the rows are split by those.
fn counts(
    rows: &[Record],
    depths: usize,
    blanks: Option<usize>,
    column: usize,
) -> Result<BTreeMap<u32, (u64, usize)>, TableError> {
    let (mut parts, mut counts) = (BTreeMap::new(), BTreeMap::new());
    for row in rows.iter().filter(|row| !row.cells[column].is_empty()) {
        let (depth, count) = (row.number(depths)?, row.number(column)?);
        if depth > MAX_DEPTH.into() {
            return Err(row.fault(format!("depth {depth} is past the limit of {MAX_DEPTH}")));
        }
        let (sum, _) = counts.entry(depth as u32).or_insert((0, row.line));
        match parts.insert((depth, blanks.map(|index| row.number(index)).transpose()?), (count, row.line)) {
            None => *sum = count.saturating_add(*sum),
            Some((earlier, line)) if earlier != count => {
                return Err(TableError::GivenTwice { depth: depth as u32, first: line, line: row.line });
            }
            Some(_) => {}
        }
    }
    Ok(counts)
}

#[cfg(test)]
mod tests;
