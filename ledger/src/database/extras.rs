//! The tables that format 2 adds: options, holders and antipodes.

use std::collections::BTreeMap;

use fifteen_shared::{Board, Token};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row, params};
use twox_hash::XxHash3_64;

use super::values::{Hex, select};
use crate::roster::{ScratchFolder, WorkerId};

/// Settings by their names. The program decides what they mean.
pub type Options = BTreeMap<String, String>;

/// All the positions at one depth, in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shell {
    pub depth: u32,
    /// The tokens of each position, one position after another.
    pub tokens: Vec<Token>,
}

impl Shell {
    pub fn positions(&self, board: Board) -> impl ExactSizeIterator<Item = &[Token]> {
        self.tokens.chunks_exact(board.cells())
    }
}

/// The rows of a table; or none, in a ledger of format 1.
fn rows_if_any<T, All: FromIterator<T> + Default>(
    db: &Connection,
    table: &str,
    read: impl Fn(&Row) -> Result<T>,
) -> Result<All> {
    let query = format!("SELECT * FROM {table} ORDER BY rowid DESC");
    if db.table_exists(None, table)? { select(db, &query, read) } else { Ok(All::default()) }
}

pub fn read_options(db: &Connection) -> Result<Options> {
    rows_if_any(db, "options", |row| row.try_into())
}

pub fn write_options(db: &Connection, options: &Options) -> Result<usize> {
    db.execute("DELETE FROM options", [])?;
    options.iter().map(|(name, value)| db.execute("INSERT INTO options VALUES (?, ?)", [name, value])).sum()
}

pub fn read_holders(db: &Connection) -> Result<BTreeMap<WorkerId, ScratchFolder>> {
    select(db, "SELECT holders.* FROM holders JOIN workers ON workers.id = worker", |row| {
        let id = row.get::<_, Option<Hex>>("folder_id")?.map(|id| id.0);
        Ok((WorkerId(row.get("worker")?), ScratchFolder { id, path: row.get("folder")? }))
    })
}

pub fn write_holder(db: &Connection, worker: WorkerId, scratch: Option<&ScratchFolder>) -> Result<usize> {
    match scratch {
        Some(ScratchFolder { id, path }) => {
            db.execute("INSERT OR REPLACE INTO holders VALUES (?, ?, ?)", params![worker.0, id.map(Hex), path])
        }
        None => db.execute("DELETE FROM holders WHERE worker = ?", [worker.0]),
    }
}

/// The deepest shell comes first.
pub fn read_antipodes(db: &Connection, board: Board) -> Result<Vec<Shell>> {
    rows_if_any(db, "antipodes", |row| {
        let (depth, bytes): (u32, Vec<u8>) = (row.get("depth")?, row.get("positions")?);
        if row.get::<_, Hex>("checksum")?.0 != XxHash3_64::oneshot_with_seed(depth.into(), &bytes)
            || !bytes.len().is_multiple_of(board.cells())
        {
            return Err(
                FromSqlError::Other(format!("the antipodes of depth {depth} fail their checksum").into()).into()
            );
        }
        Ok(Shell { depth, tokens: bytes })
    })
}

pub fn write_antipodes(db: &Connection, Shell { depth, tokens }: &Shell) -> Result<usize> {
    let checksum = Hex(XxHash3_64::oneshot_with_seed((*depth).into(), tokens));
    db.execute("INSERT OR REPLACE INTO antipodes VALUES (?, ?, ?)", params![depth, tokens, checksum])
}
