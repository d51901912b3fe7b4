//! The STM guide: the sum of additive tables, for the position and for its mirror image.

use std::ops::{BitOr, BitXor};
use std::sync::Arc;

use fifteen_machine::cache::Table;
use fifteen_machine::prefetch::prefetch;
use fifteen_machine::{Error, Kernel};
use fifteen_shared::{MAX_CELLS, lehmer};

use super::additive::{Additive, SetNumbers};
use super::batch::{Bounds, Node, NodeBatch};
use super::checker::Checker;
use super::graph::{Graph, State};
use super::guide::Guide;
use super::vectors::{Bytes, LIST, LISTS_AT_ONCE, NOTHING, Numeral, Simd, each, halves, vectorized};
use super::view::View;

const MOST_VIEWS: usize = 2;
const MOST_TERMS: usize = size_of::<Bounds>() / MOST_VIEWS;

const ONE_IN_EACH_BYTE: u64 = u64::MAX / 0xff;
const ONE_IN_EACH_NIBBLE: u64 = u64::MAX / 0xf;

/// The bit of each of the first eight cells.
const CELL_BITS: Bytes = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
/// Makes the second copy of a list ask for the bits of the last eight cells.
const OTHER_EIGHT: Bytes = [0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 8, 8, 8];

/// One table's tiles.
struct Term {
    table: Arc<Table>,
    sets: SetNumbers,
    orders: usize,
    /// `NOTHING` past the last tile, in each half.
    padding: Bytes,
}

/// How one view shares the tiles out.
struct Partition {
    /// The cell of each place, at each station.
    cells: [Bytes; MAX_CELLS],
    /// The bytes of each term's tiles, twice over.
    bytes: [Bytes; MOST_TERMS],
    /// The term of the tile in each nibble of a packed state.
    term_of_nibble: [u8; MAX_CELLS],
}

/// A node's bounds are each term's entry, view by view.
pub(super) struct Sum {
    kernel: Kernel,
    numeral: Numeral,
    spare_nibbles: u64,
    terms: Vec<Term>,
    partitions: Vec<Partition>,
}

impl Sum {
    /// `tables` share all the tiles out between them.
    pub fn new(graph: &Graph, tables: &[Additive], checker: &Checker) -> Result<Self, Error> {
        let term = |additive: &Additive| {
            let tiles = additive.tiles.len();
            Ok(Term {
                table: additive.load(checker)?,
                sets: SetNumbers::new(tiles),
                orders: lehmer::factorial(tiles) as usize,
                padding: std::array::from_fn(|at| if at % LIST < tiles { 0 } else { NOTHING }),
            })
        };
        let views = View::all(graph.puzzle.goal(), tables[0].puzzle).take(MOST_VIEWS);
        Ok(Self {
            kernel: checker.resources.kernel,
            numeral: Numeral::order(),
            spare_nibbles: State(graph.spare_bytes).packed(),
            terms: tables.iter().map(term).collect::<Result<_, Error>>()?,
            partitions: views.map(|view| Partition::new(graph, &view, tables)).collect(),
        })
    }

    /// The first entry for the cells that a term's tiles cover, and the list whose order picks one from there.
    #[inline(always)]
    fn locate(&self, simd: impl Simd, partition: &Partition, term: usize, state: State) -> (usize, u64) {
        let Term { sets, orders, padding, .. } = &self.terms[term];
        let places = simd.shuffle(state.0, partition.bytes[term % MOST_TERMS]);
        let cells = each(simd.shuffle(partition.cells[state.station()], places), *padding, u8::bitor);
        let [low, high] = halves(simd.shuffle(CELL_BITS, each(cells, OTHER_EIGHT, u8::bitxor)));
        (sets.of([sum_of_bytes(low), sum_of_bytes(high)]) * orders, halves(cells)[0] & !(ONE_IN_EACH_BYTE << 7))
    }

    #[inline(always)]
    fn read(&self, simd: impl Simd, partition: &Partition, term: usize, state: State) -> u8 {
        let (first, list) = self.locate(simd, partition, term, state);
        let mut numbers = [[list; LISTS_AT_ONCE]];
        simd.number(&mut numbers, &self.numeral);
        self.terms[term].table.content()[first + numbers[0][0] as usize]
    }

