//! Where each position of a pattern lies in a level.
//!
//! A family reads the open cells in some order and skips the blank, which gives each tile a *place*. Five tiles are the
//! colour, and the others are outer or inner anchors. A file fixes the blank's run of cells and the set of the outer
//! anchors' places. In it, a *sheet* fixes the inner anchors' places, and a *strip* also the set of the colour's. A strip
//! has a lane for each order of the outer anchors, and a lane has a bit for each order of the colour.

use std::array;
use std::ops::Range;

use fifteen_shared::lehmer::{self, arrangements, factorial};
use fifteen_shared::{ANY_TILE, BLANK, Board, Cell, FileId, MAX_PICTURE_CELLS, Metric, Picture, Token};

use super::flip::{Flip, colour_of};
use super::lane::{LANE_TILES, LANES, Lane};
use super::link::Step;
use super::subsets::{self, Places, below, choose, members, set_of};
use crate::plan::shape::{MAX_SEGMENT_BYTES, MOST_PACKED_EIGHTHS, MOST_SEGMENTS, SECTOR_BYTES};
use crate::plan::{Ball, Filing, LevelTally, Shape};

/// A block has at most this many lanes. Its index entry and its checksum then cost little.
pub(super) const BLOCK_LANES: usize = 256;

/// The lanes of a strip must fit a block.
const MOST_OUTER: usize = 5;

/// Outer anchors make moves cheaper, but make more files, and each file costs some time in every round. They become
/// inner ones until there are no more files than this, or a file would be larger than this.
const WANTED_FILES: u64 = 12_000;
const WANTED_FILE_BYTES: u64 = 64 << 20;

/// To keep below this many files, one may be nearly as large as its header allows.
const MOST_FILES: u32 = 400_000;
const MOST_FILE_BYTES: u64 = 230 << 20;

/// A unit has several files that share their sources, up to about this size in all.
const UNIT_BYTES: u64 = 96 << 20;

/// A larger file has larger segments, so that its header can list them all.
const SEGMENT_BYTES: [usize; 2] = [MAX_SEGMENT_BYTES / 2, MAX_SEGMENT_BYTES];

/// Where the blank is known to be: one cell in STM, and in MTM a run of a row or of a column between walls.
#[derive(Debug, Clone)]
pub(super) struct Run {
    pub family: usize,
    /// Its part of the family's reading.
    pub span: Range<usize>,
    /// The moves from it. In MTM there is one for each of its cells, in order.
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub file: FileId,
    /// Counted from the start of the file.
    pub lane: usize,
    pub bit: usize,
}

#[derive(Debug, Clone)]
pub struct PatternLayout {
    pub(super) picture: Picture,
    pub(super) metric: Metric,
    /// The outer anchors, then the inner ones, and then the colour.
    tiles: Vec<Token>,
    pub(super) outer: usize,
    pub(super) inner: usize,
    pub(super) colour: usize,
    /// One less than the open cells.
    pub(super) places: usize,
    /// Each family's open cells, in the order that it reads them.
    pub(super) readings: Vec<Vec<Cell>>,
    pub(super) runs: Vec<Run>,
    outer_sets: Vec<Places>,
    /// MTM: the family whose files are compared with their old versions. It has the shorter runs.
    counted_family: usize,
    /// STM: with this, a level has only the files whose blank is on the colour of its round.
    pub(super) flip: Option<Flip>,
}

impl PatternLayout {
    pub fn new(picture: &Picture, metric: Metric) -> Self {
        let anchors = picture.tiles().count().saturating_sub(LANE_TILES);
        let mut layout = Self::with_outer(picture, metric, anchors.min(MOST_OUTER));
        while u64::from(layout.files()) > WANTED_FILES && layout.outer > 1 {
            let fewer = Self::with_outer(picture, metric, layout.outer - 1);
            let largest = if layout.files() < MOST_FILES { WANTED_FILE_BYTES } else { MOST_FILE_BYTES };
            if (fewer.lanes() * size_of::<Lane>()) as u64 > largest {
                break;
            }
            layout = fewer;
        }
        layout
    }

