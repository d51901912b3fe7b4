//! Refusing a coset that would not finish.

use std::time::Duration;

use fifteen_cosets::Growth;
use fifteen_machine::{Error, deepest_fitting};
use fifteen_shared::{MAX_DEPTH, Metric, lehmer};

use super::split::Split;

/// Every coset of a board this small takes minutes at most.
pub(super) const SMALL_BOARD_CELLS: usize = 12;

const HOUR: f64 = 3600.0;
/// The most core-seconds that a coset may be expected to take, when no depth is given and when one is.
const LONGEST_UNASKED: f64 = HOUR;
const LONGEST_ASKED: f64 = 1000.0 * HOUR;

/// The words go about as deep as this share of all positions.
const SHARE_FOUND_BY_WORDS: f64 = 0.99;

/// A whole part's core-seconds, and how many times as much each further depth costs: rough, high figures for 4x4.
fn part_cost(metric: Metric) -> (f64, f64) {
    match metric {
        Metric::Stm => (20.0, 1.6),
        Metric::Mtm => (5.0, 2.5),
        Metric::Hmm => (5.0, 6.0),
    }
}

pub(super) fn check(split: &Split, depth: Option<u32>) -> Result<(), Error> {
    let (puzzle, metric) = (split.graph.puzzle, split.graph.metric);
    if split.parts() == 1 || puzzle.board().cells() <= SMALL_BOARD_CELLS {
        return Ok(());
    }
    let growth = Growth::of_positions(puzzle, metric);
    let most = SHARE_FOUND_BY_WORDS * puzzle.board().positions() as f64;
    let full_depth = (0..MAX_DEPTH).find(|&depth| growth.within(depth) >= most).unwrap_or(MAX_DEPTH);
    let (whole, rate) = part_cost(metric);
    let seconds = |depth: u32| split.parts() as f64 * whole / rate.powi(full_depth.saturating_sub(depth) as i32);
    let expected = seconds(depth.unwrap_or(MAX_DEPTH));
    if expected <= if depth.is_some() { LONGEST_ASKED } else { LONGEST_UNASKED } {
        return Ok(());
    }
    Err(Error::TooSlow {
        members: lehmer::factorial(puzzle.board().cells() - split.fixed.count()) / 2,
        time: Duration::from_secs_f64(expected),
        depth,
        deepest: deepest_fitting(full_depth, |depth| seconds(depth) <= HOUR).unwrap_or(0),
    })
}
