//! Counting the different products of a leaf whose entries are ranked.
//!
//! A product is one number, so it goes whole into a hash table. Those that find their slots taken by other classes wait
//! until there are enough of them, and then try again with the next hash of a fixed sequence. So the products of a class
//! try the same slots in turn, and no loop has a branch that depends on a key.
//!
//! A product's lowest byte is its *tag*: the lowest byte of its [`Arrival`], or 0 on a track of one cell.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::ops::Range;

use fifteen_cosets::{STOPS, STOPS_OF_A_COLOUR};

use crate::classes::{Arrival, Meeting, Rivals, Tally};
use crate::lanes::{Hash, Lanes, OCTET, RANKED_PIECE, Settled};
use crate::products::Cutter;
use crate::shape::{RANK_BITS, RANKED};
use crate::walk::{Ground, Leaf};

/// The most entries of a leaf. Larger leaves have longer runs, which is worth more than slots in a nearer cache.
pub(crate) const MOST_ENTRIES: usize = 1 << 18;

/// Products are made and placed this many at a time, while the next entries are on their way.
const BLOCK: usize = 256;

/// The most products that can be waiting, with room to fill up an octet.
const ROOM: usize = 2 * BLOCK + RANKED_PIECE + OCTET;

/// No product is zero, since no two tokens have one rank.
const EMPTY: u64 = 0;

/// The depths that a tag can tell apart.
const TAGGED_DEPTHS: usize = 256 / STOPS_OF_A_COLOUR;

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Block {
    /// Those that are waiting, and from [`ROOM`] on those that have just been made.
    keys: [u64; 2 * ROOM],
    /// The slot that each key tries, and what was in it.
    places: [u64; ROOM],
    found: [u64; ROOM],
    meetings: [Meeting; ROOM],
}

/// Slots for so many entries. More would take fewer tries, and fit the cache less well.
pub(crate) const fn slots_for(entries: usize) -> usize {
    entries + entries / 4 + 32
}

/// Brings the tags of the products so far, which are at most at depth `last`, within reach of those at `depth`. A product
/// that is so much earlier has no rival any more, and so it can pass for one at a later depth that has none either.
/// Returns the least depth that a tag now stands for.
#[cold]
fn renew_tags(slots: &mut [u64], last: usize, depth: usize) -> usize {
    let least = depth - STOPS - 1;
    for slot in slots.iter_mut().filter(|slot| **slot != EMPTY) {
        let own = Arrival::last_at(last).back_to(*slot as u8).depth();
        let renewed = own + least.saturating_sub(own).next_multiple_of(2);
        *slot = *slot & RANK_BITS | u64::from(Arrival::new(renewed, *slot as u32).0 as u8);
    }
    least
}

impl Block {
    /// Adds the leaf's classes to `tally`. There must be a slot for each entry.
    #[inline(always)]
    pub fn count(
        &mut self,
        lanes: impl Lanes,
        (cutter, rivals): (&mut Cutter, &mut Rivals),
        (ground, leaf): (&Ground, &Leaf),
        slots: &mut [u64],
        tally: &mut Tally,
    ) {
        assert!(leaf.size <= slots.len());
        let mut products = cutter.cut::<RANKED>(ground, leaf, |run, next| run.depth() == next.depth());
        slots.fill(EMPTY);
        let (mut least, mut last) = (leaf.runs[0].depth(), 0);
        while let Some(run) = products.next_group() {
            let depth = run.depth();
            if depth - least >= TAGGED_DEPTHS && !ground.track.is_point() {
                least = renew_tags(slots, last, depth);
            }
            last = depth;
            let firsts = tally.firsts[depth * STOPS_OF_A_COLOUR..].first_chunk_mut().expect("the tally has the depth");
            let (mut hash, mut waiting, mut has_more) = (Hash::FIRST, 0, true);
            while has_more || waiting > 0 {
                let keys = if has_more && (waiting == 0 || waiting < BLOCK && hash == Hash::FIRST) {
                    products.made = 0;
                    has_more = products.make::<RANKED>(lanes, bytemuck::cast_slice_mut(&mut self.keys[ROOM..]), BLOCK);
                    hash = Hash::FIRST;
                    ROOM..ROOM + products.made
                } else {
                    hash = hash.next();
                    0..std::mem::take(&mut waiting)
                };
                self.try_slots(lanes, keys.clone(), hash, slots);
                let met = self.settle(lanes, keys, Arrival::last_at(depth), &mut waiting, firsts);
                rivals.note(ground.track, met, self.meetings[..met].iter().copied());
            }
        }
        rivals.settle(ground.track, slots.len(), tally);
    }

