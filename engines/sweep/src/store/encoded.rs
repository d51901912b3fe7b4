//! Level files that are kept as bytes.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use fifteen_machine::{Blobs, Error, Watch};
use fifteen_shared::FileName;

use super::codec::Codec;
use crate::plan::SweepPlan;
use crate::pool::PagePool;
use crate::segment::LevelFile;

const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// A unit's files as they are built. An error says that the unit has failed.
pub type Files<'a> = &'a mut dyn Iterator<Item = Result<(FileName, Arc<LevelFile>), Error>>;

#[derive(Clone)]
pub struct EncodedStore {
    pub blobs: Arc<dyn Blobs>,
    pub(super) codec: Codec,
}

impl EncodedStore {
    /// Files that were in memory alone are written this many at a time, with one sync of their names.
    pub const FILES_AT_ONCE: usize = 128;

    pub fn new(plan: &SweepPlan, blobs: Arc<dyn Blobs>) -> Self {
        Self { blobs, codec: Codec::new(plan) }
    }

    pub fn write(&self, files: Files) -> Result<(), Error> {
        self.blobs.put(&mut files.map(|file| file.map(|(name, file)| self.codec.encode(name, &file))))
    }

    /// Makes one try at a file. One that is missing, or fails its checks, is [`Error::Damaged`].
    pub fn read(&self, name: &FileName, pool: &PagePool) -> Result<Arc<LevelFile>, Error> {
        let mut decoded = Err(Error::Cancelled);
        self.blobs.get(name, &mut |input, size| self.codec.decode(name, input, size, pool).map(|it| decoded = it))?;
        decoded.map(Arc::new)
    }

    /// Reads a file, which is called damaged only once the back end's patience has run out.
    pub fn read_patiently(&self, name: &FileName, pool: &PagePool, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        let mut deadline = None;
        loop {
            watch.advance()?;
            match self.read(name, pool) {
                Err(Error::Damaged { .. })
                    if Instant::now() < *deadline.get_or_insert_with(|| Instant::now() + self.blobs.patience()) =>
                {
                    thread::sleep(RETRY_PAUSE)
                }
                result => return result,
            }
        }
    }
}
