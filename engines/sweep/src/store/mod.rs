//! Where levels lie between rounds. `docs/store.md` gives the format and the rules.

mod bucket;
mod cache;
mod codec;
mod error;
mod folder;
mod held;
mod in_memory;
pub mod label;
mod medium;
mod memory;
pub mod owner;
mod place;
mod saving;
mod scratch;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use fifteen_machine::{Error, Watch};
use fifteen_shared::FileName;

pub use self::bucket::{is_bucket, transfer_bytes};
pub use self::cache::{FileCache, Moved};
pub use self::error::StoreError;
pub use self::folder::FolderStore;
pub use self::held::HeldStore;
pub use self::medium::{Folder, Medium, Writing};
pub use self::memory::MemoryStore;
pub use self::place::Place;
pub use self::saving::{Saver, Saving};
pub use self::scratch::{Scratch, ScratchError};
use crate::pool::PagePool;
use crate::segment::LevelFile;

/// The version of a file or a store, and that of one with packed segments.
const PLAIN_VERSION: u32 = 1;
const PACKED_VERSION: u32 = 2;

const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// A unit's files as they are built. An error says that the unit has failed.
pub type Files<'a> = &'a mut dyn Iterator<Item = Result<(FileName, Arc<LevelFile>), Error>>;

/// A place for whole files, each written once and never changed.
pub trait Store: Send + Sync {
    /// Stores a unit's files as they come. They are sure to last only once this succeeds, and after a failure the
    /// caller removes them.
    fn write(&self, files: Files) -> Result<(), Error>;

    /// One try at a file. One that is missing, or fails its checks, is [`Error::Damaged`].
    fn read(&self, name: &FileName, pool: &Arc<PagePool>) -> Result<Arc<LevelFile>, Error>;

    /// Whether `read` lends the stored file itself. That takes no time and no memory, and checks nothing: the reader must.
    fn lends(&self) -> bool;

    /// The size of a finished file, or `None` if it is not there.
    fn size(&self, name: &FileName) -> io::Result<Option<u64>>;

    /// Every level file, finished or not.
    fn list(&self) -> io::Result<Vec<FileName>>;

    /// It is no error if the file has gone already.
    fn remove(&self, name: &FileName) -> io::Result<()>;

    /// [`size`](Self::size) for each of these. A distant store asks for many at once.
    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        names.iter().map(|name| self.size(name)).collect()
    }

    /// [`remove`](Self::remove) for each of these, likewise.
    fn remove_all(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        names.iter().map(|name| self.remove(name)).collect()
    }

    /// The bytes that the store could still take.
    fn room(&self) -> io::Result<u64>;

    /// The rounds whose files have been taken, or will be, but are not sure to last.
    fn unsaved_rounds(&self) -> Vec<u32> {
        Vec::new()
    }

    /// Where a file lies, for messages.
    fn locate(&self, name: &FileName) -> String;

    /// How long a file that seems missing or damaged is tried again.
    fn patience(&self) -> Duration;
}

impl dyn Store {
    /// Reads a file, which is called damaged only once the store's patience has run out.
    pub fn fetch(&self, name: &FileName, pool: &Arc<PagePool>, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        let mut deadline = None;
        loop {
            watch.advance()?;
            match self.read(name, pool) {
                Err(Error::Damaged { .. })
                    if Instant::now() < *deadline.get_or_insert_with(|| Instant::now() + self.patience()) =>
                {
                    thread::sleep(RETRY_PAUSE)
                }
                result => return result,
            }
        }
    }
}

pub fn damaged(name: &FileName, reason: &'static str) -> Error {
    Error::Damaged { name: name.to_string(), reason }
}
