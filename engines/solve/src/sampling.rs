//! A uniform sample of the positions at some depths, by solving random positions and keeping those of the right length.

use std::collections::HashSet;
use std::iter;
use std::ops::RangeInclusive;

use fifteen_machine::{Error, Resources};
use fifteen_shared::text::grouped;
use fifteen_shared::{Metric, Position, Puzzle, Token};

use super::solver::Solver;

/// Each batch ends with a hash of the tables, so it should not be tiny. The upper end bounds the memory.
const BATCH: RangeInclusive<usize> = 16..=16_384;

/// The sampling gives up after this many times the trials that were forecast.
const PATIENCE: f64 = 50.0;

/// The core-seconds that a trial takes even if the tables rule the position out at once.
const LEAST_TRIAL_SECONDS: f64 = 10e-6;

pub struct Sampler {
    puzzle: Puzzle,
    metric: Metric,
    depths: RangeInclusive<u32>,
    /// The share of the trials that is expected to be kept.
    chance: f64,
    /// The share of all positions that is no deeper than the last depth. The search gives the others up early.
    share_within: f64,
}

impl Sampler {
    /// `level` forecasts the number of positions at a depth. The forecast changes no sample.
    pub fn new(puzzle: Puzzle, metric: Metric, depths: RangeInclusive<u32>, level: impl Fn(u32) -> f64) -> Self {
        let share = |depths: RangeInclusive<u32>| depths.map(&level).sum::<f64>() / puzzle.board().positions() as f64;
        let (chance, share_within) = (share(depths.clone()), share(0..=*depths.end()));
        let mut sampler = Self { puzzle, metric, depths, chance, share_within };
        if sampler.parity().is_some() {
            sampler.chance *= 2.0;
        }
        sampler
    }

    /// How many random positions a sample is expected to take. It is infinite if the depths are forecast to be empty.
    pub fn trials(&self, size: u64) -> f64 {
        size as f64 / self.chance
    }

    /// A rough forecast of a sample's core-seconds, which is the same on every machine.
    pub fn seconds(&self, size: u64) -> f64 {
        self.trials(size) * (LEAST_TRIAL_SECONDS + self.share_within * self.seconds_to_solve())
    }

    /// The core-seconds for a random position of a board of 14 to 16 cells, measured with tables of up to 200 MiB.
    fn seconds_to_solve(&self) -> f64 {
        let board = self.puzzle.board();
        match (board.columns().min(board.rows()), board.cells()) {
            (2, 16) => 0.2,
            _ => 0.02,
        }
    }

    /// In STM the blank's cell says whether a depth is odd, so half of the positions need no search for a single depth.
    fn parity(&self) -> Option<u32> {
        (self.metric == Metric::Stm && self.depths.start() == self.depths.end()).then(|| self.depths.start() % 2)
    }

    /// Every position that the parity allows is as likely as any other.
    fn random_positions(&self, seed: u64) -> impl Iterator<Item = Position> {
        let (board, mut random) = (self.puzzle.board(), fastrand::Rng::with_seed(seed));
        let mut tokens: Vec<Token> = board.all_cells().collect();
        let shuffled = iter::repeat_with(move || {
            random.shuffle(&mut tokens);
            Position::from_fn(board, |cell| tokens[usize::from(cell)])
        });
        shuffled.filter(move |position| {
            let parity = u32::from(board.distance(position.blank(), self.puzzle.blank())) % 2;
            self.parity().is_none_or(|wanted| wanted == parity) && self.puzzle.is_solvable(position)
        })
    }

    /// The first `size` different ones of the seed's random positions that lie at the depths, each with its depth.
    /// `progress` is called for each.
    pub fn sample(
        &self,
        size: u64,
        seed: u64,
        resources: &Resources,
        progress: impl Fn(),
    ) -> Result<Vec<(Position, u32)>, Error> {
        let (mut solver, mut candidates) =
            (Solver::new(self.puzzle, self.metric, resources)?, self.random_positions(seed));
        let (mut sample, mut kept, mut tried) = (Vec::new(), HashSet::new(), 0);
        while let missing @ 1.. = size - sample.len() as u64 {
            if self.chance == 0.0 || tried as f64 > PATIENCE * self.trials(sample.len() as u64 + 1) {
                let (found, tried) = (grouped(sample.len() as u64), grouped(tried));
                return Err(Error::failure(format!(
                    "only {found} of {tried} random positions lie that deep, which is far fewer than was forecast"
                )));
            }
            let count = ((self.trials(missing) / 4.0) as usize).clamp(*BATCH.start(), *BATCH.end());
            let batch: Vec<Position> = candidates.by_ref().take(count).collect();
            solver.measure(&batch, *self.depths.end(), |&position, depth| {
                if self.depths.contains(&depth) && (sample.len() as u64) < size && kept.insert(position) {
                    sample.push((position, depth));
                    progress();
                }
            })?;
            tried += count as u64;
        }
        Ok(sample)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::tests::{puzzle, resources};

    #[test]
    fn a_sample_is_uniform_over_the_plain_searchs_levels() {
        for (metric, depths) in
            [(Metric::Stm, 13..=13), (Metric::Stm, 8..=11), (Metric::Mtm, 9..=10), (Metric::Hmm, 3..=3)]
        {
            let puzzle = puzzle("3x2", 4);
            let levels: Vec<_> = fifteen_cosets::levels(puzzle, metric).collect();
            let sampler = Sampler::new(puzzle, metric, depths.clone(), |depth| levels[depth as usize].len() as f64);
            let (draws, size, mut times) = (100, 10, HashMap::<Position, f64>::new());
            for seed in 0..draws {
                let sample = sampler.sample(size, seed, &resources(), || {}).unwrap();
                assert_eq!(sample.iter().collect::<HashSet<_>>().len() as u64, size);
                for (position, depth) in sample {
                    assert!(depths.contains(&depth) && levels[depth as usize].contains(&position));
                    *times.entry(position).or_default() += 1.0;
                }
            }
            let all: Vec<_> = depths.flat_map(|depth| &levels[depth as usize]).collect();
            let (cells, chance) = (all.len() as f64, size as f64 / all.len() as f64);
            let (mean, variance) = (draws as f64 * chance, draws as f64 * chance * (1.0 - chance));
            let term = |position| (times.get(position).unwrap_or(&0.0) - mean).powi(2) / variance;
            let chi_squared: f64 = all.into_iter().map(term).sum();
            // The statistic's mean is about the number of cells, and its variance twice that.
            assert!((chi_squared - cells).abs() < 3.5 * (2.0 * cells).sqrt(), "{metric}: {chi_squared} for {cells}");
        }
    }

    #[test]
    fn a_wrong_forecast_changes_no_sample_and_cannot_make_it_endless() {
        let sample = |depth, level| {
            Sampler::new(puzzle("3x3", 8), Metric::Stm, depth..=depth, |_| level).sample(5, 1, &resources(), || {})
        };
        assert_eq!(sample(20, 100.0).unwrap(), sample(20, 50_000.0).unwrap());
        assert!(sample(33, 50_000.0).unwrap_err().to_string().starts_with("only 0 of "));
    }
}
