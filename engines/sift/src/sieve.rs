//! Counting the different products of a leaf, each at its least depth.
//!
//! Products are made in order of depth. Each has a slot, by its hash, and is *linked* to the last one before it that
//! had that slot. So every earlier product that equals it lies along its links, and it is compared whole with those.
//! Most have no link, or equal the first. Each step is a loop of its own, with no branch that depends on a key.
//!
//! On a track of several cells, equal products are those of one class, and each [meets](Meeting) the first of them.
//!
//! Ranked products need no links, and go to [`slots`].

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use fifteen_cosets::Track;
use fifteen_machine::kernel::Instructions;
use fifteen_machine::{Error, Kernel, Pages, dispatch};

use crate::classes::{Arrival, Meeting, Rivals, Tally};
use crate::lanes::{BATCH, DROP, Lanes, leads_on};
use crate::products::Cutter;
use crate::shape::{LONG, RANKED, SHORT, Shape};
use crate::slots::{self, Block, slots_for};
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
    /// Those again, each with the product that its links have been followed to. Afterwards, the pairs that may be rivals.
    followed: [u32; PRODUCTS],
    /// Those of them that equal a product further along their links, with that.
    repeats: [u32; PRODUCTS],
    arrivals: [Arrival; PRODUCTS],
}

/// How far each list has come.
#[derive(Default)]
struct Lengths {
    sifted: usize,
    linked: usize,
    compared: usize,
    different: usize,
    repeats: usize,
}

pub(crate) struct Sieve {
    arrays: Pages,
    cutter: Cutter,
    block: Box<Block>,
    rivals: Rivals,
    /// Each arrival of the leaf, and where its products end.
    ends: Vec<(Arrival, usize)>,
}

impl Sieve {
    pub fn new() -> Result<Self, Error> {
        let (arrays, block) = (Pages::zeroed(SIEVE_BYTES)?, bytemuck::zeroed_box());
        Ok(Self { arrays, cutter: Cutter::default(), block, rivals: Rivals::default(), ends: Vec::new() })
    }

    /// Adds the leaf's classes to `tally`.
    pub fn count(&mut self, kernel: Kernel, ground: &Ground, leaf: &Leaf, tally: &mut Tally) {
        let shape = ground.shape;
        let open_tokens = shape.length() - leaf.cells.len();
        if open_tokens == 0 {
            return count_one_class(ground, leaf, &mut self.rivals, tally);
        }
        dispatch!(wide kernel, |lanes| match (shape.entry_bytes, open_tokens) {
            (RANKED, _) => {
                let Self { arrays, cutter, block, rivals, .. } = self;
                let slots = &mut bytemuck::cast_slice_mut(&mut arrays[..])[..slots_for(leaf.size)];
                lanes.enter(
                    #[inline(always)]
                    || block.count(lanes, (cutter, rivals), (ground, leaf), slots, tally),
                );
            }
            (SHORT, _) => self.sift::<SHORT, SHORT>(lanes, ground, leaf, tally),
            (_, ..=SHORT) => self.sift::<LONG, SHORT>(lanes, ground, leaf, tally),
            _ => self.sift::<LONG, LONG>(lanes, ground, leaf, tally),
        })
    }

