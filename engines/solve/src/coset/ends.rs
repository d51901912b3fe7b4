//! The last part of every path: all the states at one distance from the goal, listed by where the key tiles are.
//!
//! The content is a header (the distance, and the number of slots), a hash table from a key to its list, and the
//! lists. A list is a count and then three bytes for each state: the *ranks* of six loose tiles among the loose
//! tiles' places, two to a byte. Parity settles the other two.

use std::sync::Arc;

use fifteen_machine::cache::Table;
use fifteen_machine::prefetch::prefetch;
use fifteen_machine::{Error, Kernel, Pages};
use fifteen_shared::{MAX_CELLS, Metric};
use rayon::prelude::*;

use super::split::{LOOSE, RANK_BITS};
use crate::checker::Checker;
use crate::demand::{Demand, table_name};
use crate::graph::{Graph, State};
use crate::seen::SCRAMBLER;
use crate::vectors::{halves, vectorized};

pub(super) type Entry = [u8; 3];

type Header = [u64; 2];
/// A key, and the offset of its list in the content; zeros, if the slot is empty.
type Slot = [u32; 2];
/// A list holds at most 8!/2 states.
type Count = u16;

/// For each state that a table may hold: the most bytes in the table, the bytes that the last three shells take
/// while it is built, and the time that takes in generated nodes.
const BYTES_PER_STATE: u64 = 6;
const SCRATCH_BYTES_PER_STATE: u64 = 14;
const EFFORT_PER_STATE: u64 = 4;

/// The recipe for a table: the last shell that has at most about `most_states` states.
pub(super) struct EndsPlan {
    pub graph: Arc<Graph>,
    pub most_states: u64,
}

impl EndsPlan {
    pub fn demand(&self) -> Demand {
        // HMM walks the same graph as MTM.
        let metric = if self.graph.metric == Metric::Stm { Metric::Stm } else { Metric::Mtm };
        Demand {
            name: table_name(
                &format!("ends{}", self.most_states),
                self.graph.puzzle,
                metric,
                &self.graph.tiles[LOOSE..],
            ),
            bytes: self.most_states * BYTES_PER_STATE,
            scratch_bytes: self.most_states * SCRATCH_BYTES_PER_STATE,
            effort: self.most_states * EFFORT_PER_STATE,
            holds_offsets: true,
        }
    }

    pub fn load(&self, checker: &Checker) -> Result<Ends, Error> {
        Ok(Ends(checker.load(&self.demand(), || self.build(checker.resources.kernel))?))
    }

    fn build(&self, kernel: Kernel) -> Result<Pages, Error> {
        let (mut shell, mut older) = (Shell::of_goals(&self.graph), Shell::empty(&self.graph));
        let (mut distance, mut last_growth) = (0, 1.0);
        loop {
            // Odd and even shells grow at different rates on an oblong board.
            let growth = shell.states() as f64 / older.states().max(1) as f64;
            let expected = |now: usize| (now as f64 * growth.max(last_growth)) as u64;
            let fits =
                expected(shell.states()) <= self.most_states && expected(shell.table_bytes()) <= self.demand().bytes;
            if !fits || shell.states() < older.states() {
                drop(older);
                return shell.table(distance);
            }
            older = shell.next(&older, &self.graph, kernel);
            std::mem::swap(&mut shell, &mut older);
            (distance, last_growth) = (distance + 1, growth);
        }
    }
}

pub(super) struct Ends(Arc<Table>);

impl Ends {
    /// The table of the goal itself.
    pub fn at_goal(graph: &Graph, checker: &Checker) -> Result<Self, Error> {
        Ok(Self(checker.adopt(Table::in_memory("goal", Shell::of_goals(graph).table(0)?))))
    }

    pub fn distance(&self) -> u8 {
        self.header()[0] as u8
    }

    fn header(&self) -> Header {
        bytemuck::pod_read_unaligned(&self.0.content()[..size_of::<Header>()])
    }

    pub fn reader(&self) -> Reader<'_> {
        let content = self.0.content();
        let slots = &content[size_of::<Header>()..][..self.header()[1] as usize * size_of::<Slot>()];
        Reader { content, slots: bytemuck::cast_slice(slots) }
    }
}

/// Finds a state's list in three calls, each of which asks memory for what the next one needs.
pub(super) struct Reader<'a> {
    content: &'a [u8],
    slots: &'a [Slot],
}

impl Reader<'_> {
    #[inline(always)]
    pub fn expect(&self, state: State) {
        prefetch(&self.slots[home(key(sortable(state)), self.slots.len())]);
    }

    /// Where the list is; zero, if no state at this distance has the same key.
    #[inline(always)]
    pub fn find(&self, state: State) -> u32 {
        let offset = self.slots[slot_of(key(sortable(state)), self.slots)][1];
        prefetch(&self.content[offset as usize]);
        offset
    }

    #[inline(always)]
    pub fn list(&self, offset: u32) -> &[Entry] {
        let (count, entries) = self.content[offset as usize..].split_at(size_of::<Count>());
        &entries.as_chunks().0[..bytemuck::pod_read_unaligned::<Count>(count).into()]
    }
}

