//! Internal to `fifteen`, with no stable interface: four small riddles.
//!
//! They are from FiveThirtyEight's Riddler of 3 March and 9 June 2017. Each module's `solve` computes one
//! [`Solution`]; the known answers stand only in the tests.

pub mod barron_square;
pub mod biggest_number;
pub mod corn_maze;
pub mod sealed_checks;
mod solution;

pub use solution::{Claim, Exhibit, Figure, Solution};