    fn sift<const E: usize, const K: usize>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        leaf: &Leaf,
        tally: &mut Tally,
    ) {
        let Self { arrays, cutter, rivals, ends, .. } = self;
        let Arrays { keys, chains } = bytemuck::from_bytes_mut(&mut arrays[..size_of::<Arrays>()]);
        let keys: &mut [[u8; K]; PRODUCTS] = keys.as_chunks_mut().0.first_chunk_mut().expect("a key is at most long");
        let bits = (leaf.size.ilog2() + SLOT_SURPLUS_BITS).min(MOST_SLOT_BITS);
        chains.slots[..1 << bits].fill(NO_LINK);
        ends.clear();
        let track = ground.track;
        let arrival =
            |run: &Run| Arrival::new(run.depth(), if track.is_point() { 0 } else { leaf.words[run.word()].stop });
        let lengths = lanes.enter(
            #[inline(always)]
            || {
                let mut lengths = Lengths::default();
                let mut products = cutter.cut::<E>(ground, leaf, |run, next| arrival(run) == arrival(next));
                while let Some(run) = products.next_group() {
                    while products.make(lanes, keys, lengths.sifted + BLOCK) {
                        chains.link(lanes, keys, bits, BLOCK, &mut lengths);
                        chains.compare(lanes, keys, lengths.linked, &mut lengths);
                    }
                    ends.push((arrival(&run), products.made));
                }
                chains.link(lanes, keys, bits, products.made - lengths.sifted, &mut lengths);
                // The last batch is filled up with pairs that are equal.
                chains.linked[lengths.linked..][..BATCH].fill(0);
                chains.compare(lanes, keys, lengths.linked.next_multiple_of(BATCH), &mut lengths);
                lengths.repeats = chains.follow(keys, lengths.different);
                lengths
            },
        );

        let mut start = 0;
        for &(arrival, end) in &*ends {
            tally.firsts[usize::from(arrival.0)] += (end - std::mem::replace(&mut start, end)) as u64;
        }
        if track.is_point() {
            return chains.drop_repeats(ends, &lengths, &mut tally.firsts);
        }
        lanes.enter(
            #[inline(always)]
            || {
                chains.find_rivals(track, ends, &lengths, &mut tally.firsts, rivals);
                rivals.settle(track, PRODUCTS, tally);
            },
        );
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

    /// Follows the links of the different products to their ends. Lists those that reach their equal as `repeats`, and
    /// returns their number.
    #[inline(always)]
    fn follow<const K: usize>(&mut self, keys: &[[u8; K]; PRODUCTS], mut left: usize) -> usize {
        let mut repeats = 0;
        self.followed[..left].copy_from_slice(&self.different[..left]);
        while left > 0 {
            let mut kept = 0;
            for at in 0..left.min(PRODUCTS) {
                let (index, link) = (later(self.followed[at]), self.links[earlier(self.followed[at])]);
                let (pair, is_linked) = ((index as u32) << 16 | u32::from(link), link != NO_LINK);
                let is_equal = keys[index] == keys[usize::from(link)];
                (self.repeats[repeats % PRODUCTS], self.followed[kept % PRODUCTS]) = (pair, pair);
                repeats += usize::from(is_linked & is_equal);
                kept += usize::from(is_linked & !is_equal);
            }
            left = kept;
        }
        repeats
    }

    /// Takes the products that equal an earlier one off the `firsts`, without looking at most of them.
    fn drop_repeats(&self, ends: &[(Arrival, usize)], lengths: &Lengths, firsts: &mut [u64]) {
        let (mut linked, mut different) = (&self.linked[..lengths.linked], &self.different[..lengths.different]);
        for &(arrival, end) in ends {
            let repeats = take_before(&mut linked, end).len() - take_before(&mut different, end).len();
            firsts[usize::from(arrival.0)] -= repeats as u64;
        }
        for &pair in &self.repeats[..lengths.repeats] {
            let (arrival, _) = ends[ends.iter().filter(|&&(_, end)| end <= later(pair)).count()];
            firsts[usize::from(arrival.0)] -= 1;
        }
    }

    /// As [`drop_repeats`](Self::drop_repeats), but it looks at each, and notes those that are rivals.
    #[inline(always)]
    fn find_rivals(
        &mut self,
        track: &Track,
        ends: &[(Arrival, usize)],
        lengths: &Lengths,
        firsts: &mut [u64],
        rivals: &mut Rivals,
    ) {
        let Self { links, linked, different, followed: contenders, repeats, arrivals, .. } = self;
        let (mut linked, repeats) = (&linked[..lengths.linked], &repeats[..lengths.repeats]);
        let (mut start, mut count) = (0, 0);
        for &(arrival, end) in ends {
            arrivals[std::mem::replace(&mut start, end)..end].fill(arrival);
            let own = take_before(&mut linked, end);
            firsts[usize::from(arrival.0)] -= own.len() as u64;
            // A product is no rival unless it beats the one that it equals.
            for &pair in own {
                contenders[count % PRODUCTS] = pair;
                count += usize::from(arrival.beats(arrivals[earlier(pair)], track));
            }
        }
        // From here on, a link leads to an equal product.
        for &pair in &different[..lengths.different] {
            links[later(pair)] = NO_LINK;
            firsts[usize::from(arrivals[later(pair)].0)] += 1;
        }
        for &pair in repeats {
            links[later(pair)] = pair as u16;
            firsts[usize::from(arrivals[later(pair)].0)] -= 1;
        }
        // The first product of a class numbers it. One that proved different from all meets itself, and so is no rival.
        let meeting = |&pair: &u32| {
            let back = |index: u16| {
                select_unpredictable(links[usize::from(index)] == NO_LINK, index, links[usize::from(index)])
            };
            let mut first = back(back(later(pair) as u16));
            while links[usize::from(first)] != NO_LINK {
                first = back(back(first));
            }
            Meeting { class: first.into(), first: arrivals[usize::from(first)], later: arrivals[later(pair)] }
        };
        rivals.note(track, count + repeats.len(), contenders[..count].iter().chain(repeats).map(meeting));
    }
}

/// Takes the pairs of the products before `end` off the start of a list.
#[inline(always)]
fn take_before<'a>(pairs: &mut &'a [u32], end: usize) -> &'a [u32] {
    let before;
    (before, *pairs) = pairs.split_at(pairs.partition_point(|&pair| later(pair) < end));
    before
}

/// A leaf that places every token has one class, however many words reach it.
fn count_one_class(ground: &Ground, leaf: &Leaf, rivals: &mut Rivals, tally: &mut Tally) {
    let doors_of = |run: &Run| ground.table.entries[run.start as usize * ground.shape.entry_bytes..].first_chunk::<8>();
    let is_product = |run: &&Run| doors_of(run).is_some_and(|entry| leads_on(&leaf.words[run.word()], entry));
    let mut arrivals =
        leaf.runs.iter().filter(is_product).map(|run| Arrival::new(run.depth(), leaf.words[run.word()].stop));
    if let Some(first) = arrivals.next() {
        tally.firsts[usize::from(first.0)] += 1;
        rivals.note(ground.track, leaf.runs.len(), arrivals.map(|later| Meeting { class: 0, first, later }));
        rivals.settle(ground.track, 1, tally);
    }
}
