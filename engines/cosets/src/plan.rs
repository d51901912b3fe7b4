//! The plan for independent cosets: one round, whose units are ranges of coset indices. Scatter and sift
//! solve the same units, so that the plain search can check each of them.

use std::cmp::Reverse;
use std::ops::Range;

use fifteen_shared::{
    Cell, Column, DepthCounts, Impossible, Job, MAX_DEPTH, MAX_WIDE_CELLS, Metric, Outcome, Plan, PositionOf, Tallies,
    Token, Unit, lehmer,
};
use twox_hash::XxHash3_64;

use crate::part::{Part, halvings};

const MAX_PREFIXES: u64 = 65_536;

/// Progress is counted in batches: cosets that leave this many tiles free.
const BATCH_FREE_TILES: usize = 10;

/// Part of the fingerprint. It changes only if the numbering, the units or the tallies do.
const LAYOUT_VERSION: u32 = 1;

/// A unit is the cosets that share the cells of the first fixed tokens, or on a wide board a [`Part`] of them. Its
/// tallies are, for each depth in turn, the positions and the reduced count.
#[derive(Debug, Clone)]
pub struct CosetPlan {
    job: Job,
    prefix_length: usize,
    prefixes: u32,
    tokens: Vec<Token>,
    /// On a wide board, the first unit of each prefix, and then the number of units.
    first_units: Option<Vec<u32>>,
}

impl CosetPlan {
    pub fn new(job: &Job) -> Self {
        let prefixes = |length| lehmer::arrangements(job.board().cells(), length);
        let lengths = 1..=job.numbering().order().len();
        let prefix_length = lengths.take_while(|&length| prefixes(length) <= MAX_PREFIXES).count();
        let prefixes = prefixes(prefix_length) as u32;
        let mut plan = Self { job: job.clone(), prefix_length, prefixes, tokens: token_order(job), first_units: None };
        if job.board().is_wide() {
            let mut first_units = vec![0];
            for rank in 0..prefixes {
                first_units.push(first_units[rank as usize] + (1 << plan.halvings(&plan.prefix(rank))));
            }
            plan.first_units = Some(first_units);
        }
        plan
    }

    fn halvings(&self, prefix: &[Cell]) -> u8 {
        let (puzzle, numbering) = (self.job.puzzle(), self.job.numbering());
        let strayed = |(&tile, &cell)| u32::from(puzzle.board().distance(puzzle.home_of(tile), cell));
        let is_empty = numbering.weight(prefix) == Some(0);
        if is_empty {
            0
        } else {
            halvings(self.job.metric(), numbering.order().iter().zip(prefix).skip(1).map(strayed).sum())
        }
    }

    /// The Lehmer number of a unit's prefix, and its part.
    fn locate(&self, index: u32) -> (u32, Part) {
        let Some(first_units) = &self.first_units else { return (index, Part::WHOLE) };
        let rank = first_units.partition_point(|&first| first <= index) - 1;
        let parts = first_units[rank + 1] - first_units[rank];
        (rank as u32, Part::new((index - first_units[rank]) as u8, parts.ilog2() as u8))
    }

    /// The tokens that tell positions apart: the fixed ones, and then the others, those whose homes are farthest from
    /// the board's middle first. The last two are left out, since parity settles them.
    pub fn token_order(&self) -> &[Token] {
        &self.tokens
    }

    /// What a unit asks of the tiles that follow its prefix in the [order](Self::token_order).
    pub fn part(&self, index: u32) -> Part {
        self.locate(index).1
    }

    /// How many fixed tokens a unit places.
    pub fn prefix_length(&self) -> usize {
        self.prefix_length
    }

    /// The cells of the tokens that a unit places.
    pub fn prefix(&self, index: u32) -> Vec<Cell> {
        let (rank, cells) = (self.locate(index).0.into(), self.job.board().cells());
        lehmer::unrank_among::<MAX_WIDE_CELLS>(rank, self.prefix_length, cells)[..self.prefix_length].to_vec()
    }

    /// The cosets that a unit is, or is a part of.
    pub fn coset_indices(&self, index: u32) -> Range<u64> {
        let (rank, each) = (u64::from(self.locate(index).0), self.job.numbering().cosets() / u64::from(self.prefixes));
        rank * each..(rank + 1) * each
    }

