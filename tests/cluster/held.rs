//! A sweep whose levels the workers hold.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::Value;

use crate::common::{Run, Sandbox};
use crate::kit::{Process, Server, query, serve_arguments, worker};

/// Twelve units to a round, with levels that are freed.
const JOB: &str = "--board 4x3 --depth 18 --engine sweep";

pub fn holder(sandbox: &Sandbox, name: &str, arguments: &str) -> Process {
    worker(sandbox, name, &format!("--address-file address --memory 1GiB {arguments}"))
}

pub fn with_scratch(sandbox: &Sandbox, name: &str) -> Process {
    holder(sandbox, name, &format!("--scratch {name}"))
}

pub fn files_in(sandbox: &Sandbox, folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "level")).collect()
}

#[track_caller]
pub fn waiting_for(server: &Server, phrase: &str) -> Value {
    server.status_when(phrase, |status| status["waiting"].as_str().is_some_and(|text| text.contains(phrase)))
}

/// Two workers whose room ends part of the way through the job, which then stands still until another joins.
pub fn stuck_for_room(sandbox: &Sandbox, arguments: &str) -> (Server, [Process; 2]) {
    let server = Server::start(sandbox, &format!("{JOB} {arguments}"));
    let store = if arguments.contains("--store") { "--store copies" } else { "" };
    let workers =
        ["a", "b"].map(|name| holder(sandbox, name, &format!("--scratch {name} --scratch-limit 2MiB {store}")));
    server.status_when("both workers to fill", |status| {
        let holding = status["workers"].as_array().unwrap().iter().filter(|it| it["held_bytes"].as_u64() > Some(0));
        holding.count() == 2 && status["waiting"].as_str().is_some_and(|text| text.contains("waits for room"))
    });
    (server, workers)
}

#[track_caller]
pub fn finish_exact(server: Server, workers: impl IntoIterator<Item = Process>) -> Run {
    workers.into_iter().for_each(|worker| drop(worker.finish().succeeded()));
    server.status_when("the end of the count", |status| status["complete"] == true);
    server.process.signal(Signal::TERM);
    let run = server.process.finish().succeeded();
    assert!(run.stdout.contains("agrees with the published table"), "{run:#?}");
    run
}

#[test]
fn every_metric_gives_the_table_and_the_antipodes_of_one_machine() {
    for (job, extras) in
        [("4x3 --metric mtm", "--hmm-tables hmm"), ("3x3 --metric stm --audit all", ""), ("2x4 --metric hmm", "")]
    {
        let sandbox = Sandbox::new();
        let local = sandbox.run(&format!("count --board {job} --antipodes local.txt --format tsv")).succeeded();
        let server =
            Server::start(&sandbox, &format!("--board {job} --antipodes served.txt {extras} --exit-when-done"));
        let workers = [with_scratch(&sandbox, "a"), holder(&sandbox, "b", "")];
        assert_eq!(server.process.finish().succeeded().data(), local.data(), "{job}");
        workers.into_iter().for_each(|worker| drop(worker.finish().succeeded()));
        assert_eq!(fs::read(sandbox.path("served.txt")).unwrap(), fs::read(sandbox.path("local.txt")).unwrap());
        assert_eq!(fs::read_dir(sandbox.path("a")).map_or(0, Iterator::count), 0);
        assert_eq!(sandbox.path("hmm/3x4-hmm.tsv").exists(), !extras.is_empty());
    }
}

