//! Who is leased what, and for how long.

use std::time::Duration;

use fifteen_ledger::{Ledger, Settings, WorkerState};
use fifteen_shared::exchange::{Cause, Failed};

use crate::toy::{GOOD_TABLE, Player, START, Toy, assert_exact, assert_problem, at, identity, outcome};

fn ledger(units: u32) -> Ledger {
    Ledger::in_memory(Toy::new(1, units), Settings::default(), START)
}

#[test]
fn leases_grow_to_about_ten_seconds_of_their_workers_time() {
    let mut ledger = ledger(10_000);
    let mut sizes = |threads, milliseconds| {
        let mut worker =
            Player { speed: Duration::from_millis(milliseconds), ..Player::join(&mut ledger, "a", threads) };
        [(); 6].map(|()| worker.solve(0).ask(&mut ledger, START).units().len())
    };
    assert_eq!(sizes(1, 300), [1, 4, 19, 33, 33, 33]);
    assert_eq!(sizes(4, 3000), [4, 13, 13, 13, 13, 13]);
    assert_eq!(sizes(2, 3_600_000), [2; 6]);
    assert_eq!(sizes(1, 0)[5], 512);
}

#[test]
fn units_go_out_in_the_plans_order_and_unlisted_ones_come_back() {
    let mut ledger = ledger(100);
    let [mut first, mut second] = ["a", "b"].map(|host| Player::join(&mut ledger, host, 3));
    assert_eq!(first.ask(&mut ledger, START).units(), [99, 98, 97]);
    first.solve_with(1, |leased| outcome(leased.unit, 0)).report.leased.pop();
    first.tell(&mut ledger, START);
    assert_eq!(second.ask(&mut ledger, START).units(), [97, 96, 95]);
}

#[test]
fn a_report_that_was_overtaken_hands_nothing_back() {
    let mut ledger = ledger(100);
    let mut worker = Player::join(&mut ledger, "a", 2);
    let overtaken = worker.next_report(true);
    worker.ask(&mut ledger, START);
    assert_eq!(ledger.exchange(worker.instance, overtaken, START).unwrap().lease, None);
    assert_eq!(ledger.progress(START).workers[0].units_leased, 2);
}

#[test]
fn progress_renews_a_lease_and_mere_liveness_does_not() {
    let mut ledger = ledger(100);
    let [mut slow, mut stuck] = ["a", "b"].map(|host| Player::join(&mut ledger, host, 1));
    for worker in [&mut slow, &mut stuck] {
        worker.ask(&mut ledger, START).report.leased[0].started = true;
    }
    for second in 1..200 {
        slow.report.progress += 1;
        slow.tell(&mut ledger, at(second));
        stuck.tell(&mut ledger, at(second));
        ledger.tick(at(second));
    }
    let states = |ledger: &Ledger| -> Vec<_> {
        ledger.progress(at(199)).workers.iter().map(|worker| (worker.state, worker.units_leased)).collect()
    };
    assert_eq!(states(&ledger), [(WorkerState::Working, 1), (WorkerState::Stuck, 0)]);
    assert_eq!(stuck.call(&mut ledger, true, at(199)).unwrap().lease, None);

    // Once it gets on again, the unit that it has started is its own again.
    stuck.report.progress += 1;
    stuck.tell(&mut ledger, at(199));
    assert_eq!(states(&ledger), [(WorkerState::Working, 1); 2]);
}

#[test]
fn a_straggler_is_reissued_to_an_idle_worker_and_then_withdrawn() {
    let plan = Toy::new(1, 10);
    let mut ledger = Ledger::in_memory(plan.clone(), Settings::default(), START);
    let [mut quick, mut slow, mut holdout] = ["a", "b", "c"].map(|host| Player::join(&mut ledger, host, 1));
    quick.ask(&mut ledger, START).solve(0).tell(&mut ledger, START);
    let straggler = slow.ask(&mut ledger, START).report.leased[0].unit;
    holdout.ask(&mut ledger, at(4));
    quick.drain(&mut ledger, at(4));
    assert_eq!(ledger.progress(at(4)).units_solved, 8);

    quick.drain(&mut ledger, at(6));
    assert_eq!(slow.tell(&mut ledger, at(6)).withdrawn, [straggler]);
    holdout.drain(&mut ledger, at(6));
    assert_exact(&mut ledger, &plan);
}

