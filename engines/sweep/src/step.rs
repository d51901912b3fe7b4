//! One step of the search for one block: the union of its sources, each seen through its move.
//!
//! Matrices go through the kernels. Lists are moved an entry at a time, and a list of holes bounds the result, so
//! that the levels near the goal and near the end cost far less than those between.

use twox_hash::XxHash3_64;

use super::block::{self, Block, Form, Route};
use super::block_ops::BlockOps;
use super::few::Few;
use super::kernel::{Prefetcher, Row, Turn, Union, View, prefetch_start};
use super::shuffle::Shuffles;
use crate::plan::Crossing;

/// Up to this many bits, sorting them is quicker than scanning a matrix for them.
const SORT_LIMIT: u32 = 24;

/// Up to this many entries, touching a matrix at each is quicker than passing over all of it.
const FEW_ENTRIES: u32 = 160;

/// A source block that is not empty, and how it lies against the target.
#[derive(Debug, Clone, Copy)]
pub struct Edge<'a> {
    pub source: Block<'a>,
    pub crossing: Crossing,
    /// How many times the positions that it shares with the target's old version count.
    pub weight: u8,
}

/// What one block is built from.
#[derive(Debug, Clone)]
pub struct Inputs<'a> {
    pub old: Block<'a>,
    pub edges: Vec<Edge<'a>>,
}

impl Inputs<'_> {
    fn has(&self, form: Form) -> bool {
        self.edges.iter().any(|edge| edge.source.form == form)
    }

    /// Whether the result is made as a matrix or a list of members; otherwise a source has bounded its holes.
    fn is_summed(&self) -> bool {
        !self.has(Form::Full) && !self.has(Form::Holes)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Built {
    pub members: u32,
    /// Of the stored rows; zero if there are none.
    pub checksum: u64,
}

pub fn checksum(rows: &[Row]) -> u64 {
    if rows.is_empty() { 0 } else { XxHash3_64::oneshot(bytemuck::cast_slice(rows)) }
}

/// The matrices of a stepper, between two tasks.
pub struct Bench([Vec<Row>; 3]);

/// One thread's working space.
pub struct Stepper<'a> {
    ops: &'a BlockOps,
    /// The result in the making. It is empty between blocks.
    sum: Vec<Row>,
    /// A list, spread out to be probed; or a matrix between two transpositions. It is empty between uses.
    marks: Vec<Row>,
    /// The last matrix that was built.
    result: Vec<Row>,
    bits: Vec<u32>,
    ahead: Prefetcher,
}

impl<'a> Stepper<'a> {
    pub fn new(ops: &'a BlockOps) -> Self {
        let spare = ops.benches.lock().pop();
        let Bench([sum, marks, result]) = spare.unwrap_or_else(|| Bench([(); 3].map(|()| ops.empty_matrix())));
        Self { ops, sum, marks, result, bits: Vec::new(), ahead: Prefetcher::default() }
    }

    /// Leaves its matrices to the next stepper. One that has panicked never comes here, since they may not be empty.
    pub fn finish(self) {
        self.ops.benches.lock().push(Bench([self.sum, self.marks, self.result]));
    }

    /// The seal of the block that was built last, if it is a matrix. This copy of it is still in the cache.
    pub fn seal(&self, built: Built) -> Option<u64> {
        (Form::of(&self.ops.shape, built.members) == Form::Dense).then(|| self.ops.seal(&self.result))
    }

    /// Has the matrices that `next` will read whole fetched during the coming step, and the start of its lists now.
    pub fn look_ahead(&mut self, next: &Inputs) {
        self.ahead.clear();
        let counted = |edge: &Edge| edge.weight > 0 && next.old.form == Form::Dense;
        let summed = next.is_summed();
        for edge in next.edges.iter().filter(|edge| edge.source.form == Form::Dense && (summed || counted(edge))) {
            self.ahead.add(edge.source.rows);
            // So many matrices pass through the cache that these tables do not stay there.
            let Crossing { rows, columns, transposes, .. } = edge.crossing;
            let (before, after) = if transposes { (columns, rows) } else { (rows, columns) };
            self.ops.shuffles.forward(before).order.prefetch();
            self.ops.shuffles.backward(after).order.prefetch();
        }
        let blocks = next.edges.iter().map(|edge| &edge.source).chain([&next.old]);
        blocks.filter(|block| block.is_list()).for_each(|list| prefetch_start(list.rows));
        if next.edges.iter().any(counted) {
            self.ahead.add(next.old.rows);
        }
    }

