//! A sweep on workers that hold its levels, played through with the scheduler's rules of placement.
//!
//! A file stays with the worker that built it, and a unit fetches each source that lies elsewhere. Every worker keeps
//! to its own slice, and all go through theirs in step.

use fifteen_shared::placement;
use fifteen_shared::{Plan, Unit};

use crate::plan::SweepPlan;

/// What one unit moves, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct UnitLoad {
    /// Its share of the round's cost.
    pub share: f64,
    pub local: f64,
    pub fetched: f64,
    pub written: f64,
}

/// One worker's part in a round.
#[derive(Debug, Clone, Default)]
pub struct Load {
    pub units: Vec<UnitLoad>,
    pub sent_bytes: f64,
    /// The most that it holds at once, of the level that is read and the one that is built.
    pub peak_bytes: f64,
}

/// A round in which every block is a matrix.
#[derive(Debug, Clone, Copy)]
pub struct DenseRound {
    /// What crosses the network, as a multiple of a level.
    pub levels_fetched: f64,
    /// The most that any worker holds, as a multiple of an equal share of a level.
    pub fullest: f64,
}

impl DenseRound {
    /// The worse figures of the two kinds of round.
    pub fn new(plan: &SweepPlan, workers: usize) -> Self {
        let (file, level) = (plan.shape().file_bytes() as f64, plan.level_bytes() as f64);
        let mut dense = Self { levels_fetched: 0.0, fullest: 0.0 };
        // Round 0 has no sources, so its homes are not the usual ones.
        let shares = placement::shares(&vec![(1.0, 1); workers], 1);
        for loads in rounds(plan, vec![(file, shares); 4]).skip(2) {
            let fetched: f64 = loads.iter().map(|load| load.sent_bytes).sum();
            dense.levels_fetched = dense.levels_fetched.max(fetched / level);
            dense.fullest = dense.fullest.max(fullest(&loads) * workers as f64 / level);
        }
        dense
    }
}

fn fullest(loads: &[Load]) -> f64 {
    loads.iter().map(|load| load.peak_bytes).fold(0.0, f64::max)
}

/// The workers' loads in each round, given the size of each round's files and the workers' shares of it.
pub fn rounds(plan: &SweepPlan, rounds: Vec<(f64, Vec<f64>)>) -> impl Iterator<Item = Vec<Load>> {
    let mut before = Level::default();
    rounds.into_iter().zip(0..).map(move |((file_bytes, shares), round)| {
        let loads;
        (before, loads) = play(plan, round, &shares, &before, file_bytes);
        loads
    })
}

#[derive(Default)]
struct Level {
    /// The worker that built each unit's files.
    homes: Vec<usize>,
    file_bytes: f64,
}

fn play(plan: &SweepPlan, round: u32, shares: &[f64], before: &Level, file_bytes: f64) -> (Level, Vec<Load>) {
    let order = plan.order(round);
    let unit = |place: usize| Unit { round, index: order[place] };
    let cost = |unit| placement::cost(plan.sources(unit).len() as u64 * before.file_bytes as u64, plan.work(unit));
    let costs: Vec<u64> = (0..order.len()).map(unit).map(cost).collect();
    let total = costs.iter().sum::<u64>() as f64;

    // Each unit's home, and the cost that its worker has got through when it ends.
    let (mut homes, mut ends) = (vec![0; order.len()], Vec::new());
    for (worker, slice) in placement::slices(&costs, shares).into_iter().enumerate() {
        let mut done = 0;
        for place in slice {
            done += costs[place];
            homes[order[place] as usize] = worker;
            ends.push((done, place));
        }
    }
    ends.sort_unstable();

    // The holder of each source, and how many units have yet to read it.
    let (mut held, mut sources) = (vec![0.0; shares.len()], Vec::<(usize, usize)>::new());
    for (files, &home) in plan.unit_files(round.saturating_sub(1)).iter().zip(&before.homes) {
        held[home] += files.targets.len() as f64 * before.file_bytes;
        for &file in &files.targets {
            sources.resize(sources.len().max(file as usize + 1), (0, 0));
            sources[file as usize] = (home, plan.readers(round - 1, file).len());
        }
    }

    let mut loads: Vec<Load> = held.iter().map(|&peak_bytes| Load { peak_bytes, ..Load::default() }).collect();
    for (_, place) in ends {
        let (home, written) = (homes[order[place] as usize], plan.work(unit(place)) as f64 * file_bytes);
        held[home] += written;
        loads[home].peak_bytes = loads[home].peak_bytes.max(held[home]);
        let mut load = UnitLoad { share: costs[place] as f64 / total, local: 0.0, fetched: 0.0, written };
        for &file in plan.sources(unit(place)) {
            let (holder, readers) = &mut sources[file as usize];
            if *holder == home {
                load.local += before.file_bytes;
            } else {
                load.fetched += before.file_bytes;
                loads[*holder].sent_bytes += before.file_bytes;
            }
            *readers -= 1;
            if *readers == 0 {
                held[*holder] -= before.file_bytes;
            }
        }
        loads[home].units.push(load);
    }
    (Level { homes, file_bytes }, loads)
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Board, Engine, Job, Metric, Puzzle};

    use super::*;

    #[test]
    fn most_sources_of_the_fifteen_puzzle_are_local_and_no_worker_holds_far_more_than_its_share() {
        let plan = SweepPlan::new(
            &Job::new(Puzzle::standard(Board::FIFTEEN), Metric::Mtm, None, None, Engine::Sweep).unwrap(),
        );
        let alone = DenseRound::new(&plan, 1);
        assert!(alone.levels_fetched == 0.0 && (alone.fullest - plan.forecast().peak_levels).abs() < 1e-9);
        for (workers, most) in [(3, 0.25), (16, 0.6), (64, 0.9)] {
            let dense = DenseRound::new(&plan, workers);
            assert!((most / 2.0..=most).contains(&dense.levels_fetched), "{workers}: {dense:?}");
            assert!(workers > 16 || dense.fullest <= 1.35, "{workers}: {dense:?}");
        }
    }
}
