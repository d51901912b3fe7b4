//! Why an engine stopped. An error states the fault and carries its numbers; the program adds the remedy.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use fifteen_shared::{Board, ByteSize, Engine, FileName, Position, text};

use crate::Kernel;

type Boxed = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `needed` is enough for the whole process, and `deepest` is a lesser depth that `allowed` is enough for.
    #[error("{need} needs about {needed} of memory, and has {allowed}")]
    TooLittleMemory { need: Need, needed: ByteSize, allowed: ByteSize, deepest: Option<u32> },
    #[error("the cache {} is in memory, where its tables take {held} of the {allowed} allowed", folder.display())]
    CacheTakesMemory { folder: PathBuf, held: ByteSize, needed: ByteSize, allowed: ByteSize },
    #[error("this job needs more than scatter can address: a table of {most}, and 2^32 words")]
    Unaddressable { most: ByteSize, deepest: Option<u32> },
    #[error("this job needs more than sift can address: 2^32 positions in its table, and 2^24 words for a cell")]
    TooDeepToSift { deepest: Option<u32>, is_radius_given: bool },
    #[error("this job needs at least {needed} on the card, and {card} has {free} free")]
    CardTooSmall { card: String, needed: ByteSize, free: ByteSize, deepest: Option<u32> },
    #[error(
        "this coset has {} members, and would take roughly {} on one core{}",
        text::grouped(*members),
        text::duration(*time),
        depth.map_or_else(String::new, |depth| format!(" to depth {depth}"))
    )]
    TooSlow { members: u64, time: Duration, depth: Option<u32>, deepest: u32 },
    #[error("there is no usable card: {0}")]
    NoCard(String),
    #[error("there is no usable card: the driver sees {cards}, and none is number {number}")]
    NoSuchCard { number: usize, cards: usize },
    #[error("the {0} engine runs on the CPU only")]
    CpuOnly(Engine),
    #[error("an estimate samples the CPU, which says nothing of a card")]
    EstimateOnCard,
    #[error("this processor runs the kernels: {}", Kernel::available().map(|kernel| kernel.to_string()).collect::<Vec<_>>().join(", "))]
    NoSuchKernel,
    #[error("cannot write a table of about {bytes} to the cache {}: {cause}", folder.display())]
    CacheUnwritable { folder: PathBuf, bytes: ByteSize, cause: io::Error },
    #[error("cannot write in {} ({cause})", folder.display())]
    StoreUnwritable { folder: PathBuf, cause: io::Error },
    #[error("{position} cannot reach the goal {goal}")]
    Unsolvable { position: Position, goal: Position },

    /// A table's builder gave up, so that a smaller table can be tried.
    #[error("the table outgrew its forecast and the memory")]
    TableTooBig,
    #[error("the levels outgrew {0} of memory")]
    LevelsTooBig(ByteSize),
    #[error("the card failed to {action}: {cause}")]
    CardFailed { action: String, cause: String },
    #[error(
        "the known-answer test failed on {case} with the {kernel} kernel: this machine or build cannot be trusted to count"
    )]
    KnownAnswer { case: String, kernel: String },
    #[error("the search found no solution of {0} that survives its replay; suspect this machine's memory")]
    NoSolution(Position),
    #[error("{action}: {cause}")]
    Io { action: String, cause: io::Error },
    /// A file in a sweep's store is not the one that was written. Neither the unit nor the worker is at fault.
    #[error("the store's file {name} is damaged: {reason}")]
    Damaged { name: FileName, reason: &'static str },
    /// The worker that holds a source did not send it. It may yet.
    #[error("cannot fetch {name}: {cause}")]
    Unfetched { name: FileName, cause: io::Error },
    /// A table is no longer what was loaded: its file was changed, or memory is faulty.
    #[error("table {name} has changed since it was loaded")]
    TableChanged { name: String },
    #[error("the engine panicked")]
    Panicked,
    #[error("stopped on request")]
    Cancelled,

    /// An error of one engine's own type.
    #[error("{error}")]
    Engine { error: Boxed, is_bad_input: bool },
}

/// What a job's memory is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Need {
    #[error("scatter, for the table and words for depth {0},")]
    ScatterTo(u32),
    #[error("scatter, for a table of the whole {0} puzzle,")]
    WholeTable(Board),
    #[error("sift, for the table and words for {},", depth.map_or("every depth".to_owned(), |depth| format!("depth {depth}")))]
    Sift { depth: Option<u32>, is_radius_given: bool },
    #[error("the bfs engine")]
    PlainSearch,
    #[error("the solver with its smallest tables")]
    SmallestTables,
    #[error("a unit of this sweep, with the files that it reads,")]
    SweepUnit,
    #[error("an estimate of this sweep, for the files that it samples,")]
    SweepSample,
    /// With a store of `disk` bytes, `with_store` of memory would do.
    #[error("the {board} sweep, to hold its levels,")]
    Levels { board: Board, with_store: ByteSize, disk: ByteSize },
}

impl Error {
    /// For `map_err`: names the action that an I/O error interrupted, such as "cannot read FILE".
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }

    /// An engine's own reason why the job cannot run with these settings.
    pub fn bad_input(error: impl Into<Boxed>) -> Self {
        Self::Engine { error: error.into(), is_bad_input: true }
    }

    /// An engine's own account of work that had started and went wrong.
    pub fn failure(error: impl Into<Boxed>) -> Self {
        Self::Engine { error: error.into(), is_bad_input: false }
    }

    /// Whether the job cannot run with these settings, so that trying again would not help.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::TooLittleMemory { .. }
                | Self::CacheTakesMemory { .. }
                | Self::Unaddressable { .. }
                | Self::TooDeepToSift { .. }
                | Self::CardTooSmall { .. }
                | Self::TooSlow { .. }
                | Self::NoCard(_)
                | Self::NoSuchCard { .. }
                | Self::CpuOnly(_)
                | Self::EstimateOnCard
                | Self::NoSuchKernel
                | Self::CacheUnwritable { .. }
                | Self::StoreUnwritable { .. }
                | Self::Unsolvable { .. }
                | Self::Engine { is_bad_input: true, .. }
        )
    }
}

/// The depth that a refusal offers: the greatest below `refused` that fits, as do all before it.
pub fn deepest_fitting(refused: u32, fits: impl Fn(u32) -> bool) -> Option<u32> {
    (0..refused).take_while(|&depth| fits(depth)).last()
}
