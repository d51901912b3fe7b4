//! How workers and their server find one another, and find one another again.

use std::thread;
use std::time::Duration;

use fifteen_proto::peer::PORTS;
use rustix::process::Signal;

use crate::common::Sandbox;
use crate::kit::{JOB, Relay, Server, worker};

#[test]
fn the_servers_hint_has_every_flag_that_a_worker_needs() {
    for (arguments, flags) in [
        ("", ""),
        ("--token-file secret --no-tls", " --token-file secret --no-tls"),
        ("--engine sweep --token-file secret", " --token-file secret --scratch DIR"),
        ("--store store", " --store PLACE"),
        ("--store store --copy-every 1h", " --scratch DIR --store PLACE"),
    ] {
        let sandbox = Sandbox::new();
        let mut server = Server::start(&sandbox, &format!("--board 3x2 --advertise localhost:4000 {arguments}"));
        assert_eq!(server.process.logged("fifteen work --server "), format!("http://localhost:4000{flags}"));
    }
}

#[test]
fn holders_take_ports_of_the_documented_range_and_are_told_apart() {
    let sandbox = Sandbox::new();
    // The job waits for room, so the first two stay.
    let _server = Server::start(&sandbox, "--board 4x3 --engine sweep");
    let holder = |name, more: &str| {
        let room = format!("--memory 1GiB --scratch {name} --scratch-limit 2MiB");
        worker(&sandbox, name, &format!("--address-file address {room} {more}"))
    };
    let mut holders = [holder("a", ""), holder("b", "--peer-listen 127.0.0.1")];
    let ports = holders.each_mut().map(|holder| holder.logged("serving them at http://127.0.0.1:").parse().unwrap());
    assert!(ports[0] != ports[1] && ports.iter().all(|port| PORTS.contains(port)), "{ports:?}");
    holder("c", &format!("--peer-advertise 127.0.0.1:{}", ports[0]))
        .finish()
        .failed(3, &["another worker answers", "--peer-advertise"]);

    let range = format!("{} to {}", PORTS.start(), PORTS.end());
    assert!(include_str!("../../docs/cluster.md").contains(&range));
    let help = sandbox.run("work --help").stdout;
    assert!(help.split_whitespace().collect::<Vec<_>>().join(" ").contains(&range));
}

#[test]
fn a_worker_that_was_frozen_in_a_call_tries_again() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, JOB);
    let relay = Relay::to(&server);
    let frozen = worker(&sandbox, "frozen", &format!("--server {} --give-up-after 200ms", relay.address));
    let stall = relay.stall();
    frozen.signal(Signal::STOP);
    thread::sleep(Duration::from_millis(400));
    stall.cut();
    frozen.signal(Signal::CONT);
    frozen.finish().succeeded();
    server.finish_exact(&sandbox);
}
