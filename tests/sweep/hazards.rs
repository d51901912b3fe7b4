//! What keeps a sweep's store whole.

use std::time::Duration;

use fifteen_ledger::{Audit, Keep, Refusal, Suspect};
use fifteen_shared::FileName;
use fifteen_shared::exchange::{Cause, Failed};
use fifteen_storage::Medium;

use crate::rig::{Results, Rig, Worker};

/// From here on every unit of a round has files to read and to write.
const BUSY_ROUND: u32 = 13;
const DEPTH: u32 = 15;

fn busy(keep: Keep, audit: &str) -> (Rig, Worker) {
    let mut rig = Rig::new(DEPTH, keep, audit);
    let mut worker = rig.join("first");
    rig.run_to(BUSY_ROUND, &mut [&mut worker]);
    (rig, worker)
}

#[test]
fn a_late_or_repeated_worker_spoils_nothing_and_leaves_nothing() {
    let (mut rig, mut late) = busy(Keep::Nothing, "none");
    let results = rig.solve(&mut late);
    let late_files = &rig.files() - &rig.level(BUSY_ROUND - 1);
    assert!(!late_files.is_empty());
    rig.wait(2 * rig.settings.lease_timeout);
    let mut second = rig.join("second");
    rig.step(&mut second);
    let repeated = rig.solve(&mut second);
    rig.tell(&mut second, repeated.clone());
    rig.commit();
    let winners = rig.level(BUSY_ROUND);

    rig.tell(&mut second, repeated);
    rig.tell(&mut late, results);
    rig.commit();
    assert!(
        winners.is_disjoint(&late_files) && rig.files().is_superset(&winners) && rig.files().is_disjoint(&late_files)
    );
    rig.finish_exact(&mut [&mut late, &mut second]);
    assert_eq!(rig.files(), rig.level(DEPTH));
}

#[test]
fn a_result_whose_files_are_not_in_the_store_is_not_counted() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    let results = rig.solve(&mut worker);
    let name = &results.solved[0].outcome.stored.iter().find(|file| file.bytes > 0).unwrap().name.clone();
    rig.disk.remove(name).unwrap();
    rig.deliver(&mut worker, results);
    assert!(rig.problems().contains(name) && !rig.level(BUSY_ROUND).contains(name));
    rig.finish_exact(&mut [&mut worker]);
}

#[test]
fn sources_go_as_a_level_proceeds_and_only_after_a_commit() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    let sources = rig.level(BUSY_ROUND - 1);
    let mut left = Vec::new();
    while rig.round() == BUSY_ROUND {
        let results = rig.solve(&mut worker);
        let before = rig.files();
        rig.tell(&mut worker, results);
        assert_eq!(rig.files(), before);
        rig.commit();
        left.push(rig.files().intersection(&sources).count());
    }
    assert!(left.iter().any(|&left| 0 < left && left < sources.len()) && left.ends_with(&[0]), "{left:?}");
}

#[test]
fn sources_wait_for_their_readers_audits_on_one_machine_too() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "all");
    let sources = rig.level(BUSY_ROUND - 1);
    let first_units: Vec<_> = worker.tasks.iter().map(|(_, task)| task.unit).collect();
    rig.step(&mut worker);
    assert!(rig.files().is_superset(&sources));
    assert!(worker.tasks.iter().map(|(_, task)| task.unit).take(first_units.len()).eq(first_units));
    rig.finish_exact(&mut [&mut worker]);
    let table = rig.ledger().table().unwrap();
    assert_eq!((table.recomputed, rig.files()), (table.units, rig.level(DEPTH)));
}

#[test]
fn a_greater_audit_on_resuming_spares_the_units_whose_sources_have_gone() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    rig.step(&mut worker);
    rig.settings.audit = Audit::ALL;
    rig.restart();
    let mut worker = rig.join_alone();
    rig.finish_exact(&mut [&mut worker]);
    assert_eq!(rig.problems(), "");
}

/// Cuts the power again and again, at any operation, and with or without a commit of what has just been reported.
fn cut_power_often(rig: &mut Rig) {
    let mut operations = (1..).map(|cut| cut * 97 % 401);
    while !rig.ledger().is_complete() && rig.ledger().obstacle().is_none() {
        let (mut worker, operations) = (rig.join_alone(), operations.next().unwrap());
        rig.disk.state().operations_left = Some(operations);
        while rig.disk.state().operations_left != Some(0) && !rig.ledger().is_complete() {
            let results = rig.solve(&mut worker);
            rig.tell(&mut worker, results);
            if rig.ledger().obstacle().is_some() {
                return;
            } else if rig.disk.state().operations_left != Some(0) || operations % 2 == 0 {
                rig.commit();
            }
        }
        rig.disk.state().cut_power();
        rig.restart();
    }
}

#[test]
fn a_power_cut_at_any_moment_loses_only_the_units_in_flight() {
    let mut rig = Rig::new(DEPTH, Keep::Nothing, "none");
    cut_power_often(&mut rig);
    let mut worker = rig.join_alone();
    rig.finish_exact(&mut [&mut worker]);
    assert_eq!(rig.files(), rig.level(DEPTH));
}

