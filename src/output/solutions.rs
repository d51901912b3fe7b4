//! Solutions in each format, printed as they come so that a stopped run keeps what it found.

use std::io::{self, Seek, Write};

use anyhow::{Context, Result};
use fifteen_notation::position::{Letters, Problem};
use fifteen_shared::{Board, Metric, Position, Puzzle};
use tempfile::SpooledTempFile;

use super::Format;
use super::row_stream::{Column, RowStream, to_standard_output};
use super::rows::Field;
use crate::BUILD;

/// Text that must be kept goes to a temporary file once it is longer than this.
pub const SPOOL_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Default)]
pub struct Solution {
    /// Where the position stands in its file.
    pub line: Option<usize>,
    pub position: String,
    pub length: u32,
    pub moves: String,
    pub first_moves: String,
    /// The number of shortest solutions.
    pub count: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub metric: Metric,
    pub letters: Letters,
    pub has_first_moves: bool,
    pub has_count: bool,
}

impl Style {
    /// The columns that are printed, each with its part of a solution.
    fn cells(self, solution: &Solution, position_width: usize) -> (Vec<Column>, Vec<Field>) {
        let Solution { line, position, length, moves, first_moves, count } = solution;
        let mut cells = [
            (self.format == Format::Json).then(|| (Column::count("line"), line.map(|line| line as u64).into())),
            Some((Column::text("position", position_width), Field::text(position))),
            Some((Column::count("length"), (*length).into())),
            Some((Column::text("moves", 0), Field::text(moves))),
            self.has_first_moves.then(|| (Column::text("first_moves", 0), Field::text(first_moves))),
            self.has_count.then(|| (Column::count("solutions"), (*count).into())),
        ];
        if self.format == Format::Table {
            // The moves have no set width, so they go last.
            cells[3..].rotate_left(1);
        }
        cells.into_iter().flatten().unzip()
    }

    fn columns(self, largest: Board) -> Vec<Column> {
        self.cells(&Solution::default(), Puzzle::standard(largest).goal().to_string().len()).0
    }

    /// The output, with its heading.
    fn rows(self, largest: Board, goals: &Goals) -> RowStream {
        let (Self { format, metric, letters, .. }, columns) = (self, self.columns(largest));
        let mover = if letters == Letters::Tile { "tile" } else { "blank" };
        let about =
            format!("Shortest solutions, {} ({metric}); a letter is the way the {mover} goes", metric.long_name());
        let named = goals.0.iter().map(|goal| format!("goal: {goal}"));
        match format {
            Format::Table => RowStream::table(&named.fold(about, |title, goal| title + "\n# " + &goal), columns),
            Format::Tsv => {
                let comments = [about + ".", format!("build: fifteen {BUILD}"), "Every solution was replayed.".into()];
                RowStream::tsv(&comments.into_iter().chain(named).collect::<Vec<_>>(), columns)
            }
            Format::Json => {
                let fields = [("build", BUILD.into()), ("letters", mover.into()), ("metric", metric.to_string())];
                let goal = goals.0.first().map(|goal| ("goal", goal.to_string()));
                RowStream::json(&fields.into_iter().chain(goal).collect::<Vec<_>>(), "solutions", columns)
            }
        }
    }
}

/// The goals that are not the usual one. The output names them, so that it can be read back.
#[derive(Debug, Default)]
pub struct Goals(Vec<Position>);

impl Goals {
    pub fn of(problem: &Problem) -> Self {
        let mut goals = Self::default();
        goals.note(problem);
        goals
    }

    pub fn note(&mut self, Problem { goal, .. }: &Problem) {
        if *goal != Puzzle::standard(goal.board()).goal() && !self.0.contains(goal) {
            self.0.push(*goal);
        }
    }
}

pub struct Solutions {
    style: Style,
    rows: RowStream,
    /// Whether each line of input gets its line of output in turn, a bad one too.
    is_line_by_line: bool,
    has_errors: bool,
    longest: Option<Longest>,
}

/// The output is held back where only the longest solutions are wanted.
struct Longest {
    length: u32,
    held: SpooledTempFile,
    /// The output starts again from this when a longer solution comes.
    no_rows: RowStream,
}

impl Solutions {
    pub fn new(style: Style, largest: Board, goals: &Goals, only_longest: bool) -> Self {
        let rows = style.rows(largest, goals);
        let longest =
            only_longest.then(|| Longest { length: 0, held: SpooledTempFile::new(SPOOL_BYTES), no_rows: rows.clone() });
        Self { style, rows, is_line_by_line: false, has_errors: false, longest }
    }

    /// The output of a stream, which needs no [`finish`](Self::finish).
    pub fn line_by_line(style: Style, board: Board, goals: &Goals) -> Self {
        let rows = match style.format {
            Format::Json => RowStream::json_lines(style.columns(board)),
            Format::Table | Format::Tsv => style.rows(board, goals),
        };
        Self { style, rows, is_line_by_line: true, has_errors: false, longest: None }
    }

    pub fn add(&mut self, solution: &Solution) -> Result<()> {
        let length = &solution.length;
        match &mut self.longest {
            Some(longest) if *length < longest.length => return Ok(()),
            Some(longest) if *length > longest.length => {
                (longest.length, longest.held) = (*length, SpooledTempFile::new(SPOOL_BYTES));
                self.rows = longest.no_rows.clone();
            }
            _ => {}
        }
        let text = self.rows.row(&self.style.cells(solution, 0).1);
        write(&mut self.longest, &text)
    }

    /// Adds a bad line: in its turn to a stream, and to other JSON once every solution is in.
    pub fn add_error(&mut self, line: usize, message: &str) -> Result<()> {
        let fields = [Field::Count(line as u64), Field::text(message)];
        let text = if self.is_line_by_line {
            self.rows.instead_of_row(format!("error: line {line}: {message}"), &error_columns(), &fields)
        } else {
            self.start_errors();
            self.rows.row(&fields)
        };
        write(&mut self.longest, &text)
    }

    pub fn finish(mut self) -> Result<()> {
        self.start_errors();
        write(&mut self.longest, &self.rows.end())?;
        let Some(Longest { mut held, .. }) = self.longest else { return Ok(()) };
        held.rewind()?;
        to_standard_output(|out| io::copy(&mut held, out).map(drop))
    }

    fn start_errors(&mut self) {
        if !std::mem::replace(&mut self.has_errors, true) {
            self.rows.start_array("errors", error_columns());
        }
    }
}

fn error_columns() -> Vec<Column> {
    vec![Column::count("line"), Column::text("message", 0)]
}

fn write(longest: &mut Option<Longest>, text: &str) -> Result<()> {
    match longest {
        Some(Longest { held, .. }) => {
            held.write_all(text.as_bytes()).context("cannot keep solutions in the temporary folder")
        }
        None => to_standard_output(|out| out.write_all(text.as_bytes())),
    }
}
