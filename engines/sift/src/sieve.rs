//! Counting the different products of a leaf, each at its least depth.
//!
//! Products are made in order of depth. Each has a slot, by its hash, and the first to have a slot *holds* it. A holder
//! is new, since an equal product would have the same slot. Every other product is compared whole with its slot's
//! holder, and those that differ go round again with another hash. Nothing is probed, cleared or branched on.

use bytemuck::{Pod, Zeroable};
use fifteen_machine::{Error, Kernel, Pages, dispatch};

use crate::lanes::{self, BATCH, Lanes, leads_on};
use crate::products::Cutter;
use crate::shape::{LONG, SHORT};
use crate::walk::{Ground, Leaf, Run};

/// A product's index has 16 bits.
const PRODUCTS: usize = 1 << 16;

/// The most entries that a leaf can have.
pub(crate) const MOST_ENTRIES: usize = PRODUCTS - 2 * BATCH;

const MOST_SLOT_BITS: u32 = 18;

pub(crate) const SIEVE_BYTES: usize = size_of::<Arrays>().next_multiple_of(2 << 20);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arrays {
    keys: [u8; PRODUCTS * LONG],
    /// The index of each slot's holder.
    holders: [u16; 1 << MOST_SLOT_BITS],
    /// The slot of each product, or in later rounds of each that is left.
    slots: [u32; PRODUCTS],
    /// `index << 16 | holder` for each product that holds no slot, in order.
    displaced: [u32; PRODUCTS],
}

pub(crate) struct Sieve {
    arrays: Pages,
    cutter: Cutter,
    /// Each depth of the leaf, and where its products end.
    ends: Vec<(usize, usize)>,
}

impl Sieve {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { arrays: Pages::zeroed(SIEVE_BYTES)?, cutter: Cutter::default(), ends: Vec::new() })
    }

    /// Adds the number of the leaf's positions at each depth to `counts`.
    pub fn count(&mut self, kernel: Kernel, ground: &Ground, leaf: &Leaf, counts: &mut [u64]) {
        let shape = ground.shape;
        let open_tokens = shape.length() - leaf.cells.len();
        if open_tokens == 0 {
            return count_one_position(ground, leaf, counts);
        }
        dispatch!(kernel, |lanes| match (shape.entry_bytes, open_tokens) {
            (SHORT, _) => self.sift::<SHORT, SHORT>(lanes, ground, leaf.runs, counts),
            (_, ..=SHORT) => self.sift::<LONG, SHORT>(lanes, ground, leaf.runs, counts),
            _ => self.sift::<LONG, LONG>(lanes, ground, leaf.runs, counts),
        })
    }

    fn sift<const E: usize, const K: usize>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        runs: &[Run],
        counts: &mut [u64],
    ) {
        let Self { arrays, cutter, ends } = self;
        let Arrays { keys, holders, slots, displaced } = bytemuck::from_bytes_mut(&mut arrays[..size_of::<Arrays>()]);
        let keys: &mut [[u8; K]; PRODUCTS] = keys.as_chunks_mut().0.first_chunk_mut().expect("a key is at most long");
        ends.clear();
        lanes.enter(
            #[inline(always)]
            || {
                let alike = |run: &Run, next: &Run| run.depth() == next.depth();
                cutter.multiply::<E, K>(lanes, ground, (runs, alike), keys, |run, end| ends.push((run.depth(), end)));
            },
        );
        let made = ends.last().map_or(0, |&(_, end)| end);
        lanes.enter(
            #[inline(always)]
            || claim(lanes, keys, made, slots, holders),
        );
        let mut left = lanes.enter(
            #[inline(always)]
            || list_displaced(lanes, made, slots, holders, displaced),
        );
        let mut start = 0;
        for &(depth, end) in &*ends {
            counts[depth] += (end - std::mem::replace(&mut start, end)) as u64;
        }
        // Each round takes its displaced products off the counts, and puts back those that differ from their holders.
        for round in 1.. {
            for_each_depth(ends, &displaced[..left], |depth, products| counts[depth] -= products);
            left = lanes.enter(
                #[inline(always)]
                || keep_different(keys, displaced, left),
            );
            if left == 0 {
                break;
            }
            for_each_depth(ends, &displaced[..left], |depth, products| counts[depth] += products);
            left = lanes.enter(
                #[inline(always)]
                || claim_again(keys, round, slots, holders, displaced, left),
            );
        }
    }
}

/// Enough slots that few products share one.
fn slot_bits(products: usize) -> u32 {
    (products.max(1).ilog2() + 3).min(MOST_SLOT_BITS)
}

