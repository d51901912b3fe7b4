//! The tables that solve a part's members together, from the smallest to the largest.

use fifteen_machine::{Error, Resources};
use fifteen_shared::FixedSet;

use super::ends::{Ends, EndsPlan};
use super::split::{LOOSE, Split};
use crate::checker::Checker;
use crate::demand::Demand;
use crate::distances::Distances;
use crate::greatest::Greatest;
use crate::ladder::{Ladder, Rung};

/// The key tiles in the smallest table of distances.
pub(super) const FEWEST_TILES: usize = 5;

/// The smaller rungs: key tiles in the table of distances, and the most states in the table of ends.
const SMALL_RUNGS: [(usize, u64); 2] = [(FEWEST_TILES, 100_000), (FEWEST_TILES + 1, 3_000_000)];
/// The top rung has every key tile, and the first of these tables of ends that fits the memory.
const TOP_STATES: [u64; 2] = [50_000_000, 20_000_000];

pub(super) struct WordTables {
    /// The key tiles' own distance, which prunes the words.
    pub guide: Greatest,
    at_goal: Ends,
    far: Ends,
}

impl WordTables {
    /// The ends that leave the least of a path of this many steps to the words.
    pub fn ends_for(&self, steps: u8) -> &Ends {
        if self.far.distance() <= steps { &self.far } else { &self.at_goal }
    }
}

pub(super) struct WordRung {
    distances: Distances,
    ends: EndsPlan,
}

impl Rung for WordRung {
    type Tables = WordTables;

    fn demands(&self) -> Vec<Demand> {
        vec![self.ends.demand(), self.distances.demand()]
    }

    fn load(&self, checker: &Checker) -> Result<WordTables, Error> {
        let graph = &self.ends.graph;
        let far = self.ends.load(checker)?;
        Ok(WordTables {
            guide: Greatest::directly(graph, &self.distances, checker)?,
            at_goal: Ends::at_goal(graph, checker)?,
            far,
        })
    }
}

impl WordRung {
    pub fn of(split: &Split, tiles: usize, most_states: u64) -> Self {
        Self { distances: first_distances(split, tiles), ends: EndsPlan { graph: split.graph.clone(), most_states } }
    }

    /// The rungs that fit in `share` of the memory; the lowest, if none does. A board with fewer than eight tiles has
    /// no rung, since an end lists eight.
    pub fn all(split: &Split, resources: &Resources, share: f64) -> Vec<Self> {
        if split.loose().len() < LOOSE {
            return Vec::new();
        }
        let fits = |rung: &Self| Ladder::fits(rung, resources, share);
        let mut small = SMALL_RUNGS.into_iter().map(|(tiles, states)| Self::of(split, tiles, states));
        let top = TOP_STATES.into_iter().map(|states| Self::of(split, split.key.len(), states)).find(fits);
        small.next().into_iter().chain(small.filter(fits)).chain(top).collect()
    }
}

/// The distances of the first `tiles` key tiles.
pub(super) fn first_distances(split: &Split, tiles: usize) -> Distances {
    let tiles: Vec<_> = FixedSet::of(&split.key[..tiles.min(split.key.len())]).tokens().collect();
    Distances::new(split.graph.puzzle, split.graph.metric, &tiles)
}
