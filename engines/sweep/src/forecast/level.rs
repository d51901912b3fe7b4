//! A model of one level, from the share of its bits that are set.

use crate::packing::Packing;
use crate::plan::Shape;
use crate::plan::shape::SECTOR_BYTES;

/// A matrix has more bits than the longest list.
const LEAST_FILL: f64 = 0.02;

/// Blocks near the goal fill long before those far from it. The logarithm of the odds of a bit being set varies
/// between them with about this deviation.
const SPREAD: f64 = 2.2;

/// The blocks are modelled at this many points, from four deviations below the mean to four above.
const SAMPLES: usize = 65;

/// A block with the shortest of lists costs as much as this many entries do.
pub const LIST_OVERHEAD_ENTRIES: f64 = 120.0;

/// How full one level is forecast to be.
#[derive(Debug, Clone, Copy, Default)]
pub struct LevelModel {
    pub files: f64,
    /// The mean size of a file.
    pub file_bytes: f64,
    /// The share of the blocks that are matrices.
    pub dense: f64,
    /// The share of the blocks that are lists, and their entries for each block of the level.
    pub listed: f64,
    pub entries: f64,
    /// The share of the files that are neither empty nor full.
    pub written: f64,
    /// How many times it is read from a store.
    pub reads: f64,
    /// The mean size of a file with each of [`Packing::ALL`].
    pub packed_bytes: [f64; 2],
    /// Whether it is kept for the antipodes.
    pub is_kept: bool,
}

impl LevelModel {
    /// The mean time to build a block from this level, given that for a dense block and for an entry of a list.
    pub fn seconds_per_block(&self, dense: f64, entry: f64) -> f64 {
        self.dense * dense + (self.entries + self.listed * LIST_OVERHEAD_ENTRIES) * entry
    }

    /// A level with this share of its bits set, or clear.
    pub fn with_density(shape: &Shape, files: f64, density: f64) -> Self {
        let deviations = (0..SAMPLES).map(|sample| 8.0 * sample as f64 / (SAMPLES - 1) as f64 - 4.0);
        let total: f64 = deviations.clone().map(|at| (-at * at / 2.0).exp()).sum();
        let blocks = |middle: f64| {
            let block = move |at: f64| ((-at * at / 2.0).exp() / total, 1.0 / (1.0 + (-middle - SPREAD * at).exp()));
            deviations.clone().map(block)
        };
        let (mut low, mut high) = (-60.0, 0.0);
        for _ in 0..24 {
            let middle = (low + high) / 2.0;
            let mean: f64 = blocks(middle).map(|(share, density)| share * density).sum();
            if mean < density { low = middle } else { high = middle }
        }
        let mut level = Self { files, ..Self::default() };
        for (share, density) in blocks(low) {
            let entries = density.min(1.0 - density) * f64::from(shape.capacity);
            if entries > f64::from(shape.list_limit()) {
                level.dense += share;
            } else {
                level.listed += share * entries.min(1.0);
                level.entries += share * entries;
            }
        }
        let segments = (level.dense + level.listed) * shape.segment_blocks as f64;
        let padding = segments.min(1.0) * ((shape.segments() + 1) * SECTOR_BYTES) as f64;
        let lists = level.entries * (size_of::<u16>() * shape.blocks) as f64;
        let whole = shape.file_bytes() as f64;
        let written = (segments * shape.segments() as f64).min(1.0);
        let (matrices, file_bytes) = (level.dense * whole, whole.min(level.dense * whole + lists + padding));
        // Matrices pack worst if all are equally full and their bits are at random.
        let fill = (density / level.dense.max(f64::MIN_POSITIVE)).clamp(LEAST_FILL, 0.5);
        let entropy = -fill * fill.log2() - (1.0 - fill) * (1.0 - fill).log2();
        let ratio = |packing| match packing {
            Packing::Lz4 => (0.2 + 1.6 * entropy).min(1.0),
            Packing::Zstd => (0.1 + 1.1 * entropy).min(0.95),
        };
        let packed_bytes = Packing::ALL.map(|packing| file_bytes - matrices * (1.0 - ratio(packing)));
        Self { written, packed_bytes, file_bytes, ..level }
    }

    /// The same level, were its files of this size.
    pub fn resized(self, shape: &Shape, file_bytes: f64) -> Self {
        let (whole, factor) = (shape.file_bytes() as f64, file_bytes / self.file_bytes.max(f64::MIN_POSITIVE));
        let [dense, written] = [self.dense, self.written].map(|share| (share * factor).min(1.0));
        Self {
            file_bytes,
            packed_bytes: self.packed_bytes.map(|bytes| bytes * factor),
            dense: dense.min(file_bytes / whole),
            written,
            ..self
        }
    }
}
