//! A run of a file's blocks, as it lies in memory and on disk: an index, then each block's rows.

use bytemuck::{Pod, Zeroable};
use fifteen_machine::Error;
use fifteen_machine::prefetch::prefetch_at;
use fifteen_shared::{Content, FileName};
use twox_hash::XxHash3_64;

use super::block::{Block, Row};
use super::compression::Frame;
use super::pool::{Buffer, PagePool};
use super::step::{Built, checksum};
use crate::plan::Shape;
use crate::plan::shape::{INDEX_ENTRY_BYTES, ROW_BYTES, SECTOR_BYTES, SLACK_ROWS};

const _: () = assert!(cfg!(target_endian = "little"), "the store is little-endian, and is used in place");
const _: () = assert!(size_of::<IndexEntry>() == INDEX_ENTRY_BYTES && size_of::<Row>() == ROW_BYTES);

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct IndexEntry {
    members: u32,
    first_row: u16,
    rows: u16,
    checksum: u64,
}

/// What a file's header says of a segment. One whose blocks are all empty, or all full, has no rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Summary {
    pub members: u32,
    pub rows: u32,
    /// The checksum of the index, which holds those of the blocks.
    pub digest: u64,
}

impl Summary {
    /// The rows that the segment takes on disk.
    pub fn padded_rows(&self) -> usize {
        if self.rows == 0 { 0 } else { (self.rows as usize + SLACK_ROWS).next_multiple_of(SECTOR_BYTES / ROW_BYTES) }
    }
}

#[derive(Default)]
pub struct Segment {
    pub summary: Summary,
    pub buffer: Option<Buffer>,
    /// A compressed segment is on its way to or from a store, and its blocks cannot be read.
    pub frame: Frame,
}

fn index_rows(shape: &Shape, segment: usize) -> usize {
    shape.index_bytes(segment) / ROW_BYTES
}

impl Segment {
    fn full(shape: &Shape, segment: usize) -> Self {
        let members = shape.blocks_of(segment).len() as u32 * shape.capacity;
        Self { summary: Summary { members, ..Summary::default() }, ..Self::default() }
    }

    /// Gives up a page that is mostly unused.
    pub fn compact(mut self, pool: &PagePool) -> Result<Self, Error> {
        let rows = self.body_rows();
        if let Some(page) = self.buffer.as_mut().filter(|_| pool.is_worth_sharing(rows)) {
            let mut buffer = pool.buffer(rows)?;
            buffer.copy_from_slice(&page[..rows]);
            *page = buffer;
        }
        Ok(self)
    }

    pub fn body_rows(&self) -> usize {
        self.frame.padded_bytes().map_or(self.summary.padded_rows(), |bytes| bytes / ROW_BYTES)
    }

    pub fn is_compressed(&self) -> bool {
        self.frame.padded_bytes().is_some()
    }

    /// Its part of a file: whole sectors, aligned to them.
    pub fn body(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| bytemuck::cast_slice(&buffer[..self.body_rows()]))
    }

    /// Whether the index and the padding are as they were written, given a true summary.
    fn has_intact_frame(&self, shape: &Shape, segment: usize) -> bool {
        let Some(buffer) = &self.buffer else { return true };
        let mut padding = buffer.iter().take(self.summary.padded_rows()).skip(self.summary.rows as usize);
        checksum(bytemuck::cast_slice(&buffer[..index_rows(shape, segment)])) == self.summary.digest
            && padding.all(|row| *row == Row::default())
    }

    #[inline(always)]
    fn block(&self, shape: &Shape, segment: usize, at: usize) -> Block<'_> {
        let Some(buffer) = &self.buffer else {
            return Block::at(shape, self.summary.members.min(shape.capacity), 0, &[]);
        };
        let (index, body) = buffer.split_at(index_rows(shape, segment));
        let entry = &bytemuck::cast_slice::<Row, IndexEntry>(index)[at];
        Block::at(shape, entry.members, entry.rows.into(), &body[entry.first_row.into()..])
    }
}

/// A segment that is being built, a block at a time and in order.
pub struct Draft<'a> {
    shape: &'a Shape,
    segment: usize,
    buffer: Buffer,
    blocks: usize,
    members: u32,
    /// Those of the blocks so far, without the index.
    rows: usize,
}

impl<'a> Draft<'a> {
    pub fn new(shape: &'a Shape, segment: usize, pool: &PagePool) -> Result<Self, Error> {
        let mut buffer = pool.page()?;
        buffer[..index_rows(shape, segment)].fill(Row::default());
        Ok(Self { shape, segment, buffer, blocks: 0, members: 0, rows: 0 })
    }

    /// Adds the block that `build` makes, given room for any.
    pub fn push(&mut self, build: impl FnOnce(&mut [Row]) -> Built) {
        let (index, body) = self.buffer.split_at_mut(index_rows(self.shape, self.segment));
        let Built { members, rows, checksum } = build(&mut body[self.rows..][..self.shape.most_rows() + SLACK_ROWS]);
        let entry = IndexEntry { members, first_row: self.rows as u16, rows: rows as u16, checksum };
        bytemuck::cast_slice_mut(index)[self.blocks] = entry;
        self.blocks += 1;
        self.members += members;
        self.rows += rows;
    }

    /// Adds a block that is empty or full.
    pub fn push_filled(&mut self, is_full: bool) {
        let members = if is_full { self.shape.capacity } else { 0 };
        self.push(|_| Built { members, ..Built::default() });
    }

    /// Adds empty blocks, until this one is the next.
    pub fn skip_to(&mut self, block: usize) {
        let (index, end) =
            (bytemuck::cast_slice_mut(&mut self.buffer), block - self.shape.blocks_of(self.segment).start);
        index[self.blocks..end].fill(IndexEntry { members: 0, first_row: self.rows as u16, rows: 0, checksum: 0 });
        self.blocks = end;
    }

