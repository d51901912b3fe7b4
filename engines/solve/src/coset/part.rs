//! Finding the depths of one part's members together.
//!
//! A path from a member to the goal is a *word*, which moves the key tiles the same way whichever member it starts
//! from, and then an *end*. So one search serves every member: each word that brings the key tiles to a listed key,
//! with each end in that key's list, names the one member that the two solve.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use fifteen_shared::{Metric, Pattern, Position};
use parking_lot::Mutex;

use super::ends::Reader;
use super::split::{CODES, Code, LOOSE, PartCells, RANK_BITS, Split};
use super::words::WordTables;
use crate::batch::Node;
use crate::graph::State;
use crate::guide::Guide;
use crate::ladder::{PassCosts, Search};
use crate::search::{Pass, Team};
use crate::vectors::vectorized;

const WORD_BITS: usize = u64::BITS as usize;
/// The words whose lists are fetched together.
const WORDS_AT_ONCE: usize = 64;
/// Trying this many ends costs about as much as generating a node.
const ENDS_PER_EFFORT: u64 = 8;
/// Until some have been tried, a member solved alone is taken to cost this many nodes.
const FIRST_MEMBER_EFFORT: u64 = 10_000;
/// One more length of word saves about this share of the cost of solving every member that is left alone.
const SAVED_SHARE: f64 = 0.5;

/// A bit for each code.
struct Settled(Box<[AtomicU64; CODES / WORD_BITS]>);

impl Settled {
    fn none() -> Self {
        Self(Box::new([const { AtomicU64::new(0) }; CODES / WORD_BITS]))
    }

    #[inline(always)]
    fn contains(&self, code: Code) -> bool {
        self.0[code as usize % CODES / WORD_BITS].load(Relaxed) >> (code as usize % WORD_BITS) & 1 == 1
    }

    /// Whether the code is new.
    fn insert(&self, code: Code) -> bool {
        let bit = 1 << (code as usize % WORD_BITS);
        self.0[code as usize / WORD_BITS].fetch_or(bit, Relaxed) & bit == 0
    }
}

pub(super) struct Part<'a> {
    split: &'a Split,
    cells: PartCells,
    /// Members whose depth is known, or is not wanted. Most parts of a shallow job never need it.
    settled: Option<Settled>,
    unsettled: usize,
    /// No unsettled member has a path of fewer steps.
    pub steps: u8,
    /// Paths of this many steps and more are too long to count.
    pub too_many_steps: u8,
    forecast: PassCosts,
    /// The nodes that a member solved alone is expected to take.
    pub member_effort: u64,
    pub counts: Vec<u64>,
    deepest: Vec<Code>,
}

impl<'a> Part<'a> {
    pub fn new(split: &'a Split, pattern: &Pattern, cells: PartCells, goal: &Position, too_many_steps: u8) -> Self {
        let mut part = Self {
            split,
            cells,
            settled: None,
            unsettled: split.members_in_part() as usize,
            steps: 0,
            too_many_steps,
            forecast: PassCosts::default(),
            member_effort: FIRST_MEMBER_EFFORT,
            counts: Vec::new(),
            deepest: Vec::new(),
        };
        if split.fixes_loose_tiles() {
            let is_outside = |&code: &Code| Pattern::of(&split.member(&cells, code), split.fixed) != *pattern;
            split.codes().filter(is_outside).for_each(|code| part.settle_code(code, None));
        }
        // The goal is the one position whose length does not follow from its steps.
        part.settle(goal, Some(0));
        part
    }

    pub fn is_finished(&self) -> bool {
        self.unsettled == 0 || self.steps >= self.too_many_steps
    }

    /// The nodes that the next length of word is expected to take.
    pub fn pass_effort(&self) -> u64 {
        self.forecast.next()
    }

    pub fn words_are_cheaper(&self) -> bool {
        self.pass_effort() as f64 <= SAVED_SHARE * self.unsettled as f64 * self.member_effort as f64
    }

    /// Notes a member's depth; `None` if it is not to be counted.
    pub fn settle(&mut self, member: &Position, depth: Option<u32>) {
        if let Some(code) = self.split.code_of(&self.cells, member) {
            self.settle_code(code, depth);
        }
    }

    fn settle_code(&mut self, code: Code, depth: Option<u32>) {
        if self.settled.get_or_insert_with(Settled::none).insert(code) {
            self.unsettled -= 1;
            depth.into_iter().for_each(|depth| self.count(&[code], depth));
        }
    }

    fn count(&mut self, codes: &[Code], depth: u32) {
        let depth = depth as usize;
        if depth >= self.counts.len() {
            self.counts.resize(depth + 1, 0);
            self.deepest.clear();
        }
        self.counts[depth] += codes.len() as u64;
        if depth + 1 == self.counts.len() {
            self.deepest.extend(codes);
        }
    }

