//! One step of a pattern's search, a block at a time. Each block's sources are found a step early, and are fetched from
//! memory while the block before it is built.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use fifteen_machine::Error;
use fifteen_machine::prefetch::prefetch_for_later;
use fifteen_shared::Metric;

use super::builder::{PatternBuilder, PatternTarget};
use super::kernel::{EMPTY, Origins, Room, Source, Stretch};
use super::lane::Lane;
use super::link::PlaceMap;
use crate::block::Row;
use crate::plan::shape::{CACHE_LINE_BYTES, ROW_BYTES};
use crate::plan::{Filing, LevelTally};
use crate::pool::PagePool;
use crate::segment::{Draft, Segment};
use crate::step::{Built, checksum};

const CACHE_LINE_LANES: usize = CACHE_LINE_BYTES / size_of::<Lane>();

/// What one block is built from. Sources that have nothing for it are left out.
#[derive(Default)]
struct Inputs<'a> {
    is_full: bool,
    /// The old version, if the sources are counted against it.
    counted: Option<&'a [Lane]>,
    straight: Vec<&'a [Lane]>,
    /// Only the first `moves` are in use, since they are too large to make anew.
    moved: Vec<Origins<'a>>,
    moves: usize,
}

impl<'a> Inputs<'a> {
    fn moved(&self) -> &[Origins<'a>] {
        &self.moved[..self.moves]
    }
}

/// The sheet of a target that a link last crossed, the source's sheet, and the map between their places.
type Crossing = Option<(usize, (usize, PlaceMap))>;

/// What one thread has while it builds a segment, with the layout's sizes worked out once.
struct Stepper<'a> {
    builder: &'a PatternBuilder,
    target: &'a PatternTarget,
    /// These two have an element for each of the target's links.
    sources: &'a [Source<'a>],
    crossings: Vec<Crossing>,
    file_lanes: usize,
    block_lanes: usize,
    width: usize,
    sheet_strips: usize,
    /// A source's share of a block, while it is counted.
    moved: Room,
    overlap: u64,
    members: u64,
}

pub fn build_segment<'a>(
    builder: &'a PatternBuilder,
    target: &'a PatternTarget,
    sources: &'a [Source<'a>],
    segment: usize,
    pool: &PagePool,
) -> Result<(Segment, LevelTally), Error> {
    let (layout, blocks) = (&builder.layout, builder.shape.blocks_of(segment));
    let mut stepper = Stepper {
        builder,
        target,
        sources,
        crossings: vec![None; sources.len()],
        file_lanes: layout.lanes(),
        block_lanes: layout.block_lanes(),
        width: layout.width(),
        sheet_strips: layout.sheet_strips(),
        moved: Room::zeroed(),
        overlap: 0,
        members: 0,
    };
    let mut draft = Draft::new(&builder.shape, segment, pool)?;
    let (mut inputs, mut next) = (Inputs::default(), Inputs::default());
    stepper.find(blocks.start, &mut next);
    for block in blocks.clone() {
        std::mem::swap(&mut inputs, &mut next);
        next.moves = 0;
        if block + 1 < blocks.end {
            stepper.find(block + 1, &mut next);
        }
        draft.push(|out| stepper.build(block, &inputs, &next, out));
    }
    let mut tally = LevelTally { overlap: stepper.overlap, ..LevelTally::default() };
    tally.members[layout.family_of(target.file)] = layout.copies(target.file) * stepper.members;
    Ok((draft.finish(), tally))
}

fn prefetch_lanes(lanes: &[Lane]) {
    lanes.iter().step_by(CACHE_LINE_LANES).for_each(|lane| prefetch_for_later(lane.as_ptr().addr()));
}

impl<'a> Stepper<'a> {
    /// The lanes of a block that stand for something.
    fn lanes_of(&self, block: usize) -> usize {
        self.block_lanes.min(self.file_lanes - block * self.block_lanes)
    }