#[test]
fn a_disk_that_ignores_syncs_is_found_out() {
    let (mut rig, _) = busy(Keep::Nothing, "none");
    rig.disk.state().ignores_syncs = true;
    rig.restart();
    cut_power_often(&mut rig);
    assert!(rig.problems().contains("is damaged"), "{}", rig.problems());
}

#[test]
fn a_file_that_only_seems_missing_is_waited_for() {
    let (rig, mut worker) = busy(Keep::Nothing, "none");
    rig.disk.state().stale_looks = 4;
    assert!(rig.solve(&mut worker).failed.is_empty());
    assert_eq!(rig.disk.state().stale_looks, 0);
}

#[test]
fn damage_needs_a_live_lease_and_the_owners_own_eyes() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    let (unit, name) = (worker.tasks[0].1.unit, worker.a_source());
    let failed =
        vec![Failed { unit, reason: "it is missing".into(), cause: Cause::Damaged(FileName::parse(&name).unwrap()) }];
    let complaint = Results { failed, ..Results::default() };
    rig.deliver(&mut worker, complaint.clone());
    assert_eq!(rig.ledger().obstacle(), None);

    rig.wait(2 * rig.settings.lease_timeout);
    rig.disk.remove(&name).unwrap();
    rig.deliver(&mut worker, complaint);
    assert_eq!(rig.ledger().obstacle(), None);

    // Missing never means empty.
    let mut second = rig.join("second");
    rig.run_to(u32::MAX, &mut [&mut second]);
    assert!(rig.problems().contains(&format!("{name} is damaged: it is missing")), "{}", rig.problems());
    assert_eq!(rig.round(), BUSY_ROUND);
}

#[test]
fn a_change_to_any_part_of_a_file_is_noticed() {
    let (rig, mut worker) = busy(Keep::Nothing, "none");
    worker.tasks.truncate(1);
    let (name, tasks) = (worker.a_source(), worker.tasks.clone());
    let good = rig.disk.state().bytes_of(&name).clone();
    let flipped = |at: usize| good.iter().zip(0..).map(|(byte, place)| byte ^ u8::from(place == at)).collect();
    let places = (0..48).step_by(4).chain((48..good.len()).step_by(good.len() / 40)).chain([good.len() - 1]);
    let resized = [0, 100, good.len() - 4096].map(|length| good[..length].to_vec());
    for spoilt in places.map(flipped).chain(resized).chain([[&good[..], &[0; 4096]].concat()]) {
        *rig.disk.state().bytes_of(&name) = spoilt;
        worker.tasks = tasks.clone();
        assert_eq!(rig.solve(&mut worker).failed[0].cause, Cause::Damaged(FileName::parse(&name).unwrap()));
    }
}

#[test]
fn after_damage_the_sweep_goes_back_to_a_kept_level() {
    let (mut rig, mut worker) = busy(Keep::Auto, "none");
    assert_eq!((rig.rounds_on_disk(), rig.progress().kept_depth), (vec![11, 12], Some(11)));
    let name = worker.a_source();
    rig.disk.state().bytes_of(&name)[4100] ^= 1;
    rig.step(&mut worker);
    assert!(rig.problems().contains(&name) && rig.problems().contains("goes back to depth 12"), "{}", rig.problems());
    rig.restart();
    assert_eq!(rig.round(), 12);
    let mut worker = rig.join_alone();
    rig.finish_exact(&mut [&mut worker]);
    assert_eq!(rig.rounds_on_disk(), [DEPTH - 1, DEPTH]);
}

#[test]
fn with_no_level_kept_damage_stops_the_sweep_until_the_file_is_restored() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    let name = worker.a_source();
    rig.disk.state().bytes_of(&name)[4100] ^= 1;
    rig.run_to(u32::MAX, &mut [&mut worker]);
    let obstacle = rig.ledger().obstacle().unwrap().reason;
    assert!(obstacle.contains(&name) && obstacle.contains("depth 13 is the first"), "{obstacle}");

    rig.disk.state().bytes_of(&name)[4100] ^= 1;
    rig.restart();
    let mut worker = rig.join_alone();
    rig.finish_exact(&mut [&mut worker]);
}

#[test]
fn a_discredited_workers_depths_are_done_again_from_a_kept_level_or_named() {
    for keep in [Keep::Auto, Keep::Nothing] {
        let (mut rig, mut first) = busy(keep, "none");
        let mut suspect = rig.join("suspect");
        rig.run_to(BUSY_ROUND + 1, &mut [&mut suspect, &mut first]);
        rig.ledger().set_aside(Suspect::Host("suspect".into()), "its memory is faulty");
        assert_eq!(rig.round(), BUSY_ROUND);
        if keep == Keep::Auto {
            rig.finish_exact(&mut [&mut first]);
        } else {
            assert!(rig.ledger().obstacle().unwrap().reason.contains("depth 13 is the first that cannot be trusted"));
        }
    }
}

