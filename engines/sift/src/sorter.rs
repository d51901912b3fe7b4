//! A leaf's positions at one depth, written out as sorted entries with their doors.

use bytemuck::Pod;
use fifteen_machine::{Kernel, dispatch};

use crate::lanes::Lanes;
use crate::products::{Cutter, piece_size};
use crate::shape::{Doors, LONG, RANKED, SHORT};
use crate::walk::{Ground, Leaf, Run};

/// The most entries of a leaf that is sorted.
pub(crate) const SORTED_ENTRIES: usize = 4096;

/// The low byte of a sorted product is its *tag*: the doors that its word gives it, and this bit if it is made for the
/// depth that is listed. So a position's products for lesser depths come first.
const DEEP: u8 = 1 << 4;
const TAG_BITS: u32 = 8;

#[derive(Default)]
pub(crate) struct Sorter {
    cutter: Cutter,
    keys: Vec<u8>,
    numbers: Vec<u128>,
}

impl Sorter {
    /// The entries of the leaf's positions at `depth`, in the order of their cells. It must have the runs of every
    /// lesser depth that a product at this one can truly have, and none of a greater.
    pub fn list(&mut self, kernel: Kernel, ground: &Ground, leaf: &Leaf, depth: u32) -> &[u8] {
        dispatch!(wide kernel, |lanes| match ground.shape.entry_bytes {
            RANKED => self.list_as::<RANKED, u64>(lanes, ground, leaf, depth),
            SHORT => self.list_as::<SHORT, u128>(lanes, ground, leaf, depth),
            _ => self.list_as::<LONG, [u128; 2]>(lanes, ground, leaf, depth),
        })
    }

    fn list_as<const E: usize, N: Number<E>>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        leaf: &Leaf,
        depth: u32,
    ) -> &[u8] {
        let Self { cutter, keys, numbers } = self;
        keys.resize(keys.len().max((leaf.size + piece_size(E)) * E), 0);
        numbers.resize(numbers.len().max((leaf.size * E).div_ceil(size_of::<u128>()).next_multiple_of(2)), 0);
        let (keys, numbers): (_, &mut [N]) = (keys.as_chunks_mut::<E>().0, bytemuck::cast_slice_mut(numbers));
        let tag = |run: &Run| (DEEP * u8::from(run.depth() == depth as usize)) | leaf.words[run.word()].doors as u8;
        let mut products = cutter.cut::<E>(ground, leaf, |run, next| tag(run) == tag(next));
        while let Some(run) = products.next_group() {
            let start = products.made;
            lanes.enter(
                #[inline(always)]
                || products.make(lanes, keys, usize::MAX),
            );
            let (made, tag) = (start..products.made, tag(&run));
            numbers[made.clone()].iter_mut().zip(&keys[made]).for_each(|(number, key)| *number = N::new(key, tag));
        }
        let numbers = &mut numbers[..products.made];
        N::sort(numbers);
        // Backwards, so that the doors of a position's products are gathered by the time its first is met.
        let entries = &mut keys[..numbers.len()];
        let (mut start, mut doors) = (numbers.len(), 0);
        for (index, &product) in numbers.iter().enumerate().rev() {
            let is_first = (index == 0) | product.differs_from(numbers[index.saturating_sub(1)]);
            doors |= product.tag() % DEEP;
            entries[start - 1] = product.entry(Doors(doors));
            start -= usize::from(is_first & (product.tag() >= DEEP));
            doors &= u8::from(is_first).wrapping_sub(1);
        }
        entries[start..].as_flattened()
    }
}

/// A product with its tag, as a number that compares as its cells do.
trait Number<const E: usize>: Pod + Ord {
    fn new(key: &[u8; E], tag: u8) -> Self;
    fn tag(self) -> u8;
    /// Whether the two are different positions.
    fn differs_from(self, other: Self) -> bool;
    fn entry(self, doors: Doors) -> [u8; E];
    fn sort(numbers: &mut [Self]) {
        numbers.sort_unstable();
    }
}

impl Number<RANKED> for u64 {
    fn new(key: &[u8; RANKED], tag: u8) -> Self {
        Self::from_le_bytes(*key) | Self::from(tag)
    }

    fn tag(self) -> u8 {
        self as u8
    }

    fn differs_from(self, other: Self) -> bool {
        (self ^ other) >> TAG_BITS != 0
    }

    fn entry(self, doors: Doors) -> [u8; RANKED] {
        (self >> TAG_BITS << TAG_BITS | Self::from(doors.0)).to_le_bytes()
    }
}

impl Number<SHORT> for u128 {
    fn new(key: &[u8; SHORT], tag: u8) -> Self {
        make_room(Self::from_be_bytes(*key)) | Self::from(tag)
    }

    fn tag(self) -> u8 {
        self as u8
    }

    fn differs_from(self, other: Self) -> bool {
        (self ^ other) >> TAG_BITS != 0
    }

    fn entry(self, doors: Doors) -> [u8; SHORT] {
        with_doors(take_room(self), doors)
    }
}

impl Number<LONG> for [u128; 2] {
    fn new(key: &[u8; LONG], tag: u8) -> Self {
        let [first, last]: [[u8; SHORT]; 2] = bytemuck::cast(*key);
        [u128::from_be_bytes(first), u128::new(&last, tag)]
    }

    fn tag(self) -> u8 {
        self[1].tag()
    }

    fn differs_from(self, other: Self) -> bool {
        (self[0] != other[0]) | self[1].differs_from(other[1])
    }

    fn entry(self, doors: Doors) -> [u8; LONG] {
        bytemuck::cast([with_doors(self[0], doors), self[1].entry(doors)])
    }

    /// Pairs compare faster than arrays.
    fn sort(numbers: &mut [Self]) {
        numbers.sort_unstable_by_key(|&[first, last]| (first, last));
    }
}

#[inline]
fn with_doors(cells: u128, doors: Doors) -> [u8; SHORT] {
    let spread = u128::from(doors.spread());
    (cells.swap_bytes() | spread << 64 | spread).to_le_bytes()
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
