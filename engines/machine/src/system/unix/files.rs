//! Files, and the file systems that hold them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod kind;

pub use kind::{bypass_cache, sync, sync_before_renaming, use_cache};
pub(crate) use kind::{is_in_memory, is_on_network};

/// The absolute path, with its links followed.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// A number that tells the file system which holds a path from any other that is mounted.
pub fn device(path: &Path) -> io::Result<u64> {
    Ok(path.metadata()?.dev())
}

pub(crate) fn free_bytes(folder: &Path) -> io::Result<u64> {
    let system = rustix::fs::statvfs(folder)?;
    Ok(system.f_bavail.saturating_mul(system.f_frsize))
}

/// Whether an open file still has this name.
pub(crate) fn has_name(file: &File, path: &Path) -> io::Result<bool> {
    let opened = file.metadata()?.ino();
    Ok(fs::metadata(path).is_ok_and(|named| named.ino() == opened))
}

/// Makes the names in a folder outlast a power cut.
pub fn sync_names(folder: &Path) -> io::Result<()> {
    sync(&File::open(folder)?)
}

/// Makes a call that renames, removes or opens a file which another program may have open. Here that is no hindrance.
pub fn despite_readers<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    call()
}

/// Removes a file, which may be mapped. A process that has it mapped keeps its copy.
pub(crate) fn remove_mapped(path: &Path, _leftover_ending: &str) -> io::Result<()> {
    fs::remove_file(path)
}

/// Whether one file can cause this error by itself: by a bad sector, a failed checksum of the file system, a broken
/// inode, or something else under its name. Any other error is the process's or the whole disk's.
pub fn is_fault_of_file(error: &io::Error) -> bool {
    const FAULTS: [Errno; 6] = [Errno::IO, Errno::BADMSG, Errno::NODATA, kind::BROKEN, Errno::LOOP, Errno::ISDIR];
    Errno::from_io_error(error).is_some_and(|errno| FAULTS.contains(&errno))
}
