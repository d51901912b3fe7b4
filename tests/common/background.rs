//! The program in the background.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};

use super::{Run, Sandbox};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(30));
    }
}

/// A process that is killed, at the latest, when this is dropped.
pub struct Process {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Process {
    pub fn start(sandbox: &Sandbox, name: &str, mut command: Command) -> Self {
        let (stdout, stderr) = (sandbox.path(&format!("{name}.out")), sandbox.path(&format!("{name}.log")));
        let child = command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap()).spawn();
        Self { child: child.unwrap(), stdout, stderr }
    }

    #[cfg(unix)]
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for a phrase in the log, and returns the rest of its line.
    #[track_caller]
    pub fn logged(&mut self, phrase: &str) -> String {
        wait_for(phrase, || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let log = fs::read_to_string(&self.stderr).unwrap();
            let rest = log.split_once(phrase).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            assert!(rest.is_some() || !has_ended, "it ended without logging {phrase:?}: {log}");
            rest
        })
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        let status = wait_for("a process to end", || self.child.try_wait().unwrap());
        let text = |path| fs::read_to_string(path).unwrap();
        Run { code: status.code(), stdout: text(&self.stdout), stderr: text(&self.stderr) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("{}:\n{}", self.stderr.display(), fs::read_to_string(&self.stderr).unwrap_or_default());
        }
    }
}

/// A server that tests know only by its address file, `address`.
pub struct Served<'a> {
    sandbox: &'a Sandbox,
    process: Process,
}

impl<'a> Served<'a> {
    pub fn start(sandbox: &'a Sandbox, arguments: &str) -> Self {
        let _ = fs::remove_file(sandbox.path("address"));
        let command = sandbox.command(&format!("serve --listen 127.0.0.1:0 --address-file address {arguments}"));
        let mut served = Self { sandbox, process: Process::start(sandbox, "served", command) };
        served.wait_for_address("http");
        served
    }

    /// Runs one worker to the end of the job.
    pub fn work(&mut self, arguments: &str) {
        self.sandbox.run(&format!("work --address-file address --give-up-after 20s {arguments}")).succeeded();
        self.wait_for_address("done");
    }

    #[cfg(unix)]
    pub fn stop(self) -> Run {
        self.process.signal(Signal::TERM);
        self.process.finish()
    }

    fn wait_for_address(&mut self, phrase: &str) {
        wait_for(phrase, || {
            assert_eq!(self.process.child.try_wait().unwrap(), None, "the server has ended");
            fs::read_to_string(self.sandbox.path("address")).ok()?.contains(phrase).then_some(())
        });
    }
}
