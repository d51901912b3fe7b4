//! What a sweep will store, read and write, from a forecast of how its levels fill. No count depends on it.

mod level;
mod measured;

use std::collections::HashMap;

use fifteen_cosets::Growth;
use fifteen_machine::deepest_fitting;
use fifteen_shared::{Metric, Plan};

pub(super) use self::level::LevelModel;
use self::measured::Measured;
use crate::compression::Compression;
use crate::needs::{file_memory, units_at_once};
use crate::plan::shape::SECTOR_BYTES;
use crate::plan::{ANTIPODE_LIMIT, Division, Shape, SweepPlan};

/// The share of the positions within one more move that have reached a given family's class.
const CLASS_SHARE: f64 = 0.65;

/// A level that has not been measured is taken to be this many times what the model says; or, past the last one that
/// has, this many times what the model's error there would make it.
const MODEL_MARGIN: f64 = 2.0;
const BEYOND_MARGIN: f64 = 1.1;

/// The files of a level differ in size, so the peak is a little more than their mean makes it. It is not where all are
/// dense.
const UNEVEN_MARGIN: f64 = 1.06;

/// A worker gathers small results until they have stored about this much, and their sources wait meanwhile.
const UNREPORTED_BYTES: f64 = (24 << 20) as f64;

/// The seconds that things take on a usual machine, to weigh the rounds against one another: a byte of a matrix in a level
/// that is all matrices, a file that is written, any file, and a round.
const USUAL_MATRIX_BYTE: f64 = 0.35e-9;
const USUAL_WRITTEN_FILE: f64 = 100e-6;
const USUAL_FILE: f64 = 20e-6;
const USUAL_ROUND: f64 = 5e-3;

/// A file's time rises with its sources' size until most of their blocks are matrices, and then levels off. With one anchor it
/// is half way there when they have this share of the greatest size. More anchors spread a thin level over more blocks,
/// and so divide the share. This is fitted to the rounds of 7x2, 5x3 and 4x4.
const HALF_COST_SHARE: f64 = 0.09;

const FURTHER_ROUND_ODDS: f64 = 0.7;

#[derive(Debug, Clone)]
pub struct Forecast {
    pub(super) levels: Vec<LevelModel>,
    /// The plan's occupancy in even rounds, and in odd.
    occupancy: [Vec<(u64, u64)>; 2],
    rounds_per_depth: u32,
    dense_file_bytes: f64,
    half_cost_bytes: f64,
    units_in_flight: usize,
    /// The most that is stored at once, with the units in flight and no earlier level kept.
    pub peak_bytes: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// How many times a level is read. This is counted, for a dense level.
    pub reads_of_a_level: f64,
    /// The most that is stored at once where every block is a matrix, as a multiple of a level. Also counted.
    pub peak_levels: f64,
}

impl Forecast {
    /// Each level of a whole puzzle, to its last.
    fn whole_levels(plan: &SweepPlan) -> Vec<LevelModel> {
        let (job, shape) = (plan.job(), plan.shape());
        let single_tile = job.metric() == Metric::Stm;
        let growth = Growth::of_positions(job.puzzle(), if single_tile { Metric::Stm } else { Metric::Mtm });
        let all = job.board().positions() as f64;
        let model = |round: u32| {
            let share = |depth| growth.within(depth) / all;
            let (set, clear) = if single_tile {
                // The two colours' forecasts need not be equal, so the holes are added up too.
                let share = |from, to| 2.0 * (from..=to).step_by(2).map(|depth| growth.at(depth)).sum::<f64>() / all;
                (share(round % 2, round), share(round + 2, growth.last_level()))
            } else {
                (CLASS_SHARE * share(round + 1), CLASS_SHARE * (1.0 - share(round)))
            };
            let level =
                LevelModel::with_density(&shape, plan.level_files(round) as f64, set.min(clear).clamp(0.0, 0.5));
            LevelModel { is_kept: all - growth.within(round) <= ANTIPODE_LIMIT as f64, ..level }
        };
        let measured = Measured::of(job, Compression::None);
        let (sizes, first_kept) = measured.map_or((Vec::new(), None), |it| (it.file_bytes, it.first_kept));
        let compressed = Measured::of(job, Compression::Zstd).map(|it| it.file_bytes).unwrap_or_default();
        let shortfall = sizes.last().map_or(MODEL_MARGIN, |last| {
            (BEYOND_MARGIN * last / model(sizes.len() as u32 - 1).file_bytes).clamp(1.0, MODEL_MARGIN)
        });
        let level = |round: u32| {
            let level = model(round);
            let bytes = sizes.get(round as usize).copied().unwrap_or(shortfall * level.file_bytes);
            let mut level = level.resized(bytes.min(shape.file_bytes() as f64));
            level.compressed_bytes = compressed.get(round as usize).copied().unwrap_or(level.compressed_bytes);
            LevelModel { is_kept: first_kept.map_or(level.is_kept, |first| first <= round), ..level }
        };
        let last_round = if first_kept.is_some() { sizes.len() as u32 - 1 } else { growth.last_level() };
        (0..=plan.last_round().min(last_round)).map(level).collect()
    }

