//! The lines by which a list of positions, or of solutions, names its metric and its goal.

use fifteen_shared::{Metric, Position, PositionOf};

use super::label::Label;
use super::read_position;
use crate::cells::terms;

#[derive(Debug, Clone, Copy)]
pub(super) enum Comment {
    Metric(Metric),
    Goal(Position),
}

impl Comment {
    /// Any other comment is a person's remark, and gives `None`.
    pub fn read(line: &str) -> Option<Self> {
        // A spreadsheet may have quoted the line, and padded it with empty cells.
        let line = line.trim_matches([' ', '\t', '"', ',', ';']);
        if let Some(heading) = line.trim_start_matches(['#', ' ']).strip_prefix("Shortest solutions, ") {
            return heading.split(['(', ')']).nth(1)?.parse().ok().map(Self::Metric);
        }
        let (name, value) = line.trim_start_matches('#').split_once([':', '='])?;
        match Label::of(name, true) {
            _ if terms(name) == ["metric"] => value.trim_matches([' ', '"']).parse().ok().map(Self::Metric),
            Label::Goal if line.starts_with('#') => read_position(value, None).ok().map(Self::Goal),
            _ => None,
        }
    }
}

/// The lines that stand above a list of positions.
pub fn list_heading<const N: usize>(metric: Metric, goal: &PositionOf<N>) -> String {
    format!("# metric: {metric}\n# goal: {goal}\n")
}
