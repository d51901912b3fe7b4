//! The sweep's plan: a round for each level, whose units are groups of files.

mod diagonal;
mod filing;
pub mod former;
mod layout;
mod link;
pub mod orders;
mod schedule;
pub mod shape;
mod tally;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use fifteen_shared::{
    Content, DepthCounts, FileId, FileName, Impossible, Job, Large, MAX_DEPTH, Metric, Outcome, Plan, Stored, Tallies,
    Unit,
};
use twox_hash::XxHash3_64;

pub use self::diagonal::Diagonal;
pub use self::filing::{Division, Filing};
pub use self::layout::{Address, Layout, Spot};
pub use self::link::{Crossing, Link};
use self::schedule::Schedule;
pub use self::schedule::UnitFiles;
pub use self::shape::Shape;
use self::tally::shells;
pub use self::tally::{Ball, LevelTally};
use crate::Forecast;
use crate::pattern::PatternLayout;

/// Once no more positions than this are unseen, every level is kept, so that they can be listed.
pub const ANTIPODE_LIMIT: u64 = 10_000_000;

/// A pattern keeps a whole block for a single hole. So unless its levels are this small, its limit is about one hole for
/// every four blocks in STM, and at least the least here. An MTM table has a far shorter tail, so it can afford more.
const SMALL_LEVEL_BYTES: u64 = 2 << 20;
const POSITIONS_PER_HOLE: u64 = 1 << 17;
const MTM_POSITIONS_PER_HOLE: u64 = 1 << 12;
const LEAST_ANTIPODE_LIMIT: u64 = 100_000;

/// The seeds of a unit's digest, which tell apart the ways to write one set of positions: as a store has it, with only
/// the thinnest stripes packed, and in the [`former`] blocks.
const LAYOUT: u64 = 3;
const LOOSE_LAYOUT: u64 = 4;
const FORMER_LAYOUT: u64 = 0;

#[derive(Debug, Clone)]
pub struct SweepPlan {
    job: Job,
    division: Division,
    /// For the even rounds, and for the odd.
    schedules: [Schedule; 2],
    forecast: OnceLock<Forecast>,
    round_costs: OnceLock<Vec<f64>>,
}

impl SweepPlan {
    pub fn new(job: &Job) -> Self {
        Self::matching(job, None)
    }

    /// The plan that a ledger or a server with this fingerprint follows. If none has it, they refuse the newest.
    pub fn matching(job: &Job, wanted: Option<u64>) -> Self {
        match job.picture() {
            Some(picture) => Self::of_pattern(job, PatternLayout::new(picture, job.metric())),
            None => {
                Self::divided(job, Division::Whole(Layout::new(job, wanted != Some(fingerprint(job, false))).into()))
            }
        }
    }

    pub(crate) fn of_pattern(job: &Job, layout: PatternLayout) -> Self {
        Self::divided(job, Division::Pattern(layout.into()))
    }

    fn divided(job: &Job, division: Division) -> Self {
        let (filing, even) = (division.filing(), Schedule::new(division.filing(), 0));
        let is_alike = (0..filing.files()).all(|file| filing.is_built_in(file, 0) == filing.is_built_in(file, 1));
        let odd = if is_alike { even.clone() } else { Schedule::new(filing, 1) };
        Self {
            job: job.clone(),
            division,
            schedules: [even, odd],
            forecast: OnceLock::new(),
            round_costs: OnceLock::new(),
        }
    }

    /// The forecast of every round.
    pub fn forecast(&self) -> &Forecast {
        self.forecast.get_or_init(|| Forecast::new(self))
    }

    pub fn division(&self) -> &Division {
        &self.division
    }

    /// The job must be of a whole puzzle.
    pub fn layout(&self) -> &Layout {
        self.division.whole().expect("a pattern has a layout of its own")
    }

    pub fn shape(&self) -> Shape {
        self.division.filing().shape()
    }

    /// Once no more positions than this are unseen, every level is kept.
    pub fn antipode_limit(&self) -> u64 {
        if self.division.whole().is_some() || self.level_bytes() <= SMALL_LEVEL_BYTES {
            return ANTIPODE_LIMIT;
        }
        let per_hole = if self.job.metric() == Metric::Stm { POSITIONS_PER_HOLE } else { MTM_POSITIONS_PER_HOLE };
        (self.job.positions() / per_hole).clamp(LEAST_ANTIPODE_LIMIT, ANTIPODE_LIMIT)
    }

