//! Building the table, each rung from those below it.
//!
//! A rung's cosets are first counted by the sieve, which says where each will lie and whether the table will fit.
//! Then the sorter writes them in place. The two share no code for telling products apart, and must agree.

use std::ops::Range;

use fifteen_bfs::Part;
use fifteen_machine::{Error, Kernel, Pages, Spares};
use fifteen_shared::Cell;
use rayon::prelude::*;

use crate::shape::{CELL_BITS, ROOT_TOKENS, Shape};
use crate::sieve::Sieve;
use crate::sorter::{SORTED_ENTRIES, Sorter};
use crate::table::{Header, Node, PADDING_BYTES, RUNG_GAP, Root, UNDIVIDED, View, entries_offset, rung_depths};
use crate::walk::{Ground, Leaf, Scope, Trail, Walk};
use crate::words::Words;
use crate::{Limits, Scratch};

/// The first tokens' cells of some entries, and where those end. An entry does not hold them all.
type Head = (Vec<Cell>, u32);

pub(crate) struct Builder<'a> {
    pub shape: &'a Shape,
    pub kernel: Kernel,
    pub limits: Limits,
    pub scratch: &'a Spares<Scratch>,
    /// The most memory to use, beside the scratch.
    pub room: u64,
}

/// What a rung is built from.
struct Below<'a> {
    table: View<'a>,
    words: &'a [Words],
    /// The new rung's.
    depth: u32,
}

impl Builder<'_> {
    /// Fails with [`Error::TableTooBig`] before it takes more than its room.
    pub fn build(&self, radius: u32) -> Result<Pages, Error> {
        let (shape, depths, offset) = (self.shape, rung_depths(radius), entries_offset(self.shape, radius));
        let ending_on = |blank| Words::ending_on(shape.board(), shape.metric, blank, RUNG_GAP);
        let words: Vec<_> = shape.board().all_cells().map(ending_on).collect();
        self.check_room(offset + shape.entry_bytes + PADDING_BYTES, 0)?;
        let mut content = Pages::zeroed(self.room as usize)?;
        let (mut roots, mut nodes, mut entries) = (vec![Root::default(); shape.roots()], vec![Node::default()], 1);

        let goal = shape.goal();
        content[offset..][..goal.len()].copy_from_slice(&goal);
        let mut tree =
            Tree { builder: self, first: 0, entries: &goal, heads: vec![(shape.homes.clone(), 1)], nodes: Vec::new() };
        let children = tree.divide(ROOT_TOKENS, 0..1);
        let root = shape.root_of(std::array::from_fn(|place| shape.homes[place]));
        roots[root] = Root { start: 0, end: 1, children: graft(&mut nodes, tree.nodes, children) };

        for (rung, &depth) in depths.iter().enumerate().skip(1) {
            // Each rung starts after the padding that those below it are read with.
            let old_bytes = entries * shape.entry_bytes;
            let (old, free) = content[offset..].split_at_mut(old_bytes + PADDING_BYTES);
            let table = View { depths: &depths[..rung], roots: &roots, entries: old, nodes: &nodes };
            let below = Below { table, words: &words, depth };
            let sizes = (0..shape.roots()).into_par_iter().map(|root| self.count(&below, root));
            let sizes: Vec<usize> = sizes.collect::<Result<_, _>>()?;
            let (first, added) = (entries + PADDING_BYTES / shape.entry_bytes, sizes.iter().sum::<usize>());
            entries = first + added;
            let bytes = offset + entries * shape.entry_bytes + PADDING_BYTES;
            self.check_room(bytes, nodes.len())?;
            u32::try_from(entries + PADDING_BYTES).map_err(|_| Error::TableTooBig)?;

            let (mut free, mut start, mut cosets) = (free, first as u32, Vec::new());
            for (root, &size) in sizes.iter().enumerate().filter(|&(_, &size)| size > 0) {
                cosets.push((root, start, free.split_off_mut(..size * shape.entry_bytes).expect("there is room")));
                start += size as u32;
            }
            let filled = cosets
                .into_par_iter()
                .with_max_len(1)
                .map(|(root, start, out)| Ok((root, self.fill(&below, root, start, out)?)));
            let filled: Vec<_> = filled.collect::<Result<_, Error>>()?;
            let new_nodes = filled.iter().map(|(_, (_, nodes))| nodes.len()).sum::<usize>();
            self.check_room(bytes, nodes.len() + new_nodes)?;
            u32::try_from(nodes.len() + new_nodes).map_err(|_| Error::TableTooBig)?;
            nodes.reserve_exact(new_nodes);
            roots.resize((rung + 1) * shape.roots(), Root::default());
            for (index, (root, branch)) in filled {
                roots[rung * shape.roots() + index] =
                    Root { children: graft(&mut nodes, branch, root.children), ..root };
            }
            if added == 0 {
                break;
            }
        }

        let header = Header { rungs: (roots.len() / shape.roots()) as u64, entries: entries as u64 };
        let head = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&roots)].concat();
        content[..head.len()].copy_from_slice(&head);
        let (start, nodes) = (offset + entries * shape.entry_bytes + PADDING_BYTES, bytemuck::cast_slice(&nodes));
        self.check_room(start, nodes.len() / size_of::<Node>())?;
        content[start..][..nodes.len()].copy_from_slice(nodes);
        content.truncate(start + nodes.len());
        Ok(content)
    }

    /// Nodes are held twice while they are moved.
    fn check_room(&self, bytes: usize, nodes: usize) -> Result<(), Error> {
        if (bytes + 2 * nodes * size_of::<Node>()) as u64 <= self.room { Ok(()) } else { Err(Error::TableTooBig) }
    }

    /// Visits the leaves of a root's coset, with every depth that a product at the new rung's can truly have.
    fn walk(
        &self,
        below: &Below,
        root: usize,
        (limit, trail): (usize, &mut Trail),
        mut visit: impl FnMut(&Ground, &Leaf) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let prefix = &self.shape.cells_of(root);
        if !self.shape.has_parity(prefix[0], below.depth) {
            return Ok(());
        }
        let ground = Ground { shape: self.shape, table: below.table, words: &below.words[usize::from(prefix[0])] };
        let scope = Scope { prefix, part: Part::WHOLE, numbering: None };
        let depths = below.depth.saturating_sub(2 * RUNG_GAP)..=below.depth;
        Walk {
            ground,
            scope,
            depths,
            limit: limit.min(self.limits.leaf),
            trail,
            visit: |leaf: &Leaf| visit(&ground, leaf),
        }
        .run()
    }

    fn count(&self, below: &Below, root: usize) -> Result<usize, Error> {
        self.scratch.with(Scratch::new, |Scratch { trail, sieve }| {
            let mut counts = [0; 256];
            self.walk(below, root, (usize::MAX, trail), |ground, leaf| {
                Sieve::count(sieve, self.kernel, ground, leaf, &mut counts);
                Ok(())
            })?;
            Ok(counts[below.depth as usize] as usize)
        })
    }

    /// Writes the entries of a root's coset, which start at `first`. Returns the root, and its own nodes.
    fn fill(&self, below: &Below, root: usize, first: u32, out: &mut [u8]) -> Result<(Root, Vec<Node>), Error> {
        let (mut sorter, mut listed, mut heads, mut written) = (Sorter::default(), Vec::new(), Vec::<Head>::new(), 0);
        let disagreement = || Error::KnownAnswer {
            case: format!("depth {} of its table", below.depth),
            kernel: self.kernel.to_string(),
        };
        let unstored = self.shape.unstored();
        self.walk(below, root, (SORTED_ENTRIES, &mut Trail::default()), |ground, leaf| {
            listed.clear();
            sorter.list(self.kernel, ground, leaf, below.depth, &mut listed);
            out.get_mut(written..written + listed.len()).ok_or_else(disagreement)?.copy_from_slice(&listed);
            written += listed.len();
            if !listed.is_empty() && unstored > ROOT_TOKENS {
                heads.push((leaf.cells[..unstored].to_vec(), first + (written / self.shape.entry_bytes) as u32));
            }
            Ok(())
        })?;
        if written < out.len() {
            return Err(disagreement());
        }
        let end = first + (written / self.shape.entry_bytes) as u32;
        let mut tree = Tree { builder: self, first, entries: out, heads, nodes: Vec::new() };
        let children = tree.divide(ROOT_TOKENS, first..end);
        tree.nodes.shrink_to_fit();
        Ok((Root { start: first, end, children }, tree.nodes))
    }
}

