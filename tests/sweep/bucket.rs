//! A bucket that cannot be used. `scripts/check/s3.sh` tries one that can.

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
