//! What counts as one move.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{JobError, Move};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    /// Single-tile: each tile that slides is a move.
    Stm,
    /// Multi-tile: any run of tiles in a line is a move.
    Mtm,
    /// Horizontal multi-tile: as `Mtm`, but vertical moves are free.
    Hmm,
}

impl Metric {
    pub const ALL: [Self; 3] = [Self::Stm, Self::Mtm, Self::Hmm];

    /// How many moves a slide counts as.
    pub fn cost(self, slide: Move) -> u32 {
        match self {
            Self::Stm => slide.tiles.into(),
            Self::Mtm => 1,
            Self::Hmm => slide.direction.is_horizontal().into(),
        }
    }

    /// The depth of any position but the goal, if its nearest node is `distance` steps from one of the goal's.
    ///
    /// In STM a node is a position, and a step is a move. Otherwise a node is a class: the positions that differ by
    /// slides along the blank's row, or along its column. A path passes through row and column classes in turn.
    pub fn depth_at(self, distance: u32) -> u32 {
        match self {
            Self::Stm => distance,
            // A path of `distance` steps passes through one more class than that, and makes one move in each.
            Self::Mtm => distance + 1,
            // It starts in a column class, and only its moves in row classes count: those of every other step.
            Self::Hmm => distance.div_ceil(2),
        }
    }

    /// The greatest distance that [`depth_at`](Self::depth_at) puts within `depth`; 0 for the goal alone.
    pub fn reach(self, depth: u32) -> u32 {
        (0..=2 * depth).rfind(|&distance| self.depth_at(distance) <= depth).unwrap_or(0)
    }

    /// The name in words, for headings.
    pub fn long_name(self) -> &'static str {
        match self {
            Self::Stm => "single-tile metric",
            Self::Mtm => "multi-tile metric",
            Self::Hmm => "horizontal multi-tile metric",
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stm => "stm",
            Self::Mtm => "mtm",
            Self::Hmm => "hmm",
        })
    }
}

impl FromStr for Metric {
    type Err = JobError;

    fn from_str(text: &str) -> Result<Self, JobError> {
        let named = |metric: &Self| metric.to_string().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or(JobError::UnknownMetric)
    }
}
