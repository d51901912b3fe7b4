//! Counts that a release left unfinished go on from where they were, and end in the plain search's table.

#[cfg(unix)]
use crate::common::background::Served;
use crate::unpacked::{assert_exact, assert_resumes, results, unpack};
use crate::{FIRST, SECOND, read};

const STORE_LEDGER: &str = "store/ledger.sqlite";

fn count(release: &str, name: &str, ledger: &str, place: &str) {
    let (sandbox, job) = unpack(release, name);
    let run = assert_resumes(&sandbox, ledger, || sandbox.run(&format!("count {job} {place} --format tsv")));
    assert_exact(&sandbox, &run);
}

#[cfg(unix)]
fn serve(release: &str, name: &str, ledger: &str, store: &str) {
    let (sandbox, job) = unpack(release, name);
    let run = assert_resumes(&sandbox, ledger, || {
        let mut served = Served::start(&sandbox, &format!("{job} --state {ledger} {store} --audit none --format tsv"));
        served.work(store);
        served.stop()
    });
    assert_exact(&sandbox, &run);
}

#[test]
fn a_scatter_ledger_resumes() {
    count(FIRST, "scatter", "ledger.db", "--state ledger.db");
}

#[test]
fn a_finished_shard_merges_with_a_resumed_one_and_a_new_one() {
    let (sandbox, job) = unpack(FIRST, "scatter");
    let shard = |index| sandbox.run(&format!("count {job} --shard {index}/3 --state shard-{index}.db"));
    assert_resumes(&sandbox, "shard-1.db", || shard(1));
    shard(2).succeeded();
    assert_exact(&sandbox, &sandbox.run("merge shard-0.db shard-1.db shard-2.db --format tsv").succeeded());
}

#[test]
fn small_stores_resume_in_every_metric() {
    for name in ["3x3-mtm", "3x3-stm", "3x3-hmm", "5x2-mtm", "2x4-stm", "4x3-hmm"] {
        count(FIRST, &format!("sweep-{name}"), STORE_LEDGER, "--store store");
    }
}

#[test]
fn stores_of_full_size_blocks_resume() {
    for name in ["sweep-7x2-stm", "sweep-4x4-mtm"] {
        count(FIRST, name, STORE_LEDGER, "--store store");
    }
}

#[test]
fn packed_stores_resume_in_every_metric() {
    for name in ["4x3-mtm-lz4", "4x3-hmm-zstd", "3x3-stm-lz4", "7x2-mtm-zstd"] {
        count(SECOND, &format!("packed-{name}"), STORE_LEDGER, "--store store");
    }
}

#[test]
fn a_store_of_full_size_blocks_that_the_mirror_pairs_resumes() {
    count(SECOND, "paired-4x4-stm", STORE_LEDGER, "--store store");
}

#[test]
fn a_count_that_was_killed_goes_on_from_its_last_saved_level() {
    let (sandbox, job) = unpack(SECOND, "unsaved");
    // The killed count still owns its ledger, and its heartbeat must look old whatever this machine's clock says.
    let ledger = rusqlite::Connection::open(sandbox.path(STORE_LEDGER)).unwrap();
    ledger.execute("UPDATE job SET heartbeat = 0", []).unwrap();
    let note = read(sandbox.path("store/unsaved.txt"));
    let first_unsaved: u32 = note.lines().nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let mut saved = results(&sandbox, STORE_LEDGER, true);
    assert!(!saved.split_off(&(first_unsaved, 0)).is_empty() && !saved.is_empty());

    let run = sandbox.run(&format!("count {job} --store store --format tsv")).succeeded();
    assert_exact(&sandbox, &run);
    assert!(!run.stderr.contains("damaged"), "{run:#?}");
    assert_eq!(results(&sandbox, STORE_LEDGER, true), saved);
    assert_eq!(results(&sandbox, STORE_LEDGER, false).first(), Some(&(first_unsaved, 0)));
}

#[test]
fn sift_ledgers_resume() {
    for name in ["sift-stm", "sift-mtm"] {
        count(SECOND, name, "ledger.db", "--state ledger.db");
    }
}

#[test]
#[cfg(unix)]
fn sift_units_of_positions_are_served_and_kept_apart_from_those_of_classes() {
    serve(SECOND, "sift-stm", "ledger.db", "");
    let (sandbox, job) = unpack(SECOND, "sift-stm");
    for state in ["ledger.db", "new.db"] {
        sandbox.run(&format!("count {job} --state {state}")).succeeded();
    }
    let verdict = sandbox.run("verify ledger.db --against new.db").succeeded().stdout;
    assert!(verdict.contains("agrees") && !verdict.contains("unit by unit"), "{verdict}");
    assert!(sandbox.run("merge ledger.db new.db").stderr.contains("mixed units"));
}

#[test]
#[cfg(unix)]
fn a_server_resumes_a_ledger_and_a_store() {
    serve(FIRST, "scatter", "ledger.db", "");
    serve(FIRST, "sweep-3x3-mtm", STORE_LEDGER, "--store store");
}

/// The release's first results are audited by today's program, whose digests differ.
#[test]
fn an_audit_or_a_comparison_across_layouts_goes_by_the_tallies_and_says_so() {
    let (sandbox, job) = unpack(SECOND, "packed-4x3-mtm-lz4");
    sandbox.run(&format!("count {job} --store fresh")).succeeded();
    let compared = sandbox.run(&format!("verify {STORE_LEDGER} --against fresh/ledger.sqlite"));
    assert!(compared.stdout.contains("agree unit by unit") && compared.stdout.contains("two layouts"), "{compared:#?}");

    let run = sandbox.run(&format!("count {job} --store store --audit all --compress lz4 --format tsv")).succeeded();
    assert_exact(&sandbox, &run);
    assert!(run.stderr.contains("only its tallies were compared") && !run.stderr.contains("disputed"), "{run:#?}");
    assert!(!results(&sandbox, STORE_LEDGER, false).is_disjoint(&results(&sandbox, STORE_LEDGER, true)));
    assert_exact(&sandbox, &sandbox.run(&format!("merge {STORE_LEDGER} --format tsv")).succeeded());
    assert!(read(sandbox.path("store/store.txt")).starts_with("fifteen sweep store, version 3\n"));
}

/// These jobs are deep enough for matrices of full size.
#[test]
fn matrices_give_the_released_tables() {
    for (release, name) in [(FIRST, "dense-stm"), (FIRST, "dense-mtm"), (SECOND, "dense-3x3-stm")] {
        let (sandbox, job) = unpack(release, name);
        let run = sandbox.run(&format!("count {job} --store store --keep none --format tsv"));
        assert_exact(&sandbox, &run.succeeded());
    }
}
