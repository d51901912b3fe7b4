//! A worker's own folder, in which its files outlast it.

use std::fs::{self, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use fifteen_machine::{Error, LockFile, system};
use fifteen_shared::FileName;
use fifteen_shared::exchange::Mark;
use parking_lot::Mutex;

use crate::folder::{Folder, UNFINISHED, unless_missing};
use crate::label;
use crate::medium::{Disk, Medium};
use crate::place::Place;

const LABEL: &str = "scratch.txt";
const LOCK: &str = "scratch.lock";

/// A file with either name asks the folder's worker to drain. Windows' own tools add the ending, and hide it.
const DRAIN: [&str; 2] = ["drain", "drain.txt"];

#[derive(Debug, thiserror::Error)]
pub enum ScratchError {
    #[error("cannot use {0} as a scratch folder ({1})")]
    Unusable(PathBuf, io::Error),
    #[error("another worker is using the scratch folder {0}")]
    InUse(PathBuf),
    #[error("the scratch folder {0} has the levels of another run")]
    OtherRun(PathBuf),
    #[error("the scratch folder {0} is a sweep's store, and each would remove the other's files")]
    IsStore(PathBuf),
}

impl From<ScratchError> for Error {
    fn from(error: ScratchError) -> Self {
        Self::bad_input(error)
    }
}

#[derive(Debug)]
pub struct Scratch {
    /// The path is absolute, with its links followed.
    pub path: PathBuf,
    /// This tells the ledger that a new worker has the files of an earlier one.
    pub id: u64,
    run: u64,
    /// The file system that the folder was on when it was opened.
    device: u64,
    /// It is `None` only while the folder is being restored.
    lock: Mutex<Option<LockFile>>,
}

fn label_start(run: u64) -> String {
    format!("fifteen scratch folder, version 1\nrun {run:016x}\nid ")
}

fn is_level(name: &str) -> bool {
    FileName::parse(name).is_some()
}

impl Scratch {
    /// Takes a folder for a run, making and labelling it if need be.
    pub fn open(folder: &Path, run: u64) -> Result<Self, ScratchError> {
        let unusable = |cause| ScratchError::Unusable(folder.to_owned(), cause);
        if folder.join(label::NAME).exists() {
            return Err(ScratchError::IsStore(folder.to_owned()));
        }
        let path = fs::create_dir_all(folder).and_then(|()| system::real_path(folder)).map_err(unusable)?;
        let lock = LockFile::acquire(&path.join(LOCK), || false).map_err(|error| match error {
            TryLockError::WouldBlock => ScratchError::InUse(folder.to_owned()),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let text = unless_missing(fs::read_to_string(path.join(LABEL))).map_err(unusable)?.unwrap_or_default();
        let known = text.strip_prefix(&label_start(run)).and_then(|id| u64::from_str_radix(id.trim(), 16).ok());
        if known.is_none() && Disk::at(&path).names().map_err(unusable)?.iter().any(|name| is_level(name)) {
            return Err(ScratchError::OtherRun(folder.to_owned()));
        }
        let (id, device) = (known.unwrap_or_else(|| fastrand::u64(..)), system::device(&path).map_err(unusable)?);
        let scratch = Self { path, id, run, device, lock: Mutex::new(Some(lock)) };
        if known.is_none() {
            scratch.remove_where(|name| name == label::MARK_NAME).and_then(|()| scratch.label()).map_err(unusable)?;
        }
        // A file that was never finished must not be reported as held.
        scratch.remove_where(|name| name.strip_suffix(UNFINISHED).is_some_and(is_level)).map_err(unusable)?;
        Ok(scratch)
    }

    /// Takes one of the numbered folders in `parent`, for a worker that was given none. It prefers one that a stopped
    /// worker has left files in.
    pub fn open_any(parent: &Path, run: u64) -> Result<Self, ScratchError> {
        let mut existing: Vec<_> = fs::read_dir(parent).into_iter().flatten().flatten().map(|it| it.path()).collect();
        existing.sort_by_cached_key(|path| std::cmp::Reverse(fs::read_dir(path).map_or(0, Iterator::count)));
        let opened = existing.into_iter().chain((0..).map(|number: u32| parent.join(number.to_string())));
        let mut opened = opened.map(|folder| Self::open(&folder, run));
        opened.find(|it| !matches!(it, Err(ScratchError::InUse(_)))).expect("there is no end to the numbers")
    }

    /// Whether a folder is labelled as scratch: for this run, if one is given.
    pub fn is_at(folder: &Path, run: Option<u64>) -> bool {
        fs::read_to_string(folder.join(LABEL))
            .is_ok_and(|label| run.is_none_or(|run| label.starts_with(&label_start(run))))
    }

    fn label(&self) -> io::Result<()> {
        Place::Folder(self.path.clone()).write_note(LABEL, format!("{}{:016x}\n", label_start(self.run), self.id), true)
    }

    pub(crate) fn files(&self) -> Folder {
        Folder::labelled(&self.path, LABEL)
    }

    /// Makes the folder and its label again if somebody has removed them, and says whether that was so.
    ///
    /// A folder whose disk is no longer mounted is not made again, since its files may yet come back.
    pub(crate) fn restore(&self) -> io::Result<bool> {
        let mut lock = self.lock.lock();
        if self.path.join(LABEL).try_exists()? {
            return Ok(false);
        }
        if self.path.ancestors().find_map(|folder| system::device(folder).ok()) != Some(self.device) {
            return Err(io::Error::other("its disk is no longer mounted"));
        }
        fs::create_dir_all(&self.path)?;
        *lock = None;
        *lock = Some(LockFile::acquire(&self.path.join(LOCK), || false)?);
        self.label().map(|()| true)
    }

    pub(crate) fn asks_for_drain(&self) -> bool {
        DRAIN.iter().any(|name| self.path.join(name).is_file())
    }

    /// The mark of the newest ledger that a worker in this folder has worked for.
    pub(crate) fn mark(&self) -> Mark {
        label::mark(&Place::Folder(self.path.clone())).ok().flatten().unwrap_or_default()
    }

    pub(crate) fn write_mark(&self, mark: Mark) -> io::Result<()> {
        label::write_mark(&Place::Folder(self.path.clone()), mark)
    }

    /// Removes the levels, finished or not, and then the folder's own files. It is no error if the folder has gone.
    pub fn empty(&self) -> io::Result<()> {
        self.remove_where(|name| is_level(name.trim_end_matches(UNFINISHED)))?;
        self.remove_where(|name| {
            DRAIN.iter().any(|it| it.eq_ignore_ascii_case(name)) && self.path.join(name).is_file()
        })?;
        self.remove_where(|name| [label::MARK_NAME, LABEL, LOCK].contains(&name))
    }

    fn remove_where(&self, is_unwanted: impl Fn(&str) -> bool) -> io::Result<()> {
        let disk = Disk::at(&self.path);
        let names = unless_missing(disk.names())?.unwrap_or_default();
        let mut unwanted = names.iter().filter(|name| is_unwanted(name));
        unwanted.try_for_each(|name| unless_missing(disk.remove(name)).map(drop))
    }
}
