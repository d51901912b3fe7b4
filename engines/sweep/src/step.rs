//! One step of the search for one block: the union of its sources, each seen through its move.
//!
//! Matrices go through the kernels. Lists are moved an entry at a time, and a list of holes bounds the result, so
//! that the levels near the goal and near the end cost far less than those between.

use twox_hash::XxHash3_64;

use super::block::{self, Bit, Block, Form, Matrix, Row};
use super::block_ops::BlockOps;
use super::few::Few;
use super::kernel::{Against, Merged, Prefetcher, Rooms, Sum, Union, View, WINDOW_BYTES, prefetch_start};
use super::shuffle::Route;
use crate::plan::Crossing;
use crate::plan::shape::ROW_BYTES;

/// Up to this many bits, sorting them is quicker than finding them in a matrix.
const SORT_LIMIT: u32 = 24;

/// Up to this many entries, touching a matrix at each is quicker than passing over all of it.
const FEW_ENTRIES: u32 = 160;

/// A source block that is not empty, and how it lies against the target.
#[derive(Debug, Clone, Copy)]
pub struct Edge<'a> {
    pub source: Block<'a>,
    pub crossing: Crossing,
    /// How many times the positions that it shares with the target's old version count: 0, 1 or 2.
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

    /// The edges whose overlap with the old version takes more than their numbers of members to find.
    fn counted(&self) -> impl Iterator<Item = &Edge<'_>> + Clone {
        let is_open = !matches!(self.old.form, Form::Empty | Form::Full);
        self.edges.iter().filter(move |edge| is_open && edge.weight > 0 && edge.source.form != Form::Full)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Built {
    pub members: u32,
    pub rows: usize,
    /// Of the stored rows; zero if there are none.
    pub checksum: u64,
}

pub fn checksum(bytes: &[u8]) -> u64 {
    if bytes.is_empty() { 0 } else { XxHash3_64::oneshot(bytes) }
}

/// A stepper's memory, between two tasks.
pub struct Bench {
    adder: Adder,
    /// A list, spread out to be probed. It is empty between uses.
    marks: Box<Matrix>,
    /// A matrix, unpacked to be probed.
    unpacked: Box<Matrix>,
}

/// What the union of a block's sources is made in.
struct Adder {
    /// The lists so far. It is empty between blocks.
    sum: Box<Sum>,
    rooms: Box<Rooms>,
    bits: Vec<Bit>,
    ahead: Prefetcher,
}

/// A set that sources are counted against, and the number of its members.
type Reference<'a> = Option<(Against<'a>, u32)>;

/// One thread's working space.
pub struct Stepper<'a> {
    ops: &'a BlockOps,
    bench: Bench,
}

impl<'a> Stepper<'a> {
    pub fn new(ops: &'a BlockOps) -> Self {
        let spare = ops.benches.lock().pop();
        let bench = spare.unwrap_or_else(|| {
            let (sum, rooms) = (bytemuck::zeroed_box(), bytemuck::zeroed_box());
            let adder = Adder { sum, rooms, bits: Vec::new(), ahead: Prefetcher::default() };
            Bench { adder, marks: Matrix::empty(), unpacked: Matrix::empty() }
        });
        Self { ops, bench }
    }

    /// Leaves its matrices to the next stepper. One that has panicked never comes here, since they may not be empty.
    pub fn finish(mut self) {
        self.bench.adder.ahead = Prefetcher::default();
        self.ops.benches.lock().push(self.bench);
    }

    /// Has the matrices that `next` will read fetched during the coming step, and the start of its lists now.
    pub fn look_ahead(&mut self, next: &Inputs) {
        let ahead = &mut self.bench.adder.ahead;
        ahead.finish();
        let mut fetch =
            |block: &Block| if block.is_list() { prefetch_start(block.bytes()) } else { ahead.add(block.bytes()) };
        if next.is_summed() {
            next.edges.iter().for_each(|edge| fetch(&edge.source));
        } else {
            let lists = next.edges.iter().filter(|edge| edge.source.is_list());
            lists.chain(next.counted().filter(|edge| !edge.source.is_list())).for_each(|edge| fetch(&edge.source));
        }
        if next.counted().next().is_some() {
            fetch(&next.old);
        }
    }

