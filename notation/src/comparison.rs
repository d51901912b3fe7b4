//! One column of counts against another.

use std::collections::BTreeMap;
use std::fmt;

use fifteen_shared::text::grouped;
use fifteen_shared::{Column, DepthCounts};
use serde::Serialize;

/// A column of counts, at whichever depths are known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Series {
    pub column: Column,
    /// Whether each count includes the lesser depths.
    pub cumulative: bool,
    pub counts: BTreeMap<u32, u64>,
}

impl Series {
    /// A column of a table, from depth 0 to `deepest`, with zeros past the table's end.
    pub fn of(counts: &DepthCounts, column: Column, deepest: u32) -> Self {
        Self {
            column,
            cumulative: false,
            counts: (0..=deepest).map(|depth| (depth, counts.at(depth, column))).collect(),
        }
    }

    pub fn name(&self) -> String {
        if self.cumulative { format!("cumulative {}", self.column) } else { self.column.to_string() }
    }

    /// The count at a depth, or within it, where this column gives it or adds up to it.
    pub fn at(&self, depth: u32, cumulative: bool) -> Option<u64> {
        let given = |depth| self.counts.get(&depth).copied();
        match (self.cumulative, cumulative) {
            (false, true) => (0..=depth).try_fold(0u64, |sum, depth| sum.checked_add(given(depth)?)),
            (true, false) if depth > 0 => Some(given(depth)?.saturating_sub(given(depth - 1)?)),
            _ => given(depth),
        }
    }

    /// Compares with `reference`, which `against` describes; `None` if they share no depth.
    pub fn compare(&self, reference: &Self, against: &str) -> Option<Comparison> {
        let pair =
            |(&depth, &found)| Some(Difference { depth, found, expected: reference.at(depth, self.cumulative)? });
        let pairs: Vec<_> = self.counts.iter().filter_map(pair).collect();
        (!pairs.is_empty()).then(|| Comparison {
            column: self.name(),
            against: against.to_owned(),
            depths: pairs.iter().map(|pair| pair.depth).collect(),
            difference: pairs.into_iter().find(|pair| pair.found != pair.expected),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub depth: u32,
    pub found: u64,
    pub expected: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Comparison {
    pub column: String,
    pub against: String,
    pub depths: Vec<u32>,
    /// The first, if there is any.
    pub difference: Option<Difference>,
}

/// Ascending depths as runs: `0 to 9, 12`.
pub fn depth_runs(depths: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    };
    depths.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { column, against, .. } = self;
        write!(f, "{column}, depths {}: ", depth_runs(&self.depths))?;
        match self.difference {
            None => write!(f, "agrees with {against}"),
            Some(Difference { depth, found, expected }) => {
                write!(
                    f,
                    "differs from {against}, first at depth {depth}: found {}, expected {}",
                    grouped(found),
                    grouped(expected)
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cumulative_and_plain_columns_compare_either_way() {
        let series = |cumulative, counts: &[(u32, u64)]| Series {
            column: Column::Positions,
            cumulative,
            counts: counts.iter().copied().collect(),
        };
        let plain = series(false, &[(0, 1), (1, 6), (2, 18), (4, 162)]);
        let summed = series(true, &[(0, 1), (1, 7), (2, 26), (4, 241)]);
        assert_eq!(
            summed.compare(&plain, "it").unwrap().to_string(),
            "cumulative positions, depths 0 to 2: differs from it, first at depth 2: found 26, expected 25"
        );
        assert_eq!(
            plain.compare(&summed, "it").unwrap().difference,
            Some(Difference { depth: 2, found: 18, expected: 19 })
        );
        assert_eq!(series(false, &[(9, 1)]).compare(&plain, "it"), None);
    }
}
