//! Compression: the setting, the two methods, and a segment's way through one and back.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};
use fifteen_machine::Error;
use twox_hash::XxHash3_64;
use zstd::zstd_safe::{CCtx, DCtx};

use crate::gauge::LEAST_FILE_BYTES;
use crate::plan::SweepPlan;
use crate::plan::shape::{ROW_BYTES, SECTOR_BYTES};
use crate::pool::PagePool;
use crate::segment::{Segment, Wrapping};

const ZSTD_LEVEL: i32 = 1;

/// What a thread's zstd contexts take, and its room for lz4's worst case.
pub const WORKING_BYTES: u64 = 4 << 20;

thread_local! {
    static ZSTD_PACKER: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static ZSTD_UNPACKER: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    static LZ4_OUTPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Whether level files are packed. It changes no name, digest or count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Always(Packing),
    /// Where room, a disk or a link is the limit.
    Auto,
}

/// The numbers are those in a file's header.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Lz4 = 1,
    Zstd = 2,
}

#[derive(Debug, thiserror::Error)]
#[error("give none, lz4, zstd or auto")]
pub struct UnknownCompression;

impl Compression {
    /// The same, but for `auto` on a board whose files are too small for packing to save any time.
    pub fn for_plan(self, plan: &SweepPlan) -> Self {
        let is_moot = self == Self::Auto && plan.layout().shape().file_bytes() < LEAST_FILE_BYTES;
        if is_moot { Self::None } else { self }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Always(Packing::Lz4) => "lz4",
            Self::Always(Packing::Zstd) => "zstd",
            Self::Auto => "auto",
        })
    }
}

impl FromStr for Compression {
    type Err = UnknownCompression;

    fn from_str(text: &str) -> Result<Self, UnknownCompression> {
        let mut all = [Self::None, Self::Auto].into_iter().chain(Packing::ALL.map(Self::Always));
        all.find(|setting| setting.to_string().eq_ignore_ascii_case(text.trim())).ok_or(UnknownCompression)
    }
}

impl Packing {
    pub const ALL: [Self; 2] = [Self::Lz4, Self::Zstd];

    /// The packed length, unless it would not fit.
    fn pack(self, plain: &[u8], packed: &mut [u8]) -> Option<usize> {
        match self {
            Self::Zstd => ZSTD_PACKER.with_borrow_mut(|packer| packer.compress(packed, plain, ZSTD_LEVEL).ok()),
            Self::Lz4 => LZ4_OUTPUT.with_borrow_mut(|output| {
                output.resize(output.len().max(lz4_flex::block::get_maximum_output_size(plain.len())), 0);
                let length = lz4_flex::block::compress_into(plain, output).ok()?;
                packed.get_mut(..length)?.copy_from_slice(&output[..length]);
                Some(length)
            }),
        }
    }

    fn unpack(self, packed: &[u8], plain: &mut [u8]) -> Option<usize> {
        match self {
            Self::Zstd => ZSTD_UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress(plain, packed).ok()),
            Self::Lz4 => lz4_flex::block::decompress_into(packed, plain).ok(),
        }
    }
}

/// What a file's header says of a packed segment. It is all zeros for one that is not packed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Packed {
    method: u32,
    bytes: u32,
    /// Of the packed bytes and their padding, so that no decoder is given damaged input.
    checksum: u64,
}

impl Packed {
    pub fn packing(&self) -> Option<Packing> {
        Packing::ALL.into_iter().find(|&packing| packing as u32 == self.method)
    }

    pub fn padded_rows(&self) -> usize {
        (self.bytes as usize).next_multiple_of(SECTOR_BYTES) / ROW_BYTES
    }
}

impl Segment {
    /// The segment packed, if that saves a sector.
    pub fn packed(self, packing: Packing, pool: &PagePool) -> Result<Self, Error> {
        let most = (self.summary.padded_rows() * ROW_BYTES).saturating_sub(SECTOR_BYTES);
        let Some(plain) = self.buffer.as_ref().filter(|_| most > 0) else { return Ok(self) };
        let (plain, mut buffer) = (bytemuck::cast_slice(&plain[..self.summary.rows as usize]), pool.page()?);
        let out: &mut [u8] = bytemuck::cast_slice_mut(&mut buffer);
        let Some(bytes) = packing.pack(plain, out).filter(|&bytes| bytes <= most) else { return Ok(self) };
        let out = &mut out[..bytes.next_multiple_of(SECTOR_BYTES)];
        out[bytes..].fill(0);
        let packed = Packed { method: packing as u32, bytes: bytes as u32, checksum: XxHash3_64::oneshot(out) };
        Ok(Self { buffer: Some(buffer), wrapping: Wrapping::Packed(packed), ..self })
    }

    /// The segment ready for use; `None` if its packed bytes are not those that were written.
    pub fn unpacked(self, pool: &PagePool) -> Result<Option<Self>, Error> {
        let Wrapping::Packed(packed) = self.wrapping else { return Ok(Some(self)) };
        let (body, rows) = (self.body(), self.summary.rows as usize);
        let Some(packing) = packed.packing().filter(|_| XxHash3_64::oneshot(body) == packed.checksum) else {
            return Ok(None);
        };
        let mut buffer = pool.buffer(self.summary.padded_rows())?;
        buffer[rows..self.summary.padded_rows()].fill(Default::default());
        let length = packing.unpack(&body[..packed.bytes as usize], bytemuck::cast_slice_mut(&mut buffer[..rows]));
        let unpacked = Self { buffer: Some(buffer), wrapping: Wrapping::Unpacked(packed), ..self };
        Ok((length == Some(rows * ROW_BYTES)).then_some(unpacked))
    }
}
