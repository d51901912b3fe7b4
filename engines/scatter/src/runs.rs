//! The runs of table entries that a batch must mark.

use std::ops::Range;

use fifteen_machine::prefetch::prefetch_at;

use super::graph::Word;
use super::stages::Stages;
use super::table::{Extents, Head, Layer, Shelf, Tail};

/// Entries to send back through one word.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Run {
    pub start: usize,
    pub length: u32,
    pub word: u32,
}

/// A stage that has something to mark in a batch.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub depth: u32,
    pub runs: Range<usize>,
    pub entries: u64,
}

/// A word that sends a group to a shelf that is not empty.
struct Visit {
    place_of: [u8; 16],
    directory: usize,
    word: u32,
    mirrored: bool,
    /// The doors whose entries the word skips.
    skipped: [u8; 2],
}

/// A stage that has visits.
struct Visited {
    depth: u32,
    extents: Extents,
    visits: Range<usize>,
}

const VISITS_AT_ONCE: usize = u64::BITS as usize;

/// The memory that a thread needs for each word.
pub(super) const BYTES_PER_WORD: usize = size_of::<Visit>() + size_of::<usize>() + 2 * size_of::<Run>();

#[derive(Default)]
pub(super) struct Runs {
    visits: Vec<Visit>,
    visited: Vec<Visited>,
    /// For each visit, where the directory has the batch's list.
    lists: Vec<usize>,
    pub runs: Vec<Run>,
    pub steps: Vec<Step>,
}

impl Runs {
    /// Sifts the words once for all of a group's batches. Returns whether any is left.
    pub fn enter_group(&mut self, content: &[u32], layers: &[Layer], stages: &Stages, head: &Head) -> bool {
        self.visits.clear();
        self.visited.clear();
        for stage in &stages.stages {
            let (layer, first) = (layers[stage.layer], self.visits.len());
            for index in stage.words.clone() {
                let word = &stages.words[index];
                if let Some(Shelf { directory, doors, .. }) = layer.shelf(content, word, head) {
                    let skipped = word.door.filter(|_| doors > 1).map_or([0, 0], |door| [door, door + 1]);
                    let Word { place_of, mirrored, .. } = *word;
                    self.visits.push(Visit { place_of, directory, word: index as u32, mirrored, skipped });
                }
            }
            if self.visits.len() > first {
                self.visited.push(Visited {
                    depth: stage.depth,
                    extents: layer.extents,
                    visits: first..self.visits.len(),
                });
            }
        }
        self.lists.resize(self.lists.len().max(self.visits.len()), 0);
        self.runs.resize(self.runs.len().max(2 * self.visits.len()), Run::default());
        !self.visits.is_empty()
    }

    /// The entries that the batch marks.
    pub fn entries(&self) -> u64 {
        self.steps.iter().map(|step| step.entries).sum()
    }

    /// Lists the runs and steps of one batch of the group.
    #[inline(never)]
    pub fn enter_batch(&mut self, content: &[u32], tail: &Tail) {
        // The directories are seldom in the cache, so all their lines are asked for before any is read.
        for Visited { extents, visits, .. } in &self.visited {
            for (visit, list) in self.visits[visits.clone()].iter().zip(&mut self.lists[visits.clone()]) {
                *list = visit.directory + tail.key_by(&visit.place_of, visit.mirrored) * extents.doors;
                prefetch_at(content, *list);
                prefetch_at(content, *list + extents.doors);
            }
        }
        self.steps.clear();
        let mut count = 0;
        for Visited { depth, extents, visits } in &self.visited {
            let (first, mut entries) = (count, 0);
            let lists = self.lists[visits.clone()].chunks(VISITS_AT_ONCE);
            for (visits, lists) in self.visits[visits.clone()].chunks(VISITS_AT_ONCE).zip(lists) {
                // A mask, so that no read of a directory waits for the one before.
                let mut hits = 0u64;
                for (index, &list) in lists.iter().enumerate() {
                    hits |= u64::from(content[list] != content[list + extents.doors]) << index;
                }
                while hits != 0 {
                    let index = hits.trailing_zeros() as usize;
                    let Visit { directory, word, skipped, .. } = visits[index];
                    let offsets = &content[lists[index]..][..=extents.doors];
                    let sides = [[0, skipped[0].into()], [skipped[1].into(), extents.doors]];
                    for (start, length) in sides.map(|[from, to]| (offsets[from], offsets[to] - offsets[from])) {
                        self.runs[count] =
                            Run { start: directory + extents.directory_words() + start as usize, length, word };
                        count += usize::from(length > 0);
                        entries += u64::from(length);
                    }
                    hits &= hits - 1;
                }
            }
            if entries > 0 {
                self.steps.push(Step { depth: *depth, runs: first..count, entries });
            }
        }
    }
}
