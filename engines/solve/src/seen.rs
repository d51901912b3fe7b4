//! The states that a search has already taken up, so that it seldom expands one twice.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::prefetch::prefetch_for_later;
use fifteen_machine::{Error, Pages};

use super::batch::{Node, NodeBatch};
use super::graph::State;

/// Odd, so that multiplying by it is one to one.
pub(crate) const SCRAMBLER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A slot drops the hash's top byte to hold the steps left. With at least 256 slots its index holds that byte, so a
/// match is certain, never merely likely.
const FEWEST_SLOTS: u64 = 1 << 8;

/// About one generated node in this many is worth a slot.
const EFFORT_PER_SLOT: u64 = 4;

/// The memory for a [`Seen`], kept from one search to the next.
pub(super) struct SeenRoom {
    pages: Pages,
    used: usize,
}

impl SeenRoom {
    pub fn new(bytes: u64) -> Result<Self, Error> {
        let slots = 1 << (bytes / size_of::<u64>() as u64).max(FEWEST_SLOTS).ilog2();
        Ok(Self { pages: Pages::zeroed(slots * size_of::<u64>())?, used: 0 })
    }

    /// An empty table of a size to suit a search that will generate about `effort` nodes.
    pub fn emptied(&mut self, effort: u64) -> Seen<'_> {
        let most = (self.pages.len() / size_of::<u64>()) as u64;
        let slots = (effort / EFFORT_PER_SLOT).clamp(FEWEST_SLOTS, most).next_power_of_two() as usize;
        let bytes = slots * size_of::<u64>();
        self.pages[..bytes.min(self.used)].fill(0);
        self.used = self.used.max(bytes);
        Seen::in_slots(&self.pages.as_atomics()[..slots])
    }
}

/// A newer state takes an older one's slot, and threads may race; either costs only repeated work.
pub(super) struct Seen<'a> {
    slots: &'a [AtomicU64],
    index_shift: u32,
}

impl<'a> Seen<'a> {
    fn in_slots(slots: &'a [AtomicU64]) -> Self {
        Self { slots, index_shift: u64::BITS - slots.len().ilog2() }
    }

    /// Cuts an empty table into this many separate ones, or into fewer if it is small.
    pub fn split(self, parts: usize) -> impl Iterator<Item = Self> {
        let slots = (self.slots.len() / parts.next_power_of_two()).max(FEWEST_SLOTS as usize);
        self.slots.chunks(slots).take(parts).map(Self::in_slots)
    }

    /// Hashes the batch's living nodes, and starts to fetch their slots.
    pub fn expect(&self, batch: &mut NodeBatch) {
        let NodeBatch { nodes, alive, numbers: hashes, .. } = batch;
        alive.for_each(|rank, index| {
            hashes[rank] = hash(nodes[index].state);
            prefetch_for_later(std::ptr::from_ref(self.slot(hashes[rank])).addr());
        });
    }

    /// Notes the nodes that were [expected](Self::expect) and adds them to `ply`, but for those seen with at least as many
    /// steps left.
    pub fn add_new(&self, batch: &NodeBatch, remaining: u8, ply: &mut Vec<Node>) {
        let NodeBatch { nodes, alive, numbers: hashes, .. } = batch;
        let new = alive.filter(|rank, _| {
            let slot = self.slot(hashes[rank]);
            let (old, new) = (slot.load(Relaxed), hashes[rank] << u8::BITS | (u64::from(remaining) + 1));
            let is_new = (old >> u8::BITS != new >> u8::BITS) | (old < new);
            slot.store(std::hint::select_unpredictable(is_new, new, old), Relaxed);
            is_new
        });
        new.for_each(|_, index| ply.push(nodes[index]));
    }

    #[inline(always)]
    fn slot(&self, hash: u64) -> &AtomicU64 {
        &self.slots[(hash >> self.index_shift) as usize]
    }
}

#[inline(always)]
fn hash(state: State) -> u64 {
    let packed = state.packed();
    (packed ^ packed >> 32).wrapping_mul(SCRAMBLER)
}
