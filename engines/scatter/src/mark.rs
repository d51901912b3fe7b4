//! The inner loop: sending a batch's runs back through their words, and setting their bits.
//!
//! Runs are short and scattered, so they are cut into pieces and packed into chunks. While one chunk is ranked and
//! marked, in full vectors and with few branches, the next is on its way from memory.

use fifteen_machine::prefetch::prefetch_at;

use super::bitmap::Marker;
use super::graph::Word;
use super::lanes::{Lanes, NibbleMap, PIECE, RANKED, Values};
use super::runs::{Run, Runs};

const CHUNK_ENTRIES: usize = 1024;
const CHUNK_RUNS: usize = 64;

/// Pieces are written this many at a time, needed or not, which spares most runs a loop.
const PIECES_AT_ONCE: usize = 8;
const CHUNK_PIECES: usize = CHUNK_ENTRIES / PIECE + CHUNK_RUNS + PIECES_AT_ONCE;

/// Where sixteen entries lie in the table, which of a chunk's maps they take, and where they go in the chunk.
#[derive(Clone, Copy)]
struct Piece(u64);

impl Piece {
    #[inline(always)]
    fn new(source: usize, map: usize, target: usize) -> Self {
        Self((source as u64) << 24 | (map as u64) << 16 | target as u64)
    }

    /// The piece that is `pieces` further along the same run.
    #[inline(always)]
    fn later(self, pieces: usize) -> Self {
        Self(self.0 + Self::new(pieces * PIECE, 0, pieces * PIECE).0)
    }

    #[inline(always)]
    fn source(self) -> usize {
        (self.0 >> 24) as usize
    }

    #[inline(always)]
    fn map(self) -> usize {
        (self.0 >> 16) as usize % CHUNK_RUNS
    }

    #[inline(always)]
    fn target(self) -> usize {
        self.0 as usize % CHUNK_ENTRIES
    }
}

/// Part of one step.
struct Chunk {
    pieces: [Piece; CHUNK_PIECES],
    maps: [NibbleMap; CHUNK_RUNS],
    piece_count: usize,
    entries: usize,
    ends_step: bool,
}

#[repr(C, align(64))]
pub(super) struct Chunks {
    /// The current chunk's entries, as slots.
    slots: [u32; CHUNK_ENTRIES + RANKED],
    pair: [Chunk; 2],
}

impl Chunks {
    pub fn new() -> Box<Self> {
        let chunk = |_| Chunk {
            pieces: [Piece(0); CHUNK_PIECES],
            maps: [NibbleMap::default(); CHUNK_RUNS],
            piece_count: 0,
            entries: 0,
            ends_step: false,
        };
        Box::new(Self { slots: [0; CHUNK_ENTRIES + RANKED], pair: std::array::from_fn(chunk) })
    }
}

/// A batch's entries, chunk by chunk.
pub(super) struct Conveyor<'a, L> {
    cutter: Cutter<'a, L>,
    content: &'a [u32],
    slots: &'a mut [u32; CHUNK_ENTRIES + RANKED],
    current: &'a mut Chunk,
    next: &'a mut Chunk,
}

struct Cutter<'a, L> {
    lanes: L,
    words: &'a [Word],
    slot_of: Values,
    batch: &'a Runs,
    step: usize,
    run: usize,
    /// How much of that run is already cut.
    cut: usize,
}