    /// The index of the unit that holds a position.
    pub fn unit_of<const N: usize>(&self, position: &PositionOf<N>) -> u32 {
        let (puzzle, cells) = (self.job.puzzle(), position.cells());
        let prefix = &self.job.numbering().cells_in(position)[..self.prefix_length];
        let rank = lehmer::rank(prefix, puzzle.board().cells()) as usize;
        let Some(first_units) = &self.first_units else { return rank as u32 };
        let holds = |&index: &u32| {
            let mut tiles = self.tokens.iter().enumerate().skip(self.prefix_length);
            let left = tiles.try_fold(self.part(index), |part, (place, &tile)| {
                part.after(puzzle.board(), place, puzzle.home_of(tile), cells[usize::from(tile)])
            });
            left.is_some()
        };
        (first_units[rank]..first_units[rank + 1]).find(holds).expect("the parts of a coset cover it")
    }

    /// A unit's outcome, from its weighted counts.
    pub fn outcome(unit: Unit, counts: &DepthCounts) -> Outcome {
        let tallies =
            Tallies::from(counts.rows().iter().flat_map(|row| [row.positions, row.reduced]).collect::<Vec<_>>());
        Outcome { unit, digest: Self::digest(unit, &tallies), tallies, stored: Vec::new() }
    }

    fn digest(unit: Unit, tallies: &Tallies) -> u64 {
        let values = tallies.values().iter().flat_map(|value| value.to_le_bytes());
        XxHash3_64::oneshot(&unit.index.to_le_bytes().into_iter().chain(values).collect::<Vec<u8>>())
    }

    fn objection(&self, outcome: &Outcome) -> Option<String> {
        let Outcome { unit, tallies, .. } = outcome;
        if unit.index >= self.units(unit.round) {
            return Some("the job has no such unit".to_owned());
        }
        let limit = self.job.depth().unwrap_or(MAX_DEPTH);
        if tallies.values().len() > 2 * (limit as usize + 1) {
            return Some(format!("it has counts past depth {limit}"));
        }
        if !outcome.stored.is_empty() {
            return Some("it names stored files, and this job has none".to_owned());
        }
        if outcome.digest != Self::digest(*unit, tallies) {
            return Some("its digest is not that of its counts".to_owned());
        }
        let counts = self.counts(std::slice::from_ref(tallies));
        let prefix = self.prefix(unit.index);
        let weight = self.job.numbering().weight(&prefix);
        let blank_distance = u32::from(self.job.board().distance(prefix[0], self.job.puzzle().blank()));
        for row in counts.rows().iter().filter(|row| row.positions > 0 || row.reduced > 0) {
            let (least, most) = weight.map_or((1, 2), |weight| (weight.into(), weight.into()));
            let weighed = row.reduced.saturating_mul(least)..=row.reduced.saturating_mul(most);
            if weight == Some(0) || !weighed.contains(&row.positions) {
                return Some(format!("its counts at depth {} do not fit its mirror weights", row.depth));
            }
            if self.job.metric() == Metric::Stm && (row.depth < blank_distance || (row.depth + blank_distance) % 2 == 1)
            {
                return Some(format!("its blank cannot get home in {} moves", row.depth));
            }
        }
        let (found, cosets) = (counts.sum(Column::Reduced), self.coset_indices(unit.index));
        let members = (cosets.end - cosets.start).saturating_mul(self.job.numbering().coset_size());
        let all_expected = self.job.depth().is_none() && weight.is_some_and(|weight| weight > 0);
        (found > members || (all_expected && found < members))
            .then(|| format!("it counts {found} positions, and the unit has {members}"))
    }
}

fn token_order(job: &Job) -> Vec<Token> {
    let (puzzle, numbering) = (job.puzzle(), job.numbering());
    let mut free: Vec<_> = puzzle.board().all_cells().filter(|&tile| !numbering.fixed().contains(tile)).collect();
    let board = puzzle.board();
    free.sort_by_key(|&tile| {
        let home = puzzle.home_of(tile);
        let opposite = board.all_cells().end - 1 - home;
        Reverse((board.distance(home, opposite), board.distance(home, puzzle.blank())))
    });
    [numbering.order(), &free[..free.len() - 2]].concat()
}

impl Plan for CosetPlan {
    fn job(&self) -> &Job {
        &self.job
    }

    fn fingerprint(&self) -> u64 {
        XxHash3_64::oneshot(format!("cosets {LAYOUT_VERSION} {}", self.job).as_bytes())
    }