    pub fn unsettled_codes(&self) -> Vec<Code> {
        self.split
            .codes()
            .filter(|&code| !self.settled.as_ref().is_some_and(|settled| settled.contains(code)))
            .collect()
    }

    pub fn member(&self, code: Code) -> Position {
        self.split.member(&self.cells, code)
    }

    pub fn deepest_members(&self) -> Vec<Position> {
        let mut members: Vec<Position> = self.deepest.iter().map(|&code| self.member(code)).collect();
        members.sort_unstable();
        members
    }

    /// Moves on to the first number of steps, no less than `least`, that a path can have.
    fn go_to(&mut self, least: u8) {
        let graph = &self.split.graph;
        // The ends are at a distance from either of the goal's classes, so HMM needs odd numbers too.
        self.steps = if graph.metric == Metric::Hmm { least } else { graph.possible_steps(self.cells[0], least) };
    }
}

impl Search<WordTables> for Part<'_> {
    fn is_over(&self) -> bool {
        self.is_finished() || !self.words_are_cheaper()
    }

    fn forecast(&mut self) -> &mut PassCosts {
        &mut self.forecast
    }

    fn advance(&mut self, tables: &WordTables, team: &mut Team) -> u64 {
        let (graph, guide) = (&*self.split.graph, &tables.guide);
        let starts = graph.starts(&self.cells);
        self.go_to(self.steps.max(guide.least_steps(&starts)));
        if self.is_finished() {
            return 0;
        }
        let ends = tables.ends_for(self.steps);
        let matcher = Matcher {
            ends: ends.reader(),
            settled: self.settled.get_or_insert_with(Settled::none),
            found: Mutex::default(),
            unsettled: AtomicUsize::new(self.unsettled),
            ends_tried: AtomicU64::new(0),
        };
        let kernel = team.kernel;
        let result = team.run(&Pass {
            graph,
            guide,
            starts: &starts,
            steps: self.steps,
            short_by: ends.distance(),
            effort: self.forecast.next(),
            arrival: &|words| {
                vectorized!(kernel, |_simd| matcher.gather(words));
                (matcher.unsettled.load(Relaxed) == 0).then_some(0)
            },
        });
        let effort = result.effort + matcher.ends_tried.into_inner() / ENDS_PER_EFFORT;
        let found = matcher.found.into_inner();
        if !found.is_empty() {
            self.unsettled -= found.len();
            self.count(&found, graph.metric.depth_at(self.steps.into()));
        }
        self.forecast.note(effort);
        self.go_to(self.steps + 1);
        effort
    }
}

/// What the threads of one pass share.
struct Matcher<'a> {
    ends: Reader<'a>,
    settled: &'a Settled,
    found: Mutex<Vec<Code>>,
    unsettled: AtomicUsize,
    ends_tried: AtomicU64,
}

impl Matcher<'_> {
    #[inline(always)]
    fn gather(&self, words: &[Node]) {
        let (mut found, mut tried) = (Vec::new(), 0);
        for words in words.chunks(WORDS_AT_ONCE) {
            let mut lists = [0; WORDS_AT_ONCE];
            words.iter().for_each(|word| self.ends.expect(word.state));
            words.iter().zip(&mut lists).for_each(|(word, list)| *list = self.ends.find(word.state));
            for (word, list) in words.iter().zip(lists).filter(|&(_, list)| list != 0) {
                let (origins, list) = (origins(word.state), self.ends.list(list));
                let origins = origins.as_flattened();
                tried += list.len() as u64;
                for entry in list {
                    let pair =
                        |at: usize| Code::from(origins[usize::from(entry[at]) % origins.len()]) << (2 * RANK_BITS * at);
                    let code = pair(0) | pair(1) | pair(2);
                    if !self.settled.contains(code) && self.settled.insert(code) {
                        found.push(code);
                    }
                }
            }
        }
        self.ends_tried.fetch_add(tried, Relaxed);
        if !found.is_empty() {
            self.unsettled.fetch_sub(found.len(), Relaxed);
            self.found.lock().extend(found);
        }
    }
}

/// For each pair of ranks among the loose tiles' places after a word, the open cells that those tiles came from.
#[inline(always)]
fn origins(state: State) -> [[u8; LOOSE]; LOOSE] {
    let places = &state.0[..LOOSE];
    let taken = places.iter().fold(0u32, |taken, &place| taken | 1 << place);
    let rank = |place: u8| (taken & ((1 << place) - 1)).count_ones();
    let origins = (0..).zip(places).fold(0u64, |origins, (open, &place)| origins | open << (u8::BITS * rank(place)));
    let mut pairs = [[0; LOOSE]; LOOSE];
    for (pairs, second) in pairs.iter_mut().zip(origins.to_le_bytes()) {
        *pairs = (origins | u64::from_le_bytes([second << RANK_BITS; LOOSE])).to_le_bytes();
    }
    pairs
}