    /// Builds a block at the start of `out`, which has room for a matrix. Also returns its weighted overlap.
    pub fn step(&mut self, inputs: &Inputs, out: &mut [Row]) -> (Built, u64) {
        let Inputs { old, edges } = inputs;
        if !inputs.is_summed() {
            let overlap = self.overlap(*old, edges.iter());
            let full = Built { members: self.ops.shape.capacity, checksum: 0 };
            return (if inputs.has(Form::Full) { full } else { self.common_holes(edges, out) }, overlap);
        }
        let in_kernel = |edge: &Edge| old.form == Form::Dense && edge.source.form == Form::Dense;
        let overlap = self.overlap(*old, edges.iter().filter(|edge| !in_kernel(edge)));
        let BlockOps { shape, shuffles, .. } = self.ops;
        let at_most: u32 = edges.iter().map(|edge| edge.source.members).sum();
        let lists = edges.iter().filter(|edge| edge.source.is_list());
        if at_most <= SORT_LIMIT.min(shape.list_limit()) {
            self.bits.clear();
            for edge in lists {
                edge.source.for_each_listed(shape, shuffles.to_target(edge.crossing), |bit| self.bits.push(bit));
            }
            return (self.list_bits(Form::Members, out), overlap);
        }
        for edge in lists {
            paint(self.ops, edge.source, shuffles.to_target(edge.crossing), &mut self.sum);
        }
        if at_most <= shape.list_limit() {
            return (self.list_sum(Form::Members, out), overlap);
        }
        let (built, overlap_of_matrices) = self.add_matrices(inputs, out);
        (built, overlap + overlap_of_matrices)
    }

    /// The block whose members `draw` sets in an empty matrix.
    pub fn seed(&mut self, draw: impl FnOnce(&mut [Row]), out: &mut [Row]) -> Built {
        draw(&mut self.sum);
        block::intersect(&mut self.sum, &self.ops.full);
        self.store(&[], true, out)
    }

    /// Adds the dense sources to the sum, and stores it. Also returns their overlap with a dense old version.
    fn add_matrices(&mut self, inputs: &Inputs, out: &mut [Row]) -> (Built, u64) {
        let BlockOps { shape, shuffles, kernels, .. } = self.ops;
        let order = |shuffle| &shuffles.forward(shuffle).order;
        let identity = order(Shuffles::IDENTITY);
        let (mut straight, mut detours, mut crossed) = (Few::default(), Few::default(), Few::default());
        for edge in inputs.edges.iter().filter(|edge| edge.source.form == Form::Dense) {
            let Crossing { rows, columns, transposes, flips_lane } = edge.crossing;
            let view = |shuffle| View { matrix: edge.source.rows, order: order(shuffle), flips_lane };
            if transposes {
                crossed.push((if inputs.old.form == Form::Dense { edge.weight } else { 0 }, rows, view(columns)));
            } else if columns == Shuffles::IDENTITY {
                straight.push(view(rows));
            } else {
                detours.push(([view(rows)], columns));
            }
        }
        // Columns can be reordered only as rows: there now, and back below with any others.
        for (views, columns) in detours.iter() {
            let turn = Turn { views, order: &shuffles.backward(*columns).order, against: None };
            kernels.turn(shape, &turn, &mut self.marks, &mut self.ahead);
        }
        if !detours.is_empty() {
            crossed.push((0, Shuffles::IDENTITY, View { matrix: &self.marks, order: identity, flips_lane: false }));
        }
        // Sources that are not counted, and need the same shuffle afterwards, share a transposition.
        crossed.sort_unstable_by_key(|&(weight, rows, _)| (weight, rows));
        let mut overlap = 0;
        for group in crossed.chunk_by(|first, second| first.0 + second.0 == 0 && first.1 == second.1) {
            let ((weight, rows, _), views) = (group[0], group.iter().map(|&(_, _, view)| view).collect::<Few<View>>());
            let against = (weight > 0).then_some(inputs.old.rows);
            let turn = Turn { views: &views, order: &shuffles.backward(rows).order, against };
            overlap += u64::from(weight) * u64::from(kernels.turn(shape, &turn, &mut self.sum, &mut self.ahead));
        }
        let has_sum = !crossed.is_empty() || inputs.has(Form::Members);
        drop(crossed);
        if !detours.is_empty() {
            self.marks.fill(Row::default());
        }
        (self.store(&straight, has_sum, out), overlap)
    }

