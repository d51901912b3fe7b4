//! Solutions in each format, printed as they come so that a stopped run keeps what it found.

use std::io::{self, ErrorKind, Seek, Write};

use anyhow::{Context, Result};
use fifteen_notation::position::Letters;
use fifteen_shared::{Board, Metric, Puzzle};
use serde::Serialize;
use serde_json::json;
use tempfile::SpooledTempFile;

use super::Format;
use super::foreign::escaped_json;
use crate::BUILD;

/// Text that must be kept goes to a temporary file once it is longer than this.
pub const SPOOL_BYTES: usize = 1 << 20;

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
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ReaderGone;

pub struct Solutions {
    format: Format,
    /// What stands above the rows.
    heading: String,
    position_width: usize,
    rows: u64,
    errors: u64,
    /// Where only the longest are wanted: their length so far, and all the output for them.
    longest: Option<(u32, SpooledTempFile)>,
}

impl Solutions {
    pub fn new(format: Format, metric: Metric, letters: Letters, largest: Board, only_longest: bool) -> Self {
        let position_width = Puzzle::standard(largest).goal().to_string().len().max("Position".len());
        let mover = if letters == Letters::Tile { "tile" } else { "blank" };
        let about =
            format!("Shortest solutions, {} ({metric}); a letter is the way the {mover} goes", metric.long_name());
        let heading = match format {
            Format::Table => format!("{about}\n\n{:position_width$}  Length  Moves\n", "Position"),
            Format::Tsv => format!(
                "# {about}.\n# build: fifteen {BUILD}\n# Every solution was replayed.\nposition\tlength\tmoves\n"
            ),
            Format::Json => format!(
                "{{\n  \"build\": \"{BUILD}\",\n  \"letters\": \"{mover}\",\n  \"metric\": \"{metric}\",\n  \"solutions\": ["
            ),
        };
        let longest = only_longest.then(|| (0, SpooledTempFile::new(SPOOL_BYTES)));
        Self { format, heading, position_width, rows: 0, errors: 0, longest }
    }

    pub fn add(&mut self, solution: &Solution) -> Result<()> {
        let (Solution { position, length, moves, .. }, width) = (solution, self.position_width);
        match self.longest {
            Some((most, _)) if *length < most => return Ok(()),
            Some((most, _)) if *length > most => {
                (self.longest, self.rows) = (Some((*length, SpooledTempFile::new(SPOOL_BYTES))), 0);
            }
            _ => {}
        }
        let row = match self.format {
            Format::Table => format!("{position:width$}  {length:>6}  {moves}").trim_end().to_owned() + "\n",
            Format::Tsv => format!("{position}\t{length}\t{moves}\n"),
            Format::Json => json_element(self.rows, solution)?,
        };
        let text = self.unwritten_heading().to_owned() + &row;
        self.rows += 1;
        self.write(&text)
    }

    /// Adds a bad line to the JSON, once every solution is in.
    pub fn add_error(&mut self, line: usize, message: &str) -> Result<()> {
        let element = json_element(self.errors, &json!({ "line": line, "message": message }))?;
        let text = self.end_of_solutions() + &element;
        self.errors += 1;
        self.write(&text)
    }

    pub fn finish(mut self) -> Result<()> {
        self.write(&(self.end_of_solutions() + if self.format == Format::Json { "\n  ]\n}\n" } else { "" }))?;
        let Some((_, mut held)) = self.longest else { return Ok(()) };
        held.rewind()?;
        to_standard_output(|out| io::copy(&mut held, out).map(drop))
    }

    fn unwritten_heading(&self) -> &str {
        if self.rows == 0 { &self.heading } else { "" }
    }

    fn end_of_solutions(&self) -> String {
        match self.format {
            Format::Json if self.errors > 0 => String::new(),
            Format::Json => format!("{}\n  ],\n  \"errors\": [", self.unwritten_heading()),
            _ => self.unwritten_heading().to_owned(),
        }
    }

    fn write(&mut self, text: &str) -> Result<()> {
        match &mut self.longest {
            Some((_, held)) => held.write_all(text.as_bytes()).context("cannot keep solutions in the temporary folder"),
            None => to_standard_output(|out| out.write_all(text.as_bytes())),
        }
    }
}

/// The element at `index` of an array.
fn json_element(index: u64, value: &impl Serialize) -> Result<String> {
    Ok(format!("{}\n    {}", if index == 0 { "" } else { "," }, escaped_json(&serde_json::to_string(value)?)))
}

fn to_standard_output(write: impl FnOnce(&mut io::Stdout) -> io::Result<()>) -> Result<()> {
    match write(&mut io::stdout()).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("cannot write to standard output"),
    }
}
