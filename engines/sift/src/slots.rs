//! Counting the different products of a leaf whose entries are ranked.
//!
//! A product is one number, so it goes whole into a hash table. One that finds its slot taken by another adds one to
//! its lowest byte, which gives it a new slot, and waits for the next products. So equal products try the same slots
//! in turn, and no loop has a branch that depends on a key.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use fifteen_machine::kernel::Plain;

use crate::lanes::{Lanes, OCTET, RANKED_PIECE};
use crate::products::{Cutter, Products};
use crate::shape::RANKED;
use crate::walk::{Ground, Leaf, Run};

/// The most entries of a leaf. Larger leaves have longer runs, which is worth more than slots in a nearer cache.
pub(crate) const MOST_ENTRIES: usize = 1 << 18;

/// Products are made and placed this many at a time, while the next entries are on their way.
const BLOCK: usize = 256;
const ROOM: usize = BLOCK + RANKED_PIECE;

/// No product is zero, since no two tokens have one rank.
const EMPTY: u64 = 0;

/// A product has tried so many slots that its lowest byte might run over.
struct Crowded;

#[repr(C, align(64))]
struct Block {
    keys: [u64; ROOM],
    /// Each key's slot, and then what was in it.
    found: [u64; ROOM],
}

/// Slots for so many entries. More would take fewer tries, and fit the cache less well.
pub(crate) const fn slots_for(entries: usize) -> usize {
    entries + entries / 4 + 32
}

/// Adds the number of the leaf's positions at each depth to `counts`. If `slots` get crowded, it starts again with more.
pub(crate) fn count(
    lanes: impl Lanes,
    cutter: &mut Cutter,
    ground: &Ground,
    leaf: &Leaf,
    slots: &mut [u64],
    counts: &mut [u64],
) {
    let (mut block, mut by_depth) = (Block { keys: [0; ROOM], found: [0; ROOM] }, Vec::new());
    let alike = |run: &Run, next: &Run| run.depth() == next.depth();
    let mut outcome = lanes.enter(
        #[inline(always)]
        || block.count(lanes, cutter.cut(ground, leaf, alike), slots, &mut by_depth),
    );
    // The plain hash parts keys that the vector ones would keep together in a table of any size.
    let mut more = slots.len();
    while outcome.is_err() {
        more *= 2;
        outcome = block.count(Plain, cutter.cut(ground, leaf, alike), &mut vec![EMPTY; more], &mut by_depth);
    }
    by_depth.iter().for_each(|&(depth, new)| counts[depth] += new as u64);
}

impl Block {
    /// Lists each depth of the leaf with the number of its new products.
    #[inline(always)]
    fn count(
        &mut self,
        lanes: impl Lanes,
        mut products: Products<RANKED>,
        slots: &mut [u64],
        by_depth: &mut Vec<(usize, usize)>,
    ) -> Result<(), Crowded> {
        slots.fill(EMPTY);
        by_depth.clear();
        while let Some(run) = products.next_group() {
            let mut new = 0;
            loop {
                products.make::<RANKED>(lanes, bytemuck::cast_slice_mut(&mut self.keys), BLOCK);
                if products.made == 0 {
                    break;
                }
                products.made = self.place(lanes, slots, products.made, &mut new);
                if self.keys[..products.made].iter().fold(0, |tries, key| tries | key) as u8 > u8::MAX / 2 {
                    return Err(Crowded);
                }
            }
            by_depth.push((run.depth(), new));
        }
        Ok(())
    }

    /// Tries a slot for each of the first `count` keys, and adds those that take an empty one to `new`. Leaves those
    /// that must try again at the start, and returns their number.
    #[inline(always)]
    fn place(&mut self, lanes: impl Lanes, slots: &mut [u64], count: usize, new: &mut usize) -> usize {
        let (Self { keys, found }, filled) = (self, count.next_multiple_of(OCTET));
        assert!(filled <= ROOM && !slots.is_empty());
        for (found, keys) in found[..filled].as_chunks_mut().0.iter_mut().zip(keys.as_chunks().0) {
            *found = lanes.slots_of(keys, slots.len() as u32);
        }
        let mut try_slot = |key: u64, found: &mut u64| {
            // SAFETY: `slots_of` gives a fraction, less than one, of the number of slots.
            let slot = unsafe { slots.get_unchecked_mut(*found as usize) };
            *found = *slot;
            *slot = select_unpredictable(*found == EMPTY, key, *found);
        };
        let ((octets, rest), (found_octets, found_rest)) =
            (keys[..count].as_chunks::<OCTET>(), found[..count].as_chunks_mut::<OCTET>());
        for (keys, found) in octets.iter().zip(found_octets) {
            (0..OCTET).for_each(|lane| try_slot(keys[lane], &mut found[lane]));
        }
        rest.iter().zip(found_rest).for_each(|(&key, found)| try_slot(key, found));
        // The last octet is filled up with keys that have found themselves.
        for index in count..filled {
            (keys[index], found[index]) = (1, 1);
        }
        let (mut waiting, mut placed) = (0, 0);
        for (octet, found) in found[..filled].as_chunks().0.iter().enumerate() {
            let octet = keys.as_chunks().0[octet];
            let (new, again) = lanes.settle(&octet, found, keys[waiting..].first_chunk_mut().expect("there is room"));
            (placed, waiting) = (placed + new, waiting + again);
        }
        *new += placed;
        waiting
    }
}
