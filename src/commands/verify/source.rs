//! A file to verify: a ledger, this program's JSON, or a table as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use fifteen_ledger::{Archive, Shard};
use fifteen_notation::comparison::Series;
use fifteen_notation::typed_table::TypedTable;
use fifteen_shared::{ByteSize, Column, DepthCounts, Job, text};
use serde::Deserialize;

use crate::exit::bad_input;

/// A whole table is a few kilobytes; this leaves room for the page that it was pasted with.
const MAX_TEXT_BYTES: u64 = 1 << 20;

pub struct Source {
    name: String,
    content: Content,
}

enum Content {
    Ledger(Box<Archive>),
    Text(TypedTable),
}

/// What `count --format json` prints.
#[derive(Deserialize)]
struct Printed {
    job: Job,
    counts: DepthCounts,
}

fn table_of(job: &Job, counts: &DepthCounts) -> TypedTable {
    let series = Column::BOTH.map(|column| Series::of(counts, column, counts.deepest().unwrap_or(0)));
    TypedTable { job: Some(job.clone()), series: series.to_vec(), sums: Vec::new(), ignored: Vec::new() }
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin {
            "standard input".to_owned()
        } else {
            path.display().to_string().replace(char::is_control, " ")
        };
        if !is_stdin && Archive::is_ledger(path) {
            return Ok(Self { name, content: Content::Ledger(Box::new(Archive::read(path, crate::engines::plan)?)) });
        }
        let unreadable = |cause: &dyn std::fmt::Display| bad_input(format!("cannot read {name}: {cause}"));
        let input: Box<dyn Read> = if is_stdin {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(|cause| unreadable(&cause))?)
        };
        let mut bytes = Vec::new();
        input.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(&cause))?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(unreadable(&format!(
                "it is no ledger, and a table as text may have at most {}",
                ByteSize(MAX_TEXT_BYTES)
            )));
        }
        let text = text::decode(&bytes);
        let table = if text.contains('\0') {
            return Err(unreadable(&"it is neither text nor a ledger: save a spreadsheet as CSV in UTF-8"));
        } else if text.trim_start().starts_with('{') {
            let printed: Printed = serde_json::from_str(&text).map_err(|cause| unreadable(&cause))?;
            table_of(&printed.job, &printed.counts)
        } else {
            TypedTable::read(&text).map_err(|cause| unreadable(&cause))?
        };
        Ok(Self { name, content: Content::Text(table) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The job that the file says it is of.
    pub fn job(&self) -> Option<&Job> {
        match &self.content {
            Content::Ledger(archive) => Some(archive.job()),
            Content::Text(table) => table.job.as_ref(),
        }
    }

    pub fn ledger(&self) -> Option<&Archive> {
        match &self.content {
            Content::Ledger(archive) => Some(archive),
            Content::Text(_) => None,
        }
    }

    /// Refuses a ledger of another puzzle or metric. A text's comment may be stale, so the arguments overrule it.
    pub fn check_job(&self, job: &Job) -> Result<()> {
        match self.ledger().map(Archive::job) {
            Some(own) if (own.puzzle(), own.metric()) != (job.puzzle(), job.metric()) => Err(bad_input(format!(
                "{} is of another job ({own}), not of board {} in {}",
                self.name,
                job.puzzle(),
                job.metric()
            ))),
            _ => Ok(()),
        }
    }

    pub fn table(&self) -> Result<TypedTable> {
        match &self.content {
            Content::Text(table) => Ok(table.clone()),
            Content::Ledger(archive) if archive.shard() != Shard::WHOLE => Err(bad_input(format!(
                "{} is only shard {}: check all the shards with `fifteen merge`, or this one with --against another ledger",
                self.name,
                archive.shard()
            ))),
            Content::Ledger(archive) => Ok(table_of(archive.job(), &archive.table()?.counts)),
        }
    }
}
