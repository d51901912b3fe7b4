//! Drawing a uniform sample of ranks among the positions that have been counted.

use std::collections::{BTreeSet, btree_set};
use std::iter::{self, Peekable};

/// The number of positions that each unit has at a depth, by its index.
pub struct Census(pub(super) Vec<u64>);

impl Census {
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

/// A unit's index, and the ranks that are wanted among its own positions.
pub type UnitRanks = (u32, Vec<u64>);

/// The ranks run through one census after another, so a sample may span several depths.
pub struct Draw {
    random: fastrand::Rng,
    ranks: Peekable<btree_set::IntoIter<u64>>,
    /// The rank of the next census's first position.
    start: u64,
}

impl Draw {
    /// Draws `size` different ranks below `total`, or all if there are no more.
    pub fn new(total: u64, size: u64, seed: u64) -> Self {
        let (mut random, mut ranks) = (fastrand::Rng::with_seed(seed), BTreeSet::new());
        // Floyd's method: each subset is as likely as any other.
        for last in total.saturating_sub(size)..total {
            if !ranks.insert(random.u64(..=last)) {
                ranks.insert(last);
            }
        }
        Self { random, ranks: ranks.into_iter().peekable(), start: 0 }
    }

    /// The ranks that fall in the next census, for each unit that has any.
    pub fn ranks_in(&mut self, census: &Census) -> Vec<UnitRanks> {
        let mut units = Vec::new();
        for (unit, count) in (0..).zip(&census.0) {
            let (start, end) = (self.start, self.start + count);
            let own: Vec<u64> = iter::from_fn(|| Some(self.ranks.next_if(|&rank| rank < end)? - start)).collect();
            units.extend((!own.is_empty()).then_some((unit, own)));
            self.start = end;
        }
        units
    }

    /// Puts the positions that were picked in a random order.
    pub fn shuffle<T>(mut self, sample: &mut [T]) {
        self.random.shuffle(sample);
    }
}