#[test]
fn a_job_that_lacks_room_waits_for_a_late_joiner_and_outlives_every_restart() {
    let sandbox = Sandbox::new();
    let (server, [a, b]) = stuck_for_room(&sandbox, "");
    let before = waiting_for(&server, "add a worker");
    assert!(server.get("/metrics", None).1.contains("waits for room"));
    let (last, count) = ("SELECT max(id) FROM results", "SELECT count(*) FROM results WHERE id <=");
    let (last, kept) = (query(&sandbox, last), query(&sandbox, &format!("{count} ({last})")));

    a.signal(Signal::KILL);
    waiting_for(&server, r#"("a" on"#);
    drop((server, a));
    let server = Server::start(&sandbox, JOB);
    waiting_for(&server, r#"("a" on"#);
    let [a, late] = ["a", "late"].map(|name| with_scratch(&sandbox, name));
    let after = server.status_when("the end of the count", |status| status["complete"] == true);
    for figure in ["network_bytes", "produced_bytes"] {
        assert!(after["sweep"][figure].as_u64() >= before["sweep"][figure].as_u64().max(Some(1)), "{after}");
    }
    assert!(!finish_exact(server, [a, b, late]).stderr.contains("goes back"));
    assert_eq!(query(&sandbox, &format!("{count} {last}")), kept);
    assert!(["a", "b", "late"].iter().all(|folder| files_in(&sandbox, folder).is_empty()));
}

#[test]
fn lost_or_damaged_files_are_named_and_built_again() {
    for fault in ["silent", "damaged", "emptied"] {
        let sandbox = Sandbox::new();
        let (server, [a, b]) = stuck_for_room(&sandbox, if fault == "silent" { "--holder-timeout 5s" } else { "" });
        let (a, phrase) = match fault {
            "silent" => {
                a.signal(Signal::STOP);
                (Err(a), "held are lost")
            }
            "damaged" => {
                files_in(&sandbox, "a").iter().for_each(|path| fs::write(path, [1; 8192]).unwrap());
                (Ok(a), "is damaged on")
            }
            _ => {
                drop(a);
                files_in(&sandbox, "a").iter().for_each(|path| fs::remove_file(path).unwrap());
                (Ok(with_scratch(&sandbox, "a")), "goes back")
            }
        };
        let late = holder(&sandbox, "late", "");
        let (frozen, a) = a.map_or_else(|frozen| (Some(frozen), None), |a| (None, Some(a)));
        if let Some(frozen) = frozen {
            server.status_when("the end of the count", |status| status["complete"] == true);
            drop(frozen);
            assert!(!files_in(&sandbox, "a").is_empty());
            with_scratch(&sandbox, "a").finish().succeeded();
        }
        let log = finish_exact(server, a.into_iter().chain([b, late])).stderr;
        assert!(files_in(&sandbox, "a").is_empty());
        assert!(log.contains(phrase) && log.contains("goes back to depth"), "{fault}: {log}");
    }
}

#[test]
fn when_every_holder_is_lost_the_job_goes_on_from_the_copy_in_the_store() {
    let sandbox = Sandbox::new();
    let copied = "--store copies --copy-every 0s --holder-timeout 1s";
    let (server, workers) = stuck_for_room(&sandbox, copied);
    let depth = |status: &Value, field: &str| status["sweep"][field].as_u64();
    let status = server.status_when("a copy", |it| depth(it, "kept_depth").map(|kept| kept + 1) == depth(it, "depth"));
    let kept = depth(&status, "kept_depth").unwrap();
    let closed = format!("SELECT sum(id) FROM results WHERE round <= {kept}");
    let before = query(&sandbox, &closed);
    drop((server, workers));
    sandbox.run(&serve_arguments(&format!("{JOB} --store copies"))).failed(2, &["held by the workers", "--copy-every"]);

    let server = Server::start(&sandbox, &format!("{JOB} {copied}"));
    holder(&sandbox, "astray", "").finish().failed(2, &["--store"]);
    finish_exact(server, [holder(&sandbox, "new", "--store copies")]);
    assert!(kept > 5 && query(&sandbox, &closed) == before);
    let rounds = files_in(&sandbox, "copies")
        .into_iter()
        .map(|path| path.file_name().unwrap().to_str().unwrap()[..3].to_owned());
    assert_eq!(rounds.collect::<std::collections::BTreeSet<_>>(), ["018".to_owned()].into());
}

#[test]
fn a_drained_worker_hands_its_files_over() {
    let sandbox = Sandbox::new();
    let (server, [mut a, b]) = stuck_for_room(&sandbox, "");
    a.signal(Signal::USR1);
    a.logged("draining");
    let heir = holder(&sandbox, "heir", "--scratch heir --scratch-limit 4MiB");
    assert!(a.finish().succeeded().stderr.contains("handed over"));
    assert!(files_in(&sandbox, "a").is_empty());
    let late = holder(&sandbox, "late", "");
    assert!(!finish_exact(server, [b, heir, late]).stderr.contains("goes back"));
}

#[test]
fn what_cannot_hold_levels_is_refused_with_its_remedy() {
    let sandbox = Sandbox::new();
    let (server, _workers) = stuck_for_room(&sandbox, "");
    fs::create_dir(sandbox.path("other")).unwrap();
    sandbox.write("other/001-00001-0000000000000001-0000000000000002.level", "");
    for (arguments, code, phrases) in [
        ("--peer-listen 127.0.0.1:0 --peer-advertise 127.0.0.2", 3, ["cannot reach this worker", "--peer-advertise"]),
        ("--peer-listen 0.0.0.0", 2, ["needs a token", "--no-token"]),
        ("--scratch a", 2, ["another worker", "--scratch"]),
        ("--scratch other", 2, ["another run", "--scratch"]),
    ] {
        holder(&sandbox, "refused", arguments).finish().failed(code, &phrases);
    }
    drop(server);

    // A sweep stays where it began.
    sandbox.run(&serve_arguments(&format!("{JOB} --store store"))).failed(2, &["not this ledger's store"]);
    sandbox.run("count --board 4x3 --depth 2 --store store --state stored.db").succeeded();
    sandbox
        .run("serve --board 4x3 --depth 4 --state stored.db --listen 127.0.0.1:0")
        .failed(2, &["in a store", "--store"]);
}
