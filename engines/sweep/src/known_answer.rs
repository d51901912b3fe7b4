//! The test that a worker passes before it takes work.

use fifteen_machine::{Error, Kernel, Resources, UnitSolver, Watch};
use fifteen_shared::{Board, DepthCounts, Engine, Job, Metric, Outcome, Plan, Position, Puzzle, Tallies, Unit};
use rayon::prelude::*;

use super::block_ops::BlockOps;
use super::pattern::{PatternLayout, plain};
use super::{SweepPlan, Sweeper, block_trials};

/// Enough for any board of the test.
const MEMORY: u64 = 256 << 20;

pub(super) const BLOCK_TRIALS: usize = 24;

/// Sweeps two small boards in the job's metric, and compares them with the plain search. One has a mirror. Then
/// takes single steps on blocks of the job's own size, in every form that they have.
pub fn self_test(job: &Job, kernel: Kernel) -> Result<(), Error> {
    if job.picture().is_some() {
        return pattern_test(job.metric(), kernel);
    }
    let deep_enough = match job.metric() {
        Metric::Stm => 20,
        Metric::Mtm => 14,
        Metric::Hmm => 7,
    };
    for (columns, rows, depth) in [(3, 3, None), (5, 2, Some(deep_enough))] {
        let board = Board::new(columns, rows).expect("the board is supported");
        let small = Job::new(Puzzle::standard(board), job.metric(), depth, None, Engine::Sweep);
        let small = small.expect("the job is valid");
        let sweeper = Sweeper::prepare(&small, &Resources { kernel, ..Resources::in_memory(MEMORY) })?;
        if counts(&sweeper, &solve_all(&sweeper)?) != plain_counts(&small) {
            return Err(Error::KnownAnswer { case: format!("`{small}`"), kernel: kernel.to_string() });
        }
    }
    let plan = SweepPlan::new(job);
    match block_trials::first_failure(&plan, &[BlockOps::new(plan.layout(), kernel)], BLOCK_TRIALS) {
        None => Ok(()),
        Some(trial) => {
            Err(Error::KnownAnswer { case: format!("block {trial} of `{job}`"), kernel: kernel.to_string() })
        }
    }
}

/// Sweeps patterns whose strips have one lane, two and six, since each has a loop of its own.
fn pattern_test(metric: Metric, kernel: Kernel) -> Result<(), Error> {
    let depth = if metric == Metric::Stm { 10 } else { 6 };
    for (picture, outer) in
        [("1 2 3 4 5/* * * * */* * * * @", 0), ("1 2 3 4/5 6 7 */* * * @", 2), ("1 2 3 4/5 6 7 8/* * * @", 3)]
    {
        let picture = picture.parse().expect("the picture is valid");
        let small = Job::of_pattern(picture, metric, Some(depth)).expect("the job is valid");
        let plan = SweepPlan::of_pattern(&small, PatternLayout::with_outer(&picture, metric, outer));
        let sweeper = Sweeper::new(plan.into(), &Resources { kernel, ..Resources::in_memory(MEMORY) })?;
        let expected = plain::levels(&picture, metric).take(depth as usize + 1).map(|level| level.len() as u64);
        if counts(&sweeper, &solve_all(&sweeper)?) != DepthCounts::from_pairs(expected.map(|count| (count, count))) {
            return Err(Error::KnownAnswer { case: format!("`{small}`"), kernel: kernel.to_string() });
        }
    }
    Ok(())
}

/// Every outcome of a job that is small enough to keep all of its levels, by round.
pub(super) fn solve_all(sweeper: &Sweeper) -> Result<Vec<Vec<Outcome>>, Error> {
    let mut rounds: Vec<Vec<Outcome>> = Vec::new();
    while rounds.is_empty() || sweeper.plan.has_round_after(&sums(&rounds)) {
        let round = rounds.len() as u32;
        let accepted = |unit: Unit| Some(&rounds[unit.round as usize][unit.index as usize]);
        let solve = |index| {
            sweeper
                .solve(&fifteen_shared::Task::new(&*sweeper.plan, Unit { round, index }, accepted), &Watch::default())
        };
        rounds.push((0..sweeper.plan.units(round)).into_par_iter().map(solve).collect::<Result<_, _>>()?);
    }
    Ok(rounds)
}

pub(super) fn sums(rounds: &[Vec<Outcome>]) -> Vec<Tallies> {
    let sum = |outcomes: &Vec<Outcome>| {
        let mut sum = Tallies::default();
        outcomes.iter().for_each(|outcome| sum.add(&outcome.tallies));
        sum
    };
    rounds.iter().map(sum).collect()
}

pub(super) fn counts(sweeper: &Sweeper, rounds: &[Vec<Outcome>]) -> DepthCounts {
    sweeper.plan.counts(&sums(rounds))
}

pub(super) fn plain_counts(job: &Job) -> DepthCounts {
    let numbering = job.numbering();
    let is_counted = |position: &&Position| numbering.weight(&numbering.cells_in(position)) != Some(0);
    let levels = fifteen_cosets::levels(job.puzzle(), job.metric())
        .take(job.depth().map_or(usize::MAX, |depth| depth as usize + 1));
    DepthCounts::from_pairs(levels.map(|level| (level.len() as u64, level.iter().filter(is_counted).count() as u64)))
}
