//! What the ledger's owner, and nobody else, does to a sweep's store.

use std::io;

use super::FileName;

pub trait Keeper: Send + Sync {
    /// The bytes that the store could still take.
    fn room(&self) -> io::Result<u64>;

    /// The size of a finished file, or `None` if it is not there.
    fn size(&self, name: &FileName) -> io::Result<Option<u64>>;

    /// Reads a file back, and says in a sentence what is wrong with it, if anything is.
    fn damage(&self, name: &FileName) -> Option<String>;

    /// Every file of a level in the store, finished or not.
    fn list(&self) -> io::Result<Vec<FileName>>;

    /// Removes a file, finished or not. It is no error if it has gone already.
    fn remove(&self, name: &FileName) -> io::Result<()>;
}