    fn units(&self, round: u32) -> u32 {
        let parts = self.first_units.as_ref().and_then(|first_units| first_units.last().copied());
        if round == 0 { parts.unwrap_or(self.prefixes) } else { 0 }
    }

    /// Pseudo-random, because costs are very uneven and neighbours in index order are alike.
    fn order(&self, round: u32) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.units(round)).collect();
        order.sort_by_cached_key(|index| XxHash3_64::oneshot(&index.to_le_bytes()));
        order
    }

    fn work(&self, unit: Unit) -> u64 {
        let open_cells = self.job.board().cells() - self.prefix_length;
        // A wide board has no batches, and its units count alike.
        let placed = if self.job.board().is_wide() { 0 } else { open_cells.saturating_sub(BATCH_FREE_TILES) };
        let batches = lehmer::arrangements(open_cells, placed);
        match self.job.numbering().weight(&self.prefix(unit.index)) {
            Some(0) => 0,
            Some(_) => batches,
            None => batches.div_ceil(2),
        }
    }

    /// Cosets that are cut into parts count with the first.
    fn cosets(&self, unit: Unit) -> u64 {
        let indices = self.coset_indices(unit.index);
        if self.part(unit.index).number() == 0 { indices.end - indices.start } else { 0 }
    }

    fn check(&self, outcome: &Outcome) -> Result<(), Impossible> {
        self.objection(outcome).map_or(Ok(()), |reason| Err(Impossible { unit: outcome.unit, reason }))
    }

    fn counts(&self, rounds: &[Tallies]) -> DepthCounts {
        let values = rounds.first().map_or(&[][..], Tallies::values);
        DepthCounts::from_pairs(values.chunks(2).map(|pair| (pair[0], pair.get(1).copied().unwrap_or(0))))
    }

    fn blank_of(&self, unit: Unit) -> Option<Cell> {
        Some(self.prefix(unit.index)[0])
    }

    fn has_round_after(&self, rounds: &[Tallies]) -> bool {
        rounds.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Board, Engine, FixedSet, Puzzle};

    use super::*;

    fn plan(metric: Metric, fixed: FixedSet) -> CosetPlan {
        let puzzle = Puzzle::standard(Board::FIFTEEN);
        CosetPlan::new(&Job::new(puzzle, metric, Some(4), Some(fixed), Engine::Scatter).unwrap())
    }

    #[test]
    fn units_tile_the_coset_indices() {
        let mackenzie = plan(Metric::Mtm, FixedSet::MACKENZIE);
        assert_eq!(mackenzie.units(0), 43_680);
        assert_eq!(mackenzie.coset_indices(1), 11_880..23_760);
        assert_eq!(mackenzie.coset_indices(43_679).end, 518_918_400);
        assert_eq!(plan(Metric::Mtm, FixedSet::STANNIC).units(0), 3360);
        let mut order = mackenzie.order(0);
        assert!(!order.is_sorted());
        order.sort_unstable();
        assert!(order.into_iter().eq(0..43_680));
    }

    #[test]
    fn impossible_outcomes_are_named() {
        let plan = plan(Metric::Stm, FixedSet::STANNIC);
        let objection = |index, pairs: &[(u64, u64)]| {
            let outcome = CosetPlan::outcome(Unit { round: 0, index }, &DepthCounts::from_pairs(pairs.to_vec()));
            plan.check(&outcome).err().map(|error| error.reason)
        };
        let home = plan.unit_of(&plan.job.puzzle().goal());
        assert_eq!(objection(home, &[(1, 1)]), None);
        assert!(objection(3360, &[]).unwrap().contains("no such unit"));
        assert!(objection(home, &[(2, 1)]).unwrap().contains("mirror weights"));
        assert!(objection(home, &[(1, 1), (1, 1)]).unwrap().contains("cannot get home"));
        assert!(objection(home, &[(1, 1); 6]).unwrap().contains("past depth 4"));
        assert!(objection(home, &[(u64::MAX, u64::MAX)]).unwrap().contains("the unit has"));
        let mut altered = CosetPlan::outcome(Unit { round: 0, index: home }, &DepthCounts::default());
        altered.tallies = vec![1, 1].into();
        assert!(plan.check(&altered).unwrap_err().reason.contains("digest"));
    }
}
