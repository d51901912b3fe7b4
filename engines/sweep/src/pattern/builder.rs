//! The building of a pattern's files from their sources, on every thread.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use fifteen_machine::{Error, Kernel, Watch};
use fifteen_shared::{FileId, Metric};
use rayon::prelude::*;

use super::kernel::{Colourings, EMPTY, Kernels, Room, Source};
use super::lane::{LANES, Lane};
use super::layout::{Address, BLOCK_LANES, PatternLayout};
use super::link::Link;
use super::step::build_segment;
use crate::block::{Block, Form, Row};
use crate::plan::shape::ROW_BYTES;
use crate::plan::{Filing, LevelTally, Shape};
use crate::pool::PagePool;
use crate::segment::{Draft, LevelFile, Segment};
use crate::step::{Built, checksum};
use crate::target::Destination;

/// Less than this is built sooner than the other threads are woken.
const LEAST_SHARED_LANES: usize = 1 << 14;

/// The tables and kernels that every thread of a pattern's sweep shares.
pub struct PatternBuilder {
    pub(super) layout: Arc<PatternLayout>,
    pub shape: Shape,
    pub(super) kernels: Kernels,
    pub(super) colourings: Colourings,
    goals: Vec<Address>,
    /// It stands for the blocks that have every member.
    pub(super) full: Box<Room>,
}

/// A file to build, with everything that it is built from.
pub struct PatternTarget {
    pub(super) file: FileId,
    /// Those whose sources are not empty.
    pub(super) links: Vec<(Link, Arc<LevelFile>)>,
    pub(super) old: Option<Arc<LevelFile>>,
    /// The members that it has whatever its sources have.
    pub(super) goals: Vec<Address>,
}

impl PatternBuilder {
    pub fn new(layout: &Arc<PatternLayout>, kernel: Kernel) -> Self {
        Self {
            layout: layout.clone(),
            shape: layout.shape(),
            kernels: Kernels::new(kernel),
            colourings: Colourings::new(layout.free_places(), layout.colour),
            goals: layout.goals(),
            full: Room([LANES.full(layout.colour); BLOCK_LANES]).into(),
        }
    }

    /// The goals that a file gets whatever its sources have. Every other position of an STM level has a neighbour in the
    /// level before, so the old version of a file need not be added to it.
    fn goals_in(&self, file: FileId, round: u32) -> Vec<Address> {
        let is_added = round == 0 || self.layout.metric == Metric::Stm;
        self.goals.iter().copied().filter(|goal| is_added && goal.file == file).collect()
    }

    /// A file whose sources are all empty, unless it has no goal either.
    pub fn goal_target(&self, file: FileId, round: u32) -> Option<PatternTarget> {
        let goals = self.goals_in(file, round);
        (!goals.is_empty()).then_some(PatternTarget { file, links: Vec::new(), old: None, goals })
    }

    /// `source` gives a file of the round before.
    pub fn target(
        &self,
        file: FileId,
        round: u32,
        mut source: impl FnMut(FileId) -> Result<Arc<LevelFile>, Error>,
    ) -> Result<PatternTarget, Error> {
        let links = self.layout.links(file).map(|link| source(link.source).map(|source| (link, source)));
        let mut links: Vec<_> = links.collect::<Result<_, _>>()?;
        links.retain(|(_, source)| source.members() > 0);
        let old = self.layout.reads_old(file).then(|| source(file)).transpose()?;
        Ok(PatternTarget { file, links, old, goals: self.goals_in(file, round) })
    }

    pub(super) fn block<'a>(&'a self, file: &'a LevelFile, block: usize) -> &'a [Lane] {
        self.lanes(file.block(&self.shape, block))
    }

    #[inline(always)]
    fn lanes<'a>(&'a self, block: Block<'a>) -> &'a [Lane] {
        match block.form {
            Form::Empty => &EMPTY.0,
            Form::Full => &self.full.0,
            _ => cast_slice(block.bytes()),
        }
    }