    pub(super) fn new(plan: &SweepPlan) -> Self {
        let (shape, mut levels) = match plan.division() {
            Division::Whole(layout) => (layout.shape(), Self::whole_levels(plan)),
            Division::Pattern(layout) => (plan.shape(), layout.likely_levels(plan.antipode_limit())),
        };
        levels.truncate(plan.last_round() as usize + 1);
        let files = [0, 1].map(|round| plan.level_files(round));
        let reads: usize = (0..2).flat_map(|round| plan.unit_files(round)).map(|unit| unit.sources.len()).sum();
        let reads_of_a_level = reads as f64 / (files[0] + files[1]) as f64;
        levels.iter_mut().for_each(|level| level.reads = reads_of_a_level);
        let occupancy = [0, 1].map(|round| plan.occupancy(round));
        let most_files = occupancy.iter().flatten().map(|(old, new)| old + new).max().unwrap_or(0);
        let anchors = plan.division().whole().map_or(1, |layout| layout.anchors.len().max(1));
        let forecast = Self {
            dense_file_bytes: shape.file_bytes() as f64,
            half_cost_bytes: HALF_COST_SHARE * shape.file_bytes() as f64 / anchors as f64,
            units_in_flight: units_at_once(1),
            peak_bytes: 0,
            read_bytes: 0,
            written_bytes: 0,
            reads_of_a_level,
            peak_levels: most_files as f64 / files[0].max(files[1]) as f64,
            rounds_per_depth: plan.rounds_per_depth(),
            levels,
            occupancy,
        };
        forecast.starting_at(0)
    }

    /// The same, with the sums and the peak of the rounds from `first_round` on.
    pub fn starting_at(&self, first_round: u32) -> Self {
        let bytes = |level: &LevelModel| level.files * level.file_bytes;
        let read = self.levels[..self.levels.len() - 1].iter().skip(first_round.saturating_sub(1) as usize);
        Self {
            peak_bytes: self.room_by_round().skip(first_round as usize).max().unwrap_or(0),
            read_bytes: read.map(|level| level.reads * bytes(level)).sum::<f64>() as u64,
            written_bytes: self.levels.iter().skip(first_round as usize).map(bytes).sum::<f64>() as u64,
            ..self.clone()
        }
    }

    /// The same, where every file is compressed as this says.
    pub fn compressed(&self, compression: Compression) -> Self {
        let mut forecast = self.clone();
        if compression == Compression::Zstd {
            forecast.levels.iter_mut().for_each(|level| level.file_bytes = level.compressed_bytes);
        }
        forecast.starting_at(0)
    }

    /// The same, for a machine that has this many units in flight.
    pub fn with_units_in_flight(&self, units_in_flight: usize) -> Self {
        Self { units_in_flight, ..self.clone() }.starting_at(0)
    }

    /// Lessens the reads by those that this much memory spares.
    pub(super) fn allow_for_cache(&mut self, plan: &SweepPlan, memory: u64, first_round: u32) {
        let (shape, mut known) = (plan.shape(), HashMap::new());
        let mut reads = |file_bytes: f64| {
            let files = (memory as f64 / memory_of_file(&shape, file_bytes).max(1.0)) as usize;
            let files = files.min(2 * plan.level_files(0) as usize);
            *known.entry(files).or_insert_with(|| plan.reads_with_cache(files))
        };
        self.reads_of_a_level = reads(shape.file_bytes() as f64);
        self.levels.iter_mut().for_each(|level| level.reads = reads(level.file_bytes));
        *self = self.starting_at(first_round);
    }

    /// The most memory that the levels take during each round, if they are all there.
    pub(super) fn memory_by_round(&self, plan: &SweepPlan) -> impl Iterator<Item = u64> {
        let shape = plan.shape();
        self.peaks(move |bytes| memory_of_file(&shape, bytes))
    }

