//! The sweep's wiring: its store, its estimate, and what it can write beside the table.

mod extras;
mod store;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use fifteen_ledger::{Clock, Keep, Ledger, Progress, Settings};
use fifteen_machine::Resources;
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, Job};
use fifteen_sweep::{Effort, Estimate, Folder, Forecast, SweepPlan, Sweeper};
use tracing::info;

pub use self::extras::ExtraArgs;
pub use self::store::StoreArgs;
use crate::local;
use crate::output::{Report, ReportArgs};

/// A sweep that writes less than this is over before it is worth measuring the machine.
const WORTH_TIMING: u64 = 4 << 30;

/// Says how long the rounds from `round` on will take.
fn announce(plan: &SweepPlan, resources: &Resources, round: u32) -> Result<()> {
    let written = ByteSize(Forecast::new(plan, round).written_bytes);
    if written.0 < WORTH_TIMING {
        info!("about {written} of levels to build, which should take a minute at most");
    } else if tracing::enabled!(tracing::Level::INFO) {
        let time = duration(Estimate::new(plan, resources, round, Effort::GLANCE)?.time);
        info!("about {written} of levels to build, which should take about {time}");
    }
    Ok(())
}

/// Logs the depth that has just been counted, if the round that ended completes one.
pub fn log_depth(progress: &Progress) {
    let (Some(sweep), Some(row)) = (progress.sweep, progress.counts.rows().last()) else { return };
    // In HMM a depth takes two rounds, and the first of them is odd.
    if progress.round == sweep.depth || progress.round % 2 == 1 {
        info!("depth {}: {} positions; {} stored", row.depth, grouped(row.positions), ByteSize(sweep.stored_bytes));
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
    let sweeper = Arc::new(Sweeper::new(job, resources, store.map(|path| Arc::new(Folder::at(path)) as _))?);
    let plan = sweeper.plan().clone();
    let mut ledger = if store.is_some() || state.is_some() {
        store_args.open(store, state, plan, settings, clock)?
    } else {
        let mut ledger = Ledger::in_memory(plan, settings, clock.now());
        ledger.keep_store(sweeper.keeper(), Keep::Nothing)?;
        ledger
    };
    local::log_resumption(&ledger, clock);
    if !ledger.is_complete() {
        crate::output::log::engine(job, resources);
        announce(sweeper.plan(), resources, ledger.progress(clock.now()).round)?;
        local::drive(&mut ledger, sweeper.clone(), clock, store.is_some())?;
        store::log_traffic(sweeper.plan(), &ledger, clock, store.is_some());
    }
    let table = ledger.table()?;
    let counts = table.counts.clone();
    // The table comes first: it is hours of work, and what follows may yet be refused.
    Report::of_ledger(table).publish(report)?;
    extras.write(&sweeper, &ledger, &counts, report)
}
