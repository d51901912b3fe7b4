//! The address file, as each side reads and writes it.

use std::net::TcpListener;
use std::thread;

use crate::common::Sandbox;
use crate::common::background::Served;
use crate::{fixture, read};

fn port_in(file: &str) -> &str {
    file.lines().next().unwrap().rsplit(':').next().unwrap()
}

fn released(name: &str, port: &str) -> String {
    let file = read(fixture(name));
    file.replace(&format!(":{}", port_in(&file)), &format!(":{port}"))
}

/// A released worker refuses a file with any further line, so the bytes must be the same.
#[test]
fn a_server_writes_the_released_file_and_a_worker_finds_it_by_that() {
    let sandbox = Sandbox::new();
    let mut served = Served::start(&sandbox, "--board 3x2 --state ledger.db");
    let written = read(sandbox.path("address"));
    assert_eq!(written, released("address", port_in(&written)));
    served.work("");
    assert_eq!(read(sandbox.path("address")), released("address-done", port_in(&written)));
}

#[test]
fn a_worker_with_no_server_succeeds_only_if_the_released_file_says_done() {
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    thread::spawn(move || listener.incoming().for_each(drop));
    for (name, code) in [("address-done", 0), ("address", 1)] {
        sandbox.write("address", released(name, &port));
        let run = sandbox.run("work --address-file address --give-up-after 1s");
        assert_eq!(run.code, Some(code), "{run:#?}");
    }
}