    /// The layout with this many outer anchors.
    pub fn with_outer(picture: &Picture, metric: Metric, outer: usize) -> Self {
        let (board, tiles) = (picture.board(), picture.tiles().collect::<Vec<_>>());
        let (places, colour) = (picture.open_cells().count() - 1, tiles.len().min(LANE_TILES));
        let by_rows: Vec<Cell> = picture.open_cells().collect();
        let mut by_columns = by_rows.clone();
        by_columns.sort_by_key(|&cell| board.column_of(cell));
        let readings = match metric {
            // A move along the reading changes no place, so the reading goes along the longer lines.
            Metric::Stm if board.columns() >= board.rows() => vec![by_rows],
            Metric::Stm => vec![by_columns],
            Metric::Mtm | Metric::Hmm => vec![by_rows, by_columns],
        };
        let runs: Vec<Run> =
            readings.iter().zip(0..).flat_map(|(it, family)| runs(board, metric, family, it)).collect();
        let counted_family = usize::from(2 * runs.iter().filter(|run| run.family == 1).count() > runs.len());
        let (inner, outer_sets) = (tiles.len() - colour - outer, subsets::all(places, outer).collect());
        let (flip, picture) = (Flip::of(picture).filter(|_| metric == Metric::Stm), *picture);
        let mut layout = Self {
            picture,
            metric,
            tiles,
            outer,
            inner,
            colour,
            places,
            readings,
            runs,
            outer_sets,
            counted_family,
            flip,
        };
        for run in 0..layout.runs.len() {
            layout.runs[run].steps = layout.steps(run);
        }
        layout
    }

    /// The lanes of a strip.
    pub(super) fn width(&self) -> usize {
        factorial(self.outer) as usize
    }

    /// The places that the anchors leave.
    pub(super) fn free_places(&self) -> usize {
        self.places - self.outer - self.inner
    }

    pub(super) fn sheet_strips(&self) -> usize {
        choose(self.free_places(), self.colour) as usize
    }

    pub(super) fn sheets(&self) -> usize {
        arrangements(self.places - self.outer, self.inner) as usize
    }

    /// The lanes of a file. Its last block may have room for more, which stand for nothing.
    pub(super) fn lanes(&self) -> usize {
        self.sheets() * self.sheet_strips() * self.width()
    }

    /// The strips of a block are a power of two, and this is its logarithm. There are at least two.
    pub(super) fn block_shift(&self) -> u32 {
        (BLOCK_LANES / self.width()).ilog2()
    }

    pub(super) fn block_lanes(&self) -> usize {
        self.width() << self.block_shift()
    }

    pub(super) fn run_of(&self, file: FileId) -> &Run {
        &self.runs[file as usize / self.outer_sets.len()]
    }

    pub(super) fn outer_set(&self, file: FileId) -> Places {
        self.outer_sets[file as usize % self.outer_sets.len()]
    }

    pub(super) fn file_of(&self, run: usize, outer_set: Places) -> FileId {
        (run * self.outer_sets.len()) as FileId + subsets::number(outer_set) as FileId
    }

    /// The run of a family that has a cell, and the cell's index in the family's reading.
    pub(super) fn find(&self, family: usize, cell: Cell) -> (usize, usize) {
        let index = self.readings[family].iter().take_while(|&&other| other != cell).count();
        (self.runs.iter().take_while(|run| run.family != family || !run.span.contains(&index)).count(), index)
    }

    /// Whether a file is built with its version of one depth less at hand: in STM to skip the blocks that are full, and in
    /// MTM to count the positions that had both of their classes in that level.
    pub(super) fn reads_old(&self, file: FileId) -> bool {
        self.flip.is_none() && self.run_of(file).family == self.counted_family
    }

    /// How many files each that is built stands for.
    pub(super) fn images(&self) -> usize {
        1 + usize::from(self.flip.is_some())
    }

