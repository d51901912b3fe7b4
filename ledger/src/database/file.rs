//! Opening a ledger's file, and telling it from anything else.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::rows::{Contents, Header};
use crate::error::Error;

/// SQLite's `application_id` for a ledger, and where its file header keeps that.
const APPLICATION_ID: [u8; 4] = *b"F15L";
const APPLICATION_ID_OFFSET: usize = 68;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// The newest format, as SQLite's `user_version` gives it.
const FORMAT: i64 = 2;

/// How long to wait for somebody's query to end.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether a file starts as a ledger does. SQLite is not asked, since it may write to a database that it opens.
pub fn has_ledger_mark(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take((APPLICATION_ID_OFFSET + APPLICATION_ID.len()) as u64).read_to_end(&mut start)?;
    Ok(start.starts_with(SQLITE_MAGIC) && start.get(APPLICATION_ID_OFFSET..) == Some(&APPLICATION_ID))
}

/// Whether there is nothing at a path but, at most, the empty file of a start that was cut short.
pub fn is_vacant(path: &Path) -> bool {
    path.metadata()
        .map_or_else(|error| error.kind() == io::ErrorKind::NotFound, |file| file.is_file() && file.len() == 0)
}

pub fn connect(path: &Path, may_create: bool) -> Result<Connection, Error> {
    let unreadable = |error: io::Error| Error::Unreadable { path: path.to_owned(), reason: error.to_string() };
    let is_new = may_create && is_vacant(path);
    if !is_new && !has_ledger_mark(path).map_err(unreadable)? {
        return Err(Error::Foreign { path: path.to_owned() });
    }
    // SQLite gives names such as `:memory:` and `file:...` meanings of its own.
    let absolute = std::path::absolute(path).map_err(unreadable)?;
    // Even a reader asks to write, so that it can roll back a commit that was cut short.
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, may_create);
    let open = || {
        let db = Connection::open_with_flags(absolute, flags)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        // The default rollback journal is kept: unlike a write-ahead log it needs no shared memory, so it is safe
        // on NFS. EXTRA also syncs the journal's removal, which is the moment of commit.
        db.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
        Ok(db)
    };
    open().map_err(|error| read_error(path, error))
}

pub fn is_blank(db: &Connection) -> rusqlite::Result<bool> {
    db.query_one("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))
}

pub fn create_schema(db: &Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "application_id", i32::from_be_bytes(APPLICATION_ID))?;
    db.pragma_update(None, "user_version", 1)?;
    db.execute_batch(include_str!("schema.sql"))
}

/// Brings a file of format 1 up to the newest, and says whether it was one.
pub fn upgrade(db: &Connection) -> rusqlite::Result<bool> {
    let is_old = db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? < FORMAT;
    if is_old {
        db.execute_batch(include_str!("format_2.sql"))?;
        db.pragma_update(None, "user_version", FORMAT)?;
    }
    Ok(is_old)
}

pub fn read_header(db: &Connection, path: &Path) -> Result<Header, Error> {
    let failed = |error| read_error(path, error);
    match db.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failed)? {
        1..=FORMAT => Header::read(db).map_err(failed),
        found => Err(Error::Format { path: path.to_owned(), found, known: FORMAT }),
    }
}

/// Checks the whole file, and gives its rows to `replay`, which says what is wrong with them if anything is.
pub fn read_contents<T>(
    db: &Connection,
    path: &Path,
    header: Header,
    replay: impl FnOnce(Contents) -> Result<T, String>,
) -> Result<T, Error> {
    let failed = |error| read_error(path, error);
    let damaged = |reason: String| Error::Damaged { path: path.to_owned(), reason: reason.replace('\n', " ") };
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(failed)?;
    if verdict != "ok" {
        return Err(damaged(verdict));
    }
    replay(Contents::read(db, header).map_err(failed)?).map_err(damaged)
}

pub fn read_error(path: &Path, error: rusqlite::Error) -> Error {
    let path = path.to_owned();
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::DatabaseBusy), _) => Error::InUse { path, owner: "a program that keeps it locked".to_owned() },
        (_, rusqlite::Error::FromSqlConversionFailure(_, _, cause)) => {
            Error::Damaged { path, reason: cause.to_string() }
        }
        (None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown), error) => {
            Error::Damaged { path, reason: error.to_string() }
        }
        (_, error) => Error::Unreadable { path, reason: error.to_string() },
    }
}

pub fn write_error(path: &Path, error: rusqlite::Error) -> Error {
    Error::Unwritable { path: path.to_owned(), reason: error.to_string() }
}
