//! The time that a sweep will take: the forecast of its levels, at the speeds of this machine and this store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use fifteen_machine::{Blobs, Error, Resources, Watch, host};
use fifteen_shared::{FileId, FileName};
use rayon::prelude::*;

use super::Forecast;
use super::block::{Matrix, Row, full_byte};
use super::block_ops::BlockOps;
use super::builder::{Builder, Order, Setting};
use super::needs::{Needs, has_bucket, units_from_store};
use super::pool::PagePool;
use super::segment::{Draft, LevelFile};
use super::step::Stepper;
use super::store::EncodedStore;
use super::target::Destination;
use crate::plan::SweepPlan;

/// One byte in this many of the sample has members. Its stripes are then packed, as most of a real level's are.
const SAMPLE_SPARSENESS: u8 = 5;

/// The system's CPU time for each byte of direct I/O, with our own for checking what is read.
pub(super) const IO_SECONDS_PER_BYTE: f64 = 0.1e-9;

/// How much is sampled.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// Units from across a round, each built from this many distinct files.
    units: usize,
    files: usize,
    /// Files written to the store and read back.
    files_stored: usize,
}

impl Effort {
    /// A fraction of a second, for the statement before a run.
    pub const GLANCE: Self = Self { units: 1, files: 3, files_stored: 3 };
    /// A few seconds, on far more data than a cache holds.
    pub const THOROUGH: Self = Self { units: 16, files: 25, files_stored: 32 };
}

#[derive(Debug, Clone, Copy)]
pub struct StoreSpeed {
    /// In bytes a second.
    pub write: f64,
    pub read: f64,
    /// What a file costs however small it is.
    per_file: f64,
}

#[derive(Debug, Clone)]
pub struct SweepEstimate {
    pub forecast: Forecast,
    pub needs: Needs,
    /// The CPU time to build one dense block from dense sources, checksum included.
    pub dense_block: Duration,
    /// The arithmetic of every round from the first.
    pub(super) round_cpu_seconds: Vec<f64>,
    pub cpu_time: Duration,
    pub time: Duration,
    pub store: Option<StoreSpeed>,
}

impl SweepEstimate {
    /// For the rounds from `first_round` on. Trial files are left in the resources' store, so that should be one to
    /// throw away.
    pub fn new(plan: &SweepPlan, resources: &Resources, first_round: u32, effort: Effort) -> Result<Self, Error> {
        let needs = Needs::new(plan, resources.threads).with_transfers(resources);
        let mut forecast = plan.forecast().with_units_in_flight(units_from_store(resources)).starting_at(first_round);
        if resources.store.is_some() {
            forecast.allow_for_cache(plan, needs.spare_for_cache(resources), first_round);
        }
        let builder = Builder::new(plan, resources.kernel, needs.packed_eighths(resources));
        let shape = builder.shape();
        let room = needs.room_for_sample(shape, resources)?;
        let sampler = Sampler { plan, builder: &builder, pool: PagePool::new(shape, u64::MAX), room };
        let files = effort.files.min(room / 2);

        // A 2x2 block holds one member, so it stays empty.
        let draw = |matrix: &mut Matrix, random: &mut Rng| {
            let bytes = matrix.bytes_mut(shape);
            if shape.capacity > 1 {
                random.fill(bytes);
                let thinned = |byte: u8| if byte < u8::MAX / SAMPLE_SPARSENESS { byte | 1 } else { 0 };
                bytes.iter_mut().for_each(|byte| *byte = thinned(*byte) & full_byte(shape));
            }
        };
        let dense = match &builder {
            Builder::Whole { ops, .. } => sampler.files(ops, files, draw)?,
            Builder::Pattern(builder) => (0..files as u64)
                .map(|seed| builder.sample(seed, &sampler.pool).map(Arc::new))
                .collect::<Result<_, _>>()?,
        };
        let per_block = sampler.seconds_per_block(&dense, effort.units)?;
        // A bucket is as fast as the number of its connections, which is that of the units in flight.
        let (writers, readers) = if has_bucket(resources) { (resources.threads, resources.threads) } else { (1, 2) };
        let at_once = (writers, readers.min(room - dense.len()));
        let store = resources.store.clone().map(|store| sampler.store_speed(store, &dense[0], effort, at_once));
        let store = store.transpose()?;

        let blocks = shape.blocks as f64;
        let round_cpu_seconds: Vec<f64> =
            forecast.rounds().map(|(old, new)| new.files * blocks * per_block * forecast.cost(&old)).collect();
        let (mut cpu_time, mut time) = (0.0, 0.0);
        for ((old, new), &(mut cpu)) in forecast.rounds().zip(&round_cpu_seconds).skip(first_round.max(1) as usize) {
            let mut waiting = 0.0;
            if let Some(speed) = store {
                let (read, written) = (old.reads * old.files * old.file_bytes, new.files * new.file_bytes);
                cpu += (read + written) * IO_SECONDS_PER_BYTE;
                waiting = read / speed.read + written / speed.write + new.files * new.written * speed.per_file;
            }
            cpu_time += cpu;
            time += (cpu / resources.threads as f64).max(waiting);
        }
        let [dense_block, cpu_time, time] = [per_block, cpu_time, time].map(Duration::from_secs_f64);
        Ok(Self { forecast, needs, dense_block, round_cpu_seconds, cpu_time, time, store })
    }
}

