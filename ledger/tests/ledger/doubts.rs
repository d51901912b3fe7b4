//! No faulty worker spoils a job, or stalls it.

use fifteen_ledger::{Ledger, Refusal, Settings};
use fifteen_shared::exchange::Cause;

use crate::toy::{Player, START, Toy, assert_exact, assert_problem, at};

fn ledger(units: u32) -> Ledger {
    Ledger::in_memory(Toy::new(1, units), Settings::default(), START)
}

#[test]
fn a_result_counts_only_once_its_worker_has_checked_its_table_since() {
    let mut ledger = ledger(40);
    let mut worker = Player::join(&mut ledger, "a", 2);
    worker.report.checked_through = Some(0);
    worker.ask(&mut ledger, START).solve(0).ask(&mut ledger, START);
    let progress = ledger.progress(START);
    assert_eq!((progress.units_solved, progress.work_solved, progress.units_unsaved), (0, 4, 2));

    // The table changes just after this check, and the worker leaves when the next one fails.
    worker.report.checked_through = Some(worker.report.sequence);
    worker.solve(1).ask(&mut ledger, START).solve(1).report.leaving = true;
    worker.tell(&mut ledger, START);
    let progress = ledger.progress(START);
    assert_eq!((progress.units_solved, progress.work_solved), (2, 4));
    Player::join(&mut ledger, "a", 2).drain(&mut ledger, START);
    assert_exact(&mut ledger, &Toy::new(1, 40));
}

#[test]
fn results_whose_check_never_ends_are_done_again() {
    let mut ledger = ledger(2);
    let [mut hung, mut other] = ["a", "b"].map(|host| Player::join(&mut ledger, host, 2));
    hung.report.checked_through = Some(0);
    hung.ask(&mut ledger, START).solve(1).tell(&mut ledger, START);
    assert!(other.ask(&mut ledger, at(59)).units().is_empty());
    assert!(hung.ask(&mut ledger, at(61)).units().is_empty());
    other.drain(&mut ledger, at(61));
    assert_exact(&mut ledger, &Toy::new(1, 2));
}

#[test]
fn a_worker_that_panics_has_its_earlier_results_done_again() {
    let mut ledger = ledger(40);
    let mut worker = Player::join(&mut ledger, "a", 2);
    worker.ask(&mut ledger, START).solve(1).ask(&mut ledger, START).fail(Cause::Panicked);
    assert!(matches!(worker.call(&mut ledger, true, START), Err(Refusal::SetAside(_))));
    assert_problem(&ledger, "its units are done again: its engine panicked");
    Player::join(&mut ledger, "a", 2).drain(&mut ledger, START);
    assert_exact(&mut ledger, &Toy::new(1, 40));
}

#[test]
fn no_one_worker_or_machine_uses_up_a_units_attempts_for_the_others() {
    // A worker that stays; one that is started again and again elsewhere; and the same beside a sound one.
    for (restarts, sound_host, units) in [(false, "bad", 1), (true, "good", 1), (true, "bad", 2)] {
        let mut ledger = ledger(units);
        let mut broken = Player::join(&mut ledger, "bad", 1);
        while ledger.progress(START).units_abandoned == 0 {
            if restarts {
                broken = Player::join(&mut ledger, "bad", 1);
            }
            broken.ask(&mut ledger, START).fail(Cause::Other).tell(&mut ledger, START);
        }
        Player::join(&mut ledger, sound_host, 1).drain(&mut ledger, START);
        assert_exact(&mut ledger, &Toy::new(1, units));
    }
}