#[inline(always)]
fn home(key: u32, slots: usize) -> usize {
    (((u64::from(key).wrapping_mul(SCRAMBLER) >> u32::BITS) * slots as u64) >> u32::BITS) as usize
}

/// The slot that holds a key, or the empty one that would.
#[inline(always)]
fn slot_of(key: u32, slots: &[Slot]) -> usize {
    let mut at = home(key, slots.len());
    while slots[at][0] != key && slots[at][1] != 0 {
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
    at
}

/// A state in one word, with the station and the key tiles in the top half.
#[inline(always)]
fn sortable(state: State) -> u64 {
    let [loose, key] = halves(state.0).map(|bytes| u64::from((bytes | bytes >> (u32::BITS - 4)) as u32));
    key << u32::BITS | loose
}

#[inline(always)]
fn state_of(sortable: u64) -> State {
    const LOW_NIBBLES: u32 = 0x0f0f_0f0f;
    let [loose, key] = [sortable as u32, key(sortable)];
    State(bytemuck::cast([loose, loose >> 4, key, key >> 4].map(|nibbles| (nibbles & LOW_NIBBLES).to_le())))
}

#[inline(always)]
fn key(sortable: u64) -> u32 {
    (sortable >> u32::BITS) as u32
}

/// The states at one distance, sorted, station by station.
struct Shell(Vec<Vec<u64>>);

impl Shell {
    fn empty(graph: &Graph) -> Self {
        Self(vec![Vec::new(); graph.stations.len()])
    }

    fn of_goals(graph: &Graph) -> Self {
        let mut shell = Self::empty(graph);
        graph.goals().into_iter().for_each(|goal| shell.0[goal.station()].push(sortable(goal)));
        shell
    }

    fn states(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    fn lists(&self) -> impl Iterator<Item = &[u64]> {
        self.0.iter().flat_map(|states| states.chunk_by(|&one, &next| key(one) == key(next)))
    }

    /// A third of the slots stay empty, so that a search for a key soon ends.
    fn slots(lists: usize) -> usize {
        lists + lists / 2 + 1
    }

    fn table_bytes(&self) -> usize {
        let lists = self.lists().count();
        size_of::<Header>()
            + Self::slots(lists) * size_of::<Slot>()
            + lists * size_of::<Count>()
            + self.states() * size_of::<Entry>()
    }

    fn next(&self, older: &Self, graph: &Graph, kernel: Kernel) -> Self {
        let at_station = |to: usize| {
            let arrivals = || {
                let from_each = graph.stations.iter().zip(&self.0);
                from_each.filter_map(|(from, states)| Some((from.steps.iter().find(|step| step.to() == to)?, states)))
            };
            let mut next = Vec::with_capacity(arrivals().map(|(_, states)| states.len()).sum());
            for (step, states) in arrivals() {
                vectorized!(kernel, |simd| {
                    for &state in states {
                        next.push(sortable(graph.after(simd, state_of(state), step)));
                    }
                });
            }
            next.par_sort_unstable();
            next.dedup();
            for mut known in [&self.0[to][..], &older.0[to][..]] {
                next.retain(|state| {
                    known = &known[known.iter().take_while(|&less| less < state).count()..];
                    known.first() != Some(state)
                });
            }
            next.shrink_to_fit();
            next
        };
        Self((0..graph.stations.len()).map(at_station).collect())
    }

    fn table(&self, distance: u8) -> Result<Pages, Error> {
        let slots = Self::slots(self.lists().count());
        let mut offset = size_of::<Header>() + slots * size_of::<Slot>();
        let mut content = Pages::zeroed(self.table_bytes())?;
        let (front, mut rest) = content.split_at_mut(offset);
        let (header, slots) = front.split_at_mut(size_of::<Header>());
        let slots: &mut [Slot] = bytemuck::cast_slice_mut(slots);
        header.copy_from_slice(bytemuck::bytes_of::<Header>(&[distance.into(), slots.len() as u64]));
        let mut write = |bytes: &[u8]| {
            let (written, after) = std::mem::take(&mut rest).split_at_mut(bytes.len());
            written.copy_from_slice(bytes);
            rest = after;
        };
        for list in self.lists() {
            slots[slot_of(key(list[0]), slots)] = [key(list[0]), offset as u32];
            offset += size_of::<Count>() + list.len() * size_of::<Entry>();
            write(&(list.len() as Count).to_ne_bytes());
            let places = &state_of(list[0]).0[..LOOSE];
            let ranks: [u8; MAX_CELLS] =
                std::array::from_fn(|place| places.iter().filter(|&&less| usize::from(less) < place).count() as u8);
            for &state in list {
                let rank = |tile: usize| ranks[usize::from(state_of(state).0[tile]) % MAX_CELLS];
                write(&std::array::from_fn::<_, { size_of::<Entry>() }, _>(|pair| {
                    rank(2 * pair) | rank(2 * pair + 1) << RANK_BITS
                }));
            }
        }
        Ok(content)
    }
}
