//! What a sweep's units add up, and the depth table that follows from it.

use std::iter::Sum;
use std::ops::AddAssign;

use fifteen_shared::{DepthCounts, Metric, Tallies};

use super::Layout;

/// Sums over the files that a unit, or a whole round, builds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LevelTally {
    /// The files built, which tells a finished round from one in progress.
    pub files: u64,
    /// The set bits of each family. Here and below, a file that stands for its image too counts twice.
    pub members: [u64; 2],
    /// MTM: the positions that had both of their classes in the level before.
    pub overlap: u64,
    /// The positions in self-mirror cosets that are in this level (STM), or whose horizontal class was in the level
    /// before (MTM).
    pub self_mirror: u64,
    /// MTM: the part of `overlap` that is in self-mirror cosets.
    pub self_mirror_overlap: u64,
}

impl From<LevelTally> for Tallies {
    fn from(tally: LevelTally) -> Self {
        let LevelTally { files, members: [first, second], overlap, self_mirror, self_mirror_overlap } = tally;
        vec![files, first, second, overlap, self_mirror, self_mirror_overlap].into()
    }
}

impl From<&Tallies> for LevelTally {
    fn from(tallies: &Tallies) -> Self {
        let [files, first, second, overlap, self_mirror, self_mirror_overlap] =
            std::array::from_fn(|at| tallies.at(at));
        Self { files, members: [first, second], overlap, self_mirror, self_mirror_overlap }
    }
}

impl AddAssign for LevelTally {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.members = [0, 1].map(|family| self.members[family] + other.members[family]);
        self.overlap += other.overlap;
        self.self_mirror += other.self_mirror;
        self.self_mirror_overlap += other.self_mirror_overlap;
    }
}

impl Sum for LevelTally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |mut sum, tally| {
            sum += tally;
            sum
        })
    }
}

/// The positions within some depth, and those of them that are in self-mirror cosets.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ball {
    pub positions: u64,
    pub self_mirror: u64,
}

impl Layout {
    /// The ball of each depth that these finished rounds reach.
    pub(super) fn balls(&self, levels: &[LevelTally]) -> Vec<Ball> {
        let Some(first) = levels.first() else { return Vec::new() };
        let later = levels.iter().zip(&levels[1..]);
        match self.metric {
            // A level holds one parity of the blank, so a ball is two levels.
            Metric::Stm => std::iter::once((&LevelTally::default(), first))
                .chain(later)
                .map(|(before, level)| Ball {
                    positions: before.members[0] + level.members[0],
                    self_mirror: before.self_mirror + level.self_mirror,
                })
                .collect(),
            // A position is within one more move when either of its classes has been reached.
            Metric::Mtm => std::iter::once(Ball { positions: 1, self_mirror: 1 })
                .chain(later.map(|(before, level)| {
                    let reached = self.covered(before, Self::HORIZONTAL) + self.covered(before, Self::VERTICAL);
                    Ball {
                        positions: reached.saturating_sub(level.overlap),
                        self_mirror: (2 * level.self_mirror).saturating_sub(level.self_mirror_overlap),
                    }
                }))
                .collect(),
            Metric::Hmm => self.free_sliding_balls(levels, Self::VERTICAL),
        }
    }

    /// The balls when moves along `family`'s lines are free. Each counted move then takes two rounds.
    pub(super) fn free_sliding_balls(&self, levels: &[LevelTally], family: usize) -> Vec<Ball> {
        let ball = |level| Ball { positions: self.covered(level, family), self_mirror: 0 };
        let mut balls: Vec<Ball> = levels.iter().step_by(2).map(ball).collect();
        // A level that is full stays full.
        let last = levels.last().map(ball).filter(|last| last.positions == self.puzzle.board().positions());
        balls.extend(last);
        balls
    }

    /// The positions whose class of one family is in a level.
    fn covered(&self, level: &LevelTally, family: usize) -> u64 {
        let family = if self.folding.is_some() { Self::HORIZONTAL } else { family };
        self.families[family].line as u64 * level.members[family]
    }
}

/// The positions that each ball adds to the one before.
pub(super) fn shells(balls: &[Ball], mirrored: bool) -> DepthCounts {
    let before = std::iter::once(Ball::default()).chain(balls.iter().copied());
    DepthCounts::from_pairs(balls.iter().zip(before).map(|(ball, before)| {
        let positions = ball.positions.saturating_sub(before.positions);
        let self_mirror = ball.self_mirror.saturating_sub(before.self_mirror);
        (positions, if mirrored { (positions + self_mirror) / 2 } else { positions })
    }))
}
