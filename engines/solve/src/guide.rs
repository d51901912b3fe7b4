//! What tells a search which nodes are too far from the goal.

use super::batch::{Bounds, NodeBatch};
use super::graph::{MOST_STEPS, State};

pub(crate) trait Guide: Sync {
    /// The figures for a state that is to reach the goal in `remaining` steps.
    fn bounds(&self, state: State, remaining: u8) -> Bounds;

    /// No more than the steps that the state needs.
    fn estimate(&self, bounds: Bounds) -> u8;

    /// No more than the steps that any of these states needs, for a guide that serves every ending alike.
    fn least_steps(&self, states: &[State]) -> u8 {
        states.iter().map(|&state| self.estimate(self.bounds(state, 0))).min().unwrap_or(0).min(MOST_STEPS)
    }

    /// Updates the bounds that nodes have from their parents, and drops those that need more than `remaining`.
    fn sift(&self, batch: &mut NodeBatch, remaining: u8);
}
