//! The kernels, for any vector of two 128-bit lanes.
//!
//! Everything here is inlined into a back end's entry points, so that it is compiled with their CPU features.
//! That is also why it indexes in plain loops: a closure would be compiled without them.

#![allow(clippy::needless_range_loop)]

use super::prefetch::Stretch;
use super::{Prefetcher, Row, Turn, Union, View};
use crate::block::{COLUMN_BITS, list_header_words};
use crate::plan::Shape;
use crate::plan::shape::{ROW_GROUP, STRIP_COLUMNS};
use crate::shuffle::RowOrder;

/// The groups of rows that become one strip when they are transposed.
const TILE_GROUPS: usize = STRIP_COLUMNS / ROW_GROUP;

const WORD_BITS: usize = u64::BITS as usize;
const ROW_WORDS: usize = 4;

/// A [`Row`] in registers.
pub trait Vector: Copy {
    /// Whether to read a source in order before reading it at random. That gained on Zen 3, and lost on Zen 4.
    const TOUCHES: bool = true;

    fn load(row: &Row) -> Self;
    fn store(self, row: &mut Row);
    /// As `store`, but past the caches where the CPU can. [`Self::end_streaming`] must follow.
    fn stream(self, row: &mut Row) {
        self.store(row);
    }
    fn end_streaming() {}
    fn splat(byte: u8) -> Self;
    fn or(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// Adds each of the four words.
    fn add(self, other: Self) -> Self;
    /// Shifts each of the four words.
    fn shift_left<const BITS: i32>(self) -> Self;
    fn shift_right<const BITS: i32>(self) -> Self;
    fn flip_lanes(self) -> Self;
    /// In each lane, the first eight bytes of the two vectors, in turn.
    fn zip_low(self, other: Self) -> Self;
    /// In each lane, the last eight bytes of the two vectors, in turn.
    fn zip_high(self, other: Self) -> Self;
    /// Transposes the 8x8 squares of bits, so that each byte holds the group's eight rows of one column.
    #[inline(always)]
    fn transpose_squares(group: Group<Self>) -> Group<Self> {
        exchange_bits(group)
    }
    /// The column that this leaves in a byte of a lane of one of the vectors.
    #[inline(always)]
    fn column(vector: usize, byte: usize) -> usize {
        ROW_GROUP * byte + vector
    }
    /// Four words whose sum is the number of set bits in a group.
    fn count(group: Group<Self>) -> Self;
    /// One bit for each of the four words that is not zero.
    fn nonzero_words(self) -> u32;
}

pub type Group<V> = [V; ROW_GROUP];

#[inline(always)]
fn total<V: Vector>(counts: V) -> u32 {
    let mut row = Row::default();
    counts.store(&mut row);
    row.0.iter().sum::<u64>() as u32
}

#[inline(always)]
fn strip_of<'a>(shape: &Shape, matrix: &'a [Row], strip: usize) -> &'a [Row] {
    &matrix[strip * shape.rows..][..shape.rows]
}

/// Reads a word of each cache line. A busy processor drops some prefetches, and in order the missing lines come
/// together, not one by one.
#[inline(always)]
fn touch<V: Vector>(rows: &[Row]) {
    if !V::TOUCHES {
        return;
    }
    let mut any = 0;
    for group in rows.as_chunks::<ROW_GROUP>().0 {
        any |= group[0].0[0] | group[2].0[0] | group[4].0[0] | group[6].0[0];
    }
    std::hint::black_box(any);
}

/// Eight rows of one strip of a view.
#[inline(always)]
fn read<V: Vector>(shape: &Shape, view: &View, strip: usize, index: usize) -> Group<V> {
    let rows = strip_of(shape, view.matrix, strip);
    let offsets = &view.order.offsets(rows)[index * ROW_GROUP..][..ROW_GROUP];
    let mut group = [V::splat(0); ROW_GROUP];
    for row in 0..ROW_GROUP {
        // SAFETY: `RowOrder::offsets` gives only offsets of whole rows within the strip that it is shown.
        group[row] = V::load(unsafe { &*rows.as_ptr().byte_add(offsets[row].into()) });
    }
    if view.flips_lane {
        for row in 0..ROW_GROUP {
            group[row] = group[row].flip_lanes();
        }
    }
    group
}

