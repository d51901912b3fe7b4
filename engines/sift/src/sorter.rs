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
}

impl Sorter {
    /// Appends the entries of the leaf's positions at `depth`. It must have the runs of every lesser depth that a
    /// product at this one can truly have.
    pub fn list(&mut self, kernel: Kernel, ground: &Ground, leaf: &Leaf, depth: u32, out: &mut Vec<u8>) {
        dispatch!(kernel, |lanes| match ground.shape.entry_bytes {
            SHORT => self.list_as::<SHORT, 1>(lanes, ground, leaf, depth, out),
            _ => self.list_as::<LONG, 2>(lanes, ground, leaf, depth, out),
        })
    }

    /// An entry of `E` bytes is sorted as `N` numbers.
    fn list_as<const E: usize, const N: usize>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        leaf: &Leaf,
        depth: u32,
        out: &mut Vec<u8>,
    ) {
        let Self { cutter, keys, numbers } = self;
        keys.resize(keys.len().max((leaf.size + PIECE) * E), 0);
        numbers.resize(numbers.len().max(leaf.size * N), 0);
        let (keys, numbers) = (keys.as_chunks_mut::<E>().0, numbers.as_chunks_mut::<N>().0);
        let tag = |run: &Run| (run.depth() as u128) << 8 | u128::from(ground.words.list[run.word()].doors);
        let mut made = 0;
        lanes.enter(
            #[inline(always)]
            || {
                cutter.multiply::<E, E>(lanes, ground, (leaf.runs, |_, _| false), keys, |run, end| {
                    numbers[made..end].iter_mut().for_each(|number| number[N - 1] = tag(run));
                    made = end;
                });
            },
        );
        let numbers = &mut numbers[..made];
        for (number, key) in numbers.iter_mut().zip(&*keys) {
            let tag = number[N - 1];
            *number = std::array::from_fn(|half| u128::from_be_bytes(key.as_chunks().0[half]));
            number[N - 1] = make_room(number[N - 1]) | tag;
        }
        match N {
            1 => numbers.as_flattened_mut().sort_unstable(),
            _ => numbers.sort_unstable_by_key(|number| (number[0], number[N - 1])),
        }
        let is_same = |a: &[u128; N], b: &[u128; N]| a[..N - 1] == b[..N - 1] && (a[N - 1] ^ b[N - 1]) >> TAG_BITS == 0;
        for products in numbers.chunk_by(is_same) {
            let mut position = products[0];
            if (position[N - 1] >> 8) as u8 == depth as u8 {
                let doors = Doors(products.iter().fold(0, |doors, product| doors | product[N - 1] as u8));
                let doors = u128::from(doors.spread());
                position[N - 1] = take_room(position[N - 1]);
                position.iter().for_each(|half| out.extend((half.swap_bytes() | doors << 64 | doors).to_le_bytes()));
            }
        }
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
