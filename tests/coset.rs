//! `fifteen coset`, as a user runs it.

mod common;

use common::{Run, Sandbox};
use fifteen_notation::published::Published;
use fifteen_shared::{Column, Engine, Job, Metric, Puzzle};
use serde_json::Value;

fn coset(sandbox: &Sandbox, pattern: &str, options: &str) -> Run {
    Run::of(sandbox.command(&format!("coset {options}")).arg(pattern))
}

fn json(run: Run) -> Value {
    serde_json::from_str(&run.succeeded().stdout).unwrap()
}

fn counts(report: &Value) -> Vec<u64> {
    report["counts"].as_array().unwrap().iter().map(|row| row["positions"].as_u64().unwrap()).collect()
}

fn published(board: &str, metric: Metric) -> Vec<u64> {
    let job = Job::new(Puzzle::standard(board.parse().unwrap()), metric, None, None, Engine::Scatter).unwrap();
    Published::find(&job, Column::Positions).unwrap().counts
}

#[test]
fn the_cosets_add_up_to_the_published_table() {
    let sandbox = Sandbox::new();
    for (board, cells, metric, depth) in
        [("3x3", 9, Metric::Stm, 31), ("5x2", 10, Metric::Mtm, 36), ("4x3", 12, Metric::Mtm, 14)]
    {
        let mut sums = vec![0; depth + 1];
        for index in 0..cells {
            let options = format!("--board {board} --metric {metric} --fixed 0 --index {index} --depth {depth}");
            let found = counts(&json(sandbox.run(&format!("coset {options} --format json"))));
            sums.iter_mut().zip(found).for_each(|(sum, count)| *sum += count);
        }
        assert_eq!(sums, published(board, metric)[..=depth], "{board}");
    }
}

#[test]
fn a_pattern_and_its_index_are_the_same_coset_and_its_deepest_members_are_that_deep() {
    let sandbox = Sandbox::new();
    let pattern = "* 3 * */* * 0 */2 * * 1";
    let report = json(coset(&sandbox, pattern, "--deepest --format json"));
    let found = counts(&report);
    assert_eq!((found.iter().sum::<u64>(), &report["complete"]), (20_160, &true.into()));

    let by_index = sandbox.run(&format!("coset --board 4x3 --index {} --format tsv", report["index"])).succeeded();
    let rows = found.iter().enumerate().map(|(depth, count)| format!("{depth}\t{count}"));
    assert_eq!(by_index.data(), ["depth\tpositions".to_owned()].into_iter().chain(rows).collect::<Vec<_>>());
    assert!(by_index.stdout.contains(pattern));

    let deepest: Vec<&str> = report["deepest"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    assert_eq!(Some(&(deepest.len() as u64)), found.last());
    sandbox.write("deepest.txt", deepest.join("\n"));
    let solved = json(sandbox.run("solve --file deepest.txt --format json"));
    assert!(solved["solutions"].as_array().unwrap().iter().all(|solution| solution["length"] == found.len() - 1));

    let limit = found.len() - 2;
    let stopped = json(coset(&sandbox, pattern, &format!("--depth {limit} --format json")));
    assert_eq!((&counts(&stopped)[..], &stopped["complete"]), (&found[..=limit], &false.into()));
}

#[test]
fn a_depth_that_reaches_no_member_gives_zeros() {
    let run = coset(&Sandbox::new(), "0 * * 1/* * * */* * * */* * * *", "--depth 2 --format tsv").succeeded();
    assert_eq!(run.data(), ["depth\tpositions", "0\t0", "1\t0", "2\t0"]);
}

#[test]
fn a_sample_agrees_with_the_published_table_and_repeats_with_its_seed() {
    let sandbox = Sandbox::new();
    let sample = |options: &str| json(sandbox.run(&format!("coset --board 5x2 --format json {options}")));
    let report = sample("--sample 40 --seed 7");
    let mut judged = 0;
    for (row, truth) in report["counts"].as_array().unwrap().iter().zip(published("5x2", Metric::Mtm)) {
        assert_eq!(row["published"], truth);
        if truth > 20_000 {
            let (estimate, error) = (row["positions"].as_u64().unwrap(), row["standard_error"].as_u64().unwrap());
            assert!(estimate.abs_diff(truth) <= 3 * error && error < truth / 3, "{row}");
            judged += 1;
        }
    }
    assert!(judged > 10 && report["checks"][1].as_str().unwrap().starts_with("At all"), "{report}");
    let first = report["indices"].as_array().unwrap()[..3].to_vec();
    assert_eq!(sample("--sample 3 --seed 7 --threads 1")["indices"], Value::from(first.clone()));
    assert_ne!(sample("--sample 3 --seed 8")["indices"], Value::from(first));
}

#[test]
fn bad_input_is_refused_before_any_table_is_built() {
    let sandbox = Sandbox::new();
    sandbox.run("coset --fixed stannic --index 0").failed(2, &["3,113,510,400 members", "roughly", "--depth"]);
    sandbox.run("coset --index 518918400").failed(2, &["518918399"]);
    sandbox.run("coset").failed(2, &["PATTERN"]);
    sandbox.run("coset --index 1 --sample 2").failed(2, &["--sample"]);
    sandbox.run("coset --index 1 --depth 256").failed(2, &["255"]);
    sandbox.run("coset --index 1 --memory 1MiB").failed(2, &["try --memory"]);
    coset(&sandbox, "1 2 3/* * */* * *", "").failed(2, &["blank"]);
    coset(&sandbox, "1 1 3/* * */* * 0", "").failed(2, &["tile 1 is repeated"]);
    coset(&sandbox, "1 2 3/* * */* * 0", "--fixed 0,1").failed(2, &["leave out --fixed"]);
    assert!(!sandbox.path("cache").exists());
}
