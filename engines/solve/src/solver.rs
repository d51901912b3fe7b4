//! Solving positions, many at a time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::{Error, Resources};
use fifteen_shared::{Metric, Move, Position, Puzzle};

use super::batch::Node;
use super::checker::{Checker, Hold};
use super::graph::{Graph, MOST_STEPS, State};
use super::guide::Guide;
use super::ladder::{Ladder, PassCosts, Search};
use super::rungs::GuideRung;
use super::search::{Pass, Team};

/// Positions are taken this many at a time, so that a long list gives its first answers early.
const POSITIONS_AT_ONCE: usize = 4096;

/// Solves the positions of one puzzle in one metric. It builds or loads tables as the work calls for them.
pub struct Solver {
    pub(crate) graph: Arc<Graph>,
    pub(crate) checker: Arc<Checker>,
    pub(crate) ladder: Ladder<GuideRung>,
}

impl Solver {
    pub fn new(puzzle: Puzzle, metric: Metric, resources: &Resources) -> Result<Self, Error> {
        Self::sharing(puzzle, metric, &Checker::new(resources), 1.0)
    }

    /// A solver that keeps within `share` of the memory.
    pub(crate) fn sharing(puzzle: Puzzle, metric: Metric, checker: &Arc<Checker>, share: f64) -> Result<Self, Error> {
        let graph = Arc::new(Graph::new(puzzle, metric));
        Ok(Self { ladder: Ladder::new(GuideRung::all(&graph), checker, share)?, graph, checker: checker.clone() })
    }

    /// Uses the largest tables that fit the memory from the start, however easy the work.
    pub fn use_largest_tables(&mut self) {
        self.ladder.skip_to_top();
    }

    /// Passes each position to `solved` with a shortest solution, in order. Every solution has been replayed,
    /// and its tables hashed since it was found. Each call ends with such a hash, so give many positions at a time.
    ///
    /// `progress` is called once for each position as its search ends, which may be long before its turn to be passed on.
    pub fn solve<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        progress: impl Fn() + Sync,
        mut solved: impl FnMut(&Position, &[Move]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let puzzle = self.graph.puzzle;
        if let Some(stray) =
            positions.iter().find(|position| position.board() != puzzle.board() || !puzzle.is_solvable(position))
        {
            return Err(Error::Unsolvable { position: *stray, goal: puzzle.goal() }.into());
        }
        let checker = self.checker.clone();
        // After damage to a table some searches end a second time.
        let has_ended: Vec<AtomicBool> = positions.iter().map(|_| false.into()).collect();
        let work = |first: usize, is_retry, hold: &mut Hold<Vec<Move>, Failure>| {
            if is_retry {
                self.ladder.drop_tables();
            }
            let moves = |search: &PositionSearch| search.replayed()?.ok_or(Error::NoSolution(search.position));
            let found = |index: usize| {
                if !has_ended[first + index].swap(true, Relaxed) {
                    progress();
                }
            };
            self.solve_within(&positions[first..], 0..MOST_STEPS, &found, |search| hold(search.map(moves).transpose()?))
        };
        checker.vouch(work, |index, moves| solved(&positions[index], &moves))
    }

    /// Searches from positions that have no path of fewer `steps`, as [`Ladder::run`] does. Nothing is checked yet.
    /// `found` is given a position's index as soon as it has a path.
    pub(crate) fn solve_within<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        steps: Range<u8>,
        found: &(dyn Fn(usize) + Sync),
        mut finish: impl FnMut(Option<&PositionSearch>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let goals = self.graph.goals();
        let graph = &*self.graph;
        for (first, positions) in (0..).step_by(POSITIONS_AT_ONCE).zip(positions.chunks(POSITIONS_AT_ONCE)) {
            let search = |(index, &position): (usize, &Position)| PositionSearch {
                graph,
                goals: &goals,
                position,
                index,
                found,
                steps: graph.possible_steps(position.blank(), steps.start),
                too_many_steps: steps.end,
                forecast: PassCosts::default(),
                path: None,
            };
            self.ladder.run(&mut (first..).zip(positions).map(search).collect::<Vec<_>>(), &mut finish)?;
        }
        Ok(())
    }

    /// The nodes generated so far.
    pub(crate) fn effort(&self) -> u64 {
        self.ladder.spent()
    }
}

/// The search for one position's solution.
pub(crate) struct PositionSearch<'a> {
    graph: &'a Graph,
    goals: &'a [State],
    pub position: Position,
    index: usize,
    /// Is given `index` once there is a path.
    found: &'a (dyn Fn(usize) + Sync),
    /// The steps of the next pass, or of the path once it is found.
    steps: u8,
    too_many_steps: u8,
    forecast: PassCosts,
    path: Option<Vec<usize>>,
}

impl PositionSearch<'_> {
    /// The solution's moves, once they have been seen to reach the goal at the length that the search proved.
    pub fn replayed(&self) -> Result<Option<Vec<Move>>, Error> {
        let Some(path) = &self.path else { return Ok(None) };
        let (goal, moves) = (self.graph.puzzle.goal(), self.graph.moves(&self.position, path));
        let end = moves.iter().try_fold(self.position, |position, &slide| position.after(slide));
        let length: u32 = moves.iter().map(|&slide| self.graph.metric.cost(slide)).sum();
        if end == Some(goal) && (self.position == goal || length == self.graph.metric.depth_at(self.steps.into())) {
            Ok(Some(moves))
        } else {
            Err(Error::NoSolution(self.position))
        }
    }
}

impl Search<Box<dyn Guide>> for PositionSearch<'_> {
    fn is_over(&self) -> bool {
        self.path.is_some() || self.steps >= self.too_many_steps
    }

    fn forecast(&mut self) -> &mut PassCosts {
        &mut self.forecast
    }

    fn advance(&mut self, guide: &Box<dyn Guide>, team: &mut Team) -> u64 {
        let result = team.run(&Pass {
            graph: self.graph,
            guide: guide.as_ref(),
            starts: &self.graph.starts(&self.position.cells()),
            steps: self.steps,
            short_by: 0,
            effort: self.forecast.next(),
            arrival: &|nodes: &[Node]| nodes.iter().position(|node| self.goals.contains(&node.state)),
        });
        self.forecast.note(result.effort);
        self.path = result.path;
        if self.path.is_some() {
            (self.found)(self.index);
        } else {
            self.steps = self.graph.possible_steps(self.position.blank(), self.steps + 1);
        }
        result.effort
    }
}
