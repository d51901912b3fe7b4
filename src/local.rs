//! Runs a job on this machine: the worker's loop, on a ledger in this process.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, anyhow, bail};
use fifteen_ledger::{Clock, HEARTBEAT_INTERVAL, Ledger, Owner, Progress, Settings, StoreThread, Totals};
use fifteen_machine::{Device, Error as EngineError, Resources, UnitSolver};
use fifteen_shared::Job;
use fifteen_shared::exchange::Report;
use fifteen_shared::text::grouped;
use fifteen_worker::{Answer, Ending, Source, Stop};
use tracing::{info, warn};

use crate::args::Kept;
use crate::output::{Meter, log};
use crate::unfinished::Unfinished;
use crate::{BUILD, signals};

/// How long a report waits for the store's reply: while the engine has other work, while it has none, and at the end.
const BUSY_PATIENCE: Duration = Duration::from_millis(20);
const IDLE_PATIENCE: Duration = Duration::from_millis(200);
const LAST_PATIENCE: Duration = Duration::from_secs(60);

/// A count with no `--state` starts to write its ledger after this long. A shorter one is not worth the syncs.
const WORTH_KEEPING: Duration = Duration::from_secs(2);

/// Past this many, a changed table is the machine's fault, and another would change too.
const MAX_TABLES: u32 = 3;

/// Counts a job or a shard of it. A count that was interrupted goes on where it stopped.
pub fn run(job: &Job, resources: &Resources, state: Option<&Path>, settings: Settings, kept: &Kept) -> Result<Totals> {
    let (clock, plan) = (Clock::start(), crate::engines::plan_at(job, state));
    let new_state = state.filter(|path| !path.exists());
    let (unfinished, mut ledger) = match state {
        Some(path) => (None, Ledger::open(path, plan, settings, &Owner::this_process(), clock.now())?),
        None => {
            let (unfinished, ledger) = Unfinished::open(&resources.cache, plan, settings, clock.now());
            (Some(unfinished), ledger)
        }
    };
    ledger.keep_options(kept.options.clone());
    log_resumption(&ledger, clock);
    let mut runner = Runner::new(clock, StoreThread::default(), unfinished);
    let attempt = || {
        if ledger.is_complete() {
            return Ok(());
        }
        let solver = prepare(job, resources, &mut ledger, clock)?;
        log::engine(job, resources);
        runner.drive(&mut ledger, solver, |_| {})
    };
    let table = with_fresh_tables(attempt).and_then(|()| Ok(ledger.table()?));
    let was_refused = table.is_err() && runner.stop.is_none();
    runner.tidy(ledger);
    new_state.filter(|_| was_refused).map(fs::remove_file).transpose()?;
    table
}

/// Runs `attempt`, which prepares an engine and works with it, again if it ends with a changed table.
pub fn with_fresh_tables<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..MAX_TABLES {
        match attempt() {
            Err(error) if matches!(error.downcast_ref(), Some(EngineError::TableChanged { .. })) => {
                warn!("{error}; going on with a fresh one");
            }
            ending => return ending,
        }
    }
    attempt()
}

/// Saves what a stopped count needs beside its ledger, and then claims and commits the ledger.
type Save = Box<dyn Fn(&mut Ledger) -> Result<()>>;

/// Works a ledger on this machine.
pub struct Runner {
    pub clock: Clock,
    store_thread: StoreThread,
    /// It is `None` if the user has named a place for the ledger.
    unfinished: Option<Unfinished>,
    /// With this, an unfinished count is written only when it is stopped.
    save: Option<Save>,
    /// It is `None` until work has begun.
    stop: Option<Stop>,
}

impl Runner {
    pub fn new(clock: Clock, store_thread: StoreThread, unfinished: Option<Unfinished>) -> Self {
        Self { clock, store_thread, unfinished, save: None, stop: None }
    }

    pub fn saving_at_stop(self, save: impl Fn(&mut Ledger) -> Result<()> + 'static) -> Self {
        Self { save: Some(Box::new(save)), ..self }
    }

