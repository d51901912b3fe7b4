//! Level files in a worker's memory, which it saves to a folder when it stops.

use std::collections::HashMap;
use std::io::{self, Read};
use std::time::Duration;

use bytes::Bytes;
use fifteen_machine::{Batch, Blob, Blobs, Consumer, Error, Pages};
use fifteen_shared::FileName;
use parking_lot::Mutex;

use crate::folder::Folder;

/// Files are saved this many at a time, with one sync of their names.
const FILES_AT_ONCE: usize = 32;

#[derive(Debug, Default)]
pub struct Memory {
    files: Mutex<HashMap<FileName, Bytes>>,
    /// The folder that files are saved to. Those that an earlier worker saved are read from there until they are freed.
    saved: Option<Folder>,
}

/// Reads a file into a mapping of its own, whose memory goes back to the system as soon as the file is dropped.
pub fn load(input: &mut dyn Read, size: u64) -> io::Result<Bytes> {
    let mut pages = Pages::zeroed(size as usize).map_err(io::Error::other)?;
    input.read_exact(&mut pages).map(|()| Bytes::from_owner(pages))
}

impl Memory {
    pub fn saving_to(saved: Option<Folder>) -> Self {
        Self { saved, ..Self::default() }
    }

    /// The bytes that would be lost if the process ended now.
    pub fn unsaved_bytes(&self) -> u64 {
        self.files.lock().values().map(|bytes| bytes.len() as u64).sum()
    }

    /// Whether the folder has room for every file that is in memory.
    pub fn can_save(&self) -> bool {
        let free = self.saved.as_ref().and_then(|folder| folder.free_bytes().ok()?);
        self.unsaved_bytes() <= free.unwrap_or(0)
    }

    /// Moves every file to the folder, the newest first.
    pub fn save(&self) -> Result<(), Error> {
        let mut names: Vec<_> = self.files.lock().keys().copied().collect();
        names.sort_unstable_by_key(|name| std::cmp::Reverse(name.round));
        for names in names.chunks(FILES_AT_ONCE) {
            let folder = self.saved.as_ref().ok_or_else(|| Error::failure("there is no folder to save them in"))?;
            let blob = |&name: &FileName| Some(Ok(Blob { name, parts: vec![self.file(&name)?] }));
            folder.put(&mut names.iter().filter_map(blob)).inspect_err(|_| _ = folder.remove(names))?;
            names.iter().for_each(|name| _ = self.files.lock().remove(name));
        }
        Ok(())
    }

    fn file(&self, name: &FileName) -> Option<Bytes> {
        self.files.lock().get(name).cloned()
    }
}

impl Blobs for Memory {
    /// Each file is copied, because its parts belong to the sweep's working memory.
    fn put(&self, batch: Batch) -> Result<(), Error> {
        for blob in batch {
            let Blob { name, parts } = blob?;
            let (mut pages, mut start) = (Pages::zeroed(parts.iter().map(Bytes::len).sum())?, 0);
            for part in parts {
                pages[start..start + part.len()].copy_from_slice(&part);
                start += part.len();
            }
            self.files.lock().insert(name, Bytes::from_owner(pages));
        }
        Ok(())
    }

    fn get(&self, name: &FileName, consume: Consumer) -> Result<(), Error> {
        match (self.file(name), &self.saved) {
            (Some(bytes), _) => {
                consume(&mut &*bytes, bytes.len() as u64).map_err(Error::io(format!("cannot read {name}")))
            }
            (None, Some(folder)) => folder.get(name, consume),
            (None, None) => Err(Error::Damaged { name: *name, reason: "it is missing" }),
        }
    }

    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        let size = |name: &FileName| match (self.file(name), &self.saved) {
            (None, Some(folder)) => folder.sizes(&[*name]).remove(0),
            (bytes, _) => Ok(bytes.map(|bytes| bytes.len() as u64)),
        };
        names.iter().map(size).collect()
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        let mut names = self.saved.as_ref().map_or(Ok(Vec::new()), Folder::list)?;
        names.extend(self.files.lock().keys());
        Ok(names)
    }

    fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        let remove = |name: &FileName| {
            let in_memory = self.files.lock().remove(name);
            self.saved.as_ref().filter(|_| in_memory.is_none()).map_or(Ok(()), |it| it.remove(&[*name]).remove(0))
        };
        names.iter().map(remove).collect()
    }

    /// The ledger keeps the files within the worker's limit, so there is no figure to give here.
    fn free_bytes(&self) -> io::Result<Option<u64>> {
        Ok(None)
    }

    fn locate(&self, name: &FileName) -> String {
        format!("{name}, in memory,")
    }

    fn patience(&self) -> Duration {
        Duration::ZERO
    }
}
