//! Levels in memory.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use fifteen_machine::Error;
use fifteen_shared::{FileName, Keeper};

use crate::pool::{Pool, lock};
use crate::segment::LevelFile;

pub struct MemoryStore {
    files: Mutex<HashMap<FileName, Arc<LevelFile>>>,
    pool: Arc<Pool>,
}

impl MemoryStore {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Self { files: Mutex::default(), pool: Arc::clone(pool) }
    }

    pub fn read(&self, name: &FileName) -> Result<Arc<LevelFile>, Error> {
        lock(&self.files).get(name).cloned().ok_or_else(|| Error::failure(format!("{name} is no longer in memory")))
    }

    pub fn write(&self, name: FileName, file: LevelFile) {
        lock(&self.files).insert(name, Arc::new(file));
    }
}

impl Keeper for MemoryStore {
    fn room(&self) -> io::Result<u64> {
        Ok(self.pool.room())
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        Ok(lock(&self.files).get(name).map(|file| file.bytes()))
    }

    fn damage(&self, name: &FileName) -> Option<String> {
        self.read(name).err().map(|error| error.to_string())
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        Ok(lock(&self.files).keys().copied().collect())
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        lock(&self.files).remove(name);
        Ok(())
    }
}
