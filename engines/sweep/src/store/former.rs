//! Reading level files of versions 1 and 2, whose blocks have the [former layout](crate::plan::former).
//!
//! Such a file is checked a segment at a time, and its positions are set one by one in today's blocks.

use std::io::{self, Read};

use bytemuck::{Pod, Zeroable};
use fifteen_machine::{Error, Kernel};
use fifteen_shared::{FileName, Job};

use super::codec::Sector;
use crate::block::{Bit, Matrix, full_byte};
use crate::block_ops::BlockOps;
use crate::compression::Frame;
use crate::plan::Layout;
use crate::plan::former::{Conversion, STRIP_COLUMNS, Shape};
use crate::plan::shape::{ROW_BYTES, SECTOR_BYTES};
use crate::pool::PagePool;
use crate::segment::{Draft, LevelFile, Summary, damaged};
use crate::step::{Stepper, checksum};

/// The bytes of one lane of a row.
const LANE_BYTES: usize = STRIP_COLUMNS / 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct IndexEntry {
    members: u32,
    first_row: u32,
    checksum: u64,
}

/// A file whose header has been read and checked, and whose segments follow in `input`.
pub struct FormerFile<'a> {
    pub name: &'a FileName,
    pub shape: Shape,
    pub summaries: &'a [Summary],
    pub frames: &'a [Frame],
    pub input: &'a mut dyn Read,
}

/// The bytes that a segment takes unless it is compressed.
pub fn plain_bytes(summary: &Summary) -> usize {
    (summary.rows as usize * ROW_BYTES).next_multiple_of(SECTOR_BYTES)
}

impl FormerFile<'_> {
    /// Checks every byte, and calls `visit` with each block's number, members and bytes. The outer error is the input's.
    pub fn read(&mut self, mut visit: impl FnMut(usize, u32, &[u8])) -> io::Result<Result<(), Error>> {
        let (shape, spoilt) = (self.shape, || Ok(Err(damaged(self.name, "a checksum is wrong"))));
        for (segment, (summary, frame)) in self.summaries.iter().zip(self.frames).enumerate() {
            if summary.rows == 0 {
                shape.blocks_of(segment).for_each(|block| visit(block, summary.members.min(shape.capacity), &[]));
                continue;
            }
            let sectors = |bytes: usize| vec![Sector::zeroed(); bytes / SECTOR_BYTES];
            let (mut body, length) = (sectors(plain_bytes(summary)), summary.rows as usize * ROW_BYTES);
            let body: &mut [u8] = bytemuck::cast_slice_mut(&mut body);
            if let Some(mut compressed) = frame.padded_bytes().map(sectors) {
                self.input.read_exact(bytemuck::cast_slice_mut(&mut compressed))?;
                if !frame.decompress(bytemuck::cast_slice(&compressed), &mut body[..length]) {
                    return spoilt();
                }
            } else {
                self.input.read_exact(body)?;
            }
            let (index, rows) = body.split_at(shape.index_bytes(segment));
            if checksum(index) != summary.digest || body[length..].iter().any(|&byte| byte != 0) {
                return spoilt();
            }
            for (entry, block) in bytemuck::cast_slice::<u8, IndexEntry>(index).iter().zip(shape.blocks_of(segment)) {
                let bytes = &rows[entry.first_row as usize * ROW_BYTES..][..stored_bytes(&shape, entry.members)];
                if checksum(bytes) != entry.checksum {
                    return spoilt();
                }
                visit(block, entry.members, bytes);
            }
        }
        Ok(Ok(()))
    }

    /// The same positions in today's layout.
    pub fn convert(&mut self, job: &Job, layout: &Layout, pool: &PagePool) -> io::Result<Result<LevelFile, Error>> {
        let (former, ops) = (self.shape, BlockOps::new(layout, Kernel::best()));
        let (conversion, shape) = (Conversion::new(job, layout, self.name.file), &ops.shape);
        // Only the members are moved, or only the holes if they are fewer.
        let members: u64 = self.summaries.iter().map(|summary| u64::from(summary.members)).sum();
        let moves_holes = 2 * members > shape.file_capacity();
        let mut matrices: Vec<Option<Box<Matrix>>> = vec![None; shape.blocks];
        let read = self.read(|block, members, bytes| {
            if members != if moves_holes { former.capacity } else { 0 } {
                let convert = conversion.of_block(block);
                for_each_bit(&former, members, bytes, !moves_holes, |row, column, lane| {
                    if let Some((block, spot)) = convert(row, column, lane) {
                        matrices[block].get_or_insert_with(Matrix::empty).set(Bit::at(shape, spot));
                    }
                });
            }
        })?;
        let (mut stepper, filler) = (Stepper::new(&ops), if moves_holes { full_byte(shape) } else { 0 });
        let segment = |segment: usize| {
            let mut draft = Draft::new(shape, segment, pool)?;
            for block in shape.blocks_of(segment) {
                let Some(moved) = matrices[block].take() else {
                    draft.push_filled(moves_holes);
                    continue;
                };
                let draw = |matrix: &mut Matrix| {
                    matrix.bytes_mut(shape).iter_mut().zip(&moved.0).for_each(|(byte, moved)| *byte = moved ^ filler);
                };
                draft.push(|out| stepper.seed(draw, out));
            }
            draft.finish().compact(pool)
        };
        let file = read.and_then(|()| (0..shape.segments()).map(segment).collect()).map(LevelFile::new);
        Ok(file.and_then(|file| match file.members() == members {
            true => Ok(file),
            false => Err(damaged(self.name, "its bits do not add up to its counts")),
        }))
    }
}

