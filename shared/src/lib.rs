//! The vocabulary of `fifteen`: boards, positions, cosets and jobs.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod board;
mod counts;
pub mod exchange;
mod file_name;
mod fixed;
pub mod holding;
mod job;
mod large;
pub mod lehmer;
mod metric;
mod numbering;
mod picture;
pub mod placement;
mod plan;
mod position;
mod puzzle;
mod rate;
mod size;
pub mod store;
pub mod text;

pub use board::{Board, BoardError, Cell, MAX_CELLS, MAX_WIDE_CELLS};
pub use counts::{Column, DepthCounts, DepthRow};
pub use file_name::{Content, FileId, FileName};
pub use fixed::{FixedError, FixedSet};
pub use job::{Engine, Job, JobError, MAX_DEPTH};
pub use large::Large;
pub use metric::Metric;
pub use numbering::{Numbering, NumberingError, Pattern};
pub use picture::{ANY_TILE, MAX_PICTURE_CELLS, MAX_PICTURE_POSITIONS, Picture, PictureError, WALL};
pub use plan::{Impossible, Outcome, Plan, Planner, Provenance, Stored, Tallies, Task, Unit};
pub use position::{BLANK, Direction, Move, Position, PositionError, PositionOf, Token, WidePosition};
pub use puzzle::{Mirror, Puzzle};
pub use rate::{ByteRate, RateError};
pub use size::{ByteSize, SizeError};