    /// The bit that stands for the position with these tokens, in one family.
    pub(super) fn address(&self, family: usize, tokens: &[Token]) -> Address {
        let read = || self.readings[family].iter().map(|&cell| tokens[usize::from(cell)]);
        let place =
            |tile: &Token| read().filter(|&token| token != BLANK).take_while(|token| token != tile).count() as u8;
        let mut places: Vec<u8> = self.tiles.iter().map(place).collect();
        let mut take = |count: usize| {
            let taken: Vec<u8> = places.drain(..count).collect();
            let set = set_of(taken.iter().copied());
            places.iter_mut().for_each(|place| *place -= below(set, *place));
            (taken, set)
        };
        let ((outer, outer_set), (inner, _), (colour, colour_set)) =
            (take(self.outer), take(self.inner), take(self.colour));
        let outer_order: Vec<u8> = outer.iter().map(|&place| below(outer_set, place)).collect();
        let sheet = lehmer::rank(&inner, self.places - self.outer) as usize;
        let strip = sheet * self.sheet_strips() + subsets::number(colour_set) as usize;
        let order = array::from_fn(|tile| colour.get(tile).map_or(tile as u8, |&place| below(colour_set, place)));
        let blank = tokens.iter().take_while(|&&token| token != BLANK).count() as Cell;
        Address {
            file: self.file_of(self.find(family, blank).0, outer_set),
            lane: strip * self.width() + lehmer::rank(&outer_order, self.outer) as usize,
            bit: LANES.bit_of(&order),
        }
    }

    /// The tokens of the position that a bit stands for, with the blank `offset` cells along its run. `colour_set` gives
    /// the set of places with a number.
    pub(super) fn position(&self, address: Address, offset: usize, colour_set: impl Fn(usize) -> Places) -> Vec<Token> {
        let (run, strip) = (self.run_of(address.file), address.lane / self.width());
        let mut cells = self.readings[run.family].clone();
        let mut tokens = self.picture.tokens().to_vec();
        cells.iter().for_each(|&cell| tokens[usize::from(cell)] = ANY_TILE);
        tokens[usize::from(cells.remove(run.span.start + offset))] = BLANK;
        let mut tiles = self.tiles.iter();
        let mut put = |places: &[u8]| {
            places.iter().zip(&mut tiles).for_each(|(&at, &tile)| tokens[usize::from(cells[usize::from(at)])] = tile);
            cells.retain(|&cell| tokens[usize::from(cell)] == ANY_TILE);
        };
        let in_order = |set: Places, order: &[u8]| -> Vec<u8> {
            order.iter().filter_map(|&nth| members(set).nth(nth.into())).collect()
        };
        put(&in_order(self.outer_set(address.file), &self.outer_order(address.lane % self.width())[..self.outer]));
        put(&self.inner_places(strip / self.sheet_strips())[..self.inner]);
        put(&in_order(colour_set(strip % self.sheet_strips()), &LANES.orders[address.bit]));
        tokens
    }

    pub(super) fn outer_order(&self, lane: usize) -> [u8; MOST_OUTER] {
        lehmer::unrank_among(lane as u64, self.outer, self.outer)
    }

    pub(super) fn inner_places(&self, sheet: usize) -> [u8; MAX_PICTURE_CELLS] {
        lehmer::unrank_among(sheet as u64, self.inner, self.places - self.outer)
    }

    /// The bits of the positions of depth 0.
    pub(super) fn goals(&self) -> Vec<Address> {
        let in_each_family = |goal: Vec<Token>| (0..self.readings.len()).map(move |family| self.address(family, &goal));
        self.picture.goals().into_iter().flat_map(in_each_family).collect()
    }
}

