//! Making a leaf's products: each entry of each run, sent through the run's word.

use fifteen_machine::prefetch::prefetch_at;

use crate::lanes::{Lanes, PIECE};
use crate::walk::{Ground, Run};

/// How many pieces ahead entries are fetched.
const AHEAD: usize = 24;

/// A run's pieces are listed this many at a time, so that most runs take no branch.
const LISTED: usize = 8;

/// Up to [`PIECE`] entries of a run: the first, then the word, and in the top byte their number.
type Piece = u64;

/// Cuts runs into pieces, so that the loop over them has no branch and can fetch far ahead.
#[derive(Default)]
pub(crate) struct Cutter {
    pieces: Vec<Piece>,
    /// For each group of runs, its first run and where its pieces end.
    groups: Vec<(Run, usize)>,
}

impl Cutter {
    /// Writes the products of `runs`, as the last `K` bytes of an entry of `E`. Runs that are `alike` form a group.
    /// `on_group` is told its first run, and where its products end.
    ///
    /// `keys` must have room for every entry, and a piece more.
    #[inline(always)]
    pub fn multiply<const E: usize, const K: usize>(
        &mut self,
        lanes: impl Lanes,
        ground: &Ground,
        (runs, alike): (&[Run], impl Fn(&Run, &Run) -> bool),
        keys: &mut [[u8; K]],
        mut on_group: impl FnMut(&Run, usize),
    ) {
        self.cut(runs, alike, keys.len());
        let (entries, words) = (ground.table.entries.as_chunks::<E>().0, &ground.words.list[..]);
        let fetch = |piece: Piece| {
            (0..=PIECE * E / 64)
                .for_each(|line| prefetch_at(ground.table.entries, piece as u32 as usize * E + 64 * line))
        };
        self.pieces[..AHEAD].iter().copied().for_each(fetch);
        let (mut made, mut start) = (0, 0);
        for (run, end) in &self.groups {
            for (&piece, &ahead) in self.pieces[start..*end].iter().zip(&self.pieces[start + AHEAD..]) {
                fetch(ahead);
                let (word, count) = (&words[(piece >> 32) as usize % (1 << 24)], (piece >> 56) as usize % (2 * PIECE));
                let entries: &[[u8; E]; PIECE] =
                    entries[piece as u32 as usize..].first_chunk().expect("there is padding");
                let tails = std::array::from_fn(|index| *entries[index].last_chunk().expect("a key fits an entry"));
                let out = keys[made..].first_chunk_mut().expect("there is room");
                made += if E == 16 {
                    lanes.multiply::<K, 32>(word, &tails, count, out)
                } else {
                    lanes.multiply::<K, 48>(word, &tails, count, out)
                };
            }
            on_group(run, made);
            start = *end;
        }
    }

    #[inline(always)]
    fn cut(&mut self, runs: &[Run], alike: impl Fn(&Run, &Run) -> bool, most_entries: usize) {
        let room = runs.len() + most_entries / PIECE + LISTED + AHEAD;
        if self.pieces.len() < room {
            self.pieces.resize(room, 0);
        }
        self.groups.clear();
        let (pieces, mut listed) = (&mut self.pieces[..], 0);
        for (index, run) in runs.iter().enumerate() {
            let (first, whole) = (u64::from(run.start) | (run.word() as u64) << 32, (run.size() - 1) / PIECE);
            let mut piece = 0;
            while piece <= whole {
                let out: &mut [Piece; LISTED] = pieces[listed + piece..].first_chunk_mut().expect("there is room");
                *out = std::array::from_fn(|step| (first | (PIECE as u64) << 56) + ((piece + step) * PIECE) as u64);
                piece += LISTED;
            }
            pieces[listed + whole] = (first | ((run.size() - whole * PIECE) as u64) << 56) + (whole * PIECE) as u64;
            listed += whole + 1;
            if runs.get(index + 1).is_none_or(|next| !alike(run, next)) {
                self.groups.push((*run, listed));
            }
        }
    }
}
