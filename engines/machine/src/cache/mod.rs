//! The folder of tables that are built once and then memory-mapped.

mod file;
mod mapping;
mod trust;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use fifteen_shared::{ByteSize, text};
pub use file::Table;
use tracing::{info, warn};

use self::trust::Trust;
use crate::{Error, LockFile, Pages, host, system};

const TABLE: &str = ".table";
const PARTIAL: &str = ".table-partial";
const LOCK: &str = ".table-lock";
const UNFINISHED: &str = "unfinished";

/// The builder of a table this large goes on using its own copy. To pass it through the page cache and map it would
/// cost about half as much again as building it.
const LEAST_KEPT_AS_BUILT: u64 = 256 << 20;

/// A file in the cache.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub bytes: u64,
}

/// A table's name says everything that decides its content, its layout's version included.
#[derive(Debug, Clone)]
pub struct Cache {
    folder: Option<PathBuf>,
    falls_back: bool,
    /// Whether somebody named the folder, and so would want to hear that it cannot be used.
    is_chosen: bool,
    trust: Trust,
}

impl Cache {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), falls_back: true, is_chosen: true, trust: Trust::BY_OWNER }
    }

    /// The default folder. A table that cannot be kept there, for any reason, stays in memory.
    pub fn usual() -> Self {
        Self { is_chosen: false, ..Self::at(host::default_cache()) }
    }

    /// A cache that keeps nothing: every table is built in memory.
    pub fn none() -> Self {
        Self { folder: None, falls_back: true, is_chosen: true, trust: Trust::BY_OWNER }
    }

    /// Makes a table that cannot be kept an error.
    pub fn without_fallback(self) -> Self {
        Self { falls_back: false, ..self }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The folder under which counts and workers that were given no place of their own keep unfinished work.
    pub fn unfinished(&self) -> Option<PathBuf> {
        Some(self.folder()?.join(UNFINISHED))
    }

    /// Makes a folder for one piece of unfinished work. The result is `None` if this cache keeps nothing.
    ///
    /// A folder that a stranger could have put there is refused, since a planted ledger would change the counts.
    pub fn make_unfinished(&self, name: &str) -> Option<io::Result<PathBuf>> {
        let folder = self.unfinished()?.join(name);
        let made = system::create_guarded_folder(&folder);
        Some(made.and_then(|()| self.trust.refuse_strangers(&folder)).map(|()| folder))
    }

    /// The size of a table's file, if there is one. It may yet prove damaged.
    pub fn size_of(&self, name: &str) -> Option<u64> {
        Some(self.trust.open(&table_path(self.folder()?, name)).ok()?.metadata().ok()?.len())
    }

    /// The memory that all tables but the named ones take though nobody uses them, as they do on tmpfs.
    pub fn idle_memory(&self, in_use: &[&str]) -> u64 {
        let folder = self.folder().filter(|folder| host::is_in_memory(folder));
        let tables = folder.and_then(|folder| files(folder, TABLE).ok()).unwrap_or_default();
        tables.iter().filter(|table| !in_use.contains(&&*table.name)).map(|table| table.bytes).sum()
    }

    /// Maps a table without hashing it, for a caller who will [check](Table::check) it before any result counts.
    pub fn load_unchecked(&self, name: &str) -> Option<Table> {
        open(self.trust, &table_path(self.folder()?, name), name, false).ok()
    }

    /// Maps the named table, building it first if it is missing or damaged. Of several processes that want one table,
    /// one builds it and the others wait.
    ///
    /// If the folder is full or a stranger's, the table stays in memory. One that cannot be written for another reason
    /// is refused before `build` is called.
    pub fn load_or_build(
        &self,
        name: &str,
        expected_bytes: u64,
        build: impl Fn() -> Result<Pages, Error>,
    ) -> Result<Table, Error> {
        let timed_build = || {
            info!("building table {name}, about {}", ByteSize(expected_bytes));
            let started = Instant::now();
            let content = build()?;
            info!("built {} in {}", ByteSize(content.len() as u64), text::duration(started.elapsed()));
            Ok(content)
        };
        match self.folder().map(|folder| load_or_keep(self.trust, folder, name, expected_bytes, timed_build)) {
            Some(Err(Error::CacheUnwritable { folder, cause, .. }))
                if self.falls_back && (!self.is_chosen || allows_fallback(&cause)) =>
            {
                warn!("keeping table {name} in memory, and not in the cache {}: {cause}", folder.display());
            }
            Some(kept) => return kept,
            None => {}
        }
        Ok(Table::in_memory(name, timed_build()?))
    }

    /// The finished tables, by name.
    pub fn list(&self) -> Result<Vec<Entry>, Error> {
        let Some(folder) = self.folder() else { return Ok(Vec::new()) };
        files(folder, TABLE).map_err(Error::io(format!("cannot read the cache {}", folder.display())))
    }

    /// The pieces of unfinished work, each with the size of all its files.
    pub fn list_unfinished(&self) -> Vec<Entry> {
        let pieces = self.unfinished().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let entry = |piece: fs::DirEntry| Entry {
            name: piece.file_name().to_string_lossy().into_owned(),
            bytes: bytes_under(&piece.path()),
        };
        let mut entries: Vec<_> = pieces.map(entry).collect();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries
    }

    /// Removes every table, whole or abandoned, and no other file. A process that has one mapped keeps its copy.
    pub fn clear(&self) -> Result<Vec<Entry>, Error> {
        let Some(folder) = self.folder() else { return Ok(Vec::new()) };
        let failed = || Error::io(format!("cannot clear the cache {}", folder.display()));
        let tables = self.list()?;
        for suffix in [TABLE, PARTIAL, LOCK] {
            for file in files(folder, suffix).map_err(failed())? {
                let table = file.name.split('.').next().unwrap_or_default();
                let lock = || LockFile::acquire(&folder.join(format!("{table}{LOCK}")), || false);
                if suffix == TABLE || !matches!(lock(), Err(TryLockError::WouldBlock)) {
                    remove(&folder.join(format!("{}{suffix}", file.name))).map_err(failed())?;
                }
            }
        }
        Ok(tables)
    }
}

