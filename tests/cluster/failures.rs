//! The table is exact, whatever happens to the processes that count it.

use std::os::unix::fs::FileExt;
use std::process::Command;

use fifteen_cosets::CosetPlan;
use fifteen_shared::exchange::Solved;
use fifteen_shared::{DepthCounts, Plan};
use fifteen_worker::remote::RemoteError;
use rustix::process::Signal;
use serde_json::Value;

use crate::common::Sandbox;
use crate::kit::{JOB, Process, Puppet, Relay, Server, Stall, UNITS, query, worker};

/// Starts a worker, and returns once it is stalled with some units done and others leased.
fn stalled_worker(sandbox: &Sandbox, server: &Server, arguments: &str) -> (Process, Stall) {
    let relay = Relay::to(server);
    sandbox.write("address", format!("http://{}", relay.address));
    let worker = worker(sandbox, "stalled", &format!("--address-file address {arguments}"));
    let stall = relay.stall();
    let status = server.status_when("some results", |status| status["units_solved"] != 0);
    assert!(status["units_solved"].as_u64() < Some(UNITS));
    (worker, stall)
}

fn finish_with_a_new_worker(sandbox: &Sandbox, server: &Server) {
    worker(sandbox, "new", &format!("--server {}", server.address)).finish().succeeded();
}

fn first_worker(status: &Value) -> &Value {
    status["workers"].as_array().unwrap().iter().find(|worker| worker["id"] == 1).unwrap()
}

#[test]
fn a_killed_worker_loses_only_its_leases() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    let (killed, _stall) = stalled_worker(&sandbox, &server, "");
    killed.signal(Signal::KILL);
    finish_with_a_new_worker(&sandbox, &server);
    server.finish_exact(&sandbox);
    assert_eq!(query(&sandbox, "SELECT count(DISTINCT name) FROM counted"), 2);
}

#[test]
fn a_killed_server_resumes_elsewhere_with_all_that_it_acknowledged() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    let (survivor, stall) = stalled_worker(&sandbox, &server, "");
    let before = server.status_when("a snapshot", |_| true)["units_solved"].as_u64();
    server.process.signal(Signal::KILL);
    assert_eq!(server.process.finish().code, None);

    let server = Server::start(&sandbox, JOB);
    assert!(server.status_when("a snapshot", |_| true)["units_solved"].as_u64() >= before);
    stall.cut();
    survivor.finish().succeeded();
    server.finish_exact(&sandbox);
    assert_eq!(query(&sandbox, "SELECT count(*) FROM workers"), 1);
}

#[test]
fn a_frozen_worker_wakes_after_its_lease_has_gone() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, &format!("{JOB} --lease-timeout 1s --max-attempts 1000"));
    let (frozen, stall) = stalled_worker(&sandbox, &server, "");
    frozen.signal(Signal::STOP);
    server.process.logged("makes no progress");
    // Its units go to another worker, and are counted, before it wakes to solve them too.
    let mut other = Puppet::join(&server, "other", "elsewhere").unwrap();
    let results = other.solve_lease();
    other.exchange(results, false).unwrap();
    stall.resume();
    frozen.signal(Signal::CONT);
    frozen.finish().succeeded();
    server.finish_exact(&sandbox);
}

#[test]
fn a_report_that_is_repeated_after_a_dropped_connection_counts_once() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &format!("{JOB} --audit none"));
    let (dropped, stall) = stalled_worker(&sandbox, &server, "");
    stall.cut();
    assert!(dropped.finish().succeeded().stderr.contains("cannot reach the server"));
    assert!(!server.finish_exact(&sandbox).stdout.contains("recomputed"));
    assert_eq!(query(&sandbox, "SELECT count(*) FROM results"), UNITS);
}

#[test]
fn a_report_that_is_repeated_after_the_end_changes_nothing() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &format!("{JOB} --audit none"));
    let mut repeater = Puppet::join(&server, "repeater", "elsewhere").unwrap();
    let results = repeater.solve_lease();
    repeater.exchange(results.clone(), false).unwrap();
    finish_with_a_new_worker(&sandbox, &server);
    assert!(repeater.exchange(results, false).unwrap().complete);
    server.finish_exact(&sandbox);
    assert_eq!(query(&sandbox, "SELECT count(*) FROM results"), UNITS);
}

