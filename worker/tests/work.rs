//! The loop, between a scripted source and a solver that the test steers.

use std::convert::Infallible;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use fifteen_machine::{Error as EngineError, UnitSolver, Watch};
use fifteen_shared::exchange::{Lease, Reply, Report};
use fifteen_shared::{Outcome, Provenance, Tallies, Task, Unit};
use fifteen_worker::{Answer, Ending, Error, Source, Stop, work};

const SOON: Duration = Duration::from_millis(5);
const NEVER: Duration = Duration::from_secs(3600);

struct Solver<F>(usize, F);

impl<F: Fn(u32, &Watch) -> Result<(), EngineError> + Send + Sync> UnitSolver for Solver<F> {
    fn provenance(&self) -> Provenance {
        Provenance::default()
    }

    fn units_at_once(&self) -> usize {
        self.0
    }

    fn solve(&self, task: &Task, watch: &Watch) -> Result<Outcome, EngineError> {
        self.1(task.unit.index, watch)?;
        Ok(Outcome { unit: task.unit, tallies: Tallies::default(), digest: 0, stored: Vec::new() })
    }
}

struct Script<F>(F);

impl<F: FnMut(&Report) -> Answer> Source for Script<F> {
    type Error = Infallible;

    fn exchange(&mut self, report: &Report) -> Result<Answer, Infallible> {
        Ok(self.0(report))
    }

    fn failures_allowed(&self) -> u32 {
        1
    }
}

fn run(
    threads: usize,
    stop: &Stop,
    solve: impl Fn(u32, &Watch) -> Result<(), EngineError> + Send + Sync + 'static,
    answer: impl FnMut(&Report) -> Answer,
) -> Result<Ending, Error<Infallible>> {
    work(&mut Script(answer), Arc::new(Solver(threads, solve)), stop)
}

fn unit(index: u32) -> Unit {
    Unit { round: 0, index }
}

fn lease(units: impl IntoIterator<Item = u32>, report_after: Duration) -> Answer {
    let lease = Lease { id: 1, tasks: units.into_iter().map(|index| unit(index).into()).collect() };
    Answer::Reply(Reply { lease: Some(lease), report_after, ..Reply::default() })
}

fn nothing() -> Answer {
    Answer::Reply(Reply { report_after: SOON, ..Reply::default() })
}

fn complete() -> Answer {
    Answer::Reply(Reply { complete: true, ..Reply::default() })
}

fn solved(report: &Report) -> Vec<u32> {
    report.solved.iter().map(|solved| solved.outcome.unit.index).collect()
}

fn until_cancelled(watch: &Watch) -> Result<(), EngineError> {
    loop {
        watch.advance()?;
        thread::sleep(SOON);
    }
}

fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60));
        thread::sleep(SOON);
    }
}

#[test]
fn threads_stay_busy_across_leases_and_during_calls() {
    let (allowed, finished) = (Arc::new(AtomicUsize::new(12)), Arc::new(AtomicUsize::new(0)));
    let (may_start, count) = (allowed.clone(), finished.clone());
    let solve = move |index: u32, _: &Watch| {
        wait_until(|| (index as usize) < may_start.load(SeqCst));
        count.fetch_add(1, SeqCst);
        Ok(())
    };
    let ending = run(2, &Stop::default(), solve, |report| {
        if report.sequence == 1 {
            return lease(0..20, NEVER);
        }
        // It asks while it still has work, and that work goes on while this call hangs.
        assert!(report.wants_work && report.leased.iter().any(|leased| !leased.started));
        allowed.store(20, SeqCst);
        wait_until(|| finished.load(SeqCst) == 20);
        complete()
    });
    assert_eq!(ending.unwrap(), Ending::Complete);
}

#[test]
fn results_are_kept_until_they_are_acknowledged() {
    let mut seen = Vec::new();
    run(
        1,
        &Stop::default(),
        |_, _| Ok(()),
        |report| {
            seen.push(solved(report));
            match report.sequence {
                1 => lease([7], NEVER),
                2 | 3 => Answer::Unreachable(SOON),
                4 => nothing(),
                _ => complete(),
            }
        },
    )
    .unwrap();
    assert_eq!(seen, [vec![], vec![7], vec![7], vec![7], vec![]]);
}

#[test]
fn a_long_unit_shows_progress_and_is_cancelled_when_withdrawn() {
    let solve = |index, watch: &Watch| if index == 0 { until_cancelled(watch) } else { Ok(()) };
    run(1, &Stop::default(), solve, |report| match (report.sequence, &solved(report)[..]) {
        (1, _) => lease(0..3, SOON),
        (_, []) if report.progress < 3 => nothing(),
        (_, []) => Answer::Reply(Reply { withdrawn: vec![unit(0), unit(1)], report_after: SOON, ..Reply::default() }),
        (_, units) => {
            assert!(units == [2] && report.failed.is_empty());
            complete()
        }
    })
    .unwrap();
}

