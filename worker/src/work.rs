//! The loop: report, take more, wait.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fifteen_machine::UnitSolver;
use fifteen_shared::Unit;
use fifteen_shared::exchange::{Failed, Identity, Report};
use tracing::warn;

use crate::crew::Crew;
use crate::stop::STOP_POLL;
use crate::{Answer, Source, Stop};

/// A damaged source is for the ledger to deal with, and may fail every unit in hand before it has.
const DAMAGE_ALLOWED: u32 = 256;

#[derive(Debug, thiserror::Error)]
pub enum Error<E> {
    #[error(transparent)]
    Source(E),
    #[error("cannot solve {unit}")]
    Solver { unit: Unit, source: fifteen_machine::Error },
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

/// Solves a source's units until the job is complete or a stop is requested.
///
/// The threads go on solving while this one talks to the source, and results are kept until it acknowledges them.
pub fn work<S: Source>(source: &mut S, solver: Arc<dyn UnitSolver>, stop: &Stop) -> Result<Ending, Error<S::Error>> {
    let mut crew = Crew::start(solver).map_err(Error::Thread)?;
    let mut report = Report::default();
    let mut failures_in_a_row = 0;
    while !stop.is_requested() {
        let results_before = report.solved.len();
        let failures = crew.account(&mut report);
        if report.solved.len() > results_before {
            failures_in_a_row = 0;
        }
        for (unit, error) in failures {
            let damaged = match &error {
                fifteen_machine::Error::Damaged { name, .. } => Some(name.clone()),
                _ => None,
            };
            let allowed = source.failures_allowed().max(if damaged.is_some() { DAMAGE_ALLOWED } else { 0 });
            report.failed.push(Failed { unit, reason: error.to_string(), damaged });
            failures_in_a_row += 1;
            if failures_in_a_row > allowed {
                // The failure is the news, whatever becomes of the last report.
                let _ = leave(source, crew, report);
                return Err(Error::Solver { unit, source: error });
            }
            warn!("cannot solve {unit}: {error}");
        }
        report.sequence += 1;
        match source.exchange(&report).map_err(Error::Source)? {
            Answer::Reply(reply) if reply.complete => return Ok(Ending::Complete),
            Answer::Reply(reply) => {
                report.solved.clear();
                report.failed.clear();
                crew.assign(reply.lease, &reply.withdrawn, report.wants_work);
                wait(reply.report_after, stop, |timeout| crew.wait(timeout));
            }
            Answer::Unreachable(pause) => sleep(pause, stop),
        }
    }
    leave(source, crew, report).map_err(Error::Source)
}

/// Sends what is done, and hands back the rest.
fn leave<S: Source>(source: &mut S, mut crew: Crew, mut report: Report) -> Result<Ending, S::Error> {
    let handed_back = crew.close();
    crew.account(&mut report);
    let report = Report { sequence: report.sequence + 1, held: Vec::new(), wants_work: false, leaving: true, ..report };
    Ok(match source.exchange(&report)? {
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
