//! The sizes of a block, a segment and a file, which the engine fills and the ledger budgets.

use std::ops::Range;

use super::Layout;

/// Blocks are stored in whole rows of this size.
pub const ROW_BYTES: usize = 32;
/// A block is packed in stripes of this size, but for the last. At full size a stripe is a line.
pub const STRIPE_BYTES: usize = 720;
/// A stripe is packed if that leaves less than this many eighths of it. The fuller stripes would save few bytes, and take
/// the longest to unpack.
pub const MOST_PACKED_EIGHTHS: usize = 5;
/// The same for levels that need never leave memory, where packing any but the thinnest stripes costs more time than it saves.
pub const LOOSE_PACKED_EIGHTHS: usize = 1;
/// The kernels work on whole vectors, so they may touch this many rows past the end of a segment's last block.
pub const SLACK_ROWS: usize = 2;
/// A list has a bucket for each run of this many lines.
pub const BUCKET_LINES: usize = 8;
/// The unit of direct I/O. A file's header is this long, and its segments are padded to a multiple of it.
pub const SECTOR_BYTES: usize = 4096;
/// What a segment's index holds of each block.
pub const INDEX_ENTRY_BYTES: usize = 16;
/// A segment fits one huge page.
pub const MAX_SEGMENT_BYTES: usize = 2 << 20;
/// A file's header has room for this many segments.
pub const MOST_SEGMENTS: usize = 127;

pub const CACHE_LINE_BYTES: usize = 64;

/// A block is a list while at most one bit in this many is set, or clear. A longer list is slower to move than a
/// matrix, and hardly smaller than a packed one.
const LIST_DENSITY: u32 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub lines: usize,
    pub line_bytes: usize,
    /// The bits of each byte that stand for something: 8, except on boards of four and six cells.
    pub byte_bits: usize,
    /// The members of a full block.
    pub capacity: u32,
    /// The blocks in a file.
    pub blocks: usize,
    /// The blocks in each segment but the last.
    pub segment_blocks: usize,
    /// A stripe that is written is packed if that leaves less than this many eighths of it. Reading does not depend on it.
    pub packed_eighths: usize,
}

impl Layout {
    pub fn shape(&self) -> Shape {
        let ([lines, bytes], blocks) = (&self.orders, self.blocks());
        let shape = Shape {
            lines: lines.all().len() / lines.group_size(),
            line_bytes: bytes.all().len(),
            byte_bits: lines.group_size(),
            capacity: (lines.all().len() * bytes.all().len()) as u32,
            blocks,
            segment_blocks: blocks,
            packed_eighths: MOST_PACKED_EIGHTHS,
        };
        let room = MAX_SEGMENT_BYTES - CACHE_LINE_BYTES - SLACK_ROWS * ROW_BYTES;
        Shape { segment_blocks: blocks.min(room / shape.most_block_bytes()), ..shape }
    }
}

impl Shape {
    /// The size of a block with a bit for each position.
    pub fn matrix_bytes(&self) -> usize {
        self.lines * self.line_bytes
    }

    pub fn stripes(&self) -> usize {
        self.matrix_bytes().div_ceil(STRIPE_BYTES)
    }

    pub fn stripe_bytes(&self, stripe: usize) -> usize {
        STRIPE_BYTES.min(self.matrix_bytes() - stripe * STRIPE_BYTES)
    }

    /// The rows of a block that packing does not shrink at all.
    pub fn most_rows(&self) -> usize {
        (size_of::<u16>() * self.stripes() + self.matrix_bytes()).div_ceil(ROW_BYTES)
    }

    /// What such a block takes of a segment, with its entry in the index.
    pub fn most_block_bytes(&self) -> usize {
        self.most_rows() * ROW_BYTES + INDEX_ENTRY_BYTES
    }

    /// The most members, or holes, that are kept as a list. Lists are made a word at a time, so a block whose lines are
    /// not whole words has none.
    pub fn list_limit(&self) -> u32 {
        if self.line_bytes.is_multiple_of(size_of::<u64>()) { self.capacity / LIST_DENSITY } else { 0 }
    }

    pub fn buckets(&self) -> usize {
        self.lines.div_ceil(BUCKET_LINES)
    }

    pub fn list_bytes(&self, entries: u32) -> usize {
        size_of::<u16>() * (self.buckets() + entries as usize)
    }

    pub fn segments(&self) -> usize {
        self.blocks.div_ceil(self.segment_blocks)
    }

    pub fn blocks_of(&self, segment: usize) -> Range<usize> {
        segment * self.segment_blocks..self.blocks.min((segment + 1) * self.segment_blocks)
    }

    pub fn index_bytes(&self, segment: usize) -> usize {
        (self.blocks_of(segment).len() * INDEX_ENTRY_BYTES).next_multiple_of(CACHE_LINE_BYTES)
    }

    /// The size of a segment that packing does not shrink at all.
    pub fn segment_bytes(&self, segment: usize) -> usize {
        let rows = self.blocks_of(segment).len() * self.most_rows() + SLACK_ROWS;
        (self.index_bytes(segment) + rows * ROW_BYTES).next_multiple_of(SECTOR_BYTES)
    }

    /// The size of a file of such segments, which none exceeds.
    pub fn file_bytes(&self) -> u64 {
        (SECTOR_BYTES + (0..self.segments()).map(|segment| self.segment_bytes(segment)).sum::<usize>()) as u64
    }

    /// The most that a file can take whose sources take `source_bytes`.
    pub fn file_bound(&self, source_bytes: u64) -> u64 {
        // A byte that a stripe keeps comes from one that a source has kept or listed, and may need a mask to itself. The
        // stripe may then be left unpacked.
        const MATRIX_GROWTH: u64 = 4;
        // Each bit of such a byte may become an entry in a list of holes.
        const LIST_GROWTH: u64 = 16;
        let lists = (self.blocks * self.list_bytes(self.list_limit()).next_multiple_of(ROW_BYTES)) as u64;
        let indexes: usize = (0..self.segments()).map(|segment| self.index_bytes(segment) + SECTOR_BYTES).sum();
        let blocks = MATRIX_GROWTH * source_bytes + lists.min(LIST_GROWTH * source_bytes);
        self.file_bytes().min((SECTOR_BYTES + indexes) as u64 + blocks)
    }

    /// The members of a full file.
    pub fn file_capacity(&self) -> u64 {
        self.blocks as u64 * u64::from(self.capacity)
    }
}
