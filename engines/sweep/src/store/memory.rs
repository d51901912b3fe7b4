//! Levels in a count's own memory. A reader is lent the stored file itself, so nothing is copied.

use std::collections::HashMap;
use std::sync::Arc;

use fifteen_machine::Error;
use fifteen_shared::FileName;
use parking_lot::Mutex;

use super::encoded::{EncodedStore, Files};
use crate::plan::Shape;
use crate::pool::PagePool;
use crate::segment::{LevelFile, damaged};

pub struct MemoryStore {
    pub(super) files: Mutex<HashMap<FileName, Arc<LevelFile>>>,
    pub(super) pool: Arc<PagePool>,
    pub(super) shape: Shape,
}

impl MemoryStore {
    pub fn new(shape: Shape, pool: &Arc<PagePool>) -> Self {
        Self { files: Mutex::default(), pool: Arc::clone(pool), shape }
    }

    pub fn write(&self, files: Files) -> Result<(), Error> {
        for file in files {
            let (name, file) = file?;
            self.files.lock().insert(name, file);
        }
        Ok(())
    }

    /// Lends a file. Nothing is checked, so the reader must check it.
    pub fn lend(&self, name: &FileName) -> Result<Arc<LevelFile>, Error> {
        self.files.lock().get(name).cloned().ok_or_else(|| damaged(name, "it is missing"))
    }

    /// Writes the files that `to` lacks, for a count that is stopping to resume from.
    pub fn save(&self, to: &EncodedStore) -> Result<(), Error> {
        let mut files: Vec<_> = self.files.lock().iter().map(|(&name, file)| (name, file.clone())).collect();
        let mut sizes = to.blobs.sizes(&files.iter().map(|&(name, _)| name).collect::<Vec<_>>()).into_iter();
        files.retain(|(_, file)| sizes.next().and_then(|size| size.ok()?) != Some(file.bytes()));
        for files in files.chunks(EncodedStore::FILES_AT_ONCE) {
            // An earlier try may have left some of them unfinished.
            to.blobs.remove(&files.iter().map(|&(name, _)| name).collect::<Vec<_>>());
            to.write(&mut files.iter().cloned().map(Ok))?;
        }
        Ok(())
    }
}
