//! Compression on top of the packing: the setting, and a segment's way through zstd and back.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};
use fifteen_machine::Error;
use twox_hash::XxHash3_64;
use zstd::zstd_safe::{CCtx, DCtx};

use crate::plan::shape::{ROW_BYTES, SECTOR_BYTES};
use crate::pool::PagePool;
use crate::segment::Segment;

const ZSTD_LEVEL: i32 = 1;

/// The methods, as a file's header numbers them. Only files of version 2 have the first.
const LZ4: u32 = 1;
const ZSTD: u32 = 2;

/// What a thread's zstd contexts take.
pub const WORKING_BYTES: u64 = 2 << 20;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Whether level files are compressed, besides being packed. It changes no name, digest or count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Zstd,
    /// Only if the store would be too small otherwise. Whoever opens the store decides that.
    Auto,
}

#[derive(Debug, thiserror::Error)]
#[error("give none, zstd or auto")]
pub struct UnknownCompression;

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["none", "zstd", "auto"][*self as usize])
    }
}

impl FromStr for Compression {
    type Err = UnknownCompression;

    fn from_str(text: &str) -> Result<Self, UnknownCompression> {
        match text.trim().to_ascii_lowercase().as_str() {
            // `lz4` asks for files that are smaller at little cost, which is what the packing alone gives.
            "none" | "lz4" => Ok(Self::None),
            "zstd" => Ok(Self::Zstd),
            "auto" => Ok(Self::Auto),
            _ => Err(UnknownCompression),
        }
    }
}

/// What a file's header says of a compressed segment. It is all zeros for one that is not compressed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    method: u32,
    bytes: u32,
    /// Of the compressed bytes and their padding, so that no decoder is given damaged input.
    checksum: u64,
}

impl Frame {
    /// The bytes that it takes in a file; `None` if the segment is not compressed.
    pub fn padded_bytes(&self) -> Option<usize> {
        (*self != Self::default()).then(|| (self.bytes as usize).next_multiple_of(SECTOR_BYTES))
    }

    /// Whether a segment that would otherwise take this many bytes can have this frame.
    pub fn suits(&self, plain_bytes: usize) -> bool {
        self.padded_bytes().is_none_or(|bytes| (1..plain_bytes).contains(&bytes))
    }

    /// Fills `plain` from the frame's padded bytes, and says whether those were as they were written.
    pub fn decompress(&self, body: &[u8], plain: &mut [u8]) -> bool {
        let compressed = &body[..self.bytes as usize];
        let length = match self.method {
            _ if XxHash3_64::oneshot(body) != self.checksum => None,
            ZSTD => DECOMPRESSOR.with_borrow_mut(|context| context.decompress(plain, compressed).ok()),
            LZ4 => lz4_flex::block::decompress_into(compressed, plain).ok(),
            _ => None,
        };
        length == Some(plain.len())
    }
}

impl Segment {
    /// The segment compressed, if that saves a sector.
    pub fn compressed(self, pool: &PagePool) -> Result<Self, Error> {
        let most = (self.summary.padded_rows() * ROW_BYTES).saturating_sub(SECTOR_BYTES);
        let Some(plain) = self.buffer.as_ref().filter(|_| most > 0) else { return Ok(self) };
        let (plain, mut buffer) = (bytemuck::cast_slice(&plain[..self.summary.rows as usize]), pool.page()?);
        let out: &mut [u8] = bytemuck::cast_slice_mut(&mut buffer);
        let bytes = COMPRESSOR.with_borrow_mut(|context| context.compress(out, plain, ZSTD_LEVEL).ok());
        let Some(bytes) = bytes.filter(|&bytes| bytes <= most) else { return Ok(self) };
        let out = &mut out[..bytes.next_multiple_of(SECTOR_BYTES)];
        out[bytes..].fill(0);
        let frame = Frame { method: ZSTD, bytes: bytes as u32, checksum: XxHash3_64::oneshot(out) };
        Ok(Self { buffer: Some(buffer), frame, ..self })
    }

    /// The segment ready for use; `None` if its compressed bytes are not those that were written.
    pub fn decompressed(self, pool: &PagePool) -> Result<Option<Self>, Error> {
        if !self.is_compressed() {
            return Ok(Some(self));
        }
        let (mut buffer, rows) = (pool.buffer(self.summary.padded_rows())?, self.summary.rows as usize);
        buffer[rows..self.summary.padded_rows()].fill(Default::default());
        let is_intact = self.frame.decompress(self.body(), bytemuck::cast_slice_mut(&mut buffer[..rows]));
        Ok(is_intact.then(|| Self { buffer: Some(buffer), frame: Frame::default(), ..self }))
    }
}
