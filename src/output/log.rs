//! The log on standard error.

use std::io::{self, Write};

use fifteen_machine::{Device, Resources};
use fifteen_shared::{ByteSize, Engine, Job};
use tracing::{Subscriber, info, warn};
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

use super::{printable, progress};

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

/// The start of the name of each of this program's modules.
const OWN_MODULES: &str = "fifteen";

/// Reads `LEVEL` and `MODULE=LEVEL`, split by commas. `Targets` has a parser, but it takes a mistyped level for a module.
pub fn filter(text: &str) -> Result<Targets, String> {
    let mut parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
    parts.try_fold(Targets::new(), |targets, part| {
        let (module, word) = part.split_once('=').unwrap_or((OWN_MODULES, part));
        let level: LevelFilter = word.trim().parse().ok().filter(|_| !word.is_empty()).ok_or_else(|| {
            format!("{word:?} is no level: FIFTEEN_LOG takes off, error, warn, info, debug, trace or MODULE=LEVEL")
        })?;
        let targets = if part == word { targets.with_default(level.min(LevelFilter::INFO)) } else { targets };
        Ok(targets.with_target(module.trim(), level))
    })
}

pub fn start(quiet: bool, filter: Option<Targets>) {
    subscriber(quiet, filter.unwrap_or_default(), || Stderr).init();
}

/// With no filter a line is its message alone. With one it has its module, spans and fields.
fn subscriber(
    quiet: bool,
    filter: Targets,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) -> impl Subscriber {
    let is_detailed = filter.iter().next().is_some();
    let usual = filter.default_level().unwrap_or(if quiet { LevelFilter::WARN } else { LevelFilter::INFO });
    let filter = filter.with_default(usual);
    let fields = debug_fn(move |out, field, value| {
        // A value may quote a file or a worker, and must neither forge a line nor drive the terminal.
        let text = printable(&format!("{value:?}"));
        match field.name() {
            "message" => out.write_str(&text),
            name if is_detailed => write!(out, "{name}={text}"),
            _ => Ok(()),
        }
    });
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .fmt_fields(fields.delimited(if is_detailed { " " } else { "" }))
        .with_target(is_detailed)
        .log_internal_errors(false);
    // Our spans pass whatever their level and module, or one module's lines would lose the unit that another named.
    tracing_subscriber::registry().with(lines).with(filter_fn(move |what| {
        let is_wanted = filter.would_enable(what.target(), what.level());
        if what.is_span() { is_detailed && (is_wanted || what.target().starts_with(OWN_MODULES)) } else { is_wanted }
    }))
}

/// Says what is about to run, and on what.
pub fn engine(job: &Job, resources: &Resources) {
    if resources.radius.is_some() && job.engine() != Engine::Sift {
        warn!("only sift takes a --radius, so it is not used");
    }
    info!(
        "{} engine, {} kernel, {} thread{}, at most {} of memory",
        job.engine(),
        if resources.device == Device::Cpu { resources.kernel.to_string() } else { "cuda".to_owned() },
        resources.threads,
        if resources.threads == 1 { "" } else { "s" },
        ByteSize(resources.memory)
    );
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// The lines that a filter lets through, without their times.
    fn logged(text: &str) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = subscriber(false, filter(text).unwrap(), Arc::new(file.reopen().unwrap()));
        tracing::subscriber::with_default(subscriber, || {
            let _unit = tracing::info_span!(target: "fifteen_worker", "unit", round = 2, worker = %"a\nb").entered();
            info!(target: "fifteen_ledger", lease = 7, "{} joined", "\u{1b}[2Jx\u{202e}INFO");
            tracing::debug!(target: "fifteen_ledger", "granted");
            tracing::debug!(target: "h2", "frame");
        });
        let text = std::fs::read_to_string(file).unwrap();
        text.lines().map(|line| line.split_once(' ').unwrap().1.trim().to_owned()).collect()
    }

    #[test]
    fn spans_and_fields_show_only_with_a_filter_and_text_stays_text() {
        assert_eq!(logged(""), ["INFO  [2Jx INFO joined"]);
        let debug = [
            "INFO unit{round=2 worker=a b}: fifteen_ledger:  [2Jx INFO joined lease=7",
            "DEBUG unit{round=2 worker=a b}: fifteen_ledger: granted",
        ];
        assert_eq!(logged("debug"), debug);
        assert_eq!(logged("off, fifteen_ledger=DEBUG"), debug);
        assert!(logged("warn").is_empty());
        assert!(filter("degub").is_err() && filter("fifteen=").is_err());
    }
}
