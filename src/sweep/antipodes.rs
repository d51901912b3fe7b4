//! Reading the deepest positions from the last levels of a complete sweep.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use fifteen_ledger::{Ledger, Shell};
use fifteen_machine::Error;
use fifteen_shared::{Column, DepthCounts, Outcome, Plan, Tallies};
use fifteen_sweep::{SweepPlan, Sweeper};

/// The depths whose positions can be read from the kept levels, once every position is counted. The range ends at the
/// diameter, and is empty if even that depth has too many positions for its levels to be kept.
pub fn listable_depths(plan: &SweepPlan, tallies: &[Tallies]) -> Option<RangeInclusive<u32>> {
    let diameter = plan.counts(tallies).deepest().filter(|_| plan.is_exhausted(tallies))?;
    Some(plan.shallowest_listable(plan.first_kept_round(tallies)?)..=diameter)
}

/// All that is needed from a ledger to read its antipodes, so that another thread can do it.
pub struct Reading {
    depths: RangeInclusive<u32>,
    counts: DepthCounts,
    outcomes: HashMap<u32, Vec<Outcome>>,
}

impl Reading {
    /// Prepares to read from `from_depth` on, or as near to it as the levels allow, or else the diameter alone. The
    /// result is `None` if there is nothing to read that `known` lacks.
    pub fn new(plan: &SweepPlan, ledger: &Ledger, from_depth: Option<u32>, known: &[Shell]) -> Option<Self> {
        let tallies = ledger.tallies();
        let (shallowest, diameter) = listable_depths(plan, &tallies).filter(|it| !it.is_empty())?.into_inner();
        let first = from_depth.unwrap_or(diameter).clamp(shallowest, diameter);
        let rounds = plan.first_kept_round(&tallies)?..tallies.len() as u32;
        known.last().is_none_or(|shell| shell.depth > first).then(|| Self {
            depths: first..=diameter,
            counts: plan.counts(&tallies),
            outcomes: rounds.map(|round| (round, ledger.outcomes(round))).collect(),
        })
    }

    /// Returns the shells, deepest first.
    pub fn run(&self, sweeper: &Sweeper) -> Result<Vec<Shell>, Error> {
        let outcomes = |round| self.outcomes.get(&round).cloned().unwrap_or_default();
        let shells = sweeper.antipodes(*self.depths.start(), *self.depths.end(), outcomes)?;
        let check = |(tokens, depth)| {
            let (shell, counted) = (Shell { depth, tokens }, self.counts.at(depth, Column::Positions));
            let listed = shell.positions(sweeper.plan().job().board()).len() as u64;
            let fault =
                || Error::failure(format!("the levels list {listed} positions at depth {depth}, not {counted}"));
            (listed == counted).then_some(shell).ok_or_else(fault)
        };
        shells.into_iter().zip(self.depths.clone().rev()).map(check).collect()
    }
}
