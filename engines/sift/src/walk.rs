//! Splitting a coset token by token, until each *leaf* has few enough products to sift in the cache.

use std::hint::select_unpredictable;
use std::ops::{Range, RangeInclusive};

use bytemuck::Zeroable;
use fifteen_cosets::{Part, Track};
use fifteen_machine::kernel::Instructions;
use fifteen_machine::prefetch::{prefetch, prefetch_at};
use fifteen_machine::{Error, Kernel, dispatch};
use fifteen_shared::{Cell, MAX_WIDE_CELLS, Numbering};

use crate::classes::Arrival;
use crate::lanes::Lanes;
use crate::shape::{CELL_BITS, Doors, ROOT_TOKENS, Shape};
use crate::table::{UNDIVIDED, View};
use crate::words::{Ranks, TAKEN, WORD_BITS, Word, Words};

/// How many runs ahead a node or an entry is fetched.
const AHEAD: usize = 16;

/// With this many runs, it pays to find out first which of a coset's children are in scope.
const MANY_RUNS: usize = 100;

/// The entries that one word sends into a coset.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Run {
    pub start: u32,
    pub end: u32,
    children: u32,
    depth_and_word: u32,
}

impl Run {
    #[inline(always)]
    pub fn size(&self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline(always)]
    pub fn word(&self) -> usize {
        (self.depth_and_word % (1 << WORD_BITS)) as usize
    }

    /// The length of the paths that it makes, which bounds the depth of its products.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        (self.depth_and_word >> WORD_BITS) as usize
    }
}

/// The positions that a walk is to cover.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    /// The cells of the first tokens, the blank's at least.
    pub prefix: &'a [Cell],
    pub part: Part,
    /// Leaves out the cosets that weigh 0. Without it, every coset weighs 1.
    pub numbering: Option<&'a Numbering>,
}

/// What is known of a coset on the way down.
#[derive(Clone, Copy)]
struct Standing {
    part: Part,
    weight: Option<u8>,
}

/// A coset that lies wholly within the scope.
pub(crate) struct Leaf<'a> {
    /// The cells of the tokens that the coset places. An entry holds those of all the others.
    pub cells: &'a [Cell],
    pub weight: u8,
    /// In order of depth.
    pub runs: &'a [Run],
    /// Those that the runs name.
    pub words: &'a [Word],
    /// Their entries. It is above the walk's limit only if every token is placed.
    pub size: usize,
}

/// Where runs come from.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'a> {
    pub shape: &'a Shape,
    pub table: View<'a>,
    /// The track whose hub is the scope's blank cell.
    pub track: &'a Track,
    /// Those that end on it.
    pub words: &'a Words,
}

impl Ground<'_> {
    /// The runs of the coset that has the first tokens on `cells`, in order of depth.
    #[inline]
    pub fn for_each_run(&self, cells: [Cell; ROOT_TOKENS], depths: RangeInclusive<u32>, mut visit: impl FnMut(Run)) {
        for depth in depths.filter(|&depth| !self.track.is_point() || self.shape.has_parity(cells[0], depth)) {
            let (roots, length) = self.table.stage(depth);
            // The goal lies on every shelf but has no door, so every word reads it, and from one shelf only.
            let is_goal = length == depth;
            let shelves = if is_goal { 1 } else { self.shape.shelves() };
            for (shelf, roots) in roots.chunks(self.shape.cosets()).enumerate().take(shelves) {
                let doors = if is_goal { 0 } else { self.shape.doors_of(shelf).spread() };
                for word in self.words.of_length(length) {
                    let sources = &self.words.sources[word];
                    let root = roots[self.shape.coset_of(cells.map(|cell| sources[usize::from(cell)]))];
                    if root.start < root.end && self.words.list[word].first_moves & doors == 0 {
                        let depth_and_word = depth << WORD_BITS | word as u32;
                        visit(Run { start: root.start, end: root.end, children: root.children, depth_and_word });
                    }
                }
            }
        }
    }
}

/// The lists of runs of a walk, which are kept for the next.
#[derive(Default)]
pub(crate) struct Trail {
    /// A stack: the runs of the cosets that are still to be visited.
    runs: Vec<Run>,
    /// The runs of a coset's children, each with its cell, before they are sorted by that.
    unsorted: Vec<(Run, Cell)>,
    /// The ranked words of the coset of the unstored tokens that the walk is in.
    ranked: Vec<Word>,
}

