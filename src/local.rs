//! Runs a job on this machine: the worker's loop, on a ledger in this process.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::{fs, thread};

use anyhow::{Result, bail};
use fifteen_ledger::{Clock, HEARTBEAT_INTERVAL, Ledger, Owner, Settings, Totals};
use fifteen_machine::{Device, Resources, UnitSolver};
use fifteen_shared::Job;
use fifteen_shared::exchange::Report;
use fifteen_shared::text::grouped;
use fifteen_worker::{Answer, Ending, Source, Stop};
use tracing::info;

use crate::output::{Progress, log};
use crate::{BUILD, signals};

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
    let solver = match prepare(job, resources, &mut ledger, clock) {
        Ok(solver) => solver,
        Err(error) => {
            drop(ledger);
            new_state.map(fs::remove_file).transpose()?;
            return Err(error);
        }
    };
    log::engine(job, resources);
    drive(&mut ledger, solver, clock, state.is_some())?;
    Ok(ledger.table()?)
}

/// Works a ledger to its end. One that `can_resume` is stopped cleanly by a signal.
pub fn drive(ledger: &mut Ledger, solver: Arc<dyn UnitSolver>, clock: Clock, can_resume: bool) -> Result<()> {
    let stop = Stop::default();
    if can_resume {
        let stop = stop.clone();
        signals::on_stop(move || stop.request())?;
    }
    let identity = fifteen_worker::identify("count", &Owner::this_process().host, BUILD, &*solver);
    let mut source = Local { instance: identity.instance, ledger, clock, bar: None };
    source.ledger.join_alone(identity, clock.now())?;
    // This clears a sweep's store of what the last run left unfinished.
    source.ledger.commit(clock.now())?;
    let ending = fifteen_worker::work(&mut source, solver, &stop).map_err(worker_error)?;
    drop(source);
    if ending != Ending::Complete {
        bail!("stopped with {}: run the same command again to go on", units_done(&ledger.progress(clock.now())));
    }
    Ok(())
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
    clock: Clock,
    instance: u64,
    bar: Option<Bar>,
}

/// The progress of one round.
struct Bar {
    round: u32,
    work_shown: u64,
    progress: Progress,
}

impl Local<'_> {
    fn show_progress(&mut self) {
        let progress = self.ledger.progress(self.clock.now());
        let fifteen_ledger::Progress { round, work, work_solved, sweep, .. } = progress;
        if self.bar.take_if(|bar| bar.round != round).is_some() {
            crate::sweep::log_depth(&progress);
        }
        let bar = self.bar.get_or_insert_with(|| {
            let label = sweep.map_or("cosets".to_owned(), |sweep| format!("depth {}", sweep.depth));
            Bar { round, work_shown: work_solved, progress: Progress::resume(&label, work_solved, work) }
        });
        bar.progress.advance(work_solved.saturating_sub(bar.work_shown));
        bar.work_shown = bar.work_shown.max(work_solved);
    }
}

impl Source for Local<'_> {
    type Error = anyhow::Error;

    fn exchange(&mut self, report: &Report) -> Result<Answer> {
        let reply = self.ledger.exchange(self.instance, report.clone(), self.clock.now());
        self.ledger.commit(self.clock.now())?;
        let reply = reply?;
        self.show_progress();
        if let Some(obstacle) = self.ledger.obstacle() {
            bail!(obstacle);
        }
        let is_idle = report.wants_work && report.held.is_empty() && reply.lease.is_none();
        if is_idle && !reply.complete && !self.ledger.is_short_of_room() {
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