/// The entries of a block that is a list, or would be one if it had any.
fn entries(shape: &Shape, members: u32) -> Option<usize> {
    Some(members.min(shape.capacity - members) as usize).filter(|&entries| entries <= shape.list_limit as usize)
}

fn stored_bytes(shape: &Shape, members: u32) -> usize {
    match entries(shape, members) {
        Some(0) => 0,
        Some(entries) => (size_of::<u16>() * (2 * shape.strips + entries)).next_multiple_of(ROW_BYTES),
        None => shape.matrix_bytes(),
    }
}

/// Calls `visit` with the row, the column and the lane of each bit of a block that has the `wanted` value.
fn for_each_bit(shape: &Shape, members: u32, bytes: &[u8], wanted: bool, mut visit: impl FnMut(usize, usize, bool)) {
    let mut expanded = Vec::new();
    if entries(shape, members).is_some() {
        let lists_members = 2 * members <= shape.capacity;
        let (ends, entries) =
            bytemuck::cast_slice::<u8, u16>(bytes).split_at_checked(2 * shape.strips).unwrap_or_default();
        if lists_members != wanted {
            expanded = vec![if lists_members { 0 } else { u8::MAX }; shape.matrix_bytes()];
        }
        for (bucket, (&start, &end)) in [&0].into_iter().chain(ends).zip(ends).enumerate() {
            for &entry in &entries[start.into()..end.into()] {
                let (strip, lane) = (bucket / 2, bucket % 2);
                let (row, column) = (usize::from(entry) / STRIP_COLUMNS, usize::from(entry) % STRIP_COLUMNS);
                if lists_members == wanted {
                    visit(row, strip * STRIP_COLUMNS + column, lane == 1);
                } else {
                    expanded[(strip * shape.rows + row) * ROW_BYTES + lane * LANE_BYTES + column / 8] ^=
                        1 << (column % 8);
                }
            }
        }
    }
    let matrix = if entries(shape, members).is_some() { &expanded } else { bytes };
    for (index, lane) in matrix.as_chunks::<LANE_BYTES>().0.iter().enumerate() {
        let (first, row) = (index / 2 / shape.rows * STRIP_COLUMNS, index / 2 % shape.rows);
        let columns = u128::MAX >> (first + STRIP_COLUMNS).saturating_sub(shape.side);
        let bits = if wanted { u128::from_le_bytes(*lane) } else { !u128::from_le_bytes(*lane) };
        let mut bits = if row < shape.side { bits & columns } else { 0 };
        while bits != 0 {
            visit(row, first + bits.trailing_zeros() as usize, index % 2 == 1);
            bits &= bits - 1;
        }
    }
}
