//! The loop: report, take more, wait.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fifteen_machine::{Error as EngineError, UnitSolver};
use fifteen_shared::Unit;
use fifteen_shared::exchange::{Failed, Identity, Report};
use tracing::warn;

use crate::checks::Checks;
use crate::crew::Crew;
use crate::stop::STOP_POLL;
use crate::{Answer, Source, Stop};

/// A damaged source is for the ledger to deal with, and may fail every unit in hand before it has.
const DAMAGE_ALLOWED: u32 = 256;

/// Freeing room takes the ledger's owner a moment, and so does finding that a holder is silent.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// How long the check of the table is waited for: between two reports of an idle worker, by one that is told to stop,
/// and after a failure.
const IDLE_PATIENCE: Duration = Duration::from_secs(1);
const LEAVING_PATIENCE: Duration = Duration::from_secs(3);
const FAILURE_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum Error<E> {
    #[error(transparent)]
    Source(E),
    #[error("cannot solve {unit}")]
    Solver { unit: Unit, source: EngineError },
    /// The check of the table failed, and the results since the last have been given up.
    #[error(transparent)]
    Table(EngineError),
    #[error("cannot start a thread")]
    Thread(#[source] io::Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// On request. Every result was acknowledged, and this many unfinished units were handed back.
    Stopped {
        handed_back: usize,
    },
    /// On request, with the source out of reach. The leases will lapse, and this many results are lost.
    Abandoned {
        unreported: usize,
    },
}

/// A new worker's identity.
pub fn identify(name: &str, host: &str, build: &str, solver: &dyn UnitSolver) -> Identity {
    Identity {
        instance: fastrand::u64(..),
        name: name.to_owned(),
        host: host.to_owned(),
        threads: solver.units_at_once().max(1) as u32,
        build: build.to_owned(),
        provenance: solver.provenance(),
    }
}

/// A unit's failure, as it is reported.
pub fn failure(unit: Unit, error: &EngineError) -> Failed {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    let damaged = if let EngineError::Damaged { name, .. } = error { Some(name.clone()) } else { None };
    let out_of_room =
        matches!(error, EngineError::Io { cause, .. } if [StorageFull, QuotaExceeded].contains(&cause.kind()));
    let unfetched = if let EngineError::Unfetched { name, .. } = error { Some(name.clone()) } else { None };
    Failed { unit, reason: error.to_string(), damaged, out_of_room, unfetched }
}

/// Whether room can be made, or a holder waited for, is for the ledger to say.
fn may_pass(failed: &Failed) -> bool {
    failed.out_of_room || failed.unfetched.is_some()
}

/// Solves a source's units until the job is complete or a stop is requested.
///
/// The threads go on solving while this one talks to the source, and results are kept until it acknowledges them.
pub fn work<S: Source>(source: &mut S, solver: Arc<dyn UnitSolver>, stop: &Stop) -> Result<Ending, Error<S::Error>> {
    let mut report = Report::default();
    let mut checks = Checks::new(solver.clone(), &mut report);
    let mut crew = Crew::start(solver).map_err(Error::Thread)?;
    let (mut failures_in_a_row, mut has_run_dry) = (0, false);
    let fault = 'work: loop {
        if stop.is_requested() {
            break None;
        }
        let results_before = report.solved.len();
        let failures = crew.account(&mut report);
        report.sequence += 1;
        if report.solved.len() > results_before {
            failures_in_a_row = 0;
        }
        let mut patience = (has_run_dry && report.held.is_empty()).then_some(IDLE_PATIENCE);
        if !failures.is_empty() {
            // A changed table may be the cause, and then the units are not to blame.
            checks.doubt(&report);
            patience = Some(FAILURE_PATIENCE);
        }
        let is_vouched = match checks.vouch(&mut report, patience) {
            Ok(is_vouched) => is_vouched,
            Err(error) => break Some(Error::Table(error)),
        };
        for (unit, error) in failures {
            let failed = failure(unit, &error);
            let allowed = source.failures_allowed().max(if failed.damaged.is_some() { DAMAGE_ALLOWED } else { 0 });
            failures_in_a_row += u32::from(!may_pass(&failed));
            let is_last = failures_in_a_row > allowed && !may_pass(&failed);
            report.failed.push(failed);
            if is_last {
                break 'work Some(Error::Solver { unit, source: error });
            }
            warn!("cannot solve {unit}: {error}");
        }
        match source.exchange(&report).map_err(Error::Source)? {
            Answer::Reply(reply) if reply.complete => return Ok(Ending::Complete),
            Answer::Reply(reply) => {
                if report.failed.iter().any(may_pass) {
                    sleep(RETRY_PAUSE, stop);
                }
                report.solved.clear();
                report.failed.clear();
                has_run_dry = report.wants_work && reply.lease.is_none();
                crew.assign(reply.lease, &reply.withdrawn, report.wants_work);
                // An idle worker's results may be all that the job waits for.
                if is_vouched || !has_run_dry || !report.held.is_empty() {
                    wait(reply.report_after, stop, |timeout| crew.wait(timeout));
                }
            }
            Answer::Unreachable(pause) => sleep(pause, stop),
        }
    };

    let handed_back = crew.close();
    crew.account(&mut report);
    report = Report { sequence: report.sequence + 1, held: Vec::new(), wants_work: false, leaving: true, ..report };
    let is_changed = matches!(fault, Some(Error::Table(_)));
    if is_changed || !checks.vouch(&mut report, Some(LEAVING_PATIENCE)).is_ok_and(|is_vouched| is_vouched) {
        // A server of the first release would count them.
        report.solved.clear();
        warn!("the results since the last check of the table are given up, and their units will be done again");
    }
    let answer = source.exchange(&report);
    // A fault is the news, whatever becomes of the last report.
    Ok(match fault.map_or(answer.map_err(Error::Source), Err)? {
        Answer::Reply(reply) if reply.complete => Ending::Complete,
        Answer::Reply(_) => Ending::Stopped { handed_back },
        Answer::Unreachable(_) => Ending::Abandoned { unreported: report.solved.len() },
    })
}

/// Waits until the time is up, a stop is requested, or `is_over`, which may block for as long as it is told.
fn wait(time: Duration, stop: &Stop, is_over: impl Fn(Duration) -> bool) {
    let started = Instant::now();
    while let Some(left) = time.checked_sub(started.elapsed())
        && !stop.is_requested()
        && !is_over(left.min(STOP_POLL))
    {}
}

pub(crate) fn sleep(time: Duration, stop: &Stop) {
    wait(time, stop, |slice| {
        std::thread::sleep(slice);
        false
    });
}
