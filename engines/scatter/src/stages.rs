//! The order of work in a batch: which words meet which layer of the table, and what depth that finds.

use std::hash::{BuildHasher, BuildHasherDefault};
use std::ops::Range;

use fifteen_shared::{Cell, Job, MAX_DEPTH, Metric};
use twox_hash::XxHash3_64;

use super::graph::{Graph, Line, Node, Word};

/// Whatever these words reach in this layer, and no earlier stage did, lies at this depth.
#[derive(Debug, Clone, Hash)]
pub(crate) struct Stage {
    pub depth: u32,
    pub layer: usize,
    pub words: Range<usize>,
}

/// The stages for every batch with the blank on one cell.
#[derive(Debug, Default)]
pub(crate) struct Stages {
    pub words: Vec<Word>,
    pub stages: Vec<Stage>,
    digest: u64,
}

/// The greatest distance in the graph that a job needs; `None` for no limit.
pub(crate) fn reach(job: &Job) -> Option<u32> {
    job.depth().map(|depth| job.metric().reach(depth))
}

impl Stages {
    /// For a table with this many `layers`; fewer than `radius + 1` means that it holds every node.
    pub fn new(job: &Job, graph: &Graph, radius: u32, layers: usize, blank: Cell) -> Self {
        let metric = job.metric();
        let mut start = graph.nodes_at(blank);
        // Vertical moves are free, so a path may as well start with one. The position's own row class is then one step
        // on, through a door that must not be skipped.
        if metric == Metric::Hmm {
            start = start
                .into_iter()
                .filter(|node| node.line == Line::Column)
                .map(|node| Node { entrance: None, ..node })
                .collect();
        }
        let mut stages = Self::default();
        // `depth_at` would put the goal with the rest of its classes, at depth 1, so it is marked first.
        if metric == Metric::Mtm && blank == job.puzzle().blank() {
            stages.words.push(graph.word(&start[0]));
            stages.stages.push(Stage { depth: 0, layer: 0, words: 0..1 });
        }
        // Each single-tile move changes the colour of the blank's cell, as on a chessboard. So every path from this
        // cell to the blank's home has a length of one parity.
        let colour = u32::from(job.board().distance(blank, job.puzzle().blank())) % 2;
        let is_wanted = |distance: u32| {
            metric.depth_at(distance) <= job.depth().unwrap_or(MAX_DEPTH)
                && (metric != Metric::Stm || distance % 2 == colour)
        };

        let unmoved = stages.add_words(graph, &start);
        for layer in (0..layers).filter(|&layer| is_wanted(layer as u32)) {
            stages.stages.push(Stage { depth: metric.depth_at(layer as u32), layer, words: unmoved.clone() });
        }
        if layers > radius as usize {
            let farthest = (0..=reach(job).unwrap_or(0)).rfind(|&distance| is_wanted(distance)).unwrap_or(0);
            for (distance, ends) in (radius + 1..=farthest)
                .zip(graph.layers_from(start).skip(1))
                .filter(|(distance, _)| is_wanted(*distance))
            {
                let words = stages.add_words(graph, &ends);
                stages.stages.push(Stage { depth: metric.depth_at(distance), layer: radius as usize, words });
            }
        }
        stages.words.shrink_to_fit();
        Self { digest: stages.hash(), ..stages }
    }

    pub fn is_unchanged(&self) -> bool {
        self.hash() == self.digest
    }

    fn hash(&self) -> u64 {
        BuildHasherDefault::<XxHash3_64>::default().hash_one((&self.words, &self.stages))
    }

    fn add_words(&mut self, graph: &Graph, ends: &[Node]) -> Range<usize> {
        let first = self.words.len();
        self.words.extend(ends.iter().flat_map(|node| graph.words(node)));
        first..self.words.len()
    }
}
