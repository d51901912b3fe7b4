//! What can be said of a finished job's counts, from their total and the published tables.

use fifteen_shared::text::grouped;
use fifteen_shared::{Column, DepthCounts, Job, MAX_DEPTH};

use crate::comparison::Comparison;
use crate::published;

#[derive(Debug, Clone, Default)]
pub struct Review {
    pub comparisons: Vec<Comparison>,
    /// How far the counts have been checked, a sentence each.
    pub checks: Vec<String>,
    /// Why they are wrong, if they are.
    pub fault: Option<String>,
    /// The greatest depth, if every position is counted.
    pub diameter: Option<u32>,
    /// The OEIS sequence that the positions are, if they agree with its table.
    pub oeis: Option<&'static str>,
}

impl Review {
    pub fn of(job: &Job, counts: &DepthCounts) -> Self {
        let comparisons = published::compare(job, counts);
        let mut checks: Vec<_> = comparisons.iter().map(|comparison| format!("Column {comparison}.")).collect();
        if comparisons.is_empty() {
            checks.push("There is no published table to compare with.".to_owned());
        }
        let differing = comparisons.iter().find(|comparison| comparison.difference.is_some());
        let mut fault = differing.map(|differing| format!("column {differing}"));

        let (sum, all) = (counts.sum(Column::Positions), job.positions());
        let ran_out = job.depth().is_none_or(|limit| counts.deepest() < Some(limit));
        let (cells, mut diameter) = (job.board().cells(), counts.deepest().filter(|_| sum == all));
        if job.picture().is_some() {
            let is_cut_short = sum < all && counts.deepest() >= Some(job.depth().unwrap_or(MAX_DEPTH));
            diameter = counts.deepest().filter(|_| sum <= all && !is_cut_short);
            let [total, left] = [all, all.abs_diff(sum)].map(grouped);
            checks.extend(match diameter {
                Some(diameter) if sum == all => {
                    Some(format!("The total is {total}: every position is counted, and the diameter is {diameter}."))
                }
                Some(diameter) => Some(format!(
                    "The total is short of {total} by {left}, which no moves can reach; the diameter of the rest is {diameter}."
                )),
                None if sum > all => Some(format!("The total is wrong: the pattern has {total} positions.")),
                None => job.depth().is_none().then(|| {
                    format!("The total is short of {total} by {left}, since no count goes past depth {MAX_DEPTH}.")
                }),
            });
            if sum > all {
                fault
                    .get_or_insert(format!("the counts total {}, and the pattern has {total} positions", grouped(sum)));
            }
        } else if let Some(diameter) = diameter {
            checks.push(format!("The total is {cells}!/2: every position is counted, and the diameter is {diameter}."));
        } else if ran_out || sum > all {
            checks.push(format!("The total is wrong: {cells}!/2 is {}.", grouped(all)));
            fault.get_or_insert(format!("the counts total {}, and {cells}!/2 is {}", grouped(sum), grouped(all)));
        }
        let oeis = published::oeis(job).filter(|_| fault.is_none() && !comparisons.is_empty());
        checks.extend(oeis.map(|number| format!("The positions are OEIS {number} (https://oeis.org/{number}).")));
        Self { comparisons, checks, fault, diameter, oeis }
    }
}