    /// The block whose holes are those that every source has.
    fn common_holes(&mut self, edges: &[Edge], out: &mut [Row]) -> Built {
        let BlockOps { shape, shuffles, .. } = self.ops;
        let fullest = (0..edges.len()).max_by_key(|&index| edges[index].source.members).unwrap_or_default();
        let Edge { source, crossing, .. } = edges[fullest];
        self.bits.clear();
        source.for_each_listed(shape, shuffles.to_target(crossing), |bit| self.bits.push(bit));
        for (_, &Edge { source, crossing, .. }) in edges.iter().enumerate().filter(|&(index, _)| index != fullest) {
            if self.bits.is_empty() {
                break;
            } else if source.is_list() {
                let route = shuffles.to_target(crossing);
                paint(self.ops, source, route, &mut self.marks);
                keep(&mut self.bits, |bit| block::is_set(&self.marks, bit) == (source.form == Form::Holes));
                erase(self.ops, source, route, &mut self.marks);
            } else {
                let route = shuffles.to_source(crossing);
                keep(&mut self.bits, |bit| !block::is_set(source.rows, route.bit(block::spot_of(shape, bit))));
            }
        }
        if self.bits.len() <= SORT_LIMIT as usize {
            return self.list_bits(Form::Holes, out);
        }
        self.bits.iter().for_each(|&bit| block::set(&mut self.sum, bit));
        self.list_sum(Form::Holes, out)
    }

