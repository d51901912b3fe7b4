//! Rust values to and from SQLite's.

use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rusqlite::{Connection, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// SQLite's integers are signed, so hashes are kept as text.
pub struct Hex(pub u64);

impl ToSql for Hex {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(format!("{:016x}", self.0).into())
    }
}

impl FromSql for Hex {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        u64::from_str_radix(value.as_str()?, 16).map(Self).map_err(FromSqlError::other)
    }
}

pub struct Seconds(pub Duration);

impl FromSql for Seconds {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Duration::try_from_secs_f64(f64::column_result(value)?).map(Self).map_err(FromSqlError::other)
    }
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_str(text).map_err(FromSqlError::other)?)
}

pub fn select<T, All: FromIterator<T>>(db: &Connection, query: &str, read: impl Fn(&Row) -> Result<T>) -> Result<All> {
    db.prepare(query)?.query_map([], read)?.collect()
}
