//! The building of one file of a level from its sources, a segment at a time.

use std::sync::Arc;

use fifteen_machine::{Error, Watch};
use fifteen_shared::{FileId, FileName, Metric, Plan};
use rayon::prelude::*;

use super::block::{Bit, Block, Form, Matrix, Row};
use super::block_ops::BlockOps;
use super::pool::PagePool;
use super::segment::{Draft, LevelFile, Segment};
use super::step::{Built, Edge, Inputs, Stepper};
use crate::plan::shape::ROW_BYTES;
use crate::plan::{Address, Diagonal, Layout, LevelTally, Link, SweepPlan};
use crate::segment::damaged;

/// Enough tasks to keep the threads busy to the end of a unit.
const TASKS_PER_THREAD: usize = 8;
const MOST_ABREAST: usize = 9;

/// Less than this is built sooner than the other threads are woken.
const LEAST_SHARED_BYTES: u64 = 64 << 10;

/// Where the files that are built go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// They are in memory alone, so they give up the pages that they hardly use.
    MemoryOnly,
    /// They are written, and may stay in memory too.
    Cached,
    Written,
    Compressed,
}

impl Destination {
    /// A segment that has just been built, in the form that suits.
    pub fn prepare(self, segment: Segment, pool: &PagePool) -> Result<Segment, Error> {
        match self {
            Self::MemoryOnly | Self::Cached => segment.compact(pool),
            Self::Written => Ok(segment),
            Self::Compressed => segment.compressed(pool),
        }
    }
}

/// Builds some files together, on every thread; `None` stands for one that stays empty.
pub fn build_files(
    targets: &[Option<Target>],
    ops: &BlockOps,
    pool: &PagePool,
    destination: Destination,
    watch: &Watch,
) -> Result<(Vec<LevelFile>, LevelTally), Error> {
    let mut files: Vec<LevelFile> = targets.iter().map(|_| LevelFile::empty(&ops.shape)).collect();
    let mut pieces: Vec<Vec<(&Target, &mut Segment)>> = (0..ops.shape.segments()).map(|_| Vec::new()).collect();
    for (file, target) in files.iter_mut().zip(targets).filter_map(|(file, target)| Some((file, target.as_ref()?))) {
        let slots = pieces.iter_mut().zip(&mut file.segments).enumerate();
        let reached = slots.filter(|&(index, _)| target.reached[ops.shape.blocks_of(index)].contains(&true));
        reached.for_each(|(_, (like, slot))| like.push((target, slot)));
    }
    // Like blocks of a unit's files share sources, so a thread builds several files abreast.
    let abreast =
        (pieces.len() * targets.len() / (TASKS_PER_THREAD * rayon::current_num_threads())).clamp(1, MOST_ABREAST);
    let tasks =
        pieces.iter_mut().enumerate().flat_map(|(index, like)| like.chunks_mut(abreast).map(move |it| (index, it)));
    let build = |(index, pieces): (usize, &mut [(&Target, &mut Segment)])| {
        watch.advance()?;
        let targets: Vec<&Target> = pieces.iter().map(|(target, _)| *target).collect();
        let (segments, tally) = build_segments(&targets, index, pool)?;
        for ((_, slot), segment) in pieces.iter_mut().zip(segments) {
            **slot = destination.prepare(segment, pool)?;
        }
        Ok(tally)
    };
    let tally: Result<LevelTally, Error> =
        if targets.iter().flatten().map(Target::source_bytes).sum::<u64>() < LEAST_SHARED_BYTES {
            tasks.map(build).sum()
        } else {
            tasks.collect::<Vec<_>>().into_par_iter().with_max_len(1).map(build).sum()
        };
    Ok((files, LevelTally { files: targets.len() as u64, ..tally? }))
}

