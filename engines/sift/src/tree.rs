//! Growing the tree over one root's sorted entries.

use std::ops::Range;

use fifteen_shared::Cell;

use crate::shape::{MOST_UNSTORED, ROOT_TOKENS, Shape};
use crate::table::{Node, Root, UNDIVIDED};

/// The cells of the tokens that an entry does not hold, and where the entries that have them end.
pub(crate) type Head = ([Cell; MOST_UNSTORED], usize);

/// `cells` are those of the first tokens.
pub(crate) fn head(cells: &[Cell], end: usize) -> Head {
    (std::array::from_fn(|place| cells.get(place).copied().unwrap_or(0)), end)
}

/// A root with its own nodes, which are numbered from 1.
pub(crate) struct Branch {
    root: Root,
    nodes: Vec<Node>,
}

impl Branch {
    /// The table has these entries from `first` on. No range of up to `undivided` of them is divided, if it can be
    /// divided by reading it.
    pub fn grow<const E: usize>(
        shape: &Shape,
        undivided: usize,
        first: u32,
        entries: &[[u8; E]],
        heads: &[Head],
    ) -> Self {
        let mut tree = Tree { shape, undivided, first, entries, heads, nodes: Vec::new() };
        let children = if entries.is_empty() { UNDIVIDED } else { tree.divide(ROOT_TOKENS, 0..entries.len()) };
        tree.nodes.shrink_to_fit();
        Self { root: Root { start: first, end: first + entries.len() as u32, children }, nodes: tree.nodes }
    }

    pub fn nodes(&self) -> usize {
        self.nodes.len()
    }

    /// Appends the nodes to the table's, and returns what the root has become.
    pub fn graft(self, nodes: &mut Vec<Node>) -> Root {
        let shift = nodes.len() as u32 - 1;
        let moved = |children| if children == UNDIVIDED { UNDIVIDED } else { children + shift };
        nodes.extend(self.nodes.into_iter().map(|node| Node { children: moved(node.children), ..node }));
        Root { children: moved(self.root.children), ..self.root }
    }
}

struct Tree<'a, const E: usize> {
    shape: &'a Shape,
    undivided: usize,
    first: u32,
    entries: &'a [[u8; E]],
    heads: &'a [Head],
    nodes: Vec<Node>,
}

impl<const E: usize> Tree<'_, E> {
    /// Adds the nodes that divide a range by the token at `place`, and their descendants. Returns the first.
    fn divide(&mut self, place: usize, range: Range<usize>) -> u32 {
        if place == self.shape.length() || (place >= self.shape.unstored() && range.len() <= self.undivided) {
            return UNDIVIDED;
        }
        let (first_child, mut start) = (self.nodes.len(), range.start);
        while start < range.end {
            let (cell, end) = self.first_cell(place, start..range.end);
            self.nodes.push(Node { end: self.first + end as u32, children: UNDIVIDED, cell: cell.into() });
            start = end;
        }
        start = range.start;
        for child in first_child..self.nodes.len() {
            let end = (self.nodes[child].end - self.first) as usize;
            self.nodes[child].children = self.divide(place + 1, start..end);
            start = end;
        }
        first_child as u32 + 1
    }

    /// The cell that a range's first entry has the token at `place` on, and where the entries that do so end.
    fn first_cell(&self, place: usize, range: Range<usize>) -> (Cell, usize) {
        if place < self.shape.unstored() {
            let heads = &self.heads[self.heads.partition_point(|&(_, end)| end <= range.start)..];
            let cell = heads[0].0[place];
            let alike = heads.partition_point(|&(cells, end)| end <= range.end && cells[place] == cell);
            return (cell, heads[alike - 1].1);
        }
        let (entries, field) = (&self.entries[range.clone()], self.shape.field_of(place));
        let cell = field.of(&entries[0]);
        let is_alike = |entry: &[u8; E]| field.of(entry) == cell;
        let alike =
            if entries.last().is_some_and(is_alike) { entries.len() } else { entries.partition_point(is_alike) };
        (cell, range.start + alike)
    }
}