/// Adds one group of each view, with a step of `lines` for each.
#[inline(always)]
fn merge_all<V: Vector>(
    group: &mut Group<V>,
    shape: &Shape,
    views: &[View],
    strip: usize,
    index: usize,
    lines: &mut Stretch,
) {
    for view in views {
        lines.step();
        let read = read::<V>(shape, view, strip, index);
        for row in 0..ROW_GROUP {
            group[row] = group[row].or(read[row]);
        }
    }
}

/// Exchanges the bit `SHIFT` of the row's number with the same bit of the column's.
#[inline(always)]
fn exchange<V: Vector, const SHIFT: i32>(group: &mut Group<V>, low_columns: u8) {
    let (mask, apart) = (V::splat(low_columns), SHIFT as usize);
    for row in 0..ROW_GROUP {
        if row & apart == 0 {
            let difference = group[row].shift_right::<SHIFT>().xor(group[row + apart]).and(mask);
            group[row + apart] = group[row + apart].xor(difference);
            group[row] = group[row].xor(difference.shift_left::<SHIFT>());
        }
    }
}

/// Transposes each 8x8 square of bits where it lies.
#[inline(always)]
pub fn exchange_bits<V: Vector>(mut group: Group<V>) -> Group<V> {
    exchange::<V, 4>(&mut group, 0x0F);
    exchange::<V, 2>(&mut group, 0x33);
    exchange::<V, 1>(&mut group, 0x55);
    group
}

/// One perfect shuffle of the bytes of eight vectors, in each lane.
#[inline(always)]
pub fn interleave<V: Vector>(group: Group<V>) -> Group<V> {
    let mut shuffled = group;
    for row in 0..ROW_GROUP / 2 {
        shuffled[2 * row] = group[row].zip_low(group[row + ROW_GROUP / 2]);
        shuffled[2 * row + 1] = group[row].zip_high(group[row + ROW_GROUP / 2]);
    }
    shuffled
}

#[inline(always)]
pub fn turn<V: Vector>(shape: &Shape, turn: &Turn, sum: &mut [Row], ahead: &mut Prefetcher) -> u32 {
    let Some((first, others)) = turn.views.split_first() else { return 0 };
    if let Some(against) = turn.against {
        touch::<V>(against);
    }
    let mut tiles = [[V::splat(0); ROW_GROUP]; RowOrder::LENGTH / ROW_GROUP];
    let mut common = V::splat(0);
    for source_strip in 0..shape.strips {
        for view in turn.views {
            touch::<V>(strip_of(shape, view.matrix, source_strip));
        }
        let groups = shape.rows / ROW_GROUP;
        let mut lines = ahead.claim(2 * groups);
        let mut more_lines = ahead.claim(groups * others.len());
        for index in 0..groups {
            lines.step();
            let mut group = read::<V>(shape, first, source_strip, index);
            merge_all(&mut group, shape, others, source_strip, index, &mut more_lines);
            lines.step();
            tiles[index] = V::transpose_squares(group);
        }
        let columns = source_strip * STRIP_COLUMNS;
        for strip in 0..shape.strips {
            let (tile, sum) = (&tiles.as_chunks().0[strip], &mut sum[strip * shape.rows..][..shape.rows]);
            match turn.against {
                Some(against) => {
                    let against = strip_of(shape, against, strip);
                    common = common.add(scatter::<V, true>(tile, turn.order, columns, sum, against, ahead));
                }
                None => _ = scatter::<V, false>(tile, turn.order, columns, sum, &[], ahead),
            }
        }
    }
    total(common)
}

/// Transposes the 16x16 squares of bytes in a tile, and adds each row that results straight to its place in `sum`.
///
/// That takes four perfect shuffles. The first parts the two halves of the result, so each fits the registers.
#[inline(always)]
fn scatter<V: Vector, const COUNTS: bool>(
    tile: &[Group<V>; TILE_GROUPS],
    order: &RowOrder,
    first_column: usize,
    sum: &mut [Row],
    against: &[Row],
    ahead: &mut Prefetcher,
) -> V {
    assert!(!COUNTS || against.len() == sum.len());
    let offsets = &order.offsets(sum)[first_column..][..STRIP_COLUMNS];
    let mut common = V::splat(0);
    let mut lines = ahead.claim(2 * ROW_GROUP * (1 + usize::from(COUNTS)));
    for vector in 0..ROW_GROUP {
        for half in 0..2 {
            lines.step();
            let mut group = [V::splat(0); ROW_GROUP];
            for row in 0..ROW_GROUP {
                let (upper, lower) = (tile[row][vector], tile[row + ROW_GROUP][vector]);
                group[row] = if half == 0 { upper.zip_low(lower) } else { upper.zip_high(lower) };
            }
            group = interleave(interleave(interleave(group)));
            for byte in 0..ROW_GROUP {
                let offset = usize::from(offsets[V::column(vector, half * ROW_GROUP + byte)]);
                // SAFETY: `RowOrder::offsets` gives only offsets of whole rows within `sum`.
                let row = unsafe { &mut *sum.as_mut_ptr().byte_add(offset) };
                V::load(row).or(group[byte]).store(row);
                if COUNTS {
                    // SAFETY: as above, and `against` is as long as `sum`.
                    group[byte] = group[byte].and(V::load(unsafe { &*against.as_ptr().byte_add(offset) }));
                }
            }
            if COUNTS {
                lines.step();
                common = common.add(V::count(group));
            }
        }
    }
    common
}

