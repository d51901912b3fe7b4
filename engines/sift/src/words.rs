//! Words: the shortest sequences of moves that bring the blank to a given cell, as permutations of the cells.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fifteen_shared::{Board, Cell, Direction, MAX_WIDE_CELLS, Metric};
use twox_hash::XxHash3_64;

use crate::shape::{CELL_BITS, Doors};

/// A run has this many bits for the number of its word.
pub(crate) const WORD_BITS: u32 = 24;

/// What is kept for a word, and what listing it needs for a while.
pub(crate) const BYTES_PER_WORD: usize = size_of::<Word>() + size_of::<Cells>();
pub(crate) const LISTING_BYTES_PER_WORD: usize = 200;

type Cells = [Cell; MAX_WIDE_CELLS];

/// By cell.
pub(crate) type Ranks = [u8; CELL_BITS as usize + 1];
pub(crate) const TAKEN: u8 = u8::MAX;

/// One cache line.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Word {
    /// Where the token on each cell ends up, in the three parts that a byte shuffle can hold. A
    /// [ranked](crate::lanes::Lanes::rank) word has there the cell that each rank ends up on, and then that cell's rank.
    pub targets: [[Cell; 16]; 3],
    /// The moves that it can start with, as entries hold their doors. An entry with such a door gives nothing new.
    pub first_moves: u64,
    /// The [doors](Doors) that it gives its products.
    pub doors: u64,
}

impl Word {
    #[inline(always)]
    pub fn target(&self, cell: Cell) -> Cell {
        bytemuck::bytes_of(self)[usize::from(cell & CELL_BITS)]
    }
}

/// The words that end on one cell, shortest first.
pub(crate) struct Words {
    pub list: Vec<Word>,
    /// For each word, where the token that ends up on each cell comes from.
    pub sources: Vec<Cells>,
    /// Where the words of each length end.
    ends: Vec<usize>,
    digest: u64,
}

/// The board before a word, with each token named by the cell that it ends up on.
#[derive(Clone, Copy)]
struct Before {
    tokens: Cells,
    blank: Cell,
    first_moves: Doors,
    doors: Doors,
}

impl Words {
    /// A breadth-first search, backwards from the word of no moves.
    pub fn ending_on(board: Board, metric: Metric, blank: Cell, longest: u32) -> Self {
        let tokens = std::array::from_fn(|cell| cell as Cell);
        let mut found = vec![Before { tokens, blank, first_moves: Doors(0), doors: Doors(0) }];
        let (mut seen, mut ends, mut start) = (HashMap::from([(tokens, 0)]), vec![1], 0);
        while ends.len() <= longest as usize && start < found.len() {
            let (end, mut steps) = (found.len(), Vec::new());
            for later in start..end {
                found[later].step_back(board, metric, &mut steps);
                for earlier in steps.drain(..) {
                    match seen.entry(earlier.tokens) {
                        Entry::Vacant(place) => {
                            place.insert(found.len() as u32);
                            found.push(earlier);
                        }
                        Entry::Occupied(place) if *place.get() as usize >= end => {
                            let twin = &mut found[*place.get() as usize];
                            twin.first_moves.0 |= earlier.first_moves.0;
                            twin.doors.0 |= earlier.doors.0;
                        }
                        Entry::Occupied(_) => {}
                    }
                }
            }
            ends.push(found.len());
            start = end;
        }
        drop(seen);
        assert!(found.len() <= 1 << WORD_BITS, "the words outgrew their forecast");
        let (list, sources) = (found.iter().map(Before::word).collect(), found.iter().map(Before::sources).collect());
        let words = Self { list, sources, ends, digest: 0 };
        Self { digest: words.hash(), ..words }
    }

    pub fn of_length(&self, length: u32) -> Range<usize> {
        let end = |lengths: usize| lengths.checked_sub(1).map_or(0, |last| self.ends[last.min(self.ends.len() - 1)]);
        end(length as usize)..end(length as usize + 1)
    }

    /// Results rest on the words as they do on the table.
    pub fn is_unchanged(&self) -> bool {
        self.hash() == self.digest
    }

    fn hash(&self) -> u64 {
        XxHash3_64::oneshot_with_seed(
            XxHash3_64::oneshot(bytemuck::cast_slice(&self.list)),
            self.sources.as_flattened(),
        )
    }
}

impl Before {
    /// Appends what the board may have been a move earlier.
    fn step_back(&self, board: Board, metric: Metric, out: &mut Vec<Self>) {
        let door = |direction: Direction| match metric {
            Metric::Stm => Doors(1 << direction as u8),
            _ => Doors(1 << u8::from(direction.is_horizontal())),
        };
        for direction in Direction::ALL.into_iter().filter(|&direction| door(direction).0 & self.first_moves.0 == 0) {
            let room = direction.room(board, self.blank);
            let doors = if self.doors == Doors(0) { door(direction) } else { self.doors };
            let mut earlier = Self { first_moves: door(direction.opposite()), doors, ..*self };
            for _ in 0..if metric == Metric::Stm { room.min(1) } else { room } {
                let source = direction.source(board, earlier.blank);
                earlier.tokens.swap(earlier.blank.into(), source.into());
                earlier.blank = source;
                out.push(earlier);
            }
        }
    }

    fn word(&self) -> Word {
        let mut targets = [[0; 16]; 3];
        targets.as_flattened_mut()[..MAX_WIDE_CELLS].copy_from_slice(&self.tokens);
        Word { targets, first_moves: self.first_moves.spread(), doors: self.doors.0.into() }
    }

    fn sources(&self) -> Cells {
        let mut sources = [0; MAX_WIDE_CELLS];
        (0..).zip(self.tokens).for_each(|(cell, target)| sources[usize::from(target)] = cell);
        sources
    }
}
