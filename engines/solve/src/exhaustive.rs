//! A pass that finds every state on a shortest path, where the ordinary one stops at the first arrival.
//!
//! A pass drops a state that it has seen before, so it does not walk every path. This one looks at each ply again once
//! all the plies below it are done: a node is on a shortest path if one of its neighbours was found to be, a step
//! nearer to the goal. It does not matter which parent led the pass to that neighbour, so no path is lost.
//!
//! That holds only if a dropped state is done by then. Another thread might still be at work on it, so each thread has
//! a table of seen states to itself.

use std::collections::HashSet;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::batch::Node;
use super::graph::State;
use super::search::{Pass, Team, Walker, helping_size};

pub(crate) type States = HashSet<State, FixedState>;

/// What a thread has found. Both lists are indexed by the steps that remain.
struct Found<'a> {
    pass: &'a Pass<'a>,
    on_a_path: Vec<States>,
    /// The neighbours of the states that are on a path and one step nearer to the goal.
    leading_on: Vec<States>,
}

impl<'a> Found<'a> {
    fn new(pass: &'a Pass) -> Self {
        let empty = |extra| vec![States::default(); usize::from(pass.steps) + extra];
        Self { pass, on_a_path: empty(1), leading_on: empty(2) }
    }

    fn add(&mut self, state: State, remaining: usize) {
        if self.on_a_path[remaining].insert(state) {
            self.leading_on[remaining + 1].extend(self.pass.graph.neighbours(state));
        }
    }

    /// Adds those nodes of a ply that are on a path. All the plies below it must be done.
    fn add_from(&mut self, ply: &[Node], remaining: usize) {
        for node in ply {
            let is_on_a_path = match remaining {
                0 => (self.pass.arrival)(slice::from_ref(node)).is_some(),
                _ if self.leading_on[remaining].is_empty() => return,
                _ => self.leading_on[remaining].contains(&node.state),
            };
            if is_on_a_path {
                self.add(node.state, remaining);
            }
        }
    }

    fn descend(&mut self, walker: &mut Walker, depth: usize, remaining: u8) {
        if walker.plies[depth].is_empty() || walker.must_stop() {
            return;
        }
        if remaining > 0 {
            for parents in walker.shares(depth) {
                walker.expand(depth, parents, remaining - 1);
                self.descend(walker, depth + 1, remaining - 1);
            }
        }
        self.add_from(&walker.plies[depth], remaining.into());
    }
}

/// Returns the states on the pass's paths, by the steps that remain, and the nodes generated. No shorter path may exist.
pub(crate) fn run(team: &mut Team, pass: &Pass) -> (Vec<States>, u64) {
    let roots = pass.roots();
    if roots.is_empty() {
        return (Vec::new(), 0);
    }
    let threads = team.apart(pass);
    let mut top = Walker::new(&threads[0], roots);
    let (depth, remaining) = top.spread(threads.len());
    let (frontier, next) = (&top.plies[depth], AtomicUsize::new(0));
    let work = |shared| {
        let (mut walker, mut found) = (Walker::new(shared, Vec::new()), Found::new(pass));
        let helping = helping_size(frontier.len(), threads.len());
        while let Some(nodes) = frontier.chunks(helping).nth(next.fetch_add(1, Relaxed)) {
            nodes.clone_into(&mut walker.plies[0]);
            found.descend(&mut walker, 0, remaining);
        }
        (found.on_a_path, walker.effort)
    };
    let results: Vec<_> =
        if let [alone] = &threads[..] { vec![work(alone)] } else { threads.par_iter().map(work).collect() };

    let (mut found, mut effort) = (Found::new(pass), top.effort);
    for (on_a_path, spent) in results {
        effort += spent;
        for (remaining, states) in on_a_path.into_iter().enumerate() {
            states.into_iter().for_each(|state| found.add(state, remaining));
        }
    }
    for (ply, remaining) in top.plies[..depth].iter().rev().zip(usize::from(remaining) + 1..) {
        found.add_from(ply, remaining);
    }
    (found.on_a_path, effort)
}
