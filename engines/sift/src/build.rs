//! Building the table, each layer from those below it.
//!
//! A layer's cosets are first counted by the sieve, which says where each will lie and whether the table will fit.
//! Then the sorter writes them in place. The two share no code for telling products apart, and must agree.

use fifteen_cosets::{Forest, Part};
use fifteen_machine::{Error, Kernel, Pages, Spares};
use rayon::prelude::*;

use crate::classes::Tally;
use crate::shape::{ROOT_TOKENS, Shape, doors_in, with_entry_bytes};
use crate::sieve::most_entries;
use crate::sorter::SORTED_ENTRIES;
use crate::table::{Header, LAYER_GAP, Node, PADDING_BYTES, Root, View, entries_offset, layer_depths};
use crate::tree::{Branch, Head, head};
use crate::walk::{Ground, Leaf, Scope, Trail, Walk};
use crate::words::Words;
use crate::{Limits, Workbench};

pub(crate) struct Builder<'a> {
    pub shape: &'a Shape,
    pub kernel: Kernel,
    pub limits: Limits,
    pub workbench: &'a Spares<Workbench>,
    /// The most memory to use, beside the workbench.
    pub room: u64,
}

/// What a layer is built from.
struct Below<'a> {
    table: View<'a>,
    /// It is bare, since the table holds positions.
    forest: &'a Forest,
    /// By the blank's cell.
    words: &'a [Words],
    /// The new layer's.
    depth: u32,
}

