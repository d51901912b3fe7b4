//! The plan for independent cosets: one round, whose units are ranges of coset indices. Scatter and sift
//! solve the same units, so that the plain search can check each of them.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use fifteen_shared::{
    Cell, DepthCounts, Impossible, Job, MAX_DEPTH, MAX_WIDE_CELLS, Metric, Outcome, Plan, PositionOf, Tallies, Token,
    Unit, lehmer,
};
use twox_hash::XxHash3_64;

use crate::forest::{Forest, STOPS_OF_A_COLOUR, Track};
use crate::part::{Part, halvings, places};

const MAX_PREFIXES: u64 = 65_536;

/// Progress is counted in batches: cosets that leave this many tiles free.
const BATCH_FREE_TILES: usize = 10;

/// Part of the fingerprint, for units of positions and for units of classes. One changes only if the numbering, the
/// units or the tallies do.
const LAYOUT_OF_POSITIONS: u32 = 1;
const LAYOUT_OF_CLASSES: u32 = 2;

/// A unit is the cosets that share the cells of the first fixed tokens, or on a wide board a [`Part`] of them. Where the
/// [`Forest`] has moves, the blank is on a hub, and each position stands for its whole class.
///
/// A unit's tallies have a row for each depth. A row has the positions and the reduced count for each cell of the track
/// that the blank can be on at that depth, but for those cells that are counted with their mirror images.
#[derive(Debug, Clone)]
pub struct CosetPlan {
    job: Job,
    forest: Forest,
    /// The pairs of tallies in a row.
    columns: usize,
    /// The [`places`] of its parts.
    places: u8,
    prefix_length: usize,
    prefixes: u32,
    tokens: Vec<Token>,
    /// Unless each prefix is one unit, the first unit of each, and then the number of units.
    first_units: Option<Vec<u32>>,
}

impl CosetPlan {
    /// The plan that a new count gets: of classes on a wide board in STM, and else of positions.
    pub fn new(job: &Job) -> Self {
        if job.board().is_wide() && job.metric() == Metric::Stm {
            Self::of_classes(job)
        } else {
            Self::of_positions(job)
        }
    }

    /// The plan of a count that was begun with this fingerprint, or else [a new one](Self::new).
    pub fn matching(job: &Job, wanted: Option<u64>) -> Self {
        if wanted == Some(fingerprint(job, LAYOUT_OF_POSITIONS)) { Self::of_positions(job) } else { Self::new(job) }
    }

    pub fn of_positions(job: &Job) -> Self {
        Self::along(job, Forest::bare(job.puzzle()))
    }

    /// The job must be in STM.
    pub fn of_classes(job: &Job) -> Self {
        assert_eq!(job.metric(), Metric::Stm, "only single moves add up along a track");
        Self::along(job, Forest::grown(job))
    }

    fn along(job: &Job, forest: Forest) -> Self {
        let prefixes = |length| lehmer::arrangements(job.board().cells(), length);
        let lengths = 1..=job.numbering().order().len();
        let prefix_length = lengths.take_while(|&length| prefixes(length) <= MAX_PREFIXES).count();
        let (prefixes, tokens) = (prefixes(prefix_length) as u32, token_order(job));
        let places = places(job.board(), &forest);
        let mut plan =
            Self { job: job.clone(), forest, columns: 1, places, prefix_length, prefixes, tokens, first_units: None };
        let rows =
            plan.forest.tracks().iter().flat_map(|track| [0, 1].map(|depth| plan.row_cells(track, depth).count()));
        plan.columns = rows.max().unwrap_or(1);
        if job.board().is_wide() || !plan.forest.is_bare() {
            let mut first_units = vec![0];
            for rank in 0..prefixes {
                let prefix = plan.prefix(rank);
                let parts = plan.forest.track_at(prefix[0]).map_or(0, |_| 1 << plan.halvings(&prefix));
                first_units.push(first_units[rank as usize] + parts);
            }
            plan.first_units = Some(first_units);
        }
        plan
    }

    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    /// The track of the units that have the blank on `hub`.
    pub fn track(&self, hub: Cell) -> &Track {
        self.forest.track_at(hub).expect("a unit has the blank on a hub")
    }

    /// The cell under which the positions with the blank on `cell` are tallied.
    fn tallied_as(&self, cell: Cell) -> Cell {
        self.job.numbering().mirror().map_or(cell, |mirror| mirror.cell(cell).min(cell))
    }

    /// The blank's cells in the columns of a row.
    fn row_cells(&self, track: &Track, depth: usize) -> impl Iterator<Item = Cell> {
        let is_in_row = move |&&(cell, stop): &&(Cell, u8)| {
            track.is_point() || (usize::from(stop) / STOPS_OF_A_COLOUR == depth % 2 && self.tallied_as(cell) == cell)
        };
        track.stops.iter().filter(is_in_row).map(|&(cell, _)| cell)
    }

    /// The most tallies that a unit can have.
    pub fn most_tallies(&self) -> usize {
        2 * self.columns * (self.job.depth().unwrap_or(MAX_DEPTH) as usize + 1)
    }

