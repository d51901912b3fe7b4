//! What is done and who is doing the rest: results, leases, audits, level files and merging, kept in SQLite.
//!
//! A ledger is synchronous, takes the time as an argument and touches no store, so any schedule can be replayed.
//! This crate is internal to the `fifteen` program and has no stable interface.

mod archive;
mod book;
mod clock;
mod compare;
mod database;
mod error;
mod evidence;
mod exchange;
mod holder_calls;
mod incidents;
mod leases;
mod ledger;
mod levels;
mod merge;
mod pace;
mod progress;
mod recovery;
mod results;
mod roster;
mod round;
mod settings;
mod store_calls;
mod store_thread;
mod suspect;
mod time_left;
mod trust;
mod wait;
mod worker_progress;

pub use archive::Archive;
pub use book::Totals;
pub use clock::{Clock, Time};
pub use compare::{UnitComparison, UnitDifference, compare};
pub use database::{HEARTBEAT_INTERVAL, Options, Owner, Shell};
pub use error::{Error, Refusal};
pub use holder_calls::HeldRules;
pub use ledger::Ledger;
pub use levels::{Inventory, Keep, SweepProgress};
pub use merge::merge;
pub use progress::Progress;
pub use settings::{Audit, SettingError, Settings, Shard};
pub use store_thread::StoreThread;
pub use suspect::Suspect;
pub use time_left::TimeLeft;
pub use wait::{Remedy, Wait};
pub use worker_progress::{WorkerProgress, WorkerState};
