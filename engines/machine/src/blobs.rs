//! The one interface to whatever keeps a sweep's level files as bytes. The `storage` crate implements it.

use std::fmt::Debug;
use std::io::{self, Read};
use std::time::Duration;

use bytes::Bytes;
use fifteen_shared::FileName;

use crate::error::Error;

/// A file to be stored. Each part is whole sectors and is aligned to them, as direct I/O needs.
#[derive(Debug, Clone)]
pub struct Blob {
    pub name: FileName,
    pub parts: Vec<Bytes>,
}

/// Files as they are built. An error says that their unit has failed, and ends the batch.
pub type Batch<'a> = &'a mut dyn Iterator<Item = Result<Blob, Error>>;

/// Takes a file's bytes and their number. It should read whole sectors, into memory that is aligned to them.
pub type Consumer<'a> = &'a mut dyn FnMut(&mut dyn Read, u64) -> io::Result<()>;

/// A folder, a bucket, or a worker's disk or memory. Each file is written once and never changed.
pub trait Blobs: Debug + Send + Sync {
    /// Stores some files. They are durable only once this succeeds, and after a failure the caller removes them.
    fn put(&self, batch: Batch) -> Result<(), Error>;

    /// Makes one try at passing a file to `consume`. The back end decides what an error means, also one that comes
    /// while the file is being read: it is [`Error::Damaged`] only if this one file is at fault.
    fn get(&self, name: &FileName, consume: Consumer) -> Result<(), Error>;

    /// The size of each of these files, or `None` if it is not there. A distant back end asks for many at once.
    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>>;

    /// Every file, finished or not.
    fn list(&self) -> io::Result<Vec<FileName>>;

    /// Removes each of these files. It is no error if one has gone already.
    fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>>;

    /// The bytes that could still be stored; `None` if there is no such figure, as in a bucket.
    fn free_bytes(&self) -> io::Result<Option<u64>>;

    /// Where a file lies, for messages.
    fn locate(&self, name: &FileName) -> String;

    /// How long a file that seems missing or damaged should be tried again.
    fn patience(&self) -> Duration;

    /// Whether each transfer takes a connection of its own, which is far slower than a disk and needs buffers.
    fn uses_connections(&self) -> bool {
        false
    }
}