fn runs(board: Board, metric: Metric, family: usize, reading: &[Cell]) -> Vec<Run> {
    let line = |cell| if family == 0 { board.row_of(cell) } else { board.column_of(cell) };
    let slides =
        |&from: &Cell, &to: &Cell| metric != Metric::Stm && line(from) == line(to) && board.distance(from, to) == 1;
    let run = |start: &mut usize, cells: &[Cell]| {
        *start += cells.len();
        Some(Run { family, span: *start - cells.len()..*start, steps: Vec::new() })
    };
    reading.chunk_by(slides).scan(0, run).collect()
}

impl Filing for PatternLayout {
    fn shape(&self) -> Shape {
        let (lanes, blocks) = (self.block_lanes(), self.lanes().div_ceil(self.block_lanes()));
        let shape = Shape {
            lines: 1,
            line_bytes: lanes * size_of::<Lane>(),
            byte_bits: u8::BITS as usize,
            capacity: (lanes as u64 * factorial(self.colour)) as u32,
            blocks,
            segment_blocks: 1,
            packed_eighths: MOST_PACKED_EIGHTHS,
        };
        let segments = SEGMENT_BYTES.map(|bytes| blocks.div_ceil((bytes - SECTOR_BYTES) / shape.most_block_bytes()));
        let segments = segments.into_iter().find(|&count| count <= MOST_SEGMENTS).unwrap_or(MOST_SEGMENTS);
        Shape { segment_blocks: blocks.div_ceil(segments), ..shape }
    }

    fn files(&self) -> u32 {
        (self.runs.len() * self.outer_sets.len()) as u32
    }

    fn file_members(&self) -> u64 {
        self.lanes() as u64 * factorial(self.colour)
    }

    fn is_built_in(&self, file: FileId, round: u32) -> bool {
        self.flip.is_none() || colour_of(&self.picture, self.readings[0][self.run_of(file).span.start]) == round % 2
    }

    /// A move takes an anchor one cell at most, so files whose anchors lie alike share most of their sources, and a
    /// source's readers are close together in the order of the anchors' distances from a corner.
    fn key(&self, file: FileId) -> Vec<u8> {
        let (board, run) = (self.picture.board(), self.run_of(file));
        let (reading, blank) = (&self.readings[run.family], (run.span.start + run.span.end - 1) / 2);
        let cell = |place: u8| reading[usize::from(place) + usize::from(usize::from(place) >= blank)];
        let mut cells: Vec<Cell> = members(self.outer_set(file)).map(cell).collect();
        cells.sort_unstable();
        let distance = cells.iter().map(|&cell| board.distance(0, cell)).sum();
        let together = (UNIT_BYTES / (self.lanes() * size_of::<Lane>()) as u64).max(1) as usize * self.images();
        // With no anchors there is one file for each run, and a few units are still wanted.
        let together = if self.outer == 0 { together.min(self.runs.len().div_ceil(4)) } else { together };
        let part = file as usize / self.outer_sets.len() / together;
        [distance].into_iter().chain(cells).chain([part as u8]).collect()
    }

    fn sources(&self, file: FileId) -> Vec<FileId> {
        let linked = self.run_of(file).steps.iter().map(|step| self.source(file, step));
        linked.chain(self.reads_old(file).then_some(file)).collect()
    }

    fn family_of(&self, file: FileId) -> usize {
        self.run_of(file).family
    }

    fn line(&self, file: FileId) -> usize {
        self.run_of(file).span.len()
    }

    /// Runs differ in length, so a pattern's tally counts the positions that the bits stand for.
    fn copies(&self, file: FileId) -> u64 {
        (self.line(file) * self.images()) as u64
    }

    fn balls(&self, levels: &[LevelTally]) -> Vec<Ball> {
        let ball = |positions| Ball { positions, self_mirror: 0 };
        if self.metric == Metric::Stm {
            return levels.iter().map(|level| ball(level.members[0])).collect();
        }
        // A position is within one more move when either of its classes has been reached.
        let later = levels.windows(2).map(|pair| pair[0].members.iter().sum::<u64>().saturating_sub(pair[1].overlap));
        levels.first().map(|_| self.picture.goals().len() as u64).into_iter().chain(later).map(ball).collect()
    }
}
