//! A medium in memory, for a worker with no scratch folder.
//!
//! Unlike `MemoryStore` it keeps files as bytes. So each takes just its size, can be sent as it is, and is checked
//! whenever it is read.

use std::collections::HashMap;
use std::io::{self, Cursor, ErrorKind, IoSlice, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fifteen_machine::Pages;

use super::{Medium, Writing};
use crate::pool::lock;

/// Mapped for itself, so that its memory goes back to the system when it is removed.
#[derive(Clone, Default)]
struct Bytes(Option<Arc<Pages>>);

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], |pages| &pages[..])
    }
}

#[derive(Clone, Default)]
pub struct InMemory(Arc<Mutex<HashMap<String, Bytes>>>);

impl InMemory {
    fn get(&self, name: &str) -> io::Result<Bytes> {
        Ok(lock(&self.0).get(name).ok_or(ErrorKind::NotFound)?.clone())
    }
}

struct NewFile(InMemory, String, Bytes);

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    /// A level file comes in one call, so nothing is copied twice.
    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut pages = Pages::zeroed(self.2.as_ref().len() + length).map_err(io::Error::other)?;
        let mut rest = &mut pages[..];
        std::iter::once(self.2.as_ref())
            .chain(parts.iter().map(|part| &**part))
            .try_for_each(|part| rest.write_all(part))?;
        self.2 = Bytes(Some(pages.into()));
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writing for NewFile {
    fn sync(&mut self) -> io::Result<()> {
        lock(&self.0.0).insert(self.1.clone(), self.2.clone());
        Ok(())
    }
}

impl Medium for InMemory {
    fn path(&self) -> &Path {
        Path::new("memory")
    }

    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Writing>> {
        Ok(Box::new(NewFile(self.clone(), name.to_owned(), Bytes::default())))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(Cursor::new(self.get(name)?)))
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(self.get(name)?.as_ref().len() as u64)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut files = lock(&self.0);
        let bytes = files.remove(from).ok_or(ErrorKind::NotFound)?;
        files.insert(to.to_owned(), bytes);
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let removed = lock(&self.0).remove(name);
        removed.map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn names(&self) -> io::Result<Vec<String>> {
        Ok(lock(&self.0).keys().cloned().collect())
    }

    fn sync_names(&self) -> io::Result<()> {
        Ok(())
    }

    fn free_bytes(&self) -> io::Result<u64> {
        Ok(u64::MAX)
    }
}
