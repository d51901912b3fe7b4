//! Runs a job on this machine: the worker's loop, on a ledger in this process.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, bail};
use fifteen_ledger::{Clock, HEARTBEAT_INTERVAL, Ledger, Owner, Settings, Steward, Totals};
use fifteen_machine::{Device, Error as EngineError, Resources, UnitSolver};
use fifteen_shared::Job;
use fifteen_shared::exchange::Report;
use fifteen_shared::text::grouped;
use fifteen_worker::{Answer, Ending, Source, Stop};
use tracing::{info, warn};

use crate::output::{Meter, log};
use crate::{BUILD, signals};

/// How long a report waits for the store's chores: while the engine has other work, while it has none, and at the end.
const BUSY_PATIENCE: Duration = Duration::from_millis(20);
const IDLE_PATIENCE: Duration = Duration::from_millis(200);
pub const LAST_PATIENCE: Duration = Duration::from_secs(60);

/// Past this many, a changed table is the machine's fault, and another would change too.
const MAX_TABLES: u32 = 3;

/// Counts a job or a shard of it. With a `state` file, a count that was interrupted goes on where it stopped.
pub fn run(job: &Job, resources: &Resources, state: Option<&Path>, settings: Settings) -> Result<Totals> {
    let (clock, owner) = (Clock::start(), Owner::this_process());
    let new_state = state.filter(|path| !path.exists());
    let mut ledger = match state {
        Some(path) => Ledger::open(path, crate::engines::plan(job), settings, &owner, clock.now())?,
        None => Ledger::in_memory(crate::engines::plan(job), settings, clock.now()),
    };
    log_resumption(&ledger, clock);
    if ledger.is_complete() {
        return Ok(ledger.table()?);
    }
    let mut runner = Runner { clock, steward: Steward::default(), can_resume: state.is_some(), stop: None };
    let counted = with_fresh_tables(|| {
        let solver = prepare(job, resources, &mut ledger, clock)?;
        log::engine(job, resources);
        runner.drive(&mut ledger, solver)
    });
    if let Err(error) = counted {
        drop(ledger);
        new_state.filter(|_| runner.stop.is_none()).map(fs::remove_file).transpose()?;
        return Err(error);
    }
    Ok(ledger.table()?)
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

/// Works ledgers on this machine.
pub struct Runner {
    pub clock: Clock,
    pub steward: Steward,
    /// Whether a signal stops the work cleanly.
    pub can_resume: bool,
    /// `None` until work has begun.
    pub stop: Option<Stop>,
}

impl Runner {
    /// Works a ledger to its end.
    pub fn drive(&mut self, ledger: &mut Ledger, solver: Arc<dyn UnitSolver>) -> Result<()> {
        let listens = self.can_resume && self.stop.is_none();
        let (stop, steward, clock) = (&*self.stop.get_or_insert_default(), &self.steward, self.clock);
        if listens {
            let stop = stop.clone();
            signals::on_stop(move || stop.request())?;
        }
        let identity = fifteen_worker::identify("count", &Owner::this_process().host, BUILD, &*solver);
        let instance = identity.instance;
        ledger.join_alone(identity, clock.now())?;
        // This clears a sweep's store of what the last run left unfinished.
        steward.commit(ledger, clock, LAST_PATIENCE)?;
        let ending = fifteen_worker::work(&mut Local { ledger, steward, clock, instance, bar: None }, solver, stop);
        let ending = ending.map_err(worker_error)?;
        steward.commit(ledger, clock, LAST_PATIENCE)?;
        if ending != Ending::Complete && !ledger.is_complete() {
            bail!("stopped with {}: run the same command again to go on", units_done(&ledger.progress(clock.now())));
        }
        Ok(())
    }
}

pub fn log_resumption(ledger: &Ledger, clock: Clock) {
    let progress = ledger.progress(clock.now());
    if progress.units_solved > 0 || progress.round > 0 {
        info!("resuming with {}", units_done(&progress));
    }
}

pub fn units_done(progress: &fifteen_ledger::Progress) -> String {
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
        Ok(crate::engines::prepare(job, resources)?.into())
    })
}

struct Local<'a> {
    ledger: &'a mut Ledger,
    steward: &'a Steward,
    clock: Clock,
    instance: u64,
    bar: Option<Bar>,
}

/// The progress of one round.
struct Bar {
    round: u32,
    work_shown: u64,
    progress: Meter,
}

impl Local<'_> {
    fn show_progress(&mut self, progress: &fifteen_ledger::Progress) {
        let fifteen_ledger::Progress { round, work, work_solved, sweep, .. } = *progress;
        if self.bar.take_if(|bar| bar.round != round).is_some() {
            crate::sweep::log_depth(progress);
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
        let (mut report, clock) = (report.clone(), self.clock);
        let is_idle = report.wants_work && report.held.is_empty();
        // Results go first, so that the lease can be of the round that they open, and use the room that they free.
        let taken = self.ledger.take_in(self.instance, &mut report, clock.now());
        self.steward.commit(self.ledger, clock, if is_idle { IDLE_PATIENCE } else { BUSY_PATIENCE })?;
        let reply = taken.and_then(|_| self.ledger.exchange(self.instance, report, clock.now()));
        let is_waiting = self.ledger.is_waiting();
        self.steward.commit(self.ledger, clock, Duration::ZERO)?;
        let reply = reply?;
        let progress = self.ledger.progress(clock.now());
        let has_abandoned = progress.units_abandoned > 0;
        self.show_progress(&progress);
        if let Some(obstacle) = self.ledger.obstacle() {
            bail!(obstacle);
        }
        if has_abandoned || is_idle && reply.lease.is_none() && !reply.complete && !is_waiting {
            bail!(
                "the count cannot go on: {}; with --state, each new run of this command is a new worker",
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
