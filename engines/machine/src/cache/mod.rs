//! The folder of tables that are built once and then memory-mapped.

mod file;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use fifteen_shared::{ByteSize, text};
pub use file::Table;
use tracing::{info, warn};

use crate::{Error, Pages, host};

const TABLE: &str = ".table";
const PARTIAL: &str = ".table-partial";
const LOCK: &str = ".table-lock";

/// A file in the cache.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub bytes: u64,
}

/// A table's name says everything that decides its content, its layout's version included.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()) }
    }

    /// A cache that keeps nothing: every table is built in memory.
    pub fn none() -> Self {
        Self { folder: None }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The size of a table's file, if there is one. It may yet prove damaged.
    pub fn size_of(&self, name: &str) -> Option<u64> {
        Some(fs::metadata(self.folder()?.join(format!("{name}{TABLE}"))).ok()?.len())
    }

    /// Maps the named table, building it first if it is missing or damaged.
    ///
    /// A folder that cannot take `expected_bytes` more is refused before `build` is called. Of several processes
    /// that want one table, one builds it and the others wait.
    pub fn load_or_build(
        &self,
        name: &str,
        expected_bytes: u64,
        build: impl FnOnce() -> Result<Pages, Error>,
    ) -> Result<Table, Error> {
        let timed_build = || {
            info!("building table {name}, about {}", ByteSize(expected_bytes));
            let started = Instant::now();
            let content = build()?;
            info!("built {} in {}", ByteSize(content.len() as u64), text::duration(started.elapsed()));
            Ok(content)
        };
        let Some(folder) = self.folder() else { return Ok(Table::in_memory(name, timed_build()?)) };
        let path = folder.join(format!("{name}{TABLE}"));
        if let Ok(table) = Table::open(&path, name) {
            info!("using table {}", path.display());
            return Ok(table);
        }

        let unwritable =
            |cause| Error::CacheUnwritable { folder: folder.to_owned(), bytes: ByteSize(expected_bytes), cause };
        let _lock = BuildLock::acquire(folder, name).map_err(unwritable)?;
        match Table::open(&path, name) {
            Ok(table) => return Ok(table),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => {
                warn!("table {} is damaged ({cause}); rebuilding it", path.display());
                remove(&path).map_err(unwritable)?;
            }
        }
        // Whoever left these was killed: a live builder would hold the lock.
        for abandoned in
            files(folder, PARTIAL).map_err(unwritable)?.iter().filter(|file| file.name.starts_with(&format!("{name}.")))
        {
            remove(&folder.join(format!("{}{PARTIAL}", abandoned.name))).map_err(unwritable)?;
        }
        let free = host::free_disk(folder).map_err(unwritable)?;
        if free < expected_bytes + file::HEADER_BYTES as u64 {
            return Err(unwritable(io::Error::other(format!("only {} is free", ByteSize(free)))));
        }

        let content = timed_build()?;
        let partial = tempfile::Builder::new()
            .prefix(&format!("{name}."))
            .suffix(PARTIAL)
            .make_in(folder, |path| File::create_new(path));
        let partial = partial.map_err(unwritable)?;
        file::write(partial.as_file(), name, &content).map_err(unwritable)?;
        drop(content);
        partial.persist(&path).map_err(|failure| unwritable(failure.error))?;
        Table::open(&path, name).map_err(Error::io(format!("cannot read back {}", path.display())))
    }

    /// The finished tables, by name.
    pub fn list(&self) -> Result<Vec<Entry>, Error> {
        let Some(folder) = self.folder() else { return Ok(Vec::new()) };
        files(folder, TABLE).map_err(Error::io(format!("cannot read the cache {}", folder.display())))
    }

    /// Removes every table, whole or abandoned, and no other file. A process that has one mapped keeps its copy.
    pub fn clear(&self) -> Result<Vec<Entry>, Error> {
        let Some(folder) = self.folder() else { return Ok(Vec::new()) };
        let failed = || Error::io(format!("cannot clear the cache {}", folder.display()));
        let tables = self.list()?;
        for suffix in [TABLE, PARTIAL, LOCK] {
            for file in files(folder, suffix).map_err(failed())? {
                let table = file.name.split('.').next().unwrap_or_default();
                if suffix == TABLE || !BuildLock::is_held(folder, table) {
                    remove(&folder.join(format!("{}{suffix}", file.name))).map_err(failed())?;
                }
            }
        }
        Ok(tables)
    }
}

/// The files whose names end in `suffix`, less that suffix.
fn files(folder: &Path, suffix: &str) -> io::Result<Vec<Entry>> {
    let listing = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let entry = |file: fs::DirEntry| {
        let name = file.file_name().to_str()?.strip_suffix(suffix)?.to_owned();
        Some(Entry { name, bytes: file.metadata().ok().filter(fs::Metadata::is_file)?.len() })
    };
    let mut entries: Vec<_> = listing.flatten().filter_map(entry).collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

/// The right to build one table. The system releases it when its holder dies.
struct BuildLock {
    path: PathBuf,
    _file: File,
}

impl BuildLock {
    fn acquire(folder: &Path, name: &str) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;
        fs::create_dir_all(folder)?;
        let path = folder.join(format!("{name}{LOCK}"));
        loop {
            let file = File::create(&path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                info!("waiting for another process to build table {name}");
                file.lock()?;
            }
            // The last holder removes the file, and a lock on a removed file shuts nobody out.
            let locked = file.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|current| current.ino() == locked) {
                return Ok(Self { path, _file: file });
            }
        }
    }

    fn is_held(folder: &Path, name: &str) -> bool {
        let file = File::options().write(true).open(folder.join(format!("{name}{LOCK}")));
        file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for BuildLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests;
