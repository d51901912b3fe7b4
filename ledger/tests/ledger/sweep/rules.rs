//! The rules for levels that the workers hold, one at a time.

use std::fs;
use std::time::Duration;

use fifteen_ledger::{Keep, Refusal, Remedy, WorkerState};

use super::chain::Chain;
use super::machine::Machine;
use super::world::{Mode, World};

const UNITS: u32 = 12;
const ROUND: u32 = 5;
const DAY: Duration = Duration::from_secs(86_400);

/// Three holders that have just opened [`ROUND`].
fn under_way(prepare: impl FnOnce(&mut World)) -> World {
    let mut world = World::new(Chain::new(10, UNITS), Mode::Held, 3);
    prepare(&mut world);
    world.start_server();
    (0..3).for_each(|machine| world.launch(machine));
    world.run_until("the round", |world| world.progress().round == ROUND);
    world
}

fn turns(world: &mut World, count: u32) {
    (0..count).for_each(|_| assert_eq!(world.turn(), []));
}

fn states(world: &World) -> Vec<WorkerState> {
    world.progress().workers.iter().map(|worker| worker.state).collect()
}

#[test]
fn late_machines_are_waited_for_by_name_and_cost_nothing() {
    let mut world = under_way(|_| {});
    world.machines.iter_mut().for_each(|machine| machine.process = None);
    world.start_server();
    world.launch(0);
    for _ in 0..3 {
        world.pass(DAY);
        turns(&mut world, 100);
    }
    let wait = world.wait();
    for phrase in [r#"on "host-1") in "/scratch""#, r#"on "host-2") in "/scratch""#, "from depth 5 to depth 0", "50%"] {
        assert!(wait.reason.contains(phrase), "{wait:?}");
    }
    assert_eq!((wait.remedy, wait.gives_up_in), (Some(Remedy::BringBack(vec![2, 3])), None));
    assert_eq!(states(&world), [WorkerState::Idle, WorkerState::Missing, WorkerState::Missing]);

    (1..3).for_each(|machine| world.launch(machine));
    turns(&mut world, 12);
    let left = world.progress().job_time_left.unwrap().as_secs_f64();
    let resumed = world.now;
    world.finish_exact();
    assert!(world.computed <= u64::from(10 * UNITS + 6) && world.progress().workers.len() == 3);
    assert!((0.5..2.0).contains(&(left / (world.now - resumed).as_secs_f64())), "the wait spoilt the estimate: {left}");
}

#[test]
fn a_timeout_counts_down_only_while_some_holder_is_heard() {
    let mut world = under_way(|world| world.timeout = Some(Duration::from_secs(100)));
    world.machines[2].process = None;
    world.pass(DAY);
    turns(&mut world, 20);
    let first = world.wait().gives_up_in.unwrap();
    turns(&mut world, 30);
    assert_eq!((first - world.wait().gives_up_in.unwrap()).as_secs(), 30);
    world.run_until("the loss", |world| world.problems().contains("goes back to depth"));

    // The notice has a time, and goes once the loss is old and has been made up.
    assert!(world.problems().starts_with("at 1970-"), "{}", world.problems());
    world.finish_exact();
    world.pass(Duration::from_secs(3600));
    assert_eq!(world.problems(), "");
}

#[test]
fn the_operator_may_give_a_holder_up() {
    let mut world = under_way(|_| {});
    world.call(2, true);
    turns(&mut world, 20);
    let ledger = world.ledger.as_mut().unwrap();
    assert!(!ledger.give_up_holder(9, world.now) && ledger.give_up_holder(3, world.now));
    assert_eq!(world.progress().round, 0);
    world.finish_exact();
}

#[test]
fn a_stale_copy_of_a_folder_is_refused_and_evicts_nobody() {
    let mut world = under_way(|_| {});
    let folder = world.machines[0].folder.clone();
    world.run_until("a later round", |world| world.progress().round == ROUND + 2);
    world.machines.push(Machine { folder, threads: 1, process: None });
    world.launch(3);
    let refusals: Vec<_> = (0..4).flat_map(|_| world.turn()).collect();
    assert!(matches!(&refusals[..], [Refusal::TurnedAway(reason)] if reason.contains("is a copy")), "{refusals:?}");
    assert!(world.machines[0].process.is_some() && world.progress().round >= ROUND + 2);
    world.finish_exact();
}

