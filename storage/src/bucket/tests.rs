//! What a bucket's store makes of a service that misbehaves.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use fifteen_machine::{Blobs, Error};
use fifteen_shared::{Content, FileName};

use super::Bucket;
use crate::{Place, label};

const NAME: FileName = FileName { round: 1, file: 2, content: Content::Written { digest: 3, attempt: 4 } };

fn reply(status: &str, length: usize, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
}

fn whole(status: &str, body: &str) -> String {
    reply(status, body.len(), body)
}

/// A bucket whose service is given the head of each request, in lower case, and the connection with its body.
fn bucket_with(
    settings: &[(&str, &str)],
    mut answer: impl FnMut(&str, &mut BufReader<TcpStream>) -> String + Send + 'static,
) -> Bucket {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let lines = (&mut stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let answer = answer(&head.join("\n").to_lowercase(), &mut stream);
            let _ = stream.get_mut().write_all(answer.as_bytes());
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
    let variables = variables.iter().chain(settings).map(|&(name, value)| (name.into(), value.into()));
    Bucket::new(Path::new("s3://b/p"), variables).unwrap()
}

/// A bucket whose service gives this answer to each request's head.
fn served(answer: impl Fn(&str) -> String + Send + 'static) -> Place {
    Place::Bucket(bucket_with(&[], move |head, _| answer(head)))
}

fn read_from(place: &Place) -> Error {
    place.blobs().get(&NAME, &mut |input, _| io::copy(input, &mut io::sink()).map(drop)).unwrap_err()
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
    for (status, body, is_full) in [
        ("507 Insufficient Storage", "", true),
        ("403 Forbidden", "<Code>QuotaExceeded</Code>", true),
        ("403 Forbidden", "<Code>StorageCapExceeded</Code>", true),
        ("403 Forbidden", "<Code>AccessDenied</Code><Message>Cannot upload, storage cap exceeded.</Message>", true),
        ("403 Forbidden", "<Code>AccessDenied</Code><Message>Transaction cap exceeded.</Message>", false),
    ] {
        let Error::Io { cause, .. } = read_from(&served(move |_| whole(status, body))) else { panic!("{body}") };
        assert_eq!(cause.kind() == ErrorKind::QuotaExceeded, is_full, "{cause}");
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
    let removed = place.blobs().remove(&[NAME; 1000]);
    assert_eq!(removed.iter().filter(|gone| gone.is_err()).count(), 1000);
    assert!((1..100).contains(&requests.load(Ordering::Relaxed)));
}

/// This is far more than the buffers of a connection's two ends hold.
const LARGE_MIB: usize = 64;

fn put_large(bucket: &Bucket) -> io::Result<()> {
    bucket.upload("large", std::iter::repeat_n(Bytes::from(vec![7; 1 << 20]), LARGE_MIB).collect())
}

#[test]
fn an_upload_that_moves_may_outlast_the_limit_on_silence() {
    let bucket = bucket_with(&[("AWS_READ_TIMEOUT", "2s")], |_, body| {
        for mib in 0..LARGE_MIB {
            body.read_exact(&mut vec![0; 1 << 20]).unwrap();
            thread::sleep(Duration::from_millis(if mib < 30 { 100 } else { 0 }));
        }
        reply("200 OK\r\nETag: \"1\"", 0, "")
    });
    put_large(&bucket).unwrap();
}

#[test]
fn an_upload_ends_in_silence_before_or_after_its_last_byte() {
    for taken_mib in [1, LARGE_MIB] {
        let mut open = Vec::new();
        let bucket = bucket_with(&[("AWS_READ_TIMEOUT", "300ms")], move |_, body| {
            let _ = body.read_exact(&mut vec![0; taken_mib << 20]);
            open.push(body.get_ref().try_clone());
            String::new()
        });
        let error = put_large(&bucket).unwrap_err().to_string();
        assert!(error.contains("timed out"), "{error}");
    }
}

#[test]
fn expired_keys_are_named_even_by_an_answer_with_no_body() {
    let bucket = bucket_with(&[], |head, _| match head.split(' ').next() {
        Some("get") => whole("400 Bad Request", "<Code>ExpiredToken</Code>"),
        Some("head") => whole("400 Bad Request", ""),
        _ => String::new(),
    });
    let size = bucket.sizes(&[NAME]).remove(0);
    for error in [bucket.download("a").err().unwrap(), size.unwrap_err(), put_large(&bucket).unwrap_err()] {
        assert!(error.to_string().contains("have expired"), "{error}");
    }
}

#[test]
fn a_download_that_keeps_breaking_off_goes_on_while_it_gains_bytes() {
    const TEXT: &str = "abc";
    let bucket = bucket_with(&[("AWS_MAX_ATTEMPTS", "2")], |head, _| {
        let Some((_, range)) = head.split_once("range: bytes=") else {
            return reply("200 OK\r\nETag: \"1\"", TEXT.len(), &TEXT[..1]);
        };
        assert!(head.contains("if-match: \"1\""));
        let from: usize = range[..1].parse().unwrap();
        let status = format!("206 Partial Content\r\nETag: \"1\"\r\nContent-Range: bytes {from}-2/3");
        reply(&status, TEXT.len() - from, &TEXT[from..=from])
    });
    assert_eq!(io::read_to_string(bucket.download("a").unwrap().unwrap().1).unwrap(), TEXT);
}
