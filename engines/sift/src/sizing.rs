//! Choosing the table's radius from the depth and the memory.

use fifteen_cosets::{CosetPlan, Growth};
use fifteen_machine::{Error, Need, Resources, deepest_fitting};
use fifteen_shared::{Job, MAX_DEPTH, Plan, Puzzle};
use twox_hash::XxHash3_64;

use crate::shape::Shape;
use crate::sieve::SIEVE_BYTES;
use crate::table::{LAYER_GAP, PADDING_BYTES, TABLE_VERSION, entries_offset, layer_depths};
use crate::words::{BYTES_PER_WORD, LISTING_BYTES_PER_WORD, WORD_BITS};

// Seconds on one core. They only rank radii against each other, so their ratios are what matters.
const TO_BUILD_AN_ENTRY: f64 = 45e-9;
const TO_STORE_A_BYTE: f64 = 3e-9;
const TO_LOAD_A_BYTE: f64 = 0.2e-9;
const TO_READ_AN_ENTRY: f64 = 2.2e-9;
const TO_LIST_A_WORD: f64 = 300e-9;

/// An entry costs this many times as much to read where its product is a class.
const CLASSES_COST: f64 = 1.3;

/// More words make shorter runs. With this many for a track, an entry costs twice as much to read.
const WORDS_THAT_DOUBLE: f64 = 8000.0;

/// The bytes of the nodes, for each entry.
const NODE_BYTES: f64 = 3.5;

/// What a thread's lists of runs and of ranked words may come to, for each word. A few words have long runs, which divide into more.
const TRAIL_BYTES_PER_WORD: f64 = 600.0;
const FEW_WORDS: f64 = 4000.0;
const MORE_TRAIL_BYTES_PER_WORD: f64 = 2000.0;

/// What a thread needs beside its sieve and its runs, to cut pieces and to sort.
const THREAD_BYTES: f64 = 2e6;

/// What it needs for the rivals of a leaf, where there are classes.
const RIVAL_BYTES: f64 = 3e6;

/// What the ledger of a count on this machine needs for each unit, beside its tallies.
const LEDGER_BYTES_PER_UNIT: f64 = 300.0;

/// What one radius would take.
#[derive(Debug, Clone)]
pub(crate) struct Sizing {
    pub radius: u32,
    pub name: String,
    pub table_bytes: u64,
    /// What the build needs beside the table and the workbench, and gives back before any word is listed.
    pub draft_bytes: u64,
    pub word_bytes: u64,
    /// The threads' workbench, the ledger, and the cache's other tables if they are in memory.
    pub other_bytes: u64,
    is_addressable: bool,
    seconds: f64,
}

impl Sizing {
    pub fn bytes(&self) -> u64 {
        self.table_bytes.saturating_add(self.draft_bytes.max(self.word_bytes)).saturating_add(self.other_bytes)
    }
}

pub(crate) struct Sizer<'a> {
    job: &'a Job,
    shape: &'a Shape,
    resources: &'a Resources,
    plan: &'a CosetPlan,
    positions: Growth,
    /// From a cell in the middle, which has the most.
    words: Growth,
}

impl<'a> Sizer<'a> {
    pub fn new(plan: &'a CosetPlan, shape: &'a Shape, resources: &'a Resources) -> Self {
        let (job, board) = (plan.job(), plan.job().board());
        let middle = Puzzle::new(board, board.cell_at(board.columns() / 2, board.rows() / 2).into());
        let words = Growth::of_positions(middle.unwrap_or(job.puzzle()), job.metric());
        Self { job, shape, resources, plan, positions: Growth::of_positions(job.puzzle(), job.metric()), words }
    }

    /// The radii that fit the memory, fastest first.
    pub fn choices(&self) -> Result<Vec<Sizing>, Error> {
        let mut choices = self.sizings(self.depth());
        choices.retain(|sizing| sizing.is_addressable);
        let least = choices.iter().map(Sizing::bytes).min();
        choices.retain(|sizing| self.fits(sizing));
        choices.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        if choices.is_empty() { Err(self.refusal(least)) } else { Ok(choices) }
    }

    fn depth(&self) -> u32 {
        self.job.depth().unwrap_or(MAX_DEPTH)
    }

    fn fits(&self, sizing: &Sizing) -> bool {
        sizing.is_addressable && sizing.bytes() <= self.resources.engine_memory()
    }

    fn sizings(&self, depth: u32) -> Vec<Sizing> {
        if let Some(radius) = self.resources.radius {
            return vec![self.sizing(radius.min(depth), depth)];
        }
        // A table that may hold the whole puzzle goes on to the depth, in case it does not.
        (0..depth.min(self.positions.last_level())).chain([depth]).map(|radius| self.sizing(radius, depth)).collect()
    }

