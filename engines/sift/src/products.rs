//! Making a leaf's products: each entry of each run, sent through the run's word.

use fifteen_machine::prefetch::prefetch_at;

use crate::lanes::{Lanes, PIECE, RANKED_PIECE};
use crate::shape::{RANKED, SHORT};
use crate::walk::{Ground, Leaf, Run};
use crate::words::{WORD_BITS, Word};

/// How many pieces ahead entries are fetched.
const AHEAD: usize = 32;

/// A run's pieces are listed this many at a time, so that most runs take no branch.
const LISTED: usize = 16;

/// Some entries of a run: the first, then the word, and in the top byte their number.
type Piece = u64;

/// The most entries of a piece.
pub(crate) const fn piece_size(entry_bytes: usize) -> usize {
    if entry_bytes == RANKED { RANKED_PIECE } else { PIECE }
}

/// Cuts runs into pieces, so that the loop over them has no branch and can fetch far ahead.
#[derive(Default)]
pub(crate) struct Cutter {
    pieces: Vec<Piece>,
    /// For each group of runs, one of them and where its pieces end.
    groups: Vec<(Run, usize)>,
}

impl Cutter {
    /// Prepares the products of a leaf. Runs that are `alike` form a group.
    #[inline(always)]
    pub fn cut<'a, const E: usize>(
        &'a mut self,
        ground: &Ground<'a>,
        leaf: &Leaf<'a>,
        alike: impl Fn(&Run, &Run) -> bool,
    ) -> Products<'a, E> {
        let most = piece_size(E);
        let room = leaf.runs.len() + leaf.size / most + LISTED + AHEAD;
        if self.pieces.len() < room {
            self.pieces.resize(room, 0);
        }
        self.groups.clear();
        let (pieces, mut listed) = (&mut self.pieces[..], 0);
        for (index, run) in leaf.runs.iter().enumerate() {
            let (first, whole) = (u64::from(run.start) | (run.word() as u64) << 32, (run.size() - 1) / most);
            let mut piece = 0;
            while piece <= whole {
                let out: &mut [Piece; LISTED] = pieces[listed + piece..].first_chunk_mut().expect("there is room");
                *out = std::array::from_fn(|step| (first | (most as u64) << 56) + ((piece + step) * most) as u64);
                piece += LISTED;
            }
            pieces[listed + whole] = (first | ((run.size() - whole * most) as u64) << 56) + (whole * most) as u64;
            listed += whole + 1;
            if leaf.runs.get(index + 1).is_none_or(|next| !alike(run, next)) {
                self.groups.push((*run, listed));
            }
        }
        let entries = ground.table.entries.as_chunks().0;
        pieces[..AHEAD.min(listed)].iter().for_each(|&piece| fetch(entries, piece));
        // Past the last piece there is nothing to fetch but what is here already.
        let last = pieces[listed - 1];
        pieces[listed..][..AHEAD].fill(last);
        Products { entries, words: leaf.words, pieces, groups: self.groups.iter(), next: 0, end: 0, made: 0 }
    }
}

/// Fetches the lines that a piece's entries lie in, and no more: memory is the limit.
#[inline(always)]
fn fetch<const E: usize>(entries: &[[u8; E]], piece: Piece) {
    let (first, last) = (piece as u32 as usize, (piece >> 56) as usize - 1);
    let lines = piece_size(E) * E / 64;
    (0..=lines).for_each(|line| prefetch_at(entries, first + last * line / lines));
}

/// A leaf's products, as far as they have been made from its entries of `E` bytes.
pub(crate) struct Products<'a, const E: usize> {
    entries: &'a [[u8; E]],
    words: &'a [Word],
    pieces: &'a [Piece],
    groups: std::slice::Iter<'a, (Run, usize)>,
    /// The pieces that are left of the group.
    next: usize,
    end: usize,
    pub made: usize,
}

impl<const E: usize> Products<'_, E> {
    /// Goes on to the next group, and returns one of its runs.
    pub fn next_group(&mut self) -> Option<Run> {
        let &(run, end) = self.groups.next()?;
        self.end = end;
        Some(run)
    }

    /// Writes products of the group, as the last `K` bytes of an entry, until the leaf has `wanted` of them. Returns
    /// whether it has. `keys` must have room for every entry of the leaf, and a piece more.
    #[inline(always)]
    pub fn make<const K: usize>(&mut self, lanes: impl Lanes, keys: &mut [[u8; K]], wanted: usize) -> bool {
        let Self { entries, words, mut next, mut made, .. } = *self;
        let pieces = &self.pieces[..self.end + AHEAD];
        while made < wanted
            && let Some(&[piece, .., ahead]) = pieces[next..].first_chunk::<{ AHEAD + 1 }>()
        {
            fetch(entries, ahead);
            // A leaf's ranked words have just been made.
            if E != RANKED {
                prefetch_at(words, (ahead >> 32) as usize % (1 << WORD_BITS));
            }
            let word = &words[(piece >> 32) as usize % (1 << WORD_BITS)];
            let count = (piece >> 56) as usize % (2 * piece_size(E));
            let (entries, out) = (&entries[piece as u32 as usize..], &mut keys[made..]);
            made += if E == RANKED {
                let (entries, out) = (entries.as_flattened().as_chunks().0, out.as_flattened_mut().as_chunks_mut().0);
                let entries = entries.first_chunk().expect("there is padding");
                lanes.multiply_ranked(word, entries, count, out.first_chunk_mut().expect("there is room"))
            } else {
                let entries: &[[u8; E]; PIECE] = entries.first_chunk().expect("there is padding");
                let tails = std::array::from_fn(|index| *entries[index].last_chunk().expect("a key fits an entry"));
                let out = out.first_chunk_mut().expect("there is room");
                match E {
                    SHORT => lanes.multiply::<K, 32>(word, &tails, count, out),
                    _ => lanes.multiply::<K, 48>(word, &tails, count, out),
                }
            };
            next += 1;
        }
        (self.next, self.made) = (next, made);
        made >= wanted
    }
}
