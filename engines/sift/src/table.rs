//! The table's layout.
//!
//! It holds some *layers*: the positions at the radius, those at every third depth below it, and the goal. A layer's
//! entries are sorted token by token, so that each coset is a range. A tree over them says where the larger ranges
//! divide.
//!
//! In order, the content is a [`Header`], the roots of each layer, the entries, some padding, and the nodes.

use bytemuck::{Pod, Zeroable};

use crate::lanes::PIECE;
use crate::shape::{LONG, Shape};

/// Part of a table's name.
pub(crate) const TABLE_VERSION: u32 = 2;

/// The depths between two layers come from the lower one, through short words.
pub(crate) const LAYER_GAP: u32 = 3;

/// The `children` of a range that the tree does not divide. The node that it would name is unused.
pub(crate) const UNDIVIDED: u32 = 0;

/// Entries are read a piece at a time, so up to a piece is read past the last.
pub(crate) const PADDING_BYTES: usize = PIECE * LONG;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    /// There is no layer after an empty one.
    pub layers: u64,
    pub entries: u64,
}

/// The entries that have the first tokens on given cells.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Root {
    pub start: u32,
    pub end: u32,
    /// The first of the nodes that divide it by the next token's cell.
    pub children: u32,
}

/// A range of entries that starts where its elder sibling ends, or where its parent starts.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Node {
    pub end: u32,
    pub children: u32,
    pub cell: u32,
}

/// The depth of each layer, from the goal outwards.
pub(crate) fn layer_depths(radius: u32) -> Vec<u32> {
    (0..=radius).filter(|depth| *depth == 0 || (radius - depth).is_multiple_of(LAYER_GAP)).collect()
}

/// Where the entries start, for a table of this radius: at a whole cache line.
pub(crate) fn entries_offset(shape: &Shape, radius: u32) -> usize {
    (size_of::<Header>() + layer_depths(radius).len() * shape.roots() * size_of::<Root>()).next_multiple_of(64)
}

/// A table, or as much of one as has been built.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    /// Of each layer.
    pub depths: &'a [u32],
    pub roots: &'a [Root],
    /// With their padding.
    pub entries: &'a [u8],
    pub nodes: &'a [Node],
}

impl<'a> View<'a> {
    /// `depths` are those of the table's radius.
    pub fn new(content: &'a [u8], shape: &Shape, depths: &'a [u32]) -> Self {
        let (header, roots) = content.split_at(size_of::<Header>());
        let Header { layers, entries } = *bytemuck::from_bytes(header);
        let rest = &content[entries_offset(shape, depths[depths.len() - 1])..];
        let (entries, nodes) = rest.split_at(entries as usize * shape.entry_bytes + PADDING_BYTES);
        let roots = bytemuck::cast_slice(&roots[..layers as usize * shape.roots() * size_of::<Root>()]);
        Self { depths: &depths[..layers as usize], roots, entries, nodes: bytemuck::cast_slice(nodes) }
    }

    pub fn radius(&self) -> u32 {
        self.depths[self.depths.len() - 1]
    }

    /// The roots of the layer that the positions at `depth` are made from, and the length of the words that make them.
    pub fn stage(&self, depth: u32) -> (&'a [Root], u32) {
        let layer = self.depths.partition_point(|&own| own <= depth) - 1;
        let each = self.roots.len() / self.depths.len();
        (&self.roots[layer * each..][..each], depth - self.depths[layer])
    }

    /// Whether the puzzle has run out of positions by the radius.
    pub fn is_whole(&self) -> bool {
        self.stage(self.radius()).0.iter().all(|root| root.start == root.end)
    }
}
