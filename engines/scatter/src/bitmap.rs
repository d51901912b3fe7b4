//! A batch's bitmap: one bit for each way to place its free tiles.

use std::ops::Range;

use fifteen_machine::{Error, Pages};
use fifteen_shared::lehmer;

use super::lanes::{Lanes, RANKED, Ranks};
use super::roles::{Roles, SLOTS};

/// Room for any 16-bit index, so that the inner loops check no bounds.
pub(crate) type Words = [u64; 1 << 16];

/// One huge page: contiguous memory spreads evenly over the cache.
pub(crate) const BITMAP_BYTES: usize = 2 << 20;

/// Undoing more vectors of marks than this takes longer than zeroing everything.
const JOURNAL: usize = 192;

pub(crate) struct Bitmap {
    pages: Pages,
    /// The words that a batch can reach.
    extent: usize,
    /// The ranks marked since the bitmap was clear, until there are too many; then the last few.
    journal: Box<[Ranks; JOURNAL + 2]>,
    vectors: usize,
}

/// A bitmap, open for the inner loops.
pub(crate) struct Marker<'a> {
    words: &'a mut Words,
    journal: &'a mut [Ranks; JOURNAL + 2],
    vectors: &'a mut usize,
    extent: usize,
}

impl Bitmap {
    pub fn new(roles: &Roles) -> Result<Self, Error> {
        let extent = (lehmer::factorial(SLOTS - roles.spare_nibbles()) as usize).div_ceil(120);
        Ok(Self {
            pages: Pages::zeroed(BITMAP_BYTES)?,
            extent,
            journal: Box::new([Ranks::default(); JOURNAL + 2]),
            vectors: 0,
        })
    }

    #[inline(always)]
    pub fn marker(&mut self) -> Marker<'_> {
        let words = bytemuck::cast_slice_mut(&mut self.pages).first_chunk_mut().expect("the pages hold the words");
        Marker { words, journal: &mut self.journal, vectors: &mut self.vectors, extent: self.extent }
    }
}

impl Marker<'_> {
    /// Takes the next vector's ranks from `rank`, and returns a ticket for marking them. A ticket lasts until the
    /// second call after its own.
    #[inline(always)]
    pub fn enter(&mut self, rank: impl FnOnce(&mut Ranks)) -> usize {
        let ticket = (*self.vectors).min(JOURNAL + *self.vectors % 2);
        *self.vectors += 1;
        rank(&mut self.journal[ticket]);
        ticket
    }

    /// Sets the bits of the first `lanes` ranks.
    #[inline(always)]
    pub fn set(&mut self, ticket: usize, lanes: usize) {
        let ranks = &self.journal[ticket];
        for_each_lane(
            lanes,
            #[inline(always)]
            |lane| {
                self.words[usize::from(ranks.words[lane])] |= 1u64.wrapping_shl(ranks.bits[lane].into());
            },
        );
    }

    /// Sets the bits of the first `lanes` ranks, and returns how many were set already.
    #[inline(always)]
    pub fn set_counting(&mut self, kernel: impl Lanes, ticket: usize, lanes: usize) -> u64 {
        let (ranks, mut repeats) = (&self.journal[ticket], 0);
        for_each_lane(
            lanes,
            #[inline(always)]
            |lane| kernel.set_counting(&mut self.words[usize::from(ranks.words[lane])], ranks.bits[lane], &mut repeats),
        );
        repeats
    }

    /// Sets the bits of the first `lanes` ranks, which differ, and returns a bit for each lane whose bit was clear.
    #[inline(always)]
    pub fn set_telling(&mut self, kernel: impl Lanes, ticket: usize, lanes: usize) -> u32 {
        let (ranks, mut earlier) = (&self.journal[ticket], u32::MAX);
        for (&word, &bit) in ranks.words[..lanes].iter().zip(&ranks.bits[..lanes]).rev() {
            kernel.set_telling(&mut self.words[usize::from(word)], bit, &mut earlier);
        }
        !earlier
    }

    /// The set bits that `mask` picks from each of a range of words.
    #[inline(always)]
    pub fn count_in(&self, words: Range<usize>, mask: u64) -> u64 {
        let mut count = 0;
        for word in &self.words[words] {
            count += u64::from((word & mask).count_ones());
        }
        count
    }

    pub fn words(&self) -> &[u64] {
        &self.words[..self.extent]
    }

    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.count_in(0..self.extent, u64::MAX)
    }

    /// Whether so many more entries would make it quicker to zero every word than to undo each mark.
    #[inline(always)]
    pub fn is_wiped_after(&self, entries: u64) -> bool {
        let vectors = *self.vectors + entries as usize / RANKED;
        vectors > JOURNAL || vectors * RANKED > self.extent
    }

    /// [`count`](Self::count) and [`clear`](Self::clear), in one pass.
    #[inline(always)]
    pub fn take_count(&mut self) -> u64 {
        *self.vectors = 0;
        // With a zero that it can see, the compiler would make two passes.
        let (mut count, zero) = (0, std::hint::black_box(0));
        for word in &mut self.words[..self.extent] {
            count += u64::from(std::mem::replace(word, zero).count_ones());
        }
        count
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        let (is_wiped, vectors) = (self.is_wiped_after(0), std::mem::take(self.vectors));
        if is_wiped {
            return self.words[..self.extent].fill(0);
        }
        for ranks in &self.journal[..vectors] {
            for &word in &ranks.words {
                self.words[usize::from(word)] = 0;
            }
        }
    }
}

/// A full vector is unrolled, so that the processor sees past it to the next vector's ranking. Its lanes go out
/// of order, because neighbours often mark the same word, and would wait for each other.
#[inline(always)]
fn for_each_lane(lanes: usize, mut work: impl FnMut(usize)) {
    macro_rules! unrolled {
        ($($first:literal)*) => { $(work($first); work($first + 8); work($first + 16); work($first + 24);)* };
    }
    if lanes >= RANKED {
        unrolled!(0 4 2 6 1 5 3 7);
    } else {
        (0..lanes).for_each(work);
    }
}