#[test]
fn a_unit_that_crashes_every_worker_stalls_the_job_alone() {
    const POISON: u32 = 90;
    let mut ledger = ledger(100);
    let mut crashes = 0;
    for minutes in (0..40).step_by(2) {
        let now = at(60 * minutes);
        ledger.tick(now);
        let mut worker = Player::join_as(&mut ledger, identity("a", GOOD_TABLE, 8), now).unwrap();
        while !worker.ask(&mut ledger, now).units().is_empty() {
            if worker.units().contains(&POISON) {
                crashes += 1;
                break;
            }
            worker.solve(0);
        }
    }
    let progress = ledger.progress(at(2400));
    assert_eq!((crashes, progress.units_solved, progress.units_abandoned), (6, 99, 1));
    assert_problem(
        &ledger,
        "the job cannot finish: unit 90 of round 0 has failed, or been lost with its worker, 6 times",
    );
}

#[test]
fn a_failure_uses_an_attempt_and_is_shown() {
    let settings = Settings { max_attempts: 2, ..Settings::default() };
    let mut ledger = Ledger::in_memory(Toy::new(1, 1), settings, START);
    let mut worker = Player::join(&mut ledger, "a", 1);
    let mut attempts = 0;
    while let Some(leased) = worker.ask(&mut ledger, START).report.leased.pop() {
        worker.report.failed.push(Failed {
            unit: leased.unit,
            reason: "out of\ncheese".repeat(1000),
            cause: Cause::Other,
        });
        attempts += 1;
    }
    assert_eq!(attempts, 2);
    assert_problem(&ledger, "could not solve unit 0 of round 0: \"out of\\ncheese");
    assert!(ledger.problems().iter().all(|problem| problem.len() < 600));
}

#[test]
fn there_is_no_estimate_without_data_or_without_a_working_worker() {
    let mut ledger = ledger(1000);
    let mut worker = Player::join(&mut ledger, "a", 4);
    worker.ask(&mut ledger, START);
    let mut work_until = |ledger: &mut Ledger, seconds: std::ops::RangeInclusive<u64>| {
        for second in seconds {
            worker.solve_with(4, |leased| outcome(leased.unit, 0)).ask(ledger, at(second));
            ledger.commit(at(second)).unwrap();
        }
    };
    ledger.commit(START).unwrap();
    work_until(&mut ledger, 1..=1);
    assert_eq!(ledger.progress(at(1)).time_left, None);

    work_until(&mut ledger, 2..=30);
    let progress = ledger.progress(at(30));
    assert!((progress.time_left.unwrap().as_secs_f64() - 220.0).abs() < 0.01);
    assert!((progress.cosets_per_second.unwrap() - 40.0).abs() < 0.01);

    let later = ledger.progress(at(50));
    assert_eq!((later.time_left, later.workers[0].state, later.last_result), (None, WorkerState::Silent, Some(at(30))));
    assert_eq!(later.cosets_solved, progress.cosets_solved);
}

#[test]
fn a_crowd_is_told_to_report_less_often_and_only_a_few_leavers_are_listed() {
    let mut ledger = ledger(10_000);
    let mut crowd: Vec<_> = (0..2000).map(|host| Player::join(&mut ledger, &host.to_string(), 1)).collect();
    assert_eq!(crowd[0].call(&mut ledger, true, START).unwrap().report_after, Duration::from_secs(4));
    ledger.tick(at(61));
    assert_eq!(ledger.progress(at(61)).workers.len(), 50);
}

#[test]
fn a_stuck_or_killed_worker_stays_flagged_and_one_that_left_does_not() {
    let mut ledger = ledger(100);
    let [mut stuck, mut killed, mut left] = ["a", "b", "c"].map(|host| Player::join(&mut ledger, host, 1));
    stuck.ask(&mut ledger, START);
    killed.ask(&mut ledger, START);
    left.report.leaving = true;
    left.tell(&mut ledger, START);
    // The stuck worker's unit is withdrawn, and its one thread never returns from it.
    for second in 1..600 {
        stuck.tell(&mut ledger, at(second));
        ledger.tick(at(second));
    }
    let progress = ledger.progress(at(599));
    let states: Vec<_> = progress.workers.iter().map(|worker| worker.state).collect();
    assert_eq!(states, [WorkerState::Stuck, WorkerState::Lost, WorkerState::Gone]);
    assert!(stuck.units().is_empty() && progress.waiting.unwrap().reason.contains("gone, silent or stuck"));
}
