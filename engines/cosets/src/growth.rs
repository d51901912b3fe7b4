//! Forecasts of how many positions lie at each depth, so that memory is planned before it is used.

use fifteen_shared::{MAX_DEPTH, MAX_WIDE_CELLS, Metric, Puzzle};

/// Levels are counted exactly until one is this large.
const EXACT_LEVEL: usize = 3000;

/// The size of each level of a search: exact at first, then extrapolated.
#[derive(Debug, Clone)]
pub struct Growth(Vec<f64>);

impl Growth {
    pub fn of_positions(puzzle: Puzzle, metric: Metric) -> Self {
        let levels = crate::levels_of::<MAX_WIDE_CELLS>(puzzle, metric).map(|level| level.len());
        Self::summing_to(levels, (3..=puzzle.board().cells()).map(|factor| factor as f64).product(), metric)
    }

    /// From the first of a search's `levels`, which sum to `total`.
    pub fn new(levels: impl Iterator<Item = usize>, total: u64, metric: Metric) -> Self {
        Self::summing_to(levels, total as f64, metric)
    }

    fn summing_to(levels: impl Iterator<Item = usize>, total: f64, metric: Metric) -> Self {
        let mut known = Vec::new();
        for level in levels {
            known.push(level as f64);
            if level >= EXACT_LEVEL {
                break;
            }
        }
        Self::extrapolate(known, total, if metric == Metric::Stm { 0.42 } else { 0.25 })
    }

    /// Continues `known` so that the levels sum to `total`.
    ///
    /// The logarithm of the ratio between levels falls slowly at first and ever faster. A curve of that shape has
    /// one free number, and the total settles it. `early` is the share of the fall that is there from the start.
    fn extrapolate(known: Vec<f64>, total: f64, early: f64) -> Self {
        if known.iter().sum::<f64>() >= total {
            return Self(known);
        }
        // Two levels at a time, because odd and even levels grow differently on an oblong board.
        let last = known.len() - 1;
        let first_rate = (known[last] / known[last - 2]).ln();
        let curve = |span: f64| {
            let mut levels = known.clone();
            for depth in last + 1..=MAX_DEPTH as usize {
                let along = (depth - last) as f64 / span;
                levels.push(
                    levels[depth - 2] * (first_rate * (1.0 - early * along - (1.0 - early) * along.powi(3))).exp(),
                );
            }
            levels
        };
        let (mut short, mut long) = (0.1, f64::from(MAX_DEPTH));
        for _ in 0..24 {
            let span = (short + long) / 2.0;
            if curve(span).iter().sum::<f64>() < total { short = span } else { long = span }
        }
        Self(curve(long).into_iter().take_while(|&level| level >= 0.5).collect())
    }

    pub fn at(&self, depth: u32) -> f64 {
        self.0.get(depth as usize).copied().unwrap_or(0.0)
    }

    pub fn last_level(&self) -> u32 {
        self.0.len() as u32 - 1
    }

    pub fn within(&self, depth: u32) -> f64 {
        self.0.iter().take(depth as usize + 1).sum()
    }
}

#[cfg(test)]
mod tests {
    use fifteen_notation::published::Published;
    use fifteen_shared::{Board, Column, Engine, Job};

    use super::*;

    #[test]
    fn forecasts_are_close_at_the_sizes_that_fit_in_memory() {
        for board in Board::all().filter(|board| board.columns() >= board.rows()) {
            for metric in [Metric::Stm, Metric::Mtm] {
                let job = Job::new(Puzzle::standard(board), metric, None, None, Engine::Bfs).unwrap();
                let growth = Growth::of_positions(job.puzzle(), metric);
                let (mut within, mut least, mut most) = (0.0, 1.0f64, 1.0f64);
                for (&count, depth) in Published::find(&job, Column::Positions).unwrap().counts.iter().zip(0..) {
                    within += count as f64;
                    if within < 3e9 {
                        least = least.min(growth.within(depth) / within);
                        most = most.max(growth.within(depth) / within);
                    }
                }
                // Long, thin boards fit the curve worst, and err on the safe side.
                let tolerated = if board.columns() >= 7 { 5.0 } else { 1.3 };
                assert!(least > 0.8 && most < tolerated, "{board} {metric}: {least:.2} to {most:.2}");
            }
        }
    }
}
