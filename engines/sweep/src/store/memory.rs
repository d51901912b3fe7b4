//! Levels in memory.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fifteen_machine::Error;
use fifteen_shared::FileName;

use super::{Files, Store, damaged};
use crate::pool::{PagePool, lock};
use crate::segment::LevelFile;

pub struct MemoryStore {
    files: Mutex<HashMap<FileName, Arc<LevelFile>>>,
    pool: Arc<PagePool>,
}

impl MemoryStore {
    pub fn new(pool: &Arc<PagePool>) -> Self {
        Self { files: Mutex::default(), pool: Arc::clone(pool) }
    }
}

impl Store for MemoryStore {
    fn write(&self, files: Files) -> Result<(), Error> {
        for file in files {
            let (name, file) = file?;
            lock(&self.files).insert(name, file);
        }
        Ok(())
    }

    fn read(&self, name: &FileName, _: &Arc<PagePool>) -> Result<Arc<LevelFile>, Error> {
        lock(&self.files).get(name).cloned().ok_or_else(|| damaged(name, "it is missing"))
    }

    fn lends(&self) -> bool {
        true
    }

    fn room(&self) -> io::Result<u64> {
        Ok(self.pool.room())
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        Ok(lock(&self.files).get(name).map(|file| file.bytes()))
    }

    fn locate(&self, name: &FileName) -> String {
        format!("{name}, in memory,")
    }

    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        Ok(lock(&self.files).keys().copied().collect())
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        lock(&self.files).remove(name);
        Ok(())
    }
}
