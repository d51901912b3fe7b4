//! The guide that takes the greatest of several sets of tiles' own distances.

use std::collections::HashSet;
use std::sync::Arc;

use fifteen_machine::cache::Table;
use fifteen_machine::prefetch::prefetch;
use fifteen_machine::{Error, Kernel};
use fifteen_shared::{FixedSet, MAX_CELLS, Metric, lehmer};

use super::batch::{Bounds, NodeBatch};
use super::checker::Checker;
use super::distances::Distances;
use super::graph::{Graph, State};
use super::guide::Guide;
use super::vectors::{Bytes, LISTS_AT_ONCE, Numeral, Simd, halves, vectorized};
use super::view::View;

/// How the states at one station are looked up in one table, through one view.
#[derive(Clone, Copy, Default)]
struct Reading {
    bytes: Bytes,
    places: Bytes,
    first_entry: u32,
}

impl Reading {
    fn new(graph: &Graph, station: usize, view: &View, table: &Distances) -> Self {
        let (seen_as, places) = view.places(graph, station);
        let first_entry = seen_as as u64 * lehmer::arrangements(table.places(), table.tiles.len());
        Self { bytes: view.bytes(graph, &table.tiles), places, first_entry: first_entry as u32 }
    }

    /// The places of the table's tiles.
    #[inline(always)]
    fn list(&self, simd: impl Simd, state: State) -> u64 {
        halves(simd.shuffle(self.places, simd.shuffle(state.0, self.bytes)))[0]
    }
}

/// One of a node's bounds: its table, and each station's reading with an even and with an odd number of steps left.
struct Gauge {
    table: Arc<Table>,
    numeral: Numeral,
    readings: [[Reading; MAX_CELLS]; 2],
}

/// A node's bound is never less than its table's entry, and is the entry itself wherever that could rule it out.
pub(crate) struct Greatest {
    kernel: Kernel,
    gauges: Vec<Gauge>,
}

impl Greatest {
    /// Reads each table through every view that it has.
    ///
    /// The steps left say whether a path ends in the goal's row or in its column. Any member of that class will do
    /// as the goal, and each that has the blank on a like cell gives further views.
    pub(super) fn through_every_view(graph: &Graph, tables: &[Distances], checker: &Checker) -> Result<Self, Error> {
        let goal = graph.puzzle.goal();
        let mut gauges = Vec::new();
        for table in tables {
            let views = [false, true].map(|ends_in_column| {
                let along = goal.neighbours().filter(|(slide, _)| slide.direction.is_horizontal() != ends_in_column);
                let goals =
                    [goal].into_iter().chain(along.map(|(_, member)| member).filter(|_| graph.metric != Metric::Stm));
                distinct(goals.flat_map(|goal| View::all(goal, table.puzzle)), graph, table)
            });
            let content = table.load(checker)?;
            for index in 0..views[0].len().max(views[1].len()) {
                let view = |ends_in_column: bool| {
                    let views = &views[usize::from(ends_in_column)];
                    views[index % views.len()]
                };
                gauges.push(Gauge::new(graph, table, content.clone(), view));
            }
        }
        gauges.truncate(size_of::<Bounds>());
        Ok(Self { kernel: checker.resources.kernel, gauges })
    }

    /// Reads one table of the graph's own puzzle, for its own tiles only.
    pub fn directly(graph: &Graph, table: &Distances, checker: &Checker) -> Result<Self, Error> {
        let content = table.load(checker)?;
        let identity = View::all(graph.puzzle.goal(), graph.puzzle).take(1);
        let gauges = identity.map(|view| Gauge::new(graph, table, content.clone(), |_| view)).collect();
        Ok(Self { kernel: checker.resources.kernel, gauges })
    }
}

/// The views that show the table different tiles.
fn distinct(views: impl Iterator<Item = View>, graph: &Graph, table: &Distances) -> Vec<View> {
    let mut shown = HashSet::new();
    let tiles = |view: &View| FixedSet::of(&view.bytes(graph, &table.tiles)[..table.tiles.len()]);
    views.filter(|view| shown.insert(tiles(view))).collect()
}

impl Gauge {
    fn new(graph: &Graph, table: &Distances, content: Arc<Table>, view_for_ending: impl Fn(bool) -> View) -> Self {
        let readings = [false, true].map(|is_odd| {
            std::array::from_fn(|at| match graph.stations.get(at) {
                Some(station) => Reading::new(graph, at, &view_for_ending(station.is_column != is_odd), table),
                None => Reading::default(),
            })
        });
        Self { table: content, numeral: Numeral::lehmer(table.places(), table.tiles.len()), readings }
    }

    #[inline(always)]
    fn read(&self, simd: impl Simd, state: State, remaining: u8) -> u8 {
        let reading = &self.readings[usize::from(remaining % 2)][state.station()];
        let mut numbers = [[reading.list(simd, state); LISTS_AT_ONCE]];
        simd.number(&mut numbers, &self.numeral);
        self.table.content()[reading.first_entry as usize + numbers[0][0] as usize]
    }

    #[inline(always)]
    fn sift(&self, simd: impl Simd, bound: usize, batch: &mut NodeBatch, remaining: u8) {
        let (table, readings) = (self.table.content(), &self.readings[usize::from(remaining % 2)]);
        let NodeBatch { nodes, alive, numbers, offsets, .. } = batch;
        // A step adds at most one, so a node with room for that needs no read.
        let doubtful = alive.filter(|_, index| {
            nodes[index].bounds[bound] = nodes[index].bounds[bound].wrapping_add(1);
            nodes[index].bounds[bound] > remaining
        });
        doubtful.for_each(
            #[inline(always)]
            |rank, index| {
                let reading = &readings[nodes[index].state.station()];
                (offsets[rank], numbers[rank]) = (reading.first_entry, reading.list(simd, nodes[index].state));
            },
        );
        let count = doubtful.count();
        numbers.number(simd, count, &self.numeral);
        for rank in 0..count {
            numbers[rank] += u64::from(offsets[rank]);
            prefetch(&table[numbers[rank] as usize]);
        }
        alive.remove(doubtful.filter(|rank, index| {
            nodes[index].bounds[bound] = table[numbers[rank] as usize];
            nodes[index].bounds[bound] > remaining
        }));
    }
}

impl Guide for Greatest {
    fn bounds(&self, state: State, remaining: u8) -> Bounds {
        let mut bounds = Bounds::default();
        for (bound, gauge) in bounds.iter_mut().zip(&self.gauges) {
            *bound = vectorized!(self.kernel, |simd| gauge.read(simd, state, remaining));
        }
        bounds
    }

    fn estimate(&self, bounds: Bounds) -> u8 {
        bounds.into_iter().max().unwrap_or(0)
    }

    fn sift(&self, batch: &mut NodeBatch, remaining: u8) {
        for (bound, gauge) in self.gauges.iter().enumerate() {
            vectorized!(self.kernel, |simd| gauge.sift(simd, bound % size_of::<Bounds>(), batch, remaining));
        }
    }
}
