//! The sweep: complete tables, one level at a time. `docs/internals/sweep.md` gives the method.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod allowance;
mod antipodes;
mod block;
mod block_ops;
mod block_trials;
mod builder;
mod choice;
pub mod cluster;
mod compression;
mod estimate;
mod few;
mod forecast;
mod kernel;
mod known_answer;
mod needs;
mod pattern;
mod plan;
mod pool;
mod segment;
mod shuffle;
mod step;
mod store;
mod sweeper;
mod target;
#[cfg(test)]
mod tests;
pub mod traffic;

pub use choice::is_better_in_memory;
pub use cluster::{Limit, Machine, Part, Projection, Shortfall};
pub use compression::{Compression, UnknownCompression};
pub use estimate::{Effort, SweepEstimate};
pub use forecast::Forecast;
pub use known_answer::self_test;
pub use needs::{Needs, split_for_holder, units_at_once};
pub use plan::SweepPlan;
pub use store::{LevelStore, Moved, Saving, UnsavedNote, checker};
pub use sweeper::Sweeper;
