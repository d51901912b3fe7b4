//! `fifteen count`

use anyhow::Result;
use fifteen_ledger::Archive;
use fifteen_machine::Resources;
use fifteen_shared::Engine;
use fifteen_storage::Place;
use fifteen_sweep::is_better_in_memory;

use crate::args::{ClusterArgs, ComputeArgs, JobArgs, Kept, LedgerArgs, engine_of_state};
use crate::engines::MAX_CELLS_WITHOUT_SWEEP;
use crate::local;
use crate::output::{Printout, ReportArgs, estimate};
use crate::sweep::{Count, ExtraArgs, SavingArgs, StoreArgs};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Do not count: say what time, memory and disk the job would take, from a sample
    #[arg(long, conflicts_with = "plot")]
    estimate: bool,

    #[command(flatten)]
    job: JobArgs,

    #[command(flatten)]
    ledger: LedgerArgs,

    #[command(flatten)]
    store: StoreArgs,

    #[command(flatten)]
    saving: SavingArgs,

    #[command(flatten)]
    extras: ExtraArgs,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    compute: ComputeArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(mut args: Args, kept: &Kept) -> Result<()> {
    let machines = args.cluster.machines(&args.compute)?;
    if !machines.is_empty() {
        let (job, resources) = (args.job.job(Engine::Sweep)?, args.compute.for_sample().resources()?);
        resources.card_for(&job)?;
        return estimate::print_plan(&job, &machines, &resources, args.report.format);
    }
    let state = args.ledger.state.as_deref();
    let is_store_typed = args.job.store.is_some() && !kept.is_restored("store");
    if let Some(state) = state.filter(|_| kept.resumes) {
        args.job.resume(state)?;
        args.ledger.shard = args.ledger.shard.or(Some(Archive::shard_at(state)?));
    }
    args.report.renaming = args.job.renaming()?;
    let usual = if args.extras.need_sweep() { Engine::Sweep } else { Engine::Scatter };
    let mut job = args.job.job(state.map_or(Ok(usual), engine_of_state)?)?;
    let settings = args.ledger.settings(&job)?;
    let resources = args.compute.resources()?;
    let card = resources.card_for(&job)?;
    let is_plain = card.is_none() && args.job.engine.is_none() && state.is_none() && args.ledger.shard.is_none();
    // Above 12 cells only a sweep can finish, so that is what an estimate is of, though it may need a store.
    let is_whole_estimate = args.estimate && job.depth().is_none() && job.board().cells() > MAX_CELLS_WITHOUT_SWEEP;
    let is_free = is_plain && job.engine() == Engine::Scatter && !args.report.by_blank;
    if is_free && (is_whole_estimate || is_better_in_memory(&job, &resources)) {
        job = job.with_engine(Engine::Sweep);
    }
    let _span = tracing::info_span!("count", %job).entered();
    let place = || args.job.store.as_deref().map(Place::at).transpose();
    if args.estimate {
        let sweep = (place()?, args.store.compress);
        return estimate::print(&job, &resources, settings.shard, sweep, args.report.format);
    }
    args.report.check(Some(&job))?;
    let count = Count {
        job: &job,
        resources: &resources,
        place: None,
        state,
        rules: args.store.rules(settings),
        kept,
        saving: &args.saving,
        extras: &args.extras,
        report: &args.report,
    };
    // A finished sweep's store may have been deleted since, so it is opened only if it is named or needed.
    if let Some(state) = state.filter(|_| job.engine() == Engine::Sweep && !is_store_typed)
        && count.print_finished(state, args.job.store.is_some())?
    {
        return Ok(());
    }
    kept.log();
    args.extras.check(&job)?;
    if job.engine() == Engine::Sweep {
        let place = place()?;
        let resources = Resources { store: place.as_ref().map(Place::blobs), ..resources.clone() };
        return Count { resources: &resources, place: place.as_ref(), ..count }.run();
    }
    Printout::of_ledger(local::run(&job, &resources, state, settings, kept)?).publish(&args.report)
}
