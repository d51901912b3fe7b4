//! A disk that keeps no more than it promised: a power cut takes every write and every name that was not synced.

use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fifteen_storage::{Medium, Writing};

#[derive(Debug, Default)]
struct File {
    bytes: Vec<u8>,
    synced: usize,
}

#[derive(Debug, Default)]
pub struct State {
    files: Vec<File>,
    names: BTreeMap<String, usize>,
    synced_names: BTreeMap<String, usize>,
    pub capacity: u64,
    /// A limit that the free room does not show.
    pub quota: Option<u64>,
    /// The most that it has held.
    pub peak: u64,
    /// The power fails after this many more operations.
    pub operations_left: Option<u32>,
    pub ignores_syncs: bool,
    /// This many more looks for a file find nothing, as on an NFS client with an old listing.
    pub stale_looks: u32,
}

impl State {
    pub fn used(&self) -> u64 {
        self.names.values().map(|&file| self.files[file].bytes.len() as u64).sum()
    }

    pub fn bytes_of(&mut self, name: &str) -> &mut Vec<u8> {
        &mut self.files[self.names[name]].bytes
    }

    pub fn cut_power(&mut self) {
        self.names = self.synced_names.clone();
        self.files.iter_mut().for_each(|file| file.bytes.truncate(file.synced));
        self.operations_left = None;
    }

    fn find(&mut self, name: &str) -> io::Result<&File> {
        let is_stale = self.stale_looks > 0;
        self.stale_looks -= u32::from(is_stale);
        Ok(&self.files[*self.names.get(name).filter(|_| !is_stale).ok_or(ErrorKind::NotFound)?])
    }
}

#[derive(Debug, Clone, Default)]
pub struct Volatile(Arc<Mutex<State>>);

impl Volatile {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn operate(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        if let Some(left) = &mut state.operations_left {
            *left = left.checked_sub(1).ok_or(io::Error::other("the power is off"))?;
        }
        Ok(state)
    }
}

impl Medium for Volatile {
    fn path(&self) -> &Path {
        Path::new("volatile")
    }

    fn patience(&self) -> Duration {
        if self.state().stale_looks > 0 { Duration::from_secs(600) } else { Duration::ZERO }
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Writing>> {
        let mut state = self.operate()?;
        let file = state.files.len();
        state.files.push(File::default());
        assert_eq!(state.names.insert(name.to_owned(), file), None, "{name} is written twice");
        Ok(Box::new(Handle(self.clone(), file)))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(Cursor::new(self.operate()?.find(name)?.bytes.clone())))
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(self.operate()?.find(name)?.bytes.len() as u64)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.operate()?;
        let file = state.names.remove(from).ok_or(ErrorKind::NotFound)?;
        assert_eq!(state.names.insert(to.to_owned(), file), None, "{to} is replaced");
        Ok(())
    }

    /// The worst case: a removal lasts at once.
    fn remove(&self, name: &str) -> io::Result<()> {
        let mut state = self.operate()?;
        state.synced_names.remove(name);
        state.names.remove(name).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn names(&self) -> io::Result<Vec<String>> {
        Ok(self.operate()?.names.keys().cloned().collect())
    }

    fn sync_names(&self) -> io::Result<()> {
        let mut state = self.operate()?;
        state.synced_names = state.names.clone();
        Ok(())
    }

    fn free_bytes(&self) -> io::Result<u64> {
        let state = self.state();
        Ok(state.capacity.saturating_sub(state.used()))
    }
}

struct Handle(Volatile, usize);

impl Write for Handle {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.0.operate()?;
        let used = state.used() + bytes.len() as u64;
        if used > state.capacity {
            return Err(ErrorKind::StorageFull.into());
        }
        if state.quota.is_some_and(|quota| used > quota) {
            return Err(ErrorKind::QuotaExceeded.into());
        }
        state.peak = state.peak.max(used);
        state.files[self.1].bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writing for Handle {
    fn sync(&mut self) -> io::Result<()> {
        let mut state = self.0.operate()?;
        if !state.ignores_syncs {
            state.files[self.1].synced = state.files[self.1].bytes.len();
        }
        Ok(())
    }
}
