//! The breadth-first search that fills the pattern tables.
//!
//! A table is cut into blocks so that a step takes all of one block's entries into one other block. Each block then
//! collects its next frontier from a few neighbours, within the processor's cache and without locks.

use rayon::prelude::*;

const WORD_BITS: usize = u64::BITS as usize;

/// The distance of an entry that no moves reach.
pub(super) const UNREACHED: u8 = u8::MAX;

/// A graph whose steps can all be taken back.
pub(super) trait Blocks: Sync {
    fn count(&self) -> usize;

    /// The entries in each block.
    fn entries(&self) -> usize;

    /// Marks each entry of `block` that is one step from an entry in `frontier`.
    fn gather(&self, block: usize, frontier: &Frontier, marks: &mut Marks);
}

/// The entries at one distance.
pub(super) struct Frontier {
    words: usize,
    bits: Vec<u64>,
    occupied: Vec<bool>,
}

impl Frontier {
    fn empty(blocks: &impl Blocks) -> Self {
        let words = blocks.entries().div_ceil(WORD_BITS);
        Self { words, bits: vec![0; words * blocks.count()], occupied: vec![false; blocks.count()] }
    }

    /// A block's bits, if any is set.
    pub fn block(&self, block: usize) -> Option<&[u64]> {
        self.occupied[block].then(|| &self.bits[block * self.words..][..self.words])
    }
}

/// One block's bits, while they are gathered.
pub(super) struct Marks {
    bits: Vec<u64>,
    touched: bool,
}

impl Marks {
    /// Marks the image of each entry in `source`.
    #[inline]
    pub fn add(&mut self, source: &[u64], image: impl Fn(usize) -> usize) {
        self.touched = true;
        let bits = &mut self.bits[..];
        for_each_entry(source, |entry| {
            let entry = image(entry);
            bits[entry / WORD_BITS] |= 1 << (entry % WORD_BITS);
        });
    }

    /// Marks the entries in `source` themselves.
    pub fn add_unchanged(&mut self, source: &[u64]) {
        self.touched = true;
        self.bits.iter_mut().zip(source).for_each(|(word, more)| *word |= more);
    }
}

#[inline]
pub(super) fn for_each_entry(bits: &[u64], mut visit: impl FnMut(usize)) {
    for (index, &word) in bits.iter().enumerate() {
        let mut left = word;
        while left != 0 {
            visit(index * WORD_BITS + left.trailing_zeros() as usize);
            left &= left - 1;
        }
    }
}

/// Passes each frontier to `record` with its distance from the seeds, which are (block, entry) pairs.
pub(super) fn spread(blocks: &impl Blocks, seeds: &[(usize, usize)], mut record: impl FnMut(u8, &Frontier)) {
    let (mut frontier, mut older) = (Frontier::empty(blocks), Frontier::empty(blocks));
    let words = frontier.words;
    for &(block, entry) in seeds {
        frontier.bits[block * words + entry / WORD_BITS] |= 1 << (entry % WORD_BITS);
        frontier.occupied[block] = true;
    }
    for distance in 0..UNREACHED {
        if !frontier.occupied.contains(&true) {
            break;
        }
        record(distance, &frontier);
        // A neighbour that is in neither of the last two frontiers is new, and takes the older one's room.
        older.bits.par_chunks_mut(words).zip(&mut older.occupied).enumerate().for_each_init(
            || Marks { bits: vec![0; words], touched: false },
            |marks, (block, (bits, occupied))| {
                blocks.gather(block, &frontier, marks);
                if std::mem::take(&mut marks.touched) || *occupied {
                    for ((word, marked), last) in
                        bits.iter_mut().zip(&mut marks.bits).zip(&frontier.bits[block * words..])
                    {
                        *word = std::mem::take(marked) & !*word & !last;
                    }
                    *occupied = bits.iter().any(|&word| word != 0);
                }
            },
        );
        std::mem::swap(&mut frontier, &mut older);
    }
}