    /// Builds a block at the start of `out`, which has room for any. Also returns its weighted overlap.
    pub fn step(&mut self, inputs: &Inputs, out: &mut [Row]) -> (Built, u64) {
        let (ops, Inputs { old, edges }, Bench { adder, marks, unpacked }) = (self.ops, inputs, &mut self.bench);
        let is_marked = old.is_list() && inputs.counted().next().is_some();
        let reference = if is_marked {
            paint(ops, *old, ops.shuffles.in_place(), marks);
            Some((Against::Matrix(marks), old.entries(&ops.shape)))
        } else if inputs.counted().any(|edge| edge.source.is_list()) {
            ops.expand(*old, unpacked);
            Some((Against::Matrix(unpacked), old.members))
        } else {
            inputs.counted().next().map(|_| (Against::Packed(old.onwards), old.members))
        };
        let (summed, common) = if inputs.is_summed() {
            let (built, common) = adder.add_up(ops, edges, reference, out);
            (Some(built), common)
        } else {
            (None, adder.common(ops, inputs.counted(), reference))
        };
        if is_marked {
            erase(ops, *old, ops.shuffles.in_place(), marks);
        }
        let weighted = |edge: &Edge, members: u32| u64::from(edge.weight) * u64::from(members);
        let is_plain = |edge: &&Edge| old.form == Form::Full || edge.source.form == Form::Full;
        let plain = edges.iter().filter(is_plain).map(|edge| weighted(edge, old.members.min(edge.source.members)));
        let counted = match old.form {
            Form::Holes => inputs.counted().map(|edge| weighted(edge, edge.source.members)).sum::<u64>() - common,
            _ => common,
        };
        let built = match summed {
            Some(built) => built,
            None if inputs.has(Form::Full) => Built { members: ops.shape.capacity, ..Built::default() },
            None => self.common_holes(edges, out),
        };
        (built, plain.sum::<u64>() + counted)
    }

    /// The block whose members `draw` sets in an empty matrix.
    pub fn seed(&mut self, draw: impl FnOnce(&mut Matrix), out: &mut [Row]) -> Built {
        draw(&mut self.bench.adder.sum.matrix);
        self.bench.adder.store(self.ops, &[], true, None, out).0
    }

    /// The members of a matrix whose neighbour along an edge is in its source, times the edge's weight.
    pub fn overlap(&mut self, matrix: &Matrix, members: u32, edge: &Edge) -> u64 {
        self.bench.adder.common(self.ops, [edge].into_iter(), Some((Against::Matrix(matrix), members)))
    }

    /// The block whose holes are those that every source has.
    fn common_holes(&mut self, edges: &[Edge], out: &mut [Row]) -> Built {
        let (ops, Bench { adder, marks, unpacked }) = (self.ops, &mut self.bench);
        let BlockOps { shape, shuffles, .. } = ops;
        // The fullest come first, since they leave the fewest holes for the others to be asked about.
        let mut edges: Few<&Edge> = edges.iter().collect();
        edges.sort_unstable_by_key(|edge| std::cmp::Reverse(edge.source.members));
        adder.bits.clear();
        edges[0].source.for_each_listed(shape, shuffles.to_target(edges[0].crossing), |bit| adder.bits.push(bit));
        for &&Edge { source, crossing, .. } in &edges[1..] {
            if adder.bits.is_empty() {
                break;
            } else if source.is_list() {
                let route = shuffles.to_target(crossing);
                paint(ops, source, route, marks);
                keep(&mut adder.bits, |bit| marks.has(bit) == (source.form == Form::Holes));
                erase(ops, source, route, marks);
            } else {
                let route = shuffles.to_source(crossing);
                ops.expand(source, unpacked);
                keep(&mut adder.bits, |bit| !unpacked.has(route.bit(bit.spot(shape))));
            }
        }
        if adder.bits.len() <= SORT_LIMIT as usize {
            return adder.list_bits(ops, Form::Holes, out);
        }
        adder.bits.iter().for_each(|&bit| _ = adder.sum.add(bit));
        adder.list_sum(ops, Form::Holes, out)
    }
}

