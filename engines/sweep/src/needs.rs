//! The memory that a sweep needs, and the refusal of one that cannot have it.

use fifteen_machine::{Error, Need, Resources};
use fifteen_shared::{ByteSize, Plan};

use super::compression;
use super::pool::page_bytes;
use super::segment::Segment;
use crate::plan::shape::{LOOSE_PACKED_EIGHTHS, MOST_PACKED_EIGHTHS, STRIPE_BYTES};
use crate::plan::{Shape, SweepPlan};

/// One file being built while the last is written.
pub const OUTPUTS_IN_FLIGHT: u64 = 2;

/// What the ledger and the store keep in memory for each file of each round.
const RECORD_BYTES: u64 = 224;

/// The shuffles' tables and the plan; and each thread's stack and working space.
const TABLE_BYTES: u64 = 24 << 20;
const THREAD_BYTES: u64 = 1 << 20;

/// In memory, a segment that is a quarter used keeps its whole page.
const SPARSE_MARGIN: f64 = 2.5;

/// A file has few segments to share out, and each unit has one thread that checks what it reads.
const THREADS_PER_UNIT: usize = 4;

/// What a worker that holds levels keeps for the files on their way to and from other workers.
pub const TRANSFER_BYTES: u64 = 96 << 20;

/// What a bucket's client takes for its code, threads and certificates, and for a listing; and the buffers of a unit's
/// two connections. Files go from and to their own pages, so their size does not matter.
const CLIENT_BYTES: u64 = 32 << 20;
const CONNECTION_BYTES: u64 = 4 << 20;

/// One unit's reading and writing overlap another's arithmetic.
pub fn units_at_once(threads: usize) -> usize {
    threads.div_ceil(THREADS_PER_UNIT) + 1
}

pub struct Fit {
    pub pool_bytes: u64,
    /// The part of that which units share out among themselves.
    pub allowance_bytes: u64,
    pub units_at_once: usize,
    /// Whether each unit in flight has room for all of its files at once.
    pub is_roomy: bool,
    pub packed_eighths: usize,
}

/// The memory that a file takes as it is read or built.
pub fn file_memory(shape: &Shape) -> u64 {
    (shape.segments() * page_bytes(shape)) as u64
}

/// What a sweep needs of memory, for the whole process.
#[derive(Debug, Clone, Copy)]
pub struct Needs {
    /// To hold the levels.
    pub in_memory: u64,
    /// To hold them with only their thinnest stripes packed; `None` where that would be no faster.
    loosely_in_memory: Option<u64>,
    /// To work from a store, one unit at a time.
    pub with_store: u64,
    /// The part of either that is not files.
    overhead: u64,
    /// The pages that no unit can count on: those being shared out, compressed into or decompressed into.
    unclaimed: u64,
    /// The most that a unit's sources take, and its results.
    sources: u64,
    results: u64,
}

impl Needs {
    pub fn new(plan: &SweepPlan, threads: usize) -> Self {
        let (shape, forecast) = (plan.shape(), plan.forecast());
        let units = || (0..2).flat_map(|round| plan.unit_files(round));
        let most_sources = units().map(|unit| unit.sources.len() as u64).max().unwrap_or(0);
        let most_targets = units().map(|unit| unit.targets.len() as u64).max().unwrap_or(0);
        let page = page_bytes(&shape) as u64;
        let records = forecast.levels.iter().map(|level| level.files as u64 * RECORD_BYTES).sum::<u64>();
        // Every file of a thin level may be in memory, with those of the level before, and each lists its segments.
        let lists = (plan.level_files(0) + plan.level_files(1)) * (shape.segments() * size_of::<Segment>()) as u64;
        let for_threads = threads as u64 * (THREAD_BYTES + compression::WORKING_BYTES.min(2 * page));
        let overhead = Resources::memory_for(TABLE_BYTES + for_threads + records + lists);
        let levels = |growth: f64| {
            let taken = |bytes: f64| (growth * SPARSE_MARGIN * bytes).min(file_memory(&shape) as f64);
            forecast.peaks(taken).max().unwrap_or(0)
        };
        // The next unit starts before the last one's sources are freed.
        let [sources, results] = [most_sources, most_targets].map(|files| files * file_memory(&shape));
        let unclaimed = (threads as u64 + 1) * page;
        let with_store = overhead + unclaimed + sources + OUTPUTS_IN_FLIGHT * file_memory(&shape);
        let in_memory = |growth| overhead + unclaimed + levels(growth) + results;
        let loosely_in_memory =
            (shape.line_bytes == STRIPE_BYTES).then(|| in_memory(8.0 / LOOSE_PACKED_EIGHTHS as f64));
        Self { in_memory: in_memory(1.0), loosely_in_memory, with_store, overhead, unclaimed, sources, results }
    }

