//! The model that every engine shares: a job is a sequence of rounds, and a round a fixed list of units.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Cell, DepthCounts, FileId, Job, Large};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit {
    pub round: u32,
    pub index: u32,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unit {} of round {}", self.index, self.round)
    }
}

/// A unit's sums. They add up over a round, and only the plan knows what each means.
///
/// Trailing zeros are dropped, so that equal sums are equal values.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<u64>")]
pub struct Tallies(Vec<u64>);

impl Tallies {
    pub fn values(&self) -> &[u64] {
        &self.0
    }

    pub fn at(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (sum, &value) in self.0.iter_mut().zip(&other.0) {
            *sum = sum.saturating_add(value);
        }
    }
}

impl From<Vec<u64>> for Tallies {
    fn from(mut values: Vec<u64>) -> Self {
        while values.pop_if(|value| *value == 0).is_some() {}
        Self(values)
    }
}

/// A file in the store, written by one attempt at a unit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    pub name: String,
    pub bytes: u64,
}

/// A unit to solve.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    pub unit: Unit,
    /// The accepted outcomes of the earlier units that this one reads, cut down to the files that it reads.
    pub sources: Vec<Outcome>,
}

impl Task {
    /// The task of a unit, given the accepted outcomes of the round before.
    pub fn new<'a>(plan: &dyn Plan, unit: Unit, accepted: impl Fn(Unit) -> Option<&'a Outcome>) -> Self {
        let mut sources: Vec<Outcome> = Vec::new();
        let writers = plan.sources(unit).iter().filter_map(|&file| plan.writer(unit.round - 1, file));
        for (outcome, place) in writers.filter_map(|(writer, place)| Some((accepted(writer)?, place))) {
            let index = sources.iter().position(|source| source.unit == outcome.unit).unwrap_or(sources.len());
            if index == sources.len() {
                sources.push(Outcome { tallies: Tallies::default(), stored: Vec::new(), ..*outcome });
            }
            sources[index].stored.push(outcome.stored[place].clone());
        }
        Self { unit, sources }
    }
}

impl From<Unit> for Task {
    fn from(unit: Unit) -> Self {
        Self { unit, sources: Vec::new() }
    }
}

/// A solved unit. Its tallies and digest depend on the job and the unit alone, so any two can be compared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub unit: Unit,
    pub tallies: Tallies,
    pub digest: u64,
    pub stored: Vec<Stored>,
}

impl Outcome {
    pub fn agrees_with(&self, other: &Self) -> bool {
        (self.unit, &self.tallies, self.digest) == (other.unit, &other.tallies, other.digest)
    }
}

/// What an outcome was computed with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Provenance {
    pub kernel: String,
    /// The table's name; empty for an engine without one. Tables of one name have one content.
    pub table: String,
    pub table_digest: u64,
}

/// An outcome that no correct worker could report.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("impossible result for {unit}: {reason}")]
pub struct Impossible {
    pub unit: Unit,
    pub reason: String,
}

/// Finds a job's plan. Only the program knows which engines exist, so the other crates are handed this.
pub type Planner = fn(&Job) -> Arc<dyn Plan>;

/// A job's units, computed from the job alone.
///
/// `rounds`, where it is taken, holds the summed tallies of each round from the first. The methods that have a
/// default describe the files that one round leaves for the next, and a plan of independent units keeps those.
pub trait Plan: Send + Sync {
    fn job(&self) -> &Job;

    /// A hash of the job, the numbering and the layout of units. Results mix only where it is equal.
    fn fingerprint(&self) -> u64;

    /// Tells apart the ways in which units without files may be cut from one numbering. Plans that agree in both have
    /// the same units, whatever their engines and depth limits.
    fn layout(&self) -> u32 {
        0
    }

    /// The plan with this other fingerprint, if earlier releases laid the job's units out so. Their counts go on under it.
    fn earlier(&self, _fingerprint: u64) -> Option<Arc<dyn Plan>> {
        None
    }

    /// The number of units in a round.
    fn units(&self, round: u32) -> u32;

    /// The fixed order in which a round's units are handed out, sharded and sampled.
    fn order(&self, round: u32) -> Vec<u32>;

    /// A unit's share of its round's progress, in batches. It may be zero.
    fn work(&self, unit: Unit) -> u64;

    /// The number of cosets that a unit covers.
    fn cosets(&self, unit: Unit) -> u64;

    fn check(&self, outcome: &Outcome) -> Result<(), Impossible>;

    /// Whether two outcomes of a unit must have one digest if both are right. They need not if their files have
    /// different layouts, as when an earlier release computed one of them.
    fn digests_compare(&self, _outcomes: [&Outcome; 2]) -> bool {
        true
    }

    /// Whether two outcomes of a unit have equal tallies, and digests that cannot be compared.
    fn agree_by_tallies(&self, outcomes @ [first, second]: [&Outcome; 2]) -> bool {
        first.tallies == second.tallies && first.digest != second.digest && !self.digests_compare(outcomes)
    }

    /// The counts so far.
    fn counts(&self, rounds: &[Tallies]) -> DepthCounts;

    /// Whether another round follows these finished ones.
    fn has_round_after(&self, rounds: &[Tallies]) -> bool;

    /// The number of positions in each of the cosets that [`cosets`](Self::cosets) counts.
    fn coset_size(&self) -> Large {
        self.job().numbering().exact_coset_size()
    }

    /// The blank's cell in all of a unit's cosets, where units are cut that way.
    fn blank_of(&self, _unit: Unit) -> Option<Cell> {
        None
    }

    /// The counts for each cell of the blank, from the summed tallies of the units that have one
    /// [`blank_of`](Self::blank_of). No other units have any of these cells.
    fn counts_by_blank(&self, blank: Cell, tallies: Tallies) -> Vec<(Cell, DepthCounts)> {
        vec![(blank, self.counts(&[tallies]))]
    }

    /// What each round is expected to cost, in any one unit; empty for a job of one round. It is a forecast, so the
    /// job may have fewer rounds, or more. It is asked for often.
    fn round_costs(&self) -> &[f64] {
        &[]
    }

    /// Whether units write files, and so need a store.
    fn writes_files(&self) -> bool {
        false
    }

    /// The depth that a round counts towards.
    fn depth_of(&self, round: u32) -> u32 {
        round
    }

    /// The unit that writes a file of a round, and the file's place in that unit's outcome.
    fn writer(&self, _round: u32, _file: FileId) -> Option<(Unit, usize)> {
        None
    }

    /// The indices, in order, of the next round's units that read a file of this one.
    fn readers(&self, _round: u32, _file: FileId) -> &[u32] {
        &[]
    }

    /// The files of the round before that a unit reads.
    fn sources(&self, _unit: Unit) -> &[FileId] {
        &[]
    }

    /// The most that a unit can write, given the size of each file of the round before.
    fn output_bound(&self, _unit: Unit, _source_bytes: &dyn Fn(FileId) -> u64) -> u64 {
        0
    }

    /// The first of these rounds whose files are still wanted when the job ends.
    fn first_kept_round(&self, _rounds: &[Tallies]) -> Option<u32> {
        None
    }
}