    /// Whether these rounds have reached every position that can be reached.
    pub fn is_exhausted(&self, rounds: &[Tallies]) -> bool {
        self.unseen(rounds) == 0 || self.job.picture().is_some() && self.has_stalled(rounds)
    }

    fn has_stalled(&self, rounds: &[Tallies]) -> bool {
        matches!(self.balls(rounds)[..], [.., before, last] if last.positions <= before.positions)
    }

    fn schedule(&self, round: u32) -> &Schedule {
        &self.schedules[round as usize % 2]
    }

    /// The files of each of a round's units. Round 0 reads none of its sources: it holds the goal alone.
    pub fn unit_files(&self, round: u32) -> &[UnitFiles] {
        &self.schedule(round).units
    }

    pub fn files_of(&self, unit: Unit) -> &UnitFiles {
        &self.unit_files(unit.round)[unit.index as usize]
    }

    pub fn place_in_order(&self, unit: Unit) -> u32 {
        self.schedule(unit.round).places[unit.index as usize]
    }

    /// How many times a level is read from the store, where memory holds this many of its files beside the sources and
    /// the results of one unit. It plays the rule of the cache through a few rounds.
    pub fn reads_with_cache(&self, files: usize) -> f64 {
        let (mut cached, mut reads) = (BTreeSet::new(), 0);
        for round in 1..5 {
            let schedule = self.schedule(round);
            for (&index, place) in schedule.order.iter().zip(0..) {
                let due = |round: u32, file: FileId, from: u32| {
                    let places =
                        self.readers(round - 1, file).iter().map(|&index| self.place_in_order(Unit { round, index }));
                    places.filter(|&place| place >= from).min().map(|place| (round, place, file))
                };
                let UnitFiles { sources, targets, .. } = &schedule.units[index as usize];
                // The first two rounds only fill the cache.
                reads += sources.iter().filter(|&&file| !cached.remove(&(round, place, file)) && round > 2).count();
                cached.extend(sources.iter().filter_map(|&file| due(round, file, place + 1)));
                cached.extend(targets.iter().filter_map(|&file| due(round + 1, file, 0)));
                while cached.len() > files {
                    cached.pop_last();
                }
            }
        }
        reads as f64 / (self.level_files(0) + self.level_files(1)) as f64
    }

    /// As each of a round's units ends, in order: the files of the round before that are not yet freed, and the
    /// files of this round that are written.
    pub fn occupancy(&self, round: u32) -> Vec<(u64, u64)> {
        let schedule = self.schedule(round);
        let mut freed = vec![0; schedule.units.len()];
        schedule.readers.iter().filter_map(|readers| readers.last()).for_each(|&last| freed[last as usize] += 1);
        let (mut old, mut new) = (freed.iter().sum::<u64>(), 0);
        let end = |&index: &u32| {
            let (unit, freed) = (&schedule.units[index as usize], freed[index as usize]);
            new += unit.targets.len() as u64;
            old -= freed;
            (old + freed, new)
        };
        schedule.order.iter().map(end).collect()
    }

    /// The number of files in a round's level.
    pub fn level_files(&self, round: u32) -> u64 {
        self.schedule(round).files
    }

    /// The size of the larger of the two kinds of level, where packing saves nothing.
    pub fn level_bytes(&self) -> u64 {
        self.level_files(0).max(self.level_files(1)) * self.shape().file_bytes()
    }

    /// How a file meets the self-mirror cosets, if it does.
    pub fn diagonal(&self, file: FileId) -> Option<Diagonal> {
        self.layout().diagonal(&self.job, file)
    }

    /// A move that counts takes one round, or two where vertical moves are free.
    pub fn rounds_per_depth(&self) -> u32 {
        if self.job.metric() == Metric::Hmm { 2 } else { 1 }
    }

    /// The last round that the job may reach.
    pub fn last_round(&self) -> u32 {
        self.job.depth().unwrap_or(MAX_DEPTH) * self.rounds_per_depth()
    }

    /// The outcome of a unit that built these files, each with its size.
    pub fn outcome(unit: Unit, tally: LevelTally, files: &[(FileName, u64)], shape: &Shape) -> Outcome {
        let layout = if shape.packed_eighths == shape::MOST_PACKED_EIGHTHS { LAYOUT } else { LOOSE_LAYOUT };
        let stored = files.iter().map(|&(name, bytes)| Stored { name: name.to_string(), bytes }).collect();
        Outcome { unit, tallies: tally.into(), digest: digest(layout, files.iter().map(|(name, _)| name)), stored }
    }

