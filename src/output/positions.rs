//! The positions of `list` in each format, printed as they come.

use std::fmt::Write as _;
use std::io::Write as _;

use anyhow::Result;
use fifteen_notation::position::{Renaming, list_heading};
use fifteen_shared::{Job, WidePosition};
use parking_lot::Mutex;

use super::row_stream::{Column, RowStream, to_standard_output};
use super::rows::Field;
use crate::BUILD;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ListFormat {
    /// A position on each line, after comment lines that start with #
    Lines,
    /// For people, with each position's depth
    Table,
    /// Tab-separated, after comment lines that start with #
    Tsv,
    /// One object
    Json,
}

/// Any thread may add positions.
pub struct Positions {
    renaming: Renaming,
    /// Is held while text is written, so that the threads' lines do not mix.
    layout: Mutex<Layout>,
}

enum Layout {
    /// With several depths, a comment names each new one.
    Lines {
        has_many_depths: bool,
        last_depth: Option<u32>,
    },
    Rows(RowStream),
}

impl Positions {
    /// Prints the heading, which lets `solve` measure the positions as they were listed.
    pub fn start(format: ListFormat, job: &Job, renaming: Renaming, has_many_depths: bool) -> Result<Self> {
        let goal: WidePosition = renaming.shown(&job.puzzle().goal_of());
        let columns = vec![Column::text("position", goal.to_string().len()), Column::count("depth")];
        let heading = list_heading(job.metric(), &goal);
        let (heading, layout) = match format {
            ListFormat::Lines => (&*heading, Layout::Lines { has_many_depths, last_depth: None }),
            ListFormat::Table => ("", Layout::Rows(RowStream::table(heading.trim_end(), columns))),
            ListFormat::Tsv => (&*heading, Layout::Rows(RowStream::tsv(&[], columns))),
            ListFormat::Json => {
                let fields =
                    [("build", BUILD.into()), ("metric", job.metric().to_string()), ("goal", goal.to_string())];
                ("", Layout::Rows(RowStream::json(&fields, "positions", columns)))
            }
        };
        print(heading)?;
        Ok(Self { renaming, layout: layout.into() })
    }

    pub fn add(&self, positions: &[WidePosition], depth: u32) -> Result<()> {
        // Spelling the positions out is most of the work, so it is done before the lock is taken.
        let mut lines = String::new();
        positions.iter().for_each(|position| _ = writeln!(lines, "{}", self.renaming.shown(position)));
        match &mut *self.layout.lock() {
            Layout::Lines { has_many_depths, last_depth } => {
                if last_depth.replace(depth) != Some(depth) && *has_many_depths {
                    print(&format!("# depth: {depth}\n"))?;
                }
                print(&lines)
            }
            Layout::Rows(rows) => {
                print(&lines.lines().map(|line| rows.row(&[Field::text(line), depth.into()])).collect::<String>())
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.layout.into_inner() {
            Layout::Lines { .. } => Ok(()),
            Layout::Rows(rows) => print(&rows.end()),
        }
    }
}

fn print(text: &str) -> Result<()> {
    to_standard_output(|out| out.write_all(text.as_bytes()))
}
