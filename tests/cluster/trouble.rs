//! What the status says when things are large, or are going wrong.

use std::sync::Arc;
use std::time::Duration;

use fifteen_cosets::CosetPlan;
use fifteen_proto::v1::coordinator_client::CoordinatorClient;
use fifteen_proto::{PROTOCOL, v1};
use fifteen_shared::exchange::Solved;
use fifteen_shared::{DepthCounts, Plan};
use fifteen_worker::Stop;
use fifteen_worker::remote::{Client, Connection, Locator, Remote};
use rustix::process::Signal;

use crate::common::background::PATIENCE;
use crate::common::{Run, Sandbox};
use crate::kit::{JOB, Process, Puppet, Server, serve_arguments, worker};

#[test]
fn a_table_that_differs_from_the_published_one_is_called_wrong_everywhere() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--board 3x2 --metric stm --depth 4 --engine bfs --audit none");
    let mut puppet = Puppet::join(&server, "short", "host").unwrap();
    let mut solved = puppet.solve_lease();
    assert_eq!(solved.len() as u32, CosetPlan::new(&puppet.job).units(0));
    let counted = solved.iter_mut().find(|solved| !solved.outcome.tallies.values().is_empty()).unwrap();
    counted.outcome = CosetPlan::outcome(counted.outcome.unit, &DepthCounts::default());
    puppet.exchange(solved, false).unwrap();

    let status = server.status_when("the end", |status| status["complete"] == true);
    assert!(status["wrong"] == true && status["differs_from_published"] == true, "{status}");
    assert!(server.get("/metrics", None).1.contains("\nfifteen_differs_from_published 1.0"));
    let shown = sandbox.run("status --address-file address").succeeded().stdout;
    assert!(shown.contains("complete, and WRONG") && shown.contains("differs from the published table"), "{shown}");
    server.process.signal(Signal::TERM);
    server.process.finish().failed(1, &["differs from the published table"]);
}

#[test]
fn a_slow_worker_among_two_thousand_is_listed_first() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &format!("{JOB} --audit none --lease-timeout 10m"));
    let url = format!("http://{}", server.address);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut client = CoordinatorClient::connect(url).await.unwrap();
        let offer =
            client.get_job(v1::GetJobRequest { protocol: PROTOCOL, ..Default::default() }).await.unwrap().into_inner();
        let caller = |instance| {
            Some(v1::Caller { protocol: PROTOCOL, fingerprint: offer.fingerprint, run: offer.run, instance })
        };
        let mut joins = tokio::task::JoinSet::new();
        for instance in 0..2000 {
            let (name, mut client) = (format!("node-{instance}"), client.clone());
            let request = v1::JoinRequest {
                caller: caller(instance),
                host: name.clone(),
                name,
                units_at_once: 1,
                ..Default::default()
            };
            joins.spawn(async move { client.join(request).await.unwrap() });
        }
        joins.join_all().await;
    });
    for (name, seconds) in [("brisk", 1), ("steady", 1), ("tardy", 100)] {
        let mut puppet = Puppet::join(&server, name, name).unwrap();
        let took = |solved| Solved { took: Duration::from_secs(seconds), ..solved };
        let solved = puppet.solve_lease().into_iter().map(took).collect();
        puppet.exchange(solved, false).unwrap();
    }
    let status = server.status_when("the slow one", |status| status["workers"][2002]["slow"] == true);
    assert_eq!(status["workers"].as_array().unwrap().iter().filter(|worker| worker["slow"] == true).count(), 1);
    assert_eq!(server.get("/metrics", None).1.matches("\nfifteen_worker_cosets{").count(), 2003);
    let shown = sandbox.run("status --address-file address").succeeded().stdout;
    let first = shown.lines().skip_while(|line| !line.contains("Solved since launch")).nth(1).unwrap();
    assert!(first.contains("SLOW") && first.contains("tardy") && shown.contains("and 1973 more"), "{shown}");
    assert!(shown.contains("partial"));
}

#[test]
fn a_table_of_81_rows_is_whole_on_every_route() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--board 6x2 --metric stm --engine sweep");
    worker(&sandbox, "alone", "--address-file address").finish().succeeded();
    let status = server.status_when("the end", |status| status["complete"] == true);
    assert!(
        status["diameter"] == 80 && status["workers"][0]["cpu_threads"] == 1 && status["wrong"] == false,
        "{status}"
    );
    assert!(status["job_units_recomputed"].as_u64() > Some(0) && status["counts"].as_array().unwrap().len() == 81);
    assert_eq!(server.get("/metrics", None).1.matches("\nfifteen_positions{").count(), 81);
    let shown = sandbox.run("status --address-file address --format tsv").succeeded();
    assert!(
        shown.data().len() == 82 && shown.stdout.contains("the diameter is 80") && !shown.stdout.contains("cosets")
    );
}

#[test]
fn workers_are_seen_as_they_prepare_and_missed_when_all_have_gone() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &format!("{JOB} --lease-timeout 1s"));
    let connection =
        Connection { locator: Locator::Url(server.address.parse().unwrap()), token: None, authority: None };
    let mut remote = Remote::new(Client::new(connection).unwrap(), PATIENCE, Stop::default());
    remote.job("test", |job| Arc::new(CosetPlan::new(job))).unwrap();
    remote.while_preparing("early", || server.status_when("its name", |status| status["preparing"][0] == "early"));
    assert!(sandbox.run("status --address-file address").succeeded().stdout.contains("their tables: early"));

    drop(Puppet::join(&server, "early", "host").unwrap());
    let status = server.status_when("the alert", |status| status["waiting"].is_string());
    assert!(
        status["preparing"][0].is_null() && status["problems"][0].as_str().unwrap().contains("for a worker"),
        "{status}"
    );
    assert!(server.get("/metrics", None).1.contains("\nfifteen_problems 1.0"));
}

#[test]
fn a_quiet_server_gives_its_link_which_opens_the_status_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "secret");
    let mut server =
        Process::start(&sandbox, "server", sandbox.command(&serve_arguments(&format!("{JOB} -q --token-file token"))));
    let link = server.logged("read-only: ");
    let with = |command: &str, link: &str| Run::of(sandbox.command(command).args(["--server", link]));
    assert!(with("status", &link).succeeded().stdout.contains("cosets solved"));
    with("status", &format!("{link}0")).failed(3, &["key is wrong or outdated"]);
    with("work", &link).failed(3, &["the status alone"]);
    with("status", &link.replace("http:", "https:")).failed(2, &["does not answer in TLS", "http://"]);
}
