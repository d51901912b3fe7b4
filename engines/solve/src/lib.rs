//! Shortest solutions, by iterative deepening over pattern tables.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod additive;
mod batch;
mod checker;
pub mod coset;
mod demand;
mod distances;
mod exhaustive;
mod graph;
mod greatest;
mod guide;
mod ladder;
mod responder;
mod rungs;
mod sampling;
mod search;
mod seen;
mod shortest;
mod solver;
mod spread;
mod sum;
#[cfg(test)]
mod tests;
mod vectors;
mod view;

pub use responder::Responder;
pub use sampling::Sampler;
pub use shortest::ShortestSolutions;
pub use solver::{Answer, Solver, Wanted};
