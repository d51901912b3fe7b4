//! What is done and who holds what: results, leases, audits and merging, kept in SQLite.
//!
//! A ledger is synchronous, takes the time as an argument and touches no store, so any schedule can be replayed.
//! This crate is internal to the `fifteen` program and has no stable interface.

mod archive;
mod book;
mod clock;
mod compare;
mod custody;
mod database;
mod error;
mod evidence;
mod exchange;
mod leases;
mod ledger;
mod merge;
mod outlook;
mod pace;
pub mod placement;
mod progress;
mod results;
mod roster;
mod round;
mod settings;
mod steward;
mod trust;

pub use archive::Archive;
pub use book::Totals;
pub use clock::{Clock, Time};
pub use compare::{UnitComparison, UnitDifference, compare};
pub use custody::{Chores, Findings, Inventory, Keep, SweepProgress};
pub use database::{HEARTBEAT_INTERVAL, Mark, Owner};
pub use error::{Error, Refusal};
pub use ledger::Ledger;
pub use merge::merge;
pub use progress::{Progress, WorkerProgress, WorkerState};
pub use settings::{Audit, SettingError, Settings, Shard};
pub use steward::Steward;
pub use trust::Suspect;
