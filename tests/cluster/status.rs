//! The status, on each of its routes.

use fifteen_worker::remote::RemoteError;
use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::kit::{JOB, Process, Puppet, Server, wait_for, worker};

#[test]
fn a_new_count_claims_no_progress() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--depth 3");
    let status = server.status_when("a snapshot", |_| true);
    let expected = json!({
        "cosets_total": 518_918_400, "coset_size": 20_160, "cosets_solved": 0, "complete": false,
        "fixed": [0, 1, 2, 5, 3, 9, 4, 13], "depth_limit": 3, "published": [1, 6, 18, 54],
        "counts": [], "workers": [], "seconds_left": null, "cosets_per_second": null, "seconds_since_result": null,
        "job_progress": 0.0, "job_seconds_left": null, "waiting": "the job waits for a worker: none has joined",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(status.get(field), Some(value), "{field}");
    }
    let text = sandbox.run("status --address-file address").succeeded().stdout;
    assert!(text.contains("518,918,400 cosets of size 20,160") && text.contains("0 of 518,918,400 cosets solved"));
    assert!(server.get("/", None).1.contains("status.json"));
    assert_eq!(server.get("/nothing", None).0, 404);
}

#[test]
fn every_route_shows_the_same_count() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    let watch = Process::start(
        &sandbox,
        "watch",
        sandbox.command("status --address-file address --watch --interval 100ms --format json"),
    );
    wait_for("a first status", || (sandbox.path("watch.out").metadata().unwrap().len() > 0).then_some(()));
    worker(&sandbox, "a", "--address-file address").finish().succeeded();

    let watched: Vec<Value> = watch.finish().succeeded().stdout.lines().map(|line| line.parse().unwrap()).collect();
    let (over_grpc, over_http) =
        (watched.last().unwrap(), server.status_when("the end", |status| status["complete"] == true));
    assert_eq!((&watched[0]["complete"], &over_grpc["complete"]), (&json!(false), &json!(true)));
    assert!(over_grpc.as_object().unwrap().keys().eq(over_http.as_object().unwrap().keys()));
    assert_eq!(over_grpc["counts"], over_http["counts"]);
    assert_eq!(over_http["counts"][1], json!({"depth": 1, "positions": 6, "reduced": 3}));
    // Its audits of itself are in its total.
    assert_eq!(
        (&over_http["workers"][0]["name"], &over_http["workers"][0]["cosets"]),
        (&json!("a"), &json!(3360 + 34))
    );

    let metrics = server.get("/metrics", None).1;
    for line in [
        "fifteen_complete 1.0",
        "fifteen_job_progress_ratio 1.0",
        "fifteen_cosets_solved 3360.0",
        r#"fifteen_positions{depth="2"} 18.0"#,
        "# EOF",
    ] {
        assert!(metrics.lines().any(|metric| metric == line), "{line} in {metrics}");
    }
    let tsv = sandbox.run("status --address-file address --format tsv").succeeded();
    assert_eq!(tsv.data(), server.finish_exact(&sandbox).data());
}

#[test]
fn names_are_bounded_and_stay_text() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    for name in ["x".repeat(129), "two\nlines".to_owned(), "\x1b[2J".to_owned()] {
        assert!(matches!(Puppet::join(&server, &name, "host"), Err(RemoteError::Refused(_))));
    }
    let name = r#"a"} 1\ '); DROP TABLE workers; <b>"#;
    let _odd = Puppet::join(&server, name, "host").unwrap();
    assert_eq!(server.status_when("the worker", |status| status["workers_active"] == 1)["workers"][0]["name"], name);
    assert!(server.get("/metrics", None).1.contains(r#"name="a\"} 1\\ '); DROP TABLE workers; <b>",host="host"}"#));
}
