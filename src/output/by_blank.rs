//! A report's positions by the blank's cell.

use fifteen_shared::text::grouped;
use fifteen_shared::{Cell, Column, Large};
use serde_json::{Value, json};

use super::Printout;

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

pub fn tsv(report: &Printout, cumulative: bool) -> String {
    let last = |text: String| if cumulative { format!("\t{text}\n") } else { "\n".to_owned() };
    let line =
        |row: Row| format!("{}\t{}\t{}{}", row.depth, row.blank, row.positions, last(row.cumulative.to_string()));
    format!("depth\tblank\tpositions{}", last("cumulative".to_owned()))
        + &rows(report).into_iter().map(line).collect::<String>()
}

pub fn json(report: &Printout, cumulative: bool) -> Value {
    let object = |row: Row| {
        let mut object = json!({ "depth": row.depth, "blank": row.blank, "positions": Large::from(row.positions) });
        if cumulative {
            object["cumulative"] = json!(Large::from(row.cumulative));
        }
        object
    };
    rows(report).into_iter().map(object).collect()
}

/// A column for each cell, with the positions at each depth or within it.
pub fn columns(report: &Printout, cumulative: bool) -> Vec<Vec<String>> {
    let (board, rows) = (report.job.board(), rows(report));
    let line = |label: String, cells: Vec<u64>| {
        let sum = grouped(cells.iter().sum());
        [label].into_iter().chain(cells.into_iter().map(grouped)).chain([sum]).collect()
    };
    let [first, last] = if cumulative { ["Up to depth", "All within"] } else { ["Depth", "All"] }.map(String::from);
    let cells = board.all_cells().map(|cell| format!("Cell {cell}"));
    let mut lines = vec![[first].into_iter().chain(cells).chain([last]).collect()];
    for depth in rows.chunks(board.cells()) {
        let figures = depth.iter().map(|row| if cumulative { row.cumulative } else { row.positions });
        lines.push(line(depth[0].depth.to_string(), figures.collect()));
    }
    let sums = rows.rchunks(board.cells()).next().filter(|_| !cumulative);
    lines.extend(sums.map(|last| line("Sum".to_owned(), last.iter().map(|row| row.cumulative).collect())));
    lines
}