    /// The positions that these rounds have not reached.
    pub fn unseen(&self, rounds: &[Tallies]) -> u64 {
        let seen = self.balls(rounds).last().map_or(0, |ball| ball.positions);
        self.job.positions().saturating_sub(seen)
    }

    /// The HMM tables that a multi-tile sweep has counted on its way: this board's, and that of the board turned
    /// on its side.
    pub fn hmm_counts(&self, rounds: &[Tallies]) -> Option<[DepthCounts; 2]> {
        let (layout, levels) = (self.division.whole()?, self.levels(rounds));
        let table = |family| shells(&layout.free_sliding_balls(&levels, family), false);
        (self.job.metric() == Metric::Mtm).then(|| [Layout::VERTICAL, Layout::HORIZONTAL].map(table))
    }

    fn finished(&self, rounds: &[Tallies]) -> impl Iterator<Item = LevelTally> {
        let levels = rounds.iter().map(LevelTally::from).zip(0..);
        levels.take_while(|(level, round)| level.files == self.level_files(*round)).map(|(level, _)| level)
    }

    /// The finished rounds that lie within the depth limit. A store may hold more.
    fn levels(&self, rounds: &[Tallies]) -> Vec<LevelTally> {
        self.finished(rounds).take(self.last_round() as usize + 1).collect()
    }

    fn balls(&self, rounds: &[Tallies]) -> Vec<Ball> {
        self.division.filing().balls(&self.levels(rounds))
    }

    fn objection(&self, outcome: &Outcome) -> Option<&'static str> {
        let Outcome { unit, tallies, stored, .. } = outcome;
        let Some(files) = self.unit_files(unit.round).get(unit.index as usize) else {
            return Some("the job has no such unit");
        };
        let names: Option<Vec<FileName>> = stored.iter().map(|file| FileName::parse(&file.name)).collect();
        let expected = files.targets.iter().map(|&file| (unit.round, file));
        let Some(names) = names.filter(|names| names.iter().map(|name| (name.round, name.file)).eq(expected)) else {
            return Some("it does not name the unit's files");
        };
        let Some(layout) = layout_of(outcome.digest, &names) else {
            return Some("its digest is not that of its files");
        };
        let filing = self.division.filing();
        let capacity = filing.file_members();
        let (most_members, most_bytes) = match (layout, self.division.whole()) {
            (LAYOUT | LOOSE_LAYOUT, _) | (_, None) => (capacity - 1, self.shape().file_bytes()),
            // On 2x2 a file of the former layout was written even when it had every position.
            (_, Some(whole)) => (capacity, former::Shape::new(whole).file_bytes()),
        };
        let (mut least, mut most) = ([0; 2], [0; 2]);
        for (name, file) in names.iter().zip(stored) {
            let (members, bytes) = match name.content {
                Content::Empty => (0..=0, 0..=0),
                Content::Full => (capacity..=capacity, 0..=0),
                Content::Written { .. } => (1..=most_members, 1..=most_bytes),
            };
            if !bytes.contains(&file.bytes) {
                return Some("no file of this job has that size");
            }
            let (family, copies) = (filing.family_of(name.file), filing.copies(name.file));
            least[family] += copies * members.start();
            most[family] += copies * members.end();
        }
        let tally = LevelTally::from(tallies);
        let lines: u64 = files.targets.iter().map(|&file| filing.line(file) as u64).sum();
        let fits = Tallies::from(tally) == *tallies
            && tally.files == names.len() as u64
            && (0..2).all(|family| (least[family]..=most[family]).contains(&tally.members[family]))
            && tally.overlap.max(tally.self_mirror) <= 2 * lines * capacity
            && tally.self_mirror_overlap <= tally.self_mirror;
        (!fits).then_some("its counts do not fit its files")
    }
}

/// It covers the files and the units, and not the bits within a file. Plan 2 differs from 1 only in pairing the files of
/// STM levels. The depth limit is left out: it changes no level, and so a greater one can continue a store.
pub fn fingerprint(job: &Job, pairs_files: bool) -> u64 {
    let plan = if pairs_files { 2 } else { 1 };
    XxHash3_64::oneshot(format!("sweep {plan} {}", job.with_depth(None)).as_bytes())
}

/// The layout that gives these files this digest.
fn layout_of(wanted: u64, names: &[FileName]) -> Option<u64> {
    [LAYOUT, LOOSE_LAYOUT, FORMER_LAYOUT].into_iter().find(|&layout| digest(layout, names.iter()) == wanted)
}

