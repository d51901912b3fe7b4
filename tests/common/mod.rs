//! Runs the built program as a user would, in a folder of its own.
#![allow(dead_code)] // Each test file uses its own share.

pub mod background;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// A working folder, with a cache of its own inside.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// The program with these space-separated arguments, shielded from the caller's settings.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fifteen"));
        for (name, _) in std::env::vars_os() {
            if ["FIFTEEN_", "SLURM_", "AWS_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env("FIFTEEN_CACHE", self.path("cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    /// Asserts the exit code, and that the last line is an error with each of these phrases.
    #[track_caller]
    pub fn failed(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        let line = self.stderr.lines().last().unwrap_or_default();
        assert!(line.starts_with("error: ") && phrases.iter().all(|phrase| line.contains(phrase)), "{self:#?}");
        self
    }

    /// The lines of standard output that are not comments.
    pub fn data(&self) -> Vec<&str> {
        self.stdout.lines().filter(|line| !line.starts_with('#')).collect()
    }
}
