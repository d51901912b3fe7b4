//! TLS to the server and between workers: from a token, from PEM files, and through a proxy.

use std::fs;

use fifteen_proto::{Token, failure, peer, tls};
use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;
use tokio_rustls::rustls::sign::CertifiedKey;

use crate::common::{Run, Sandbox};
use crate::kit::{Server, query, wait_for, worker};
use crate::wire::{MappedPort, TlsProxy};

const JOB: &str = "--board 3x2";
/// Every level file starts so.
const MAGIC: &str = "15LEVEL";

fn sandbox_with_tokens() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("token", "sesame");
    sandbox.write("other", "barley");
    sandbox
}

/// Writes `NAME.pem` and `NAME.key`.
fn make_certificate(sandbox: &Sandbox, name: &str) -> CertifiedKey {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write(&format!("{name}.pem"), made.cert.pem());
    sandbox.write(&format!("{name}.key"), made.signing_key.serialize_pem());
    CertifiedKey::from_der(vec![made.cert.der().clone()], made.signing_key.into(), &tls::provider()).unwrap()
}

/// Both commands end on their first try.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &str, code: i32, phrases: &[&str]) {
    for command in ["work --give-up-after 5s", "status --watch --give-up-after 5s"] {
        let run = sandbox.run(&format!("{command} {arguments}")).failed(code, phrases);
        assert!(!run.stderr.contains("cannot reach"), "{run:#?}");
    }
}

#[test]
fn the_calls_and_the_levels_cross_in_clear_only_on_request() {
    let certificate = "--tls-cert server.pem --tls-key server.key";
    for (serve, work, is_clear) in [
        ("--token-file token", "--token-file token", false),
        ("--token-file token --no-tls", "--token-file token --no-tls", true),
        (&format!("--token-file token {certificate}"), "--token-file token", false),
        (certificate, "--tls-ca server.pem", false),
    ] {
        let sandbox = sandbox_with_tokens();
        make_certificate(&sandbox, "server");
        let (to_server, to_holder) = (MappedPort::open(), MappedPort::open());
        let arguments = format!("{JOB} {serve} --advertise {} --antipodes deepest --exit-when-done", to_server.address);
        let server = Server::start(&sandbox, &arguments);
        to_server.lead_to(&server.address);
        let arguments = format!("--address-file address --memory 1GiB {work} --peer-advertise {}", to_holder.address);
        let mut holder = worker(&sandbox, "plainly-named", &arguments);
        to_holder.lead_to(&holder.logged("listening for other workers on "));
        holder.finish().succeeded();
        assert!(server.process.finish().succeeded().stdout.contains("agrees with the published table"));
        // The server has fetched the last level for its antipodes.
        assert_eq!([to_server.has_passed("plainly-named"), to_holder.has_passed(MAGIC)], [is_clear; 2], "{serve}");
    }
}

#[test]
fn workers_with_only_a_token_fetch_from_one_another() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--board 4x3 --depth 18 --engine sweep --token-file token --exit-when-done");
    let arguments = "--address-file address --memory 1GiB --token-file token --scratch-limit 20MiB --scratch";
    let mut holders = ["a", "b", "c"].map(|name| worker(&sandbox, name, &format!("{arguments} {name}")));
    assert!(holders[0].logged("serving them at ").starts_with("https://127.0.0.1:"));
    assert!(server.process.finish().succeeded().stdout.contains("agrees with the published table"));
    assert!(query(&sandbox, "SELECT network_bytes FROM held_levels") > 0);
}

#[test]
fn every_mismatch_ends_at_once_with_its_remedy() {
    let sandbox = sandbox_with_tokens();
    let refused = |arguments, code, phrases: &[&str]| {
        assert_refused(&sandbox, &format!("--address-file address {arguments}"), code, phrases)
    };
    let server = Server::start(&sandbox, &format!("{JOB} --token-file token"));
    refused("", 3, &["needs a token", "--token-file"]);
    refused("--token-file other", 3, &["the token is wrong", "--token-file"]);
    refused("--token-file token --no-tls", 3, &["only over TLS", "--no-tls"]);
    drop(server);
    for serve in ["", "--token-file token --no-tls"] {
        let _server = Server::start(&sandbox, &format!("{JOB} {serve}"));
        refused("--token-file token", 2, &["does not answer in TLS", "leave out --token-file", "--no-tls"]);
    }
    sandbox.run(&format!("serve {JOB} --state s.db --no-tls --tls-cert a --tls-key b")).failed(2, &["--no-tls"]);
}

