//! Two ledgers, unit by unit.

use std::fmt;

use fifteen_shared::text::grouped;
use fifteen_shared::{Column, MAX_DEPTH, Outcome, Unit};
use serde::Serialize;

use crate::archive::Archive;
use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct UnitComparison {
    /// How many units have a result in both ledgers.
    pub compared: u64,
    /// How many have one in only one of them.
    pub unmatched: u64,
    pub differing: u64,
    /// How many have files of two layouts, so that their tallies were compared and not their digests.
    pub by_tallies: u64,
    /// The lesser of the two depth limits; `None` if neither has one.
    pub depth: Option<u32>,
    /// The shallowest difference.
    pub first: Option<UnitDifference>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct UnitDifference {
    pub unit: Unit,
    /// Where a unit's tallies are counts by depth, the first depth that differs.
    pub depth: Option<u32>,
    /// What each ledger has, and who computed it.
    pub detail: String,
}

/// Compares the units that two ledgers share, over the depths that they share. Neither need be finished.
///
/// Returns `None` where their units are unlike, as with other fixed tokens; then only their tables can be compared.
pub fn compare(ours: &Archive, theirs: &Archive) -> Result<Option<UnitComparison>, Error> {
    // Engines that write no files solve the same units, if their plans have one layout.
    let layout = |archive: &Archive| {
        let plan = &archive.book.plan;
        let files = plan.writes_files().then(|| plan.fingerprint());
        (archive.job().numbering().clone(), archive.job().metric(), plan.layout(), files)
    };
    if layout(ours) != layout(theirs) {
        return Ok(None);
    }
    let depth = [ours, theirs].iter().filter_map(|archive| archive.job().depth()).min();
    let mut comparison = UnitComparison { compared: 0, unmatched: 0, differing: 0, by_tallies: 0, depth, first: None };
    let entries = ours.book.rounds().iter().flat_map(|round| round.entries());
    for outcome in entries.filter_map(|entry| entry.evidence.accepted()) {
        let Some(other) = theirs.book.accepted(outcome.unit) else { continue };
        comparison.compared += 1;
        comparison.by_tallies += u64::from(!ours.book.plan.digests_compare([outcome, other]));
        if let Some(difference) = difference([(ours, outcome), (theirs, other)], depth) {
            comparison.differing += 1;
            let candidates = comparison.first.take().into_iter().chain([difference]);
            comparison.first = candidates.min_by_key(|difference| (difference.depth, difference.unit));
        }
    }
    if comparison.compared == 0 {
        let (ours, theirs) = (ours.path.display(), theirs.path.display());
        return Err(Error::Mismatch(format!("{ours} and {theirs} have no solved unit in common")));
    }
    let solved = |archive: &Archive| archive.book.rounds().iter().map(|round| round.sums().solved).sum::<u64>();
    comparison.unmatched = solved(ours) + solved(theirs) - 2 * comparison.compared;
    Ok(Some(comparison))
}

fn difference(sides: [(&Archive, &Outcome); 2], limit: Option<u32>) -> Option<UnitDifference> {
    let [(archive, ours), (_, theirs)] = sides;
    if ours.agrees_with(theirs) || archive.book.plan.agree_by_tallies([ours, theirs]) {
        return None;
    }
    let (depth, figures) = if !archive.book.plan.digests_compare([ours, theirs]) {
        (None, sides.map(|(_, outcome)| format!("tallies {:?}", outcome.tallies.values())))
    } else if archive.book.plan.writes_files() {
        (None, sides.map(|(_, outcome)| format!("digest {:016x}", outcome.digest)))
    } else {
        let counts = sides.map(|(archive, outcome)| archive.book.plan.counts(std::slice::from_ref(&outcome.tallies)));
        let mut cells = (0..=limit.unwrap_or(MAX_DEPTH)).flat_map(|depth| Column::BOTH.map(|column| (depth, column)));
        let (depth, column) =
            cells.find(|&(depth, column)| counts[0].at(depth, column) != counts[1].at(depth, column))?;
        (Some(depth), counts.map(|counts| format!("{} {column}", grouped(counts.at(depth, column)))))
    };
    let describe = |((archive, _), figure): (&(&Archive, &Outcome), String)| {
        let author = archive.book.entry(ours.unit).and_then(|entry| entry.evidence.witnesses().first());
        let author = author.map(|witness| format!(" from {}", archive.book.roster[witness.worker])).unwrap_or_default();
        format!("{} has {figure}{author}", archive.path.display())
    };
    let detail = sides.iter().zip(figures).map(describe).collect::<Vec<_>>().join(", and ");
    Some(UnitDifference { unit: ours.unit, depth, detail })
}

impl fmt::Display for UnitComparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} units, ", grouped(self.compared))?;
        match self.depth {
            Some(depth) => write!(f, "depths 0 to {depth}: ")?,
            None => f.write_str("all depths: ")?,
        }
        match &self.first {
            None => f.write_str("the ledgers agree unit by unit")?,
            Some(UnitDifference { unit, depth, detail }) => {
                let depth = depth.map(|depth| format!("at depth {depth} ")).unwrap_or_default();
                write!(f, "the ledgers differ in {}, first {depth}in {unit}: {detail}", grouped(self.differing))?;
            }
        }
        if self.by_tallies > 0 {
            let units = grouped(self.by_tallies);
            write!(f, "; {units} have files of two layouts, so their tallies were compared and not their digests")?;
        }
        match self.unmatched {
            0 => Ok(()),
            unmatched => write!(f, " ({} more are solved in only one)", grouped(unmatched)),
        }
    }
}