    /// The nibble of the tile that has just moved, onto the cell that the blank came from.
    #[inline(always)]
    fn moved_nibble(&self, node: &Node) -> usize {
        let place = node.came_from - u8::from(usize::from(node.came_from) > node.state.station());
        let differences = (node.state.packed() | self.spare_nibbles) ^ (ONE_IN_EACH_NIBBLE * u64::from(place));
        let lowest_zero = differences.wrapping_sub(ONE_IN_EACH_NIBBLE) & !differences & ONE_IN_EACH_NIBBLE << 3;
        lowest_zero.trailing_zeros() as usize / 4 % MAX_CELLS
    }

    /// A step moves one tile, so only that tile's term is read again.
    #[inline(always)]
    fn sift_view(&self, simd: impl Simd, view: usize, batch: &mut NodeBatch, remaining: u8) {
        let partition = &self.partitions[view];
        let tables: [&[u8]; MOST_TERMS] =
            std::array::from_fn(|term| self.terms[term % self.terms.len()].table.content());
        let NodeBatch { nodes, alive, numbers, offsets, bytes: terms } = batch;
        alive.for_each(|rank, index| terms[rank] = partition.term_of_nibble[self.moved_nibble(&nodes[index])]);
        alive.for_each(
            #[inline(always)]
            |rank, index| {
                let (first, list) = self.locate(simd, partition, terms[rank].into(), nodes[index].state);
                (offsets[rank], numbers[rank]) = (first as u32, list);
            },
        );
        let count = alive.count();
        numbers.number(simd, count, &self.numeral);
        for rank in 0..count {
            numbers[rank] += u64::from(offsets[rank]);
            prefetch(&tables[usize::from(terms[rank]) % MOST_TERMS][numbers[rank] as usize]);
        }
        *alive = alive.filter(|rank, index| {
            let term = usize::from(terms[rank]) % MOST_TERMS;
            let (entry, shift) = (tables[term][numbers[rank] as usize], (view % MOST_VIEWS * MOST_TERMS + term) * 8);
            let others = u64::from_le_bytes(nodes[index].bounds) & !(0xff << shift);
            nodes[index].bounds = (others | u64::from(entry) << shift).to_le_bytes();
            total(nodes[index].bounds, view) <= remaining
        });
    }
}

impl Partition {
    fn new(graph: &Graph, view: &View, tables: &[Additive]) -> Self {
        let mut partition = Self {
            cells: std::array::from_fn(|station| view.cells(graph, station % graph.stations.len())),
            bytes: Default::default(),
            term_of_nibble: [0; MAX_CELLS],
        };
        for (term, Additive { tiles, .. }) in tables.iter().enumerate() {
            let bytes = view.bytes(graph, tiles);
            partition.bytes[term] = std::array::from_fn(|at| bytes[at % LIST]);
            for byte in bytes[..tiles.len()].iter().map(|&byte| usize::from(byte)) {
                partition.term_of_nibble[byte % LIST * 2 + byte / LIST] = term as u8;
            }
        }
        partition
    }
}

#[inline(always)]
fn total(bounds: Bounds, view: usize) -> u8 {
    sum_of_bytes(u64::from((u64::from_le_bytes(bounds) >> (view % MOST_VIEWS * MOST_TERMS * 8)) as u32))
}

/// The sum must fit a byte.
#[inline(always)]
fn sum_of_bytes(bytes: u64) -> u8 {
    (bytes.wrapping_mul(ONE_IN_EACH_BYTE) >> (u64::BITS - u8::BITS)) as u8
}

impl Guide for Sum {
    fn bounds(&self, state: State, _remaining: u8) -> Bounds {
        let mut bounds = Bounds::default();
        for (partition, bounds) in self.partitions.iter().zip(bounds.chunks_mut(MOST_TERMS)) {
            for (term, bound) in bounds.iter_mut().enumerate().take(self.terms.len()) {
                *bound = vectorized!(self.kernel, |simd| self.read(simd, partition, term, state));
            }
        }
        bounds
    }

    fn estimate(&self, bounds: Bounds) -> u8 {
        (0..MOST_VIEWS).map(|view| total(bounds, view)).max().unwrap_or(0)
    }

    fn sift(&self, batch: &mut NodeBatch, remaining: u8) {
        for view in 0..self.partitions.len() {
            vectorized!(self.kernel, |simd| self.sift_view(simd, view, batch, remaining));
        }
    }
}