pub(crate) struct Walk<'a, F> {
    pub kernel: Kernel,
    pub ground: Ground<'a>,
    pub scope: Scope<'a>,
    pub depths: RangeInclusive<u32>,
    /// The most entries that a leaf may have.
    pub limit: usize,
    pub trail: &'a mut Trail,
    /// Is given the leaves in the order of their cells.
    pub visit: F,
}

impl<F: FnMut(&Leaf) -> Result<(), Error>> Walk<'_, F> {
    pub fn run(mut self) -> Result<(), Error> {
        let mut cells = Vec::with_capacity(MAX_WIDE_CELLS);
        let standing = Standing { part: self.scope.part, weight: self.scope.numbering.is_none().then_some(1) };
        self.find_roots(&mut cells, standing)
    }

    fn find_roots(&mut self, cells: &mut Vec<Cell>, standing: Standing) -> Result<(), Error> {
        if let Ok(root) = cells[..].try_into() {
            let (runs, mut count, mut size) = (&mut self.trail.runs, 0, 0);
            self.ground.for_each_run(root, self.depths.clone(), |run| {
                if count == runs.len() {
                    runs.push(run);
                }
                (runs[count], count, size) = (run, count + 1, size + run.size());
            });
            return self.descend(cells, standing, 0..count, size);
        }
        let all = self.ground.shape.board().all_cells();
        for cell in self.scope.prefix.get(cells.len()).map_or(all, |&cell| cell..cell + 1) {
            if !cells.contains(&cell) {
                cells.push(cell);
                self.admit(cells, standing).map(|standing| self.find_roots(cells, standing)).transpose()?;
                cells.pop();
            }
        }
        Ok(())
    }

    /// The standing of the coset that `cells` name, from its parent's; `None` if it is out of scope.
    fn admit(&self, cells: &[Cell], parent: Standing) -> Option<Standing> {
        let (shape, place) = (self.ground.shape, cells.len() - 1);
        let part = match self.scope.prefix.get(place) {
            Some(&cell) => (cell == cells[place]).then_some(parent.part),
            None => parent.part.after(shape.board(), place, shape.homes[place], cells[place]),
        }?;
        let weight = parent.weight.or_else(|| self.scope.numbering?.weight(cells));
        (weight != Some(0)).then_some(Standing { part, weight })
    }

    /// `runs` are the top of the stack.
    fn descend(
        &mut self,
        cells: &mut Vec<Cell>,
        standing: Standing,
        runs: Range<usize>,
        size: usize,
    ) -> Result<(), Error> {
        let shape = self.ground.shape;
        if size == 0 {
            return Ok(());
        }
        if shape.is_ranked(cells.len()) && cells.len() == shape.unstored() {
            self.rank_words(cells, runs.clone());
        }
        let is_divided_by_scope =
            cells.len() < self.scope.prefix.len() || standing.part != Part::WHOLE || standing.weight.is_none();
        if let Some(weight) = standing.weight
            && !is_divided_by_scope
            && cells.len() >= shape.unstored()
            && (size <= self.limit || cells.len() == shape.length())
        {
            let words = if shape.is_ranked(cells.len()) { &self.trail.ranked } else { &self.ground.words.list };
            return (self.visit)(&Leaf { cells, weight, runs: &self.trail.runs[runs], words, size });
        }
        let mut wanted = u64::MAX;
        if is_divided_by_scope && runs.len() >= MANY_RUNS {
            for cell in shape.board().all_cells() {
                cells.push(cell);
                wanted ^= u64::from(self.admit(cells, standing).is_none()) << cell;
                cells.pop();
            }
        }
        let (ends, sizes) = self.split(runs, cells.len(), wanted);
        for cell in shape.board().all_cells() {
            let (start, end, size) = (ends[usize::from(cell) + 1], ends[usize::from(cell)], sizes[usize::from(cell)]);
            cells.push(cell);
            if start < end
                && let Some(standing) = self.admit(cells, standing)
            {
                self.descend(cells, standing, start..end, size)?;
            }
            cells.pop();
        }
        Ok(())
    }

    /// Gives each run a ranked word in place of its own.
    fn rank_words(&mut self, cells: &[Cell], runs: Range<usize>) {
        let (Ground { shape, track, words, .. }, Trail { runs: stack, ranked, .. }) = (self.ground, &mut *self.trail);
        let mut ranks: Ranks = [TAKEN; _];
        shape.free_cells(cells).zip(0..).for_each(|(cell, rank)| ranks[usize::from(cell)] = rank);
        if ranked.len() < runs.len() {
            ranked.resize(runs.len(), Word::zeroed());
        }
        dispatch!(self.kernel, |lanes| lanes.enter(
            #[inline(always)]
            || {
                for ((run, ranked), number) in stack[runs].iter_mut().zip(ranked).zip(0..) {
                    let word = &words.list[run.word()];
                    lanes.rank(word, &ranks, &mut ranked.targets);
                    (ranked.first_moves, ranked.doors) = (Doors::gather(word.first_moves).0.into(), word.doors);
                    let arrival = Arrival::new(run.depth(), word.stop);
                    ranked.stop = if track.is_point() { 0 } else { u32::from(arrival.0 as u8) };
                    run.depth_and_word = run.depth_and_word >> WORD_BITS << WORD_BITS | number;
                }
            }
        ));
    }

    /// Divides runs by the cell that their products have the token at `place` on. Those of the `wanted` cells take
    /// their place on the stack, the first cell's on top. Returns where each cell's runs end, and how many entries they
    /// have.
    fn split(&mut self, runs: Range<usize>, place: usize, wanted: u64) -> ([usize; 64], [usize; 64]) {
        let Ground { shape, table, words, .. } = self.ground;
        let Trail { runs: stack, unsorted, ranked } = self.trail;
        let words = if shape.is_ranked(place) { &ranked[..] } else { &words.list[..] };
        let (bottom, runs, width) = (runs.start, &stack[runs], shape.entry_bytes);
        let (mut next, mut sizes, mut made) = ([0; 64], [0; 64], 0);
        for (index, run) in runs.iter().enumerate() {
            if let Some(ahead) = runs.get(index + AHEAD) {
                prefetch_at(words, ahead.word());
                let entry = |entry: u32| table.entries.as_ptr().wrapping_add(entry as usize * width);
                let node = |step: usize| table.nodes.as_ptr().wrapping_add(ahead.children as usize + step).cast();
                let is_divided = ahead.children != UNDIVIDED;
                prefetch(select_unpredictable(is_divided, node(0), entry(ahead.start)));
                prefetch(select_unpredictable(is_divided, node(5), entry(ahead.end - 1)));
            }
            if let Some(ahead) = runs.get(index + AHEAD / 2).filter(|ahead| ahead.children == UNDIVIDED) {
                let bytes = ahead.start as usize * width + 64..ahead.end as usize * width;
                bytes.step_by(64).for_each(|byte| prefetch_at(table.entries, byte));
            }
            if unsorted.len() < made + MAX_WIDE_CELLS {
                unsorted.resize(made + 16 * MAX_WIDE_CELLS, Default::default());
            }
            let (word, unsorted, mut start) = (&words[run.word()], &mut unsorted[..], run.start);
            let mut add = |child: Run, cell: Cell| {
                let cell = word.target(cell) & CELL_BITS;
                unsorted[made] = (child, cell);
                let is_wanted = (wanted >> cell & 1) as usize;
                made += is_wanted;
                next[usize::from(cell)] += is_wanted;
                sizes[usize::from(cell)] += child.size();
            };
            if run.children == UNDIVIDED {
                let field = shape.field_of(place);
                let cell_of = |entry: u32| field.of(&table.entries[entry as usize * width..]);
                let last = cell_of(run.end - 1);
                while cell_of(start) != last {
                    let cell = cell_of(start);
                    let end = (start + 1..run.end).find(|&entry| cell_of(entry) != cell).unwrap_or(run.end);
                    add(Run { start, end, ..*run }, cell);
                    start = end;
                }
                add(Run { start, ..*run }, last);
            } else {
                for node in &table.nodes[run.children as usize..] {
                    add(Run { start, end: node.end, children: node.children, ..*run }, node.cell as Cell);
                    start = node.end;
                    if start >= run.end {
                        break;
                    }
                }
            }
        }
        let unsorted = &unsorted[..made];
        let end =
            next[..=MAX_WIDE_CELLS].iter_mut().rfold(bottom, |start, count| start + std::mem::replace(count, start));
        if stack.len() < end {
            stack.resize(end, Run::default());
        }
        for (run, cell) in unsorted {
            let next = &mut next[usize::from(cell & CELL_BITS)];
            stack[*next] = *run;
            *next += 1;
        }
        (next, sizes)
    }
}
