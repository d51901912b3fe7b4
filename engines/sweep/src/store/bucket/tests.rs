//! What a bucket's store makes of a service that misbehaves.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use fifteen_machine::Error;
use fifteen_shared::{Content, Engine, FileName, Job, Metric, Puzzle};

use super::Bucket;
use crate::SweepPlan;
use crate::pool::PagePool;
use crate::store::{Place, label};

const NAME: FileName = FileName { round: 1, file: 2, content: Content::Written { digest: 3, attempt: 4 } };

fn plan() -> SweepPlan {
    let puzzle = Puzzle::standard("3x2".parse().unwrap());
    SweepPlan::new(&Job::new(puzzle, Metric::Stm, None, None, Engine::Sweep).unwrap())
}

fn reply(status: &str, length: usize, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
}

fn whole(status: &str, body: &str) -> String {
    reply(status, body.len(), body)
}

/// A bucket whose service gives this answer to each request's first line.
fn served(answer: impl Fn(&str) -> String + Send + 'static) -> Place {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = stream.write_all(answer(&request[0]).as_bytes());
        }
    });
    let variables = [
        ("AWS_ENDPOINT_URL", &*url),
        // So that a proxy of the caller's is not used.
        ("AWS_PROXY_URL", &*url),
        ("AWS_ACCESS_KEY_ID", "id"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_MAX_ATTEMPTS", "1"),
    ];
    Place::Bucket(
        Bucket::new(Path::new("s3://b/p"), variables.map(|(name, value)| (name.into(), value.into()))).unwrap(),
    )
}

fn read_from(place: &Place) -> Error {
    let plan = plan();
    place.store(&plan).read(&NAME, &PagePool::new(&plan.layout().shape(), u64::MAX)).err().unwrap()
}

#[test]
fn a_service_that_fails_has_neither_damaged_a_file_nor_lost_the_mark() {
    let refusal = "<Error><Code>BadKey</Code><Message>Who?</Message><Token>hidden</Token></Error>";
    for (answer, phrase) in [
        (whole("403 Forbidden", refusal), "answers 403 Forbidden: BadKey: Who?"),
        (whole("503 Service Unavailable", ""), "answers 503"),
        (whole("404 Not Found", "no such backend"), "answers 404"),
        (whole("301 Moved Permanently", ""), "region"),
        (reply("200 OK", 8192, "15LEVEL\n"), "no usable answer"),
        (String::new(), "no usable answer"),
    ] {
        let place = served(move |_| answer.clone());
        let error = read_from(&place);
        let text = error.to_string();
        assert!(matches!(error, Error::Io { .. }) && text.contains(phrase) && !text.contains("hidden"), "{text}");
        assert!(label::mark(&place).is_err(), "{phrase}");
    }
}

#[test]
fn a_file_is_missing_from_a_bucket_that_can_be_listed() {
    let place = served(|request| {
        if request.contains("list-type") { whole("200 OK", "<ListBucketResult/>") } else { whole("404 Not Found", "") }
    });
    assert!(matches!(read_from(&place), Error::Damaged { reason: "it is missing", .. }));
}

#[test]
fn a_full_bucket_is_known_by_its_status_or_its_words() {
    for answer in [whole("507 Insufficient Storage", ""), whole("403 Forbidden", "<Code>QuotaExceeded</Code>")] {
        let error = read_from(&served(move |_| answer.clone()));
        assert!(matches!(error, Error::Io { cause, .. } if cause.kind() == ErrorKind::QuotaExceeded));
    }
}

#[test]
fn an_outage_is_not_waited_out_for_each_of_many_files() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let place = served(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        whole("503 Service Unavailable", "")
    });
    let removed = place.store(&plan()).remove_all(&[NAME; 1000]);
    assert_eq!(removed.iter().filter(|gone| gone.is_err()).count(), 1000);
    assert!((1..100).contains(&requests.load(Ordering::Relaxed)));
}
