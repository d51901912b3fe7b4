//! The file that says whose store a folder is. A ledger removes the files that it does not know, so two must never
//! share a folder; and a worker that cannot see the label is not looking at the server's store.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use fifteen_machine::Error;
use fifteen_shared::{FileName, Plan, text};

use crate::plan::{STORE_VERSION, SweepPlan};

const NAME: &str = "store.txt";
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

/// Refuses a folder that is labelled for another job, or for another run if one is given. Says whether it is labelled.
pub fn check(folder: &Path, plan: &SweepPlan, run: Option<u64>) -> Result<bool, Error> {
    let refusal = |reason: String| Err(Error::bad_input(format!("the store {} {reason}", folder.display())));
    let label = match fs::read(folder.join(NAME)) {
        Ok(bytes) => text::decode(&bytes),
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(false),
        Err(cause) => return refusal(format!("cannot be read ({cause}): give a folder that you can write to")),
    };
    let [version, job, fingerprint, own_run] = lines(plan, run.unwrap_or_default());
    match label.lines().collect::<Vec<_>>()[..] {
        [found, ..] if found.starts_with(TITLE) && found != version => refusal(format!(
            "is of version {}, and this build reads version {STORE_VERSION}: use the build that wrote it",
            &found[TITLE.len()..]
        )),
        [found, other, _, _] if found == version && other != job => {
            refusal(format!("holds another {other}, not {job}: give that job, or another --store"))
        }
        [found, _, print, other] if found == version && print == fingerprint => match run {
            Some(_) if other != own_run => refusal(
                "belongs to another ledger: give the --state that it was started with, or another --store".into(),
            ),
            _ => Ok(true),
        },
        _ => refusal(format!("has a {NAME} that is damaged, or not fifteen's: restore it, or give another --store")),
    }
}

/// Makes a folder this run's store, unless it is already.
pub fn claim(folder: &Path, plan: &SweepPlan, run: u64) -> Result<(), Error> {
    if check(folder, plan, Some(run))? {
        return Ok(());
    }
    let unusable = |cause: io::Error| {
        Error::bad_input(format!(
            "cannot use {} as a store ({cause}): give a folder that you can write to",
            folder.display()
        ))
    };
    fs::create_dir_all(folder).map_err(unusable)?;
    let mut names = fs::read_dir(folder).map_err(unusable)?.flatten().map(|entry| entry.file_name());
    if names.any(|name| FileName::parse(&name.to_string_lossy()).is_some()) {
        let folder = folder.display();
        return Err(Error::bad_input(format!(
            "{folder} has levels but no {NAME}: restore that, or give another --store"
        )));
    }
    let write = || {
        // Readable by all, unlike a temporary file by default: workers may run as other users.
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        file.write_all((lines(plan, run).join("\n") + "\n").as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(folder.join(NAME))?;
        File::open(folder)?.sync_all()
    };
    write().map_err(unusable)
}
