//! The arguments that say what a computation may use.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use fifteen_machine::cache::Cache;
use fifteen_machine::{Device, Kernel, Resources, host};
use fifteen_shared::ByteSize;
use tracing::warn;

const MAX_THREADS: i64 = 1024;

#[derive(Debug, Clone, clap::Args)]
pub struct CacheArgs {
    /// The folder for lookup tables, which any job may reuse, and for unfinished work that was given no other place; or `none` to keep nothing [default: ~/.cache/fifteen, or on Windows %LOCALAPPDATA%\fifteen, if that is a local disk]
    #[arg(long, value_name = "DIR", env = "FIFTEEN_CACHE")]
    cache: Option<PathBuf>,
}

impl CacheArgs {
    pub fn cache(&self) -> Cache {
        match &self.cache {
            Some(folder) if folder.as_os_str().eq_ignore_ascii_case("none") => Cache::none(),
            Some(folder) => Cache::at(folder),
            None => Cache::usual(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum DeviceKind {
    Cpu,
    Gpu,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct ComputeArgs {
    /// Threads to compute on [default: the cores that affinity, the cgroup and Slurm allow]
    #[arg(long, value_name = "N", env = "FIFTEEN_THREADS", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,

    /// The most memory to use, mapped tables included, such as 2GiB [default: half the machine's, or 7/8 of a
    /// cgroup's or Slurm's limit, or half of ulimit -v]
    #[arg(long, value_name = "SIZE", env = "FIFTEEN_MEMORY")]
    memory: Option<ByteSize>,

    #[command(flatten)]
    cache: CacheArgs,

    /// Where scatter solves its cosets; gpu needs an NVIDIA card
    #[arg(long, env = "FIFTEEN_DEVICE", default_value = "cpu", ignore_case = true)]
    device: DeviceKind,

    /// Which card --device gpu uses, from 0
    #[arg(long, value_name = "N", env = "FIFTEEN_GPU", default_value_t = 0)]
    gpu: usize,

    /// avx512, avx512bw, avx2, neon or plain [default: the fastest that this processor runs]
    #[arg(long, env = "FIFTEEN_KERNEL")]
    kernel: Option<Kernel>,

    /// The radius of sift's table [default: the fastest that fits the memory]
    #[arg(long, value_name = "N", env = "FIFTEEN_RADIUS", allow_negative_numbers = true)]
    radius: Option<u8>,
}

impl ComputeArgs {
    /// Settles the defaults and starts the thread pool; call it once.
    pub fn resources(&self) -> Result<Resources> {
        let threads = self.threads.map_or_else(host::threads, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        pool.map_err(|cause| {
            anyhow!("cannot start {threads} threads: {cause}: try fewer --threads, or see ulimit -a")
        })?;
        Ok(Resources {
            threads,
            memory: self.memory(),
            cache: self.cache.cache(),
            kernel: self.kernel.unwrap_or_else(Kernel::best),
            device: if self.device == DeviceKind::Gpu { Device::Gpu(self.gpu) } else { Device::Cpu },
            store: None,
            radius: self.radius.map(u32::from),
        })
    }

    pub fn cache(&self) -> Cache {
        self.cache.cache()
    }

    /// The threads and the memory, even if this machine has less.
    pub fn as_given(&self) -> (usize, u64) {
        (self.threads.map_or_else(host::threads, usize::from), self.memory.map_or_else(host::default_memory, |it| it.0))
    }

    /// For a sample on this machine, where the threads and the memory that were given are another's.
    pub fn for_sample(&self) -> Self {
        Self { threads: self.threads.filter(|&it| usize::from(it) <= host::threads()), memory: None, ..self.clone() }
    }

    fn memory(&self) -> u64 {
        let Some(asked) = self.memory else { return host::default_memory() };
        let limit = host::memory_limit();
        if asked.0 <= limit {
            return asked.0;
        }
        let usable = host::default_memory();
        warn!(
            "--memory {asked} is more than the {} that this machine allows; using {}",
            ByteSize(limit),
            ByteSize(usable)
        );
        usable
    }
}