    /// Each round's level, after the one that it is built from.
    pub(super) fn rounds(&self) -> impl Iterator<Item = (LevelModel, &LevelModel)> {
        std::iter::once(LevelModel::default()).chain(self.levels.iter().copied()).zip(&self.levels)
    }

    /// The mean time to build a block from a level, as a share of that from a level that is all matrices.
    pub(super) fn cost(&self, level: &LevelModel) -> f64 {
        level.file_bytes / (level.file_bytes + self.half_cost_bytes)
    }

    /// The seconds that each round would take one thread of a usual machine.
    pub(super) fn round_costs(&self, plan: &SweepPlan) -> Vec<f64> {
        let shape = plan.shape();
        let dense = shape.matrix_bytes() as f64 * USUAL_MATRIX_BYTE;
        let cost = |(old, new): (LevelModel, &LevelModel)| {
            let blocks = shape.blocks as f64 * dense * self.cost(&old);
            USUAL_ROUND + new.files * (USUAL_FILE + new.written * USUAL_WRITTEN_FILE + blocks)
        };
        let mut costs: Vec<f64> = self.rounds().map(cost).collect();
        // The search may go deeper than was forecast, but each further round is less likely.
        while costs.len() <= plan.last_round() as usize {
            costs.push(costs[costs.len() - 1] * FURTHER_ROUND_ODDS);
        }
        costs
    }

    /// The most that is held during each round, where `taken` gives what a file of some size takes.
    pub(super) fn peaks(&self, taken: impl Fn(f64) -> f64) -> impl Iterator<Item = u64> {
        self.lagging_peaks(taken, (0, 0.0))
    }

    /// The room to have in one store, in each round.
    fn room_by_round(&self) -> impl Iterator<Item = u64> {
        let taken = |bytes: f64| (UNEVEN_MARGIN * bytes).min(self.dense_file_bytes);
        self.lagging_peaks(taken, (self.units_in_flight, UNREPORTED_BYTES))
    }

    /// As [`peaks`](Self::peaks), where the freeing of sources lags by some units and some bytes more.
    fn lagging_peaks(&self, taken: impl Fn(f64) -> f64, (lag, late_bytes): (usize, f64)) -> impl Iterator<Item = u64> {
        let mut kept = 0.0;
        self.rounds().zip(self.occupancy.iter().cycle()).map(move |((old, new), occupancy)| {
            let (old_file, new_file) = (taken(old.file_bytes), taken(new.file_bytes));
            if old.is_kept {
                kept += old.files * old_file;
                return (kept + new.files * new_file) as u64;
            }
            let held = |place: usize| {
                let unfreed = occupancy[place.saturating_sub(lag)].0 as f64 * old_file + late_bytes;
                unfreed.min(old.files * old_file) + occupancy[place].1 as f64 * new_file
            };
            (0..occupancy.len()).map(|place| held(place) as u64).max().unwrap_or(0)
        })
    }

    /// The most that is stored during each round.
    pub fn peak_bytes_by_round(&self) -> Vec<u64> {
        self.peaks(|bytes| bytes).collect()
    }

    /// The greatest depth that can be reached with this much storage.
    pub fn deepest_within(&self, bytes: u64) -> Option<u32> {
        let peaks: Vec<u64> = self.room_by_round().collect();
        deepest_fitting(peaks.len() as u32, |round| peaks[round as usize] <= bytes)
            .map(|last| last / self.rounds_per_depth)
    }
}

/// Small segments take their size, and the others whole pages, which are half used on average.
fn memory_of_file(shape: &Shape, bytes: f64) -> f64 {
    let large = (bytes - (2 * shape.segments() * SECTOR_BYTES) as f64).max(0.0);
    (bytes + large).min(file_memory(shape) as f64)
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Engine, Job, Puzzle};

    use super::*;

    #[test]
    fn the_levels_kept_for_the_antipodes_are_forecast_to_be_small() {
        let job = Job::new(Puzzle::standard("5x3".parse().unwrap()), Metric::Stm, None, None, Engine::Sweep);
        let plan = SweepPlan::new(&job.unwrap());
        let levels = plan.forecast().peak_bytes as f64 / plan.level_bytes() as f64;
        // The whole run took 0.66.
        assert!((0.66..0.8).contains(&levels), "{levels}");
    }
}
