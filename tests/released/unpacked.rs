//! A release's archive in a sandbox, and what must hold once today's program has finished its job.

use std::collections::BTreeSet;
use std::process::Command;

use crate::common::{Run, Sandbox};
use crate::{beside_tests, read};

/// A fixture's folder, and its job's arguments.
pub fn unpack(release: &str, name: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let archive = beside_tests(release).join(format!("{name}.tar.gz"));
    Run::of(Command::new("tar").arg("-xzmf").arg(archive).current_dir(sandbox.path(""))).succeeded();
    let job = read(sandbox.path("job"));
    (sandbox, job)
}

/// The round and unit of each result, from the release's host or from any other.
pub fn results(sandbox: &Sandbox, ledger: &str, by_release: bool) -> BTreeSet<(u32, u32)> {
    const QUERY: &str = "SELECT round, unit FROM results JOIN workers ON workers.id = worker
                         WHERE set_aside IS NULL AND (host = 'released') = ?1";
    let connection = rusqlite::Connection::open(sandbox.path(ledger)).unwrap();
    let mut query = connection.prepare(QUERY).unwrap();
    query.query_map([by_release], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_resumes(sandbox: &Sandbox, ledger: &str, finish: impl FnOnce() -> Run) -> Run {
    let before = results(sandbox, ledger, true);
    let run = finish().succeeded();
    let added = results(sandbox, ledger, false);
    assert_eq!(results(sandbox, ledger, true), before, "the release's results were dropped");
    assert!(added.is_disjoint(&before), "the release's units were done again");
    assert_eq!(added.first().unwrap().0, before.last().unwrap().0, "both must have worked in one round");
    run
}

#[track_caller]
pub fn assert_exact(sandbox: &Sandbox, run: &Run) {
    assert_eq!(crate::outputs::tsv_faults("table", &read(sandbox.path("table.tsv")), &run.stdout), [""; 0]);
}