    /// Tries a slot for each of some keys, which start at a whole octet.
    #[inline(always)]
    fn try_slots(&mut self, lanes: impl Lanes, range: Range<usize>, hash: Hash, slots: &mut [u64]) {
        let (Self { keys, places, found, .. }, count) = (self, range.len());
        let (keys, filled) = (&mut keys[range.start..], count.next_multiple_of(OCTET));
        assert!(!slots.is_empty());
        for (places, keys) in places[..filled].as_chunks_mut().0.iter_mut().zip(keys[..filled].as_chunks().0) {
            *places = lanes.slots_of(keys, hash, slots.len() as u32);
        }
        let mut try_slot = |key: u64, place: u64, found: &mut u64| {
            // SAFETY: `slots_of` gives a fraction, less than one, of the number of slots.
            let slot = unsafe { slots.get_unchecked_mut(place as usize) };
            *found = *slot;
            *slot = select_unpredictable(*found == EMPTY, key, *found);
        };
        let (octets, rest) = keys[..count].as_chunks::<OCTET>();
        let (places, found_octets) = (places.as_chunks::<OCTET>().0, found.as_chunks_mut::<OCTET>().0);
        for ((keys, places), found) in octets.iter().zip(places).zip(&mut *found_octets) {
            (0..OCTET).for_each(|lane| try_slot(keys[lane], places[lane], &mut found[lane]));
        }
        // The last octet is filled up with keys that have found themselves.
        let (places, found) = (&places[octets.len()], &mut found_octets[octets.len()]);
        *found = [1; OCTET];
        rest.iter().zip(places).zip(found).for_each(|((&key, &place), found)| try_slot(key, place, found));
        keys[count..][..OCTET].fill(1);
    }

    /// Adds those of the keys that took an empty slot to `firsts`, by stop, and those that must try again to the `waiting`.
    /// Returns the number of meetings.
    #[inline(always)]
    fn settle(
        &mut self,
        lanes: impl Lanes,
        range: Range<usize>,
        last: Arrival,
        waiting: &mut usize,
        firsts: &mut [u64; STOPS_OF_A_COLOUR],
    ) -> usize {
        let (Self { keys, places, found, meetings }, mut counters, mut met) = (self, [0; OCTET], 0);
        let octets = places.as_chunks().0.iter().zip(found[..range.len().next_multiple_of(OCTET)].as_chunks().0);
        for (start, (places, found)) in (range.start..).step_by(OCTET).zip(octets) {
            let tried = [*keys[start..].first_chunk().expect("there is room"), *places, *found];
            let out = Settled {
                keys: keys[*waiting..].first_chunk_mut().expect("there is room"),
                meetings: meetings[met..].first_chunk_mut().expect("there is room"),
                counters: &mut counters,
            };
            let (again, meetings) = lanes.settle(tried, last, out);
            (*waiting, met) = (*waiting + again, met + meetings);
        }
        // Each byte is widened before the counters are summed.
        let sum = |shift: u32| counters.iter().map(|counter| counter >> shift & 0x00ff_00ff_00ff_00ff).sum::<u64>();
        let sums = [sum(0), sum(8)];
        for (number, classes) in firsts.iter_mut().enumerate() {
            *classes += u64::from((sums[number % 2] >> (number / 2 * 16)) as u16);
        }
        met
    }
}
