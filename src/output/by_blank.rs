//! A report's positions by the blank's cell.

use fifteen_shared::{Cell, Column};

use super::{Field, Printout, Rows};

struct Row {
    depth: u32,
    blank: Cell,
    positions: u64,
    cumulative: u64,
}

/// By depth, and then by cell. A unit counts each mirror image with its original, so two cells that are each other's
/// images share their sum equally.
fn rows(report: &Printout) -> Vec<Row> {
    let (board, mirror) = (report.job.board(), report.job.numbering().mirror());
    let (mut rows, mut sums) = (Vec::new(), vec![0; board.cells()]);
    for depth in report.counts.rows().iter().map(|row| row.depth) {
        let counted = |cell| report.by_blank.get(&cell).map_or(0, |counts| counts.at(depth, Column::Positions));
        for (blank, cumulative) in board.all_cells().zip(&mut sums) {
            let positions = counted(blank).midpoint(counted(mirror.map_or(blank, |mirror| mirror.cell(blank))));
            *cumulative += positions;
            rows.push(Row { depth, blank, positions, cumulative: *cumulative });
        }
    }
    rows
}

/// A row for each depth and cell.
pub fn for_scripts(report: &Printout, cumulative: bool) -> Rows {
    let fields = |row: Row| [row.depth.into(), row.blank.into(), row.positions, row.cumulative].map(Field::Count);
    Rows::new(["depth", "blank", "positions", "cumulative"], rows(report).into_iter().map(fields))
        .first_columns(if cumulative { 4 } else { 3 })
}

/// A column for each cell, with the positions at each depth or within it.
pub fn for_people(report: &Printout, cumulative: bool) -> Rows {
    let (board, rows) = (report.job.board(), rows(report));
    let with_total = |cells: &[Row], figure: fn(&Row) -> u64| -> Vec<u64> {
        cells.iter().map(figure).chain([cells.iter().map(figure).sum()]).collect()
    };
    let line = |cells: &[Row]| -> Vec<Field> {
        let figures = with_total(cells, if cumulative { |row| row.cumulative } else { |row| row.positions });
        [cells[0].depth.into()].into_iter().chain(figures).map(Field::Count).collect()
    };
    let [first, last] = if cumulative { ["Up to depth", "All within"] } else { ["Depth", "All"] }.map(String::from);
    let headings = [first].into_iter().chain(board.all_cells().map(|cell| format!("Cell {cell}"))).chain([last]);
    let table = Rows::new(headings, rows.chunks(board.cells()).map(line));
    match rows.rchunks(board.cells()).next() {
        Some(deepest) if !cumulative => table.with_sums(with_total(deepest, |row| row.cumulative)),
        _ => table,
    }
}
