//! `count` with the sweep engine, as a user runs it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

use fifteen_shared::{Metric, Puzzle};
use serde_json::Value;

use crate::common::Sandbox;

pub const AGREES: &str = "agrees with the published table";

pub fn levels(sandbox: &Sandbox, depth: u32) -> Vec<PathBuf> {
    let paths = fs::read_dir(sandbox.path("store")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(&format!("{depth:03}-"))).collect()
}

#[test]
fn a_plain_count_sweeps_when_that_is_better_and_says_so() {
    let sandbox = Sandbox::new();
    let whole = sandbox.run("count --board 4x3 --antipodes last.txt --from-depth 32 --format tsv").succeeded();
    assert!(whole.stdout.contains(AGREES) && whole.stdout.contains("the diameter is 33"));
    assert_eq!(
        fs::read_to_string(sandbox.path("last.txt")).unwrap().lines().filter(|line| !line.starts_with('#')).count(),
        5 + 204
    );
    for (arguments, engine) in [("--depth 17", "sweep"), ("--depth 8", "scatter")] {
        let run = sandbox.run(&format!("count --board 4x3 {arguments}")).succeeded();
        assert!(run.stderr.contains(&format!("{engine} engine")) && run.stdout.contains(AGREES), "{run:#?}");
    }
}

#[test]
fn both_columns_equal_scatters() {
    let sandbox = Sandbox::new();
    for job in ["--depth 8", "--metric stm --blank 5 --depth 9 --fixed 0,2,5", "--board 5x3 --metric hmm --depth 3"] {
        let [sweep, scatter] = ["sweep", "scatter"]
            .map(|engine| sandbox.run(&format!("count {job} --engine {engine} --format tsv")).succeeded());
        assert_eq!(sweep.data(), scatter.data(), "{job}");
    }
}

#[test]
fn a_greater_depth_continues_a_store_and_a_lesser_reads_it() {
    let sandbox = Sandbox::new();
    let count =
        |depth: u32| sandbox.run(&format!("count --board 4x3 --store store --depth {depth} --format tsv")).succeeded();
    let first = count(5);
    let deeper = count(8);
    assert!(deeper.stdout.contains(&format!("depths 0 to 8: {AGREES}")));
    assert!(deeper.stderr.contains("depth 6:") && !deeper.stderr.contains("depth 5:"), "{deeper:#?}");
    assert_eq!(count(5).data(), first.data());
    assert!(deeper.stderr.contains("% of the job done"), "{deeper:#?}");
    assert!(!count(9).stderr.contains("depth 8:"));
}

#[test]
fn a_killed_count_resumes() {
    let sandbox = Sandbox::new();
    let count = "count --board 4x3 --metric stm --depth 24 --store store --keep none";
    for phrase in ["depth 10:", "depth 17:"] {
        let mut child = sandbox.command(count).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stderr.take().unwrap()).lines().find(|line| line.as_ref().unwrap().contains(phrase));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let run = sandbox.run(count).succeeded();
    assert!(run.stderr.contains("resuming") && !run.stderr.contains("depth 16:") && run.stdout.contains(AGREES));
    assert!(levels(&sandbox, 23).is_empty() && !levels(&sandbox, 24).is_empty());
}

#[test]
fn a_damaged_or_deleted_file_is_named_and_never_counted() {
    for (keep, is_deleted) in [("auto", false), ("none", false), ("auto", true), ("none", true)] {
        let sandbox = Sandbox::new();
        let count = |depth: u32| sandbox.run(&format!("count --board 4x3 --store store --keep {keep} --depth {depth}"));
        count(6).succeeded();
        let path = levels(&sandbox, 6).remove(0);
        let mut bytes = fs::read(&path).unwrap();
        bytes[5000] ^= 4;
        if is_deleted { fs::remove_file(&path) } else { fs::write(&path, bytes) }.unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        if keep == "auto" {
            let run = count(8).succeeded();
            assert!(run.stderr.contains(name) && run.stderr.contains("goes back") && run.stdout.contains(AGREES));
        } else {
            assert_eq!(count(8).failed(1, &[name, "damaged", "depth 7"]).stdout, "");
        }
    }
}

#[test]
fn a_store_serves_one_job_and_one_ledger() {
    let sandbox = Sandbox::new();
    sandbox.run("count --board 4x3 --depth 3 --store store --state first.db").succeeded();
    let files = levels(&sandbox, 3);
    sandbox.run("count --board 4x3 --metric stm --depth 3 --store store").failed(2, &["store", "another job"]);
    sandbox.run("count --board 4x3 --depth 3 --store store --state second.db").failed(2, &["another ledger"]);
    sandbox.run("count --board 4x3 --depth 4 --store other --state first.db").failed(2, &["not this ledger's store"]);
    sandbox.run("count --board 4x3 --depth 4 --state first.db").failed(2, &["--store"]);
    assert!(!sandbox.path("second.db").exists() && levels(&sandbox, 3) == files);

    let label = fs::read_to_string(sandbox.path("store/store.txt")).unwrap();
    sandbox.write("store/store.txt", label.replace("version 3", "version 9"));
    sandbox.run("count --board 4x3 --depth 4 --store store --state first.db").failed(2, &["version 9"]);
}

