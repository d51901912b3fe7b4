//! Depth tables as people type them, or paste them from a forum post, a spreadsheet or an OEIS b-file.

mod cells;
mod labelled;
mod printed;
mod roles;
mod sheet;

use std::collections::BTreeMap;

use fifteen_shared::{Column, DepthCounts, Job, MAX_DEPTH};

use self::roles::Role;
use self::sheet::{Record, Sheet};
use crate::comparison::Series;

const MAX_LINES: usize = 10_000;
const MAX_COLUMNS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error("it holds no depth table: expected lines with a depth and a count, such as `3 54`")]
    NoTable,
    #[error("it is neither text nor a ledger: save a spreadsheet as CSV in UTF-8")]
    NotText,
    #[error("it is neither an array of counts nor the JSON that this program prints: {0}")]
    Json(String),
    #[error("a table may have at most {MAX_LINES} lines and {MAX_COLUMNS} columns, with a row for each depth")]
    TooLarge,
    #[error("line {line}: {fault}")]
    Line { line: usize, fault: String },
    #[error("cannot tell {0}: add a header line such as `depth positions reduced cumulative`")]
    Ambiguous(&'static str),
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
    /// Whether it says that it is only a shard.
    pub is_partial: bool,
    pub series: Vec<Series>,
    pub sums: Vec<StatedSum>,
    /// The columns that hold something else, by heading or else by number.
    pub unread_columns: Vec<String>,
    /// The lines that hold anything else, comments aside.
    pub unread_lines: Vec<u32>,
}

impl TypedTable {
    pub fn of(job: &Job, counts: &DepthCounts) -> Self {
        let series = Column::BOTH.map(|column| Series::of(counts, column, counts.deepest().unwrap_or(0)));
        Self { job: Some(job.clone()), series: series.to_vec(), ..Self::default() }
    }

    pub fn read(text: &str) -> Result<Self, TableError> {
        if text.contains('\0') {
            return Err(TableError::NotText);
        } else if let Some(table) = printed::json(text) {
            return table;
        }
        let mut lines: Vec<&str> =
            if text.contains('\n') { text.lines().collect() } else { text.split('\r').collect() };
        if lines.len() > MAX_LINES {
            return Err(TableError::TooLarge);
        }
        let job = printed::take_job(&mut lines);
        let sheet = Sheet::find(&lines)?;
        if sheet.rows.iter().any(|row| row.cells.len() > MAX_COLUMNS) {
            return Err(TableError::TooLarge);
        }
        let roles = roles::assign(&sheet)?;
        let depth_column = roles
            .iter()
            .position(|role| *role == Role::Depth)
            .ok_or(TableError::Ambiguous("which column is the depth"))?;
        // Only below the last depth is a row without one a row of sums.
        let end = sheet.rows.iter().rposition(|row| !row.cells[depth_column].is_empty()).map_or(0, |last| last + 1);
        let (body, sum_rows) = sheet.rows.split_at(end);
        if let Some(row) = body.iter().find(|row| row.cells[depth_column].is_empty()) {
            return Err(row.fault("it has no depth"));
        }

        // A table that is split by the blank's cell has rows for cell 0. Other such columns only name a goal.
        let blank_column = sheet.header.iter().flatten().position(|heading| heading.eq_ignore_ascii_case("blank"));
        let blank_column = blank_column.filter(|&index| body.iter().any(|row| row.cells[index] == "0"));
        let is_partial = lines.iter().any(|line| line.contains("This is only shard "));
        let mut table = Self { job, is_partial, unread_lines: sheet.unread_lines.clone(), ..Self::default() };
        let mut columns = Vec::new();
        for (index, role) in roles.iter().enumerate() {
            match *role {
                Role::Count { column, cumulative } => {
                    let counts = counts(body, depth_column, blank_column, index)?;
                    table.series.push(Series { column, cumulative, counts });
                    columns.push(index);
                }
                _ if index == depth_column
                    || Some(index) == blank_column
                    || body.iter().all(|row| row.cells[index].is_empty()) => {}
                _ => {
                    let heading = sheet.header.as_ref().map(|header| &header[index]).filter(|name| !name.is_empty());
                    table.unread_columns.push(heading.map_or((index + 1).to_string(), |name| format!("{name:?}")));
                }
            }
        }
        if table.series.iter().all(|series| series.counts.is_empty()) {
            return Err(TableError::NoTable);
        }
        for row in sum_rows.iter().chain(&sheet.sums) {
            table.read_sums(row, &columns, roles.len())?;
        }
        Ok(table)
    }

    /// `columns` has the place of each series among the table's `width` columns.
    fn read_sums(&mut self, row: &Record, columns: &[usize], width: usize) -> Result<(), TableError> {
        let plain: Vec<usize> = (0..columns.len()).filter(|&series| !self.series[series].cumulative).collect();
        let filled: Vec<usize> = (0..row.cells.len()).filter(|&index| !row.cells[index].is_empty()).collect();
        let positions = plain.iter().find(|&&series| self.series[series].column == Column::Positions);
        // A row that is split at spaces has lost its empty cells, and with them its alignment.
        let placed: Vec<(usize, usize)> = match (filled.len(), positions) {
            _ if row.cells.len() == width => {
                columns.iter().copied().enumerate().filter(|(_, index)| filled.contains(index)).collect()
            }
            (count, _) if count == columns.len() => filled.into_iter().enumerate().collect(),
            (count, _) if count == plain.len() => plain.iter().copied().zip(filled).collect(),
            (1, Some(&series)) => vec![(series, filled[0])],
            _ => return Err(row.fault("cannot tell which columns these sums belong to")),
        };
        for (series, index) in placed.into_iter().filter(|(series, _)| plain.contains(series)) {
            self.sums.push(StatedSum { series, sum: row.number(index)? });
        }
        Ok(())
    }
}

/// A column's counts by depth, each summed over the blank's cells if the rows are split by those.
fn counts(
    rows: &[Record],
    depth_column: usize,
    blank_column: Option<usize>,
    column: usize,
) -> Result<BTreeMap<u32, u64>, TableError> {
    let mut parts = BTreeMap::new();
    for row in rows.iter().filter(|row| !row.cells[column].is_empty()) {
        let (depth, count) = (row.number(depth_column)?, row.number(column)?);
        if depth > MAX_DEPTH.into() {
            return Err(row.fault(format!("depth {depth} is past the limit of {MAX_DEPTH}")));
        }
        let blank = blank_column.map(|index| row.number(index)).transpose()?;
        if parts.insert((depth as u32, blank), count).is_some_and(|earlier| earlier != count) {
            return Err(row.fault(format!(
                "depth {depth} is given twice, with different counts: if the file holds two tables, give one at a time"
            )));
        }
    }
    let mut counts = BTreeMap::new();
    for ((depth, _), count) in parts {
        counts.entry(depth).and_modify(|sum| *sum = count.saturating_add(*sum)).or_insert(count);
    }
    Ok(counts)
}

#[cfg(test)]
mod tests;