    /// Adds to a unit's tallies some members of its classes, which have the blank on `blank`. `weight` is that of the
    /// classes' coset, and is not 0.
    pub fn tally(
        &self,
        tallies: &mut Vec<u64>,
        (hub, weight): (Cell, u8),
        (blank, depth): (Cell, usize),
        members: u64,
    ) {
        let cell = self.tallied_as(blank);
        // A coset that is its own image has both a member and that member's image, and one must stand for the two.
        if weight == 1 && cell != blank {
            return;
        }
        let column =
            self.row_cells(self.track(hub), depth).position(|own| own == cell).expect("the blank has a column");
        let at = 2 * (depth * self.columns + column);
        tallies.resize(tallies.len().max(at + 2), 0);
        tallies[at] += members * u64::from(self.weight_on(cell, hub).unwrap_or(weight));
        tallies[at + 1] += members;
    }

    /// The weight of the members that are tallied under `cell`, unless it is that of their classes' coset.
    fn weight_on(&self, cell: Cell, hub: Cell) -> Option<u8> {
        (cell != hub && self.job.numbering().mirror().is_some()).then_some(2)
    }

    fn halvings(&self, prefix: &[Cell]) -> u8 {
        let (puzzle, numbering) = (self.job.puzzle(), self.job.numbering());
        let strayed = |(&tile, &cell)| u32::from(puzzle.board().distance(puzzle.home_of(tile), cell));
        if numbering.weight(prefix) == Some(0) || !puzzle.board().is_wide() {
            return 0;
        }
        halvings(self.job.metric(), numbering.order().iter().zip(prefix).skip(1).map(strayed).sum())
    }

    /// The Lehmer number of a unit's prefix, and its part.
    fn locate(&self, index: u32) -> (u32, Part) {
        let Some(first_units) = &self.first_units else { return (index, Part::WHOLE) };
        let rank = first_units.partition_point(|&first| first <= index) - 1;
        let parts = first_units[rank + 1] - first_units[rank];
        (rank as u32, Part::new((index - first_units[rank]) as u8, parts.ilog2() as u8, self.places))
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

    /// The member of a position's class that has the blank on the hub.
    pub fn at_hub<const N: usize>(&self, position: &PositionOf<N>) -> PositionOf<N> {
        let mut tokens = [0; N];
        tokens[..position.tokens().len()].copy_from_slice(position.tokens());
        self.forest.slide_to_hub(position.blank(), &mut tokens);
        PositionOf::from_fn(position.board(), |cell| tokens[usize::from(cell)])
    }

    /// The index of the unit that holds a position, which has the blank on a hub.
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

    /// The outcome of a unit of positions, from its weighted counts.
    pub fn outcome(unit: Unit, counts: &DepthCounts) -> Outcome {
        Self::outcome_of(unit, counts.rows().iter().flat_map(|row| [row.positions, row.reduced]).collect())
    }

    /// The outcome of a unit that has these [tallies](Self::tally).
    pub fn outcome_of(unit: Unit, tallies: Vec<u64>) -> Outcome {
        let tallies = Tallies::from(tallies);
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
        if tallies.values().len() > self.most_tallies() {
            return Some(format!("it has counts past depth {limit}"));
        }
        if !outcome.stored.is_empty() {
            return Some("it names stored files, and this job has none".to_owned());
        }
        if outcome.digest != Self::digest(*unit, tallies) {
            return Some("its digest is not that of its counts".to_owned());
        }
        let prefix = self.prefix(unit.index);
        let (hub, weight) = (prefix[0], self.job.numbering().weight(&prefix));
        let (track, mut found) = (self.track(hub), 0u64);
        for (depth, row) in tallies.values().chunks(2 * self.columns).enumerate() {
            let mut cells = self.row_cells(track, depth);
            for (positions, reduced) in row.chunks(2).map(pair) {
                let cell = cells.next();
                if (positions, reduced) == (0, 0) {
                    continue;
                }
                let own = cell.and_then(|cell| self.weight_on(cell, hub)).or(weight);
                let (least, most) = own.map_or((1, 2), |weight| (weight.into(), weight.into()));
                let weighed = reduced.saturating_mul(least)..=reduced.saturating_mul(most);
                if weight == Some(0) || !weighed.contains(&positions) {
                    return Some(format!("its counts at depth {depth} do not fit its mirror weights"));
                }
                let distance = cell.map(|cell| usize::from(self.job.board().distance(cell, self.job.puzzle().blank())));
                let gets_home = distance.is_some_and(|distance| depth >= distance && (depth + distance) % 2 == 0);
                if self.job.metric() == Metric::Stm && !gets_home {
                    return Some(format!("its blank cannot get home in {depth} moves"));
                }
                found = found.saturating_add(reduced);
            }
        }
        let cosets = self.coset_indices(unit.index);
        let cosets = (cosets.end - cosets.start).saturating_mul(track.stops.len() as u64);
        let members = cosets.saturating_mul(self.job.numbering().coset_size());
        let all_expected = self.job.depth().is_none() && track.is_point() && weight.is_some_and(|weight| weight > 0);
        (found > members || (all_expected && found < members))
            .then(|| format!("it counts {found} positions, and the unit has {members}"))
    }
}

/// The positions and the reduced count. The last tally is left out if it is 0.
fn pair(tallies: &[u64]) -> (u64, u64) {
    (tallies[0], tallies.get(1).copied().unwrap_or(0))
}

fn fingerprint(job: &Job, layout: u32) -> u64 {
    XxHash3_64::oneshot(format!("cosets {layout} {job}").as_bytes())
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
        fingerprint(&self.job, self.layout())
    }

