//! `fifteen cache`

use anyhow::Result;
use fifteen_machine::Resources;
use fifteen_machine::cache::{Cache, Entry};
use fifteen_shared::{ByteSize, Engine};
use serde_json::json;

use crate::args::{CacheArgs, ComputeArgs, JobArgs};
use crate::engines::prepare;
use crate::exit::bad_input;
use crate::output::{self, Field, Format, Rows, printable};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Build the table that a job would use with this much memory, ahead of its workers
    Build {
        #[command(flatten)]
        job: JobArgs,

        #[command(flatten)]
        compute: ComputeArgs,
    },
    /// List the tables, and any unfinished counts
    List {
        #[command(flatten)]
        cache: CacheArgs,

        /// How to print the list
        #[arg(long, default_value = "table", ignore_case = true)]
        format: Format,
    },
    /// Remove the tables, and no other file; unfinished counts stay
    Clear {
        #[command(flatten)]
        cache: CacheArgs,
    },
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Build { job, compute } => {
            let resources = compute.resources()?;
            build(&job, &Resources { cache: resources.cache.without_fallback(), ..resources })
        }
        Command::List { cache, format } => list(&cache.cache(), format),
        Command::Clear { cache } => {
            let cache = cache.cache();
            let (removed, folder) = (summary(&cache.clear()?), printable(&folder(&cache)?));
            output::print(&format!("Removed {removed} from {folder}.\n{}", unfinished(&cache)))
        }
    }
}

fn folder(cache: &Cache) -> Result<String> {
    let folder =
        cache.folder().ok_or_else(|| bad_input("--cache none keeps no tables: name a folder, or leave --cache out"))?;
    Ok(folder.display().to_string())
}

fn summary(tables: &[Entry]) -> String {
    let bytes = ByteSize(tables.iter().map(|table| table.bytes).sum());
    format!("{} table{} ({bytes})", tables.len(), if tables.len() == 1 { "" } else { "s" })
}

/// A line for each piece of unfinished work. No command removes one, since it may be hours of counting.
fn unfinished(cache: &Cache) -> String {
    let line = |piece: Entry| {
        let folder = printable(&cache.unfinished().unwrap_or_default().join(piece.name).display().to_string());
        format!("Unfinished work takes {} in {folder}; delete that folder to give it up.\n", ByteSize(piece.bytes))
    };
    cache.list_unfinished().into_iter().map(line).collect()
}

fn build(job: &JobArgs, resources: &Resources) -> Result<()> {
    let (job, folder) = (job.job(Engine::Scatter)?, printable(&folder(&resources.cache)?));
    if !matches!(job.engine(), Engine::Scatter | Engine::Sift) {
        return Err(bad_input(format!("the {} engine uses no table: only scatter and sift do", job.engine())));
    }
    let table = prepare(&job, None, resources)?.provenance();
    output::print(&format!("Table {} is ready in {folder}, with digest {:016x}.\n", table.table, table.table_digest))
}

fn list(cache: &Cache, format: Format) -> Result<()> {
    let (folder, tables) = (folder(cache)?, cache.list()?);
    output::print(&match format {
        Format::Table => {
            let lines: String = tables
                .iter()
                .map(|table| format!("{:>10}  {}\n", ByteSize(table.bytes).to_string(), printable(&table.name)))
                .collect();
            format!("{lines}{} in {}.\n{}", summary(&tables), printable(&folder), unfinished(cache))
        }
        Format::Tsv => rows("table", &tables).tsv(&[]),
        Format::Json => {
            let (tables, pieces) = (rows("table", &tables), rows("folder", &cache.list_unfinished()));
            output::json(&json!({ "folder": folder, "tables": tables.json(), "unfinished": pieces.json() }))?
        }
    })
}

fn rows(kind: &str, entries: &[Entry]) -> Rows {
    Rows::new([kind, "bytes"], entries.iter().map(|entry| [Field::text(&entry.name), entry.bytes.into()]))
}