    /// Works a ledger to its end. `on_round` is called whenever a round has ended.
    pub fn drive(&mut self, ledger: &mut Ledger, solver: Arc<dyn UnitSolver>, on_round: fn(&Progress)) -> Result<()> {
        let is_first = self.stop.is_none();
        let stop = self.stop.get_or_insert_default().clone();
        if is_first {
            let stop = stop.clone();
            signals::on_stop(move || stop.request())?;
        }
        let (host, threads) = (Owner::this_process().host, rayon::current_num_threads());
        let identity = fifteen_worker::identify("count", &host, BUILD, threads, &*solver);
        let instance = identity.instance;
        ledger.join_alone(identity, self.clock.now())?;
        // This clears a sweep's store of what the last run left unfinished.
        self.commit(ledger, LAST_PATIENCE, false)?;
        let mut source = Local { ledger, runner: self, instance, started: Instant::now(), on_round, bar: None };
        let ending = fifteen_worker::work(&mut source, solver, &stop).map_err(worker_error)?;
        drop(source);
        let is_stopped = ending != Ending::Complete && !ledger.is_complete();
        self.commit(ledger, LAST_PATIENCE, is_stopped)?;
        self.finish(ledger)?;
        if is_stopped { Err(self.stopped(ledger)) } else { Ok(()) }
    }

    /// Commits, and waits that long for the store. With `keeps`, the ledger of an unfinished count is written from now on.
    fn commit(&mut self, ledger: &mut Ledger, patience: Duration, keeps: bool) -> Result<()> {
        let claimed = if keeps && self.save.is_none() { ledger.claim() } else { Ok(()) };
        match (claimed.and_then(|()| self.store_thread.commit(ledger, self.clock, patience)), &mut self.unfinished) {
            // The user did not ask for this ledger, so a full cache must not end the count.
            (Err(error @ fifteen_ledger::Error::Unwritable { .. }), Some(unfinished)) => {
                warn!("{error}; the count goes on, but cannot be resumed");
                unfinished.abandon(ledger, error);
                Ok(())
            }
            (committed, _) => Ok(committed?),
        }
    }

    /// Commits for the last time.
    pub fn finish(&mut self, ledger: &mut Ledger) -> Result<()> {
        Ok(self.store_thread.finish(ledger, self.clock, LAST_PATIENCE)?)
    }

    /// Saves a count that has been stopped, and returns the error that says how to go on.
    fn stopped(&self, ledger: &mut Ledger) -> anyhow::Error {
        let done = units_done(&ledger.progress(self.clock.now()));
        let has_place = self.unfinished.as_ref().map_or(Ok(()), |it| it.folder().map(drop).map_err(str::to_owned));
        let save = |()| self.save.as_ref().map_or(Ok(()), |save| save(ledger).map_err(|error| format!("{error:#}")));
        match has_place.and_then(save) {
            Ok(()) => anyhow!("stopped with {done}: run the same command again to go on"),
            Err(reason) => anyhow!("stopped with {done}, and this run is not kept, since {reason}"),
        }
    }

    /// Closes the ledger. One that the user did not ask for is removed, unless a later run could use it.
    pub fn tidy(self, ledger: Ledger) {
        if let Some(unfinished) = self.unfinished {
            unfinished.tidy(ledger);
        }
    }
}

pub fn log_resumption(ledger: &Ledger, clock: Clock) {
    let progress = ledger.progress(clock.now());
    if progress.units_solved > 0 || progress.round > 0 {
        info!("resuming with {}", units_done(&progress));
    }
}

pub fn units_done(progress: &Progress) -> String {
    let round = if progress.round > 0 { format!(" in round {}", progress.round) } else { String::new() };
    format!("{} of {} units done{round}", grouped(progress.units_solved), grouped(progress.units))
}