#[test]
fn a_copy_of_the_certificate_does_not_pass_for_the_token() {
    let sandbox = sandbox_with_tokens();
    let server = Server::start(&sandbox, &format!("{JOB} --token-file token --no-tls"));
    let [right, wrong] = ["sesame", "barley"].map(|word| word.parse::<Token>().unwrap().key().certified());
    let status = |key: &CertifiedKey| {
        let proxy = TlsProxy::to(&server.address, CertifiedKey::new(right.cert.clone(), key.key.clone()));
        sandbox.run(&format!("status --server {} --token-file token", proxy.address))
    };
    status(&right).succeeded();
    status(&wrong).failed(1, &["cannot trust", "BadSignature"]);
}

#[test]
fn a_worker_reaches_a_server_behind_a_tls_proxy() {
    let sandbox = sandbox_with_tokens();
    let server = Server::start(&sandbox, "--board 3x2 --engine sweep --token-file token --no-tls --exit-when-done");
    let proxy = TlsProxy::to(&server.address, make_certificate(&sandbox, "proxy"));
    let arguments = |scheme| format!("--server {scheme}://{} --token-file token", proxy.address);
    assert_refused(&sandbox, &arguments("http"), 3, &["no proof", "https URL"]);
    assert_refused(&sandbox, &arguments("https"), 1, &["cannot trust", "--tls-ca"]);
    sandbox.run(&format!("status {} --tls-ca proxy.pem", arguments("https"))).succeeded();
    // This variable replaces the system's authorities.
    Run::of(sandbox.command(&format!("work {}", arguments("https"))).env("SSL_CERT_FILE", "proxy.pem")).succeeded();
    assert!(server.process.finish().succeeded().stdout.contains("agrees"));
}

#[test]
fn tls_is_served_from_pem_files_and_checked_by_workers() {
    let sandbox = sandbox_with_tokens();
    make_certificate(&sandbox, "server");
    make_certificate(&sandbox, "other");
    sandbox
        .run(&format!("serve {JOB} --state s.db --tls-cert server.pem --tls-key other.key"))
        .failed(2, &["other.key"]);
    for token in ["", "--token-file token"] {
        let mut server = Server::start(&sandbox, &format!("{JOB} --tls-cert server.pem --tls-key server.key {token}"));
        let work = |arguments: &str| sandbox.run(&format!("work --address-file address {token} {arguments}"));
        work("--tls-ca other.pem").failed(1, &["cannot trust", "--tls-ca"]);
        work("--tls-ca server.key").failed(2, &["server.key", "certificate"]);
        sandbox.run(&format!("work --server {} {token} --no-tls", server.address)).failed(3, &["only over TLS"]);
        sandbox.run(&format!("status --server {} --tls-ca server.pem", server.address)).failed(2, &["https"]);
        sandbox
            .run(&format!("status --server {} --tls-ca server.pem", server.process.logged("read-only: ")))
            .succeeded();
        work("--tls-ca server.pem").succeeded();
    }
}

#[test]
fn a_fetch_needs_the_token_and_the_run() {
    let sandbox = sandbox_with_tokens();
    let _server = Server::start(&sandbox, "--board 4x3 --depth 18 --engine sweep --token-file token");
    let arguments = "--address-file address --memory 1GiB --token-file token --scratch a --scratch-limit 2MiB";
    let mut lone = worker(&sandbox, "a", arguments);
    let holder = Peer { url: lone.logged("serving them at "), certificate: String::new() };
    let label = fs::read_to_string(sandbox.path("a/scratch.txt")).unwrap();
    let run = u64::from_str_radix(&label.lines().nth(1).unwrap()[4..], 16).unwrap();
    let [right, wrong] = ["sesame", "barley"].map(|word| word.parse::<Token>().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let fetch = |expected, shown, run| {
        let mut files = fs::read_dir(sandbox.path("a")).unwrap();
        let name = files.find_map(|file| FileName::parse(file.ok()?.file_name().to_str()?))?;
        Some(runtime.block_on(async {
            peer::fetch(peer::channel(&holder, Some(expected)).unwrap(), shown, run, &name).await?.message().await
        }))
    };
    let chunk = wait_for("a file", || fetch(&right, Some(&right), run)?.ok()?);
    assert!(chunk.content.starts_with(MAGIC.as_bytes()));
    for (expected, shown, run, phrase) in [
        (&right, None, run, "needs the job's token"),
        (&right, Some(&wrong), run, "needs the job's token"),
        (&wrong, Some(&wrong), run, "the key of another token"),
        (&right, Some(&right), !run, "another run"),
    ] {
        assert!(failure::reason(&wait_for("a file", || fetch(expected, shown, run)).unwrap_err()).contains(phrase));
    }
}
