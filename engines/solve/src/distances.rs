//! A table of the steps that it takes to bring the blank and some tiles home, whatever becomes of the others.
//!
//! It has one byte for each station and each arrangement of the tiles' places, in the order of their Lehmer numbers.

use std::sync::Arc;

use fifteen_machine::cache::Table;
use fifteen_machine::{Error, Pages};
use fifteen_shared::{MAX_CELLS, Metric, Puzzle, Token, lehmer};
use rayon::prelude::*;

use super::checker::Checker;
use super::demand::{Demand, table_name};
use super::graph::{Graph, State};
use super::spread::{Blocks, Frontier, Marks, UNREACHED, for_each_entry, spread};

/// The last tiles vary within a block; with four, their places fit sixteen bits.
const INNER_TILES: usize = 4;

/// Building an entry costs about as much as generating this many nodes in a search.
const EFFORT_PER_ENTRY: f64 = 0.7;

#[derive(Debug, Clone)]
pub(crate) struct Distances {
    pub puzzle: Puzzle,
    metric: Metric,
    pub tiles: Vec<Token>,
}

impl Distances {
    pub fn new(puzzle: Puzzle, metric: Metric, tiles: &[Token]) -> Self {
        // HMM walks the same graph as MTM.
        Self { puzzle, metric: if metric == Metric::Stm { metric } else { Metric::Mtm }, tiles: tiles.to_vec() }
    }

    pub fn places(&self) -> usize {
        self.puzzle.board().cells() - 1
    }

    fn bytes(&self) -> u64 {
        let board = self.puzzle.board();
        let stations = if self.metric == Metric::Stm { board.cells() } else { (board.rows() + board.columns()).into() };
        stations as u64 * lehmer::arrangements(self.places(), self.tiles.len())
    }

    pub fn demand(&self) -> Demand {
        let bytes = self.bytes();
        Demand {
            name: table_name("tiles", self.puzzle, self.metric, &self.tiles),
            bytes,
            scratch_bytes: bytes / 4, // two frontiers, at a bit an entry
            effort: (bytes as f64 * EFFORT_PER_ENTRY) as u64,
            holds_offsets: false,
        }
    }

    pub fn load(&self, checker: &Checker) -> Result<Arc<Table>, Error> {
        checker.load(&self.demand(), || self.build())
    }

    fn build(&self) -> Result<Pages, Error> {
        let graph = Graph::new(self.puzzle, self.metric);
        let blocks = TileBlocks::new(&graph, self.tiles.len());
        let entries = blocks.entries();
        let seed = |goal: State| {
            let places: Vec<u8> = self.tiles.iter().map(|&tile| goal.0[usize::from(graph.byte_of(tile))]).collect();
            let index = lehmer::rank(&places, self.places()) as usize;
            (goal.station() * blocks.per_station + index / entries, index % entries)
        };
        let mut table = Pages::zeroed(self.bytes() as usize)?;
        table.fill(UNREACHED);
        spread(&blocks, &graph.goals().into_iter().map(seed).collect::<Vec<_>>(), |distance, frontier| {
            table.par_chunks_mut(entries).enumerate().for_each(|(block, bytes)| {
                for_each_entry(frontier.block(block).unwrap_or_default(), |entry| bytes[entry] = distance);
            });
        });
        Ok(table)
    }
}

/// A block is a station and the places of the outer tiles. The places that they leave are its *slots*.
struct TileBlocks<'a> {
    graph: &'a Graph,
    places: usize,
    outer: usize,
    per_station: usize,
    /// Each entry's inner tiles' slots, a nibble each.
    slots_of_entry: Vec<u16>,
    entry_of_slots: Vec<u16>,
    inner_nibbles: usize,
}

impl<'a> TileBlocks<'a> {
    fn new(graph: &'a Graph, tiles: usize) -> Self {
        let places = graph.board().cells() - 1;
        let inner = tiles.min(INNER_TILES);
        let (outer, slots) = (tiles - inner, places - (tiles - inner));
        let pack = |packed: u16, &slot: &u8| packed << 4 | u16::from(slot);
        let slots_of = |entry| lehmer::unrank(entry, inner, slots)[..inner].iter().rev().fold(0, pack);
        let slots_of_entry: Vec<u16> = (0..lehmer::arrangements(slots, inner)).map(slots_of).collect();
        let mut entry_of_slots = vec![0; 1 << (4 * INNER_TILES)];
        for (entry, &slots) in (0..).zip(&slots_of_entry) {
            entry_of_slots[usize::from(slots)] = entry;
        }
        let per_station = lehmer::arrangements(places, outer) as usize;
        Self {
            graph,
            places,
            outer,
            per_station,
            slots_of_entry,
            entry_of_slots,
            inner_nibbles: (1 << (4 * inner)) - 1,
        }
    }
}

impl Blocks for TileBlocks<'_> {
    fn count(&self) -> usize {
        self.graph.stations.len() * self.per_station
    }

    fn entries(&self) -> usize {
        self.slots_of_entry.len()
    }

    fn gather(&self, block: usize, frontier: &Frontier, marks: &mut Marks) {
        // The outer tiles' places, and then the slots' places.
        let own = lehmer::unrank((block % self.per_station) as u64, self.outer, self.places);
        for step in &self.graph.stations[block / self.per_station].steps {
            let moved = own.map(|place| step.0[usize::from(place)]);
            let (outer, slots) = moved[..self.places].split_at(self.outer);
            let source = step.to() * self.per_station + lehmer::rank(outer, self.places) as usize;
            let Some(source) = frontier.block(source) else { continue };
            let mut own_slot = [0; MAX_CELLS];
            for (slot, &place) in (0..).zip(slots) {
                own_slot[usize::from(place) - outer.iter().filter(|&&taken| taken < place).count()] = slot;
            }
            let by_pairs = own_slot.map(|high| own_slot.map(|low| high << 4 | low));
            let own_slots = by_pairs.as_flattened();
            marks.add(source, |entry| {
                let slots = self.slots_of_entry[entry].to_le_bytes().map(|pair| own_slots[usize::from(pair)]);
                self.entry_of_slots[usize::from(u16::from_le_bytes(slots)) & self.inner_nibbles].into()
            });
        }
    }
}