    fn layout(&self) -> u32 {
        if self.forest.is_bare() { LAYOUT_OF_POSITIONS } else { LAYOUT_OF_CLASSES }
    }

    fn earlier(&self, wanted: u64) -> Option<Arc<dyn Plan>> {
        (wanted == fingerprint(&self.job, LAYOUT_OF_POSITIONS)).then(|| Arc::new(Self::of_positions(&self.job)) as _)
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

    /// Cosets that are cut into parts count with the first, and a coset of classes has one for each cell of its track.
    fn cosets(&self, unit: Unit) -> u64 {
        let indices = self.coset_indices(unit.index);
        let cells = if self.forest.is_bare() { 1 } else { self.track(self.prefix(unit.index)[0]).stops.len() as u64 };
        if self.part(unit.index).number() == 0 { (indices.end - indices.start) * cells } else { 0 }
    }

    fn check(&self, outcome: &Outcome) -> Result<(), Impossible> {
        self.objection(outcome).map_or(Ok(()), |reason| Err(Impossible { unit: outcome.unit, reason }))
    }

    fn counts(&self, rounds: &[Tallies]) -> DepthCounts {
        let values = rounds.first().map_or(&[][..], Tallies::values);
        let add = |sum: (u64, u64), own: (u64, u64)| (sum.0.saturating_add(own.0), sum.1.saturating_add(own.1));
        DepthCounts::from_pairs(values.chunks(2 * self.columns).map(|row| row.chunks(2).map(pair).fold((0, 0), add)))
    }

    fn counts_by_blank(&self, hub: Cell, tallies: Tallies) -> Vec<(Cell, DepthCounts)> {
        let track = self.track(hub);
        let counts_of = |&(cell, _): &(Cell, u8)| {
            let rows = tallies.values().chunks(2 * self.columns).enumerate().map(|(depth, row)| {
                let own = self.row_cells(track, depth).zip(row.chunks(2)).find(|&(own, _)| own == cell);
                own.map_or((0, 0), |(_, tallies)| pair(tallies))
            });
            (cell, DepthCounts::from_pairs(rows))
        };
        track.stops.iter().map(counts_of).collect()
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
    use std::collections::BTreeMap;

    use fifteen_machine::{Resources, UnitSolver, Watch};
    use fifteen_shared::{Board, Engine, FixedSet, Puzzle};

    use super::*;
    use crate::Bfs;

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

    /// Each result is checked, and then all are summed by the blank's cell.
    fn counts_by_blank(plan: &CosetPlan) -> BTreeMap<Cell, DepthCounts> {
        let (bfs, mut sums) = (Bfs::with_plan(plan, &Resources::in_memory(1 << 30)).unwrap(), BTreeMap::new());
        for unit in (0..plan.units(0)).map(|index| Unit { round: 0, index }) {
            let outcome = bfs.solve(&unit.into(), &Watch::default()).unwrap();
            assert_eq!(plan.check(&outcome), Ok(()));
            sums.entry(plan.blank_of(unit).unwrap()).or_insert_with(Tallies::default).add(&outcome.tallies);
        }
        let counts = sums.into_iter().flat_map(|(blank, tallies)| plan.counts_by_blank(blank, tallies));
        counts.filter(|(_, counts)| !counts.rows().is_empty()).collect()
    }

    #[test]
    fn classes_give_the_counts_that_positions_do() {
        for (board, blank, fixed) in
            [("5x5", 24, None), ("5x5", 16, None), ("5x5", 12, Some("0")), ("6x6", 35, None), ("6x3", 7, None)]
        {
            let (puzzle, fixed) =
                (Puzzle::new(board.parse().unwrap(), blank).unwrap(), fixed.map(|set| set.parse().unwrap()));
            let job = Job::new(puzzle, Metric::Stm, Some(9), fixed, Engine::Sift).unwrap();
            let (classes, positions) = (CosetPlan::new(&job), CosetPlan::of_positions(&job));
            assert_eq!(counts_by_blank(&classes), counts_by_blank(&positions), "{job}");
            let cosets: u64 = (0..classes.units(0)).map(|index| classes.cosets(Unit { round: 0, index })).sum();
            assert_eq!(cosets, job.numbering().cosets());
            assert_ne!(classes.fingerprint(), positions.fingerprint());
            assert_eq!(classes.earlier(positions.fingerprint()).unwrap().units(0), positions.units(0));
        }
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