/// The same segment of each target, block by block.
fn build_segments(targets: &[&Target], segment: usize, pool: &PagePool) -> Result<(Vec<Segment>, LevelTally), Error> {
    let (shape, mut stepper) = (&targets[0].ops.shape, Stepper::new(targets[0].ops));
    let mut drafts = targets.iter().map(|_| Draft::new(shape, segment, pool)).collect::<Result<Vec<_>, _>>()?;
    let (mut tally, mut sifted) = (LevelTally::default(), None);
    let mut inputs = Inputs { old: Block::EMPTY, edges: Vec::new() };
    let mut next = inputs.clone();
    let blocks = shape.blocks_of(segment);
    let mut order = Vec::new();
    for (target, reached) in targets.iter().map(|target| &target.reached[blocks.clone()]).enumerate() {
        order.extend(
            blocks.clone().zip(reached).filter(|(_, is_reached)| **is_reached).map(|(block, _)| (block, target)),
        );
    }
    order.sort();
    order.first().inspect(|&&(block, target)| targets[target].gather(block, &mut next));
    for (place, &(block, target)) in order.iter().enumerate() {
        std::mem::swap(&mut inputs, &mut next);
        if let Some(&(block, target)) = order.get(place + 1) {
            targets[target].gather(block, &mut next);
            stepper.look_ahead(&next);
        }
        order.get(place + 2).inspect(|&&(block, target)| targets[target].prefetch_entries(block));
        drafts[target].skip_to(block);
        drafts[target].push(|out| {
            let (built, share) = targets[target].build(block, &inputs, &mut stepper, &mut sifted, out);
            tally += share;
            built
        });
        targets[target].check_sources(block)?;
    }
    stepper.finish();
    Ok((drafts.into_iter().map(Draft::finish).collect(), tally))
}

/// A file to build, with everything that it is built from.
pub struct Target<'a> {
    layout: &'a Layout,
    ops: &'a BlockOps,
    family: usize,
    /// How many of the level's files it stands for.
    copies: u64,
    links: Vec<(Link, Arc<LevelFile>)>,
    old: Option<Arc<LevelFile>>,
    /// For each block, whether any of its sources has a member. In a thin level few do.
    reached: Vec<bool>,
    /// The sources that this target checks, each with its place in `links`, or `None` for the old version.
    checked: Vec<(FileName, Option<usize>)>,
    goal: Option<Address>,
    diagonal: Option<Diagonal>,
    /// Whether the self-mirror positions are counted in the new level, as in STM, or from the old one.
    counts_new_level: bool,
}

impl<'a> Target<'a> {
    /// A file with no sources.
    fn bare(plan: &'a SweepPlan, ops: &'a BlockOps, file: FileId) -> Self {
        let (layout, diagonal) = (plan.layout(), plan.diagonal(file));
        let counts_new_level = plan.job().metric() == Metric::Stm;
        Self {
            layout,
            ops,
            family: layout.family_of(file),
            copies: layout.copies(file),
            links: Vec::new(),
            old: None,
            reached: vec![false; ops.shape.blocks],
            checked: Vec::new(),
            goal: None,
            diagonal,
            counts_new_level,
        }
    }

    /// A file of round 0, whose one member is the goal.
    pub fn of_goal(plan: &'a SweepPlan, ops: &'a BlockOps, goal: Address) -> Self {
        let mut target = Self { goal: Some(goal), ..Self::bare(plan, ops, goal.file) };
        target.reached[goal.block] = true;
        target
    }

    /// `source` gives a file of the round before.
    pub fn new(
        plan: &'a SweepPlan,
        ops: &'a BlockOps,
        file: FileId,
        mut source: impl FnMut(FileId) -> Result<Arc<LevelFile>, Error>,
    ) -> Result<Self, Error> {
        let links = plan.layout().links(file).into_iter().map(|link| source(link.source).map(|source| (link, source)));
        let links = links.collect::<Result<_, _>>()?;
        let old = plan.layout().counts_overlap(file).then(|| source(file)).transpose()?;
        let mut target = Self { links, old, ..Self::bare(plan, ops, file) };
        for (link, source) in &target.links {
            source
                .for_each_occupied(&ops.shape, |block| target.reached[plan.layout().target_block(link, block)] = true);
        }
        Ok(target)
    }

    fn source_bytes(&self) -> u64 {
        let segments = self.links.iter().flat_map(|(_, source)| &source.segments);
        segments.map(|segment| u64::from(segment.summary.rows)).sum::<u64>() * ROW_BYTES as u64
    }

    /// Has each block of a source checked just after its use, while it is still in the processor's cache. A link
    /// takes the target's blocks to the source's one to one, so every block that has members is reached.
    pub fn check_after_use(&mut self, source: FileName) {
        self.checked.push((source, self.links.iter().position(|(link, _)| link.source == source.file)));
    }

