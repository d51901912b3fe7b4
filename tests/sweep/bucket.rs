//! A bucket that cannot be used, or whose service misbehaves. `scripts/check/s3.sh` tries a real one.

mod mock_s3;

#[cfg(unix)]
use std::fs;
use std::mem::replace;
use std::process::Command;

use self::mock_s3::{refusal, serve};
use crate::common::{Run, Sandbox};

#[test]
fn a_bucket_that_cannot_be_used_is_refused_with_what_to_set() {
    let sandbox = Sandbox::new();
    // It holds a port, on which nothing listens.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let endpoint = format!("http://{}", closed.local_addr().unwrap());
    for (arguments, secret, phrases) in [
        ("count --store s3://b/p", "secret", &["s3://b/p", "--state FILE"][..]),
        ("count --store s3://b/p --state a.db", "", &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]),
        ("count --store s3:///p --state a.db", "secret", &["s3://BUCKET/PREFIX"]),
        ("count --store s3://b/p --state a.db", "secret", &[&endpoint, "refused", "AWS_ENDPOINT_URL"]),
        ("count --store s3://b/p --estimate", "secret", &[&endpoint, "refused"]),
        ("serve --store s3://b/p --state a.db --listen 127.0.0.1:0", "secret", &[&endpoint, "refused"]),
    ] {
        let mut command = sandbox.command(&format!("{arguments} --board 3x2"));
        command.envs([("AWS_ENDPOINT_URL", &*endpoint), ("NO_PROXY", "127.0.0.1"), ("AWS_MAX_ATTEMPTS", "1")]);
        Run::of(command.envs([("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", secret)])).failed(2, phrases);
    }
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

/// A count whose bucket is at this endpoint, and whose home folder is the sandbox. It has no keys yet.
fn count(sandbox: &Sandbox, endpoint: &str) -> Command {
    let mut command = sandbox.command("count --board 3x2 --depth 6 --store s3://b --state a.db --threads 1");
    command.envs([("AWS_ENDPOINT_URL", endpoint), ("NO_PROXY", "127.0.0.1"), ("AWS_MAX_ATTEMPTS", "2")]);
    command.env(fifteen_machine::system::HOME_VARIABLE, sandbox.path(""));
    command
}

fn count_with_key(sandbox: &Sandbox, endpoint: &str, id: &str) -> Run {
    Run::of(count(sandbox, endpoint).envs([("AWS_ACCESS_KEY_ID", id), ("AWS_SECRET_ACCESS_KEY", "secret")]))
}

#[track_caller]
fn assert_exact(run: Run) -> Run {
    let run = run.succeeded();
    assert!(run.stdout.contains("agrees with the published table"), "{run:#?}");
    assert_nothing_is_lost(&run);
    run
}

#[track_caller]
fn assert_nothing_is_lost(run: &Run) {
    assert!(
        ["damaged", "missing", "goes back", "not in the store"].iter().all(|phrase| !run.stderr.contains(phrase)),
        "{run:#?}"
    );
}

#[test]
fn an_upload_that_the_service_found_stalled_is_sent_again() {
    let mut has_stalled = false;
    let endpoint = serve(move |request, objects| {
        let stalls = request.method == "PUT" && request.name.starts_with("003-") && !replace(&mut has_stalled, true);
        if stalls { refusal(400, "RequestTimeout") } else { objects.obey(request) }
    });
    let run = assert_exact(count_with_key(&Sandbox::new(), &endpoint, "id"));
    assert!(!run.stderr.contains("RequestTimeout"), "{run:#?}");
}

#[test]
fn a_label_whose_answer_was_lost_is_known_for_ours() {
    let mut is_lost = true;
    let endpoint = serve(move |request, objects| {
        let answer = objects.obey(request);
        if request.method == "PUT" && replace(&mut is_lost, false) { refusal(500, "InternalError") } else { answer }
    });
    assert_exact(count_with_key(&Sandbox::new(), &endpoint, "id"));
}

#[test]
fn a_label_that_another_ledger_wrote_first_is_left() {
    // The service either refuses the write for what it is, or fails both of its tries.
    for mut failures in [0, 2] {
        let endpoint = serve(move |request, objects| {
            if request.method != "PUT" {
                return objects.obey(request);
            }
            objects.0.insert("store.txt".to_owned(), "another's".into());
            failures -= 1;
            if failures >= 0 { refusal(500, "InternalError") } else { objects.obey(request) }
        });
        count_with_key(&Sandbox::new(), &endpoint, "id").failed(2, &["belongs to another ledger"]);
    }
}

