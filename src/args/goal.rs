//! The arguments that `solve` and `coset` share: what is a move, and what is solved.

use anyhow::Result;
use fifteen_notation::position::{Goal, Renaming};
use fifteen_shared::{Board, Metric};

use crate::exit::bad_input;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Puzzle")]
pub struct GoalArgs {
    /// stm (a tile is a move), mtm (a run of tiles is a move) or hmm (as mtm, with vertical moves free)
    /// [default: mtm]
    #[arg(long)]
    pub metric: Option<Metric>,

    /// The board, where the input does not show it [default: the rows given, or a square]
    #[arg(long, value_name = "COLUMNSxROWS", value_parser = Board::read_narrow)]
    pub board: Option<Board>,

    /// The solved position: blank-last, blank-first (as in Korf's instances), snail, or any position [default: blank-last]
    #[arg(long, conflicts_with = "blank")]
    goal: Option<Goal>,

    /// The blank's cell in the goal, from 0 in reading order [default: the last]
    #[arg(long, value_name = "CELL", allow_negative_numbers = true)]
    blank: Option<u32>,
}

impl GoalArgs {
    pub fn metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::Mtm)
    }

    pub fn goal(&self) -> Option<Goal> {
        self.goal.or(self.blank.map(Goal::BlankOn))
    }

    pub fn renaming(&self, board: Board) -> Result<Renaming> {
        Renaming::new(self.goal().unwrap_or_default(), board).map_err(bad_input)
    }
}
