//! Rows that are printed as they come, so that they take no memory and a stopped run keeps what it found.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use serde_json::json;

use super::foreign::escaped_json;
use super::rows::{Field, comment_lines, tsv_line};

/// A table's rows cannot be measured beforehand, so each column has a set width.
#[derive(Debug, Clone, Copy)]
pub struct Column {
    name: &'static str,
    width: usize,
    is_text: bool,
}

impl Column {
    pub fn text(name: &'static str, width: usize) -> Self {
        Self { name, width: width.max(name.len()), is_text: true }
    }

    pub fn count(name: &'static str) -> Self {
        Self { name, width: name.len(), is_text: false }
    }

    fn heading(&self) -> Field {
        Field::Text(self.name[..1].to_uppercase() + &self.name[1..].replace('_', " "))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    Table,
    Tsv,
    /// The rows are the elements of an array within one object.
    Json,
    /// Each row is an object on a line of its own.
    JsonLines,
}

/// Each method returns the text to print next.
#[derive(Debug, Clone)]
pub struct RowStream {
    layout: Layout,
    columns: Vec<Column>,
    /// What must be printed before the next row.
    pending: String,
    has_rows: bool,
}

impl RowStream {
    pub fn table(title: &str, columns: Vec<Column>) -> Self {
        let headings: Vec<Field> = columns.iter().map(Column::heading).collect();
        let pending = format!("{title}\n\n{}", table_line(&columns, &headings));
        Self { layout: Layout::Table, columns, pending, has_rows: false }
    }

    pub fn tsv(comments: &[String], columns: Vec<Column>) -> Self {
        let names: Vec<Field> = columns.iter().map(|column| Field::text(column.name)).collect();
        Self { layout: Layout::Tsv, columns, pending: comment_lines(comments) + &tsv_line(&names), has_rows: false }
    }

    /// One object with these `fields`, and then the rows as an array under the name `array`.
    pub fn json(fields: &[(&str, String)], array: &str, columns: Vec<Column>) -> Self {
        let fields: String = fields.iter().map(|(name, value)| format!("  \"{name}\": {},\n", json!(value))).collect();
        Self { layout: Layout::Json, columns, pending: format!("{{\n{fields}  \"{array}\": ["), has_rows: false }
    }

    pub fn json_lines(columns: Vec<Column>) -> Self {
        Self { layout: Layout::JsonLines, columns, pending: String::new(), has_rows: false }
    }

    /// A line that stands in the place of a row. `text` is for a table or TSV, and the rest for JSON lines.
    pub fn instead_of_row(&mut self, text: String, columns: &[Column], fields: &[Field]) -> String {
        std::mem::take(&mut self.pending)
            + &if self.layout == Layout::JsonLines {
                json_object(columns, fields) + "\n"
            } else {
                comment_lines(&[text])
            }
    }

    /// In JSON, the rows from here on go into another array.
    pub fn start_array(&mut self, array: &str, columns: Vec<Column>) {
        if self.layout == Layout::Json {
            self.pending += &format!("\n  ],\n  \"{array}\": [");
            (self.columns, self.has_rows) = (columns, false);
        }
    }

    pub fn row(&mut self, fields: &[Field]) -> String {
        let comma = if std::mem::replace(&mut self.has_rows, true) { "," } else { "" };
        std::mem::take(&mut self.pending)
            + &match self.layout {
                Layout::Table => table_line(&self.columns, fields),
                Layout::Tsv => tsv_line(fields),
                Layout::Json => format!("{comma}\n    {}", json_object(&self.columns, fields)),
                Layout::JsonLines => json_object(&self.columns, fields) + "\n",
            }
    }

    pub fn end(self) -> String {
        self.pending + if self.layout == Layout::Json { "\n  ]\n}\n" } else { "" }
    }
}

fn table_line(columns: &[Column], fields: &[Field]) -> String {
    let padded = |(&Column { width, is_text, .. }, field): (&Column, &Field)| match is_text {
        true => format!("{:<width$}", field.for_people()),
        false => format!("{:>width$}", field.for_people()),
    };
    columns.iter().zip(fields).map(padded).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
}

/// The object is on one line, keeps the order of the columns, and leaves out empty fields.
fn json_object(columns: &[Column], fields: &[Field]) -> String {
    let filled = columns.iter().zip(fields).filter(|(_, field)| **field != Field::Empty);
    let members: Vec<_> = filled.map(|(column, field)| format!("\"{}\":{}", column.name, field.for_json())).collect();
    escaped_json(&format!("{{{}}}", members.join(",")))
}

/// Standard output has no reader any more, as after `head`, so there is nothing left to work for.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ReaderGone;

/// Writes and flushes. The error of a reader that has gone stops the work, and [`unless_reader_gone`] then drops it.
pub(super) fn to_standard_output(write: impl FnOnce(&mut io::Stdout) -> io::Result<()>) -> Result<()> {
    match write(&mut io::stdout()).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn unless_reader_gone(error: anyhow::Error) -> Result<()> {
    if error.is::<ReaderGone>() { Ok(()) } else { Err(error) }
}