/// The nodes under one root, numbered from 1.
struct Tree<'a> {
    builder: &'a Builder<'a>,
    first: u32,
    entries: &'a [u8],
    heads: Vec<Head>,
    nodes: Vec<Node>,
}

impl Tree<'_> {
    /// Adds the nodes that divide a range by the token at `place`, and their descendants. Returns the first.
    fn divide(&mut self, place: usize, range: Range<u32>) -> u32 {
        let Builder { shape, limits, .. } = self.builder;
        if place == shape.length() || (place >= shape.unstored() && range.len() <= limits.undivided) {
            return UNDIVIDED;
        }
        let (first_child, mut start) = (self.nodes.len(), range.start);
        while start < range.end {
            let cell = self.cell_of(start, place);
            let (mut last, mut end) = (start, range.end);
            while last + 1 < end {
                let middle = last.midpoint(end);
                (last, end) = if self.cell_of(middle, place) == cell { (middle, end) } else { (last, middle) };
            }
            self.nodes.push(Node { end, children: UNDIVIDED, cell: cell.into() });
            start = end;
        }
        start = range.start;
        for child in first_child..self.nodes.len() {
            let end = self.nodes[child].end;
            self.nodes[child].children = self.divide(place + 1, start..end);
            start = end;
        }
        first_child as u32 + 1
    }

    fn cell_of(&self, entry: u32, place: usize) -> Cell {
        let shape = self.builder.shape;
        if place < shape.unstored() {
            self.heads[self.heads.partition_point(|&(_, end)| end <= entry)].0[place]
        } else {
            self.entries[(entry - self.first) as usize * shape.entry_bytes + shape.byte_of(place)] & CELL_BITS
        }
    }
}

/// Appends one root's nodes to the table's, and returns what its `children` have become.
fn graft(nodes: &mut Vec<Node>, branch: Vec<Node>, children: u32) -> u32 {
    let shift = nodes.len() as u32 - 1;
    let moved = |children| if children == UNDIVIDED { UNDIVIDED } else { children + shift };
    nodes.extend(branch.into_iter().map(|node| Node { children: moved(node.children), ..node }));
    moved(children)
}
