//! What the engines that count by cosets share: their plan, and the listing of positions. It also has the slow, obvious
//! breadth-first search that every other engine is checked against.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod estimate;
mod forest;
mod growth;
pub mod listing;
mod part;
mod plan;

use std::collections::HashSet;

use bitvec::bitvec;
use bitvec::vec::BitVec;
pub use estimate::CosetEstimate;
use fifteen_machine::{Error, Kernel, Need, Resources, UnitSolver, Watch, deepest_fitting};
use fifteen_shared::{
    Job, MAX_CELLS, MAX_DEPTH, MAX_WIDE_CELLS, Metric, Outcome, Plan, Position, PositionOf, Provenance, Puzzle, Task,
    WidePosition, lehmer,
};
use foldhash::fast::FixedState;
pub use forest::{Forest, STOPS, STOPS_OF_A_COLOUR, Track};
pub use growth::Growth;
pub use part::Part;
pub use plan::CosetPlan;

/// Boards up to this size can have one bit for every arrangement of the tokens.
const DENSE_CELLS: usize = 12;

/// Until it has seen this many positions a search keeps a set, so that a shallow one, as for a forecast, stays small.
const FEW_POSITIONS: usize = 50_000;

enum Seen<const N: usize> {
    Dense(BitVec),
    Sparse(HashSet<PositionOf<N>, FixedState>),
}

impl<const N: usize> Seen<N> {
    /// Whether the position is new.
    fn insert(&mut self, position: PositionOf<N>) -> bool {
        let cells = position.board().cells();
        match self {
            Self::Dense(bits) => !bits.replace(lehmer::rank(position.tokens(), cells) as usize, true),
            Self::Sparse(set) if set.len() < FEW_POSITIONS || cells > DENSE_CELLS => set.insert(position),
            Self::Sparse(set) => {
                let earlier = std::mem::take(set);
                *self = Self::Dense(bitvec![0; lehmer::factorial(cells) as usize]);
                earlier.into_iter().for_each(|seen| _ = self.insert(seen));
                self.insert(position)
            }
        }
    }
}

/// The positions at each depth in turn, from depth 0. A level is computed only when it is asked for.
///
/// It is boxed so that it is compiled here, and so is optimised even where its caller is not.
pub fn levels(puzzle: Puzzle, metric: Metric) -> Box<dyn Iterator<Item = Vec<Position>>> {
    Box::new(levels_of(puzzle, metric))
}

/// As [`levels`], on a board of up to `N` cells.
pub fn levels_of<const N: usize>(puzzle: Puzzle, metric: Metric) -> impl Iterator<Item = Vec<PositionOf<N>>> {
    let moves_costing = move |cost, position: PositionOf<N>| {
        position.neighbours().filter(move |&(slide, _)| metric.cost(slide) == cost).map(|(_, next)| next)
    };
    let mut seen = Seen::Sparse(HashSet::default());
    let mut last: Option<Vec<PositionOf<N>>> = None;
    std::iter::from_fn(move || {
        let mut level: Vec<PositionOf<N>> = match last.take() {
            None => [puzzle.goal_of()].into_iter().filter(|&goal| seen.insert(goal)).collect(),
            Some(last) => {
                last.into_iter().flat_map(|from| moves_costing(1, from)).filter(|&next| seen.insert(next)).collect()
            }
        };
        // Two free moves in a row are along one column, so one step of them is enough.
        for index in 0..level.len() {
            level.extend(moves_costing(0, level[index]).filter(|&next| seen.insert(next)));
        }
        last = Some(level.clone());
        (!level.is_empty()).then_some(level)
    })
}

/// The finished search's tallies, by unit.
pub struct Bfs {
    units: Vec<Vec<u64>>,
}

impl Bfs {
    pub fn search(job: &Job, resources: &Resources) -> Result<Self, Error> {
        Self::with_plan(&CosetPlan::new(job), resources)
    }

    pub fn with_plan(plan: &CosetPlan, resources: &Resources) -> Result<Self, Error> {
        let limit = plan.job().depth().unwrap_or(MAX_DEPTH);
        check_memory(plan.job(), limit, resources)?;
        Ok(if plan.job().board().is_wide() {
            Self::tally::<MAX_WIDE_CELLS>(plan, limit)
        } else {
            Self::tally::<MAX_CELLS>(plan, limit)
        })
    }

    fn tally<const N: usize>(plan: &CosetPlan, limit: u32) -> Self {
        let (job, numbering) = (plan.job(), plan.job().numbering());
        let mut units = vec![Vec::new(); plan.units(0) as usize];
        for (depth, level) in levels_of::<N>(job.puzzle(), job.metric()).take(limit as usize + 1).enumerate() {
            for position in &level {
                let class = plan.at_hub(position);
                if let Some(weight @ 1..) = numbering.weight(&numbering.cells_in(&class)) {
                    let tallies = &mut units[plan.unit_of(&class) as usize];
                    plan.tally(tallies, (class.blank(), weight), (position.blank(), depth), 1);
                }
            }
        }
        Self { units }
    }
}

fn check_memory(job: &Job, limit: u32, resources: &Resources) -> Result<(), Error> {
    // Two copies of a level and room to grow; a hash set that may be half empty, while it doubles.
    let position_bytes = if job.board().is_wide() { size_of::<WidePosition>() } else { size_of::<Position>() };
    let (level_bytes, set_bytes) = (3.0 * position_bytes as f64, 3.5 * position_bytes as f64);
    let growth = Growth::of_positions(job.puzzle(), job.metric());
    let need = |depth: u32| {
        let widest = (0..=depth).map(|depth| growth.at(depth)).fold(0.0, f64::max);
        let seen = match job.board().cells() {
            // Half, since the forecast may be short.
            cells @ ..=DENSE_CELLS if growth.within(depth) > FEW_POSITIONS as f64 / 2.0 => {
                lehmer::factorial(cells) as f64 / 8.0
            }
            _ => growth.within(depth) * set_bytes,
        };
        (widest * level_bytes + seen) as u64
    };
    if need(limit) <= resources.engine_memory() {
        return Ok(());
    }
    let deepest = deepest_fitting(limit, |depth| need(depth) <= resources.engine_memory());
    Err(resources.too_little(Need::PlainSearch, need(limit), deepest))
}

impl UnitSolver for Bfs {
    fn provenance(&self) -> Provenance {
        Provenance { kernel: Kernel::Plain.to_string(), ..Provenance::default() }
    }

    fn units_at_once(&self) -> usize {
        1
    }

    fn solve(&self, task: &Task, watch: &Watch) -> Result<Outcome, Error> {
        watch.advance()?;
        Ok(CosetPlan::outcome_of(task.unit, self.units[task.unit.index as usize].clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_vertical_moves_put_a_position_in_each_row_at_depth_zero() {
        let sizes: Vec<_> =
            levels(Puzzle::standard("2x3".parse().unwrap()), Metric::Hmm).map(|level| level.len()).collect();
        assert_eq!(sizes[..2], [3, 9]);
        assert_eq!(sizes.iter().sum::<usize>(), 360);
    }
}