impl<L: Lanes> Cutter<'_, L> {
    #[inline(always)]
    fn fill(&mut self, chunk: &mut Chunk) {
        let last_run = self.batch.steps.get(self.step).map_or(0, |step| step.runs.end);
        let (mut pieces, mut entries, mut maps) = (0, 0, 0);
        while self.run < last_run && entries < CHUNK_ENTRIES && maps < CHUNK_RUNS {
            let Run { start, length, word } = self.batch.runs[self.run];
            let word = &self.words[word as usize];
            let left = length as usize - self.cut;
            let taken = left.min(CHUNK_ENTRIES - entries);
            chunk.maps[maps] = self.lanes.nibble_map(&self.slot_of, &word.label_of, word.mirrored);
            let (mut piece, mut written) = (Piece::new(start + self.cut, maps, entries), pieces);
            pieces += taken.div_ceil(PIECE);
            loop {
                for (index, out) in chunk.pieces[written..written + PIECES_AT_ONCE].iter_mut().enumerate() {
                    *out = piece.later(index);
                }
                (piece, written) = (piece.later(PIECES_AT_ONCE), written + PIECES_AT_ONCE);
                if written >= pieces {
                    break;
                }
            }
            (entries, maps) = (entries + taken, maps + 1);
            (self.run, self.cut) = if taken == left { (self.run + 1, 0) } else { (self.run, self.cut + taken) };
        }
        (chunk.piece_count, chunk.entries, chunk.ends_step) = (pieces, entries, self.run >= last_run);
        self.step += usize::from(chunk.ends_step);
    }
}

impl<'a, L: Lanes> Conveyor<'a, L> {
    #[inline(always)]
    pub fn new(
        lanes: L,
        content: &'a [u32],
        words: &'a [Word],
        batch: &'a Runs,
        slot_of: [u8; 16],
        chunks: &'a mut Chunks,
    ) -> Self {
        // The first steps are too short to hide the wait for each other's entries.
        let runs = batch.steps.last().map_or(0, |step| step.runs.end);
        for run in &batch.runs[..runs.min(16)] {
            prefetch_at(content, run.start);
            prefetch_at(content, run.start + PIECE - 1);
        }
        let mut cutter = Cutter { lanes, words, slot_of: Values::new(slot_of), batch, step: 0, run: 0, cut: 0 };
        let [current, next] = &mut chunks.pair;
        cutter.fill(next);
        Self { cutter, content, slots: &mut chunks.slots, current, next }
    }

    /// Marks the next chunk. Returns how many of its bits were new, if `COUNT`, and whether it ended a step.
    #[inline(always)]
    pub fn mark_chunk<const COUNT: bool>(&mut self, marker: &mut Marker) -> (u64, bool) {
        std::mem::swap(&mut self.current, &mut self.next);
        self.cutter.fill(self.next);
        let (lanes, content, chunk) = (self.cutter.lanes, self.content, &*self.current);
        // In order, so that each piece overwrites what the one before read past the end of its run.
        for piece in &chunk.pieces[..chunk.piece_count] {
            let entries = content[piece.source()..piece.source() + PIECE].first_chunk().expect("a whole piece");
            let out = self.slots[piece.target()..].first_chunk_mut().expect("a chunk has a vector to spare");
            lanes.relabel(entries, &chunk.maps[piece.map()], out);
        }

        let vectors = &self.slots.as_chunks::<RANKED>().0[..chunk.entries.div_ceil(RANKED)];
        let upcoming = &self.next.pieces[..self.next.piece_count];
        let mut upcoming = upcoming.chunks(upcoming.len().div_ceil(vectors.len()).max(1));
        let mut repeats = 0;
        let mut waiting = None;
        // Marking lags a vector behind, so that it overlaps the ranking.
        for vector in vectors {
            for piece in upcoming.next().unwrap_or_default() {
                prefetch_at(content, piece.source());
                prefetch_at(content, piece.source() + PIECE - 1);
            }
            let ticket = marker.enter(
                #[inline(always)]
                |ranks| lanes.rank(vector, ranks),
            );
            if let Some(earlier) = waiting.replace(ticket) {
                repeats += mark::<COUNT>(lanes, marker, earlier, RANKED);
            }
        }
        if let Some(last) = waiting {
            repeats += mark::<COUNT>(lanes, marker, last, chunk.entries - (vectors.len() - 1) * RANKED);
        }
        (chunk.entries as u64 - repeats, chunk.ends_step)
    }
}

/// Returns how many of the bits were set already, if `COUNT`.
#[inline(always)]
fn mark<const COUNT: bool>(kernel: impl Lanes, marker: &mut Marker, ticket: usize, lanes: usize) -> u64 {
    if COUNT {
        return marker.set_counting(kernel, ticket, lanes);
    }
    marker.set(ticket, lanes);
    0
}
