//! A server, a connection that can be made to stall, and a worker played by the test.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use fifteen_machine::{Resources, UnitSolver, Watch};
use fifteen_shared::Job;
use fifteen_shared::exchange::{Lease, Reply, Report, Solved};
use fifteen_worker::remote::{Client, Connection, Locator, Remote, RemoteError};
use fifteen_worker::{Answer, Source, Stop};
use rustix::process::Signal;
use serde_json::Value;

use crate::common::background::PATIENCE;
pub use crate::common::background::{Process, wait_for};
use crate::common::{Run, Sandbox};

/// 3,360 units that take no time, with a published table for both columns.
pub const JOB: &str = "--depth 7 --fixed stannic --engine bfs";
pub const UNITS: u64 = 3360;

pub struct Server {
    pub process: Process,
    /// `HOST:PORT`
    pub address: String,
}

pub fn serve_arguments(arguments: &str) -> String {
    format!("serve --state ledger.db --listen 127.0.0.1:0 --address-file address --format tsv {arguments}")
}

impl Server {
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        Self::of(sandbox, sandbox.command(&serve_arguments(arguments)))
    }

    pub fn of(sandbox: &Sandbox, command: Command) -> Self {
        let mut process = Process::start(sandbox, "server", command);
        let address = process.logged("listening on ").split(';').next().unwrap().to_owned();
        Self { process, address }
    }

    /// The status code and the body.
    pub fn get(&self, path: &str, bearer: Option<&str>) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let authorization = bearer.map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
        write!(stream, "GET {path} HTTP/1.0\r\n{authorization}\r\n").unwrap();
        let response = io::read_to_string(stream).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    #[track_caller]
    pub fn status_when(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || Some(serde_json::from_str(&self.get("/status.json", None).1).unwrap()).filter(&holds))
    }

    /// Waits for the end of the count, stops the server, and checks its table and that no unit is in it twice.
    #[track_caller]
    pub fn finish_exact(self, sandbox: &Sandbox) -> Run {
        self.status_when("the end of the count", |status| status["complete"] == true);
        self.process.signal(Signal::TERM);
        let run = self.process.finish().succeeded();
        assert_eq!(run.stdout.matches("depths 0 to 7: agrees with the published table").count(), 2, "{run:#?}");
        assert_eq!(query(sandbox, "SELECT count(*) FROM counted"), UNITS);
        run
    }
}

pub fn query(sandbox: &Sandbox, sql: &str) -> u64 {
    rusqlite::Connection::open(sandbox.path("ledger.db")).unwrap().query_one(sql, [], |row| row.get(0)).unwrap()
}

pub fn worker(sandbox: &Sandbox, name: &str, arguments: &str) -> Process {
    Process::start(sandbox, name, sandbox.command(&format!("work --threads 1 --name {name} {arguments}")))
}

/// A relay to a server. Its first connection stalls part of the way through the count, just as a reply is on its
/// way; so the worker holds a lease, and has results that are stored but not acknowledged.
pub struct Relay {
    pub address: String,
    stalled: mpsc::Receiver<(TcpStream, TcpStream)>,
}

/// A connection whose replies are held back.
pub struct Stall {
    from_server: TcpStream,
    to_worker: TcpStream,
}

impl Relay {
    /// Enough for a few leases, and far from enough for the job.
    const BYTES_BEFORE_STALL: u64 = 2500;

    pub fn to(server: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, target) = (listener.local_addr().unwrap().to_string(), server.address.clone());
        let (stall, stalled) = mpsc::channel();
        thread::spawn(move || {
            for (number, worker) in listener.incoming().map_while(Result::ok).enumerate() {
                let Ok(server) = TcpStream::connect(&target) else { continue };
                pipe(worker.try_clone().unwrap(), server.try_clone().unwrap());
                if number == 0 {
                    let _ = io::copy(&mut (&server).take(Self::BYTES_BEFORE_STALL), &mut &worker);
                    let _ = stall.send((server, worker));
                } else {
                    pipe(server, worker);
                }
            }
        });
        Self { address, stalled }
    }

    pub fn stall(&self) -> Stall {
        let (from_server, to_worker) = self.stalled.recv_timeout(PATIENCE).unwrap();
        Stall { from_server, to_worker }
    }
}

impl Stall {
    pub fn resume(self) {
        pipe(self.from_server, self.to_worker);
    }

    pub fn cut(self) {
        self.to_worker.shutdown(Shutdown::Both).unwrap();
    }
}

fn pipe(mut from: TcpStream, mut to: TcpStream) {
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}

/// A worker whose every call is the test's own.
pub struct Puppet {
    pub job: Job,
    remote: Remote,
    solver: Arc<dyn UnitSolver>,
    sequence: u64,
}

impl Puppet {
    pub fn join(server: &Server, name: &str, host: &str) -> Result<Self, RemoteError> {
        let locator = Locator::Url(server.address.parse().unwrap());
        let client = Client::new(Connection { locator, token: None, authority: None })?;
        let mut remote = Remote::new(client, PATIENCE, Stop::default());
        let job = remote.job("test", |job| Arc::new(fifteen_cosets::CosetPlan::new(job)))?.unwrap();
        let solver: Arc<dyn UnitSolver> =
            Arc::new(fifteen_cosets::Bfs::search(&job, &Resources::in_memory(1 << 30)).unwrap());
        let identity = fifteen_worker::identify(name, host, "test", 1, &*solver);
        remote.join(fifteen_shared::exchange::Identity { units_at_once: 50, ..identity })?;
        Ok(Self { job, remote, solver, sequence: 0 })
    }

    /// Reports these results and hands back anything else.
    pub fn exchange(&mut self, solved: Vec<Solved>, wants_work: bool) -> Result<Reply, RemoteError> {
        self.sequence += 1;
        match self.remote.exchange(&Report { sequence: self.sequence, solved, wants_work, ..Report::default() })? {
            Answer::Reply(reply) => Ok(reply),
            Answer::Unreachable(_) => panic!("the server does not answer"),
        }
    }

    /// Takes a lease, and returns its true results without reporting them.
    pub fn solve_lease(&mut self) -> Vec<Solved> {
        let Lease { id, tasks } = self.exchange(Vec::new(), true).unwrap().lease.unwrap();
        let outcomes = tasks.iter().map(|task| self.solver.solve(task, &Watch::default()).unwrap());
        outcomes.map(|outcome| Solved { lease: id, outcome, took: Duration::from_millis(1) }).collect()
    }
}
