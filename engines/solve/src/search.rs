//! One pass over every path of a given length that the guide allows.
//!
//! The pass is depth first, but by batches of nodes, so that each stage of the work is a tight loop and the tables
//! are read many entries at a time. Its first plies are breadth first, and their nodes are shared among threads.
//! A *ply* is the nodes that are some number of steps from the start.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use fifteen_machine::{Error, Kernel};
use rayon::prelude::*;

use super::batch::{Chosen, Node, NodeBatch};
use super::checker::Checker;
use super::graph::{Graph, State};
use super::guide::Guide;
use super::seen::{Seen, SeenRoom};

const BATCHES_AT_ONCE: usize = 4;
/// The breadth-first plies end with at least this many nodes for each thread.
const SHARED_NODES: usize = 1024;
/// Each thread takes about this many helpings of those, so that all finish together.
const HELPINGS: usize = 64;
/// A thread asks whether a check is due about once a millisecond.
const EFFORT_PER_LOOK: u64 = 1 << 16;

/// Receives the nodes at which paths end. It stops the pass by naming one of them.
pub(crate) type Arrival<'a> = dyn Fn(&[Node]) -> Option<usize> + Sync + 'a;

pub(crate) struct Pass<'a> {
    pub graph: &'a Graph,
    pub guide: &'a dyn Guide,
    pub starts: &'a [State],
    /// The steps from a start to the goal.
    pub steps: u8,
    /// Paths end this many steps short of the goal.
    pub short_by: u8,
    /// A forecast of the nodes that the pass will generate.
    pub effort: u64,
    pub arrival: &'a Arrival<'a>,
}

impl Pass<'_> {
    /// The starts that the guide does not rule out.
    pub fn roots(&self) -> Vec<Node> {
        let root = |&state: &State| Node {
            state,
            bounds: self.guide.bounds(state, self.steps),
            parent: 0,
            came_from: state.station() as u8,
        };
        self.starts.iter().map(root).filter(|node| self.guide.estimate(node.bounds) <= self.steps).collect()
    }
}

#[derive(Default)]
pub(crate) struct PassResult {
    /// The nodes generated.
    pub effort: u64,
    /// The stations on the path to the node that stopped the pass.
    pub path: Option<Vec<usize>>,
}

/// Some threads, and the memory that they search in.
pub(crate) struct Team {
    pub kernel: Kernel,
    checker: Arc<Checker>,
    threads: usize,
    seen: SeenRoom,
}

impl Team {
    pub(super) fn new(checker: &Arc<Checker>, threads: usize, seen_bytes: u64) -> Result<Self, Error> {
        Ok(Self {
            kernel: checker.resources.kernel,
            checker: checker.clone(),
            threads,
            seen: SeenRoom::new(seen_bytes)?,
        })
    }

    /// What each thread needs for a pass in which no two share a table of seen states.
    pub fn apart<'a>(&'a mut self, pass: &'a Pass) -> Vec<Shared<'a>> {
        let shared = |seen| Shared { pass, kernel: self.kernel, checker: &self.checker, seen, path: OnceLock::new() };
        self.seen.emptied(pass.effort).split(self.threads).map(shared).collect()
    }

    pub fn run(&mut self, pass: &Pass) -> PassResult {
        let roots = pass.roots();
        if roots.is_empty() {
            return PassResult::default();
        }
        let shared = Shared {
            pass,
            kernel: self.kernel,
            checker: &self.checker,
            seen: self.seen.emptied(pass.effort),
            path: OnceLock::new(),
        };
        let mut top = Walker::new(&shared, roots);
        let (depth, remaining) = top.spread(self.threads);
        let mut frontier = std::mem::take(&mut top.plies[depth]);
        // The nearest first: a pass that finds a solution stops there.
        frontier.sort_by_cached_key(|node| pass.guide.bounds(node.state, remaining).map(u32::from).iter().sum::<u32>());

        let (next, effort) = (AtomicUsize::new(0), AtomicU64::new(top.effort));
        let helping = helping_size(frontier.len(), self.threads);
        let work = |_| {
            let mut walker = Walker::new(&shared, Vec::new());
            while let Some(nodes) = frontier.chunks(helping).nth(next.fetch_add(1, Relaxed)) {
                nodes.clone_into(&mut walker.plies[0]);
                if let Some((last, index)) = walker.descend(0, remaining) {
                    let mut path = Vec::new();
                    let parent = trace(&walker.plies[..=last], index, &mut path);
                    trace(&top.plies[..depth], parent, &mut path);
                    path.reverse();
                    let _ = shared.path.set(path);
                }
                if shared.path.get().is_some() {
                    break;
                }
            }
            effort.fetch_add(walker.effort, Relaxed);
        };
        if self.threads == 1 {
            work(0)
        } else {
            (0..self.threads).into_par_iter().for_each(work)
        }
        PassResult { effort: effort.into_inner(), path: shared.path.get().cloned() }
    }
}