/// Gives each slot to its first product, by writing the last first.
#[inline(always)]
fn claim<const K: usize>(
    lanes: impl Lanes,
    keys: &[[u8; K]; PRODUCTS],
    made: usize,
    slots: &mut [u32; PRODUCTS],
    holders: &mut [u16; 1 << MOST_SLOT_BITS],
) {
    let bits = slot_bits(made);
    let batches = keys.as_chunks::<BATCH>().0.iter().zip(slots.as_chunks_mut::<BATCH>().0);
    for (keys, slots) in batches.take(made.div_ceil(BATCH)) {
        *slots = lanes.hash(keys, bits);
    }
    // The last batch is filled up with stale keys, which come after every product and so displace none.
    for (batch, slots) in slots.as_chunks::<BATCH>().0[..made.div_ceil(BATCH)].iter().enumerate().rev() {
        for (step, &slot) in slots.iter().enumerate().rev() {
            holders[slot as usize % holders.len()] = (batch * BATCH + step) as u16;
        }
    }
}

#[inline(always)]
fn list_displaced(
    lanes: impl Lanes,
    made: usize,
    slots: &[u32; PRODUCTS],
    holders: &[u16; 1 << MOST_SLOT_BITS],
    displaced: &mut [u32; PRODUCTS],
) -> usize {
    const STRIDE: usize = 16 * BATCH;
    let (mut listed, mut found) = (0, [0; STRIDE]);
    for (stride, slots) in slots[..made.next_multiple_of(BATCH)].chunks(STRIDE).enumerate() {
        for (found, slots) in found.as_chunks_mut::<BATCH>().0.iter_mut().zip(slots.as_chunks::<BATCH>().0) {
            for (found, &slot) in found.iter_mut().zip(slots) {
                *found = holders[slot as usize % holders.len()];
            }
        }
        for (batch, found) in found[..slots.len()].as_chunks().0.iter().enumerate() {
            let out = displaced[listed..].first_chunk_mut().expect("there is room");
            listed += lanes.list_displaced((stride * STRIDE + batch * BATCH) as u32, found, out);
        }
    }
    // The stale keys are dropped.
    displaced[..listed].partition_point(|&pair| ((pair >> 16) as usize) < made)
}

/// Drops the displaced products that equal their holders.
#[inline(always)]
fn keep_different<const K: usize>(keys: &[[u8; K]; PRODUCTS], displaced: &mut [u32; PRODUCTS], left: usize) -> usize {
    let mut kept = 0;
    for at in 0..left.min(PRODUCTS) {
        let pair = displaced[at];
        displaced[kept % PRODUCTS] = pair;
        kept += usize::from(keys[(pair >> 16) as usize] != keys[pair as u16 as usize]);
    }
    kept
}

/// Gives out fresh slots among the products that are left, and keeps those that are displaced again.
#[inline(always)]
fn claim_again<const K: usize>(
    keys: &[[u8; K]; PRODUCTS],
    round: u64,
    slots: &mut [u32; PRODUCTS],
    holders: &mut [u16; 1 << MOST_SLOT_BITS],
    displaced: &mut [u32; PRODUCTS],
    left: usize,
) -> usize {
    let bits = slot_bits(left);
    for (slot, &pair) in slots.iter_mut().zip(&displaced[..left]).rev() {
        *slot = lanes::hash(&keys[(pair >> 16) as usize], round, bits);
        holders[*slot as usize % holders.len()] = (pair >> 16) as u16;
    }
    let mut kept = 0;
    for (at, &slot) in slots[..left].iter().enumerate() {
        let (index, holder) = (displaced[at] >> 16, u32::from(holders[slot as usize % holders.len()]));
        displaced[kept % PRODUCTS] = index << 16 | holder;
        kept += usize::from(index != holder);
    }
    kept
}

/// Tells how many of the listed products are at each depth.
fn for_each_depth(ends: &[(usize, usize)], mut listed: &[u32], mut tell: impl FnMut(usize, u64)) {
    for &(depth, end) in ends {
        let products = listed.partition_point(|&pair| ((pair >> 16) as usize) < end);
        tell(depth, products as u64);
        listed = &listed[products..];
    }
}

/// A leaf that places every token has one position, however many words reach it.
fn count_one_position(ground: &Ground, leaf: &Leaf, counts: &mut [u64]) {
    let doors_of = |run: &Run| ground.table.entries[run.start as usize * ground.shape.entry_bytes..].first_chunk::<8>();
    let is_product = |run: &&Run| doors_of(run).is_some_and(|entry| leads_on(&ground.words.list[run.word()], entry));
    if let Some(run) = leaf.runs.iter().find(is_product) {
        counts[run.depth()] += 1;
    }
}
