//! Stops and restarts under default settings: nothing but the units in flight is lost, and `--state` alone resumes.

use std::fs;
use std::os::unix::fs::symlink;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::common::Sandbox;
use crate::held::{files_in, finish_exact, holder, stuck_for_room, waiting_for, with_scratch};
use crate::kit::{Process, Server, wait_for, worker};

/// Starts the server again with no flag but its ledger.
fn resume(sandbox: &Sandbox) -> Server {
    Server::of(sandbox, sandbox.command("serve --state ledger.db"))
}

#[test]
fn the_ledger_keeps_the_settings_and_the_antipodes() {
    let sandbox = Sandbox::new();
    let job = "--board 3x3 --engine sweep --goal blank-first";
    let server = Server::start(&sandbox, &format!("{job} --holder-timeout 12h --audit all"));
    server.process.signal(Signal::HUP);
    server.process.finish().failed(1, &["stopped with", "run the same command again"]);

    let mut server = resume(&sandbox);
    assert!(server.process.logged("the ledger's settings").contains("--holder-timeout=12h"));
    with_scratch(&sandbox, "a").finish().succeeded();
    assert!(finish_exact(server, []).stdout.contains("(100.0%) were recomputed"));

    let printed = sandbox.run("count --state ledger.db --antipodes kept.txt").succeeded();
    sandbox.run(&format!("count {job} --antipodes local.txt")).succeeded();
    assert!(printed.stdout.contains("agrees") && files_in(&sandbox, "a").is_empty());
    assert_eq!(fs::read(sandbox.path("kept.txt")).unwrap(), fs::read(sandbox.path("local.txt")).unwrap());
}

#[test]
fn a_ledger_from_elsewhere_opens_no_port_and_writes_no_file() {
    let sandbox = Sandbox::new();
    drop(Server::start(&sandbox, "--board 3x2 --antipodes planted.txt"));
    fs::create_dir(sandbox.path("moved")).unwrap();
    fs::rename(sandbox.path("ledger.db"), sandbox.path("moved/ledger.db")).unwrap();
    fs::remove_file(sandbox.path("address")).unwrap();
    let server = Server::of(&sandbox, sandbox.command("serve --state moved/ledger.db --listen 0 --exit-when-done"));
    worker(&sandbox, "a", &format!("--server {}", server.address)).finish().succeeded();
    server.process.finish().succeeded();
    assert!(!sandbox.path("planted.txt").exists() && !sandbox.path("address").exists());
}