#[inline(always)]
pub fn gather<V: Vector>(shape: &Shape, union: Union, ahead: &mut Prefetcher) -> u32 {
    let Union { views, mut sum, kept, stored } = union;
    let (kept, stored) = (kept.as_chunks_mut::<ROW_GROUP>().0, stored.as_chunks_mut::<ROW_GROUP>().0);
    let groups = shape.rows / ROW_GROUP;
    let mut members = V::splat(0);
    for strip in 0..shape.strips {
        let mut lines = ahead.claim(2 * groups);
        let mut more_lines = ahead.claim(groups * views.len());
        for index in 0..groups {
            let at = strip * groups + index;
            let mut group = [V::splat(0); ROW_GROUP];
            if let Some(sum) = &mut sum {
                let rows = &mut sum.as_chunks_mut::<ROW_GROUP>().0[at];
                for row in 0..ROW_GROUP {
                    group[row] = V::load(&rows[row]);
                    V::splat(0).store(&mut rows[row]);
                }
            }
            lines.step();
            merge_all(&mut group, shape, views, strip, index, &mut more_lines);
            let (kept, stored) = (&mut kept[at], &mut stored[at]);
            for row in 0..ROW_GROUP {
                group[row].store(&mut kept[row]);
                group[row].stream(&mut stored[row]);
            }
            lines.step();
            members = members.add(V::count(group));
        }
    }
    V::end_streaming();
    total(members)
}

#[inline(always)]
pub fn drain<V: Vector>(shape: &Shape, matrix: &mut [Row], list: &mut [u16]) -> usize {
    const ROWS_PER_MASK: usize = WORD_BITS / ROW_WORDS;
    const FIRST_LANE_WORDS: u64 = 0x3333_3333_3333_3333;
    let (ends, entries) = list.split_at_mut(list_header_words(shape));
    let mut length = 0;
    for (strip, rows) in matrix.chunks_exact_mut(shape.rows).enumerate() {
        // Nearly every word is zero, so the others are found first, without a branch for each.
        let mut masks = [0; RowOrder::LENGTH / ROWS_PER_MASK];
        for (mask, rows) in masks.iter_mut().zip(rows.chunks(ROWS_PER_MASK)) {
            for (index, row) in rows.iter().enumerate() {
                *mask |= u64::from(V::load(row).nonzero_words()) << (index * ROW_WORDS);
            }
        }
        let words: &mut [u64] = bytemuck::cast_slice_mut(rows);
        for lane in 0..2 {
            for (index, mask) in masks.iter().enumerate() {
                let mut mask = mask & FIRST_LANE_WORDS << (2 * lane);
                while mask != 0 {
                    let word = index * WORD_BITS + mask.trailing_zeros() as usize;
                    let first = (((word / ROW_WORDS) << COLUMN_BITS) | (word % 2 * WORD_BITS)) as u16;
                    length += list_word(std::mem::take(&mut words[word]), first, &mut entries[length..]);
                    mask &= mask - 1;
                }
            }
            ends[2 * strip + lane] = length as u16;
        }
    }
    ends.len() + length
}

/// Writes `first` plus the number of each set bit, and perhaps a little rubbish after them.
#[inline(always)]
fn list_word(mut bits: u64, first: u16, entries: &mut [u16]) -> usize {
    // Writing a few whether or not they are there saves a branch that cannot be predicted.
    const AT_ONCE: usize = 3;
    let count = bits.count_ones() as usize;
    let mut written = 0;
    while bits != 0 {
        for entry in &mut entries[written..written + AT_ONCE] {
            *entry = first + bits.trailing_zeros() as u16;
            bits &= bits.wrapping_sub(1);
        }
        written += AT_ONCE;
    }
    count
}
