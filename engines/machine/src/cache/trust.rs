//! Whether another user could have put a table in place. A planted table would pass every check, and change the counts.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use crate::system;

#[derive(Debug, thiserror::Error)]
#[error("{} belongs to user {owner}, and anyone could have put it there", path.display())]
pub(super) struct Stranger {
    path: PathBuf,
    owner: u32,
}

/// The test of who owns what. The owner is looked up through a function, because only root could give a test's file away.
#[derive(Debug, Clone, Copy)]
pub(super) struct Trust {
    pub owner_of: fn(&Path) -> io::Result<u32>,
}

impl Trust {
    pub const BY_OWNER: Self = Self { owner_of: |path| Ok(system::owner(&fs::symlink_metadata(path)?)) };

    /// Opens a table's file, unless it or a folder above it is a stranger's.
    pub fn open(self, path: &Path) -> io::Result<File> {
        let file = File::open(path)?;
        self.refuse_strangers(path)?;
        // The name might have been exchanged since it was opened.
        let is_same = system::owner(&file.metadata()?) == system::owner(&fs::metadata(path)?);
        if is_same { Ok(file) } else { Err(io::Error::other("it was replaced as it was opened")) }
    }

    /// In a folder where anyone can write, such as the temporary one, only what belongs to this user or to root is
    /// trusted. That goes for each step of the path, both as it is given and with its links followed.
    pub fn refuse_strangers(self, path: &Path) -> io::Result<()> {
        let trusted = [0, system::user()];
        for path in [path::absolute(path)?, fs::canonicalize(path)?] {
            for (entry, folder) in path.ancestors().zip(path.ancestors().skip(1)) {
                let owner = (self.owner_of)(entry)?;
                if !trusted.contains(&owner) && system::anyone_can_write(&fs::metadata(folder)?) {
                    return Err(io::Error::other(Stranger { path: entry.to_owned(), owner }));
                }
            }
        }
        Ok(())
    }
}
