//! Solutions in each format, printed as they come so that a stopped run keeps what it found.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use fifteen_notation::position::Letters;
use fifteen_shared::{Metric, Position};
use serde::Serialize;
use serde_json::json;

use super::Format;
use crate::BUILD;

#[derive(Debug, Clone, Serialize)]
pub struct Solution {
    /// Where the position stands in its file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub position: String,
    pub length: u32,
    pub moves: String,
}

/// Standard output has no reader any more, so there is nothing left to solve for.
#[derive(Debug)]
pub struct ReaderGone;

impl std::fmt::Display for ReaderGone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for ReaderGone {}

pub struct Solutions {
    format: Format,
    metric: Metric,
    letters: Letters,
    position_width: usize,
    has_heading: bool,
    /// JSON is one object, so it waits for the end.
    held: Vec<Solution>,
}

impl Solutions {
    pub fn new(format: Format, metric: Metric, letters: Letters, positions: &[Position]) -> Self {
        let position_width = positions.iter().map(|position| position.to_string().len()).max().unwrap_or(0);
        Self { format, metric, letters, position_width, has_heading: false, held: Vec::new() }
    }

    pub fn add(&mut self, solution: Solution) -> Result<()> {
        let Solution { position, length, moves, .. } = &solution;
        let row = match self.format {
            Format::Table => self.table_row(position, &length.to_string(), moves),
            Format::Tsv => format!("{position}\t{length}\t{moves}\n"),
            Format::Json => {
                self.held.push(solution);
                return Ok(());
            }
        };
        write(&(self.heading() + &row))
    }

    /// `refused` is each bad line's number, with the reason.
    pub fn finish(mut self, refused: &[(usize, String)]) -> Result<()> {
        if self.format != Format::Json {
            return write(&self.heading());
        }
        let errors: Vec<_> =
            refused.iter().map(|(line, message)| json!({ "line": line, "message": message })).collect();
        write(&super::json(&json!({
            "build": BUILD,
            "metric": self.metric,
            "letters": self.mover(),
            "solutions": self.held,
            "errors": errors,
        }))?)
    }

    /// The lines above the rows, the first time that they are asked for.
    fn heading(&mut self) -> String {
        let (metric, mover) = (self.metric, self.mover());
        let about =
            format!("Shortest solutions, {} ({metric}); a letter is the way the {mover} goes", metric.long_name());
        match self.format {
            _ if std::mem::replace(&mut self.has_heading, true) => String::new(),
            Format::Table => format!("{about}\n\n{}", self.table_row("Position", "Length", "Moves")),
            _ => format!(
                "# {about}.\n# build: fifteen {BUILD}\n# Every solution was replayed.\nposition\tlength\tmoves\n"
            ),
        }
    }

    fn table_row(&self, position: &str, length: &str, moves: &str) -> String {
        let width = self.position_width.max("Position".len());
        format!("{position:width$}  {length:>6}  {moves}").trim_end().to_owned() + "\n"
    }

    fn mover(&self) -> &'static str {
        match self.letters {
            Letters::Tile => "tile",
            Letters::Blank => "blank",
        }
    }
}

fn write(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("cannot write to standard output"),
    }
}