    pub fn finish(mut self) -> Segment {
        self.skip_to(self.shape.blocks_of(self.segment).end);
        let Self { shape, segment, mut buffer, members, rows, .. } = self;
        let uniform = [Segment::default(), Segment::full(shape, segment)];
        if let Some(uniform) = uniform.into_iter().find(|uniform| uniform.summary.members == members) {
            return uniform;
        }
        let index = &buffer[..index_rows(shape, segment)];
        let summary =
            Summary { members, rows: (index.len() + rows) as u32, digest: checksum(bytemuck::cast_slice(index)) };
        buffer[summary.rows as usize..summary.padded_rows()].fill(Row::default());
        Segment { summary, buffer: Some(buffer), ..Segment::default() }
    }
}

/// One file of a level, in memory.
pub struct LevelFile {
    pub segments: Vec<Segment>,
    /// The size that it had in the store that it was read from.
    pub bytes_as_read: u64,
    /// For a file that was converted from the former layout: the digest in its name, and that of these segments.
    pub renamed: Option<(u64, u64)>,
}

impl LevelFile {
    pub fn new(segments: Vec<Segment>) -> Self {
        Self { segments, bytes_as_read: 0, renamed: None }
    }

    pub fn empty(shape: &Shape) -> Self {
        Self::new((0..shape.segments()).map(|_| Segment::default()).collect())
    }

    pub fn full(shape: &Shape) -> Self {
        Self::new((0..shape.segments()).map(|segment| Segment::full(shape, segment)).collect())
    }

    #[inline]
    pub fn block(&self, shape: &Shape, block: usize) -> Block<'_> {
        let segment = block / shape.segment_blocks;
        self.segments[segment].block(shape, segment, block % shape.segment_blocks)
    }

    /// Every block, in order.
    pub fn blocks<'a>(&'a self, shape: &'a Shape) -> impl Iterator<Item = Block<'a>> {
        self.segments.iter().enumerate().flat_map(move |(number, segment)| {
            (0..shape.blocks_of(number).len()).map(move |at| segment.block(shape, number, at))
        })
    }

    /// Starts to fetch what the index says of a block.
    #[inline]
    pub fn prefetch_entry(&self, shape: &Shape, block: usize) {
        if let Some(buffer) = &self.segments[block / shape.segment_blocks].buffer {
            prefetch_at(bytemuck::cast_slice::<Row, IndexEntry>(buffer), block % shape.segment_blocks);
        }
    }

    /// Calls `visit` with each block that is not empty.
    #[inline]
    pub fn for_each_occupied(&self, shape: &Shape, mut visit: impl FnMut(usize)) {
        for (number, segment) in self.segments.iter().enumerate().filter(|(_, segment)| segment.summary.members > 0) {
            let Some(buffer) = &segment.buffer else {
                shape.blocks_of(number).for_each(&mut visit);
                continue;
            };
            let index = bytemuck::cast_slice::<Row, IndexEntry>(buffer).iter().zip(shape.blocks_of(number));
            index.filter(|(entry, _)| entry.members > 0).for_each(|(_, block)| visit(block));
        }
    }

    /// Whether a block is as it was built, given a true index.
    #[inline]
    pub fn has_intact_block(&self, shape: &Shape, block: usize) -> bool {
        let Some(buffer) = &self.segments[block / shape.segment_blocks].buffer else { return true };
        let entry = &bytemuck::cast_slice::<Row, IndexEntry>(buffer)[block % shape.segment_blocks];
        checksum(self.block(shape, block).bytes()) == entry.checksum
    }

    /// Whether all but the blocks is as the name says: it covers the summaries, and they cover the indices.
    pub fn has_intact_frame(&self, shape: &Shape, name: &FileName) -> bool {
        let own = digest(&self.summaries());
        matches!(name.content, Content::Written { digest: named, .. } if named == own || self.renamed == Some((named, own)))
            && self.segments.iter().enumerate().all(|(index, segment)| segment.has_intact_frame(shape, index))
    }

    /// Checks every byte of a written file.
    pub fn check(&self, shape: &Shape, name: &FileName) -> Result<(), Error> {
        let is_intact =
            self.has_intact_frame(shape, name) && (0..shape.blocks).all(|block| self.has_intact_block(shape, block));
        if is_intact { Ok(()) } else { Err(damaged(name, "a checksum is wrong")) }
    }

    pub fn members(&self) -> u64 {
        self.segments.iter().map(|segment| u64::from(segment.summary.members)).sum()
    }

    pub fn summaries(&self) -> Vec<Summary> {
        self.segments.iter().map(|segment| segment.summary).collect()
    }

    pub fn content(&self, shape: &Shape, attempt: u64) -> Content {
        match self.members() {
            0 => Content::Empty,
            members if members == shape.file_capacity() => Content::Full,
            _ => Content::Written { digest: digest(&self.summaries()), attempt },
        }
    }

    /// The size of the file on disk, if it is written.
    pub fn bytes(&self) -> u64 {
        (SECTOR_BYTES + self.segments.iter().map(|segment| segment.body_rows() * ROW_BYTES).sum::<usize>()) as u64
    }

    pub fn is_compressed(&self) -> bool {
        self.segments.iter().any(Segment::is_compressed)
    }
}

pub fn damaged(name: &FileName, reason: &'static str) -> Error {
    Error::Damaged { name: *name, reason }
}

/// A file's digest, which covers every block through the segments' own.
pub fn digest(summaries: &[Summary]) -> u64 {
    XxHash3_64::oneshot(bytemuck::cast_slice(summaries))
}