#[test]
fn a_wrong_result_is_outvoted_before_its_sources_are_freed() {
    let mut rig = Rig::new(DEPTH, Keep::Nothing, "all");
    let [mut first, mut second, mut wrong] = ["first", "second", "wrong"].map(|name| rig.join(name));
    rig.run_to(BUSY_ROUND, &mut [&mut first, &mut second]);
    rig.step(&mut wrong);
    let mut results = rig.solve(&mut wrong);
    let mut tallies = results.solved[0].outcome.tallies.values().to_vec();
    tallies[1] += 1;
    results.solved[0].outcome.tallies = tallies.into();
    rig.tell(&mut wrong, results);
    rig.wait(2 * rig.settings.lease_timeout);
    rig.finish_exact(&mut [&mut first, &mut second]);
    assert!(rig.problems().contains("outvoted"), "{}", rig.problems());
    assert_eq!(rig.files(), rig.level(DEPTH));
}

#[test]
fn many_workers_on_a_tight_disk_never_fill_it_and_a_kept_level_gives_way() {
    // Deep enough for dense levels, of 17 MB.
    let mut rig = Rig::new(23, Keep::Auto, "none");
    rig.disk.state().capacity = 25_000_000;
    let mut workers = ["a", "b", "c", "d"].map(|name| rig.join(name));
    rig.finish_exact(&mut workers.each_mut());
    assert_eq!((rig.problems(), rig.rounds_on_disk()), (String::new(), vec![23]));
    assert!(rig.disk.state().peak > 17_000_000);
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    // It fills under units that are in flight, and they leave nothing behind.
    let (files, used) = (rig.files(), rig.disk.state().used());
    rig.disk.state().capacity = used + 10_000;
    let results = rig.solve(&mut worker);
    assert!(results.solved.is_empty() && results.failed[0].reason.contains("no storage space"));
    assert_eq!(rig.files(), files);
    rig.deliver(&mut worker, results);
    rig.wait(Duration::from_secs(10));
    assert!(worker.tasks.is_empty() && rig.progress().full && rig.problems().contains("the store is full"));
    let progress = rig.ledger().progress(Duration::ZERO);
    assert!(progress.waiting.unwrap().reason.contains("the store is full") && progress.job_time_left.is_none());

    rig.disk.state().capacity = 1 << 30;
    rig.step(&mut worker);
    rig.finish_exact(&mut [&mut worker]);
}

#[test]
fn orphans_go_on_resuming_once_no_worker_can_come_back_for_them() {
    let (mut rig, mut worker) = busy(Keep::Nothing, "none");
    let recorded = rig.files();
    rig.solve(&mut worker);
    rig.disk.create("013-00001-0000000000000001-0000000000000002.level.part").unwrap();
    let with_orphans = rig.files();
    rig.disk.create("notes.txt").unwrap();
    rig.restart();
    rig.commit();
    assert!(rig.files().is_superset(&with_orphans));
    rig.join_alone();
    assert_eq!(Vec::from_iter(&rig.files() - &recorded), ["notes.txt"]);
}

#[test]
fn a_quota_makes_the_kept_levels_give_way() {
    let (mut rig, mut worker) = busy(Keep::Auto, "none");
    // What the sweep takes when it keeps nothing.
    let (mut lean, mut other) = busy(Keep::Nothing, "none");
    lean.finish_exact(&mut [&mut other]);
    rig.disk.state().quota = Some(lean.disk.state().peak);
    rig.finish_exact(&mut [&mut worker]);
    assert_eq!((rig.problems(), rig.rounds_on_disk()), (String::new(), vec![DEPTH]));
}

#[test]
fn a_worker_that_writes_to_another_store_is_turned_away_and_stalls_nothing() {
    let (mut rig, mut sound) = busy(Keep::Nothing, "none");
    let mut astray = rig.join("first");
    let refusal = (0..10).find_map(|_| {
        let before = rig.files();
        let results = rig.solve(&mut astray);
        (&rig.files() - &before).iter().for_each(|name| rig.disk.remove(name).unwrap());
        let told = rig.exchange(&mut astray, results, true);
        rig.commit();
        told.err()
    });
    assert!(matches!(refusal, Some(Refusal::TurnedAway(reason)) if reason.contains("not the server's")));
    rig.finish_exact(&mut [&mut sound]);
}

#[test]
fn a_panic_has_the_workers_units_of_the_open_round_confirmed_and_undoes_no_other() {
    let (mut rig, mut faulty) = busy(Keep::Auto, "none");
    rig.step(&mut faulty);
    let failed =
        vec![Failed { unit: faulty.tasks[0].1.unit, reason: "the engine panicked".into(), cause: Cause::Panicked }];
    assert!(rig.exchange(&mut faulty, Results { failed, ..Results::default() }, true).is_err());
    assert_eq!(rig.round(), BUSY_ROUND);
    let mut sound = rig.join("second");
    rig.finish_exact(&mut [&mut sound]);
    assert_eq!(rig.ledger().table().unwrap().recomputed, 2);
}
