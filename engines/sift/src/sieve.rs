//! Counting the different products of a leaf, each at its least depth.
//!
//! Products are made in order of depth. Each has a slot, by its hash, and is *linked* to the last one before it that
//! had that slot. So every earlier product that equals it lies along its links, and it is compared whole with those.
//! Most have no link, or equal the first. Each step is a loop of its own, with no branch that depends on a key.
//!
//! Ranked products need no links, and go to [`slots`].

use bytemuck::{Pod, Zeroable};
use fifteen_machine::{Error, Kernel, Pages, dispatch};

use crate::lanes::{BATCH, DROP, Lanes, leads_on};
use crate::products::Cutter;
use crate::shape::{LONG, RANKED, SHORT, Shape};
use crate::slots::{self, slots_for};
use crate::walk::{Ground, Leaf, Run};

/// A product's index has 16 bits.
const PRODUCTS: usize = 1 << 16;

/// The link of a product that is the first in its slot.
const NO_LINK: u16 = DROP;

/// Products are linked and compared this many at a time, while they are in the nearest cache and the next entries are
/// on their way.
const BLOCK: usize = 128;

/// The most entries that a leaf can have.
pub(crate) fn most_entries(shape: &Shape) -> usize {
    // No product, nor the stale keys that fill its last block, has the index `NO_LINK`.
    if shape.entry_bytes == RANKED { slots::MOST_ENTRIES } else { PRODUCTS - BLOCK }
}

/// A leaf has four to eight slots for each entry, as far as there is room.
const SLOT_SURPLUS_BITS: u32 = 3;
const MOST_SLOT_BITS: u32 = 17;

pub(crate) const SIEVE_BYTES: usize = size_of::<Arrays>().next_multiple_of(2 << 20);
const _: () = assert!(slots_for(slots::MOST_ENTRIES) * RANKED <= SIEVE_BYTES);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arrays {
    keys: [u8; PRODUCTS * LONG],
    chains: Chains,
}

/// A pair is `index << 16 | earlier index`. Lists of them are in order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Chains {
    /// The last product in each slot.
    slots: [u16; 1 << MOST_SLOT_BITS],
    links: [u16; PRODUCTS],
    /// Each product that has a link, with that.
    linked: [u32; PRODUCTS],
    /// Those of them that differ from it.
    different: [u32; PRODUCTS],
}

/// How far each list has come.
#[derive(Default)]
struct Lengths {
    sifted: usize,
    linked: usize,
    compared: usize,
    different: usize,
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
        dispatch!(wide kernel, |lanes| match (shape.entry_bytes, open_tokens) {
            (RANKED, _) => {
                let slots = &mut bytemuck::cast_slice_mut(&mut self.arrays[..])[..slots_for(leaf.size)];
                slots::count(lanes, &mut self.cutter, ground, leaf, slots, counts);
            }
            (SHORT, _) => self.sift::<SHORT, SHORT>(lanes, ground, leaf, counts),
            (_, ..=SHORT) => self.sift::<LONG, SHORT>(lanes, ground, leaf, counts),
            _ => self.sift::<LONG, LONG>(lanes, ground, leaf, counts),
        })
    }

    fn sift<const E: usize, const K: usize>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        leaf: &Leaf,
        counts: &mut [u64],
    ) {
        let Self { arrays, cutter, ends, .. } = self;
        let Arrays { keys, chains } = bytemuck::from_bytes_mut(&mut arrays[..size_of::<Arrays>()]);
        let keys: &mut [[u8; K]; PRODUCTS] = keys.as_chunks_mut().0.first_chunk_mut().expect("a key is at most long");
        let bits = (leaf.size.ilog2() + SLOT_SURPLUS_BITS).min(MOST_SLOT_BITS);
        chains.slots[..1 << bits].fill(NO_LINK);
        ends.clear();
        let lengths = lanes.enter(
            #[inline(always)]
            || {
                let mut lengths = Lengths::default();
                let mut products = cutter.cut::<E>(ground, leaf, |run, next| run.depth() == next.depth());
                while let Some(run) = products.next_group() {
                    while products.make(lanes, keys, lengths.sifted + BLOCK) {
                        chains.link(lanes, keys, bits, BLOCK, &mut lengths);
                        chains.compare(lanes, keys, lengths.linked, &mut lengths);
                    }
                    ends.push((run.depth(), products.made));
                }
                chains.link(lanes, keys, bits, products.made - lengths.sifted, &mut lengths);
                // The last batch is filled up with pairs that are equal.
                chains.linked[lengths.linked..][..BATCH].fill(0);
                chains.compare(lanes, keys, lengths.linked.next_multiple_of(BATCH), &mut lengths);
                lengths
            },
        );

        let mut start = 0;
        for &(depth, end) in &*ends {
            counts[depth] += (end - std::mem::replace(&mut start, end)) as u64;
        }
        for_each_depth(ends, &chains.linked[..lengths.linked], |depth, products| counts[depth] -= products);
        for_each_depth(ends, &chains.different[..lengths.different], |depth, products| counts[depth] += products);
        let repeats = lanes.enter(
            #[inline(always)]
            || chains.follow(keys, lengths.different),
        );
        for &pair in &chains.linked[..repeats] {
            counts[ends[ends.iter().filter(|&&(_, end)| end <= later(pair)).count()].0] -= 1;
        }
    }
}