#[test]
fn an_older_copy_of_the_ledger_halts_and_changes_nothing() {
    let mut world = under_way(|_| {});
    let older = fs::read(world.ledger_path()).unwrap();
    turns(&mut world, 3);
    (0..3).for_each(|machine| world.compute(machine));
    world.kill_server();
    let newer = fs::read(world.ledger_path()).unwrap();
    let files = |world: &World| world.machines.iter().map(|it| it.folder.files.clone()).collect::<Vec<_>>();
    let before = files(&world);

    fs::write(world.ledger_path(), older).unwrap();
    world.start_server();
    (0..9).for_each(|call| assert_eq!(world.call(call % 3, false), None));
    assert_eq!((world.wait().remedy, files(&world)), (Some(Remedy::UseNewestLedger), before));
    assert!(!states(&world).contains(&WorkerState::SetAside));

    world.kill_server();
    fs::write(world.ledger_path(), newer).unwrap();
    world.start_server();
    world.finish_exact();
    assert_eq!(world.problems(), "");
}

#[test]
fn a_file_that_is_missing_after_a_restart_is_named_at_once_and_costs_one_level() {
    let mut world = under_way(|_| {});
    world.machines.iter_mut().for_each(|machine| machine.process = None);
    let files = &mut world.machines[1].folder.files;
    let lost = *files.keys().find(|name| name.round == ROUND - 1).unwrap();
    files.remove(&lost);
    world.start_server();
    (0..3).for_each(|machine| world.launch(machine));
    turns(&mut world, 1);
    assert!(world.problems().contains(&format!("{lost} any more, so the sweep goes back to depth {}", ROUND - 1)));
    world.finish_exact();
}

#[test]
fn a_damaged_file_costs_one_level_unless_none_is_kept() {
    for (keep, depth) in [(Keep::Auto, ROUND - 1), (Keep::Nothing, 0)] {
        let mut world = under_way(|world| world.keep = keep);
        let sources = world.machines[1].folder.files.iter_mut().filter(|(name, _)| name.round == ROUND - 1);
        *sources.max_by_key(|(name, _)| name.file).unwrap().1 = false;
        world.run_until("the way back", |world| world.problems().contains(&format!("goes back to depth {depth}")));
        assert!(world.problems().contains("is damaged on worker 2"), "{}", world.problems());
        world.finish_exact();
    }
}

#[test]
fn an_emptied_folder_is_called_that_however_often_it_happens() {
    let mut world = under_way(|_| {});
    for _ in 0..6 {
        world.machines[1].folder.files.clear();
        world.run_until("the way back", |world| world.progress().round < ROUND);
        assert!(world.problems().contains("has been emptied") && !world.problems().contains("damaged"));
        world.run_until("the round", |world| world.progress().round == ROUND);
    }
    world.finish_exact();
}

#[test]
fn a_job_whose_workers_all_drain_asks_for_another() {
    let mut world = under_way(|_| {});
    world.machines.iter_mut().flat_map(|machine| &mut machine.process).for_each(|it| it.storage.draining = true);
    turns(&mut world, 10);
    assert_eq!((world.wait().remedy, states(&world)), (Some(Remedy::StartWorker), vec![WorkerState::Draining; 3]));
    let progress = world.progress();
    assert_eq!((progress.job_time_left, progress.sweep.unwrap().bytes_per_second), (None, Some(0.0)));

    world.machines.push(Machine { folder: Default::default(), threads: 1, process: None });
    world.machines[3].folder.id = 3;
    world.launch(3);
    world.finish_exact();
    assert!(world.computed <= u64::from(10 * UNITS));
}

#[test]
fn homes_are_weighted_by_threads() {
    let mut world = World::new(Chain::new(3, 60), Mode::Held, 2);
    world.machines[0].threads = 29;
    world.start_server();
    (0..2).for_each(|machine| world.launch(machine));
    world.run_until("a round with both homes", |world| world.progress().round == 1);
    turns(&mut world, 1);
    let first_unit = |machine: &Machine| {
        machine.process.as_ref().unwrap().tasks.keys().filter(|unit| unit.round == 1).map(|unit| unit.index).min()
    };
    let starts = [0, 1].map(|machine| first_unit(&world.machines[machine]));
    assert!(matches!(starts, [Some(0), Some(57..)]), "{starts:?}");
}

#[test]
fn a_partition_between_two_workers_is_named_and_uses_up_no_attempts() {
    let mut world = under_way(|_| {});
    // The first machine's files are hidden from the others, but not from the server or from itself.
    for _ in 0..200 {
        world.pass(Duration::from_secs(1));
        let first = world.machines[0].process.take();
        (1..3).for_each(|machine| world.compute(machine));
        world.machines[0].process = first;
        (0..3).for_each(|machine| assert_eq!(world.call(machine, false), None));
        if world.problems().contains("cannot fetch from worker 1") {
            assert_eq!(world.progress().units_abandoned, 0);
            return world.finish_exact();
        }
    }
    panic!("the partition is not reported: {}", world.problems());
}