    /// The weighted number of `old`'s members whose neighbour along each edge is in its source.
    pub fn overlap<'e>(&mut self, old: Block, edges: impl Iterator<Item = &'e Edge<'e>>) -> u64 {
        let BlockOps { shape, shuffles, kernels, .. } = self.ops;
        let mut old_is_marked = false;
        let mut overlap = 0;
        for &Edge { source, crossing, weight } in edges.filter(|edge| edge.weight > 0) {
            let common = match (old.form, source.form) {
                (Form::Empty | Form::Full, _) | (_, Form::Empty | Form::Full) => old.members.min(source.members),
                (Form::Dense, Form::Dense) => {
                    let (order, flips_lane) = (&shuffles.forward(crossing.columns).order, crossing.flips_lane);
                    let views = &[View { matrix: source.rows, order, flips_lane }];
                    let turn = Turn { views, order: &shuffles.backward(crossing.rows).order, against: Some(old.rows) };
                    let common = kernels.turn(shape, &turn, &mut self.marks, &mut self.ahead);
                    self.marks.fill(Row::default());
                    common
                }
                (_, Form::Dense) => shared(old, hits(self.ops, old, shuffles.to_source(crossing), source.rows), source),
                (Form::Dense, _) => shared(source, hits(self.ops, source, shuffles.to_target(crossing), old.rows), old),
                _ => {
                    if !std::mem::replace(&mut old_is_marked, true) {
                        paint(self.ops, old, shuffles.in_place(), &mut self.marks);
                    }
                    let marked = hits(self.ops, source, shuffles.to_target(crossing), &self.marks);
                    shared(source, if old.form == Form::Holes { source.entries(shape) - marked } else { marked }, old)
                }
            };
            overlap += u64::from(weight) * u64::from(common);
        }
        if old_is_marked {
            erase(self.ops, old, shuffles.in_place(), &mut self.marks);
        }
        overlap
    }

    /// Stores the union of the views and the sum in the form that suits it, and empties the sum.
    fn store(&mut self, views: &[View], has_sum: bool, out: &mut [Row]) -> Built {
        let BlockOps { shape, kernels, full, .. } = self.ops;
        // It is written as a matrix before its form is known, since it nearly always is one.
        let union = Union { views, sum: has_sum.then_some(&mut self.sum), kept: &mut self.result, stored: out };
        let members = kernels.gather(shape, union, &mut self.ahead);
        let form = Form::of(shape, members);
        match form {
            Form::Empty | Form::Full => return Built { members, checksum: 0 },
            Form::Dense => return Built { members, checksum: checksum(&self.result) },
            Form::Members => {}
            Form::Holes => {
                let words = bytemuck::cast_slice_mut::<Row, u64>(&mut self.result).iter_mut();
                words.zip(bytemuck::cast_slice::<Row, u64>(full)).for_each(|(word, full)| *word ^= full);
            }
        }
        std::mem::swap(&mut self.sum, &mut self.result);
        self.list_sum(form, out)
    }

    fn list_sum(&mut self, form: Form, out: &mut [Row]) -> Built {
        let words = self.ops.kernels.drain(&self.ops.shape, &mut self.sum, bytemuck::cast_slice_mut(out));
        self.close_list(form, words, out)
    }

    fn list_bits(&mut self, form: Form, out: &mut [Row]) -> Built {
        let words = block::write_list(&self.ops.shape, &mut self.bits, bytemuck::cast_slice_mut(out));
        self.close_list(form, words, out)
    }

    fn close_list(&self, form: Form, words: usize, out: &mut [Row]) -> Built {
        let shape = &self.ops.shape;
        let entries = (words - block::list_header_words(shape)) as u32;
        let members = if form == Form::Holes { shape.capacity - entries } else { entries };
        let rows = &mut out[..block::stored_rows(shape, members)];
        bytemuck::cast_slice_mut::<Row, u16>(rows).iter_mut().skip(words).for_each(|padding| *padding = 0);
        Built { members, checksum: checksum(rows) }
    }
}

fn paint(ops: &BlockOps, list: Block, route: Route, matrix: &mut [Row]) {
    list.for_each_listed(&ops.shape, route, |bit| block::set(matrix, bit));
}

/// Empties a matrix that holds only this list.
fn erase(ops: &BlockOps, list: Block, route: Route, matrix: &mut [Row]) {
    if list.entries(&ops.shape) <= FEW_ENTRIES {
        list.for_each_listed(&ops.shape, route, |bit| *block::word_of(matrix, bit) = 0);
    } else {
        matrix.fill(Row::default());
    }
}

/// The entries of a list that land on a set bit.
fn hits(ops: &BlockOps, list: Block, route: Route, matrix: &[Row]) -> u32 {
    let mut hits = 0;
    list.for_each_listed(&ops.shape, route, |bit| hits += u32::from(block::is_set(matrix, bit)));
    hits
}

/// The members that a list has in common with another block, given how many of its entries are in that block.
fn shared(list: Block, entries_in_other: u32, other: Block) -> u32 {
    if list.form == Form::Holes { other.members - entries_in_other } else { entries_in_other }
}

/// As `Vec::retain`, without a branch that the CPU cannot predict.
fn keep(bits: &mut Vec<u32>, wanted: impl Fn(u32) -> bool) {
    let mut kept = 0;
    for index in 0..bits.len() {
        let bit = bits[index];
        bits[kept] = bit;
        kept += usize::from(wanted(bit));
    }
    bits.truncate(kept);
}
