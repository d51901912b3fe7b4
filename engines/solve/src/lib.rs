//! Shortest solutions, by iterative deepening over pattern tables.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod additive;
pub(crate) mod batch;
pub mod coset;
pub(crate) mod distances;
pub(crate) mod graph;
pub(crate) mod greatest;
pub(crate) mod guide;
pub(crate) mod ladder;
mod rungs;
pub(crate) mod search;
pub(crate) mod seen;
mod spread;
mod sum;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod vectors;
mod view;

use std::ops::Range;
use std::sync::Arc;

use batch::Node;
use fifteen_machine::{Error, Resources};
use fifteen_shared::{Metric, Move, Position, Puzzle};
use graph::{Graph, State};
use guide::Guide;
use ladder::{Errand, Forecast, Ladder};
use rungs::GuideRung;
use search::{Crew, Pass};

/// More steps than any position needs, and few enough that a bound fits a byte.
pub(crate) const MOST_STEPS: u8 = 250;

/// Positions are taken this many at a time, so that a long list gives its first answers early.
const POSITIONS_AT_ONCE: usize = 4096;

/// Solves the positions of one puzzle in one metric. It builds or loads tables as the work calls for them.
pub struct Solver {
    graph: Arc<Graph>,
    ladder: Ladder<GuideRung>,
}

impl Solver {
    pub fn new(puzzle: Puzzle, metric: Metric, resources: &Resources) -> Result<Self, Error> {
        Self::sharing(puzzle, metric, resources, 1.0)
    }

    /// A solver that keeps within `share` of the memory.
    pub(crate) fn sharing(puzzle: Puzzle, metric: Metric, resources: &Resources, share: f64) -> Result<Self, Error> {
        let graph = Arc::new(Graph::new(puzzle, metric));
        Ok(Self { ladder: Ladder::new(GuideRung::all(&graph), resources, share)?, graph })
    }

    /// Uses the largest tables that fit the memory from the start, however easy the work.
    pub fn use_largest_tables(&mut self) {
        self.ladder.skip_to_top();
    }

    pub(crate) fn metric(&self) -> Metric {
        self.graph.metric
    }

    /// Passes each position to `solved` with a shortest solution, in order. Every solution has been replayed.
    pub fn solve<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        mut solved: impl FnMut(&Position, &[Move]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let puzzle = self.graph.puzzle;
        if let Some(stray) =
            positions.iter().find(|position| position.board() != puzzle.board() || !puzzle.is_solvable(position))
        {
            return Err(Error::Unsolvable { position: *stray, goal: puzzle.goal() }.into());
        }
        self.solve_within(positions, 0..MOST_STEPS, |position, moves| {
            solved(position, moves.ok_or(Error::NoSolution(*position))?)
        })
    }

    /// As `solve`, for positions with no path of fewer `steps`; one with no path within them has no solution.
    pub(crate) fn solve_within<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        steps: Range<u8>,
        mut solved: impl FnMut(&Position, Option<&[Move]>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let goals = self.graph.goals();
        for positions in positions.chunks(POSITIONS_AT_ONCE) {
            let quest = |&position| Quest::new(&self.graph, &goals, position, &steps);
            let mut quests: Vec<Quest> = positions.iter().map(quest).collect();
            self.ladder.run(&mut quests, |quest| solved(&quest.position, quest.replayed()?.as_deref()))?;
        }
        Ok(())
    }

    /// The nodes generated so far.
    pub(crate) fn effort(&self) -> u64 {
        self.ladder.spent()
    }
}

/// The search for one position's solution.
struct Quest<'a> {
    graph: &'a Graph,
    goals: &'a [State],
    position: Position,
    /// The steps of the next pass, or of the path once it is found.
    steps: u8,
    too_many_steps: u8,
    forecast: Forecast,
    path: Option<Vec<usize>>,
}

impl<'a> Quest<'a> {
    fn new(graph: &'a Graph, goals: &'a [State], position: Position, steps: &Range<u8>) -> Self {
        let (first, too_many_steps) = (graph.possible_steps(position.blank(), steps.start), steps.end);
        Self { graph, goals, position, steps: first, too_many_steps, forecast: Forecast::default(), path: None }
    }

    /// The solution's moves, once they have been seen to reach the goal at the length that the search proved.
    fn replayed(&self) -> Result<Option<Vec<Move>>, Error> {
        let Some(path) = &self.path else { return Ok(None) };
        let (goal, moves) = (self.graph.puzzle.goal(), self.graph.moves(&self.position, path));
        let end = moves.iter().try_fold(self.position, |position, &slide| position.after(slide));
        let length: u32 = moves.iter().map(|&slide| self.graph.metric.cost(slide)).sum();
        if end == Some(goal) && (self.position == goal || length == self.graph.length(self.steps.into())) {
            Ok(Some(moves))
        } else {
            Err(Error::NoSolution(self.position))
        }
    }
}

impl Errand<Box<dyn Guide>> for Quest<'_> {
    fn is_over(&self) -> bool {
        self.path.is_some() || self.steps >= self.too_many_steps
    }

    fn forecast(&mut self) -> &mut Forecast {
        &mut self.forecast
    }

    fn advance(&mut self, guide: &Box<dyn Guide>, crew: &mut Crew) -> u64 {
        let outcome = crew.run(&Pass {
            graph: self.graph,
            guide: guide.as_ref(),
            starts: &self.graph.starts(&self.position.cells()),
            steps: self.steps,
            short_by: 0,
            effort: self.forecast.next(),
            arrival: &|nodes: &[Node]| nodes.iter().position(|node| self.goals.contains(&node.state)),
        });
        self.forecast.note(outcome.effort);
        self.path = outcome.path;
        if self.path.is_none() {
            self.steps = self.graph.possible_steps(self.position.blank(), self.steps + 1);
        }
        outcome.effort
    }
}
