//! Counts that the release left unfinished go on from where they were, and end in the plain search's table.

use std::collections::BTreeSet;
use std::process::Command;

use crate::common::background::Served;
use crate::common::{Run, Sandbox};
use crate::{fixture, read};

const STORE_LEDGER: &str = "store/ledger.sqlite";

/// A fixture's folder, and its job's arguments.
fn unpack(name: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let archive = fixture(&format!("{name}.tar.gz"));
    Run::of(Command::new("tar").arg("-xzmf").arg(archive).current_dir(sandbox.path(""))).succeeded();
    let job = read(sandbox.path("job"));
    (sandbox, job)
}

/// The round and unit of each result, from the release's host or from any other.
fn results(sandbox: &Sandbox, ledger: &str, by_release: bool) -> BTreeSet<(u32, u32)> {
    const QUERY: &str = "SELECT round, unit FROM results JOIN workers ON workers.id = worker
                         WHERE set_aside IS NULL AND (host = 'released') = ?1";
    let connection = rusqlite::Connection::open(sandbox.path(ledger)).unwrap();
    let mut query = connection.prepare(QUERY).unwrap();
    query.query_map([by_release], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_resumes(sandbox: &Sandbox, ledger: &str, finish: impl FnOnce() -> Run) -> Run {
    let before = results(sandbox, ledger, true);
    let run = finish().succeeded();
    let added = results(sandbox, ledger, false);
    assert_eq!(results(sandbox, ledger, true), before, "the release's results were dropped");
    assert!(added.is_disjoint(&before), "the release's units were done again");
    assert_eq!(added.first().unwrap().0, before.last().unwrap().0, "both must have worked in one round");
    run
}

#[track_caller]
fn assert_exact(sandbox: &Sandbox, run: &Run) {
    assert_eq!(crate::outputs::tsv_faults("table", &read(sandbox.path("table.tsv")), &run.stdout), [""; 0]);
}

fn count(name: &str, ledger: &str, place: &str) {
    let (sandbox, job) = unpack(name);
    let run = assert_resumes(&sandbox, ledger, || sandbox.run(&format!("count {job} {place} --format tsv")));
    assert_exact(&sandbox, &run);
}

fn serve(name: &str, ledger: &str, store: &str) {
    let (sandbox, job) = unpack(name);
    let run = assert_resumes(&sandbox, ledger, || {
        let mut served = Served::start(&sandbox, &format!("{job} --state {ledger} {store} --audit none --format tsv"));
        served.work(store);
        served.stop()
    });
    assert_exact(&sandbox, &run);
}

#[test]
fn a_scatter_ledger_resumes() {
    count("scatter", "ledger.db", "--state ledger.db");
}

#[test]
fn a_finished_shard_merges_with_a_resumed_one_and_a_new_one() {
    let (sandbox, job) = unpack("scatter");
    let shard = |index| sandbox.run(&format!("count {job} --shard {index}/3 --state shard-{index}.db"));
    assert_resumes(&sandbox, "shard-1.db", || shard(1));
    shard(2).succeeded();
    assert_exact(&sandbox, &sandbox.run("merge shard-0.db shard-1.db shard-2.db --format tsv").succeeded());
}

#[test]
fn small_stores_resume_in_every_metric() {
    for name in ["3x3-mtm", "3x3-stm", "3x3-hmm", "5x2-mtm", "2x4-stm", "4x3-hmm"] {
        count(&format!("sweep-{name}"), STORE_LEDGER, "--store store");
    }
}

#[test]
fn stores_of_full_size_blocks_resume() {
    for name in ["sweep-7x2-stm", "sweep-4x4-mtm"] {
        count(name, STORE_LEDGER, "--store store");
    }
}

#[test]
fn a_server_resumes_a_ledger_and_a_store() {
    serve("scatter", "ledger.db", "");
    serve("sweep-3x3-mtm", STORE_LEDGER, "--store store");
}

/// A unit's digest covers every byte of its files, so equal digests mean that each build reads the other's matrices.
#[test]
fn full_size_matrices_have_the_released_digests() {
    for name in ["dense-stm", "dense-mtm"] {
        let (sandbox, job) = unpack(name);
        assert_exact(
            &sandbox,
            &sandbox.run(&format!("count {job} --store store --keep none --format tsv")).succeeded(),
        );
        let ledger = rusqlite::Connection::open(sandbox.path(STORE_LEDGER)).unwrap();
        let mut query =
            ledger.prepare("SELECT concat_ws(' ', round, unit, digest) FROM counted ORDER BY round, unit").unwrap();
        let today: Vec<String> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        assert_eq!(today, read(sandbox.path("digests")).lines().collect::<Vec<_>>());
    }
}
