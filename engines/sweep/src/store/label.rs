//! The notes that say whose store a place is. A ledger removes the files that it does not know, so two must never
//! share a place; and a worker that cannot see the label is not looking at the server's store.

use std::io;
use std::path::Path;

use fifteen_ledger::Mark;
use fifteen_shared::{Plan, text};

use super::{PACKED_VERSION, PLAIN_VERSION, Place, StoreError};
use crate::plan::{self, SweepPlan};

pub(super) const NAME: &str = "store.txt";
const MARK_NAME: &str = "newest.txt";
const UNSAVED_NAME: &str = "unsaved.txt";
const TITLE: &str = "fifteen sweep store, version ";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Label {
    /// Of the ledger that owns the place.
    pub run: u64,
    /// Whether files may be packed. The version says so, which turns away a build that could not read them.
    pub packs: bool,
}

/// The label's lines: the version, the job, its fingerprint, and the ledger's run.
fn lines(plan: &SweepPlan, Label { run, packs }: Label) -> [String; 4] {
    [
        format!("{TITLE}{}", if packs { PACKED_VERSION } else { PLAIN_VERSION }),
        format!("job {}", plan.job().with_depth(None)),
        format!("fingerprint {:016x}", plan.fingerprint()),
        format!("run {run:016x}"),
    ]
}

/// A place's label, if it has one. A label for another job is refused.
pub(super) fn of(place: &Place, plan: &SweepPlan) -> Result<Option<Label>, StoreError> {
    let Some(label) = read(place, NAME)? else { return Ok(None) };
    let packs = label.lines().next() == Some(&format!("{TITLE}{PACKED_VERSION}"));
    let ([version, job, fingerprint, _], folder) = (lines(plan, Label { run: 0, packs }), place.name().to_owned());
    // The ledger knows which layout its job has.
    let is_jobs = |print: &str| {
        print == fingerprint || print == format!("fingerprint {:016x}", plan::fingerprint(plan.job(), false))
    };
    match label.lines().collect::<Vec<_>>()[..] {
        [found, ..] if found.starts_with(TITLE) && found != version => {
            Err(StoreError::OtherVersion(folder, found[TITLE.len()..].to_owned()))
        }
        [found, other, _, _] if found == version && other != job => {
            Err(StoreError::OtherJob { folder, stored: other.to_owned(), wanted: job })
        }
        [found, _, print, run] if found == version && is_jobs(print) => run
            .strip_prefix("run ")
            .and_then(hex)
            .map(|run| Some(Label { run, packs }))
            .ok_or(StoreError::DamagedLabel(folder)),
        _ => Err(StoreError::DamagedLabel(folder)),
    }
}

fn read(place: &Place, name: &str) -> Result<Option<String>, StoreError> {
    Ok(place.read_note(name).map_err(StoreError::unusable(place.name()))?.map(|bytes| text::decode(&bytes)))
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Refuses a worker's store, unless it is that of the server's run.
pub fn check(store: &Path, plan: &SweepPlan, servers_run: u64) -> Result<(), StoreError> {
    let is_servers = of(&Place::at(store)?, plan)?.is_some_and(|label| label.run == servers_run);
    is_servers.then_some(()).ok_or_else(|| StoreError::NotTheServers(store.to_owned()))
}

/// Labels a place that has no label, or else `replaces` the one that it has.
pub(super) fn write(place: &Place, plan: &SweepPlan, label: Label, replaces: bool) -> io::Result<()> {
    place.write_note(NAME, lines(plan, label).join("\n") + "\n", replaces)
}

/// The mark of the newest ledger that has worked here, unless it is missing or spoilt. A store that does not answer
/// is an error: it might have refused this ledger.
pub(super) fn mark(place: &Place) -> Result<Option<Mark>, StoreError> {
    Ok(read(place, MARK_NAME)?.and_then(|text| {
        let pair = text.strip_prefix(&format!("{TITLE}{PLAIN_VERSION}\n"))?;
        let (void_lease, last_result) = pair.trim().split_once(' ')?;
        Some(Mark { void_lease: hex(void_lease)?, last_result: hex(last_result)? })
    }))
}

/// It need not outlast a power cut: a mark that lags only refuses less.
pub(super) fn write_mark(place: &Place, Mark { void_lease, last_result }: Mark) -> io::Result<()> {
    place.update_note(MARK_NAME, format!("{TITLE}{PLAIN_VERSION}\n{void_lease:016x} {last_result:016x}\n"))
}

/// The rounds that the last count here had only in memory.
pub(super) fn unsaved(place: &Place) -> Result<Vec<u32>, StoreError> {
    let text = read(place, UNSAVED_NAME)?.unwrap_or_default();
    let rounds = text.strip_prefix(&format!("{TITLE}{PLAIN_VERSION}\n")).unwrap_or_default();
    Ok(rounds.split_whitespace().filter_map(|round| round.parse().ok()).collect())
}

pub(super) fn write_unsaved(place: &Place, rounds: &[u32]) -> io::Result<()> {
    if rounds.is_empty() {
        return place.remove_note(UNSAVED_NAME);
    }
    let rounds: Vec<String> = rounds.iter().map(u32::to_string).collect();
    place.write_note(UNSAVED_NAME, format!("{TITLE}{PLAIN_VERSION}\n{}\n", rounds.join(" ")), true)
}
