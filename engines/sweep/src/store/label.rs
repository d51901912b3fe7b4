//! The files that say whose store a folder is. A ledger removes the files that it does not know, so two must never
//! share a folder; and a worker that cannot see the label is not looking at the server's store.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use fifteen_ledger::Mark;
use fifteen_shared::{Plan, text};

use super::StoreError;
use crate::plan::{STORE_VERSION, SweepPlan};

const NAME: &str = "store.txt";
const MARK_NAME: &str = "newest.txt";
const TITLE: &str = "fifteen sweep store, version ";

/// The label's lines: the version, the job, its fingerprint, and the ledger's run.
fn lines(plan: &SweepPlan, run: u64) -> [String; 4] {
    [
        format!("{TITLE}{STORE_VERSION}"),
        format!("job {}", plan.job().with_depth(None)),
        format!("fingerprint {:016x}", plan.fingerprint()),
        format!("run {run:016x}"),
    ]
}

/// The run that a folder is labelled for, if any. A label for another job is refused.
pub(super) fn run(folder: &Path, plan: &SweepPlan) -> Result<Option<u64>, StoreError> {
    let label = match fs::read(folder.join(NAME)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        read => text::decode(&read.map_err(StoreError::unusable(folder))?),
    };
    let ([version, job, fingerprint, _], folder) = (lines(plan, 0), folder.to_owned());
    match label.lines().collect::<Vec<_>>()[..] {
        [found, ..] if found.starts_with(TITLE) && found != version => {
            Err(StoreError::OtherVersion(folder, found[TITLE.len()..].to_owned()))
        }
        [found, other, _, _] if found == version && other != job => {
            Err(StoreError::OtherJob { folder, stored: other.to_owned(), wanted: job })
        }
        [found, _, print, run] if found == version && print == fingerprint => {
            run.strip_prefix("run ").and_then(hex).map(Some).ok_or(StoreError::DamagedLabel(folder))
        }
        _ => Err(StoreError::DamagedLabel(folder)),
    }
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Refuses a worker's folder, unless it is the store of the server's run.
pub fn check(folder: &Path, plan: &SweepPlan, servers_run: u64) -> Result<(), StoreError> {
    (run(folder, plan)? == Some(servers_run)).then_some(()).ok_or_else(|| StoreError::NotTheServers(folder.to_owned()))
}

/// Labels a folder that has no label, or else `replaces` the one that it has.
pub(super) fn write(folder: &Path, plan: &SweepPlan, run: u64, replaces: bool) -> io::Result<()> {
    // Readable by all, unlike a temporary file by default: workers may run as other users.
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all((lines(plan, run).join("\n") + "\n").as_bytes())?;
    file.as_file().sync_all()?;
    if replaces { file.persist(folder.join(NAME)) } else { file.persist_noclobber(folder.join(NAME)) }?;
    File::open(folder)?.sync_all()
}

/// The mark of the newest ledger that has worked here, if it can be read.
pub(super) fn mark(folder: &Path) -> Option<Mark> {
    let text = fs::read_to_string(folder.join(MARK_NAME)).ok()?;
    let (void_lease, last_result) = text.strip_prefix(&format!("{TITLE}{STORE_VERSION}\n"))?.trim().split_once(' ')?;
    Some(Mark { void_lease: hex(void_lease)?, last_result: hex(last_result)? })
}

/// It is written in place, so that it needs no room, and is not synced: a mark that lags only refuses less.
pub(super) fn write_mark(folder: &Path, Mark { void_lease, last_result }: Mark) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(folder.join(MARK_NAME))?;
    file.write_all(format!("{TITLE}{STORE_VERSION}\n{void_lease:016x} {last_result:016x}\n").as_bytes())
}
