//! The arguments that say how a count on one machine is kept and checked.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fifteen_ledger::{Archive, Audit, Settings, Shard};
use fifteen_shared::{Engine, Job};

use crate::exit::bad_input;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Ledger")]
pub struct LedgerArgs {
    /// Keep the progress in this small SQLite file, the ledger, and resume from it. With no job flags, its own job goes on with its own settings [default: one in the cache, until the count ends]
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,

    /// Count only shard I of N, with I from 0; `fifteen merge` adds the shards up
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,

    /// The share of the work to compute twice, such as 1% or all
    #[arg(long, value_name = "SHARE", default_value = "none")]
    pub audit: Audit,
}

impl LedgerArgs {
    pub fn settings(&self, job: &Job) -> Result<Settings> {
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        if shard != Shard::WHOLE && job.engine() == Engine::Sweep {
            return Err(bad_input(
                "a sweep has no shards, since each depth needs all of the one before: \
                 use `fifteen serve`, or --engine scatter",
            ));
        }
        Ok(Settings { shard, audit: self.audit, ..Settings::default() })
    }
}

/// The engine for a job with a state file, where the arguments name none: the file's own, or else scatter.
pub fn engine_of_state(state: &Path) -> Result<Engine> {
    Ok(Archive::job_at(state)?.map_or(Engine::Scatter, |job| job.engine()))
}
