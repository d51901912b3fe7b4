//! The building of a pattern's files from their sources, a block at a time.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use fifteen_machine::prefetch::prefetch_for_later;
use fifteen_machine::{Error, Kernel, Watch};
use fifteen_shared::{FileId, Metric};
use rayon::prelude::*;

use super::kernel::{Colourings, Kernels, Stretch};
use super::lane::{LANES, Lane};
use super::layout::{Address, BLOCK_LANES, PatternLayout};
use super::link::{Link, PlaceMap};
use crate::block::Row;
use crate::plan::shape::ROW_BYTES;
use crate::plan::{Filing, LevelTally, Shape};
use crate::pool::PagePool;
use crate::segment::{Draft, LevelFile, Segment};
use crate::step::{Built, checksum};
use crate::target::Destination;

/// Less than this is built sooner than the other threads are woken.
const LEAST_SHARED_LANES: usize = 1 << 14;

const CACHE_LINE_LANES: usize = 4;

/// Room for a block.
#[repr(C, align(64))]
struct Room([Lane; BLOCK_LANES]);

impl Room {
    fn is(&self, lanes: &[Lane]) -> bool {
        std::ptr::eq(lanes, &self.0[..])
    }
}

/// The tables and kernels that every thread of a pattern's sweep shares.
pub struct PatternBuilder {
    pub(super) layout: Arc<PatternLayout>,
    pub shape: Shape,
    kernels: Kernels,
    pub(super) colourings: Colourings,
    goals: Vec<Address>,
    /// These stand for the blocks that are not stored.
    empty: Box<Room>,
    full: Box<Room>,
}

/// A file to build, with everything that it is built from.
pub struct PatternTarget {
    file: FileId,
    /// Those whose sources are not empty.
    links: Vec<(Link, Arc<LevelFile>)>,
    old: Option<Arc<LevelFile>>,
    goals: Vec<Address>,
}

/// The lanes of each of a file's blocks.
type Blocks<'a> = Vec<&'a [Lane]>;

/// What one thread has while it builds a segment.
struct Work<'a> {
    target: &'a PatternTarget,
    sources: &'a [Blocks<'a>],
    /// For each link, the sheet that was last crossed, and what that gave.
    crossings: Vec<Option<(usize, (usize, PlaceMap))>>,
    moved: Room,
    tally: LevelTally,
}

impl PatternBuilder {
    pub fn new(layout: &Arc<PatternLayout>, kernel: Kernel) -> Self {
        Self {
            layout: layout.clone(),
            shape: layout.shape(),
            kernels: Kernels::new(kernel),
            colourings: Colourings::new(layout.free_places(), layout.colour),
            goals: layout.goals(),
            empty: Room([Lane::default(); BLOCK_LANES]).into(),
            full: Room([LANES.full(layout.colour); BLOCK_LANES]).into(),
        }
    }

    /// A file of round 0, unless it has no goal.
    pub fn goal_target(&self, file: FileId) -> Option<PatternTarget> {
        let goals: Vec<Address> = self.goals.iter().copied().filter(|goal| goal.file == file).collect();
        (!goals.is_empty()).then_some(PatternTarget { file, links: Vec::new(), old: None, goals })
    }

    /// `source` gives a file of the round before.
    pub fn target(
        &self,
        file: FileId,
        mut source: impl FnMut(FileId) -> Result<Arc<LevelFile>, Error>,
    ) -> Result<PatternTarget, Error> {
        let links = self.layout.links(file).map(|link| source(link.source).map(|source| (link, source)));
        let mut links: Vec<_> = links.collect::<Result<_, _>>()?;
        links.retain(|(_, source)| source.members() > 0);
        let old = self.layout.reads_old(file).then(|| source(file)).transpose()?;
        Ok(PatternTarget { file, links, old, goals: Vec::new() })
    }

