//! Whose a file is, and who else may use it.

use std::fs::{DirBuilder, File, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

const GROUP_READS: u32 = 0o040;
const ALL_READ: u32 = 0o004;
const ALL_WRITE: u32 = 0o002;

/// What to do about a file that [is exposed](is_exposed).
pub const HOW_TO_HIDE: &str = "chmod 600 it";

/// The variable that names the user's own folder.
pub const HOME_VARIABLE: &str = "HOME";

/// The folder in which the user's programs keep their caches.
pub fn caches() -> Option<PathBuf> {
    let set = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    set("XDG_CACHE_HOME").or(set(HOME_VARIABLE).map(|home| home.join(".cache")))
}

/// A name in the temporary folder that no other user's process would choose.
pub fn own_temporary(name: &str) -> PathBuf {
    env::temp_dir().join(format!("{name}-{}", rustix::process::getuid().as_raw()))
}

/// Makes a folder and those above it, so that whatever the umask, not everyone can write in them.
pub fn create_guarded_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o775).create(path)
}

/// Makes a new file that only this user can open, from its first moment.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Whether other users can read a file. One of another owner is meant to be read through its group, as a Kubernetes
/// secret is.
pub fn is_exposed(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| {
        let is_own = file.uid() == user();
        file.is_file() && file.mode() & (ALL_READ | if is_own { GROUP_READS } else { 0 }) != 0
    })
}

pub(crate) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub(crate) fn owner(entry: &Metadata) -> u32 {
    entry.uid()
}

pub(crate) fn anyone_can_write(folder: &Metadata) -> bool {
    folder.mode() & ALL_WRITE != 0
}
