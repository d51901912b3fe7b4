//! The whole job's progress and time left.

use std::time::Duration;

use fifteen_ledger::{Ledger, Progress, Time};

use crate::toy::{GOOD_TABLE, Player, START, Toy, audited, identity, outcome};

const COSTS: [f64; 6] = [1.0, 4.0, 10.0, 10.0, 3.0, 0.1];

/// Has a worker solve a unit at a time, in as many seconds as `seconds` gives its round, until `enough`.
fn work(
    ledger: &mut Ledger,
    worker: &mut Player,
    mut now: Time,
    seconds: impl Fn(usize) -> f64,
    enough: impl Fn(&Progress) -> bool,
) -> Vec<(Time, Progress)> {
    let mut seen = Vec::new();
    loop {
        worker.ask(ledger, now);
        ledger.commit(now).unwrap();
        let progress = ledger.progress(now);
        seen.push((now, progress.clone()));
        if enough(&progress) {
            return seen;
        }
        now += Duration::from_secs_f64(seconds(progress.round as usize));
        worker.solve_with(1, |leased| outcome(leased.unit, 0));
    }
}

#[test]
fn progress_only_rises_and_is_one_only_at_the_end_however_many_rounds_were_expected() {
    for (rounds, costs) in [(1, &[][..]), (3, &COSTS), (6, &COSTS), (70, &COSTS)] {
        let mut ledger = Ledger::in_memory(Toy::forecast(rounds, 10, costs), audited("50%"), START);
        let mut worker = Player::join(&mut ledger, "a", 1);
        let seen = work(&mut ledger, &mut worker, START, |_| 1.0, |progress| progress.complete);
        let shares: Vec<f64> = seen.iter().map(|(_, progress)| progress.job_progress).collect();
        assert!(shares.is_sorted() && shares[0] == 0.0 && shares[1] > 0.0, "{shares:?}");
        assert!(seen.iter().all(|(_, progress)| progress.complete == (progress.job_progress == 1.0)), "{shares:?}");
        assert_eq!(seen.last().unwrap().1.job_time_left, Some(Duration::ZERO));
        if rounds == 1 {
            let (_, midway) = &seen[7];
            assert!(midway.job_time_left.is_some() && midway.job_time_left == midway.time_left);
        }
    }
}

#[test]
fn the_time_left_weighs_the_rounds_to_come_and_follows_the_workers() {
    let mut ledger = Ledger::in_memory(Toy::forecast(6, 100, &COSTS), audited("none"), START);
    let mut worker = Player::join(&mut ledger, "a", 1);
    let seen = work(&mut ledger, &mut worker, START, |round| COSTS[round], |progress| progress.round == 2);
    assert_eq!(seen[1].1.job_time_left, None);
    let (now, progress) = seen.last().unwrap();
    let is_about = |time: Option<Duration>, seconds: f64| (time.unwrap().as_secs_f64() / seconds - 1.0).abs() < 0.01;
    assert!(is_about(progress.time_left, 1000.0) && is_about(progress.job_time_left, 2310.0), "{progress:#?}");

    // An hour without workers gives no estimate, and does not spoil the next.
    worker.report.leaving = true;
    worker.tell(&mut ledger, *now);
    ledger.commit(*now).unwrap();
    let later = *now + Duration::from_secs(3600);
    assert_eq!(ledger.progress(later).job_time_left, None);
    Player::join_as(&mut ledger, identity("b", GOOD_TABLE, 2), later).unwrap();
    ledger.commit(later).unwrap();
    assert!(is_about(ledger.progress(later).job_time_left, 1155.0));
}