/// Keeps a source's own error whole, since that may choose the exit code.
pub fn worker_error<E: Into<anyhow::Error>>(error: fifteen_worker::Error<E>) -> anyhow::Error {
    match error {
        fifteen_worker::Error::Source(error) => error.into(),
        fifteen_worker::Error::Solver { unit, source } => {
            anyhow::Error::from(source).context(format!("cannot solve {unit}"))
        }
        fifteen_worker::Error::Table(error) => error.into(),
        fifteen_worker::Error::Thread(cause) => anyhow::Error::from(cause).context("cannot start a thread"),
    }
}

/// Readies the engine. Its table may take minutes to build, and other hosts must see that the ledger is in use.
fn prepare(job: &Job, resources: &Resources, ledger: &mut Ledger, clock: Clock) -> Result<Arc<dyn UnitSolver>> {
    let (preparing, prepared) = mpsc::channel::<()>();
    let fingerprint = ledger.plan().fingerprint();
    thread::scope(|scope| {
        scope.spawn(move || {
            while prepared.recv_timeout(HEARTBEAT_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                // A failure that lasts is reported by the first commit of results.
                let _ = ledger.commit(clock.now());
            }
        });
        let _preparing = preparing;
        // A card's driver compiles the kernel afresh, so what it runs has met no test yet.
        if resources.device != Device::Cpu {
            crate::engines::self_test(job, resources)?;
        }
        Ok(crate::engines::prepare(job, Some(fingerprint), resources)?.into())
    })
}

struct Local<'a> {
    ledger: &'a mut Ledger,
    runner: &'a mut Runner,
    instance: u64,
    started: Instant,
    on_round: fn(&Progress),
    bar: Option<Bar>,
}

/// The progress of one round.
struct Bar {
    round: u32,
    work_shown: u64,
    progress: Meter,
}

impl Local<'_> {
    fn show_progress(&mut self, progress: &Progress) {
        let Progress { round, work, work_solved, sweep, .. } = *progress;
        if self.bar.take_if(|bar| bar.round != round).is_some() {
            (self.on_round)(progress);
        }
        let bar = self.bar.get_or_insert_with(|| {
            let label = sweep.map_or("cosets".to_owned(), |sweep| format!("depth {}", sweep.depth));
            Bar { round, work_shown: work_solved, progress: Meter::resume(&label, work_solved, work) }
        });
        bar.progress.advance(work_solved.saturating_sub(bar.work_shown));
        bar.work_shown = bar.work_shown.max(work_solved);
    }
}

impl Source for Local<'_> {
    type Error = anyhow::Error;

    fn exchange(&mut self, report: &Report) -> Result<Answer> {
        let (mut report, clock) = (report.clone(), self.runner.clock);
        let is_idle = report.wants_work && report.leased.is_empty();
        // Results go first, so that the lease can be of the round that they open, and use the room that they free.
        let taken = self.ledger.take_in(self.instance, &mut report, clock.now());
        let patience = if is_idle { IDLE_PATIENCE } else { BUSY_PATIENCE };
        self.runner.commit(self.ledger, patience, self.started.elapsed() >= WORTH_KEEPING)?;
        let reply = taken.and_then(|_| self.ledger.exchange(self.instance, report, clock.now()));
        let expects_news = self.ledger.expects_news();
        self.runner.commit(self.ledger, Duration::ZERO, false)?;
        let reply = reply?;
        let progress = self.ledger.progress(clock.now());
        let has_abandoned = progress.units_abandoned > 0;
        self.show_progress(&progress);
        if let Some(obstacle) = self.ledger.obstacle() {
            bail!(obstacle.reason);
        }
        if has_abandoned || is_idle && reply.lease.is_none() && !reply.complete && !expects_news {
            bail!(
                "the count cannot go on: {}; each new run of this command is a new worker",
                self.ledger.problems().join("; ")
            );
        }
        Ok(Answer::Reply(reply))
    }

    /// No other worker could try the unit.
    fn failures_allowed(&self) -> u32 {
        0
    }
}
