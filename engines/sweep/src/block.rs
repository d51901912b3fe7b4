//! A block in each of its forms: empty, full, a list of its members or of its holes, or a packed matrix.
//!
//! A matrix is line after line of bytes; [`kernel`](crate::kernel) packs it. A list has a bucket for each eight lines.
//! It starts with where each bucket ends, and an entry is a line's number within the bucket, then a byte's, then a
//! bit's. Entries ascend.

use bytemuck::{Pod, Zeroable};

use super::shuffle::Route;
use crate::plan::shape::{BUCKET_LINES, ROW_BYTES};
use crate::plan::{Shape, Spot};

/// The widths of the fields of a list entry.
pub const LINE_BITS: u32 = BUCKET_LINES.ilog2();
pub const BYTE_BITS: u32 = 10;
pub const BIT_BITS: u32 = 3;

/// The unit in which blocks are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Row(pub [u8; ROW_BYTES]);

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
    #[inline]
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
    rows: usize,
    /// The block's own bytes and whatever follows them, which the kernels may read but ignore.
    pub onwards: &'a [u8],
}

impl<'a> Block<'a> {
    pub const EMPTY: Self = Self { form: Form::Empty, members: 0, rows: 0, onwards: &[] };

    /// The block that takes the first `rows` of `onwards`.
    #[inline]
    pub fn at(shape: &Shape, members: u32, rows: usize, onwards: &'a [Row]) -> Self {
        Self { form: Form::of(shape, members), members, rows, onwards: bytemuck::cast_slice(onwards) }
    }

    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        &self.onwards[..self.rows * ROW_BYTES]
    }

    pub fn is_list(&self) -> bool {
        matches!(self.form, Form::Members | Form::Holes)
    }

    /// The length of a list.
    pub fn entries(&self, shape: &Shape) -> u32 {
        self.members.min(shape.capacity - self.members)
    }

    /// Calls `visit` with the bit that `route` gives for each entry of a list.
    #[inline(always)]
    pub fn for_each_listed(&self, shape: &Shape, route: Route, mut visit: impl FnMut(Bit)) {
        let (ends, entries) = bytemuck::cast_slice::<u8, u16>(self.bytes()).split_at(shape.buckets());
        let mut start = 0;
        for (bucket, &end) in ends.iter().enumerate() {
            let bit_of = route.in_bucket(bucket);
            for &entry in &entries[start..end.into()] {
                visit(bit_of(entry));
            }
            start = end.into();
        }
    }
}

/// A bit of a matrix: the number of its byte, and then a byte with only that bit set. Bits sort as they lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bit(pub u32);

impl Bit {
    #[inline]
    pub fn at(shape: &Shape, Spot { line, byte, bit }: Spot) -> Self {
        Self(((line * shape.line_bytes + byte) << u8::BITS | 1 << bit) as u32)
    }

    #[inline]
    pub fn spot(self, shape: &Shape) -> Spot {
        let (offset, line_bytes) = (self.0 >> u8::BITS, shape.line_bytes as u32);
        let (line, byte) = ((offset / line_bytes) as usize, (offset % line_bytes) as usize);
        Spot { line, byte, bit: self.0.trailing_zeros() as usize }
    }

    /// The remainder changes nothing, and spares a check of bounds.
    #[inline(always)]
    pub fn offset(self) -> usize {
        (self.0 >> u8::BITS) as usize % Matrix::BYTES
    }

    #[inline(always)]
    pub fn mask(self) -> u8 {
        self.0 as u8
    }
}

/// Room for any block with a bit for each position, and for the vectors that reach past its last line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Matrix(pub [u8; Matrix::BYTES]);

impl Matrix {
    pub const BYTES: usize = 1 << 15;

    pub fn empty() -> Box<Self> {
        bytemuck::zeroed_box()
    }

    #[inline(always)]
    pub fn has(&self, bit: Bit) -> bool {
        self.0[bit.offset()] & bit.mask() != 0
    }

    #[inline(always)]
    pub fn set(&mut self, bit: Bit) {
        self.0[bit.offset()] |= bit.mask();
    }

    #[inline(always)]
    pub fn flip(&mut self, bit: Bit) {
        self.0[bit.offset()] ^= bit.mask();
    }

    pub fn bytes_mut(&mut self, shape: &Shape) -> &mut [u8] {
        &mut self.0[..shape.matrix_bytes()]
    }

    /// The set bits, in order.
    pub fn bits(&self, shape: &Shape) -> impl Iterator<Item = Bit> {
        let bytes = (0..).zip(&self.0[..shape.matrix_bytes()]).filter(|(_, byte)| **byte != 0);
        bytes.flat_map(|(offset, &byte): (u32, _)| {
            let masks = (0..u8::BITS).map(move |bit| u32::from(byte) & 1 << bit).filter(|&mask| mask != 0);
            masks.map(move |mask| Bit(offset << u8::BITS | mask))
        })
    }
}

/// A byte of a full block.
pub fn full_byte(shape: &Shape) -> u8 {
    u8::MAX >> (u8::BITS as usize - shape.byte_bits)
}

/// The list entry for a spot, within its bucket.
#[inline]
pub fn entry_of(Spot { line, byte, bit }: Spot) -> u16 {
    ((line % BUCKET_LINES) << (BYTE_BITS + BIT_BITS) | byte << BIT_BITS | bit) as u16
}

/// Writes a few bits, in any order and with repeats, as a list. Returns the number of its entries.
pub fn write_list(shape: &Shape, bits: &mut Vec<Bit>, list: &mut [u16]) -> u32 {
    bits.sort_unstable();
    bits.dedup();
    let (ends, entries) = list.split_at_mut(shape.buckets());
    ends.fill(0);
    for (entry, spot) in entries.iter_mut().zip(bits.iter().map(|bit| bit.spot(shape))) {
        *entry = entry_of(spot);
        ends[spot.line / BUCKET_LINES] += 1;
    }
    (1..ends.len()).for_each(|bucket| ends[bucket] += ends[bucket - 1]);
    bits.len() as u32
}