/// How many of the last breadth-first ply's nodes a thread takes at a time.
pub(crate) fn helping_size(nodes: usize, threads: usize) -> usize {
    (nodes / (HELPINGS * threads)).max(SHARED_NODES / HELPINGS)
}

/// Adds the stations from a node in the last ply back to the first, and gives the parent of the node there.
fn trace(plies: &[Vec<Node>], index: usize, path: &mut Vec<usize>) -> usize {
    plies.iter().rev().fold(index, |index, ply| {
        path.push(ply[index].state.station());
        ply[index].parent as usize
    })
}

pub(crate) struct Shared<'a> {
    pass: &'a Pass<'a>,
    kernel: Kernel,
    checker: &'a Checker,
    seen: Seen<'a>,
    path: OnceLock<Vec<usize>>,
}

/// One thread's stack: a batch of nodes at each depth.
pub(crate) struct Walker<'a> {
    shared: &'a Shared<'a>,
    pub plies: Vec<Vec<Node>>,
    batch: Box<NodeBatch>,
    /// The batch before, whose slots among the seen states are on their way from memory.
    waiting: Box<NodeBatch>,
    most_parents: usize,
    pub effort: u64,
}

impl<'a> Walker<'a> {
    pub fn new(shared: &'a Shared<'a>, first: Vec<Node>) -> Self {
        let mut plies = vec![Vec::new(); usize::from(shared.pass.steps) + 1];
        plies[0] = first;
        Self {
            shared,
            plies,
            batch: bytemuck::zeroed_box(),
            waiting: bytemuck::zeroed_box(),
            most_parents: NodeBatch::most_parents(shared.pass.graph),
            effort: 0,
        }
    }

    /// Goes breadth first until there are nodes enough for the threads. Returns the depth, and the steps that remain.
    pub fn spread(&mut self, threads: usize) -> (usize, u8) {
        let (mut depth, mut remaining) = (0, self.shared.pass.steps);
        while remaining > self.shared.pass.short_by && (1..SHARED_NODES * threads).contains(&self.plies[depth].len()) {
            self.expand(depth, 0..self.plies[depth].len(), remaining - 1);
            (depth, remaining) = (depth + 1, remaining - 1);
        }
        (depth, remaining)
    }

    pub fn must_stop(&self) -> bool {
        self.shared.path.get().is_some() || self.shared.checker.has_failed()
    }

    /// Cuts a ply that is not empty into the runs of nodes that are expanded together. A run is several batches, so
    /// that the plies below, where few nodes survive, still fill theirs.
    pub fn shares(&self, depth: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.plies[depth].len();
        let share = count.div_ceil(count.div_ceil(BATCHES_AT_ONCE * self.most_parents));
        (0..count).step_by(share).map(move |first| first..count.min(first + share))
    }

    /// Follows every node at `depth`. Gives the depth and index of a node that stops the pass.
    fn descend(&mut self, depth: usize, remaining: u8) -> Option<(usize, usize)> {
        let pass = self.shared.pass;
        if self.plies[depth].is_empty() || self.must_stop() {
            return None;
        }
        if remaining == pass.short_by {
            return (pass.arrival)(&self.plies[depth]).map(|index| (depth, index));
        }
        self.shares(depth).find_map(|parents| {
            self.expand(depth, parents, remaining - 1);
            self.descend(depth + 1, remaining - 1)
        })
    }

    /// Fills the next ply with those children of `parents` that may reach the goal in `remaining` steps.
    pub fn expand(&mut self, depth: usize, parents: Range<usize>, remaining: u8) {
        let (Shared { pass, kernel, checker, seen, .. }, looks) = (self.shared, self.effort / EFFORT_PER_LOOK);
        let (above, below) = self.plies.split_at_mut(depth + 1);
        below[0].clear();
        let firsts = parents.clone().step_by(self.most_parents);
        self.waiting.alive = Chosen::default();
        for (first, parents) in firsts.zip(above[depth][parents].chunks(self.most_parents)) {
            self.batch.expand(*kernel, pass.graph, parents, first);
            self.effort += self.batch.alive.count() as u64;
            pass.guide.sift(&mut self.batch, remaining);
            seen.add_new(&self.waiting, remaining, &mut below[0]);
            seen.expect(&mut self.batch);
            std::mem::swap(&mut self.batch, &mut self.waiting);
        }
        seen.add_new(&self.waiting, remaining, &mut below[0]);
        if self.effort / EFFORT_PER_LOOK > looks {
            checker.check_if_due();
        }
    }
}