    pub(super) fn block<'a>(&'a self, file: &'a LevelFile, block: usize) -> &'a [Lane] {
        match file.block(&self.shape, block) {
            block if block.members == 0 => &self.empty.0,
            block if block.members == self.shape.capacity => &self.full.0,
            block => cast_slice(block.bytes()),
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
            let blocks = |file| (0..self.shape.blocks).map(|block| self.block(file, block)).collect();
            let sources: Vec<Blocks> = target.links.iter().map(|(_, source)| blocks(source)).collect();
            let segment = |index| {
                watch.advance()?;
                let (segment, tally) = self.build_segment(target, &sources, index, pool)?;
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

    fn build_segment(
        &self,
        target: &PatternTarget,
        sources: &[Blocks],
        segment: usize,
        pool: &PagePool,
    ) -> Result<(Segment, LevelTally), Error> {
        let (crossings, moved) = (vec![None; sources.len()], Room(self.empty.0));
        let mut work = Work { target, sources, crossings, moved, tally: LevelTally::default() };
        let mut draft = Draft::new(&self.shape, segment, pool)?;
        let (lanes, block_lanes) = (self.layout.lanes(), self.layout.block_lanes());
        let sizes = Sizes { lanes, block_lanes, width: self.layout.width(), sheet_strips: self.layout.sheet_strips() };
        let mut members = 0;
        for block in self.shape.blocks_of(segment) {
            draft.push(|out| {
                let (built, own) = self.build_block(&mut work, &sizes, block, out);
                members += own;
                built
            });
        }
        work.tally.members[self.layout.family_of(target.file)] = self.layout.copies(target.file) * members;
        Ok((draft.finish(), work.tally))
    }

    /// Builds a block at the start of `out`. Also returns its true number of members.
    fn build_block(&self, work: &mut Work, sizes: &Sizes, block: usize, out: &mut [Row]) -> (Built, u64) {
        let (target, first) = (work.target, block * sizes.block_lanes);
        let lanes = sizes.block_lanes.min(sizes.lanes - first);
        let most = lanes as u64 * u64::from(self.shape.capacity / sizes.block_lanes as u32);
        let full = (Built { members: self.shape.capacity, ..Built::default() }, most);
        let old = target.old.as_ref().map(|old| self.block(old, block)).filter(|old| !self.empty.is(old));
        let (kept, counted) = if self.layout.metric == Metric::Stm { (old, None) } else { (None, old) };
        // In MTM the old block is first needed after a whole gather, which hides its way from memory.
        counted
            .iter()
            .flat_map(|old| old.iter().step_by(CACHE_LINE_LANES))
            .for_each(|lane| prefetch_for_later(lane.as_ptr().addr()));
        if kept.is_some_and(|kept| self.full.is(kept)) {
            return full;
        }
        let rows = self.shape.line_bytes / ROW_BYTES;
        let (sum, padding) = cast_slice_mut::<Row, Lane>(&mut out[..rows]).split_at_mut(lanes);
        sum.copy_from_slice(&kept.unwrap_or(&self.empty.0)[..lanes]);
        padding.fill(Lane::default());
        for (index, (link, _)) in target.links.iter().enumerate() {
            let more = if link.is_straight {
                work.sources[index][block]
            } else {
                self.gather(work, sizes, index, first, lanes)
            };
            if !self.empty.is(more) {
                let common = self.kernels.add(cast_slice_mut(sum), cast_slice(more), counted.map(cast_slice));
                work.tally.overlap += common;
            }
        }
        for goal in target.goals.iter().filter(|goal| goal.lane / sizes.block_lanes == block) {
            sum[goal.lane - first][goal.bit / 8] |= 1 << (goal.bit % 8);
        }
        match self.kernels.count(cast_slice(sum)) {
            0 => (Built::default(), 0),
            members if members == most => full,
            members => (Built { members: members as u32, rows, checksum: checksum(cast_slice(&out[..rows])) }, members),
        }
    }

    /// Some lanes of the target, as one link's source has them.
    fn gather<'a>(&self, work: &'a mut Work, sizes: &Sizes, index: usize, first: usize, lanes: usize) -> &'a [Lane] {
        let (link, mut strip) = (&work.target.links[index].0, first / sizes.width);
        let mut rest = &mut work.moved.0[..lanes];
        while !rest.is_empty() {
            let (sheet, colouring) = (strip / sizes.sheet_strips, strip % sizes.sheet_strips);
            let crossing = &mut work.crossings[index];
            crossing.take_if(|(known, _)| *known != sheet);
            let (_, (source_sheet, map)) = crossing.get_or_insert_with(|| {
                let crossed = self.layout.cross(link, sheet);
                self.fetch_sheet(&work.sources[index], sizes, crossed.0);
                (sheet, crossed)
            });
            let stretch = Stretch {
                colourings: &self.colourings,
                first: colouring,
                map,
                source_start: (*source_sheet * sizes.sheet_strips) as u32,
                blocks: &work.sources[index],
                block_shift: (sizes.block_lanes / sizes.width).ilog2(),
                lanes: &link.lanes,
            };
            let strips = (sizes.sheet_strips - colouring).min(rest.len() / sizes.width);
            let out;
            (out, rest) = rest.split_at_mut(strips * sizes.width);
            self.kernels.gather(&stretch, out);
            strip += strips;
        }
        &work.moved.0[..lanes]
    }

    /// An MTM move reads a sheet in no order, which costs far more than to bring all of it into the cache first.
    fn fetch_sheet(&self, blocks: &[&[Lane]], sizes: &Sizes, sheet: usize) {
        let lanes = sizes.sheet_strips * sizes.width;
        if self.layout.metric == Metric::Stm || lanes > 2 * self.shape.segment_blocks * sizes.block_lanes {
            return;
        }
        let own = &blocks[sheet * lanes / sizes.block_lanes..((sheet + 1) * lanes).div_ceil(sizes.block_lanes)];
        for block in own.iter().filter(|&&block| !self.empty.is(block) && !self.full.is(block)) {
            block.iter().step_by(CACHE_LINE_LANES).for_each(|lane| prefetch_for_later(lane.as_ptr().addr()));
        }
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

/// The layout's sizes, worked out once for a segment.
struct Sizes {
    lanes: usize,
    block_lanes: usize,
    width: usize,
    sheet_strips: usize,
}
