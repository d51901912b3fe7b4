//! The sweep's wiring: its store, its estimate, and what it can write beside the table.

mod extras;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use fifteen_ledger::{Clock, Keep, Ledger, Progress, Settings};
use fifteen_machine::{Error, Resources, UnitSolver};
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, FileName, Job};
use fifteen_sweep::owner::{self, Purpose, Rules};
use fifteen_sweep::{Compression, Effort, Saving, SweepEstimate, SweepPlan, Sweeper};
use tracing::{info, warn};

pub use self::extras::ExtraArgs;
use crate::args::values;
use crate::exit::bad_input;
use crate::local::{self, Runner};
use crate::output::{Printout, ReportArgs, status};

/// A sweep that writes less than this is over before it is worth measuring the machine.
const WORTH_TIMING: u64 = 4 << 30;

const MOST_CELLS_SAVED_ALWAYS: usize = 12;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sweep")]
pub struct StoreArgs {
    /// auto keeps an earlier level while the store's disk has room, to go back to after damage; none keeps none
    #[arg(long, value_name = "auto|none", default_value = "auto")]
    keep: Keep,

    /// Pack level files, in a store and between workers; auto packs only where room, a disk or a link is the limit
    #[arg(long, value_name = "none|lz4|zstd|auto", default_value = "auto")]
    pub compress: Compression,
}

impl StoreArgs {
    /// For a store that every level goes to.
    pub fn rules(&self, settings: Settings, units_in_flight: Option<usize>) -> Rules {
        Rules { settings, purpose: Purpose::Levels(self.keep), compression: self.compress, units_in_flight }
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
    /// Saving now and then takes room for two levels, which packing is there to spare; and small boards gain nothing.
    fn saving(&self, job: &Job, compression: Compression) -> Saving {
        let saves_each =
            matches!(compression, Compression::Always(_)) || job.board().cells() <= MOST_CELLS_SAVED_ALWAYS;
        self.store_every.map_or(if saves_each { Saving::ALWAYS } else { Saving::Cheaply }, Saving::Every)
    }
}

/// Says how long the rounds from `round` on will take.
fn announce(plan: &SweepPlan, resources: &Resources, round: u32) -> Result<()> {
    let written = ByteSize(plan.forecast().starting_at(round).written_bytes);
    if written.0 < WORTH_TIMING {
        info!("about {written} of levels to build, which should take a minute at most");
    } else if tracing::enabled!(tracing::Level::INFO) {
        let time = duration(SweepEstimate::new(plan, resources, round, Effort::GLANCE)?.time);
        info!("about {written} of levels to build, which should take about {time}");
    }
    Ok(())
}

/// Logs the depth that has just been counted, if the round that ended completes one.
pub fn log_depth(progress: &Progress) {
    let (Some(sweep), Some(row)) = (progress.sweep, progress.counts.rows().last()) else { return };
    // In HMM a depth takes two rounds, and the first of them is odd.
    if progress.round == sweep.depth || progress.round % 2 == 1 {
        let (positions, stored) = (grouped(row.positions), ByteSize(sweep.stored_bytes));
        let outlook = status::outlook(progress.job_progress, progress.job_time_left.map(|left| left.as_secs_f64()));
        info!("depth {}: {positions} positions; {stored} stored; {outlook}", row.depth);
    }
}

/// Runs a sweep on this machine, and prints its table.
pub fn count(
    job: &Job,
    resources: &Resources,
    state: Option<&Path>,
    settings: Settings,
    (store_args, saving, extras, report): (&StoreArgs, &SavingArgs, &ExtraArgs, &ReportArgs),
) -> Result<()> {
    let (clock, store) = (Clock::start(), resources.store.as_deref());
    let plan = owner::plan(job, store, state);
    let mut sweeper = Sweeper::new(plan.clone(), resources, None)?;
    let (mut ledger, steward) = match (store, state) {
        (Some(store), _) => {
            let opened = owner::open(
                store,
                state,
                plan,
                store_args.rules(settings, Some(sweeper.units_at_once())),
                clock.now(),
            )?;
            let saving = saving.saving(job, opened.compression);
            sweeper = sweeper.with_compression(opened.compression).with_cache(resources, saving)?;
            opened.with_caretaker(sweeper.caretaker()).start()?
        }
        (None, None) => sweeper.caretaker().start(plan, settings, clock.now())?,
        (None, Some(_)) => {
            return Err(bad_input("a sweep with a state file keeps its levels on disk too: add --store DIR"));
        }
    };
    let sweeper = Arc::new(sweeper);
    let mut runner = Runner { clock, steward, can_resume: store.is_some(), stop: None };
    local::log_resumption(&ledger, clock);
    if !ledger.is_complete() {
        crate::output::log::engine(job, resources);
        announce(sweeper.plan(), resources, ledger.progress(clock.now()).round)?;
        drive(&mut runner, &mut ledger, &sweeper)?;
        log_traffic(&sweeper, &ledger.progress(clock.now()));
    }
    let table = ledger.table()?;
    let counts = table.counts.clone();
    // The table comes first: it is hours of work, and what follows may yet be refused.
    Printout::of_ledger(table).publish(report)?;
    // The ledger goes back only a few times, so this ends.
    while let Err(error) = extras.write(&sweeper, &ledger, &counts, report) {
        go_back(error, &sweeper, &mut ledger)?;
        drive(&mut runner, &mut ledger, &sweeper)?;
    }
    Ok(())
}

/// Has a level built again, if its damage is why the extras could not be written. Any other error is passed on.
pub fn go_back(error: anyhow::Error, sweeper: &Sweeper, ledger: &mut Ledger) -> Result<()> {
    let Some(Error::Damaged { name, .. }) = error.downcast_ref() else { return Err(error) };
    let damage = FileName::parse(name).and_then(|name| Some((name, sweeper.caretaker().damage(&name)?)));
    let Some((name, damage)) = damage else { return Err(error) };
    ledger.recover(&name, &damage);
    if ledger.obstacle().is_some() {
        bail!(
            "{damage}; the table stands, but for the antipodes restore the file from a copy, or count again with a new --store"
        );
    }
    Ok(())
}

/// Works the ledger, and however that ends, saves the levels that are in memory alone.
fn drive(runner: &mut Runner, ledger: &mut Ledger, sweeper: &Arc<Sweeper>) -> Result<()> {
    let driven = runner.drive(ledger, sweeper.clone());
    match sweeper.save() {
        Ok(()) if driven.is_ok() => {
            ledger.note_all_saved();
            Ok(runner.steward.commit(ledger, runner.clock, local::LAST_PATIENCE)?)
        }
        Ok(()) => driven,
        Err(error) => {
            warn!("the last levels are not saved, so another run would go back for them: {error}");
            driven
        }
    }
}

/// Says what this run stored and moved.
fn log_traffic(sweeper: &Sweeper, progress: &Progress) {
    let Some(sweep) = progress.sweep else { return };
    let levels = sweep.peak_bytes as f64 / sweeper.plan().level_bytes() as f64;
    let peak = format!(
        "the levels took {} at most ({levels:.2} of the most that one depth can take)",
        ByteSize(sweep.peak_bytes)
    );
    let Some(moved) = sweeper.moved() else { return info!("{peak}") };
    let times = moved.read as f64 / sweep.written_bytes.max(1) as f64;
    let [built, written, read] = [sweep.written_bytes, moved.written, moved.read].map(ByteSize);
    let place = if moved.written < sweep.written_bytes { ", in memory and in the store together" } else { "" };
    info!("{peak}{place}; this run built {built}, wrote {written}, and read {read} ({times:.2} times what it built)");
}
