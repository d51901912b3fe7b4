//! The arguments that say what to count.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fifteen_ledger::Archive;
use fifteen_notation::position::{Goal, Renaming};
use fifteen_shared::{Board, Engine, FixedSet, Job, Metric, Picture};
use tracing::warn;

use super::pattern::{GoalArg, TileList};
use super::values;
use crate::exit::bad_input;
use crate::sweep::opening;

const AS_MACKENZIE_POSTED: FixedSet = FixedSet::of(&[0, 1, 2, 3, 4, 8, 12, 15]);

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Job")]
pub struct JobArgs {
    /// The board: 2 to 12 cells a side, at most 36 in all; above 16 it needs --depth. A pattern may have 48 [default: 4x4]
    #[arg(long, value_name = "COLUMNSxROWS", value_parser = Board::read_any)]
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

    /// The solved position: blank-last, blank-first, snail, or any position. Only its blank's cell changes a count.
    /// Or a pattern, with * for a tile that does not matter and @ for a wall: '1 2 3/4 * */* * @'
    #[arg(long, conflicts_with = "blank", value_parser = GoalArg::read)]
    goal: Option<GoalArg>,

    /// Count the pattern in which only these tiles matter, such as 8-12,16,17; without --blank, the blank may end anywhere
    #[arg(long, value_name = "LIST", conflicts_with = "goal")]
    tiles: Option<TileList>,

    /// The tiles of the pattern that are walls, which no move may touch
    #[arg(long, value_name = "LIST", requires = "tiles")]
    locked: Option<TileList>,

    /// The tiles whose cells name a coset, the blank (0) among them; or `mackenzie` or `stannic`
    /// [default: all but eight tiles; above 16 cells, the blank and two tiles beside it]
    #[arg(long, value_name = "T,T,...")]
    pub fixed: Option<FixedSet>,

    /// scatter (independent cosets), sweep (whole levels), sift (above 16 cells) or bfs (slow, for checking)
    /// [default: to suit the job]
    #[arg(long)]
    pub engine: Option<Engine>,

    /// Where a sweep keeps its levels, which are its large working files: a folder, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "PLACE", value_parser = values::store())]
    pub store: Option<PathBuf>,
}

impl JobArgs {
    /// The job, on the engine that the arguments name, or else on `fallback`. On a wide board sift stands in for
    /// scatter.
    pub fn job(&self, fallback: Engine) -> Result<Job> {
        if let Some(picture) = self.picture()? {
            if self.fixed.is_some() {
                return Err(bad_input("a pattern has no cosets and no reduced column: leave out --fixed"));
            }
            let (engine, metric) = (self.engine.unwrap_or(Engine::Sweep), self.metric.unwrap_or(Metric::Mtm));
            return Job::of_pattern_on(engine, picture, metric, self.depth).map_err(bad_input);
        }
        let fallback = if self.is_wide() && fallback == Engine::Scatter { Engine::Sift } else { fallback };
        let engine = self.engine.unwrap_or(if self.store.is_some() { Engine::Sweep } else { fallback });
        if self.store.is_some() && engine != Engine::Sweep {
            return Err(bad_input(format!(
                "the {engine} engine has no store: leave out --store, or use --engine sweep"
            )));
        }
        let renaming = self.whole_renaming()?;
        let (metric, fixed) =
            (self.metric.unwrap_or(Metric::Mtm), self.fixed.map(|fixed| renaming.standard_set(fixed)));
        let job = Job::new(renaming.puzzle(), metric, self.depth, fixed, engine).map_err(bad_input)?;
        if let Some(fixed) = self.fixed.filter(|_| job.loses_mirror()) {
            let hint = if fixed == AS_MACKENZIE_POSTED {
                "; MacKenzie numbered each tile by its home cell, and his set is --fixed mackenzie"
            } else {
                ""
            };
            warn!(
                "the fixed tiles {fixed} do not lie symmetrically about the goal's diagonal, so the mirror cannot be used: \
                 the reduced column will equal the positions, and the count may take twice as long{hint}"
            );
        }
        Ok(job)
    }

    fn board(&self) -> Option<Board> {
        self.board.or(self.goal.and_then(GoalArg::board))
    }

    pub fn is_wide(&self) -> bool {
        self.board().is_some_and(Board::is_wide)
    }

    /// The goal, if the arguments give a pattern.
    fn picture(&self) -> Result<Option<Picture>> {
        let board = self.board().unwrap_or(Board::FIFTEEN);
        match (self.goal, &self.tiles) {
            (Some(GoalArg::Pattern(picture)), _) if picture.board() != board => {
                Err(bad_input(format!("the picture is of a {} board, not {board}: leave out --board", picture.board())))
            }
            (Some(GoalArg::Pattern(picture)), _) => Ok(Some(picture)),
            (_, Some(tiles)) => {
                let locked = self.locked.as_ref().map_or(&[][..], |locked| &locked.0);
                Picture::of_tiles(board, &tiles.0, locked, self.blank).map(Some).map_err(bad_input)
            }
            _ => Ok(None),
        }
    }

    /// A pattern has none, since its tiles keep their names.
    pub fn renaming(&self) -> Result<Option<Renaming>> {
        self.picture()?.is_none().then(|| self.whole_renaming()).transpose()
    }

    fn whole_renaming(&self) -> Result<Renaming> {
        let goal = self.goal.and_then(GoalArg::whole).or(self.blank.map(Goal::BlankOn)).unwrap_or_default();
        let board = self.board().unwrap_or(Board::FIFTEEN).of_puzzle().map_err(bad_input)?;
        Renaming::new(goal, board).map_err(bad_input)
    }

    /// Takes the job of the ledger at `state`, if there is one.
    pub fn resume(&mut self, state: &Path) -> Result<()> {
        let Some(job) = Archive::job_at(state)? else { return Ok(()) };
        let store =
            self.store.take().or_else(|| opening::store_around(state).filter(|_| job.engine() == Engine::Sweep));
        *self = Self { depth: job.depth(), engine: Some(job.engine()), store, ..self.or_from(Some(&job)) };
        Ok(())
    }

    /// These arguments, with a file's own job for whatever they leave out of the puzzle, metric and fixed tokens.
    pub fn or_from(&self, stated: Option<&Job>) -> Self {
        let same_board = |job: &&Job| self.board().is_none_or(|board| board == job.board());
        let Some(job) = stated.filter(same_board) else { return self.clone() };
        let names_goal = self.goal.is_some() || self.tiles.is_some() || self.blank.is_some();
        if job.picture().is_some() || self.tiles.is_some() || matches!(self.goal, Some(GoalArg::Pattern(_))) {
            let goal = if names_goal { self.goal } else { job.picture().copied().map(GoalArg::Pattern) };
            return Self { board: Some(job.board()), metric: self.metric.or(Some(job.metric())), goal, ..self.clone() };
        }
        Self {
            board: Some(job.board()),
            metric: self.metric.or(Some(job.metric())),
            blank: self.blank.or(Some(job.puzzle().blank().into())),
            fixed: self.fixed.or(self.goal.is_none().then(|| job.numbering().fixed())),
            ..self.clone()
        }
    }
}
