//! All the shortest solutions of one position.
//!
//! They share most of their states, so they are kept as a graph, counted without being walked, and spelt out one at a time.

use std::collections::HashMap;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use fifteen_shared::{Metric, Move, Position};

use super::exhaustive::States;
use super::graph::{Graph, State};

/// A state on a shortest path.
struct Fork {
    station: u8,
    /// The part of `links` that names the forks a step nearer to the goal.
    onward: Range<u32>,
}

pub struct ShortestSolutions {
    graph: Arc<Graph>,
    position: Position,
    forks: Vec<Fork>,
    links: Vec<u32>,
    starts: Vec<u32>,
    count: u64,
}

/// A path as the choices that are left at each of its steps. The first of each is the fork that it goes through.
type Choices<'a> = Vec<&'a [u32]>;

impl ShortestSolutions {
    /// `on_a_path` has the states by the steps that remain. Returns `None` if there are none.
    pub(crate) fn new(graph: &Arc<Graph>, position: Position, on_a_path: &[States]) -> Option<Self> {
        on_a_path.last().filter(|starts| !starts.is_empty())?;
        let (mut forks, mut links) = (Vec::new(), Vec::new());
        // Each state of the last level has its fork here, and its number of paths to the goal, which saturates.
        let mut nearer: HashMap<State, (u32, u64)> = HashMap::new();
        for (remaining, states) in on_a_path.iter().enumerate() {
            let fork = |&state: &State| {
                let (first, mut paths) = (links.len() as u32, u64::from(remaining == 0));
                for &(next, onward) in graph.neighbours(state).filter_map(|next| nearer.get(&next)) {
                    links.push(next);
                    paths = paths.saturating_add(onward);
                }
                forks.push(Fork { station: state.station() as u8, onward: first..links.len() as u32 });
                (state, (forks.len() as u32 - 1, paths))
            };
            nearer = states.iter().map(fork).collect();
        }
        let mut starts: Vec<_> = graph.starts(&position.cells()).iter().filter_map(|start| nearer.get(start)).collect();
        // In MTM the goal lies in two classes, and still has just the one solution of no moves.
        starts.truncate(if position == graph.puzzle.goal() { 1 } else { starts.len() });
        let count = starts.iter().map(|start| start.1).fold(0, u64::saturating_add);
        let starts = starts.iter().map(|start| start.0).collect();
        Some(Self { graph: graph.clone(), position, forks, links, starts, count })
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Every move that starts a shortest solution. In STM that is a move of one tile.
    pub fn first_moves(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        for start in self.starts.chunks(1) {
            // The first two forks of a path settle its first move.
            let onward = self.onward(start[0]);
            let openings = onward.chunks(1).map(|second| vec![start, second]);
            for opening in openings.chain(onward.is_empty().then(|| vec![start])) {
                moves.extend(self.graph.moves(&self.position, &self.stations(&self.completed(opening))).first());
            }
        }
        if self.graph.metric == Metric::Stm {
            moves.iter_mut().for_each(|slide: &mut Move| slide.tiles = 1);
        }
        moves
    }

    /// Each solution once, in an order that depends on the position alone.
    pub fn iter(&self) -> impl Iterator<Item = Vec<Move>> {
        let paths = iter::successors(Some(self.completed(vec![&self.starts])), |path| {
            let turn = path.iter().rposition(|choices| choices.len() > 1)?;
            Some(self.completed([&path[..turn], &[&path[turn][1..]]].concat()))
        });
        paths.map(|path| self.graph.moves(&self.position, &self.stations(&path)))
    }

    /// The stations of the first solution.
    pub(crate) fn first_path(&self) -> Vec<usize> {
        self.stations(&self.completed(vec![&self.starts]))
    }

    fn onward(&self, fork: u32) -> &[u32] {
        let Range { start, end } = self.forks[fork as usize].onward;
        &self.links[start as usize..end as usize]
    }

    /// Takes the start of a path on to the goal, by the first choice at each fork.
    fn completed<'a>(&'a self, mut path: Choices<'a>) -> Choices<'a> {
        while let Some(onward) = path.last().map(|last| self.onward(last[0])).filter(|onward| !onward.is_empty()) {
            path.push(onward);
        }
        path
    }

    fn stations(&self, path: &Choices) -> Vec<usize> {
        path.iter().map(|choices| self.forks[choices[0] as usize].station.into()).collect()
    }
}
