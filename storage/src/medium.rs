//! The file system under a [`Folder`](crate::Folder).

use std::fmt::Debug;
use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fifteen_machine::{host, system};

/// An NFS client may go on believing that a file is missing for a minute after another has written it.
const NETWORK_PATIENCE: Duration = Duration::from_secs(75);
const LOCAL_PATIENCE: Duration = Duration::from_millis(300);

/// One flat folder. Nothing written is sure to outlast a power cut until it is synced, and no name until the names
/// are. The power-cut tests use a medium that keeps no more than that.
pub trait Medium: Debug + Send + Sync {
    /// The folder's path, for messages.
    fn path(&self) -> &Path;
    /// How long a file that seems missing or damaged is tried again.
    fn patience(&self) -> Duration;
    fn create(&self, name: &str) -> io::Result<Box<dyn Writing>>;
    fn open(&self, name: &str) -> io::Result<Box<dyn Read>>;
    fn size(&self, name: &str) -> io::Result<u64>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn names(&self) -> io::Result<Vec<String>>;
    fn sync_names(&self) -> io::Result<()>;
    fn free_bytes(&self) -> io::Result<u64>;
}

pub trait Writing: Write + Send {
    fn sync(&mut self) -> io::Result<()>;
}

/// A file that goes past the page cache, since copying through that would cost more CPU time than the search does.
struct Direct(File);

impl Direct {
    fn open(path: PathBuf, options: &OpenOptions) -> io::Result<Box<Self>> {
        let file = options.open(path)?;
        system::bypass_cache(&file);
        Ok(Box::new(Self(file)))
    }

    /// Some file systems accept direct I/O, and then refuse each transfer that is not aligned to their own, larger,
    /// blocks. A refused call has moved nothing, so it is made again through the cache.
    fn transfer(&mut self, mut call: impl FnMut(&mut File) -> io::Result<usize>) -> io::Result<usize> {
        match call(&mut self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => {
                system::use_cache(&self.0)?;
                call(&mut self.0)
            }
            result => result,
        }
    }
}

impl Read for Direct {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.transfer(|file| file.read(bytes))
    }

    fn read_vectored(&mut self, parts: &mut [IoSliceMut]) -> io::Result<usize> {
        self.transfer(|file| file.read_vectored(parts))
    }
}

impl Write for Direct {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transfer(|file| file.write(bytes))
    }

    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        self.transfer(|file| file.write_vectored(parts))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writing for Direct {
    fn sync(&mut self) -> io::Result<()> {
        system::sync_before_renaming(&self.0)
    }
}

/// A folder on a real file system.
#[derive(Debug)]
pub struct Disk(PathBuf);

impl Disk {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }
}

impl Medium for Disk {
    fn path(&self) -> &Path {
        &self.0
    }

    fn patience(&self) -> Duration {
        if host::is_on_network(&self.0) { NETWORK_PATIENCE } else { LOCAL_PATIENCE }
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Writing>> {
        Ok(Direct::open(self.0.join(name), OpenOptions::new().write(true).create_new(true))?)
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn Read>> {
        Ok(Direct::open(self.0.join(name), OpenOptions::new().read(true))?)
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(fs::metadata(self.0.join(name))?.len())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        system::despite_readers(|| fs::rename(self.0.join(from), self.0.join(to)))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        system::despite_readers(|| fs::remove_file(self.0.join(name)))
    }

    fn names(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn sync_names(&self) -> io::Result<()> {
        system::sync_names(&self.0)
    }

    fn free_bytes(&self) -> io::Result<u64> {
        host::free_disk(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Wherever direct I/O is accepted, a transfer that is not aligned is refused, as every one is on some file systems.
    #[test]
    fn a_transfer_that_direct_io_refuses_goes_through_the_cache() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Disk::at(folder.path());
        disk.create("odd").unwrap().write_all(b"five!").unwrap();
        assert_eq!(io::read_to_string(disk.open("odd").unwrap()).unwrap(), "five!");
    }
}
