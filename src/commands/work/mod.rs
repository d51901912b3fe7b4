//! `fifteen work`

mod holding;

use std::path::PathBuf;
use std::process;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use fifteen_ledger::Owner;
use fifteen_machine::{Resources, UnitSolver};
use fifteen_shared::Engine;
use fifteen_storage::{Holdings, Place, label};
use fifteen_sweep::{Compression, SweepPlan, Sweeper};
use fifteen_worker::holder::Holder;
use fifteen_worker::remote::Remote;
use fifteen_worker::{Ending, Stop};
use tracing::{field, info, info_span, warn};

use self::holding::{HoldingArgs, Levels, remove_saved_levels};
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

    /// Compress the level files that this worker writes, if the server lets any be compressed [default: as the server says]
    #[arg(long, value_name = "none|zstd|auto", env = "FIFTEEN_COMPRESS")]
    compress: Option<Compression>,

    /// How long to wait for a server that does not answer
    #[arg(long, value_name = "TIME", env = "FIFTEEN_GIVE_UP_AFTER", default_value = "10m", value_parser = values::duration)]
    give_up_after: Duration,

    /// The exit code after a signal to stop [default: 1, since the job is not done; or 0 after a drain]
    #[arg(long, value_name = "CODE", env = "FIFTEEN_EXIT_CODE_ON_STOP")]
    exit_code_on_stop: Option<u8>,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    holding: HoldingArgs,

    #[command(flatten)]
    compute: ComputeArgs,
}

/// What the signal handlers share with the work.
#[derive(Default)]
struct Control {
    stop: Stop,
    drain: Stop,
    has_joined: AtomicBool,
    is_drained: AtomicBool,
    holdings: OnceLock<Arc<Holdings>>,
    exit_code: Option<u8>,
}

impl Control {
    fn exit(&self) -> ! {
        let has_nothing_left =
            self.is_drained.load(Relaxed) || self.drain.is_requested() && self.holdings.get().is_none();
        process::exit(self.exit_code.unwrap_or((!has_nothing_left).into()).into())
    }

    /// Before the worker has joined there is nothing to hand back, and no reason to finish a table.
    fn request(&self, what: &Stop) {
        if !self.has_joined.load(Relaxed) {
            self.exit();
        }
        what.request();
    }

    /// A worker whose levels would be lost with its memory hands them to the others first.
    fn on_stop(&self) {
        if self.holdings.get().is_some_and(|holdings| !holdings.can_save()) {
            warn!(
                "the cache has no room for the levels in memory, so they go to other workers first; Ctrl-C loses them"
            );
            return self.request(&self.drain);
        }
        self.request(&self.stop);
    }
}

pub fn run(args: Args) -> Result<()> {
    let control = Arc::new(Control { exit_code: args.exit_code_on_stop, ..Control::default() });
    let mut remote = Remote::new(args.connection.client()?, args.give_up_after, control.stop.clone());
    let (stopper, drainer) = (control.clone(), control.clone());
    signals::on_stop(move || stopper.on_stop())?;
    signals::on_drain(move || drainer.request(&drainer.drain))?;

    match work(args, &mut remote, &control)? {
        Ending::Complete => {
            info!("the job is complete");
            return Ok(());
        }
        Ending::Stopped { handed_back } => info!("reported every result, and handed back {handed_back} units"),
        Ending::Abandoned { unreported } => {
            warn!("the server does not answer: {unreported} results are lost, and their units will be done again");
        }
    }
    control.exit()
}

/// The server's `none` binds every worker, and its other settings are only their default.
fn compression(servers: &str, own: Option<Compression>) -> Compression {
    let servers = servers.parse().unwrap_or(Compression::None);
    if let (Compression::None, Some(own @ Compression::Zstd)) = (servers, own) {
        warn!("this job's files are not compressed, so --compress {own} is not used: give it to the server");
    }
    own.filter(|_| servers != Compression::None).unwrap_or(servers)
}

fn work(args: Args, remote: &mut Remote, control: &Control) -> Result<Ending> {
    let Control { stop, drain, has_joined, .. } = control;
    let Some(job) = remote.job(BUILD, crate::engines::plan)? else {
        return args.holding.tidy(remote, &args.compute.cache()).map(|()| Ending::Complete);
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
    let fingerprint = Some(remote.offer().fingerprint);
    let sweep = (job.engine() == Engine::Sweep).then(|| Arc::new(SweepPlan::matching(&job, fingerprint)));
    let place = store.as_deref().map(Place::at).transpose()?;
    if let Some((place, plan)) = place.as_ref().zip(sweep.as_ref()) {
        label::check(place, &**plan, remote.offer().run)?;
    }
    let compression = compression(&remote.offer().compression, args.compress.filter(|_| sweep.is_some()));
    let span = info_span!("work", %job, worker = field::Empty).entered();
    let resources = Resources { store: place.as_ref().map(Place::blobs), ..args.compute.resources()? };
    log::engine(&job, &resources);
    let Owner { host, pid } = Owner::this_process();
    let name = args.name.unwrap_or_else(|| format!("{host}-{pid}"));
    let host = args.host.unwrap_or(host);
    match remote.while_preparing(&name, || crate::engines::self_test(&job, &resources)) {
        Err(refusal) if refusal.is_bad_input() => return Err(refusal.into()),
        tested => tested.context("this machine fails the known-answer test, and takes no work")?,
    }
    info!("passed the known-answer test");

    let join = |remote: &mut Remote, solver: &dyn UnitSolver| -> Result<bool> {
        let Some(number) = remote.join(fifteen_worker::identify(&name, &host, BUILD, resources.threads, solver))?
        else {
            return Ok(false);
        };
        has_joined.store(true, Relaxed);
        span.record("worker", number);
        info!("joined as worker {number}");
        Ok(true)
    };
    if let Some(plan) = sweep.clone().filter(|_| holds_levels) {
        let Levels { sweeper, holdings, peers, address } = args.holding.start(plan, compression, &resources, remote)?;
        control.holdings.get_or_init(|| holdings.clone());
        let mut ending = Ending::Complete;
        if join(remote, &*sweeper)? {
            let holder = Holder::new(remote, holdings.clone(), peers, address, [drain.clone(), stop.clone()]);
            let mut holder = holder.context("cannot start a thread")?;
            // A worker that is refused, or gives up on its server, makes no last report that would save its files.
            ending = fifteen_worker::work(&mut holder, sweeper, stop)
                .inspect_err(|_| holder.save())
                .map_err(worker_error)?;
            control.is_drained.store(holder.is_drained(), Relaxed);
        }
        if ending == Ending::Complete || control.is_drained.load(Relaxed) {
            holdings.empty().context("cannot empty the scratch folder")?;
        }
        if ending == Ending::Complete {
            remove_saved_levels(&resources.cache, remote.offer().run);
        }
        return Ok(ending);
    }
    // With no files to hand over, draining is stopping.
    let stop = &stop.or(drain);
    with_fresh_tables(|| {
        has_joined.store(false, Relaxed);
        let solver: Arc<dyn UnitSolver> = match sweep.clone() {
            Some(plan) => Arc::new(Sweeper::new(plan, &resources)?.with_compression(compression)),
            None => remote.while_preparing(&name, || crate::engines::prepare(&job, fingerprint, &resources))?.into(),
        };
        if !join(remote, &*solver)? {
            return Ok(Ending::Complete);
        }
        fifteen_worker::work(remote, solver, stop).map_err(worker_error)
    })
}
