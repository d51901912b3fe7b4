//! `count` with a state file, shards and `merge`.

mod common;

use common::Sandbox;

const JOB: &str = "--board 3x2 --metric stm --format tsv";

fn count_shards(sandbox: &Sandbox, shards: u32) {
    for shard in 0..shards {
        sandbox.run(&format!("count {JOB} --shard {shard}/{shards} --state {shard}.db")).succeeded();
    }
}

#[test]
fn a_finished_state_file_gives_its_table_again() {
    let sandbox = Sandbox::new();
    let first = sandbox.run(&format!("count {JOB} --engine bfs --state s.db --audit 50%")).succeeded();
    assert!(first.stdout.contains("agrees") && first.stdout.contains("3 of 6 units (50.0%) were recomputed"));
    // The file decides the engine.
    let again = sandbox.run(&format!("count {JOB} --state s.db")).succeeded();
    assert!(again.stderr.contains("resuming with 6 of 6 units done"));
    let [again, first] =
        [again, first].map(|run| run.stdout.split("# command:").next().unwrap().to_owned() + &run.data().concat());
    assert_eq!(again, first);
}

#[test]
fn a_state_file_that_is_not_this_jobs_is_refused_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("count {JOB} --state s.db")).succeeded();
    let ledger = std::fs::read(sandbox.path("s.db")).unwrap();
    sandbox.write("cut.db", &ledger[..ledger.len() / 2]);
    sandbox.write("notes.txt", "my notes");
    for (file, arguments, phrase) in [
        ("s.db", "--depth 5", "another job"),
        ("s.db", "--shard 1/2", "shard 1/2"),
        ("cut.db", "", "damaged"),
        ("notes.txt", "", "not a ledger"),
    ] {
        let before = std::fs::read(sandbox.path(file)).unwrap();
        sandbox.run(&format!("count {JOB} --state {file} {arguments}")).failed(2, &[file, phrase]);
        assert_eq!(std::fs::read(sandbox.path(file)).unwrap(), before);
    }
    sandbox.run(&format!("count {JOB} --state nowhere/s.db")).failed(2, &["nowhere/s.db"]);
}

#[test]
fn a_refused_job_leaves_no_state_file() {
    let sandbox = Sandbox::new();
    sandbox.run("count --depth 30 --engine bfs --memory 64MiB --state s.db").failed(2, &["memory"]);
    let names = std::fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name != "cache").count(), 0);
}

#[test]
fn shards_merge_to_the_whole_table() {
    let sandbox = Sandbox::new();
    // There are more shards than units, so some are empty.
    count_shards(&sandbox, 7);
    let merged = sandbox.run("merge 3.db 1.db 0.db 2.db 6.db 5.db 4.db --format tsv").succeeded();
    assert!(merged.stdout.contains("agrees"));
    assert_eq!(merged.data(), sandbox.run(&format!("count {JOB}")).succeeded().data());
    let shard = sandbox.run(&format!("count {JOB} --shard 0/7 --state 0.db")).succeeded();
    assert!(shard.stdout.contains("only shard 0/7") && !shard.stdout.contains("published"));
}

#[test]
fn merge_names_gaps_overlaps_and_strangers() {
    let sandbox = Sandbox::new();
    count_shards(&sandbox, 3);
    sandbox.run(&format!("count {JOB} --shard 2/3 --state deep.db --depth 4")).succeeded();
    sandbox.run(&format!("count {JOB} --shard 1/2 --state half.db")).succeeded();
    for (files, phrases) in [
        ("0.db", &["gap", "1/3, 2/3"][..]),
        ("0.db 1.db 2.db 1.db", &["overlap", "both shard 1/3"]),
        ("0.db 1.db deep.db", &["mixed jobs", "deep.db", "--depth 4", "no ledger for shard 2/3"]),
        ("0.db 1.db 2.db half.db", &["overlap", "half.db is shard 1/2"]),
        ("0.db 1.db missing.db", &["missing.db"]),
    ] {
        assert_eq!(sandbox.run(&format!("merge {files}")).failed(2, phrases).stdout, "");
    }
}
