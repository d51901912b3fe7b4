//! Solutions in each format, printed as they come so that a stopped run keeps what it found.

use std::io::{self, ErrorKind, Seek, Write};

use anyhow::{Context, Result};
use fifteen_notation::position::Letters;
use fifteen_shared::{Board, Metric, Puzzle};
use tempfile::SpooledTempFile;

use super::Format;
use super::row_stream::{Column, RowStream};
use super::rows::Field;
use crate::BUILD;

/// Text that must be kept goes to a temporary file once it is longer than this.
pub const SPOOL_BYTES: usize = 1 << 20;

#[derive(Debug, Clone)]
pub struct Solution {
    /// Where the position stands in its file.
    pub line: Option<usize>,
    pub position: String,
    pub length: u32,
    pub moves: String,
}

/// Standard output has no reader any more, so there is nothing left to solve for.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ReaderGone;

pub struct Solutions {
    format: Format,
    rows: RowStream,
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
    pub fn new(format: Format, metric: Metric, letters: Letters, largest: Board, only_longest: bool) -> Self {
        let position = Column::text("position", Puzzle::standard(largest).goal().to_string().len());
        let columns = vec![position, Column::count("length"), Column::text("moves", 0)];
        let mover = if letters == Letters::Tile { "tile" } else { "blank" };
        let about =
            format!("Shortest solutions, {} ({metric}); a letter is the way the {mover} goes", metric.long_name());
        let rows = match format {
            Format::Table => RowStream::table(&about, columns),
            Format::Tsv => {
                let comments = [about + ".", format!("build: fifteen {BUILD}"), "Every solution was replayed.".into()];
                RowStream::tsv(&comments, columns)
            }
            Format::Json => {
                let fields = [("build", BUILD.into()), ("letters", mover.into()), ("metric", metric.to_string())];
                RowStream::json(&fields, "solutions", [vec![Column::count("line")], columns].concat())
            }
        };
        let longest =
            only_longest.then(|| Longest { length: 0, held: SpooledTempFile::new(SPOOL_BYTES), no_rows: rows.clone() });
        Self { format, rows, has_errors: false, longest }
    }

    pub fn add(&mut self, solution: &Solution) -> Result<()> {
        let Solution { line, position, length, moves } = solution;
        match &mut self.longest {
            Some(longest) if *length < longest.length => return Ok(()),
            Some(longest) if *length > longest.length => {
                (longest.length, longest.held) = (*length, SpooledTempFile::new(SPOOL_BYTES));
                self.rows = longest.no_rows.clone();
            }
            _ => {}
        }
        let line = (self.format == Format::Json).then(|| line.map(|line| line as u64).into());
        let fields = line.into_iter().chain([Field::text(position), (*length).into(), Field::text(moves)]);
        let text = self.rows.row(&fields.collect::<Vec<_>>());
        write(&mut self.longest, &text)
    }

    /// Adds a bad line to the JSON, once every solution is in.
    pub fn add_error(&mut self, line: usize, message: &str) -> Result<()> {
        self.start_errors();
        let text = self.rows.row(&[Field::Count(line as u64), Field::text(message)]);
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
            self.rows.start_array("errors", vec![Column::count("line"), Column::text("message", 0)]);
        }
    }
}

fn write(longest: &mut Option<Longest>, text: &str) -> Result<()> {
    match longest {
        Some(Longest { held, .. }) => {
            held.write_all(text.as_bytes()).context("cannot keep solutions in the temporary folder")
        }
        None => to_standard_output(|out| out.write_all(text.as_bytes())),
    }
}

fn to_standard_output(write: impl FnOnce(&mut io::Stdout) -> io::Result<()>) -> Result<()> {
    match write(&mut io::stdout()).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("cannot write to standard output"),
    }
}
