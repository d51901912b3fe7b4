//! The sweep's wiring: its store, its estimate, and what it can write beside the table.

mod extras;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use fifteen_ledger::{Clock, Keep, Ledger, Progress, Settings, Steward};
use fifteen_machine::{Error, Resources};
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, FileName, Job};
use fifteen_sweep::{Effort, SweepEstimate, SweepPlan, Sweeper, owner};
use tracing::info;

pub use self::extras::ExtraArgs;
use crate::exit::bad_input;
use crate::local::{self, Runner};
use crate::output::{Report, ReportArgs, status};

/// A sweep that writes less than this is over before it is worth measuring the machine.
const WORTH_TIMING: u64 = 4 << 30;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sweep")]
pub struct StoreArgs {
    /// auto keeps an earlier level while the store's disk has room, to go back to after damage; none keeps none
    #[arg(long, value_name = "auto|none", default_value = "auto")]
    keep: Keep,
}

impl StoreArgs {
    pub fn open(
        &self,
        plan: Arc<SweepPlan>,
        folder: Option<&Path>,
        state: Option<&Path>,
        settings: Settings,
        clock: Clock,
    ) -> Result<(Ledger, Steward)> {
        let Some(folder) = folder else {
            return Err(bad_input("a sweep with a state file keeps its levels on disk too: add --store DIR"));
        };
        Ok(owner::open(folder, state, plan, (settings, owner::Purpose::Levels(self.keep)), clock.now())?)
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
    (store_args, extras, report): (&StoreArgs, &ExtraArgs, &ReportArgs),
) -> Result<()> {
    let (clock, store) = (Clock::start(), resources.store.as_deref());
    let sweeper = Arc::new(Sweeper::new(owner::plan(job, store, state), resources, None)?);
    let (mut ledger, steward) = if store.is_some() || state.is_some() {
        store_args.open(sweeper.plan().clone(), store, state, settings, clock)?
    } else {
        sweeper.caretaker().start(sweeper.plan().clone(), settings, clock.now())?
    };
    let mut runner = Runner { clock, steward, can_resume: store.is_some(), stop: None };
    local::log_resumption(&ledger, clock);
    if !ledger.is_complete() {
        crate::output::log::engine(job, resources);
        announce(sweeper.plan(), resources, ledger.progress(clock.now()).round)?;
        runner.drive(&mut ledger, sweeper.clone())?;
        log_traffic(sweeper.plan(), &ledger.progress(clock.now()), store.is_some());
    }
    let table = ledger.table()?;
    let counts = table.counts.clone();
    // The table comes first: it is hours of work, and what follows may yet be refused.
    Report::of_ledger(table).publish(report)?;
    // The ledger goes back only a few times, so this ends.
    while let Err(error) = extras.write(&sweeper, &ledger, &counts, report) {
        go_back(error, &sweeper, &mut ledger)?;
        runner.drive(&mut ledger, sweeper.clone())?;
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

/// Says what this run stored and moved.
fn log_traffic(plan: &SweepPlan, progress: &Progress, on_disk: bool) {
    let Some(sweep) = progress.sweep else { return };
    let levels = sweep.peak_bytes as f64 / plan.level_bytes() as f64;
    let peak = format!("{} at most ({levels:.2} dense levels)", ByteSize(sweep.peak_bytes));
    if on_disk {
        let times = sweep.read_bytes as f64 / sweep.written_bytes.max(1) as f64;
        let (written, read) = (ByteSize(sweep.written_bytes), ByteSize(sweep.read_bytes));
        info!("the store held {peak}; this run wrote {written}, and read {read} ({times:.2} times as much)");
    } else {
        info!("the levels took {peak}");
    }
}
