//! `fifteen work`

mod holding;

use std::path::PathBuf;
use std::process;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};
use fifteen_ledger::Owner;
use fifteen_machine::UnitSolver;
use fifteen_shared::Engine;
use fifteen_sweep::{Compression, SweepPlan, Sweeper, label};
use fifteen_worker::holder::Holder;
use fifteen_worker::remote::Remote;
use fifteen_worker::{Ending, Stop};
use tracing::{field, info, info_span, warn};

use self::holding::{HoldingArgs, Levels};
use crate::args::{ComputeArgs, ConnectionArgs, values};
use crate::exit::bad_input;
use crate::local::{with_fresh_tables, worker_error};
use crate::output::log;
use crate::{BUILD, signals};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// This worker's name in the status and the ledger [default: HOST-PID]
    #[arg(long, env = "FIFTEEN_NAME", value_parser = values::name)]
    name: Option<String>,

    /// The machine that is set aside if this worker's results prove wrong [default: the host name]
    #[arg(long, env = "FIFTEEN_HOST", value_parser = values::name)]
    host: Option<String>,

    /// The folder or bucket of a sweep's levels: the server's --store, as this machine sees it
    #[arg(long, value_name = "PLACE", env = "FIFTEEN_STORE", value_parser = values::store())]
    store: Option<PathBuf>,

    /// Pack the level files that this worker writes, if the server lets any be packed [default: as the server says]
    #[arg(long, value_name = "none|lz4|zstd|auto", env = "FIFTEEN_COMPRESS")]
    compress: Option<Compression>,

    /// How long to wait for a server that does not answer
    #[arg(long, value_name = "TIME", env = "FIFTEEN_GIVE_UP_AFTER", default_value = "10m", value_parser = values::duration)]
    give_up_after: Duration,

    /// The exit code after SIGTERM or Ctrl-C, for schedulers that take 0 to mean that the job is done
    #[arg(long, value_name = "CODE", env = "FIFTEEN_EXIT_CODE_ON_STOP", default_value_t = 0)]
    exit_code_on_stop: u8,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    holding: HoldingArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (stop, code_on_stop) = (Stop::default(), args.exit_code_on_stop.into());
    let mut remote = Remote::new(args.connection.client()?, args.give_up_after, stop.clone());
    let has_joined = Arc::new(AtomicBool::new(false));
    // Before it joins there is nothing to hand back, and no reason to finish a table.
    let once_joined = |stop: &Stop| {
        let (stop, has_joined) = (stop.clone(), has_joined.clone());
        move || if has_joined.load(Relaxed) { stop.request() } else { process::exit(code_on_stop) }
    };
    let drain = Stop::default();
    signals::on_stop(once_joined(&stop))?;
    signals::on_drain(once_joined(&drain))?;

    match work(args, &mut remote, &has_joined, &stop, drain)? {
        Ending::Complete => {
            info!("the job is complete");
            return Ok(());
        }
        Ending::Stopped { handed_back } => info!("reported every result, and handed back {handed_back} units"),
        Ending::Abandoned { unreported } => {
            warn!("the server does not answer: {unreported} results are lost, and their units will be done again");
        }
    }
    process::exit(code_on_stop)
}

/// A server that names no compression may have workers that cannot read packed files.
fn compression(servers: &str, own: Option<Compression>) -> Compression {
    if !servers.is_empty() {
        return own.or(servers.parse().ok()).unwrap_or(Compression::Auto);
    }
    if let Some(own @ Compression::Always(_)) = own {
        warn!("this job's files are not packed, so --compress {own} is not used: give it to the server");
    }
    Compression::None
}

fn work(args: Args, remote: &mut Remote, has_joined: &AtomicBool, stop: &Stop, drain: Stop) -> Result<Ending> {
    let Some(job) = remote.job(BUILD, crate::engines::plan)? else {
        return args.holding.tidy(remote).map(|()| Ending::Complete);
    };
    info!("the server's job is {job}");
    let holds_levels = remote.offer().workers_hold_levels;
    let has_no_store = holds_levels && !remote.offer().copies_levels;
    if has_no_store && args.store.is_some() {
        warn!("the server has no store, so --store is not used: the workers hold this job's levels");
    }
    let store = match (job.engine(), args.store) {
        _ if has_no_store => None,
        (Engine::Sweep, None) => {
            return Err(bad_input("the job is a sweep: give --store, the folder or bucket that the server has"));
        }
        (Engine::Sweep, store) => store,
        (Engine::Scatter | Engine::Sift | Engine::Bfs, _) => None,
    };
    let sweep =
        (job.engine() == Engine::Sweep).then(|| Arc::new(SweepPlan::matching(&job, Some(remote.offer().fingerprint))));
    if let Some((folder, plan)) = store.as_ref().zip(sweep.as_ref()) {
        label::check(folder, plan, remote.offer().run).map_err(bad_input)?;
    }
    let compression = compression(&remote.offer().compression, args.compress.filter(|_| sweep.is_some()));
    let span = info_span!("work", %job, worker = field::Empty).entered();
    let resources = args.compute.resources(store)?;
    log::engine(&job, &resources);
    remote.threads = resources.threads as u32;
    match crate::engines::self_test(&job, &resources) {
        Err(refusal) if refusal.is_bad_input() => return Err(refusal.into()),
        tested => tested.context("this machine fails the known-answer test, and takes no work")?,
    }
    info!("passed the known-answer test");

    let Owner { host, pid } = Owner::this_process();
    let name = args.name.unwrap_or_else(|| format!("{host}-{pid}"));
    let host = args.host.unwrap_or(host);
    let join = |remote: &mut Remote, solver: &dyn UnitSolver| -> Result<bool> {
        let Some(number) = remote.join(fifteen_worker::identify(&name, &host, BUILD, solver))? else {
            return Ok(false);
        };
        has_joined.store(true, Relaxed);
        span.record("worker", number);
        info!("joined as worker {number}");
        Ok(true)
    };
    if let Some(plan) = sweep.clone().filter(|_| holds_levels) {
        let Levels { sweeper, store, peers, own } = args.holding.start(plan, compression, &resources, remote)?;
        let ending = if join(remote, &*sweeper)? {
            let mut holder = Holder::new(remote, store.clone(), peers, own, [drain, stop.clone()]);
            fifteen_worker::work(&mut holder, sweeper, stop).map_err(worker_error)?
        } else {
            Ending::Complete
        };
        if ending == Ending::Complete {
            store.empty().context("cannot empty the scratch folder")?;
        }
        return Ok(ending);
    }
    // With no files to hand over, draining is stopping.
    let stop = &stop.or(&drain);
    with_fresh_tables(|| {
        has_joined.store(false, Relaxed);
        let solver: Arc<dyn UnitSolver> = match sweep.clone() {
            Some(plan) => Arc::new(Sweeper::new(plan, &resources, None)?.with_compression(compression)),
            None => remote.while_preparing(&name, || crate::engines::prepare(&job, &resources))?.into(),
        };
        if !join(remote, &*solver)? {
            return Ok(Ending::Complete);
        }
        fifteen_worker::work(remote, solver, stop).map_err(worker_error)
    })
}