impl Adder {
    /// The union of sources that are matrices or lists of members, and their weighted members in the reference.
    fn add_up(&mut self, ops: &BlockOps, edges: &[Edge], reference: Reference, out: &mut [Row]) -> (Built, u64) {
        let BlockOps { shape, shuffles, .. } = ops;
        let lists = edges.iter().filter(|edge| edge.source.is_list());
        if edges.iter().map(|edge| edge.source.members).sum::<u32>() <= SORT_LIMIT.min(shape.list_limit()) {
            self.bits.clear();
            for edge in lists.clone() {
                edge.source.for_each_listed(shape, shuffles.to_target(edge.crossing), |bit| self.bits.push(bit));
            }
            return (self.list_bits(ops, Form::Members, out), self.common(ops, lists, reference));
        }
        let (mut members, mut common) = (0, 0);
        for edge in lists {
            let route = shuffles.to_target(edge.crossing);
            let (added, hits) = match reference {
                Some((Against::Matrix(matrix), _)) if edge.weight > 0 => {
                    add_list(ops, edge.source, route, &mut self.sum, |bit| matrix.has(bit))
                }
                _ => add_list(ops, edge.source, route, &mut self.sum, |_| false),
            };
            members += added;
            common += u64::from(edge.weight) * u64::from(hits);
        }
        let views = views(ops, edges.iter());
        if views.is_empty() && members <= shape.list_limit() {
            return (self.list_sum(ops, Form::Members, out), common);
        }
        let against = reference.map(|(against, _)| against).filter(|_| views.iter().any(|view| view.weight > 0));
        let (built, in_matrices) = self.store(ops, &views, members > 0, against, out);
        (built, common + in_matrices)
    }

    /// The weighted members of some sources in the reference, which is a matrix if any of them is a list.
    fn common<'e>(
        &mut self,
        ops: &'e BlockOps,
        edges: impl Iterator<Item = &'e Edge<'e>> + Clone,
        reference: Reference,
    ) -> u64 {
        let Some((against, size)) = reference else { return 0 };
        let (edges, mut common) = (edges.filter(|edge| edge.weight > 0), 0);
        for &Edge { source, crossing, weight } in edges.clone().filter(|edge| edge.source.form != Form::Dense) {
            let mut hits = 0;
            if let (Against::Matrix(matrix), true) = (against, source.is_list()) {
                let route = ops.shuffles.to_target(crossing);
                source.for_each_listed(&ops.shape, route, |bit| hits += u32::from(matrix.has(bit)));
            }
            common += u64::from(weight) * u64::from(if source.form == Form::Members { hits } else { size - hits });
        }
        let views = views(ops, edges);
        if !views.is_empty() {
            let union =
                Union { views: &views, turns: &ops.shuffles.turns, sum: None, against: Some(against), out: None };
            common += ops.kernels.merge(&ops.shape, union, &mut self.rooms, &mut self.ahead).common;
        }
        common
    }

    /// Stores the union of the views and the sum in the form that suits it, and empties the sum.
    fn store(
        &mut self,
        ops: &BlockOps,
        views: &[View],
        has_sum: bool,
        against: Option<Against>,
        out: &mut [Row],
    ) -> (Built, u64) {
        let BlockOps { shape, kernels, shuffles, .. } = ops;
        // It is packed as a matrix before its form is known, since it nearly always is one.
        let (sum, packed) = (has_sum.then_some(&mut self.sum.matrix), Some(bytemuck::cast_slice_mut(out)));
        let union = Union { views, turns: &shuffles.turns, sum, against, out: packed };
        let Merged { members, bytes, common } = kernels.merge(shape, union, &mut self.rooms, &mut self.ahead);
        if has_sum {
            self.sum.forget(shape);
        }
        let built = match Form::of(shape, members) {
            Form::Empty | Form::Full => Built { members, ..Built::default() },
            Form::Dense => close(members, bytes, out),
            form @ (Form::Members | Form::Holes) => {
                kernels.unpack(shape, bytemuck::cast_slice(out), &mut self.sum.matrix);
                self.sum.matrix.0[shape.matrix_bytes()..].iter_mut().take(WINDOW_BYTES).for_each(|byte| *byte = 0);
                if form == Form::Holes {
                    self.sum.matrix.bytes_mut(shape).iter_mut().for_each(|byte| *byte = !*byte);
                }
                self.sum.survey(shape);
                self.list_sum(ops, form, out)
            }
        };
        (built, common)
    }

    fn list_sum(&mut self, ops: &BlockOps, form: Form, out: &mut [Row]) -> Built {
        let entries = ops.kernels.drain(&ops.shape, &mut self.sum, bytemuck::cast_slice_mut(out));
        close_list(ops, form, entries, out)
    }

    fn list_bits(&mut self, ops: &BlockOps, form: Form, out: &mut [Row]) -> Built {
        let entries = block::write_list(&ops.shape, &mut self.bits, bytemuck::cast_slice_mut(out));
        close_list(ops, form, entries, out)
    }
}

