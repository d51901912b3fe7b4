//! What crosses the network in a dense round, and what the fullest worker holds, when workers hold the levels.
//!
//! `cargo run -p fifteen-sweep --example placement [BOARD [METRIC]]`

use std::error::Error;

use fifteen_shared::{Engine, Job, Puzzle};
use fifteen_sweep::SweepPlan;
use fifteen_sweep::traffic::DenseRound;

fn main() -> Result<(), Box<dyn Error>> {
    let argument = |place, usual: &str| std::env::args().nth(place).unwrap_or_else(|| usual.to_owned());
    let puzzle = Puzzle::standard(argument(1, "4x4").parse()?);
    let plan = SweepPlan::new(&Job::new(puzzle, argument(2, "mtm").parse()?, None, None, Engine::Sweep)?);
    println!("workers\tlevels_fetched\tfullest_over_share");
    for workers in [1, 2, 3, 4, 8, 16, 32, 64] {
        let DenseRound { levels_fetched, fullest } = DenseRound::new(&plan, workers);
        println!("{workers}\t{levels_fetched:.3}\t{fullest:.3}");
    }
    Ok(())
}
