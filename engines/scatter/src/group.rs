//! Solving a group: the batches of a unit that share the head tiles' cells.

use fifteen_machine::{Error, Watch};
use fifteen_shared::{Cell, MAX_DEPTH};

use super::Scatter;
use super::bitmap::Bitmap;
use super::lanes::Lanes;
use super::mark::{Chunks, Conveyor};
use super::roles::Roles;
use super::runs::Runs;
use super::stages::Stages;
use super::table::{Head, Tail};
use super::weights::Placed;

/// From this many entries in a step, counting the whole bitmap afterwards is cheaper than testing each bit.
const RECOUNT_ENTRIES: u64 = 16_000;

/// About a millisecond's work.
const CHUNKS_PER_ADVANCE: u32 = 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Group {
    pub blank: Cell,
    pub head: Head,
    /// The cells that the unit gives its tokens.
    pub unit: Placed,
    /// The unit's weight, if all its cosets have the same.
    pub weight: Option<u8>,
}

impl Group {
    pub fn tails(&self, roles: &Roles) -> Vec<Tail> {
        Tail::all(roles, &roles.tail, self.blank, self.head.taken, |tile| self.unit.cell_of(tile))
    }
}

/// The (positions, reduced) counts at each depth.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sums(pub Vec<(u64, u64)>);

impl Sums {
    #[inline(always)]
    pub fn add(&mut self, depth: u32, positions: u64, reduced: u64) {
        let depth = depth.min(MAX_DEPTH) as usize;
        if self.0.len() <= depth {
            self.0.resize(depth + 1, (0, 0));
        }
        self.0[depth] = (self.0[depth].0 + positions, self.0[depth].1 + reduced);
    }

    pub fn merged(mut self, other: Self) -> Self {
        for (depth, (positions, reduced)) in (0..).zip(other.0) {
            self.add(depth, positions, reduced);
        }
        self
    }
}

/// One thread's working memory.
pub(super) struct Workbench {
    pub runs: Runs,
    pub bitmap: Bitmap,
    pub chunks: Box<Chunks>,
    chunks_marked: u32,
}

impl Workbench {
    pub fn new(roles: &Roles) -> Result<Self, Error> {
        Ok(Self { runs: Runs::default(), bitmap: Bitmap::new(roles)?, chunks: Chunks::new(), chunks_marked: 0 })
    }
}

/// A batch with something to mark, whose runs are in the workbench.
pub(super) struct Batch<'a> {
    pub group: &'a Group,
    pub tail: Tail,
    pub weight: Option<u8>,
    pub stages: &'a Stages,
}

impl Scatter {
    /// Lists each batch's runs in turn, and calls `visit` if it has any that count.
    pub(super) fn for_each_batch(
        &self,
        group: &Group,
        workbench: &mut Workbench,
        mut visit: impl FnMut(&Batch, &mut Workbench) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (content, stages) = (self.content(), self.stages(group.blank));
        if !workbench.runs.enter_group(content, &self.layers, stages, &group.head) {
            return Ok(());
        }
        for tail in group.tails(&self.roles) {
            let weight = group
                .weight
                .or_else(|| Placed::batch(&self.roles, group.blank, &group.head, &tail).weight(self.job().numbering()));
            if weight != Some(0) {
                workbench.runs.enter_batch(content, &tail);
                if !workbench.runs.steps.is_empty() {
                    visit(&Batch { group, tail, weight, stages }, workbench)?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn solve_batch(
        &self,
        lanes: impl Lanes,
        batch: &Batch,
        workbench: &mut Workbench,
        sums: &mut Sums,
        watch: &Watch,
    ) -> Result<(), Error> {
        let Batch { group, tail, weight, stages } = batch;
        let shares = match weight {
            Some(_) => Vec::new(),
            None => {
                Placed::batch(&self.roles, group.blank, &group.head, tail).shares(&self.roles, self.job().numbering())
            }
        };
        let slot_of = self.roles.slots(tail.taken);
        let mut conveyor =
            Conveyor::new(lanes, self.content(), &stages.words, &workbench.runs, slot_of, &mut workbench.chunks);
        let mut marker = workbench.bitmap.marker();
        let (mut positions, mut reduced) = (0, 0);
        for (later_steps, step) in (0..workbench.runs.steps.len()).rev().zip(&workbench.runs.steps) {
            // The pass that clears the bitmap can count it at little cost.
            let clears = later_steps == 0 && marker.is_wiped_after(step.entries);
            let recount = clears || weight.is_none() || step.entries >= RECOUNT_ENTRIES;
            let (mut fresh, mut ended) = (0, false);
            while !ended {
                let new;
                (new, ended) = if recount {
                    conveyor.mark_chunk::<false>(&mut marker)
                } else {
                    conveyor.mark_chunk::<true>(&mut marker)
                };
                fresh += new;
                workbench.chunks_marked = (workbench.chunks_marked + 1) % CHUNKS_PER_ADVANCE;
                if workbench.chunks_marked == 0 {
                    watch.advance()?;
                }
            }
            let before = (positions, reduced);
            if let Some(weight) = *weight {
                reduced = match (clears, recount) {
                    (true, _) => marker.take_count(),
                    (false, true) => marker.count(),
                    (false, false) => reduced + fresh,
                };
                positions = u64::from(weight) * reduced;
            } else {
                (positions, reduced) = (0, 0);
                for share in &shares {
                    let (words, mask) = share.words();
                    let count = marker.count_in(words, mask);
                    (positions, reduced) = (positions + u64::from(share.weight) * count, reduced + count);
                }
            }
            sums.add(step.depth, positions - before.0, reduced - before.1);
        }
        marker.clear();
        Ok(())
    }
}
