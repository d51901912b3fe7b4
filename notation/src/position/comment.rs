//! The comments by which a list of positions names its metric and its goal.

use fifteen_shared::{Metric, Position, PositionOf};

use super::read_position;

#[derive(Debug, Clone, Copy)]
pub(super) enum Comment {
    Metric(Metric),
    Goal(Position),
}

impl Comment {
    /// Any other comment is a person's remark, and gives `None`.
    pub fn read(line: &str) -> Option<Self> {
        // A spreadsheet may have quoted the line, and padded it with empty cells.
        let (name, value) = line.trim_matches([' ', '\t', '"', ',', ';']).strip_prefix('#')?.split_once(':')?;
        match name.trim().to_lowercase().as_str() {
            "metric" => value.trim().parse().ok().map(Self::Metric),
            "goal" => read_position(value, None).ok().map(Self::Goal),
            _ => None,
        }
    }
}

/// The lines that stand above a list of positions.
pub fn list_heading<const N: usize>(metric: Metric, goal: &PositionOf<N>) -> String {
    format!("# metric: {metric}\n# goal: {goal}\n")
}
