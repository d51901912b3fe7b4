//! A ledger's SQLite file.

pub mod extras;
pub mod file;
mod owner;
mod rows;
mod values;
mod writer;

pub use self::extras::{Options, Shell};
pub use self::owner::{HEARTBEAT_INTERVAL, Owner};
pub use self::rows::{Change, Contents, Header, ResultRow};
pub use self::writer::{Database, check_fingerprint};