    fn sizing(&self, radius: u32, depth: u32) -> Sizing {
        let (cells, threads) = (self.job.board().cells() as f64, self.resources.threads as f64);
        let entries: f64 = layer_depths(radius).into_iter().map(|layer| self.positions.at(layer)).sum();
        let fixed_bytes = (entries_offset(self.shape, radius) + (radius as usize + 2) * PADDING_BYTES) as f64;
        let forecast_bytes = fixed_bytes + entries * (self.shape.entry_bytes as f64 + NODE_BYTES);
        let name = self.name(radius);
        let cached = self.resources.cache.size_of(&name);
        let table_bytes = cached.map_or(forecast_bytes, |bytes| bytes as f64);

        let share = if self.job.numbering().mirror().is_some() { 0.5 } else { 1.0 };
        let words = self.words.within((depth - radius).max(LAYER_GAP));
        // With a mirror, the cells on one side of the diagonal need no words, unless their tracks cross it.
        let (forest, off_track) = (self.plan.forest(), self.off_track_share());
        let listed_cells =
            if share < 1.0 && forest.is_bare() { (cells + cells.sqrt()) / 2.0 } else { cells * off_track };
        // Half of a track's cells have the wrong colour for the longest words, and most have fewer than the middle.
        let longest_track = forest.tracks().iter().map(|track| track.stops.len()).max().unwrap_or(1);
        let track_words = words * (0.5 * off_track * longest_track as f64).max(1.0);
        let word_bytes = threads * track_words.min(FEW_WORDS) * MORE_TRAIL_BYTES_PER_WORD
            + threads * track_words * TRAIL_BYTES_PER_WORD
            + words
                * (listed_cells * BYTES_PER_WORD as f64 + threads.min(listed_cells) * LISTING_BYTES_PER_WORD as f64);
        let reads =
            share * off_track * self.positions.at(radius) * self.words.within(depth - radius) * self.read_share();
        // One thread stores or loads the table while the others wait.
        let table_seconds = match cached {
            Some(_) => table_bytes * TO_LOAD_A_BYTE * threads,
            None => entries * TO_BUILD_AN_ENTRY + table_bytes * TO_STORE_A_BYTE * threads,
        };
        let unit_bytes = LEDGER_BYTES_PER_UNIT + (self.plan.most_tallies() * size_of::<u64>()) as f64;
        let other_bytes = threads
            * (SIEVE_BYTES as f64 + THREAD_BYTES + if forest.is_bare() { 0.0 } else { RIVAL_BYTES })
            + f64::from(self.plan.units(0)) * unit_bytes
            + self.resources.cache.idle_memory(&[&name]) as f64;
        Sizing {
            radius,
            name,
            table_bytes: table_bytes as u64,
            draft_bytes: if cached.is_some() { 0 } else { (2.0 * fixed_bytes + entries * NODE_BYTES) as u64 },
            word_bytes: word_bytes as u64,
            other_bytes: other_bytes as u64,
            // The words are only forecast, so they get half of their range.
            is_addressable: entries < u32::MAX.into() && track_words < f64::from(1 << (WORD_BITS - 1)),
            seconds: table_seconds
                + reads
                    * TO_READ_AN_ENTRY
                    * if forest.is_bare() { 1.0 } else { CLASSES_COST }
                    * (1.0 + track_words / WORDS_THAT_DOUBLE)
                + words * listed_cells * TO_LIST_A_WORD,
        }
    }

    /// The share of the blank's moves that are along no track.
    fn off_track_share(&self) -> f64 {
        let board = self.job.board();
        let moves = 2 * board.cells() - usize::from(board.columns() + board.rows());
        1.0 - (board.cells() - self.plan.forest().tracks().len()) as f64 / moves as f64
    }

    /// The words that an entry is read for, as a share of those that end in the middle.
    fn read_share(&self) -> f64 {
        if self.shape.shelves() == 1 { 0.75 } else { 0.5 }
    }

    fn name(&self, radius: u32) -> String {
        let Shape { puzzle, metric, tokens, .. } = self.shape;
        let (board, blank, order) = (puzzle.board(), puzzle.blank(), XxHash3_64::oneshot(tokens));
        format!("sift{TABLE_VERSION}-{board}-{metric}-blank{blank}-{order:016x}-radius{radius}")
    }

    /// `least` is the memory that would do, if any would.
    pub fn refusal(&self, least: Option<u64>) -> Error {
        let deepest = deepest_fitting(self.depth(), |depth| self.sizings(depth).iter().any(|sizing| self.fits(sizing)));
        let is_radius_given = self.resources.radius.is_some();
        match least {
            Some(least) => self.resources.too_little_for_tables(
                Need::Sift { depth: self.job.depth(), is_radius_given },
                least,
                deepest,
            ),
            None => Error::TooDeepToSift { deepest, is_radius_given },
        }
    }
}