#[test]
fn a_terminated_worker_hands_back_its_work() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &format!("{JOB} --lease-timeout 1h"));
    let (terminated, _stall) = stalled_worker(&sandbox, &server, "--exit-code-on-stop 75");
    terminated.signal(Signal::TERM);
    let run = terminated.finish();
    assert!(run.code == Some(75) && run.stderr.contains("handed back"), "{run:#?}");
    let status = server.status_when("its departure", |status| first_worker(status)["state"] == "gone");
    assert_eq!(first_worker(&status)["units_held"], 0);
    // Under the same name, it is a new worker.
    worker(&sandbox, "stalled", &format!("--server {}", server.address)).finish().succeeded();
    server.finish_exact(&sandbox);
}

/// The program, unable to make any file longer than a ledger of some hundreds of rows.
fn short_of_space(sandbox: &Sandbox, arguments: &str) -> Command {
    let program = sandbox.command(arguments);
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; ulimit -S -f 200; exec "$@""#, "sh"]);
    command.arg(program.get_program()).args(program.get_args()).current_dir(sandbox.path(""));
    command
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_on_a_full_disk_acknowledges_nothing_until_there_is_room() {
    use rustix::process::{Resource, getrlimit, prlimit};

    let sandbox = Sandbox::new();
    let server = Server::of(&sandbox, short_of_space(&sandbox, &crate::kit::serve_arguments(JOB)));
    let mut patient = worker(&sandbox, "patient", "--address-file address");
    patient.logged("cannot write");
    let is_full = |status: &Value| status["problems"][0].as_str().is_some_and(|text| text.contains("cannot write"));
    let shown = server.status_when("the problem", is_full)["units_solved"].as_u64().unwrap();
    assert!(shown <= query(&sandbox, "SELECT count(*) FROM counted"));

    prlimit(Some(server.process.pid()), Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    patient.finish().succeeded();
    server.finish_exact(&sandbox);
}

#[test]
fn a_count_on_a_full_disk_fails_and_resumes() {
    let sandbox = Sandbox::new();
    let count = format!("count {JOB} --state ledger.db");
    let full = Process::start(&sandbox, "full", short_of_space(&sandbox, &count)).finish();
    assert_eq!(full.failed(1, &["cannot write the ledger"]).stdout, "");
    sandbox.run("merge ledger.db").failed(2, &["gap", "not finished"]);
    let resumed = sandbox.run(&count).succeeded();
    assert!(resumed.stderr.contains("resuming") && resumed.stdout.contains("agrees"));
    assert_eq!(query(&sandbox, "SELECT count(*) FROM results"), UNITS);
}

#[test]
fn an_interrupted_count_resumes() {
    let sandbox = Sandbox::new();
    let count = "count --depth 7 --engine bfs --state ledger.db";
    for signal in [Signal::KILL, Signal::TERM] {
        let mut interrupted = Process::start(&sandbox, "interrupted", sandbox.command(count));
        interrupted.logged("bfs engine");
        let size = || sandbox.path("ledger.db").metadata().unwrap().len();
        // The file grows to 4 MB, so this is early in the count.
        let enough = if signal == Signal::KILL { 100_000 } else { 500_000 };
        crate::kit::wait_for("some results", || (size() > enough).then_some(()));
        interrupted.signal(signal);
        interrupted.finish();
    }
    let resumed = sandbox.run(count).succeeded();
    assert!(resumed.stderr.contains("resuming") && resumed.stdout.contains("agrees"));
    assert_eq!(query(&sandbox, "SELECT count(*) FROM results"), 43_680);
}

/// Reports a lease with a position too many, wherever that could be true.
fn report_wrong_counts(liar: &mut Puppet) {
    let plan = CosetPlan::new(&liar.job);
    let falsify = |solved: Solved| {
        let outcome = CosetPlan::outcome(solved.outcome.unit, &DepthCounts::from_pairs([(0, 0), (2, 1)]));
        if plan.check(&outcome).is_ok() { Solved { outcome, ..solved } } else { solved }
    };
    let results = liar.solve_lease().into_iter().map(falsify).collect();
    liar.exchange(results, false).unwrap();
}

#[test]
fn a_worker_that_reports_wrong_counts_is_outvoted_and_set_aside() {
    let sandbox = Sandbox::new();
    let job = format!("{JOB} --audit all");
    let server = Server::start(&sandbox, &job);
    let mut liar = Puppet::join(&server, "liar", "faulty").unwrap();
    report_wrong_counts(&mut liar);

    let second = worker(&sandbox, "second", "--address-file address");
    let disputed = server.status_when("a dispute", |status| status["units_disputed"] != 0);
    assert!(disputed["problems"][0].as_str().unwrap().contains("must join to decide"));
    let third = worker(&sandbox, "third", "--address-file address");
    server.status_when("the verdict", |status| first_worker(status)["state"] == "set aside");
    assert!(matches!(liar.exchange(Vec::new(), true), Err(RemoteError::SetAside(_))));
    [second, third].into_iter().for_each(|worker| drop(worker.finish().succeeded()));

    let table = server.finish_exact(&sandbox).stdout;
    assert!(table.contains("(100.0%) were recomputed") && table.contains(r#"("liar" on "faulty") was set aside"#));
    assert_eq!(query(&sandbox, "SELECT count(*) FROM counted WHERE name = 'liar' OR computations < 2"), 0);
}

#[test]
fn a_host_stays_set_aside_until_it_is_reinstated() {
    let sandbox = Sandbox::new();
    let restart = |server: Server, arguments: &str| {
        drop(server);
        Server::start(&sandbox, &format!("{JOB} {arguments}"))
    };
    let server = Server::start(&sandbox, JOB);
    report_wrong_counts(&mut Puppet::join(&server, "liar", "faulty").unwrap());
    let server = restart(restart(server, "--set-aside-host faulty"), "");
    assert_eq!(server.status_when("a snapshot", |_| true)["units_solved"], 0);
    let from_faulty = || sandbox.run("work --address-file address --host faulty");
    from_faulty().failed(3, &["faulty", "--reinstate"]);
    let server = restart(server, "--reinstate");
    from_faulty().succeeded();
    server.finish_exact(&sandbox);
}

#[test]
fn wrong_counts_that_no_audit_saw_differ_from_the_published_table() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &format!("{JOB} --audit none"));
    report_wrong_counts(&mut Puppet::join(&server, "liar", "faulty").unwrap());
    finish_with_a_new_worker(&sandbox, &server);
    assert_eq!(server.status_when("the end", |status| status["complete"] == true)["differs_from_published"], true);
    server.process.signal(Signal::TERM);
    server.process.finish().failed(1, &["differs from the published table", "first at depth 1"]);
}

#[test]
fn a_worker_of_another_run_is_refused() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    let (stray, stall) = stalled_worker(&sandbox, &server, "");
    drop(server);
    std::fs::remove_file(sandbox.path("ledger.db")).unwrap();
    let server = Server::start(&sandbox, JOB);
    stall.cut();
    stray.finish().failed(3, &["another run"]);
    assert_eq!(server.status_when("a snapshot", |_| true)["units_solved"], 0);
}

#[test]
fn a_table_that_changes_under_a_count_or_a_worker_is_replaced_and_spoils_nothing() {
    const JOB: &str = "--depth 13 --engine scatter";
    let spoil = |sandbox: &Sandbox, process: &mut Process, phrase| {
        process.logged(phrase);
        process.signal(Signal::STOP);
        let paths = std::fs::read_dir(sandbox.path("cache")).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.is_file()) {
            let file = std::fs::File::options().write(true).open(path).unwrap();
            let half = file.metadata().unwrap().len() / 2;
            file.write_all_at(&vec![0; half as usize / 8], half).unwrap();
        }
        process.signal(Signal::CONT);
    };
    let sandbox = Sandbox::new();
    let mut count = Process::start(&sandbox, "count", sandbox.command(&format!("count {JOB} --threads 1")));
    spoil(&sandbox, &mut count, "scatter engine");
    let run = count.finish().succeeded();
    assert!(run.stderr.contains("has changed since it was loaded") && run.stdout.contains("agrees"), "{run:#?}");

    let server = Server::start(&sandbox, &format!("{JOB} --exit-when-done"));
    let mut spoilt = worker(&sandbox, "spoilt", "--address-file address");
    spoil(&sandbox, &mut spoilt, "joined as");
    assert!(spoilt.finish().succeeded().stderr.contains("joined as worker 2"));
    assert!(server.process.finish().succeeded().stdout.contains("agrees"));
}
