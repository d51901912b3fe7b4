//! Level files in a folder.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::{Batch, Blob, Blobs, Consumer, Error, system};
use fifteen_shared::FileName;

use crate::medium::{Disk, Medium};

/// The ending of a file's name while it is being written.
pub const UNFINISHED: &str = ".part";

#[derive(Debug)]
pub struct Folder {
    medium: Arc<dyn Medium>,
    /// The name of the folder's label. While that cannot be found the disk has failed or is not mounted, and so no
    /// level file is called damaged.
    label: Option<&'static str>,
}

impl Folder {
    pub fn on(medium: Arc<dyn Medium>) -> Self {
        Self { medium, label: None }
    }

    pub fn at(path: &Path) -> Self {
        Self::on(Arc::new(Disk::at(path)))
    }

    pub(crate) fn labelled(path: &Path, label: &'static str) -> Self {
        Self { label: Some(label), ..Self::at(path) }
    }

    fn failure(&self, verb: &str, name: &FileName, cause: io::Error) -> Error {
        Error::io(format!("cannot {verb} {}", self.locate(name)))(cause)
    }

    /// Says how a file is damaged, or gives the error back if the file is not to blame for it.
    fn judge(&self, cause: io::Error) -> io::Result<&'static str> {
        let reason = match cause.kind() {
            ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle => "it is missing",
            ErrorKind::UnexpectedEof => "it is cut short",
            _ if system::is_fault_of_file(&cause) => "it is unreadable",
            _ => return Err(cause),
        };
        match self.label.map(|label| (label, self.medium.size(label))) {
            Some((label, Err(cause))) => {
                Err(io::Error::other(format!("its folder's {label} is out of reach ({cause})")))
            }
            _ => Ok(reason),
        }
    }
}

impl Blobs for Folder {
    /// Each file is written under a temporary name. Then all are synced, then renamed, and then the names are synced.
    fn put(&self, batch: Batch) -> Result<(), Error> {
        let failed = |name: FileName| {
            move |cause: io::Error| match cause.kind() {
                ErrorKind::NotFound => Error::Damaged { name, reason: "it was removed as it was written" },
                _ => self.failure("write", &name, cause),
            }
        };
        let mut written = Vec::new();
        for blob in batch {
            let Blob { name, parts } = blob?;
            let mut file = self.medium.create(&unfinished(&name)).map_err(|it| self.failure("write", &name, it))?;
            let mut parts: Vec<_> = parts.iter().map(|part| IoSlice::new(part)).collect();
            write_all(&mut file, &mut parts).map_err(failed(name))?;
            written.push((name, file));
        }
        let names = written.into_iter().map(|(name, mut file)| file.sync().map(|()| name).map_err(failed(name)));
        let names: Vec<_> = names.collect::<Result<_, _>>()?;
        for &name in &names {
            self.medium.rename(&unfinished(&name), &name.to_string()).map_err(failed(name))?;
        }
        names.last().map_or(Ok(()), |&last| self.medium.sync_names().map_err(failed(last)))
    }

    fn get(&self, name: &FileName, consume: Consumer) -> Result<(), Error> {
        let text = name.to_string();
        let read = self.medium.size(&text).and_then(|size| consume(&mut self.medium.open(&text)?, size));
        read.map_err(|cause| match self.judge(cause) {
            Ok(reason) => Error::Damaged { name: *name, reason },
            Err(cause) => self.failure("read", name, cause),
        })
    }

    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        let size = |name: &FileName| self.medium.size(&name.to_string());
        names.iter().map(|name| size(name).map(Some).or_else(|cause| self.judge(cause).map(|_| None))).collect()
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        let names = self.medium.names()?;
        Ok(names.iter().filter_map(|name| FileName::parse(name.strip_suffix(UNFINISHED).unwrap_or(name))).collect())
    }

    fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        let remove = |name: &FileName| {
            if unless_missing(self.medium.remove(&name.to_string()))?.is_none() {
                unless_missing(self.medium.remove(&unfinished(name)))?;
            }
            Ok(())
        };
        names.iter().map(remove).collect()
    }

    fn free_bytes(&self) -> io::Result<Option<u64>> {
        self.medium.free_bytes().map(Some)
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

/// The standard library's `write_all_vectored` is not stable yet.
fn write_all(file: &mut dyn Write, mut parts: &mut [IoSlice]) -> io::Result<()> {
    while !parts.is_empty() {
        match file.write_vectored(parts) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut parts, written),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
