//! The arguments that say what to count.

use std::path::PathBuf;

use anyhow::Result;
use fifteen_shared::{Board, Engine, FixedSet, Job, Metric, Puzzle};
use tracing::warn;

use super::values;
use crate::exit::bad_input;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Job")]
pub struct JobArgs {
    /// The board: 2 to 12 cells a side, at most 36 in all; above 16 it needs --depth [default: 4x4]
    #[arg(long, value_name = "COLUMNSxROWS")]
    pub board: Option<Board>,

    /// stm (a tile is a move), mtm (a run of tiles is a move) or hmm (as mtm, with vertical moves free)
    /// [default: mtm]
    #[arg(long)]
    pub metric: Option<Metric>,

    /// The greatest depth to count [default: all]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub depth: Option<u32>,

    /// The blank's cell in the goal, from 0 in reading order [default: the last]
    #[arg(long, value_name = "CELL", allow_negative_numbers = true)]
    pub blank: Option<u32>,

    /// The tokens whose cells name a coset, the blank (0) among them; or `mackenzie` or `stannic`
    /// [default: all but eight tiles; above 16 cells, the blank and two tiles beside it]
    #[arg(long, value_name = "T,T,...")]
    pub fixed: Option<FixedSet>,

    /// scatter (independent cosets), sweep (whole levels), sift (above 16 cells) or bfs (slow, for checking)
    /// [default: to suit the job]
    #[arg(long)]
    pub engine: Option<Engine>,

    /// Where a sweep keeps its levels: a folder, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "PLACE", value_parser = values::store())]
    pub store: Option<PathBuf>,
}

impl JobArgs {
    /// The job, on the engine that the arguments name, or else on `fallback`. On a wide board sift stands in for
    /// scatter.
    pub fn job(&self, fallback: Engine) -> Result<Job> {
        let fallback = if self.is_wide() && fallback == Engine::Scatter { Engine::Sift } else { fallback };
        let engine = self.engine.unwrap_or(if self.store.is_some() { Engine::Sweep } else { fallback });
        if self.store.is_some() && engine != Engine::Sweep {
            return Err(bad_input(format!(
                "the {engine} engine has no store: leave out --store, or use --engine sweep"
            )));
        }
        let puzzle = puzzle(self.board.unwrap_or(Board::FIFTEEN), self.blank)?;
        let job =
            Job::new(puzzle, self.metric.unwrap_or(Metric::Mtm), self.depth, self.fixed, engine).map_err(bad_input)?;
        if job.loses_mirror() {
            warn!(
                "the fixed tokens {} are not closed under the mirror, so the reduced column will equal the positions \
                 and the count may take twice as long",
                job.numbering().fixed()
            );
        }
        Ok(job)
    }

    pub fn is_wide(&self) -> bool {
        self.board.is_some_and(Board::is_wide)
    }

    /// These arguments, with a file's own job for whatever they leave out of the puzzle, metric and fixed tokens.
    pub fn or_from(&self, stated: Option<&Job>) -> Self {
        let same_board = |job: &&Job| self.board.is_none_or(|board| board == job.board());
        let Some(job) = stated.filter(same_board) else { return self.clone() };
        Self {
            board: Some(job.board()),
            metric: self.metric.or(Some(job.metric())),
            blank: self.blank.or(Some(job.puzzle().blank().into())),
            fixed: self.fixed.or(Some(job.numbering().fixed())),
            ..self.clone()
        }
    }
}

/// The puzzle that `--blank` gives on a board.
pub fn puzzle(board: Board, blank: Option<u32>) -> Result<Puzzle> {
    blank.map_or(Ok(Puzzle::standard(board)), |cell| Puzzle::new(board, cell)).map_err(bad_input)
}
