//! The flags that say how a sweep keeps its levels.

use std::time::Duration;

use fifteen_ledger::{Keep, Settings};
use fifteen_shared::Job;
use fifteen_sweep::{Compression, Saving};

use super::opening::Rules;
use crate::args::values;

const MOST_CELLS_SAVED_ALWAYS: usize = 12;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sweep")]
pub struct StoreArgs {
    /// auto keeps an earlier level while the store or the workers have room, to go back to after damage; none keeps none
    #[arg(long, value_name = "auto|none", default_value = "auto")]
    keep: Keep,

    /// Level files are always packed; zstd also compresses them, and auto does so only if the store is too small otherwise
    #[arg(long, value_name = "none|zstd|auto", default_value = "auto")]
    pub compress: Compression,
}

impl StoreArgs {
    pub fn rules(&self, settings: Settings) -> Rules {
        Rules { settings, keep: self.keep, compression: self.compress }
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sweep")]
pub struct SavingArgs {
    /// While a level fits in --memory, write one to --store only this often, to resume from; 0s writes each
    /// [default: as often as costs little]
    #[arg(long, value_name = "TIME", requires = "store", value_parser = values::interval)]
    store_every: Option<Duration>,
}

impl SavingArgs {
    /// Saving now and then takes room for two levels, which zstd is there to spare; and small boards gain nothing.
    pub fn saving(&self, job: &Job, compression: Compression) -> Saving {
        let saves_each = compression == Compression::Zstd || job.board().cells() <= MOST_CELLS_SAVED_ALWAYS;
        self.store_every.map_or(if saves_each { Saving::ALWAYS } else { Saving::Cheaply }, Saving::Every)
    }
}
