//! The notes that say whose store a place is. A ledger removes the files that it does not know, so two must never
//! share a place; and a worker that cannot see the label is not looking at the server's store.

use std::io;

use fifteen_shared::exchange::Mark;
use fifteen_shared::{Plan, text};

use crate::error::{StoreError, VERSION};
use crate::place::{LABEL, Place};

pub const NAME: &str = LABEL;
pub(crate) const MARK_NAME: &str = "newest.txt";
const UNSAVED_NAME: &str = "unsaved.txt";
const TITLE: &str = "fifteen sweep store, version ";

/// The first line of the mark and of the note of unsaved rounds, in a store of any version.
const NOTE_TITLE: &str = "fifteen sweep store, version 1\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label {
    /// The run of the ledger that owns the place.
    pub run: u64,
    /// Whether the label gives the version that this build writes.
    pub is_current: bool,
}

fn job_line(plan: &dyn Plan) -> String {
    format!("job {}", plan.job().with_depth(None))
}

/// A place's label, if it has one. A label for another job is refused.
pub fn of(place: &Place, plan: &dyn Plan) -> Result<Option<Label>, StoreError> {
    let Some(label) = read(place, NAME)? else { return Ok(None) };
    let (folder, lines) = (place.name().to_owned(), label.lines().collect::<Vec<_>>());
    let Some(version) = lines.first().and_then(|title| title.strip_prefix(TITLE)) else {
        return Err(StoreError::DamagedLabel(folder));
    };
    if !(1..=VERSION).any(|known| version == known.to_string()) {
        return Err(StoreError::OtherVersion(folder, version.to_owned()));
    }
    let [_, job, fingerprint, run] = lines[..] else { return Err(StoreError::DamagedLabel(folder)) };
    if job != job_line(plan) {
        return Err(StoreError::OtherJob { folder, stored: job.to_owned(), wanted: job_line(plan) });
    }
    // The store may have any layout that the job has had. Its ledger knows which.
    let is_jobs = |&print: &u64| print == plan.fingerprint() || plan.earlier(print).is_some();
    let fingerprint = fingerprint.strip_prefix("fingerprint ").and_then(hex).filter(is_jobs);
    let run = fingerprint.and(run.strip_prefix("run ")).and_then(hex).ok_or(StoreError::DamagedLabel(folder))?;
    Ok(Some(Label { run, is_current: version == VERSION.to_string() }))
}

fn read(place: &Place, name: &str) -> Result<Option<String>, StoreError> {
    Ok(place.read_note(name).map_err(StoreError::unusable(place.name()))?.map(|bytes| text::decode(&bytes)))
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Refuses a worker's store, unless it is that of the server's run.
pub fn check(place: &Place, plan: &dyn Plan, servers_run: u64) -> Result<(), StoreError> {
    let is_servers = of(place, plan)?.is_some_and(|label| label.run == servers_run);
    is_servers.then_some(()).ok_or_else(|| StoreError::NotTheServers(place.name().to_owned()))
}

/// Labels a place that has no label, or else `replaces` the one that it has.
pub fn write(place: &Place, plan: &dyn Plan, run: u64, replaces: bool) -> Result<(), StoreError> {
    let text =
        format!("{TITLE}{VERSION}\n{}\nfingerprint {:016x}\nrun {run:016x}\n", job_line(plan), plan.fingerprint());
    place.write_note(NAME, text, replaces).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => StoreError::OtherLedger(place.name().to_owned()),
        _ => StoreError::unusable(place.name())(cause),
    })
}

/// The mark of the newest ledger that has worked here, unless it is missing or spoilt. A store that does not answer
/// is an error, since it might have refused this ledger.
pub fn mark(place: &Place) -> Result<Option<Mark>, StoreError> {
    Ok(read(place, MARK_NAME)?.and_then(|text| {
        let (void_lease, last_result) = text.strip_prefix(NOTE_TITLE)?.trim().split_once(' ')?;
        Some(Mark { void_lease: hex(void_lease)?, last_result: hex(last_result)? })
    }))
}

/// The mark need not outlast a power cut, since one that lags only refuses fewer ledgers.
pub fn write_mark(place: &Place, Mark { void_lease, last_result }: Mark) -> io::Result<()> {
    place.update_note(MARK_NAME, format!("{NOTE_TITLE}{void_lease:016x} {last_result:016x}\n"))
}

/// The rounds that the last count here had only in memory.
pub fn unsaved(place: &Place) -> Result<Vec<u32>, StoreError> {
    let text = read(place, UNSAVED_NAME)?.unwrap_or_default();
    let rounds = text.strip_prefix(NOTE_TITLE).unwrap_or_default();
    Ok(rounds.split_whitespace().filter_map(|round| round.parse().ok()).collect())
}

pub fn write_unsaved(place: &Place, rounds: &[u32]) -> io::Result<()> {
    if rounds.is_empty() {
        return place.remove_note(UNSAVED_NAME);
    }
    let rounds: Vec<String> = rounds.iter().map(u32::to_string).collect();
    place.write_note(UNSAVED_NAME, format!("{NOTE_TITLE}{}\n", rounds.join(" ")), true)
}