/// A hash of the files' contents, whichever attempt wrote them.
fn digest<'a>(layout: u64, names: impl Iterator<Item = &'a FileName>) -> u64 {
    let content = |name: &FileName| match name.content {
        Content::Empty => 0,
        Content::Full => 1,
        Content::Written { digest, .. } => digest,
    };
    XxHash3_64::oneshot_with_seed(layout, &names.map(content).flat_map(u64::to_le_bytes).collect::<Vec<u8>>())
}

impl Plan for SweepPlan {
    fn job(&self) -> &Job {
        &self.job
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(&self.job, self.division.whole().is_some_and(|layout| layout.pairing().is_some()))
    }

    fn earlier(&self, wanted: u64) -> Option<Arc<dyn Plan>> {
        (wanted == fingerprint(&self.job, false)).then(|| Arc::new(Self::matching(&self.job, Some(wanted))) as _)
    }

    fn units(&self, round: u32) -> u32 {
        self.unit_files(round).len() as u32
    }

    fn order(&self, round: u32) -> Vec<u32> {
        self.schedule(round).order.clone()
    }

    fn work(&self, unit: Unit) -> u64 {
        self.files_of(unit).targets.len() as u64
    }

    fn cosets(&self, unit: Unit) -> u64 {
        self.work(unit) * self.shape().blocks as u64
    }

    fn check(&self, outcome: &Outcome) -> Result<(), Impossible> {
        self.objection(outcome).map_or(Ok(()), |reason| Err(Impossible { unit: outcome.unit, reason: reason.into() }))
    }

    fn digests_compare(&self, outcomes: [&Outcome; 2]) -> bool {
        let [first, second] = outcomes.map(|Outcome { digest, stored, .. }| {
            layout_of(*digest, &stored.iter().filter_map(|file| FileName::parse(&file.name)).collect::<Vec<_>>())
        });
        first.zip(second).is_none_or(|(first, second)| first == second)
    }

    fn counts(&self, rounds: &[Tallies]) -> DepthCounts {
        shells(&self.balls(rounds), self.job.numbering().mirror().is_some())
    }

    /// A ball that stops growing short of every position ends the job too. For a whole puzzle, its total then shows a fault.
    fn has_round_after(&self, rounds: &[Tallies]) -> bool {
        rounds.len() as u32 <= self.last_round() && self.unseen(rounds) > 0 && !self.has_stalled(rounds)
    }

    fn round_costs(&self) -> &[f64] {
        self.round_costs.get_or_init(|| self.forecast().round_costs(self))
    }

    fn writes_files(&self) -> bool {
        true
    }

    fn coset_size(&self) -> Large {
        u64::from(self.shape().capacity).into()
    }

    fn depth_of(&self, round: u32) -> u32 {
        round.div_ceil(self.rounds_per_depth())
    }

    fn writer(&self, round: u32, file: FileId) -> Option<(Unit, usize)> {
        let (index, place) = (*self.schedule(round).builders.get(file as usize)?)?;
        Some((Unit { round, index }, place))
    }

    fn readers(&self, round: u32, file: FileId) -> &[u32] {
        self.schedule(round + 1).readers.get(file as usize).map_or(&[], Vec::as_slice)
    }

    fn sources(&self, unit: Unit) -> &[FileId] {
        if unit.round == 0 { &[] } else { &self.files_of(unit).sources }
    }

    fn output_bound(&self, unit: Unit, source_bytes: &dyn Fn(FileId) -> u64) -> u64 {
        let shape = self.shape();
        let bound = |reads: &Vec<FileId>| match (&self.division, reads.iter().map(|&file| source_bytes(file)).sum()) {
            // A pattern's block, even a full one, may spread over a whole file. The first two rounds add its goals.
            (Division::Pattern(_), bytes) if bytes > 0 || unit.round <= 1 => shape.file_bytes(),
            (_, bytes) => shape.file_bound(bytes),
        };
        self.files_of(unit).reads.iter().map(bound).sum()
    }

    fn first_kept_round(&self, rounds: &[Tallies]) -> Option<u32> {
        let balls = self.division.filing().balls(&self.finished(rounds).collect::<Vec<_>>());
        let least = self.job.positions().saturating_sub(self.antipode_limit());
        let depth = balls.iter().position(|ball| ball.positions >= least)?;
        Some(depth as u32 * self.rounds_per_depth())
    }
}
