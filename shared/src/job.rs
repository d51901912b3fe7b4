//! What is to be counted.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Board, BoardError, FixedError, FixedSet, MAX_CELLS, Metric, Numbering, Puzzle};

/// The greatest depth limit. No count comes near it: 8x2 ends at 140 single-tile moves.
pub const MAX_DEPTH: u32 = 255;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Board(#[from] BoardError),
    #[error(transparent)]
    Fixed(#[from] FixedError),
    #[error("the metrics are stm, mtm and hmm")]
    UnknownMetric,
    #[error("the engines are scatter, sweep, sift and bfs")]
    UnknownEngine,
    #[error("depth {0} is past the limit of {MAX_DEPTH}")]
    TooDeep(u32),
    #[error("{0} has {cells} cells, and a board of more than {MAX_CELLS} has too many positions to count to the end", cells = .0.cells())]
    Endless(Board),
    #[error("the {engine} engine takes at most {MAX_CELLS} cells, and {board} has {}", board.cells())]
    TooWide { board: Board, engine: Engine },
    #[error("hmm is counted on at most {MAX_CELLS} cells, and {0} has {cells}", cells = .0.cells())]
    HmmTooWide(Board),
    #[error("the sift engine does not count in hmm")]
    HmmSifted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Independent cosets, to a depth limit.
    Scatter,
    /// The whole puzzle, one depth at a time.
    Sweep,
    /// Independent cosets that are nearly empty, as on a wide board.
    Sift,
    /// The slow, obvious search, for checking.
    Bfs,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scatter => "scatter",
            Self::Sweep => "sweep",
            Self::Sift => "sift",
            Self::Bfs => "bfs",
        })
    }
}

impl FromStr for Engine {
    type Err = JobError;

    fn from_str(text: &str) -> Result<Self, JobError> {
        let named = |engine: &Self| engine.to_string().eq_ignore_ascii_case(text.trim());
        [Self::Scatter, Self::Sweep, Self::Sift, Self::Bfs].into_iter().find(named).ok_or(JobError::UnknownEngine)
    }
}

/// Everything that decides a count's units and their results, and nothing about the machine that runs it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "JobFields", into = "JobFields")]
pub struct Job {
    numbering: Numbering,
    metric: Metric,
    depth: Option<u32>,
    engine: Engine,
}

impl Job {
    /// Without a `depth` the count is complete; without `fixed` the puzzle's default set is used.
    pub fn new(
        puzzle: Puzzle,
        metric: Metric,
        depth: Option<u32>,
        fixed: Option<FixedSet>,
        engine: Engine,
    ) -> Result<Self, JobError> {
        if let Some(depth) = depth.filter(|&depth| depth > MAX_DEPTH) {
            return Err(JobError::TooDeep(depth));
        }
        check_engine(puzzle.board(), metric, depth, engine)?;
        let numbering = Numbering::new(puzzle, metric, fixed.unwrap_or_else(|| FixedSet::default_for(puzzle)))?;
        Ok(Self { numbering, metric, depth, engine })
    }

    pub fn puzzle(&self) -> Puzzle {
        self.numbering.puzzle()
    }

    pub fn board(&self) -> Board {
        self.puzzle().board()
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The depth limit, or `None` for a complete count.
    pub fn depth(&self) -> Option<u32> {
        self.depth
    }

    pub fn numbering(&self) -> &Numbering {
        &self.numbering
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    pub fn with_engine(&self, engine: Engine) -> Self {
        Self { engine, ..self.clone() }
    }

    /// The same job to another depth, which is capped at [`MAX_DEPTH`].
    pub fn with_depth(&self, depth: Option<u32>) -> Self {
        Self { depth: depth.map(|depth| depth.min(MAX_DEPTH)), ..self.clone() }
    }

    /// Whether the choice of fixed tokens alone costs this job its mirror.
    pub fn loses_mirror(&self) -> bool {
        self.metric != Metric::Hmm && self.puzzle().mirror().is_some() && self.numbering.mirror().is_none()
    }

    /// Reads a job back from exactly the form that it is displayed in.
    pub fn from_arguments(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split_whitespace().collect();
        let value = |flag| words.chunks_exact(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
        let puzzle = Puzzle::new(value("--board")?.parse().ok()?, value("--blank")?.parse().ok()?).ok()?;
        let (depth, fixed) = (value("--depth").map(str::parse).transpose().ok()?, value("--fixed")?.parse().ok()?);
        Self::new(puzzle, value("--metric")?.parse().ok()?, depth, Some(fixed), value("--engine")?.parse().ok()?).ok()
    }
}

fn check_engine(board: Board, metric: Metric, depth: Option<u32>, engine: Engine) -> Result<(), JobError> {
    match (board.is_wide(), metric, engine) {
        (true, Metric::Hmm, _) => Err(JobError::HmmTooWide(board)),
        (true, _, Engine::Scatter | Engine::Sweep) => Err(JobError::TooWide { board, engine }),
        (true, ..) if depth.is_none() => Err(JobError::Endless(board)),
        (false, Metric::Hmm, Engine::Sift) => Err(JobError::HmmSifted),
        _ => Ok(()),
    }
}

/// The command-line arguments that give this job. This text is a stored format: fingerprints hash it, and ledgers,
/// labels and printed tables hold it.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--board {} --metric {}", self.board(), self.metric)?;
        if let Some(depth) = self.depth {
            write!(f, " --depth {depth}")?;
        }
        write!(f, " --blank {} --fixed {} --engine {}", self.puzzle().blank(), self.numbering.fixed(), self.engine)
    }
}

/// A job as it is stored and printed in JSON.
#[derive(Serialize, Deserialize)]
struct JobFields {
    board: Board,
    metric: Metric,
    depth: Option<u32>,
    blank: u32,
    fixed: Vec<u32>,
    engine: Engine,
}

impl From<Job> for JobFields {
    fn from(job: Job) -> Self {
        Self {
            board: job.board(),
            metric: job.metric,
            depth: job.depth,
            blank: job.puzzle().blank().into(),
            fixed: job.numbering.fixed().tokens().map(u32::from).collect(),
            engine: job.engine,
        }
    }
}

impl TryFrom<JobFields> for Job {
    type Error = JobError;

    fn try_from(fields: JobFields) -> Result<Self, JobError> {
        let fixed = fields.fixed.iter().map(u32::to_string).collect::<Vec<_>>().join(",").parse()?;
        Self::new(Puzzle::new(fields.board, fields.blank)?, fields.metric, fields.depth, Some(fixed), fields.engine)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_round_trips_and_is_validated() {
        let json = r#"{"board":"4x4","metric":"mtm","depth":24,"blank":15,"fixed":[0,12,15],"engine":"scatter"}"#;
        let job: Job = serde_json::from_str(json).unwrap();
        assert_eq!(job.to_string(), "--board 4x4 --metric mtm --depth 24 --blank 15 --fixed 0,12,15 --engine scatter");
        assert_eq!(Job::from_arguments(&job.to_string()).as_ref(), Some(&job));
        assert_eq!(serde_json::to_string(&job).unwrap(), json);
        for (good, bad) in [("[0,12,15]", "[0,12,99]"), ("[0,12,15]", "[12]"), (":15,", ":16,"), ("24", "256")] {
            assert!(serde_json::from_str::<Job>(&json.replace(good, bad)).is_err(), "{bad}");
        }
    }
}
