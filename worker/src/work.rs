//! The loop: report, take more, wait.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::{Error as EngineError, UnitSolver};
use fifteen_shared::Unit;
use fifteen_shared::exchange::{Cause, Failed, Identity, Report};
use tracing::warn;

use crate::checks::Checks;
use crate::crew::Crew;
use crate::source::{Answer, Source};
use crate::stop::Stop;
use crate::unchecked::Unchecked;

/// How many units in a row may fail on damaged sources. One damaged file may fail every unit on lease before the ledger
/// has dealt with it.
const DAMAGE_ALLOWED: u32 = 256;

/// The pause after a failure that may pass. The ledger needs a moment to free room, or to find that a holder is silent.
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
    /// The worker stopped on request. Every result was acknowledged, and this many unfinished units were handed back.
    Stopped {
        handed_back: usize,
    },
    /// The worker stopped on request, with the source out of reach. The leases will lapse, and this many results are lost.
    Abandoned {
        unreported: usize,
    },
}

/// A new worker's identity.
pub fn identify(name: &str, host: &str, build: &str, threads: usize, solver: &dyn UnitSolver) -> Identity {
    Identity {
        instance: fastrand::u64(..),
        name: name.to_owned(),
        host: host.to_owned(),
        units_at_once: solver.units_at_once().max(1) as u32,
        threads: threads as u32,
        build: build.to_owned(),
        provenance: solver.provenance(),
    }
}

/// A unit's failure, as it is reported.
pub fn failure(unit: Unit, error: &EngineError) -> Failed {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    let cause = match error {
        EngineError::Damaged { name, .. } => Cause::Damaged(*name),
        EngineError::Unfetched { name, .. } => Cause::Unfetched(*name),
        EngineError::Io { cause, .. } if [StorageFull, QuotaExceeded].contains(&cause.kind()) => Cause::OutOfRoom,
        EngineError::Panicked => Cause::Panicked,
        _ => Cause::Other,
    };
    Failed { unit, reason: error.to_string(), cause }
}

/// Whether a failure is one that the ledger may cure, by freeing room or by waiting for a holder.
fn may_pass(failed: &Failed) -> bool {
    matches!(failed.cause, Cause::OutOfRoom | Cause::Unfetched(_))
}

/// Solves a source's units until the job is complete or a stop is requested.
///
/// The threads go on solving while this one talks to the source, and results are kept until it acknowledges them.
pub fn work<S: Source>(source: &mut S, solver: Arc<dyn UnitSolver>, stop: &Stop) -> Result<Ending, Error<S::Error>> {
    let mut report = Report::default();
    let mut checks = Checks::new(solver.clone(), &mut report);
    let mut crew = Crew::start(solver).map_err(Error::Thread)?;
    let (mut unchecked, mut failures_in_a_row, mut has_run_dry) = (Unchecked::default(), 0, false);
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
        unchecked.resend(&mut report);
        let mut patience = (has_run_dry && report.leased.is_empty()).then_some(IDLE_PATIENCE);
        if !failures.is_empty() {
            // A changed table may be the cause, and then the units are not to blame.
            checks.request(&report);
            patience = Some(FAILURE_PATIENCE);
        }
        let is_checked = match checks.update(&mut report, patience) {
            Ok(is_checked) => is_checked,
            Err(error) => break Some(Error::Table(error)),
        };
        for (unit, error) in failures {
            let failed = failure(unit, &error);
            let allowed = source.failures_allowed().max(if matches!(failed.cause, Cause::Damaged(_)) {
                DAMAGE_ALLOWED
            } else {
                0
            });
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
                    stop.sleep(RETRY_PAUSE);
                }
                unchecked.acknowledge(&mut report, reply.session);
                report.mark = report.mark.max(reply.mark);
                report.failed.clear();
                has_run_dry = report.wants_work && reply.lease.is_none();
                crew.assign(reply.lease, &reply.withdrawn, report.wants_work);
                // An idle worker does not pause before its check, since its results may be all that the job waits for.
                if is_checked || !has_run_dry || !report.leased.is_empty() {
                    stop.wait(reply.report_after, |timeout| crew.wait(timeout));
                }
            }
            Answer::Unreachable(pause) => stop.sleep(pause),
        }
    };

    let handed_back = crew.close();
    crew.account(&mut report);
    report = Report { sequence: report.sequence + 1, leased: Vec::new(), wants_work: false, leaving: true, ..report };
    unchecked.assume_forgotten();
    unchecked.resend(&mut report);
    let is_changed = matches!(fault, Some(Error::Table(_)));
    if is_changed || !checks.update(&mut report, Some(LEAVING_PATIENCE)).is_ok_and(|is_checked| is_checked) {
        warn!("the results since the last check of the table are given up, and their units will be done again");
    }
    let answer = source.exchange(&report);
    // The worker's own error is returned even if the last report fails too.
    Ok(match fault.map_or(answer.map_err(Error::Source), Err)? {
        Answer::Reply(reply) if reply.complete => Ending::Complete,
        Answer::Reply(_) => Ending::Stopped { handed_back },
        Answer::Unreachable(_) => Ending::Abandoned { unreported: report.solved.len() },
    })
}
