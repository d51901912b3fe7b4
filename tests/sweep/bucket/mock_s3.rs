//! As much of S3 as a sweep needs, on loopback, with faults that a test chooses. It checks no signature.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

pub struct Request {
    pub method: String,
    /// The object's name. A listing has none.
    pub name: String,
    /// The id of the key that signed it.
    pub key_id: String,
    /// A listing's.
    prefix: String,
    is_conditional: bool,
    body: Vec<u8>,
}

pub struct Answer(u16, Vec<u8>);

pub fn refusal(status: u16, code: &str) -> Answer {
    Answer(status, format!("<Error><Code>{code}</Code></Error>").into())
}

/// The bucket `b`.
#[derive(Default)]
pub struct Objects(pub BTreeMap<String, Vec<u8>>);

impl Objects {
    /// Does what a sound service would.
    pub fn obey(&mut self, request: &Request) -> Answer {
        let Request { name, prefix, .. } = request;
        match (&*request.method, self.0.get(name)) {
            ("GET", _) if name.is_empty() => {
                let entry = |(name, bytes): (&String, &Vec<u8>)| {
                    let (size, time) = (bytes.len(), "<LastModified>2026-01-01T00:00:00Z</LastModified>");
                    format!("<Contents><Key>{name}</Key><Size>{size}</Size>{time}</Contents>")
                };
                let entries: String = self.0.iter().filter(|(name, _)| name.starts_with(prefix)).map(entry).collect();
                Answer(200, format!("<ListBucketResult>{entries}</ListBucketResult>").into())
            }
            ("GET" | "HEAD", Some(bytes)) => Answer(200, bytes.clone()),
            ("PUT", Some(_)) if request.is_conditional => refusal(412, "PreconditionFailed"),
            ("PUT", _) => {
                self.0.insert(name.clone(), request.body.clone());
                Answer(200, Vec::new())
            }
            ("DELETE", _) => {
                self.0.remove(name);
                Answer(204, Vec::new())
            }
            _ => refusal(404, "NoSuchKey"),
        }
    }
}

/// Starts a service that answers one request at a time, and returns its URL.
pub fn serve(mut answer: impl FnMut(&Request, &mut Objects) -> Answer + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut objects = Objects::default();
        for mut stream in listener.incoming().flatten() {
            let Ok(request) = read(&stream) else { continue };
            let Answer(status, body) = answer(&request, &mut objects);
            let length = body.len();
            let head =
                format!("HTTP/1.1 {status} \r\nConnection: close\r\nETag: \"1\"\r\nContent-Length: {length}\r\n\r\n");
            let _ = stream.write_all(&[head.as_bytes(), if request.method == "HEAD" { &[] } else { &body }].concat());
        }
    });
    url
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut input = BufReader::new(stream);
    let lines = (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: String = lines.map(|line| line + "\n").collect();
    let after = |start: &str, ends: &[char]| Some(head.split_once(start)?.1.split(ends).next()?.to_owned());
    let mut body = vec![0; after("\ncontent-length: ", &['\n']).map_or(0, |length| length.parse().unwrap())];
    input.read_exact(&mut body)?;
    Ok(Request {
        method: head.split_once(' ').ok_or(io::ErrorKind::UnexpectedEof)?.0.to_owned(),
        name: after(" /b/", &[' ', '?']).unwrap_or_default(),
        key_id: after("Credential=", &['/']).unwrap_or_default(),
        prefix: after("prefix=", &[' ', '&']).unwrap_or_default().replace("%2F", "/"),
        is_conditional: head.contains("\nif-none-match: *"),
        body,
    })
}