fn table_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{TABLE}"))
}

fn open(trust: Trust, path: &Path, name: &str, checks: bool) -> io::Result<Table> {
    let table = Table::open(&trust.open(path)?, name, checks)?;
    info!("using table {}", path.display());
    Ok(table)
}

fn load_or_keep(
    trust: Trust,
    folder: &Path,
    name: &str,
    expected_bytes: u64,
    build: impl Fn() -> Result<Pages, Error>,
) -> Result<Table, Error> {
    let path = table_path(folder, name);
    let unwritable =
        |cause| Error::CacheUnwritable { folder: folder.to_owned(), bytes: ByteSize(expected_bytes), cause };
    if let Ok(table) = open(trust, &path, name, true) {
        return Ok(table);
    }
    let made = system::create_guarded_folder(folder);
    made.and_then(|()| trust.refuse_strangers(folder)).map_err(unwritable)?;
    // Where a file system has no locks, a table is at worst built twice.
    let lock = LockFile::acquire(&folder.join(format!("{name}{LOCK}")), || {
        info!("waiting for another process to build table {name}");
        true
    });
    match open(trust, &path, name, true) {
        Ok(table) => return Ok(table),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {}
        Err(cause) if cause.kind() == ErrorKind::InvalidData => {
            warn!("table {} is damaged ({cause}); rebuilding it", path.display());
            remove(&path).map_err(unwritable)?;
        }
        Err(cause) if allows_fallback(&cause) => return Err(unwritable(cause)),
        // This says nothing against the file, which may have taken hours to build.
        Err(cause) => return Err(Error::io(format!("cannot map table {}", path.display()))(cause)),
    }
    // Whoever left these was killed: a live builder would hold the lock.
    let prefix = format!("{name}.");
    for file in files(folder, PARTIAL).map_err(unwritable)? {
        if lock.is_ok() && file.name.starts_with(&prefix) {
            remove(&folder.join(format!("{}{PARTIAL}", file.name))).map_err(unwritable)?;
        }
    }
    let free = host::free_disk(folder).map_err(unwritable)?;
    if free < expected_bytes + file::HEADER_BYTES as u64 {
        return Err(unwritable(io::Error::new(ErrorKind::StorageFull, format!("only {} is free", ByteSize(free)))));
    }
    let partial = tempfile::Builder::new().prefix(&prefix).suffix(PARTIAL).make_in(folder, |at| File::create_new(at));
    let partial = partial.map_err(unwritable)?;
    if expected_bytes >= LEAST_KEPT_AS_BUILT && !host::is_in_memory(folder) {
        let table = Table::in_memory(name, build()?);
        table.write_directly(partial.as_file()).map_err(unwritable)?;
        return partial.persist(&path).map(|_| table).map_err(|failure| unwritable(failure.error));
    }
    Table::write(partial.as_file(), name, build()?).map_err(unwritable)?;
    let file = partial.persist(&path).map_err(|failure| unwritable(failure.error))?;
    Table::open(&file, name, true).map_err(Error::io(format!("cannot read back {}", path.display())))
}

/// Whether the folder is full or a stranger's, which is no fault of the settings.
fn allows_fallback(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
        || cause.get_ref().is_some_and(|inner| inner.is::<trust::Stranger>())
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

fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(it) if it.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|it| bytes_under(&it.path())).sum()
        }
        file => file.map_or(0, |file| file.len()),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    let removed = system::remove_mapped(path, PARTIAL);
    removed.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

#[cfg(test)]
mod tests;
