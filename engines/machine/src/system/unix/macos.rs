//! The file systems of macOS.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{fcntl_nocache, fsync, statfs};
use rustix::io::Errno;

/// The error of a file that is not in the form which its file system expects.
pub const BROKEN: Errno = Errno::FTYPE;

pub fn is_on_network(path: &Path) -> bool {
    statfs(path).is_ok_and(|system| system.f_flags & libc::MNT_LOCAL as u32 == 0)
}

pub fn is_in_memory(path: &Path) -> bool {
    statfs(path).is_ok_and(|system| system.f_fstypename.map(|letter| letter as u8).starts_with(b"tmpfs\0"))
}

/// Has a file's transfers go past the page cache, if its file system allows.
pub fn bypass_cache(file: &File) {
    let _ = fcntl_nocache(file, true);
}

pub fn use_cache(file: &File) -> io::Result<()> {
    Ok(fcntl_nocache(file, false)?)
}

/// Makes a file outlast a power cut, and with it everything that was synced on its drive before.
///
/// The standard library asks for `F_FULLFSYNC`, which only some file systems have. On a share, `fsync` is all there is.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|cause| if lacks_command(&cause) { Ok(fsync(file)?) } else { Err(cause) })
}

/// Makes sure that a name which the file gets later reaches the disk no sooner than its content.
///
/// A barrier does that without emptying the drive's cache. That is done once for a batch, when its names are synced.
#[allow(unsafe_code)]
pub fn sync_before_renaming(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and this command takes no argument.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_BARRIERFSYNC) } == 0 {
        return Ok(());
    }
    let cause = io::Error::last_os_error();
    if lacks_command(&cause) { sync(file) } else { Err(cause) }
}

fn lacks_command(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::OPNOTSUPP | Errno::NOTTY | Errno::INVAL))
}
