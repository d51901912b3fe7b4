//! Audits, disputes, and workers that are wrong.

use fifteen_ledger::{Ledger, Refusal, Settings, Suspect};

use crate::toy::{GOOD_TABLE, Player, START, Toy, assert_exact, assert_problem, at, audited, identity, open, outcome};

const BAD_TABLE: u64 = 0xbad;

fn is_barred(ledger: &mut Ledger, host: &str, table: u64) -> bool {
    matches!(ledger.join(identity(host, table, 1), START), Err(Refusal::SetAside(_)))
}

#[test]
fn an_audit_goes_to_another_worker_while_there_is_one() {
    let plan = Toy::new(1, 100);
    let mut ledger = Ledger::in_memory(plan.clone(), audited("10%"), START);
    let [mut first, mut other] = ["a", "b"].map(|host| Player::join(&mut ledger, host, 4));
    first.drain(&mut ledger, START);
    let progress = ledger.progress(START);
    assert_eq!((progress.units_solved, progress.units_recomputed, progress.complete), (100, 0, false));

    other.ask(&mut ledger, START).solve(0).report.leaving = true;
    other.tell(&mut ledger, START);
    assert_eq!(ledger.progress(START).units_recomputed, 4);
    first.drain(&mut ledger, START);
    assert_exact(&mut ledger, &plan);
    assert_eq!(ledger.table().unwrap().audit(), "10 of 100 units (10.0%) were recomputed");
}

#[test]
fn a_dispute_waits_for_a_worker_that_gave_neither_result() {
    let plan = Toy::new(1, 20);
    let mut ledger = Ledger::in_memory(plan.clone(), audited("5%"), START);
    let [mut liar, mut honest] = ["bad", "good"].map(|host| Player::join(&mut ledger, host, 5));
    liar.ask(&mut ledger, START).solve(1).tell(&mut ledger, START);
    honest.drain(&mut ledger, START);
    assert!(liar.ask(&mut ledger, at(100)).units().is_empty());
    assert!(honest.ask(&mut ledger, at(200)).units().is_empty());
    assert!(!ledger.is_complete());
    assert_problem(&ledger, "unit 19 of round 0 is disputed");

    // The four wrong results that no audit saw are done again too.
    Player::join(&mut ledger, "third", 1).drain(&mut ledger, at(200));
    honest.drain(&mut ledger, at(200));
    assert_exact(&mut ledger, &plan);
    assert!(matches!(liar.call(&mut ledger, true, at(200)), Err(Refusal::SetAside(_))));
    assert!(ledger.table().unwrap().incidents[0].contains("\"bad\""));
}

#[test]
fn three_differing_results_need_a_fourth() {
    let plan = Toy::new(1, 1);
    let mut ledger = Ledger::in_memory(plan.clone(), audited("all"), START);
    for (host, error) in [("a", 1), ("b", 0), ("c", 2), ("d", 0)] {
        assert!(!ledger.is_complete());
        Player::join(&mut ledger, host, 1).ask(&mut ledger, START).solve(error).tell(&mut ledger, START);
    }
    assert_exact(&mut ledger, &plan);
    assert_eq!(["a", "b", "c"].map(|host| is_barred(&mut ledger, host, GOOD_TABLE)), [true, false, true]);
}

#[test]
fn a_host_and_table_that_gave_the_right_result_too_are_not_set_aside() {
    let plan = Toy::new(1, 1);
    let mut ledger = Ledger::in_memory(plan.clone(), audited("all"), START);
    for error in [1, 0, 0] {
        Player::join(&mut ledger, "only", 1).ask(&mut ledger, START).solve(error).tell(&mut ledger, START);
    }
    assert_exact(&mut ledger, &plan);
    assert!(!is_barred(&mut ledger, "only", GOOD_TABLE));
}

#[test]
fn a_flipped_bit_in_a_table_is_caught_with_no_audit_and_stays_set_aside() {
    let (folder, plan) = (tempfile::tempdir().unwrap(), Toy::new(1, 50));
    let reopen = || open(&folder.path().join("ledger"), plan.clone(), Settings::default(), START).unwrap();
    let mut ledger = reopen();
    let mut flipped = Player::join_as(&mut ledger, identity("bad", BAD_TABLE, 40), START).unwrap();
    flipped.ask(&mut ledger, START).solve_with(40, |leased| outcome(leased.unit, (leased.unit.index == 17).into()));
    flipped.tell(&mut ledger, START);

    let mut sound = ["a", "b"].map(|host| Player::join(&mut ledger, host, 4));
    assert_problem(
        &ledger,
        "table \"toy\" has more than one digest (0000000000000bad on \"bad\", 000000000000600d on 2 hosts)",
    );
    sound.iter_mut().for_each(|worker| worker.drain(&mut ledger, START));
    assert_exact(&mut ledger, &plan);

    drop(ledger);
    let mut ledger = reopen();
    assert_exact(&mut ledger, &plan);
    assert!(is_barred(&mut ledger, "bad", GOOD_TABLE) && is_barred(&mut ledger, "new", BAD_TABLE));
    assert_eq!(ledger.reinstate(), [Suspect::Host("bad".to_owned()), Suspect::Table(BAD_TABLE)]);
    ledger.commit(START).unwrap();

    drop(ledger);
    let mut ledger = reopen();
    assert!(!is_barred(&mut ledger, "bad", GOOD_TABLE));
    assert!(flipped.call(&mut ledger, true, START).is_err());
    assert_exact(&mut ledger, &plan);
}

#[test]
fn two_workers_with_one_doubted_table_do_not_outvote_a_sound_one() {
    let plan = Toy::new(1, 1);
    let mut ledger = Ledger::in_memory(plan.clone(), audited("all"), START);
    let mut sound = ["a", "b", "c"].map(|host| Player::join(&mut ledger, host, 1));
    let mut flipped = [(); 2].map(|()| Player::join_as(&mut ledger, identity("bad", BAD_TABLE, 1), START).unwrap());
    sound[0].drain(&mut ledger, START);
    for worker in &mut flipped {
        worker.ask(&mut ledger, START).solve(1).tell(&mut ledger, START);
    }
    assert!(!ledger.is_complete());
    sound[1..].iter_mut().for_each(|worker| worker.drain(&mut ledger, START));
    assert_exact(&mut ledger, &plan);
}

#[test]
fn the_count_goes_back_to_a_closed_round_that_loses_a_result() {
    let (folder, plan) = (tempfile::tempdir().unwrap(), Toy::new(3, 4));
    let reopen = || open(&folder.path().join("ledger"), plan.clone(), Settings::default(), START).unwrap();
    let mut ledger = reopen();
    let [mut liar, mut misled] = ["bad", "good"].map(|host| Player::join(&mut ledger, host, 4));
    liar.ask(&mut ledger, START).solve(1).tell(&mut ledger, START);
    // What is computed from a wrong round is wrong too, through no fault of its worker's.
    misled.ask(&mut ledger, START).solve_with(2, |leased| outcome(leased.unit, 1)).tell(&mut ledger, START);
    ledger.set_aside(Suspect::Host("bad".to_owned()), "it smokes");
    ledger.commit(START).unwrap();

    drop(ledger);
    let mut ledger = reopen();
    assert_eq!((ledger.progress(START).round, ledger.progress(START).units_solved), (0, 0));
    let mut fresh = Player::join(&mut ledger, "fresh", 4);
    fresh.ask(&mut ledger, START).solve(0).tell(&mut ledger, START);
    misled.solve(1).tell(&mut ledger, START);
    fresh.drain(&mut ledger, START);
    assert_exact(&mut ledger, &plan);
}
