//! A block in each of its forms: empty, full, a list of its members or of its holes, or a matrix.
//!
//! A matrix is strip after strip of rows. A list has a bucket for each lane of each strip; it starts with where each
//! bucket ends, and an entry is a row's number followed by a column's within the strip. Entries ascend.

use super::kernel::Row;
use super::shuffle::BitTable;
use crate::plan::shape::{ROW_BYTES, STRIP_COLUMNS};
use crate::plan::{Shape, Spot};

/// The low bits of a list entry, which hold its column.
pub const COLUMN_BITS: u32 = STRIP_COLUMNS.ilog2();

const LANE_BITS: u32 = STRIP_COLUMNS as u32;
const ROW_BITS: u32 = 2 * LANE_BITS;

/// A block's form follows from its number of members alone, so equal blocks are equal bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Empty,
    Members,
    Dense,
    Holes,
    Full,
}

impl Form {
    pub fn of(shape: &Shape, members: u32) -> Self {
        match (members, shape.capacity - members) {
            (0, _) => Self::Empty,
            (_, 0) => Self::Full,
            (members, _) if members <= shape.list_limit() => Self::Members,
            (_, holes) if holes <= shape.list_limit() => Self::Holes,
            _ => Self::Dense,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub form: Form,
    pub members: u32,
    pub rows: &'a [Row],
}

impl<'a> Block<'a> {
    pub const EMPTY: Self = Self { form: Form::Empty, members: 0, rows: &[] };

    /// The block with this many members that starts at the first of `rows`.
    pub fn at(shape: &Shape, members: u32, rows: &'a [Row]) -> Self {
        Self { form: Form::of(shape, members), members, rows: &rows[..stored_rows(shape, members)] }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.form, Form::Members | Form::Holes)
    }

    /// The length of a list.
    pub fn entries(&self, shape: &Shape) -> u32 {
        self.members.min(shape.capacity - self.members)
    }

    /// Calls `visit` with the bit that `route` gives for each entry of a list.
    #[inline]
    pub fn for_each_listed(&self, shape: &Shape, route: Route, mut visit: impl FnMut(u32)) {
        let (ends, entries) = bytemuck::cast_slice::<Row, u16>(self.rows).split_at(list_header_words(shape));
        let (strips, _) = route.from_column.as_chunks::<STRIP_COLUMNS>();
        let mut start = 0;
        for (bucket, &end) in ends.iter().enumerate() {
            let columns = &strips[bucket / 2];
            let lane = LANE_BITS * u32::from((bucket % 2 == 1) != route.flips_lane);
            for &entry in &entries[start..end.into()] {
                let entry = usize::from(entry);
                visit(route.from_row[entry >> COLUMN_BITS] + columns[entry % STRIP_COLUMNS] + lane);
            }
            start = end.into();
        }
    }
}

/// The rows that a block with this many members takes up.
pub fn stored_rows(shape: &Shape, members: u32) -> usize {
    let list = |entries: u32| (size_of::<u16>() * (list_header_words(shape) + entries as usize)).div_ceil(ROW_BYTES);
    match Form::of(shape, members) {
        Form::Empty | Form::Full => 0,
        Form::Members => list(members),
        Form::Holes => list(shape.capacity - members),
        Form::Dense => shape.matrix_rows(),
    }
}

pub fn list_header_words(shape: &Shape) -> usize {
    2 * shape.strips
}

/// Writes a few bits, in any order and with repeats, as a list. Returns its length in words.
pub fn write_list(shape: &Shape, bits: &mut Vec<u32>, list: &mut [u16]) -> usize {
    for bit in bits.iter_mut() {
        let Spot { row, column, lane } = spot_of(shape, *bit);
        let bucket = 2 * u32::from(column >> COLUMN_BITS) + u32::from(lane);
        *bit = bucket << u16::BITS | u32::from(row << COLUMN_BITS) | (u32::from(column) % LANE_BITS);
    }
    bits.sort_unstable();
    bits.dedup();
    let (ends, entries) = list.split_at_mut(list_header_words(shape));
    for (end, bucket) in ends.iter_mut().zip(0..) {
        *end = bits.partition_point(|key| key >> u16::BITS <= bucket) as u16;
    }
    entries.iter_mut().zip(bits.iter()).for_each(|(entry, &key)| *entry = key as u16);
    ends.len() + bits.len()
}

/// A map from the spots of one block to the bits of another.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub from_row: &'a BitTable,
    pub from_column: &'a BitTable,
    pub flips_lane: bool,
}

impl Route<'_> {
    #[inline]
    pub fn bit(&self, spot: Spot) -> u32 {
        let lane = LANE_BITS * u32::from(spot.lane != self.flips_lane);
        self.from_row[usize::from(spot.row)] + self.from_column[usize::from(spot.column)] + lane
    }
}

/// The number of a spot's bit in a matrix.
pub fn bit_of(shape: &Shape, spot: Spot) -> u32 {
    let row = u32::from(spot.column >> COLUMN_BITS) * shape.rows as u32 + u32::from(spot.row);
    row * ROW_BITS + LANE_BITS * u32::from(spot.lane) + u32::from(spot.column) % LANE_BITS
}

#[inline]
pub fn spot_of(shape: &Shape, bit: u32) -> Spot {
    let (strip, row) = (bit / ROW_BITS / shape.rows as u32, bit / ROW_BITS % shape.rows as u32);
    Spot { row: row as u16, column: (strip * LANE_BITS + bit % LANE_BITS) as u16, lane: bit & LANE_BITS != 0 }
}

#[inline]
pub fn is_set(matrix: &[Row], bit: u32) -> bool {
    bytemuck::cast_slice::<Row, u64>(matrix)[(bit / u64::BITS) as usize] >> (bit % u64::BITS) & 1 == 1
}

#[inline]
pub fn set(matrix: &mut [Row], bit: u32) {
    *word_of(matrix, bit) |= 1 << (bit % u64::BITS);
}

#[inline]
pub fn word_of(matrix: &mut [Row], bit: u32) -> &mut u64 {
    &mut bytemuck::cast_slice_mut::<Row, u64>(matrix)[(bit / u64::BITS) as usize]
}

/// Clears the bits of a matrix that `other` lacks, and returns how many are left.
pub fn intersect(matrix: &mut [Row], other: &[Row]) -> u32 {
    let words = bytemuck::cast_slice_mut::<Row, u64>(matrix).iter_mut().zip(bytemuck::cast_slice::<Row, u64>(other));
    words.fold(0, |members, (word, other)| {
        *word &= other;
        members + word.count_ones()
    })
}
