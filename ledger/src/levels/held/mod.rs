//! Levels that the workers hold. A *holder* is such a worker.
//!
//! The ledger's file lists the holders and their scratch folders, but not their files. After a restart each holder
//! sends an *inventory*, and until it has, it is *absent*: it may have any file that is missing.

mod absence;
mod copies;
mod holders;
mod homes;
mod orders;
mod reports;
mod routes;
mod state;

pub use self::copies::Copies;
pub use self::reports::Newcomer;
pub use self::state::Held;
