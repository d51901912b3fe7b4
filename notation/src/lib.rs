//! Positions and tables as people write them, and the published tables to compare with.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod cells;
pub mod comparison;
mod json;
pub mod position;
pub mod published;
pub mod review;
pub mod typed_table;
pub mod verdict;
