//! Tokens and read-only links.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::common::{Run, Sandbox};
use crate::kit::{JOB, Server};

const STATUS_ROUTES: [&str; 3] = ["/", "/status.json", "/metrics"];

fn with_token(sandbox: &Sandbox, token: &str, arguments: &str) -> Run {
    Run::of(sandbox.command(arguments).env("FIFTEEN_TOKEN", token))
}

#[test]
fn listening_beyond_loopback_needs_a_token() {
    let sandbox = Sandbox::new();
    let serve = format!("serve {JOB} --state ledger.db --listen 0.0.0.0:0");
    sandbox.run(&serve).failed(2, &["FIFTEEN_TOKEN", "--no-token"]);
    with_token(&sandbox, "", &serve).failed(2, &["FIFTEEN_TOKEN"]);
    sandbox.write("empty", "\n");
    sandbox.run(&format!("{serve} --token-file empty")).failed(2, &["empty", "one word"]);
    assert!(!sandbox.path("ledger.db").exists());
}

#[test]
fn the_token_opens_everything_and_the_link_only_the_status() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "\u{feff}sesame\r\n");
    let mut server = Server::start(&sandbox, &format!("{JOB} --token-file token"));
    let key = server.process.logged("/?key=");
    assert!(server.process.logged("ssh -L").ends_with(&key));
    for route in STATUS_ROUTES {
        let code = |query: &str, bearer| server.get(&format!("{route}{query}"), bearer).0;
        assert_eq!([code("", None), code("", Some("wrong")), code("?key=", None), code("?key=0", None)], [401; 4]);
        assert_eq!([code("", Some(&key)), code(&format!("?key={key}"), None)], [200; 2]);
        let (code, advice) = server.get(route, Some("sesame"));
        assert!(code == 401 && advice.contains("only over TLS") && advice.contains("--no-tls"), "{advice}");
    }
    sandbox.run("status --address-file address").failed(3, &["needs a token"]);
    sandbox.run("work --address-file address").failed(3, &["needs a token"]);
    sandbox.run(&format!("status --server http://{}/?key={key}", server.address)).succeeded();
    with_token(&sandbox, "sesame", "status --address-file address").succeeded();
    with_token(&sandbox, &key, "work --address-file address").failed(3, &["the token is wrong"]);
    with_token(&sandbox, "sesame", "work --address-file address").succeeded();

    server.process.signal(Signal::TERM);
    let run = server.process.finish();
    assert!(!run.stderr.contains("sesame") && !run.stdout.contains("sesame"));
}

#[test]
fn an_open_status_does_not_open_the_work() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "sesame");
    let server = Server::start(&sandbox, &format!("{JOB} --token-file token --open-status"));
    assert_eq!(STATUS_ROUTES.map(|route| server.get(route, None).0), [200; 3]);
    sandbox.run("status --address-file address").succeeded();
    sandbox.run("work --address-file address").failed(3, &["needs a token"]);
}

#[test]
fn a_token_that_could_be_guessed_is_refused_beyond_loopback() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "fifteen-letters");
    // The address file is refused next, so nothing ever listens there.
    let serve = format!("serve {JOB} --state ledger.db --token-file token --listen 0.0.0.0:0 --address-file no/folder");
    sandbox.run(&serve).failed(2, &["short enough to guess", "16 characters"]);
    let _server = Server::start(&sandbox, "--board 3x2 --engine sweep --token-file token");
    sandbox.run("work --address-file address --token-file token --peer-listen 0.0.0.0").failed(2, &["to guess"]);
    sandbox.write("token", "sixteen-letters!");
    sandbox.run(&serve).failed(2, &["no/folder"]);
}

#[test]
fn only_a_server_makes_a_missing_token_file() {
    let sandbox = Sandbox::new();
    let token_of = |file: &str| {
        drop(Server::start(&sandbox, &format!("{JOB} --token-file {file}")));
        assert_eq!(sandbox.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        fs::read_to_string(sandbox.path(file)).unwrap()
    };
    let first = token_of("token");
    assert!(first.trim().len() == 48 && token_of("token") == first && token_of("other") != first);
    for command in ["work", "status"] {
        sandbox.run(&format!("{command} --address-file address --token-file none")).failed(2, &["none", "copy"]);
    }
    assert!(!sandbox.path("none").exists());
    sandbox.run(&format!("serve {JOB} --state s.db --token-file no/folder")).failed(2, &["cannot make", "no/folder"]);
}

#[test]
fn a_token_file_that_others_can_read_works_with_a_warning() {
    let sandbox = Sandbox::new();
    let _server = Server::start(&sandbox, &format!("{JOB} --token-file token"));
    for (mode, is_exposed) in [(0o600, false), (0o640, true), (0o604, true)] {
        fs::set_permissions(sandbox.path("token"), Permissions::from_mode(mode)).unwrap();
        let run = sandbox.run("status -q --address-file address --token-file token").succeeded();
        assert_eq!(run.stderr.contains("chmod 600"), is_exposed, "{run:#?}");
    }
}
