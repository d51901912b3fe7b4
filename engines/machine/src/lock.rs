//! A lock that the system releases when its holder dies.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::system;

/// A file that exists while it is locked. One that a killed holder leaves behind does no harm.
#[derive(Debug)]
pub struct LockFile {
    path: PathBuf,
    _file: File,
}

impl LockFile {
    /// If another process holds the lock, `waits` is asked whether to wait for it.
    pub fn acquire(path: &Path, waits: impl Fn() -> bool) -> Result<Self, TryLockError> {
        loop {
            let file = system::despite_readers(|| File::options().write(true).create(true).truncate(false).open(path));
            let file = file.map_err(TryLockError::Error)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if waits() => file.lock().map_err(TryLockError::Error)?,
                tried => tried?,
            }
            // The last holder removes the file as it goes, and a lock on a removed file shuts nobody out.
            if system::has_name(&file, path).map_err(TryLockError::Error)? {
                return Ok(Self { path: path.to_owned(), _file: file });
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
