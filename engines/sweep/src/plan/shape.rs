//! The sizes of a block, a segment and a file, which the engine fills and the ledger budgets.

use std::ops::Range;

use super::Layout;

/// The columns in one strip of a block: one lane of a vector.
pub const STRIP_COLUMNS: usize = 128;
/// One row of one strip, in both lanes.
pub const ROW_BYTES: usize = 2 * STRIP_COLUMNS / 8;
/// The kernels take rows eight at a time.
pub const ROW_GROUP: usize = 8;
/// The unit of direct I/O. A file's header is this long, and its segments are padded to a multiple of it.
pub const SECTOR_BYTES: usize = 4096;
/// What a segment's index holds of each block.
pub const INDEX_ENTRY_BYTES: usize = 16;
/// A segment fits one huge page.
pub const MAX_SEGMENT_BYTES: usize = 2 << 20;

const CACHE_LINE_BYTES: usize = 64;

/// A block is a list while at most one bit in this many is set, or clear. A list would stay the smaller up to
/// one in fifteen, but by then it takes several times as long to move as the matrix does.
const LIST_DENSITY: u32 = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The rows, and the columns, that stand for orders.
    pub side: usize,
    /// The rows in each strip, padding included.
    pub rows: usize,
    pub strips: usize,
    /// The members of a full block.
    pub capacity: u32,
    /// The blocks in a file.
    pub blocks: usize,
    /// The blocks in each segment but the last.
    pub segment_blocks: usize,
}

impl Layout {
    pub fn shape(&self) -> Shape {
        let (side, blocks) = (self.side(), self.blocks());
        let (rows, strips) = (side.next_multiple_of(ROW_GROUP), side.div_ceil(STRIP_COLUMNS));
        let fitting = (MAX_SEGMENT_BYTES - CACHE_LINE_BYTES) / (rows * strips * ROW_BYTES + INDEX_ENTRY_BYTES);
        Shape { side, rows, strips, capacity: self.capacity(), blocks, segment_blocks: fitting.min(blocks) }
    }
}

impl Shape {
    /// The rows of all of a block's strips.
    pub fn matrix_rows(&self) -> usize {
        self.rows * self.strips
    }

    /// The most members, or holes, that are kept as a list.
    pub fn list_limit(&self) -> u32 {
        self.capacity / LIST_DENSITY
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

    /// The size of a segment whose blocks are all dense.
    pub fn segment_bytes(&self, segment: usize) -> usize {
        let matrices = self.blocks_of(segment).len() * self.matrix_rows() * ROW_BYTES;
        (self.index_bytes(segment) + matrices).next_multiple_of(SECTOR_BYTES)
    }

    /// The size of a file whose blocks are all dense, which none exceeds.
    pub fn file_bytes(&self) -> u64 {
        (SECTOR_BYTES + (0..self.segments()).map(|segment| self.segment_bytes(segment)).sum::<usize>()) as u64
    }

    /// The most that a file can take whose sources take `source_bytes`.
    ///
    /// A block's list is no longer than its sources' together, and becomes a matrix only past the list limit.
    pub fn file_bound(&self, source_bytes: u64) -> u64 {
        let longest_list = size_of::<u16>() * self.list_limit() as usize + ROW_BYTES;
        let growth = (self.matrix_rows() * ROW_BYTES).div_ceil(longest_list) as u64;
        let indexes: usize = (0..self.segments()).map(|segment| self.index_bytes(segment) + SECTOR_BYTES).sum();
        self.file_bytes().min((SECTOR_BYTES + indexes) as u64 + growth * source_bytes)
    }

    /// The members of a full file.
    pub fn file_capacity(&self) -> u64 {
        self.blocks as u64 * u64::from(self.capacity)
    }
}