#[test]
fn a_second_run_confirms_a_sweep_unit_by_unit() {
    let sandbox = Sandbox::new();
    sandbox.run("count --board 3x2 --metric hmm --store one --kernel plain").succeeded();
    sandbox.run("count --board 3x2 --metric hmm --store two --audit all").succeeded();
    let run = sandbox.run("verify one/ledger.sqlite --against two/ledger.sqlite").succeeded();
    assert!(run.stdout.contains("agree unit by unit"), "{run:#?}");
}

#[test]
fn what_cannot_fit_or_be_written_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    for (arguments, phrases) in [
        ("--board 7x2 --engine sweep --memory 1GiB", &["memory", "--store DIR"][..]),
        ("--board 7x2 --store store --memory 100MiB", &["--memory", "MiB or more"]),
        ("--board 4x3 --store file/store", &["file/store"]),
        ("--board 4x3 --store gs://bucket/x", &["URL"]),
        ("--board 4x3 --store store --device gpu", &["CPU"]),
        ("--board 4x3 --store store --shard 0/2", &["no shards"]),
        ("--board 4x3 --antipodes a.txt --depth 9", &["--depth"]),
        ("--board 4x3 --antipodes a.txt --engine scatter", &["--engine sweep"]),
        ("--board 4x3 --antipodes nowhere/a.txt", &["nowhere/a.txt"]),
        ("--board 4x3 --from-depth 3", &["--antipodes"]),
        ("--board 4x3 --metric stm --hmm-tables tables", &["--metric mtm"]),
    ] {
        sandbox.run(&format!("count {arguments}")).failed(2, phrases);
    }
    // No machine that runs these tests is expected to have room for this.
    if fifteen_machine::host::free_disk(&sandbox.path("")).unwrap() < 500 << 30 {
        sandbox.run("count --blank 1 --store store --memory 2GiB").failed(2, &["of disk", "--depth"]);
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn the_antipodes_come_from_a_finished_store_deepest_first() {
    let sandbox = Sandbox::new();
    let count = "count --board 3x2 --metric stm --store store --antipodes last.txt";
    let mut expected: Vec<_> = fifteen_cosets::levels(Puzzle::standard("3x2".parse().unwrap()), Metric::Stm).collect();
    expected.iter_mut().for_each(|level| level.sort());
    for (arguments, from_depth) in [("", 21), ("--from-depth 19", 19)] {
        sandbox.run(&format!("{count} {arguments}")).succeeded();
        let lines = (from_depth..expected.len()).rev().flat_map(|depth| {
            let heading = (!arguments.is_empty()).then(|| format!("# depth {depth}\n"));
            heading.into_iter().chain(expected[depth].iter().map(|position| format!("{position}\n")))
        });
        assert_eq!(fs::read_to_string(sandbox.path("last.txt")).unwrap(), lines.collect::<String>());
    }
    sandbox.run(&format!("{count} --from-depth 22")).failed(2, &["the diameter is 21", "0 to 21"]);
}

#[test]
fn the_hmm_tables_of_a_multi_tile_sweep_equal_hmm_counts() {
    let sandbox = Sandbox::new();
    sandbox.run("count --board 4x2 --blank 1 --hmm-tables tables").succeeded();
    for (file, job) in [("4x2-hmm-blank-1", "--board 4x2 --blank 1"), ("2x4-hmm-blank-2", "--board 2x4 --blank 2")] {
        let table = fs::read_to_string(sandbox.path(&format!("tables/{file}.tsv"))).unwrap();
        let counted = sandbox.run(&format!("count {job} --metric hmm --engine bfs --format tsv")).succeeded();
        assert_eq!(table.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(), counted.data());
    }
}

#[test]
fn an_estimate_forecasts_what_a_run_then_writes_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.run("count --board 4x3 --store store --estimate --format json").succeeded();
    let estimate: Value = serde_json::from_str(&run.stdout).unwrap();
    let figure = |key: &str| estimate[key].as_f64().unwrap();
    assert!(figure("seconds") > 0.0 && figure("write_bytes_per_second") > 0.0);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);

    sandbox.run("count --board 4x3 --store store --keep none --quiet").succeeded();
    let ledger = rusqlite::Connection::open(sandbox.path("store/ledger.sqlite")).unwrap();
    let sum = "SELECT total(value ->> 'bytes') FROM results, json_each(stored)";
    let written: f64 = ledger.query_one(sum, [], |row| row.get(0)).unwrap();
    assert!((0.75..1.25).contains(&(figure("written_bytes") / written)), "{estimate} against {written}");
}

