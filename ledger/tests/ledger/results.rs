//! Each unit counts exactly once.

use fifteen_ledger::{Ledger, Refusal, Settings};
use fifteen_shared::exchange::{Identity, MAX_LEASED, Report, Solved};
use fifteen_shared::{Outcome, Unit};

use crate::toy::{GOOD_TABLE, Player, START, Toy, assert_exact, assert_problem, at, audited, identity, outcome};

#[test]
fn an_identical_repeat_is_acknowledged_and_is_no_audit() {
    let plan = Toy::new(1, 4);
    let mut ledger = Ledger::in_memory(plan.clone(), audited("all"), START);
    let mut worker = Player::join(&mut ledger, "a", 4);
    let report = worker.ask(&mut ledger, START).solve(0).next_report(false);
    for _ in 0..3 {
        assert!(!ledger.exchange(worker.instance, report.clone(), START).unwrap().complete);
    }
    let progress = ledger.progress(START);
    assert_eq!((progress.counts, progress.units_recomputed, progress.workers[0].cosets), (plan.truth(), 0, 40));
}

#[test]
fn a_differing_repeat_is_flagged_and_never_added() {
    let plan = Toy::new(1, 1);
    let mut ledger = Ledger::in_memory(plan.clone(), Settings::default(), START);
    let mut worker = Player::join(&mut ledger, "a", 1);
    let leased = worker.ask(&mut ledger, START).report.leased.clone();
    assert!(worker.solve(0).tell(&mut ledger, START).complete);

    worker.report.leased = leased;
    assert!(!worker.solve(5).tell(&mut ledger, START).complete);
    assert_eq!((ledger.progress(START).units_disputed, ledger.progress(START).cosets_solved), (1, 0));
    assert!(ledger.table().unwrap_err().to_string().contains("1 disputed"));
    Player::join(&mut ledger, "b", 1).drain(&mut ledger, START);
    assert_exact(&mut ledger, &plan);
}

#[test]
fn a_late_result_counts_once_whether_or_not_it_is_first() {
    for late_is_first in [true, false] {
        let plan = Toy::new(1, 3);
        let mut ledger = Ledger::in_memory(plan.clone(), Settings::default(), START);
        let [mut late, mut prompt] = ["a", "b"].map(|host| Player::join(&mut ledger, host, 3));
        late.ask(&mut ledger, START);
        ledger.tick(at(61));
        assert_eq!(prompt.ask(&mut ledger, at(61)).units(), late.units());
        let order = if late_is_first { [&mut late, &mut prompt] } else { [&mut prompt, &mut late] };
        for worker in order {
            assert!(worker.solve(0).tell(&mut ledger, at(62)).complete);
        }
        assert_exact(&mut ledger, &plan);
    }
}

#[test]
fn an_impossible_report_sets_its_worker_aside() {
    let forgeries: [fn(&mut Solved); 4] = [
        |solved| solved.outcome = Outcome { tallies: vec![1, 2].into(), ..solved.outcome.clone() },
        |solved| solved.outcome.unit.index = 99,
        |solved| solved.lease += 1000,
        |solved| solved.lease = 0,
    ];
    for forge in forgeries {
        let plan = Toy::new(1, 8);
        let mut ledger = Ledger::in_memory(plan.clone(), Settings::default(), START);
        let mut worker = Player::join(&mut ledger, "a", 2);
        worker.ask(&mut ledger, START).solve(1).ask(&mut ledger, START).solve(0);
        forge(&mut worker.report.solved[1]);
        assert!(matches!(worker.call(&mut ledger, true, START), Err(Refusal::SetAside(_))));
        assert_eq!(ledger.progress(START).units_solved, 0);
        Player::join(&mut ledger, "b", 1).drain(&mut ledger, START);
        assert_exact(&mut ledger, &plan);
    }
}

#[test]
fn strangers_and_oversized_calls_are_refused() {
    let mut ledger = Ledger::in_memory(Toy::new(1, 5000), Settings::default(), START);
    assert_eq!(ledger.exchange(1, Report::default(), START), Err(Refusal::Unknown));
    let sound = identity("a", GOOD_TABLE, 1);
    assert_eq!(ledger.join(Identity { host: "a\n".to_owned(), ..sound.clone() }, START), Err(Refusal::BadName("host")));
    for threads in [0, u32::MAX] {
        assert_eq!(ledger.join(Identity { units_at_once: threads, ..sound.clone() }, START), Err(Refusal::TooLarge));
    }
    assert_eq!([(); 2].map(|()| ledger.join(sound.clone(), START)), [Ok(1), Ok(1)]);

    let mut greedy = Player::join(&mut ledger, "a", 1000);
    for _ in 0..10 {
        greedy.ask(&mut ledger, START);
    }
    assert_eq!(greedy.units().len(), MAX_LEASED);
    greedy.report.leased.push(greedy.report.leased[0]);
    assert_eq!(greedy.call(&mut ledger, true, START), Err(Refusal::TooLarge));
}

#[test]
fn a_round_opens_only_when_the_one_before_is_settled() {
    let plan = Toy::new(3, 4);
    let mut ledger = Ledger::in_memory(plan.clone(), Settings::default(), START);
    let [mut slow, mut quick] = ["a", "b"].map(|host| Player::join(&mut ledger, host, 1));
    let leased = slow.ask(&mut ledger, START).report.leased[0];
    quick.drain(&mut ledger, START);
    assert_eq!((ledger.progress(START).round, ledger.progress(START).units_solved), (0, 3));
    assert_eq!(slow.solve(0).ask(&mut ledger, START).report.leased[0].unit, Unit { round: 1, index: 3 });

    slow.report.solved.push(Solved { lease: leased.lease, outcome: outcome(leased.unit, 9), took: slow.speed });
    slow.drain(&mut ledger, START);
    assert_problem(&ledger, "after that round had closed");
    assert_exact(&mut ledger, &plan);
}
