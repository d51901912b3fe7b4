//! The log on standard error.

use std::io::{self, Write};

use fifteen_machine::{Device, Resources};
use fifteen_shared::{ByteSize, Job};
use tracing::{Level, info};

use super::progress;

/// Standard error, with any progress bar out of the way.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::BARS.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(quiet: bool) {
    tracing_subscriber::fmt()
        .with_writer(|| Stderr)
        .with_max_level(if quiet { Level::WARN } else { Level::INFO })
        .with_target(false)
        .log_internal_errors(false)
        .init();
}

/// Says what is about to run, and on what.
pub fn engine(job: &Job, resources: &Resources) {
    info!(
        "{} engine, {} kernel, {} thread{}, at most {} of memory",
        job.engine(),
        if resources.device == Device::Cpu { resources.kernel.to_string() } else { "cuda".to_owned() },
        resources.threads,
        if resources.threads == 1 { "" } else { "s" },
        ByteSize(resources.memory)
    );
}
