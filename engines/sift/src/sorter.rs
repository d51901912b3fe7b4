//! A leaf's positions at one depth, written out as sorted entries with their doors.

use fifteen_machine::{Kernel, dispatch};

use crate::lanes::{Lanes, PIECE};
use crate::products::Cutter;
use crate::shape::{Doors, LONG, SHORT};
use crate::walk::{Ground, Leaf, Run};

/// The most entries of a leaf that is sorted.
pub(crate) const SORTED_ENTRIES: usize = 4096;

/// The low bits of a sorted product: its depth, and then the doors that its word gives it.
const TAG_BITS: u32 = 16;

#[derive(Default)]
pub(crate) struct Sorter {
    cutter: Cutter,
    keys: Vec<u8>,
    /// Each product as numbers that compare as it does, with the tag last.
    numbers: Vec<u128>,
    entries: Vec<u8>,
}

impl Sorter {
    /// The entries of the leaf's positions at `depth`. It must have the runs of every lesser depth that a
    /// product at this one can truly have.
    pub fn list(&mut self, kernel: Kernel, ground: &Ground, leaf: &Leaf, depth: u32) -> &[u8] {
        dispatch!(kernel, |lanes| match ground.shape.entry_bytes {
            SHORT => self.list_as::<SHORT, 1>(lanes, ground, leaf, depth),
            _ => self.list_as::<LONG, 2>(lanes, ground, leaf, depth),
        })
    }

    /// An entry of `E` bytes is sorted as `N` numbers.
    fn list_as<const E: usize, const N: usize>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        leaf: &Leaf,
        depth: u32,
    ) -> &[u8] {
        let Self { cutter, keys, numbers, entries } = self;
        keys.resize(keys.len().max((leaf.size + PIECE) * E), 0);
        numbers.resize(numbers.len().max(leaf.size * N), 0);
        let (keys, numbers) = (keys.as_chunks_mut::<E>().0, numbers.as_chunks_mut::<N>().0);
        let tag = |run: &Run| (run.depth() as u128) << 8 | u128::from(ground.words.list[run.word()].doors);
        let mut products = cutter.cut(ground, leaf, |run, next| tag(run) == tag(next));
        while let Some(run) = products.next_group() {
            let start = products.made;
            lanes.enter(
                #[inline(always)]
                || products.make::<E, E>(lanes, keys, usize::MAX),
            );
            numbers[start..products.made].iter_mut().for_each(|number| number[N - 1] = tag(&run));
        }
        let numbers = &mut numbers[..products.made];
        for (number, key) in numbers.iter_mut().zip(&*keys) {
            let tag = number[N - 1];
            *number = std::array::from_fn(|half| u128::from_be_bytes(key.as_chunks().0[half]));
            number[N - 1] = make_room(number[N - 1]) | tag;
        }
        match N {
            1 => numbers.as_flattened_mut().sort_unstable(),
            _ => numbers.sort_unstable_by_key(|number| (number[0], number[N - 1])),
        }
        // Backwards, so that the doors of a position's products are gathered by the time its first is met.
        entries.resize(entries.len().max(numbers.len() * E), 0);
        let entries = &mut entries.as_chunks_mut::<E>().0[..numbers.len()];
        let (mut start, mut doors) = (numbers.len(), 0);
        for (index, &(mut product)) in numbers.iter().enumerate().rev() {
            let before = numbers[index.saturating_sub(1)];
            let differences = (0..N).fold(0, |bits, half| {
                bits | (before[half] ^ product[half]) >> if half == N - 1 { TAG_BITS } else { 0 }
            });
            let (is_first, is_deep) = ((index == 0) | (differences != 0), (product[N - 1] >> 8) as u8 == depth as u8);
            doors |= product[N - 1] as u8;
            let spread = u128::from(Doors(doors).spread());
            product[N - 1] = take_room(product[N - 1]);
            for (bytes, half) in entries[start - 1].as_chunks_mut().0.iter_mut().zip(product) {
                *bytes = (half.swap_bytes() | spread << 64 | spread).to_le_bytes();
            }
            start -= usize::from(is_first & is_deep);
            doors &= u8::from(is_first).wrapping_sub(1);
        }
        entries[start..].as_flattened()
    }
}

/// Each step of packing eight cells of six bits: the lower of each two fields, and the gap above it.
const PACKING: [(u64, u32); 3] = [(0x003f_003f_003f_003f, 2), (0x0000_0fff_0000_0fff, 4), (0x0000_0000_00ff_ffff, 8)];

/// Packs the last eight cells, to leave room below them for a tag.
#[inline]
fn make_room(cells: u128) -> u128 {
    let packed = PACKING.iter().fold(cells as u64, |cells, &(lower, gap)| cells & lower | (cells & !lower) >> gap);
    cells >> 64 << 64 | u128::from(packed << TAG_BITS)
}

/// The inverse of [`make_room`].
#[inline]
fn take_room(number: u128) -> u128 {
    let packed = number as u64 >> TAG_BITS;
    let cells = PACKING.iter().rfold(packed, |cells, &(lower, gap)| cells & lower | (cells & !lower) << gap);
    number >> 64 << 64 | u128::from(cells)
}
