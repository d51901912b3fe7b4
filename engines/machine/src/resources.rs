//! What a run may use of its machine.

use std::sync::Arc;

use fifteen_shared::{ByteSize, Engine, Job};

use crate::cache::Cache;
use crate::{Blobs, Error, Kernel, Need};

/// What the program needs beside its engine: code, stacks and the ledger.
const PROGRAM_BYTES: u64 = 28 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Device {
    Cpu,
    /// An NVIDIA card, by the driver's number for it.
    Gpu(usize),
}

/// None of these settings changes a result.
#[derive(Debug, Clone)]
pub struct Resources {
    /// The size of rayon's global pool, which the engines work in.
    pub threads: usize,
    /// The most memory that the whole process may hold, mapped tables included.
    pub memory: u64,
    pub cache: Cache,
    pub kernel: Kernel,
    pub device: Device,
    /// Where a sweep keeps its levels; in memory, if `None`.
    pub store: Option<Arc<dyn Blobs>>,
    /// The radius of sift's table; whichever is fastest, if `None`.
    pub radius: Option<u32>,
}

impl Resources {
    /// The best kernel on every thread of the pool, with nothing kept on disk.
    pub fn in_memory(memory: u64) -> Self {
        Self {
            threads: rayon::current_num_threads(),
            memory,
            cache: Cache::none(),
            kernel: Kernel::best(),
            device: Device::Cpu,
            store: None,
            radius: None,
        }
    }

    /// The number of the card that the job is to run on, if any. Only scatter can.
    pub fn card_for(&self, job: &Job) -> Result<Option<usize>, Error> {
        match (self.device, job.engine()) {
            (Device::Cpu, _) => Ok(None),
            (Device::Gpu(number), Engine::Scatter) => Ok(Some(number)),
            (Device::Gpu(_), engine) => Err(Error::CpuOnly(engine)),
        }
    }

    /// The refusal of a job that needs `engine_bytes`, and would fit if it stopped at the `deepest` depth.
    pub fn too_little(&self, need: Need, engine_bytes: u64, deepest: Option<u32>) -> Error {
        let (needed, allowed) = (ByteSize(Self::memory_for(engine_bytes)), ByteSize(self.memory));
        Error::TooLittleMemory { need, needed, allowed, deepest }
    }

    /// As [`too_little`](Self::too_little), for a need that includes the cache's [idle memory](Cache::idle_memory).
    /// That is named as the cause if it is most of what is lacking.
    pub fn too_little_for_tables(&self, need: Need, engine_bytes: u64, deepest: Option<u32>) -> Error {
        let held = self.cache.idle_memory(&[]);
        match self.cache.folder() {
            Some(folder) if held > engine_bytes.saturating_sub(self.engine_memory()) / 2 => {
                let [held, needed, allowed] = [held, Self::memory_for(engine_bytes), self.memory].map(ByteSize);
                Error::CacheTakesMemory { folder: folder.to_owned(), held, needed, allowed }
            }
            _ => self.too_little(need, engine_bytes, deepest),
        }
    }

    /// The part of `memory` that is left for an engine.
    pub fn engine_memory(&self) -> u64 {
        self.memory.saturating_sub(PROGRAM_BYTES)
    }

    /// The `memory` that leaves an engine this much.
    pub fn memory_for(engine_bytes: u64) -> u64 {
        engine_bytes.saturating_add(PROGRAM_BYTES)
    }
}
