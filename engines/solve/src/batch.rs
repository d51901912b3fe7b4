//! Nodes that go through each stage of the work together.
//!
//! Whether a node survives a stage is a toss-up, so nothing here branches on it. Tables are asked for all of a
//! batch's entries before the first is read, which hides the wait for memory. Survivors are bits in a mask, not a
//! list, because on a machine that disables speculative store bypass, as virtual ones often do, a store whose address
//! waits for a table entry holds up every read after it.

use std::ops::{Index, IndexMut};

use bytemuck::Zeroable;
use fifteen_machine::Kernel;

use super::graph::{Graph, State};
use super::vectors::{LISTS_AT_ONCE, Numeral, Simd, vectorized};

/// The most nodes in a batch, which stays within the processor's first cache.
const CAPACITY: usize = 512;
const WORD_BITS: usize = u64::BITS as usize;

/// A guide's figures for one state.
pub(crate) type Bounds = [u8; 8];

#[derive(Debug, Clone, Copy, Default, Zeroable)]
pub(crate) struct Node {
    pub state: State,
    pub bounds: Bounds,
    /// The index of the node before this one, in its own ply.
    pub parent: u32,
    /// The station before this one; for a first node, its own.
    pub came_from: u8,
}

/// A list with room for a batch. Indices wrap, which spares the inner loops their bounds checks.
#[derive(Zeroable)]
pub(crate) struct BatchArray<T>([T; CAPACITY]);

impl<T> Index<usize> for BatchArray<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.0[index % CAPACITY]
    }
}

impl<T> IndexMut<usize> for BatchArray<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index % CAPACITY]
    }
}

impl BatchArray<u64> {
    /// Replaces the first `count` lists by their numbers.
    #[inline(always)]
    pub fn number(&mut self, simd: impl Simd, count: usize, numeral: &Numeral) {
        simd.number(&mut self.0.as_chunks_mut().0[..count.div_ceil(LISTS_AT_ONCE)], numeral);
    }
}

/// Some of a batch's nodes. Visits are given the node's rank among these, and its index in the batch.
#[derive(Clone, Copy, Default, Zeroable)]
pub(crate) struct Chosen([u64; CAPACITY / WORD_BITS]);

impl Chosen {
    fn first(count: usize) -> Self {
        let ones = |word: usize| count.saturating_sub(word * WORD_BITS).min(WORD_BITS);
        Self(std::array::from_fn(|word| ((1u128 << ones(word)) - 1) as u64))
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn filter(mut self, mut wanted: impl FnMut(usize, usize) -> bool) -> Self {
        let mut rank = 0;
        for (at, word) in self.0.iter_mut().enumerate() {
            let mut left = std::mem::take(word);
            while left != 0 {
                let bit = left.trailing_zeros() as usize;
                *word |= u64::from(wanted(rank, at * WORD_BITS + bit)) << bit;
                left &= left - 1;
                rank += 1;
            }
        }
        self
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, usize)) {
        self.filter(
            #[inline(always)]
            |rank, index| {
                visit(rank, index);
                false
            },
        );
    }

    #[inline(always)]
    pub fn remove(&mut self, others: Self) {
        self.0.iter_mut().zip(others.0).for_each(|(word, other)| *word &= !other);
    }
}

#[derive(Zeroable)]
pub(crate) struct NodeBatch {
    pub nodes: BatchArray<Node>,
    /// The nodes that have passed every test so far.
    pub alive: Chosen,
    /// Room for a stage's own use.
    pub numbers: BatchArray<u64>,
    pub offsets: BatchArray<u32>,
    pub bytes: BatchArray<u8>,
}

impl NodeBatch {
    /// How many nodes' children fit.
    pub fn most_parents(graph: &Graph) -> usize {
        CAPACITY / graph.most_steps()
    }

    /// Fills the batch with the children of `parents`, the first of which has the index `first` in its ply.
    pub fn expand(&mut self, kernel: Kernel, graph: &Graph, parents: &[Node], first: usize) {
        let mut count = 0;
        vectorized!(kernel, |simd| {
            for (parent, node) in (first as u32..).zip(parents) {
                let came_from = node.state.station() as u8;
                let (steps, real) = graph.onward(came_from, node.came_from);
                for (at, step) in steps.iter().enumerate() {
                    let state = graph.after(simd, node.state, step);
                    self.nodes[count + at] = Node { state, bounds: node.bounds, parent, came_from };
                }
                count += real;
            }
        });
        self.alive = Chosen::first(count);
    }
}