/// The matrices among some sources.
fn views<'a>(ops: &'a BlockOps, edges: impl Iterator<Item = &'a Edge<'a>>) -> Few<View<'a>> {
    let view = |&Edge { source, crossing, weight }: &Edge<'a>| View {
        packed: source.onwards,
        route: ops.shuffles.to_source(crossing),
        is_straight: crossing == Crossing::IDENTITY,
        weight,
    };
    edges.filter(|edge| edge.source.form == Form::Dense).map(view).collect()
}

fn close_list(ops: &BlockOps, form: Form, entries: u32, out: &mut [Row]) -> Built {
    let members = if form == Form::Holes { ops.shape.capacity - entries } else { entries };
    close(members, if entries == 0 { 0 } else { ops.shape.list_bytes(entries) }, out)
}

/// Pads a block of this many bytes to whole rows.
fn close(members: u32, bytes: usize, out: &mut [Row]) -> Built {
    let rows = bytes.div_ceil(ROW_BYTES);
    let stored: &mut [u8] = bytemuck::cast_slice_mut(&mut out[..rows]);
    stored[bytes..].fill(0);
    Built { members, rows, checksum: checksum(stored) }
}

/// Adds a list to a sum. Returns how many of its bits are new there, and how many are hits.
#[inline(never)]
fn add_list(ops: &BlockOps, list: Block, route: Route, sum: &mut Sum, is_hit: impl Fn(Bit) -> bool) -> (u32, u32) {
    let (mut added, mut hits) = (0, 0);
    list.for_each_listed(&ops.shape, route, |bit| {
        hits += u32::from(is_hit(bit));
        added += u32::from(sum.add(bit));
    });
    (added, hits)
}

fn paint(ops: &BlockOps, list: Block, route: Route, matrix: &mut Matrix) {
    list.for_each_listed(&ops.shape, route, |bit| matrix.set(bit));
}

/// Empties a matrix that holds only this list.
fn erase(ops: &BlockOps, list: Block, route: Route, matrix: &mut Matrix) {
    if list.entries(&ops.shape) <= FEW_ENTRIES {
        list.for_each_listed(&ops.shape, route, |bit| matrix.0[bit.offset()] = 0);
    } else {
        matrix.bytes_mut(&ops.shape).fill(0);
    }
}

/// As `Vec::retain`, without a branch that the CPU cannot predict.
fn keep(bits: &mut Vec<Bit>, wanted: impl Fn(Bit) -> bool) {
    let mut kept = 0;
    for index in 0..bits.len() {
        let bit = bits[index];
        bits[kept] = bit;
        kept += usize::from(wanted(bit));
    }
    bits.truncate(kept);
}
