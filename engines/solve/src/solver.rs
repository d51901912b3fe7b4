//! Solving positions, many at a time.

use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::{Error, Resources};
use fifteen_shared::{Metric, Move, Position, Puzzle};

use super::batch::Node;
use super::checker::{Checker, Hold};
use super::exhaustive;
use super::graph::{Graph, MOST_STEPS, State};
use super::guide::Guide;
use super::ladder::{Ladder, PassCosts, Search};
use super::rungs::GuideRung;
use super::search::{Pass, Team};
use super::shortest::ShortestSolutions;

/// Positions are taken this many at a time, so that a long list gives its first answers early.
const POSITIONS_AT_ONCE: usize = 4096;

/// Which of a position's shortest solutions are to be found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    One,
    /// This is for STM and MTM. In HMM any number of free moves could be added to a solution.
    All,
}

pub struct Answer {
    /// A shortest solution, which has been replayed.
    pub moves: Vec<Move>,
    /// This is there if all were wanted.
    pub all: Option<Arc<ShortestSolutions>>,
}

/// What a search looks for, and when it gives up.
pub(crate) struct Scope {
    wanted: Wanted,
    /// The numbers of steps to try. No path may have fewer than the first.
    steps: Range<u8>,
    /// No pass is made that is forecast to generate more nodes than this.
    most_effort: u64,
}

impl Scope {
    pub fn one_within(steps: Range<u8>) -> Self {
        Self { wanted: Wanted::One, steps, most_effort: u64::MAX }
    }
}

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

    /// Passes each position to `solved` with its answer, in order. An answer's tables have been hashed since it was
    /// found. Each call ends with such a hash, so give many positions at a time.
    ///
    /// `progress` is called once for each position as its search ends, which may be long before its turn to be passed on.
    pub fn solve<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        wanted: Wanted,
        progress: impl Fn() + Sync,
        mut solved: impl FnMut(&Position, Answer) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let scope = Scope { wanted, ..Scope::one_within(0..MOST_STEPS) };
        self.solve_checked(positions, &scope, &progress, &mut |position, answer| {
            solved(position, answer.ok_or(Error::NoSolution(*position))?)
        })
    }

    /// Gives up, with `None`, before a pass that is forecast to generate more than `most_effort` nodes.
    pub(crate) fn try_to_solve(
        &mut self,
        position: &Position,
        wanted: Wanted,
        most_effort: u64,
    ) -> Result<Option<Answer>, Error> {
        let (scope, mut found) = (Scope { wanted, steps: 0..MOST_STEPS, most_effort }, None);
        self.solve_checked::<Error>(slice::from_ref(position), &scope, &|| {}, &mut |_, answer| {
            found = answer;
            Ok(())
        })?;
        Ok(found)
    }

    /// Passes each position that is no deeper than `deepest` to `measured` with its depth, in order.
    pub(crate) fn measure(
        &mut self,
        positions: &[Position],
        deepest: u32,
        mut measured: impl FnMut(&Position, u32),
    ) -> Result<(), Error> {
        let metric = self.graph.metric;
        let scope = Scope::one_within(0..(metric.reach(deepest) + 1).min(MOST_STEPS.into()) as u8);
        self.solve_checked(positions, &scope, &|| {}, &mut |position, answer| {
            let depth = answer.map(|answer| answer.moves.into_iter().map(|slide| metric.cost(slide)).sum());
            depth.into_iter().filter(|&depth| depth <= deepest).for_each(|depth| measured(position, depth));
            Ok(())
        })
    }

    /// As [`solve`](Self::solve), with `None` for a position that has no solution within the scope.
    fn solve_checked<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        scope: &Scope,
        progress: &(dyn Fn() + Sync),
        solved: &mut impl FnMut(&Position, Option<Answer>) -> Result<(), Failure>,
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
        let work = |first: usize, is_retry, hold: &mut Hold<Option<Answer>, Failure>| {
            if is_retry {
                self.ladder.drop_tables();
            }
            let found = |index: usize| {
                if !has_ended[first + index].swap(true, Relaxed) {
                    progress();
                }
            };
            self.solve_within(&positions[first..], scope, &found, |search| {
                hold(search.map(PositionSearch::answer).transpose()?)
            })
        };
        checker.vouch(work, |index, answer| solved(&positions[index], answer))
    }

    /// Searches from the positions, as [`Ladder::run`] does. Nothing is checked yet.
    /// `found` is given a position's index as soon as it has a path.
    pub(crate) fn solve_within<Failure: From<Error>>(
        &mut self,
        positions: &[Position],
        scope: &Scope,
        found: &(dyn Fn(usize) + Sync),
        mut finish: impl FnMut(Option<&PositionSearch>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (graph, goals) = (&self.graph, self.graph.goals());
        for (first, positions) in (0..).step_by(POSITIONS_AT_ONCE).zip(positions.chunks(POSITIONS_AT_ONCE)) {
            let search = |(index, &position): (usize, &Position)| PositionSearch {
                graph,
                goals: &goals,
                scope,
                position,
                index,
                found,
                steps: graph.possible_steps(position.blank(), scope.steps.start),
                forecast: PassCosts::default(),
                path: None,
                all: None,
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
    graph: &'a Arc<Graph>,
    goals: &'a [State],
    scope: &'a Scope,
    pub position: Position,
    index: usize,
    /// Is given `index` once there is a path.
    found: &'a (dyn Fn(usize) + Sync),
    /// The steps of the next pass, or of the path once it is found.
    steps: u8,
    forecast: PassCosts,
    path: Option<Vec<usize>>,
    all: Option<Arc<ShortestSolutions>>,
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

    fn answer(&self) -> Result<Option<Answer>, Error> {
        if self.all.as_ref().is_some_and(|all| all.count() == u64::MAX) {
            return Err(Error::failure(format!(
                "{} has too many shortest solutions to count in 64 bits",
                self.position
            )));
        }
        Ok(self.replayed()?.map(|moves| Answer { moves, all: self.all.clone() }))
    }
}

impl Search<Box<dyn Guide>> for PositionSearch<'_> {
    fn is_over(&self) -> bool {
        self.path.is_some() || self.steps >= self.scope.steps.end || self.forecast.next() > self.scope.most_effort
    }

    fn forecast(&mut self) -> &mut PassCosts {
        &mut self.forecast
    }

    fn advance(&mut self, guide: &Box<dyn Guide>, team: &mut Team) -> u64 {
        let pass = Pass {
            graph: self.graph,
            guide: guide.as_ref(),
            starts: &self.graph.starts(&self.position.cells()),
            steps: self.steps,
            short_by: 0,
            effort: self.forecast.next(),
            arrival: &|nodes: &[Node]| nodes.iter().position(|node| self.goals.contains(&node.state)),
        };
        let (path, effort) = match self.scope.wanted {
            Wanted::One => {
                let result = team.run(&pass);
                (result.path, result.effort)
            }
            Wanted::All => {
                let (on_a_path, effort) = exhaustive::run(team, &pass);
                self.all = ShortestSolutions::new(self.graph, self.position, &on_a_path).map(Arc::new);
                (self.all.as_ref().map(|all| all.first_path()), effort)
            }
        };
        self.forecast.note(effort);
        self.path = path;
        if self.path.is_some() {
            (self.found)(self.index);
        } else {
            self.steps = self.graph.possible_steps(self.position.blank(), self.steps + 1);
        }
        effort
    }
}
