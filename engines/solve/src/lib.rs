//! Shortest solutions, by iterative deepening over pattern tables.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod additive;
mod batch;
mod checker;
pub mod coset;
mod demand;
mod distances;
mod graph;
mod greatest;
mod guide;
mod ladder;
mod rungs;
mod search;
mod seen;
mod solver;
mod spread;
mod sum;
#[cfg(test)]
mod tests;
mod vectors;
mod view;

pub use solver::Solver;
