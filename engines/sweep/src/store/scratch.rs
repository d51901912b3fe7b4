//! A worker's own folder, in which its files outlast it.

use std::fs::{self, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use fifteen_machine::{Error, LockFile};
use fifteen_shared::FileName;

use super::folder::UNFINISHED;
use super::{Folder, Medium};

const LABEL: &str = "scratch.txt";
const LOCK: &str = "scratch.lock";

#[derive(Debug, thiserror::Error)]
pub enum ScratchError {
    #[error("cannot use {0} as a scratch folder ({1})")]
    Unusable(PathBuf, io::Error),
    #[error("another worker is using the scratch folder {0}")]
    InUse(PathBuf),
    #[error("the scratch folder {0} has the levels of another run")]
    OtherRun(PathBuf),
}

pub struct Scratch {
    pub folder: PathBuf,
    /// Tells the ledger that a new worker has the files of an earlier one.
    pub id: u64,
    _lock: LockFile,
}

fn label_start(run: u64) -> String {
    format!("fifteen scratch folder, version 1\nrun {run:016x}\nid ")
}

impl Scratch {
    pub fn open(folder: &Path, run: u64) -> Result<Self, Error> {
        let unusable = |cause| Error::bad_input(ScratchError::Unusable(folder.to_owned(), cause));
        fs::create_dir_all(folder).map_err(unusable)?;
        let lock = LockFile::acquire(&folder.join(LOCK), || false).map_err(|error| match error {
            TryLockError::WouldBlock => Error::bad_input(ScratchError::InUse(folder.to_owned())),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let start = label_start(run);
        let label = match fs::read_to_string(folder.join(LABEL)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(unusable(cause)),
            read => read.unwrap_or_default(),
        };
        let known = label.strip_prefix(&start).and_then(|id| u64::from_str_radix(id.trim(), 16).ok());
        let id = known.unwrap_or_else(|| fastrand::u64(..));
        let names = Folder::at(folder).names().map_err(unusable)?;
        if known.is_none() {
            if names.iter().any(|name| FileName::parse(name).is_some()) {
                return Err(Error::bad_input(ScratchError::OtherRun(folder.to_owned())));
            }
            let write = |mut file: fs::File| writeln!(file, "{start}{id:016x}").and_then(|()| file.sync_all());
            fs::File::create(folder.join(LABEL)).and_then(write).map_err(unusable)?;
        }
        Ok(Self { folder: folder.to_owned(), id, _lock: lock })
    }

    /// Whether a folder is labelled as scratch: for this run, if one is given.
    pub fn is_at(folder: &Path, run: Option<u64>) -> bool {
        fs::read_to_string(folder.join(LABEL))
            .is_ok_and(|label| run.is_none_or(|run| label.starts_with(&label_start(run))))
    }

    /// Removes the levels, finished or not, and then its own files.
    pub fn empty(&self) -> io::Result<()> {
        let mut names = Folder::at(&self.folder).names()?;
        names.retain(|name| FileName::parse(name.trim_end_matches(UNFINISHED)).is_some());
        names
            .iter()
            .map(String::as_str)
            .chain([LABEL, LOCK])
            .try_for_each(|name| fs::remove_file(self.folder.join(name)))
    }
}
