//! A model of one level, from the share of its bits that are set.

use crate::plan::Shape;
use crate::plan::shape::{MOST_PACKED_EIGHTHS, SECTOR_BYTES};

/// Blocks near the goal fill long before those far from it. The logarithm of the odds of a bit being set varies
/// between them with about this deviation.
const SPREAD: f64 = 2.2;

/// The blocks are modelled at this many points, from four deviations below the mean to four above.
const SAMPLES: usize = 65;

/// The bits of a byte go together, as do the bytes of a word. Each is as likely to be all filler as this many that are
/// independent.
const INDEPENDENT_PARTS: i32 = 5;

/// What zstd leaves of a packed matrix that it shrinks little.
const COMPRESSED_SHARE: f64 = 0.95;

/// How full one level is forecast to be.
#[derive(Debug, Clone, Copy, Default)]
pub struct LevelModel {
    pub files: f64,
    /// The mean size of a file.
    pub file_bytes: f64,
    /// The share of the files that are neither empty nor full.
    pub written: f64,
    /// How many times it is read from a store.
    pub reads: f64,
    /// The mean size of a file with zstd.
    pub compressed_bytes: f64,
    /// Whether it is kept for the antipodes.
    pub is_kept: bool,
}

impl LevelModel {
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
        // These are means over the blocks: the bytes of matrices and of lists, and whether there is either.
        let (mut matrices, mut lists, mut occupied) = (0.0, 0.0, 0.0);
        for (share, density) in blocks(low).map(|(share, density)| (share, density.min(1.0 - density))) {
            let entries = density * f64::from(shape.capacity);
            occupied += share * entries.min(1.0);
            if entries > f64::from(shape.list_limit()) {
                matrices += share * packed_share(density) * shape.matrix_bytes() as f64;
            } else {
                lists += share * entries * size_of::<u16>() as f64;
            }
        }
        let segments = occupied * shape.segment_blocks as f64;
        let padding = segments.min(1.0) * ((shape.segments() + 1) * SECTOR_BYTES) as f64;
        let file_bytes = ((matrices + lists) * shape.blocks as f64 + padding).min(shape.file_bytes() as f64);
        let compressed_bytes = file_bytes - (1.0 - COMPRESSED_SHARE) * matrices * shape.blocks as f64;
        let written = (segments * shape.segments() as f64).min(1.0);
        Self { files, file_bytes, compressed_bytes, written, ..Self::default() }
    }

    /// The same level, were its files of this size.
    pub fn resized(self, file_bytes: f64) -> Self {
        let factor = file_bytes / self.file_bytes.max(f64::MIN_POSITIVE);
        let written = (file_bytes / (2 * SECTOR_BYTES) as f64).min(1.0).min(self.written * factor);
        Self { file_bytes, compressed_bytes: self.compressed_bytes * factor, written, ..self }
    }
}

/// What packing leaves of a matrix in which this share of the bits differ from the filler.
fn packed_share(density: f64) -> f64 {
    let any = |share: f64| 1.0 - (1.0 - share).powi(INDEPENDENT_PARTS);
    let packed = any(density) + any(any(density)) / 8.0 + 1.0 / 64.0;
    if packed < MOST_PACKED_EIGHTHS as f64 / 8.0 { packed } else { 1.0 }
}