struct Sampler<'a> {
    plan: &'a SweepPlan,
    builder: &'a Builder,
    pool: Arc<PagePool>,
    /// The files that the memory holds.
    room: usize,
}

impl Sampler<'_> {
    /// Files whose every block is drawn by `draw`.
    fn files(
        &self,
        ops: &BlockOps,
        count: usize,
        draw: impl Fn(&mut Matrix, &mut Rng) + Sync,
    ) -> Result<Vec<Arc<LevelFile>>, Error> {
        let shape = &ops.shape;
        let segment = |file: usize, segment: usize| {
            let (mut stepper, mut random) = (Stepper::new(ops), Rng::with_seed((file << 16 | segment) as u64));
            let mut draft = Draft::new(shape, segment, &self.pool)?;
            for _ in shape.blocks_of(segment) {
                draft.push(|out| stepper.seed(|matrix| draw(matrix, &mut random), out));
            }
            Ok::<_, Error>(draft.finish())
        };
        let file = |file| (0..shape.segments()).into_par_iter().map(|at| segment(file, at)).collect::<Result<_, _>>();
        (0..count).map(|index| Ok(Arc::new(LevelFile::new(file(index)?)))).collect()
    }

    /// The CPU time for a block, over real units from across a round, with these files standing for their sources.
    fn seconds_per_block(&self, files: &[Arc<LevelFile>], units: usize) -> Result<f64, Error> {
        let (mut seconds, mut blocks) = (0.0, 0);
        let at_once = (self.room - files.len()).min(files.len());
        // A real run recycles its pages, so fresh ones are paid for before the clock starts.
        let touched = |_| self.pool.page().map(|mut page| (page.fill(Row::default()), page));
        drop((0..at_once * self.builder.shape().segments()).map(touched).collect::<Result<Vec<_>, _>>()?);
        // The first unit is built twice: the first time, it pays for the shuffles' tables.
        for sample in 0..=units {
            let round = self.plan.unit_files(sample as u32);
            let unit = &round[round.len() * (2 * sample.max(1) - 1) / (2 * units)];
            let source = |id: FileId| {
                let place = unit.sources.iter().take_while(|&&source| source != id).count();
                Ok(Arc::clone(&files[place % files.len()]))
            };
            for ids in unit.targets.chunks(at_once).take(if units == 1 { 1 } else { usize::MAX }) {
                let started = host::cpu_time();
                let orders =
                    Vec::from_iter(ids.iter().map(|&file| Order { file, is_reached: true, checked: Vec::new() }));
                let (destination, watch) = (Destination::Written, &Watch::default());
                self.builder.build(
                    &orders,
                    source,
                    Setting { plan: self.plan, round: 1, pool: &self.pool, destination, watch },
                )?;
                if sample > 0 {
                    seconds += (host::cpu_time() - started).as_secs_f64();
                    blocks += ids.len() * self.builder.shape().blocks;
                }
            }
        }
        Ok(seconds / blocks as f64)
    }

    /// Writes files as units do, and reads them back.
    fn store_speed(
        &self,
        store: Arc<dyn Blobs>,
        file: &Arc<LevelFile>,
        effort: Effort,
        (writers, readers): (usize, usize),
    ) -> Result<StoreSpeed, Error> {
        let disk = EncodedStore::new(self.plan, store);
        let fitting =
            disk.blobs.free_bytes().ok().flatten().map_or(usize::MAX, |free| (free / 2 / file.bytes()) as usize);
        let count = effort.files_stored.min(fitting).max(1) as u32;
        let write = |round, file: &Arc<LevelFile>| -> Result<(Vec<FileName>, f64), Error> {
            let (started, content) = (Instant::now(), file.content(self.builder.shape(), 0));
            let names: Vec<FileName> = (0..count).map(|file| FileName { round, file, content }).collect();
            let write = |names: &[FileName]| disk.write(&mut names.iter().map(|&name| Ok((name, Arc::clone(file)))));
            names.par_chunks(names.len().div_ceil(writers)).try_for_each(write)?;
            Ok((names, started.elapsed().as_secs_f64() / f64::from(count)))
        };
        let (_, per_file) = write(0, &LevelFile::empty(self.builder.shape()).into())?;
        let (names, writing) = write(1, file)?;
        let started = Instant::now();
        let read = |names: &[FileName]| names.iter().try_for_each(|name| disk.read(name, &self.pool).map(drop));
        // An empty file, as the sample is on 2x2, is known by its name and cannot be read.
        if file.members() > 0 {
            names.par_chunks(names.len().div_ceil(readers)).try_for_each(read)?;
        }
        let reading = started.elapsed().as_secs_f64() / f64::from(count);
        Ok(StoreSpeed { write: file.bytes() as f64 / writing, read: file.bytes() as f64 / reading, per_file })
    }
}
