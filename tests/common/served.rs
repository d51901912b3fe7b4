//! A server in the background, for tests that only need it to run its job.

use std::fs::{self, File};
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{Run, Sandbox};

/// It writes the address file `address`, and is killed if it is dropped.
pub struct Served<'a> {
    sandbox: &'a Sandbox,
    child: Child,
}

impl<'a> Served<'a> {
    pub fn start(sandbox: &'a Sandbox, arguments: &str) -> Self {
        let _ = fs::remove_file(sandbox.path("address"));
        let file = |name| File::create(sandbox.path(name)).unwrap();
        let mut command = sandbox.command(&format!("serve --listen 127.0.0.1:0 --address-file address {arguments}"));
        let child = command.stdout(file("served.out")).stderr(file("served.log")).spawn().unwrap();
        let mut served = Self { sandbox, child };
        served.wait_for_address("http");
        served
    }

    /// Runs one worker to the end of the job.
    pub fn work(&mut self, arguments: &str) {
        self.sandbox.run(&format!("work --address-file address --give-up-after 20s {arguments}")).succeeded();
        self.wait_for_address("done");
    }

    pub fn stop(mut self) -> Run {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        Run {
            code: self.child.wait().unwrap().code(),
            stdout: self.read("served.out"),
            stderr: self.read("served.log"),
        }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.path(name)).unwrap_or_default()
    }

    fn wait_for_address(&mut self, phrase: &str) {
        let started = Instant::now();
        while !self.read("address").contains(phrase) {
            let may_yet = self.child.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(120);
            assert!(may_yet, "the address file never said {phrase:?}: {}", self.read("served.log"));
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Served<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