/// The name and content of each file of the sandbox and of its store.
fn snapshot(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = ["", "store"].into_iter().flat_map(|folder| fs::read_dir(sandbox.path(folder)).unwrap());
    entries.map(|entry| entry.unwrap().path()).map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[test]
fn an_older_copy_of_the_ledger_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let count = |state: &str, depth: u32| {
        sandbox.run(&format!("count --board 4x3 --store store --state {state} --depth {depth}"))
    };
    count("real.db", 4).succeeded();
    fs::copy(sandbox.path("real.db"), sandbox.path("early.db")).unwrap();
    count("real.db", 7).succeeded();
    // This one differs only by a result of the same round, so only the mark tells.
    fs::copy(sandbox.path("real.db"), sandbox.path("late.db")).unwrap();
    let forget = "DELETE FROM results WHERE id = (SELECT max(id) FROM results)";
    rusqlite::Connection::open(sandbox.path("late.db")).unwrap().execute(forget, []).unwrap();
    let assert_refused = |state| {
        let before = snapshot(&sandbox);
        count(state, 9).failed(2, &["older copy", "--state"]);
        assert!(snapshot(&sandbox) == before);
    };
    assert_refused("late.db");
    assert_refused("early.db");
    // A store may have no mark.
    fs::remove_file(sandbox.path("store/newest.txt")).unwrap();
    assert_refused("early.db");
    assert!(count("real.db", 9).succeeded().stdout.contains(AGREES));
}

#[test]
fn a_refusal_or_a_lesser_depth_leaves_the_ledgers_job_alone() {
    let sandbox = Sandbox::new();
    let count = |arguments: &str| sandbox.run(&format!("count --board 4x3 --state real.db --format tsv {arguments}"));
    let table = count("--depth 6 --store store").succeeded();
    let before = snapshot(&sandbox);
    count("--depth 9 --store typo").failed(2, &["not this ledger's store"]);
    assert!(snapshot(&sandbox) == before);
    count("--depth 3 --store store").succeeded();
    assert_eq!(sandbox.run("merge real.db --format tsv").succeeded().data(), table.data());

    // In mid-round, the lesser depth is read off and nothing is computed.
    let ledger = rusqlite::Connection::open(sandbox.path("real.db")).unwrap();
    ledger.execute("DELETE FROM results WHERE round = 6 AND unit > 3", []).unwrap();
    fs::remove_file(sandbox.path("store/newest.txt")).unwrap();
    let lesser = count("--depth 5 --store store").succeeded();
    assert!(!lesser.stderr.contains("sweep engine") && lesser.data() == table.data()[..7], "{lesser:#?}");
    sandbox.run("merge real.db").failed(2, &["not finished", "round 6"]);
}

#[test]
fn a_label_left_by_a_start_that_failed_does_not_bar_its_folder() {
    let sandbox = Sandbox::new();
    sandbox.run("count --board 4x3 --depth 2 --store first").succeeded();
    fs::create_dir(sandbox.path("store")).unwrap();
    fs::copy(sandbox.path("first/store.txt"), sandbox.path("store/store.txt")).unwrap();
    for _ in 0..2 {
        assert!(sandbox.run("count --board 4x3 --depth 2 --store store").succeeded().stdout.contains(AGREES));
    }
}

#[test]
fn a_damaged_level_is_built_again_for_the_antipodes() {
    let sandbox = Sandbox::new();
    let count = "count --board 3x3 --store store --antipodes last.txt --from-depth 20";
    sandbox.run(count).succeeded();
    let antipodes = fs::read(sandbox.path("last.txt")).unwrap();
    let ledger = rusqlite::Connection::open(sandbox.path("store/ledger.sqlite")).unwrap();
    let forget_antipodes = || ledger.execute("DELETE FROM antipodes", []).unwrap();
    forget_antipodes();
    fs::write(levels(&sandbox, 18).remove(0), "spoilt").unwrap();
    assert!(sandbox.run(count).succeeded().stderr.contains("goes back to depth 18"));
    assert_eq!(fs::read(sandbox.path("last.txt")).unwrap(), antipodes);

    (0..=18).flat_map(|depth| levels(&sandbox, depth)).for_each(|path| fs::remove_file(path).unwrap());
    sandbox.run(count).succeeded();
    forget_antipodes();
    sandbox.run(count).failed(1, &["is missing", "restore the file", "new --store"]);
}