    /// The [`Shape::packed_eighths`] to build with.
    pub(super) fn packed_eighths(&self, resources: &Resources) -> usize {
        let has_room = self.loosely_in_memory.is_some_and(|needed| needed <= resources.memory);
        if resources.store.is_none() && has_room { LOOSE_PACKED_EIGHTHS } else { MOST_PACKED_EIGHTHS }
    }

    /// The memory that is left for files between their uses.
    pub(super) fn spare_for_cache(&self, resources: &Resources) -> u64 {
        let results = units_from_store(resources) as u64 * self.results;
        resources.memory.saturating_sub(self.overhead + self.unclaimed + results)
    }

    /// How a worker that holds levels in memory divides it: what its units work in, and the room for the levels.
    pub fn split(&self, memory: u64, threads: usize) -> (u64, u64) {
        let working = (memory / 4).clamp(self.with_store, self.with_store * units_at_once(threads) as u64);
        (working, memory.saturating_sub(working + TRANSFER_BYTES))
    }

    /// With what the connections take, if the store is a bucket.
    pub(super) fn with_transfers(self, resources: &Resources) -> Self {
        let bytes =
            u64::from(has_bucket(resources)) * (CLIENT_BYTES + units_from_store(resources) as u64 * CONNECTION_BYTES);
        Self { with_store: self.with_store + bytes, overhead: self.overhead + bytes, ..self }
    }

    /// The least memory that [`split`](Self::split) leaves this much room of.
    pub(super) fn memory_to_hold(&self, room: u64, threads: usize) -> u64 {
        let rest = room + TRANSFER_BYTES;
        rest + rest.div_ceil(3).clamp(self.with_store, self.with_store * units_at_once(threads) as u64)
    }

    /// How many files an estimate may hold. It needs three: one that it drew, and two that it reads back at once.
    pub(super) fn room_for_sample(&self, shape: &Shape, resources: &Resources) -> Result<usize, Error> {
        let (needed, allowed) = (ByteSize(self.overhead + 3 * file_memory(shape)), ByteSize(resources.memory));
        if allowed < needed {
            return Err(Error::TooLittleMemory { need: Need::SweepSample, needed, allowed, deepest: None });
        }
        Ok(((allowed.0 - self.overhead) / file_memory(shape)) as usize)
    }
}

pub fn has_bucket(resources: &Resources) -> bool {
    resources.store.as_ref().is_some_and(|store| store.uses_connections())
}

/// One connection to a bucket is far slower than a disk, so there each thread has a unit.
pub fn units_from_store(resources: &Resources) -> usize {
    if has_bucket(resources) { resources.threads + 1 } else { units_at_once(resources.threads) }
}

/// How a worker that holds levels divides its memory: what its units work in, and the room for levels. That room is zero
/// unless the levels `take_memory`. The resources' store is that of the copies, if there is one.
pub fn split_for_holder(plan: &SweepPlan, resources: &Resources, take_memory: bool) -> Result<(u64, u64), Error> {
    let needs = Needs::new(plan, resources.threads).with_transfers(resources);
    let (needed, allowed) = (ByteSize(needs.with_store + TRANSFER_BYTES), ByteSize(resources.memory));
    if allowed < needed {
        return Err(Error::TooLittleMemory { need: Need::SweepUnit, needed, allowed, deepest: None });
    }
    Ok(if take_memory { needs.split(resources.memory, resources.threads) } else { (allowed.0 - TRANSFER_BYTES, 0) })
}

pub fn fit(plan: &SweepPlan, resources: &Resources) -> Result<Fit, Error> {
    let has_store = resources.store.is_some();
    let needs = Needs::new(plan, resources.threads).with_transfers(resources);
    let (with_store, disk) = (
        ByteSize(needs.with_store),
        ByteSize(plan.forecast().with_units_in_flight(units_at_once(resources.threads)).peak_bytes),
    );
    let (need, needed) = if has_store {
        (Need::SweepUnit, with_store)
    } else {
        (Need::Levels { board: plan.job().board(), with_store, disk }, ByteSize(needs.in_memory))
    };
    if resources.memory < needed.0 {
        return Err(Error::TooLittleMemory { need, needed, allowed: ByteSize(resources.memory), deepest: None });
    }
    let units_at_once = if has_store { units_from_store(resources) } else { 1 };
    let pool_bytes = resources.memory - needs.overhead;
    let allowance_bytes = pool_bytes - needs.unclaimed;
    let is_roomy = allowance_bytes >= units_at_once as u64 * (needs.sources + needs.results);
    Ok(Fit { pool_bytes, allowance_bytes, units_at_once, is_roomy, packed_eighths: needs.packed_eighths(resources) })
}