#[test]
fn a_worker_with_no_scratch_folder_saves_its_levels_at_a_stop() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--board 4x3 --metric stm --depth 30 --engine sweep");
    for (signal, depth) in [(Signal::INT, 10), (Signal::HUP, 20)] {
        let mut stopped = holder(&sandbox, "stopped", "");
        // The worker before it may have passed this depth already, and a signal must not come before its handler.
        stopped.logged("joined as worker");
        server.status_when("some depths", |status| status["sweep"]["depth"].as_u64() >= Some(depth));
        stopped.signal(signal);
        let run = stopped.finish();
        assert!(run.code == Some(1) && run.stderr.contains("saving"), "{run:#?}");
        assert!(waiting_for(&server, r#""stopped" on"#)["remedy"].as_str().unwrap().contains("--give-up-worker"));
    }
    assert!(sandbox.run("cache list").succeeded().stdout.contains("Unfinished work takes"));
    assert!(!finish_exact(server, [holder(&sandbox, "next", "")]).stderr.contains("goes back"));
    assert!(!sandbox.run("cache list").succeeded().stdout.contains("Unfinished"));
}

#[test]
fn a_missing_holder_is_named_on_every_route_until_it_is_given_up() {
    let sandbox = Sandbox::new();
    let (server, [a, b]) = stuck_for_room(&sandbox, "");
    drop((server, a));
    let mut server = resume(&sandbox);
    let status = server.status_when("the one that is missing", |status| {
        status["workers"].as_array().unwrap().iter().filter(|it| it["state"] == "missing").count() == 1
    });
    let missing = status["workers"].as_array().unwrap().iter().find(|it| it["state"] == "missing").unwrap();
    let folder = sandbox.path("a").canonicalize().unwrap().display().to_string();
    assert!(missing["scratch"] == *folder && status["seconds_to_give_up"].is_null(), "{status}");
    let advice = format!("--give-up-worker {}", missing["id"]);
    server.process.logged(&advice);
    let shown = sandbox.run("status --address-file address").succeeded().stdout;
    assert!([&*folder, &advice, "MISSING", "go back from depth"].iter().all(|it| shown.contains(it)), "{shown}");
    assert!(server.get("/metrics", None).1.contains("\nfifteen_workers{state=\"missing\"} 1.0"));

    drop(server);
    let server = Server::start(&sandbox, &advice);
    assert!(finish_exact(server, [b, holder(&sandbox, "new", "")]).stderr.contains("goes back to depth 0"));
}

#[test]
fn an_unreadable_file_is_read_from_its_copy() {
    let sandbox = Sandbox::new();
    let (server, workers) = stuck_for_room(&sandbox, "--store copies --copy-every 0s");
    let depth = |status: &serde_json::Value, field: &str| status["sweep"][field].as_u64();
    server.status_when("a copy", |it| depth(it, "kept_depth").map(|kept| kept + 1) == depth(it, "depth"));
    let newest = files_in(&sandbox, "a").into_iter().max().unwrap();
    fs::remove_file(&newest).unwrap();
    symlink(&newest, &newest).unwrap();
    let late = holder(&sandbox, "late", "--store copies");
    assert!(!finish_exact(server, workers.into_iter().chain([late])).stderr.contains("goes back to depth 0"));
}

#[test]
fn a_scratch_folder_that_is_removed_is_made_again() {
    let sandbox = Sandbox::new();
    let (server, workers) = stuck_for_room(&sandbox, "");
    fs::remove_dir_all(sandbox.path("a")).unwrap();
    let log = finish_exact(server, workers.into_iter().chain([holder(&sandbox, "late", "")])).stderr;
    assert!(log.contains("has been emptied") && !log.contains("damaged on"), "{log}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_holder_leaves_room_on_its_disk_and_counts_tmpfs_as_memory() {
    let (sandbox, in_memory) = (Sandbox::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    let _server = Server::start(&sandbox, "--board 7x2 --engine sweep --store copies --copy-every 1h");
    let room = |scratch: &str| {
        let logged = holder(&sandbox, "a", &format!("--store copies --scratch {scratch}")).logged("holding up to ");
        logged.split(" of ").next().unwrap().parse::<fifteen_shared::ByteSize>().unwrap().0
    };
    let free = fifteen_machine::host::free_disk(&sandbox.path("")).unwrap();
    assert!(room("disk") < free - (free / 20).min(5 << 30));
    assert!(room(&in_memory.path().display().to_string()) < 1 << 30);
    holder(&sandbox, "a", "--store copies --scratch copies").finish().failed(2, &["is a sweep's store"]);
}

#[test]
fn a_count_with_no_state_resumes_and_tidies_up() {
    let coset_count = ("--depth 7 --engine bfs --threads 1", "bfs engine", Signal::KILL);
    for (count, phrase, signal) in
        [coset_count, ("--board 4x3 --metric stm --depth 30 --engine sweep", "depth 12:", Signal::HUP)]
    {
        let (sandbox, count) = (Sandbox::new(), format!("count {count}"));
        let mut stopped = Process::start(&sandbox, "stopped", sandbox.command(&count));
        stopped.logged(phrase);
        if signal == Signal::KILL {
            // A count writes its ledger once it has run for two seconds.
            thread::sleep(Duration::from_millis(100));
            stopped.signal(Signal::STOP);
            thread::sleep(Duration::from_secs(2));
            stopped.signal(Signal::CONT);
            let folder = fs::read_dir(sandbox.path("cache/unfinished")).unwrap().next().unwrap().unwrap().path();
            let size = || folder.join("ledger.sqlite").metadata().unwrap().len();
            let first = wait_for("some results", || Some(size()).filter(|&size| size > 100_000));
            wait_for("a later commit", || (size() > first).then_some(()));
        }
        stopped.signal(signal);
        let stopped = stopped.finish();
        assert!(signal == Signal::KILL || stopped.stderr.contains("run the same command again"), "{stopped:#?}");

        let run = sandbox.run(&count).succeeded();
        assert!(run.stderr.contains("left unfinished") && run.stderr.contains("resuming"), "{run:#?}");
        assert!(run.stdout.contains("agrees") && !run.stderr.contains("depth 11:"), "{run:#?}");
        assert_eq!(fs::read_dir(sandbox.path("cache/unfinished")).unwrap().count(), 0);
    }
}

#[test]
fn a_second_count_on_one_store_is_told_that_it_is_in_use() {
    let sandbox = Sandbox::new();
    let count = "count --board 4x3 --store store";
    let mut first = Process::start(&sandbox, "first", sandbox.command(count));
    first.logged("depth 1:");
    first.signal(Signal::STOP);
    sandbox.run(count).failed(2, &["in use"]);
    sandbox.run(&format!("{count} --state other.db")).failed(2, &["belongs to another ledger"]);
}
