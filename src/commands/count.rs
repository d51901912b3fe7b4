//! `fifteen count`

use anyhow::Result;
use fifteen_shared::Engine;
use fifteen_sweep::is_better_in_memory;

use crate::args::{ClusterArgs, ComputeArgs, JobArgs, LedgerArgs, engine_of_state};
use crate::local;
use crate::output::{Report, ReportArgs, estimate};
use crate::sweep::{self, ExtraArgs, SavingArgs, StoreArgs};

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

pub fn run(args: Args) -> Result<()> {
    if let Some(cluster) = args.cluster.cluster(&args.compute) {
        let (job, resources) = (args.job.job(Engine::Sweep)?, args.compute.for_sample().resources(None)?);
        resources.card_for(&job)?;
        return estimate::print_plan(&job, &cluster, &resources, args.report.format);
    }
    let state = args.ledger.state.as_deref();
    let usual = if args.extras.need_sweep() { Engine::Sweep } else { Engine::Scatter };
    let mut job = args.job.job(state.map_or(Ok(usual), engine_of_state)?)?;
    let settings = args.ledger.settings(&job)?;
    let resources = args.compute.resources(args.job.store)?;
    let card = resources.card_for(&job)?;
    let is_plain = card.is_none() && args.job.engine.is_none() && state.is_none() && args.ledger.shard.is_none();
    if is_plain && job.engine() == Engine::Scatter && is_better_in_memory(&job, &resources) {
        job = job.with_engine(Engine::Sweep);
    }
    let _span = tracing::info_span!("count", %job).entered();
    if args.estimate {
        return estimate::print(&job, &resources, (settings.shard, args.store.compress), args.report.format);
    }
    args.report.check()?;
    args.extras.check(&job)?;
    if job.engine() == Engine::Sweep {
        return sweep::count(
            &job,
            &resources,
            state,
            settings,
            (&args.store, &args.saving, &args.extras, &args.report),
        );
    }
    Report::of_ledger(local::run(&job, &resources, state, settings)?).publish(&args.report)
}
