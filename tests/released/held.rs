//! Sweeps whose levels a release's workers held in scratch folders, with today's server and today's workers.

use crate::SECOND;
use crate::common::background::Process;
use crate::common::{Run, Sandbox};
use crate::unpacked::{assert_exact, assert_resumes, results, unpack};

const LEDGER: &str = "ledger.db";
const COPIES: &str = "--store store --copy-every 0s";

/// Serves the ledger's own job to its end, with a worker on each of these scratch folders.
fn finish(sandbox: &Sandbox, serving: &str, folders: &[&str], working: &str) -> Run {
    let start = |name, arguments: String| {
        Process::start(sandbox, name, sandbox.command(&format!("{arguments} --address-file address")))
    };
    let serve = format!("serve --state {LEDGER} --listen 127.0.0.1:0 --audit none --exit-when-done --format tsv");
    let server = start("server", format!("{serve} {serving}"));
    let work = format!("work --threads 1 --memory 1GiB --peer-listen 127.0.0.1:0 {working}");
    let workers: Vec<_> = folders.iter().map(|name| start(name, format!("{work} --scratch {name}"))).collect();
    workers.into_iter().for_each(|worker| drop(worker.finish().succeeded()));
    server.finish().succeeded()
}

#[test]
fn workers_go_on_with_the_released_scratch_folders() {
    for (name, serving, working) in
        [("held-plain", "", ""), ("held-packed", "--compress zstd", ""), ("held-copies", COPIES, "--store store")]
    {
        let (sandbox, _) = unpack(SECOND, name);
        let run = assert_resumes(&sandbox, LEDGER, || finish(&sandbox, serving, &["a", "b"], working));
        assert_exact(&sandbox, &run);
    }
}

#[test]
fn without_the_scratch_folders_a_job_goes_on_from_the_released_copies() {
    let (sandbox, _) = unpack(SECOND, "held-copies");
    let mut closed = results(&sandbox, LEDGER, true);
    let open_round = closed.last().unwrap().0;
    closed.retain(|&(round, _)| round < open_round);

    let run = finish(&sandbox, &format!("{COPIES} --holder-timeout 1s"), &["new"], "--store store");
    assert_exact(&sandbox, &run);
    assert!(results(&sandbox, LEDGER, true).is_superset(&closed), "the release's results were dropped");
    assert_eq!(results(&sandbox, LEDGER, false).first().unwrap().0, open_round);
}

#[test]
fn a_finished_ledger_gives_its_table_with_no_worker() {
    let (sandbox, _) = unpack(SECOND, "held-finished");
    let before = results(&sandbox, LEDGER, true);
    assert_exact(&sandbox, &sandbox.run(&format!("merge {LEDGER} --format tsv")).succeeded());
    assert_exact(&sandbox, &finish(&sandbox, "", &[], ""));
    assert_eq!(results(&sandbox, LEDGER, true), before);
}
