//! What is to be counted.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{
    BLANK, Board, BoardError, FixedError, FixedSet, MAX_CELLS, Metric, Numbering, Picture, PictureError, Puzzle,
};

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
    #[error(transparent)]
    Picture(#[from] PictureError),
    #[error("a pattern is counted in stm or mtm, and not in hmm")]
    HmmPattern,
    #[error("a pattern is counted by the sweep engine, and not by {0}")]
    PatternEngine(Engine),
    #[error("a job has either the goal of a pattern on its board, or a blank and fixed tiles")]
    Mixed,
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
    picture: Option<Box<Picture>>,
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
        puzzle.board().of_puzzle()?;
        let numbering = Numbering::new(puzzle, metric, fixed.unwrap_or_else(|| FixedSet::default_for(puzzle)))?;
        Ok(Self { numbering, picture: None, metric, depth, engine })
    }

    /// The sweep of a pattern.
    pub fn of_pattern(picture: Picture, metric: Metric, depth: Option<u32>) -> Result<Self, JobError> {
        if let Some(depth) = depth.filter(|&depth| depth > MAX_DEPTH) {
            return Err(JobError::TooDeep(depth));
        }
        if metric == Metric::Hmm {
            return Err(JobError::HmmPattern);
        }
        // A pattern has no cosets and no reduced column, and a numbering for HMM has no mirror.
        let numbering = Numbering::new(Puzzle::standard(picture.board()), Metric::Hmm, FixedSet::of(&[BLANK]))?;
        Ok(Self { numbering, picture: Some(picture.into()), metric, depth, engine: Engine::Sweep })
    }

    /// The same, if `engine` is the one that counts patterns.
    pub fn of_pattern_on(
        engine: Engine,
        picture: Picture,
        metric: Metric,
        depth: Option<u32>,
    ) -> Result<Self, JobError> {
        if engine == Engine::Sweep {
            Self::of_pattern(picture, metric, depth)
        } else {
            Err(JobError::PatternEngine(engine))
        }
    }

    /// The goal, if the job is of a pattern.
    pub fn picture(&self) -> Option<&Picture> {
        self.picture.as_deref()
    }

    /// Whether the two count the same positions, from the same goal and in the same metric.
    pub fn counts_same(&self, other: &Self) -> bool {
        (self.puzzle(), &self.picture, self.metric) == (other.puzzle(), &other.picture, other.metric)
    }

    /// The positions that a complete count reaches, unless a pattern's walls or parity keep some out of reach.
    pub fn positions(&self) -> u64 {
        self.picture().map_or_else(|| self.board().positions(), Picture::positions)
    }

    /// A pattern has only its board in common with this, so ask for the [`picture`](Self::picture) first.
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
        self.picture.is_none()
            && self.metric != Metric::Hmm
            && self.puzzle().mirror().is_some()
            && self.numbering.mirror().is_none()
    }

    /// Reads a job back from exactly the form that it is displayed in. A flag that it has no use for may change what was
    /// counted, so that is refused.
    pub fn from_arguments(text: &str) -> Option<Self> {
        let (goal, text) = match text.trim_start().strip_prefix("--goal '") {
            Some(rest) => rest.split_once('\'').map(|(goal, rest)| (Some(goal), rest))?,
            None => (None, text),
        };
        let words: Vec<_> = text.split_whitespace().collect();
        let value = |flag| words.chunks_exact(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
        let depth = value("--depth").map(str::parse).transpose().ok()?;
        let (metric, engine) = (value("--metric")?.parse().ok()?, value("--engine")?.parse().ok()?);
        let job = match goal {
            Some(goal) => Self::of_pattern_on(engine, goal.parse().ok()?, metric, depth).ok()?,
            None => {
                let puzzle = Puzzle::new(value("--board")?.parse().ok()?, value("--blank")?.parse().ok()?).ok()?;
                Self::new(puzzle, metric, depth, Some(value("--fixed")?.parse().ok()?), engine).ok()?
            }
        };
        let flags = |text: &str| text.split_whitespace().filter(|word| word.starts_with("--")).count();
        (usize::from(goal.is_some()) + flags(text) == flags(&job.to_string())).then_some(job)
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
        match self.picture() {
            Some(picture) => write!(f, "--goal '{picture}'")?,
            None => write!(f, "--board {}", self.board())?,
        }
        write!(f, " --metric {}", self.metric)?;
        if let Some(depth) = self.depth {
            write!(f, " --depth {depth}")?;
        }
        if self.picture.is_none() {
            write!(f, " --blank {} --fixed {}", self.puzzle().blank(), self.numbering.fixed())?;
        }
        write!(f, " --engine {}", self.engine)
    }
}

/// A job as it is stored and printed in JSON.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct JobFields {
    board: String,
    metric: Metric,
    depth: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blank: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixed: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<String>,
    engine: Engine,
}

impl From<Job> for JobFields {
    fn from(job: Job) -> Self {
        let is_whole = job.picture.is_none();
        Self {
            board: job.board().to_string(),
            metric: job.metric,
            depth: job.depth,
            blank: is_whole.then(|| job.puzzle().blank().into()),
            fixed: is_whole.then(|| job.numbering.fixed().tokens().map(u32::from).collect()),
            goal: job.picture().map(Picture::to_string),
            engine: job.engine,
        }
    }
}

impl TryFrom<JobFields> for Job {
    type Error = JobError;

    fn try_from(JobFields { board, metric, depth, blank, fixed, goal, engine }: JobFields) -> Result<Self, JobError> {
        match (goal.map(|goal| goal.parse::<Picture>()).transpose()?, blank, fixed) {
            (Some(picture), None, None) if picture.board().to_string() == board => {
                Self::of_pattern_on(engine, picture, metric, depth)
            }
            (None, Some(blank), Some(fixed)) => {
                let fixed = fixed.iter().map(u32::to_string).collect::<Vec<_>>().join(",").parse()?;
                Self::new(Puzzle::new(board.parse()?, blank)?, metric, depth, Some(fixed), engine)
            }
            _ => Err(JobError::Mixed),
        }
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
        for more in [r#"{"tiles":[1],"#, r#"{"goal":"1***/****/****/****","#] {
            assert!(serde_json::from_str::<Job>(&json.replace('{', more)).is_err(), "{more}");
        }
        for more in ["--tiles 1-3", "--goal '1 2/* *'", "--depth 3"] {
            assert_eq!(Job::from_arguments(&format!("{job} {more}")), None, "{more}");
        }
    }

    #[test]
    fn a_pattern_round_trips_and_is_not_its_whole_puzzle() {
        let json = r#"{"board":"3x2","metric":"stm","depth":9,"goal":"1 2 @/* * *","engine":"sweep"}"#;
        let job: Job = serde_json::from_str(json).unwrap();
        assert_eq!(job.to_string(), "--goal '1 2 @/* * *' --metric stm --depth 9 --engine sweep");
        assert_eq!(Job::from_arguments(&job.to_string()).as_ref(), Some(&job));
        assert_eq!(serde_json::to_string(&job).unwrap(), json);
        for (good, bad) in [("3x2", "2x3"), ("stm", "hmm"), ("sweep", "sift"), ("@", "1")] {
            assert!(serde_json::from_str::<Job>(&json.replace(good, bad)).is_err(), "{bad}");
        }
        let whole = Job::new(job.puzzle(), job.metric(), job.depth(), Some(job.numbering().fixed()), job.engine());
        assert!(!job.counts_same(&whole.unwrap()) && job.counts_same(&job.with_depth(None)));
    }
}