#[test]
fn a_unit_that_fails_while_it_is_being_withdrawn_is_no_failure() {
    let stage = Arc::new(AtomicUsize::new(0));
    let seen = stage.clone();
    let solve = move |index, _: &Watch| {
        wait_until(|| seen.load(SeqCst) > 0);
        seen.fetch_add(1, SeqCst);
        if index == 0 { Err(EngineError::failure("its file was removed".to_owned())) } else { Ok(()) }
    };
    run(1, &Stop::default(), solve, |report| match report.sequence {
        1 => lease(0..2, SOON),
        2 => {
            stage.store(1, SeqCst);
            wait_until(|| stage.load(SeqCst) == 3);
            Answer::Reply(Reply { withdrawn: vec![unit(0)], report_after: SOON, ..Reply::default() })
        }
        _ => {
            assert!(report.failed.is_empty());
            complete()
        }
    })
    .unwrap();
}

#[test]
fn a_stop_reports_what_is_done_and_does_not_wait_for_a_stuck_thread() {
    let (stop, never) = (Stop::default(), Barrier::new(2));
    let stopper = stop.clone();
    let solve = move |index, _: &Watch| {
        if index == 1 {
            stopper.request();
            never.wait();
        }
        Ok(())
    };
    let mut last = Report::default();
    let ending = run(1, &stop, solve, |report| {
        last = report.clone();
        if report.sequence == 1 { lease(0..10, NEVER) } else { nothing() }
    });
    assert_eq!(ending.unwrap(), Ending::Stopped { handed_back: 9 });
    assert!(last.leaving && last.leased.is_empty() && solved(&last) == [0]);
}

#[test]
fn failures_and_panics_are_reported_and_too_many_end_the_work() {
    let solve = |index, _: &Watch| {
        if index == 0 { panic!("on purpose") } else { Err(EngineError::failure("no disk".to_owned())) }
    };
    let mut reasons = Vec::new();
    let ending = run(1, &Stop::default(), solve, |report| {
        reasons.extend(report.failed.iter().map(|failed| failed.reason.clone()));
        lease([reasons.len() as u32], NEVER)
    });
    assert!(matches!(ending, Err(Error::Solver { unit: Unit { index: 1, .. }, .. })));
    assert_eq!(reasons, ["the engine panicked", "no disk"]);
}

/// An engine whose table changes as it solves unit 1, and which may then fail.
struct Decaying {
    solved: AtomicUsize,
    panics: bool,
}

impl UnitSolver for Decaying {
    fn provenance(&self) -> Provenance {
        Provenance::default()
    }

    fn units_at_once(&self) -> usize {
        1
    }

    fn solve(&self, task: &Task, _: &Watch) -> Result<Outcome, EngineError> {
        assert!(self.solved.fetch_add(1, SeqCst) == 0 || !self.panics, "on purpose");
        Ok(Outcome { unit: task.unit, tallies: Tallies::default(), digest: 0, stored: Vec::new() })
    }

    /// So large that only an idle worker, or a failure, brings a check.
    fn table_bytes(&self) -> u64 {
        1 << 50
    }

    fn check_table(&self, _: &Watch) -> Result<(), EngineError> {
        if self.solved.load(SeqCst) < 2 { Ok(()) } else { Err(EngineError::TableChanged { name: "toy".to_owned() }) }
    }
}

#[test]
fn a_worker_vouches_only_for_results_from_before_its_table_changed() {
    for panics in [false, true] {
        let (mut reported, mut last, mut leased) = ([u64::MAX; 2], Report::default(), 0);
        let answer = |report: &Report| {
            assert!(report.failed.is_empty());
            solved(report).iter().for_each(|&index| reported[index as usize] = report.sequence);
            last = report.clone();
            if leased == 0 || (leased == 1 && report.checked_through >= Some(reported[0])) {
                leased += 1;
                return lease([leased - 1], SOON);
            }
            nothing()
        };
        let ending = work(&mut Script(answer), Arc::new(Decaying { solved: 0.into(), panics }), &Stop::default());
        assert!(matches!(ending, Err(Error::Table(EngineError::TableChanged { .. }))));
        assert!(last.leaving && (reported[0]..reported[1]).contains(&last.checked_through.unwrap()));
    }
}

#[test]
fn results_that_a_restarted_server_has_forgotten_are_sent_again() {
    let mut seen = Vec::new();
    let answer = |report: &Report| {
        seen.extend(solved(report));
        match (report.sequence, seen.len()) {
            (1, _) => lease([0], SOON),
            (_, 2) => complete(),
            _ => {
                let session = u64::from(!seen.is_empty() && solved(report).is_empty());
                Answer::Reply(Reply { session, report_after: SOON, ..Reply::default() })
            }
        }
    };
    work(&mut Script(answer), Arc::new(Unchecking), &Stop::default()).unwrap();
    assert_eq!(seen, [0, 0]);
}

/// An engine whose check of its table outlasts the test.
struct Unchecking;

impl UnitSolver for Unchecking {
    fn provenance(&self) -> Provenance {
        Provenance::default()
    }

    fn units_at_once(&self) -> usize {
        1
    }

    fn solve(&self, task: &Task, _: &Watch) -> Result<Outcome, EngineError> {
        Ok(Outcome { unit: task.unit, tallies: Tallies::default(), digest: 0, stored: Vec::new() })
    }

    fn table_bytes(&self) -> u64 {
        1 << 50
    }

    fn check_table(&self, watch: &Watch) -> Result<(), EngineError> {
        until_cancelled(watch)
    }
}