    /// Finds what a block is built from, and starts to fetch the sources that lie in one piece.
    fn find(&mut self, block: usize, inputs: &mut Inputs<'a>) {
        let PatternBuilder { layout, kernels, full, .. } = self.builder;
        let is_stm = layout.metric == Metric::Stm;
        let old = self.target.old.as_ref().map(|old| self.builder.block(old, block)).filter(|old| !EMPTY.is(old));
        let links = || self.target.links.iter().map(|(link, _)| link).zip(self.sources);
        let straight = links().filter(|(link, _)| link.is_straight).map(|(_, source)| source.block(block));
        inputs.straight.clear();
        inputs.straight.extend(straight.filter(|lanes| !EMPTY.is(lanes)));
        inputs.is_full = is_stm && old.iter().chain(&inputs.straight).any(|lanes| full.is(lanes));
        (inputs.counted, inputs.moves) = (old.filter(|_| !is_stm), 0);
        if inputs.is_full {
            return inputs.straight.clear();
        }
        inputs.straight.iter().chain(&inputs.counted).for_each(|lanes| prefetch_lanes(lanes));
        let (first, strips) = (block * self.block_lanes / self.width, self.lanes_of(block) / self.width);
        inputs.moved.resize_with(inputs.moved.len().max(self.sources.len()), Origins::default);
        for ((link, source), crossing) in links().zip(&mut self.crossings).filter(|((link, _), _)| !link.is_straight) {
            let (origins, mut place) = (&mut inputs.moved[inputs.moves], 0);
            while place < strips {
                let (sheet, colouring) = ((first + place) / self.sheet_strips, (first + place) % self.sheet_strips);
                crossing.take_if(|(known, _)| *known != sheet);
                let (_, (source_sheet, map)) = crossing.get_or_insert_with(|| (sheet, layout.cross(link, sheet)));
                let stretch = Stretch {
                    colourings: &self.builder.colourings,
                    first: colouring,
                    place,
                    strips: (self.sheet_strips - colouring).min(strips - place),
                    map,
                    source_start: (*source_sheet * self.sheet_strips) as u32,
                };
                kernels.locate(&stretch, &mut origins.located);
                place += stretch.strips;
            }
            inputs.moves += usize::from(kernels.resolve(origins, source, strips));
        }
    }

    /// Builds a block at the start of `out`.
    fn build(&mut self, block: usize, inputs: &Inputs, next: &Inputs, out: &mut [Row]) -> Built {
        let (PatternBuilder { shape, kernels, .. }, lanes) = (self.builder, self.lanes_of(block));
        let first = block * self.block_lanes;
        let goals = self.target.goals.iter().filter(|goal| (first..first + lanes).contains(&goal.lane));
        let (most, rows) = (lanes as u32 * (shape.capacity / self.block_lanes as u32), shape.line_bytes / ROW_BYTES);
        next.moved().iter().skip(inputs.moves).for_each(Origins::prefetch);
        let members = if inputs.is_full {
            most
        } else if inputs.moves + inputs.straight.len() + goals.clone().count() == 0 {
            0
        } else {
            let sum = cast_slice_mut(&mut out[..rows]);
            self.add_up(inputs, next.moved(), sum, lanes);
            goals.for_each(|goal| sum[goal.lane - first][goal.bit / 8] |= 1 << (goal.bit % 8));
            kernels.count(cast_slice(sum)) as u32
        };
        self.members += u64::from(members);
        match members {
            0 => Built::default(),
            _ if members == most => Built { members: shape.capacity, ..Built::default() },
            _ => Built { members, rows, checksum: checksum(cast_slice(&out[..rows])) },
        }
    }

    /// Writes the union of a block's sources to the first `lanes` of `sum`, and zeros to the rest.
    fn add_up(&mut self, inputs: &Inputs, coming: &[Origins], sum: &mut [Lane], lanes: usize) {
        let (kernels, counted) = (&self.builder.kernels, inputs.counted.map(cast_slice));
        let is_overwritten = inputs.moves > 0 && counted.is_none();
        sum[if is_overwritten { lanes } else { 0 }..].fill(Lane::default());
        for (index, origins) in inputs.moved().iter().enumerate() {
            let coming = coming.get(index).unwrap_or(origins);
            if counted.is_some() {
                kernels.gather(origins, coming, false, cast_slice_mut(&mut self.moved.0));
                self.overlap += kernels.add(cast_slice_mut(&mut sum[..lanes]), cast_slice(&self.moved.0), counted);
            } else {
                kernels.gather(origins, coming, index > 0, cast_slice_mut(sum));
            }
        }
        for more in &inputs.straight {
            self.overlap += kernels.add(cast_slice_mut(&mut sum[..lanes]), cast_slice(more), counted);
        }
    }
}
