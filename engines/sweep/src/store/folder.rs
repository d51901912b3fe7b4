//! Levels in a folder.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::Error;
use fifteen_shared::FileName;
use rustix::io::Errno;

use super::codec::Codec;
use super::{Files, Medium, Store, damaged};
use crate::plan::SweepPlan;
use crate::pool::PagePool;
use crate::segment::LevelFile;

pub const UNFINISHED: &str = ".part";

pub struct FolderStore {
    medium: Arc<dyn Medium>,
    codec: Codec,
}

impl FolderStore {
    pub fn new(plan: &SweepPlan, medium: Arc<dyn Medium>) -> Self {
        Self { medium, codec: Codec::new(plan) }
    }

    fn failure(&self, verb: &str, name: &FileName) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::io(format!("cannot {verb} {}", self.locate(name)))(cause)
    }
}

impl Store for FolderStore {
    /// Each file is written under a temporary name. Then all are synced, then renamed, and then the names are synced.
    fn write(&self, files: Files) -> Result<(), Error> {
        let mut written = Vec::new();
        for file in files {
            let (name, file) = file?;
            let mut handle = self.medium.create(&unfinished(&name)).map_err(self.failure("write", &name))?;
            self.codec.encode(&name, &file, &mut handle).map_err(self.failure("write", &name))?;
            written.push((name, handle));
        }
        let mut names = Vec::new();
        for (name, mut handle) in written {
            handle.sync().map_err(self.failure("write", &name))?;
            names.push(name);
        }
        for name in &names {
            self.medium.rename(&unfinished(name), &name.to_string()).map_err(self.failure("write", name))?;
        }
        names.last().map_or(Ok(()), |last| self.medium.sync_names().map_err(self.failure("write", last)))
    }

    fn read(&self, name: &FileName, pool: &Arc<PagePool>) -> Result<Arc<LevelFile>, Error> {
        let fault = |cause: io::Error| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle => damaged(name, "it is missing"),
            ErrorKind::UnexpectedEof => damaged(name, "it is cut short"),
            _ if Errno::from_io_error(&cause) == Some(Errno::IO) => damaged(name, "it is unreadable"),
            _ => self.failure("read", name)(cause),
        };
        let size = self.medium.size(&name.to_string()).map_err(fault)?;
        let mut input = self.medium.open(&name.to_string()).map_err(fault)?;
        self.codec.decode(name, (&mut input, size), pool, fault).map(Arc::new)
    }

    fn lends(&self) -> bool {
        false
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        unless_missing(self.medium.size(&name.to_string()))
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        let names = self.medium.names()?;
        Ok(names.iter().filter_map(|name| FileName::parse(name.strip_suffix(UNFINISHED).unwrap_or(name))).collect())
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        if unless_missing(self.medium.remove(&name.to_string()))?.is_none() {
            unless_missing(self.medium.remove(&unfinished(name)))?;
        }
        Ok(())
    }

    fn room(&self) -> io::Result<u64> {
        self.medium.free_bytes()
    }

    fn locate(&self, name: &FileName) -> String {
        self.medium.path().join(name.to_string()).display().to_string()
    }

    fn patience(&self) -> Duration {
        self.medium.patience()
    }
}

fn unfinished(name: &FileName) -> String {
    format!("{name}{UNFINISHED}")
}

pub(super) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
