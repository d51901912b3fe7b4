//! A forecast of how a pattern's levels fill. No count depends on it.

use fifteen_shared::{ANY_TILE, BLANK, MAX_DEPTH, Metric};

use super::{PatternLayout, plain};
use crate::forecast::LevelModel;
use crate::plan::Filing;
use crate::plan::shape::SECTOR_BYTES;

/// Levels are counted exactly until one is this large.
const EXACT_LEVEL: usize = 1000;

/// The blocks that are stored rise to all of them over the first part of the diameter, and fall to none over the last.
const RISE: f64 = 0.45;
const FALL: f64 = 0.2;

impl PatternLayout {
    /// A guess from the sum of the farthest that each tile can be from its cell. It is fitted to the published stages and
    /// to those in `results/`, and is within about a third of each.
    fn likely_diameter(&self) -> u32 {
        let (picture, board) = (&self.picture, self.picture.board());
        let homes = picture.open_cells().filter(|&cell| ![BLANK, ANY_TILE].contains(&picture.token_on(cell)));
        let farthest = |home| picture.open_cells().map(|cell| board.distance(home, cell)).max().unwrap_or(0);
        let sum: f64 = homes.map(farthest).map(f64::from).sum();
        (if self.metric == Metric::Stm { 2.1 * sum } else { 18.0 + 0.6 * sum } as u32).min(MAX_DEPTH)
    }

    /// Each level, as far as the diameter is expected to be.
    pub fn likely_levels(&self, antipode_limit: u64) -> Vec<LevelModel> {
        let mut shells = Vec::new();
        for level in plain::levels(&self.picture, self.metric).take(MAX_DEPTH as usize) {
            shells.push(level.len() as f64);
            if level.len() >= EXACT_LEVEL && shells.len() > 2 {
                break;
            }
        }
        let diameter = self.likely_diameter().max(shells.len() as u32);
        let (shape, files) = (self.shape(), f64::from(self.files()) / self.images() as f64);
        let (dense, mut within) = (shape.file_bytes() as f64, 0.0);
        let level = |depth: usize| {
            if depth >= shells.len() {
                shells.push(if depth < 3 {
                    0.0
                } else {
                    shells[depth - 2] * shells[depth - 1] / shells[depth - 3].max(1.0)
                });
            }
            within += shells[depth];
            let along = depth as f64 / f64::from(diameter);
            let share = ((along / RISE).min((1.0 - along) / FALL)).clamp(0.0, 1.0).powi(3);
            // Near the goal there are fewer positions than blocks.
            let blocks = (share * shape.blocks as f64).min(within / files).max(1.0 / files);
            let padding = (blocks.min(shape.segments() as f64) + blocks.min(1.0)) * (2 * SECTOR_BYTES) as f64;
            let file_bytes = (blocks * shape.line_bytes as f64 + padding).min(dense);
            LevelModel {
                files,
                file_bytes,
                compressed_bytes: file_bytes,
                written: blocks.min(1.0),
                is_kept: self.picture.positions() <= antipode_limit,
                ..LevelModel::default()
            }
        };
        (0..=diameter as usize).map(level).collect()
    }
}