impl Builder<'_> {
    /// Fails with [`Error::TableTooBig`] before it takes more than its room.
    pub fn build(&self, radius: u32) -> Result<Pages, Error> {
        let (shape, depths, offset) = (self.shape, layer_depths(radius), entries_offset(self.shape, radius));
        let forest = Forest::bare(shape.puzzle);
        let ending_on = |track| Words::ending_on(shape.board(), shape.metric, (&forest, track), |_| LAYER_GAP);
        let words: Vec<_> = forest.tracks().iter().map(ending_on).collect();
        self.check_room(offset + shape.entry_bytes + PADDING_BYTES, 0)?;
        let mut content = Pages::zeroed(self.room as usize)?;
        let (mut roots, mut nodes, mut entries) = (vec![Root::default(); shape.roots()], vec![Node::default()], 1);

        let goal = shape.goal();
        content[offset..][..goal.len()].copy_from_slice(&goal);
        let (heads, undivided) = ([head(&shape.homes, 1)], self.limits.undivided);
        let root = with_entry_bytes!(shape, |E| Branch::grow::<E>(shape, undivided, 0, goal.as_chunks().0, &heads));
        let root = root.graft(&mut nodes);
        // The goal has no door, and so is on every shelf.
        let coset = shape.coset_of(std::array::from_fn(|place| shape.homes[place]));
        roots.chunks_mut(shape.cosets()).for_each(|roots| roots[coset] = root);

        for (layer, &depth) in depths.iter().enumerate().skip(1) {
            // Each layer starts after the padding that those below it are read with.
            let old_bytes = entries * shape.entry_bytes;
            let (old, free) = content[offset..].split_at_mut(old_bytes + PADDING_BYTES);
            let table = View { depths: &depths[..layer], roots: &roots, entries: old, nodes: &nodes };
            let below = Below { table, forest: &forest, words: &words, depth };
            let sizes = (0..shape.cosets()).into_par_iter().map(|coset| self.count(&below, coset));
            let sizes: Vec<usize> = sizes.collect::<Result<_, _>>()?;
            let (first, added) = (entries + PADDING_BYTES / shape.entry_bytes, sizes.iter().sum::<usize>());
            entries = first + added;
            let bytes = offset + entries * shape.entry_bytes + PADDING_BYTES;
            self.check_room(bytes, nodes.len())?;
            u32::try_from(entries + PADDING_BYTES).map_err(|_| Error::TableTooBig)?;

            let (mut free, mut start, mut cosets) = (free, first as u32, Vec::new());
            for (coset, &size) in sizes.iter().enumerate().filter(|&(_, &size)| size > 0) {
                cosets.push((coset, start, free.split_off_mut(..size * shape.entry_bytes).expect("there is room")));
                start += size as u32;
            }
            let fill = |(coset, start, out)| Ok((coset, self.fill(&below, coset, start, out)?));
            let filled: Vec<_> = cosets.into_par_iter().with_max_len(1).map(fill).collect::<Result<_, Error>>()?;
            let new_nodes = filled.iter().flat_map(|(_, shelves)| shelves).map(Branch::nodes).sum::<usize>();
            self.check_room(bytes, nodes.len() + new_nodes)?;
            u32::try_from(nodes.len() + new_nodes).map_err(|_| Error::TableTooBig)?;
            nodes.reserve_exact(new_nodes);
            roots.resize((layer + 1) * shape.roots(), Root::default());
            for (coset, shelves) in filled {
                for (shelf, branch) in shelves.into_iter().enumerate() {
                    roots[layer * shape.roots() + shelf * shape.cosets() + coset] = branch.graft(&mut nodes);
                }
            }
            if added == 0 {
                break;
            }
        }

        let header = Header { layers: (roots.len() / shape.roots()) as u64, entries: entries as u64 };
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

    /// Visits the leaves of a coset, with every depth that a product at the new layer's can truly have.
    fn walk(
        &self,
        below: &Below,
        coset: usize,
        (limit, trail): (usize, &mut Trail),
        mut visit: impl FnMut(&Ground, &Leaf) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let prefix = &self.shape.cells_of(coset);
        if !self.shape.has_parity(prefix[0], below.depth) {
            return Ok(());
        }
        let (track, words) = (&below.forest.tracks()[usize::from(prefix[0])], &below.words[usize::from(prefix[0])]);
        let ground = Ground { shape: self.shape, table: below.table, track, words };
        let scope = Scope { prefix, part: Part::WHOLE, numbering: None };
        let depths = below.depth.saturating_sub(2 * LAYER_GAP)..=below.depth;
        Walk {
            kernel: self.kernel,
            ground,
            scope,
            depths,
            limit: limit.min(self.limits.leaf).min(most_entries(self.shape)),
            trail,
            visit: |leaf: &Leaf| visit(&ground, leaf),
        }
        .run()
    }

    fn count(&self, below: &Below, coset: usize) -> Result<usize, Error> {
        self.workbench.with(Workbench::new, |Workbench { trail, sieve, .. }| {
            let mut tally = None;
            self.walk(below, coset, (usize::MAX, trail), |ground, leaf| {
                sieve.count(self.kernel, ground, leaf, tally.get_or_insert_with(|| Tally::new(below.depth)));
                Ok(())
            })?;
            Ok(tally.map_or(0, |tally| tally.at(below.depth) as usize))
        })
    }

    /// Writes the entries of a coset, which start at `first`. Returns the branch of each shelf.
    fn fill(&self, below: &Below, coset: usize, first: u32, out: &mut [u8]) -> Result<Vec<Branch>, Error> {
        with_entry_bytes!(self.shape, |E| self.fill_with(below, coset, first, out.as_chunks_mut::<E>().0))
    }

    fn fill_with<const E: usize>(
        &self,
        below: &Below,
        coset: usize,
        first: u32,
        out: &mut [[u8; E]],
    ) -> Result<Vec<Branch>, Error> {
        let disagreement = || {
            let case = format!("depth {} of its table", below.depth);
            Error::KnownAnswer { case, kernel: self.kernel.to_string() }
        };
        let (unstored, first_doors) = (self.shape.unstored(), self.shape.stored(self.shape.doors_of(0)));
        let (mut heads, mut written) = ([const { Vec::<Head>::new() }; 2], [0; 2]);
        self.workbench.with(Workbench::new, |Workbench { trail, sorter, .. }| {
            self.walk(below, coset, (SORTED_ENTRIES, trail), |ground, leaf| {
                let listed = sorter.list(self.kernel, ground, leaf, below.depth).as_chunks::<E>().0;
                if written[0] + written[1] + listed.len() > out.len() {
                    return Err(disagreement());
                }
                // Only the sum of the shelves' sizes is known, so the second is written backwards from the end.
                for entry in listed {
                    let shelf = usize::from(doors_in(entry) & first_doors != first_doors);
                    out[if shelf == 0 { written[0] } else { out.len() - 1 - written[1] }] = *entry;
                    written[shelf] += 1;
                }
                for (heads, end) in heads.iter_mut().zip(written) {
                    if unstored > ROOT_TOKENS && heads.last().map_or(0, |head| head.1) < end {
                        heads.push(head(leaf.cells, end));
                    }
                }
                Ok(())
            })
        })?;
        if written[0] + written[1] < out.len() {
            return Err(disagreement());
        }
        out[written[0]..].reverse();
        let shelves = [0..written[0], written[0]..out.len()].into_iter().zip(heads).take(self.shape.shelves());
        Ok(shelves
            .map(|(range, heads)| {
                Branch::grow(self.shape, self.limits.undivided, first + range.start as u32, &out[range], &heads)
            })
            .collect())
    }
}
