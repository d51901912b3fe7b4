//! A sweep across processes that share a store.

use rustix::process::Signal;

use crate::common::Sandbox;
use crate::kit::{Server, worker};

const JOB: &str = "--board 4x3 --metric stm --depth 26 --store store --lease-timeout 20s";

#[test]
fn a_sweep_is_exact_after_a_worker_and_then_the_server_are_killed() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    let [killed, survivor] =
        ["killed", "survivor"].map(|name| worker(&sandbox, name, "--address-file address --store store"));
    let status = server.status_when("depth 8", |status| status["sweep"]["depth"].as_u64() >= Some(8));
    assert!(
        status["sweep"]["stored_bytes"].as_u64() > Some(0) && status["sweep"]["bytes_per_second"].as_f64() > Some(0.0)
    );
    assert!(status["job_progress"].as_f64().is_some_and(|share| 0.0 < share && share < 1.0), "{status}");
    assert!(server.get("/metrics", None).1.contains("\nfifteen_sweep_stored_bytes "));
    killed.signal(Signal::KILL);
    server.process.signal(Signal::KILL);
    server.process.finish();

    let server = Server::start(&sandbox, JOB);
    survivor.finish().succeeded();
    server.status_when("the end of the count", |status| status["complete"] == true);
    let shown = sandbox.run(&format!("status --server {}", server.address)).succeeded();
    assert!(shown.stdout.contains("sweep engine"));
    server.process.signal(Signal::TERM);
    assert!(server.process.finish().succeeded().stdout.contains("depths 0 to 26: agrees with the published table"));
}

#[test]
fn each_worker_needs_the_servers_store() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    sandbox.run("count --board 4x3 --metric stm --depth 1 --store another").succeeded();
    for (arguments, phrase) in [
        ("", "give --store"),
        ("--store elsewhere", "not this sweep's store"),
        ("--store another", "not this sweep's store"),
    ] {
        worker(&sandbox, "lost", &format!("--server {} {arguments}", server.address)).finish().failed(2, &[phrase]);
    }
}

#[test]
fn a_worker_on_a_copy_of_the_store_is_refused_and_the_job_goes_on() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--board 4x3 --depth 6 --store store --exit-when-done");
    std::fs::create_dir(sandbox.path("copy")).unwrap();
    std::fs::copy(sandbox.path("store/store.txt"), sandbox.path("copy/store.txt")).unwrap();
    worker(&sandbox, "astray", "--address-file address --store copy").finish().failed(3, &["is a copy"]);
    worker(&sandbox, "sound", "--address-file address --store store").finish().succeeded();
    assert!(server.process.finish().succeeded().stdout.contains("depths 0 to 6: agrees with the published table"));
}

#[test]
fn a_server_has_a_damaged_level_built_again_for_the_antipodes() {
    let sandbox = Sandbox::new();
    let job = "--board 3x3 --store store --antipodes last.txt --from-depth 20";
    sandbox.run(&format!("count {job} --state ledger.db")).succeeded();
    let antipodes = std::fs::read(sandbox.path("last.txt")).unwrap();
    std::fs::remove_file(sandbox.path("last.txt")).unwrap();
    rusqlite::Connection::open(sandbox.path("ledger.db")).unwrap().execute("DELETE FROM antipodes", []).unwrap();
    let mut files = std::fs::read_dir(sandbox.path("store")).unwrap().map(|entry| entry.unwrap());
    let level = files.find(|entry| entry.file_name().to_string_lossy().starts_with("018-")).unwrap();
    std::fs::write(level.path(), "spoilt").unwrap();

    let mut server = Server::start(&sandbox, &format!("{job} --audit none --exit-when-done"));
    server.process.logged("goes back to depth 18");
    server.status_when("the way back", |status| status["complete"] == false);
    worker(&sandbox, "builder", "--address-file address --store store").finish().succeeded();
    server.process.finish().succeeded();
    assert_eq!(std::fs::read(sandbox.path("last.txt")).unwrap(), antipodes);
}