#[test]
fn kept_levels_are_given_up_at_backblazes_cap() {
    let mut is_full = true;
    let endpoint = serve(move |request, objects| {
        let refuses = request.method == "PUT" && request.name.starts_with("004-") && replace(&mut is_full, false);
        if refuses { refusal(403, "StorageCapExceeded") } else { objects.obey(request) }
    });
    let run = assert_exact(count_with_key(&Sandbox::new(), &endpoint, "id"));
    assert!(run.stderr.contains("no longer kept"), "{run:#?}");
}

/// A service at which the key `old` expires, with the first request of this method in round 3. It calls `then` once.
fn with_expiry(method: &'static str, then: impl FnOnce() + Send + 'static) -> String {
    let mut then = Some(then);
    serve(move |request, objects| {
        if let Some(then) = then.take_if(|_| request.method == method && request.name.starts_with("003-")) {
            then();
        }
        if then.is_none() && request.key_id == "old" { refusal(400, "ExpiredToken") } else { objects.obey(request) }
    })
}

#[test]
fn keys_that_cannot_be_renewed_stop_a_count_which_new_ones_resume() {
    for method in ["PUT", "HEAD"] {
        let (sandbox, endpoint) = (Sandbox::new(), with_expiry(method, || ()));
        assert_nothing_is_lost(&count_with_key(&sandbox, &endpoint, "old").failed(1, &["have expired"]));
        let run = assert_exact(count_with_key(&sandbox, &endpoint, "new"));
        assert!(run.stderr.contains("resuming") && !run.stderr.contains("depth 1:"), "{run:#?}");
    }
}

#[test]
#[cfg(unix)]
fn a_profiles_keys_are_renewed_as_they_expire() {
    use std::os::unix::fs::PermissionsExt;

    const IN_FILE: &str = "[work]\naws_access_key_id = ID\naws_secret_access_key = secret\naws_session_token = token\n";
    const PRINTED: &str =
        r#"{"Version": 1, "AccessKeyId": "ID", "SecretAccessKey": "secret", "SessionToken": "token"}"#;
    for (method, config, file, keys) in [
        ("PUT", "", ".aws/credentials", IN_FILE),
        ("HEAD", r#"credential_process = cat "the keys""#, "the keys", PRINTED),
        ("PUT", "role_arn = arn:aws:iam::123456789012:role/counter", "the keys", PRINTED),
    ] {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.path(".aws")).unwrap();
        sandbox.write(".aws/config", format!("[profile work]\n{config}\n"));
        // This stands in for AWS's command line, and the path finds it first.
        let asked = "configure export-credentials --format process --profile work";
        sandbox.write("aws", format!("#!/bin/sh\n[ \"$*\" = '{asked}' ] && cat 'the keys'\n"));
        fs::set_permissions(sandbox.path("aws"), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap());

        sandbox.write(file, keys.replace("ID", "old"));
        let file = sandbox.path(file);
        let renewed = file.clone();
        let endpoint = with_expiry(method, move || fs::write(renewed, keys.replace("ID", "new")).unwrap());
        let run = assert_exact(Run::of(count(&sandbox, &endpoint).envs([("AWS_PROFILE", "work"), ("PATH", &path)])));
        assert!(fs::read_to_string(file).unwrap().contains("new") && !run.stderr.contains("expired"), "{run:#?}");
    }
}

#[test]
#[cfg(unix)]
fn a_program_that_cannot_renew_the_keys_is_quoted() {
    let sandbox = Sandbox::new();
    sandbox.write("config", "[default]\ncredential_process = cat keys.json\n");
    sandbox.write("keys.json", r#"{"Version": 1, "AccessKeyId": "old", "SecretAccessKey": "secret"}"#);
    let keys = sandbox.path("keys.json");
    let endpoint = with_expiry("PUT", move || fs::remove_file(keys).unwrap());
    let run = Run::of(count(&sandbox, &endpoint).env("AWS_CONFIG_FILE", "config"));
    assert_nothing_is_lost(&run.failed(1, &["have expired", r#"the profile "default""#, "keys.json"]));
}