#[inline(always)]
fn later(pair: u32) -> usize {
    (pair >> 16) as usize
}

#[inline(always)]
fn earlier(pair: u32) -> usize {
    usize::from(pair as u16)
}

impl Chains {
    /// Links the next `count` products, at most a block.
    #[inline(always)]
    fn link<const K: usize>(
        &mut self,
        lanes: impl Lanes,
        keys: &[[u8; K]; PRODUCTS],
        bits: u32,
        count: usize,
        lengths: &mut Lengths,
    ) {
        let (first, batches) = (lengths.sifted, count.div_ceil(BATCH));
        let keys_of_block = &keys[first..][..BLOCK].as_chunks::<BATCH>().0[..batches];
        let mut slots = [[0; BATCH]; BLOCK / BATCH];
        for (slots, keys) in slots.iter_mut().zip(keys_of_block) {
            *slots = lanes.hash(keys, bits);
        }
        let links = &mut self.links[first..][..BLOCK];
        for (step, (link, &slot)) in links.iter_mut().zip(&slots.as_flattened()[..count]).enumerate() {
            *link = std::mem::replace(&mut self.slots[slot as usize % (1 << MOST_SLOT_BITS)], (first + step) as u16);
        }
        links[count..batches * BATCH].fill(NO_LINK);
        for (batch, links) in links.as_chunks::<BATCH>().0[..batches].iter().enumerate() {
            let first = ((first + batch * BATCH) as u32) << 16;
            let pairs = std::array::from_fn(|step| first + ((step as u32) << 16) + u32::from(links[step]));
            let out = self.linked[lengths.linked..].first_chunk_mut().expect("there is room");
            lengths.linked += lanes.keep(&pairs, links, out);
        }
        lengths.sifted += count;
    }

    /// Compares the whole batches of linked pairs before `end`, which are at most a block and a batch.
    #[inline(always)]
    fn compare<const K: usize>(
        &mut self,
        lanes: impl Lanes,
        keys: &[[u8; K]; PRODUCTS],
        end: usize,
        lengths: &mut Lengths,
    ) {
        let batches = self.linked[lengths.compared..end].as_chunks::<BATCH>().0;
        let mut marks = [[0; BATCH]; BLOCK / BATCH + 1];
        for (marks, pairs) in marks.iter_mut().zip(batches) {
            for (mark, halves) in marks.iter_mut().zip(bytemuck::cast_ref::<_, [[u16; 2]; BATCH]>(pairs)) {
                *mark = lanes.compare(&keys[usize::from(halves[0])], &keys[usize::from(halves[1])]);
            }
        }
        for (marks, pairs) in marks.iter().zip(batches) {
            let out = self.different[lengths.different..].first_chunk_mut().expect("there is room");
            lengths.different += lanes.keep(pairs, marks, out);
            lengths.compared += BATCH;
        }
    }

    /// Follows the links of the different products to their ends. Writes those that meet their equal over the start of
    /// `linked`, and returns their number.
    #[inline(always)]
    fn follow<const K: usize>(&mut self, keys: &[[u8; K]; PRODUCTS], mut left: usize) -> usize {
        let mut repeats = 0;
        while left > 0 {
            let mut kept = 0;
            for at in 0..left.min(PRODUCTS) {
                let (index, link) = (later(self.different[at]), self.links[earlier(self.different[at])]);
                let (pair, is_linked) = ((index as u32) << 16 | u32::from(link), link != NO_LINK);
                let is_equal = keys[index] == keys[usize::from(link)];
                (self.linked[repeats % PRODUCTS], self.different[kept % PRODUCTS]) = (pair, pair);
                repeats += usize::from(is_linked & is_equal);
                kept += usize::from(is_linked & !is_equal);
            }
            left = kept;
        }
        repeats
    }
}

/// Tells how many of the listed products are at each depth.
fn for_each_depth(ends: &[(usize, usize)], mut listed: &[u32], mut tell: impl FnMut(usize, u64)) {
    for &(depth, end) in ends {
        let products = listed.partition_point(|&pair| later(pair) < end);
        tell(depth, products as u64);
        listed = &listed[products..];
    }
}

/// A leaf that places every token has one position, however many words reach it.
fn count_one_position(ground: &Ground, leaf: &Leaf, counts: &mut [u64]) {
    let doors_of = |run: &Run| ground.table.entries[run.start as usize * ground.shape.entry_bytes..].first_chunk::<8>();
    let is_product = |run: &&Run| doors_of(run).is_some_and(|entry| leads_on(&leaf.words[run.word()], entry));
    if let Some(run) = leaf.runs.iter().find(is_product) {
        counts[run.depth()] += 1;
    }
}
