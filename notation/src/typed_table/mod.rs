//! Depth tables as people type them, or paste them from a forum post, a spreadsheet or an OEIS b-file.

mod cells;
mod grid;
mod roles;

use std::collections::BTreeMap;

use fifteen_shared::{Column, Job, MAX_DEPTH};

use self::grid::{Grid, Row};
use self::roles::Role;
use crate::comparison::Series;

const MAX_LINES: usize = 10_000;
const MAX_COLUMNS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error("it holds no depth table: expected lines with a depth and a count, such as `3 54`")]
    NoTable,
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypedTable {
    /// The job that a table printed by this program names.
    pub job: Option<Job>,
    pub series: Vec<Series>,
    pub sums: Vec<StatedSum>,
    /// The headings of the columns that hold something else.
    pub ignored: Vec<String>,
}

impl TypedTable {
    pub fn read(text: &str) -> Result<Self, TableError> {
        let lines: Vec<&str> = if text.contains('\n') { text.lines().collect() } else { text.split('\r').collect() };
        if lines.len() > MAX_LINES {
            return Err(TableError::TooLarge);
        }
        let grid = Grid::find(&lines)?;
        if grid.rows.iter().any(|row| row.cells.len() > MAX_COLUMNS) {
            return Err(TableError::TooLarge);
        }
        let roles = roles::assign(&grid)?;
        let depth_column = roles
            .iter()
            .position(|role| *role == Role::Depth)
            .ok_or(TableError::Ambiguous("which column is the depth"))?;
        let (body, sum_rows): (Vec<&Row>, Vec<&Row>) =
            grid.rows.iter().partition(|row| !row.cells[depth_column].is_empty());

        let job = lines.iter().find_map(|line| Job::from_arguments(line.split_once("# job:")?.1));
        let mut table = Self { job, series: Vec::new(), sums: Vec::new(), ignored: Vec::new() };
        let mut columns = Vec::new();
        for (index, role) in roles.iter().enumerate() {
            match *role {
                Role::Count { column, cumulative } => {
                    table.series.push(Series { column, cumulative, counts: counts(&body, depth_column, index)? });
                    columns.push(index);
                }
                Role::Other => table
                    .ignored
                    .extend(grid.header.iter().map(|header| header[index].clone()).filter(|name| !name.is_empty())),
                Role::Depth => {}
            }
        }
        if table.series.iter().all(|series| series.counts.is_empty()) {
            return Err(TableError::NoTable);
        }
        for row in sum_rows.into_iter().chain(&grid.sums) {
            table.read_sums(row, &columns, roles.len())?;
        }
        Ok(table)
    }

    /// `columns` has the place of each series among the table's `width` columns.
    fn read_sums(&mut self, row: &Row, columns: &[usize], width: usize) -> Result<(), TableError> {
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

fn counts(rows: &[&Row], depth_column: usize, column: usize) -> Result<BTreeMap<u32, u64>, TableError> {
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| !row.cells[column].is_empty()) {
        let (depth, count) = (row.number(depth_column)?, row.number(column)?);
        if depth > MAX_DEPTH.into() {
            return Err(row.fault(format!("depth {depth} is past the limit of {MAX_DEPTH}")));
        }
        if counts.insert(depth as u32, count).is_some_and(|earlier| earlier != count) {
            return Err(row.fault(format!("depth {depth} is given twice, with different counts")));
        }
    }
    Ok(counts)
}

#[cfg(test)]
mod tests;
