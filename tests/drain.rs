//! A cluster that needs no signal, and so runs on every system: a file in a worker's scratch folder drains it.

mod common;

use std::fs;

use common::Sandbox;
use common::background::Process;

const ACCESS: &str = "--address-file address --token-file token";

fn start(sandbox: &Sandbox, name: &str, arguments: &str) -> Process {
    Process::start(sandbox, name, sandbox.command(&format!("{arguments} {ACCESS}")))
}

#[test]
fn a_file_in_its_scratch_folder_has_a_worker_hand_its_levels_over() {
    let sandbox = Sandbox::new();
    let serve = "serve --board 4x3 --depth 18 --engine sweep --state ledger.db --listen 127.0.0.1:0 --exit-when-done";
    let mut server = start(&sandbox, "server", serve);
    server.logged("listening on");
    let worker = |name: &str, room: &str| {
        start(&sandbox, name, &format!("work --threads 1 --memory 1GiB --scratch {name} --scratch-limit {room}"))
    };
    // The first two workers lack the room to finish the job, so it cannot end before the first has drained.
    let mut first = worker("first", "6MiB");
    server.logged("waits for room");
    sandbox.write("first/drain.txt", "");
    first.logged("draining");
    let heir = worker("heir", "12MiB");
    let drained = first.finish().succeeded();
    assert!(drained.stderr.contains("handed over") && !drained.stderr.contains("can read the token"), "{drained:#?}");
    assert_eq!(fs::read_dir(sandbox.path("first")).unwrap().count(), 0);

    [worker("last", "1GiB"), heir].into_iter().for_each(|worker| drop(worker.finish().succeeded()));
    let run = server.finish().succeeded();
    assert!(run.stdout.contains("agrees with the published table") && !run.stderr.contains("goes back"), "{run:#?}");
}