    /// Builds some files together, on every thread; `None` stands for one that stays empty.
    pub fn build_files(
        &self,
        targets: &[Option<PatternTarget>],
        pool: &PagePool,
        destination: Destination,
        watch: &Watch,
    ) -> Result<(Vec<LevelFile>, LevelTally), Error> {
        let lanes = targets.iter().flatten().count() * self.layout.lanes();
        let build = |target: &Option<PatternTarget>| {
            let Some(target) = target else { return Ok((LevelFile::empty(&self.shape), LevelTally::default())) };
            if let Some(tally) = self.tally_if_full(target) {
                return Ok((LevelFile::full(&self.shape), tally));
            }
            let sources: Vec<Source> = target.links.iter().map(|(link, file)| self.source(link, file)).collect();
            let segment = |index| {
                watch.advance()?;
                let (segment, tally) = build_segment(self, target, &sources, index, pool)?;
                Ok((destination.prepare(segment, pool)?, tally))
            };
            let built: Result<(Vec<Segment>, Vec<LevelTally>), Error> =
                (0..self.shape.segments()).into_par_iter().with_max_len(1).map(segment).collect();
            built.map(|(segments, tallies)| (LevelFile::new(segments), tallies.into_iter().sum()))
        };
        let built: Result<(Vec<LevelFile>, Vec<LevelTally>), Error> = if lanes >= LEAST_SHARED_LANES {
            targets.par_iter().with_max_len(1).map(build).collect()
        } else {
            targets.iter().map(build).collect()
        };
        built.map(|(files, tallies)| (files, LevelTally { files: targets.len() as u64, ..tallies.into_iter().sum() }))
    }

    fn source<'a>(&'a self, link: &'a Link, file: &'a LevelFile) -> Source<'a> {
        let mut blocks = Vec::with_capacity(self.shape.blocks);
        file.blocks(&self.shape).for_each(|block| blocks.push(self.lanes(block)));
        Source::new(blocks, self.layout.block_shift(), &link.lanes)
    }

    /// The members of a file. A last block that is full says that it has more than there are.
    fn members(&self, file: &LevelFile) -> u64 {
        let is_padded = file.block(&self.shape, self.shape.blocks - 1).members == self.shape.capacity;
        file.members() - u64::from(is_padded) * (self.shape.file_capacity() - self.layout.file_members())
    }

    /// The tally of a file that is known to be full without a look at any block.
    fn tally_if_full(&self, target: &PatternTarget) -> Option<LevelTally> {
        let is_full = |file: &LevelFile| file.members() == self.shape.file_capacity();
        let sources = || target.links.iter().map(|(_, source)| &**source);
        let overlap = match target.old.as_deref() {
            Some(old) if self.layout.metric == Metric::Stm => (is_full(old) || sources().any(is_full)).then_some(0)?,
            // A move pairs the bits of two files one to one.
            Some(old) => is_full(old).then(|| sources().map(|source| self.members(source)).sum())?,
            None => sources().any(is_full).then_some(0)?,
        };
        let mut tally = LevelTally { overlap, ..LevelTally::default() };
        tally.members[self.layout.family_of(target.file)] =
            self.layout.copies(target.file) * self.layout.file_members();
        Some(tally)
    }

    /// A file of random members, none of whose blocks is empty or full, to time a machine with.
    pub fn sample(&self, seed: u64, pool: &PagePool) -> Result<LevelFile, Error> {
        let (mut random, rows) = (fastrand::Rng::with_seed(seed), self.shape.line_bytes / ROW_BYTES);
        let mut draw = |out: &mut [Row]| {
            let (words, full) = (cast_slice_mut::<Row, u64>(&mut out[..rows]), cast_slice::<Lane, u64>(&self.full.0));
            words.iter_mut().zip(full).for_each(|(word, full)| *word = random.u64(..) & random.u64(..) & full);
            Built { members: self.kernels.count(words) as u32, rows, checksum: checksum(cast_slice(words)) }
        };
        let segment = |segment| {
            let mut draft = Draft::new(&self.shape, segment, pool)?;
            self.shape.blocks_of(segment).for_each(|_| draft.push(&mut draw));
            Ok(draft.finish())
        };
        (0..self.shape.segments()).map(segment).collect::<Result<_, _>>().map(LevelFile::new)
    }
}
