//! What the host hands the kernel. `kernel/records.cuh` has the same records.

use std::sync::atomic::AtomicU32;

use bytemuck::{Pod, Zeroable};

/// A place in a card's memory.
pub(super) type Address = u64;

/// A word, and the layer of the table that it meets.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Visit {
    /// The word's two maps, a nibble for each label or place.
    pub place_of: u64,
    pub label_of: u64,
    /// Where the layer's index for the word's section starts, in words.
    pub index: u64,
    pub directory_words: u32,
    pub doors: u8,
    /// The doors whose entries the word skips.
    pub first_skipped: u8,
    pub end_skipped: u8,
    pub mirrored: u8,
}

/// The visits, at least one, that find one depth. A batch's stages follow on from each other.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stage {
    pub first_visit: u32,
    pub end_visit: u32,
    pub depth: u32,
}

/// Bits of a block's bitmap, at least one, that count with one weight.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Share {
    pub first_bit: u32,
    pub end_bit: u32,
    pub weight: u32,
}

/// One thread block's work: a batch, or as many of its ranks as fit the card's shared memory.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct BatchRecord {
    pub slot_of: [u8; 16],
    /// The labels of the head and tail tiles, a nibble each and the last lowest: for plain words, and mirrored ones.
    pub labels: [u32; 2],
    /// At least one stage.
    pub first_stage: u32,
    pub end_stage: u32,
    pub first_share: u32,
    pub end_share: u32,
    /// The rank of the bitmap's first bit.
    pub first_rank: u32,
    /// Where its sums start: for each depth, the positions and the reduced count.
    pub first_sum: u32,
}

/// The kernel's first argument. Its second is the *work*: the sums, then the batches, then the shares.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Launch {
    pub table: Address,
    pub visits: Address,
    pub stages: Address,
    /// Offsets into the work, in bytes.
    pub batches_at: u32,
    pub shares_at: u32,
    /// A multiple of [`BITMAP_ALIGNMENT`].
    pub bitmap_bytes: u32,
    /// How many bitmaps it takes to hold a batch.
    pub passes: u32,
}

/// The kernel clears its bitmap this many bytes at a time.
pub(super) const BITMAP_ALIGNMENT: u32 = 16;

/// The kernel's third argument, in the host's memory, which both sides use while it runs.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Signals {
    /// Set by the host to make long blocks give up, which spoils the sums.
    pub stop: AtomicU32,
    /// Set by long blocks as they advance.
    pub pulse: AtomicU32,
}

const _: () = assert!(
    size_of::<Visit>() == 32
        && size_of::<Stage>() == 12
        && size_of::<Share>() == 12
        && size_of::<BatchRecord>() == 48
        && size_of::<Launch>() == 40
        && size_of::<Signals>() == 8,
    "records.cuh has these sizes"
);
