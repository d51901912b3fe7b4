//! The depth of every member of one coset: most of them together, by words and ends, and the last few one by one.

mod cost;
mod ends;
mod part;
mod sample;
mod solver;
mod split;
#[cfg(test)]
mod tests;
mod words;

pub use sample::{Mean, Sample, Verdict, mean_depth, sampled_indices};
pub use solver::{CosetSolver, Depths, MOST_LISTED};
