//! The two sides of levels that workers hold: an engine has the files, and the worker has the network.

use std::io::{self, Read};

use fifteen_shared::FileName;
use fifteen_shared::holding::Holding;

use crate::Error;

/// A file's bytes, with their number.
pub type FileBytes = (Box<dyn Read>, u64);

/// The files that one worker holds.
pub trait Holdings: Send + Sync {
    /// Its id and its room; the rest is left at the default.
    fn describe(&self) -> Holding;

    fn list(&self) -> io::Result<Vec<FileName>>;

    /// Reads should be of whole pages, into memory that is aligned to them.
    fn open(&self, name: &FileName) -> io::Result<FileBytes>;

    fn remove(&self, name: &FileName) -> io::Result<()>;

    fn is_damaged(&self, name: &FileName) -> bool;

    /// Has the files that it builds for a round written to the job's store too; or none.
    fn copy_round(&self, round: Option<u32>);

    /// Fetches a file, checks it, and holds it.
    fn adopt(&self, name: &FileName) -> Result<(), Error>;
}

/// The files that the other workers hold.
pub trait Fetcher: Send + Sync {
    /// `None` if no other worker is known to have it.
    fn fetch(&self, name: &FileName) -> Option<io::Result<FileBytes>>;
}