    fn check_sources(&self, block: usize) -> Result<(), Error> {
        let is_intact = |link: Option<usize>| match link.map(|link| &self.links[link]) {
            Some((link, source)) => source.has_intact_block(&self.ops.shape, self.layout.source_block(link, block)),
            None => self.old.as_ref().is_none_or(|old| old.has_intact_block(&self.ops.shape, block)),
        };
        let spoilt = self.checked.iter().find(|(_, link)| !is_intact(*link));
        spoilt.map_or(Ok(()), |(name, _)| Err(damaged(name, "a checksum is wrong")))
    }

    /// Builds one block from its inputs, and gives its share of the tally.
    fn build(
        &self,
        block: usize,
        inputs: &Inputs,
        stepper: &mut Stepper,
        sifted: &mut Option<Box<Matrix>>,
        out: &mut [Row],
    ) -> (Built, LevelTally) {
        let shape = &self.ops.shape;
        let (built, overlap) = match self.goal {
            Some(goal) if goal.block == block => (stepper.seed(|matrix| matrix.set(Bit::at(shape, goal.spot)), out), 0),
            _ if inputs.edges.is_empty() => (Built::default(), 0),
            _ => stepper.step(inputs, out),
        };
        let mut tally = LevelTally { overlap, ..LevelTally::default() };
        tally.members[self.family] = self.copies * u64::from(built.members);
        if let Some(diagonal) = &self.diagonal {
            let counted =
                if self.counts_new_level { Block::at(shape, built.members, built.rows, out) } else { inputs.old };
            tally += self.count_self_mirror(diagonal, block, counted, sifted, stepper);
        }
        (built, tally)
    }

    fn edge<'s>(&'s self, (link, source): &'s (Link, Arc<LevelFile>), block: usize) -> Option<Edge<'s>> {
        let source = source.block(&self.ops.shape, self.layout.source_block(link, block));
        (source.form != Form::Empty).then(|| Edge {
            source,
            crossing: self.layout.crossing(link, block),
            weight: self.layout.weight(link, block),
        })
    }

    fn prefetch_entries(&self, block: usize) {
        let shape = &self.ops.shape;
        self.old.iter().for_each(|old| old.prefetch_entry(shape, block));
        self.links
            .iter()
            .for_each(|(link, source)| source.prefetch_entry(shape, self.layout.source_block(link, block)));
    }

    fn gather<'s>(&'s self, block: usize, inputs: &mut Inputs<'s>) {
        inputs.old = self.old.as_ref().map_or(Block::EMPTY, |old| old.block(&self.ops.shape, block));
        inputs.edges.clear();
        inputs.edges.extend(self.links.iter().filter_map(|link| self.edge(link, block)));
    }

    /// The reduced column's share of a block. Few blocks have one, so this is kept apart from the kernels.
    fn count_self_mirror(
        &self,
        diagonal: &Diagonal,
        block: usize,
        counted: Block,
        sifted: &mut Option<Box<Matrix>>,
        stepper: &mut Stepper,
    ) -> LevelTally {
        let mut tally = LevelTally::default();
        if counted.form == Form::Empty {
            return tally;
        }
        let Some(sieve) = self.layout.self_mirror_sieve(diagonal, block) else { return tally };
        let (shape, matrix) = (&self.ops.shape, sifted.get_or_insert_with(Matrix::empty));
        let mut members = 0;
        if counted.form == Form::Members {
            counted.for_each_listed(shape, self.ops.shuffles.in_place(), |bit| {
                if sieve.has(bit.spot(shape)) {
                    if members == 0 {
                        matrix.bytes_mut(shape).fill(0);
                    }
                    matrix.set(bit);
                    members += 1;
                }
            });
        } else {
            self.ops.expand(counted, matrix);
            members = sieve.sift(matrix.bytes_mut(shape));
        }
        tally.self_mirror = self.copies * u64::from(members);
        if !self.counts_new_level && members > 0 {
            let edge = self.edge(&self.links[diagonal.offset], block);
            tally.self_mirror_overlap =
                edge.map_or(0, |edge| stepper.overlap(matrix, members, &Edge { weight: 1, ..edge }));
        }
        tally
    }
}
