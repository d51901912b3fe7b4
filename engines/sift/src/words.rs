//! Words: the shortest sequences of moves that bring the blank to a given cell, as permutations of the cells.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fifteen_cosets::{Forest, Track};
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
    pub doors: u32,
    /// The stop that its moves end on. A ranked word has here the [tag](crate::slots) of its products.
    pub stop: u32,
}

impl Word {
    #[inline(always)]
    pub fn target(&self, cell: Cell) -> Cell {
        bytemuck::bytes_of(self)[usize::from(cell & CELL_BITS)]
    }
}

/// The words that end on one track, shortest first. Each also slides the blank on to the hub, which adds nothing to its
/// length.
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
    stop: u8,
    first_moves: Doors,
    doors: Doors,
}

impl Words {
    /// Leaves out the words that can end by a move along the track, since a shorter one reaches their classes. `longest`
    /// is the greatest length for each cell.
    pub fn ending_on(
        board: Board,
        metric: Metric,
        (forest, track): (&Forest, &Track),
        longest: impl Fn(Cell) -> u32,
    ) -> Self {
        let mut by_length: Vec<Vec<Before>> = Vec::new();
        for &(cell, stop) in &track.stops {
            let is_along =
                |way: &Direction| way.room(board, cell) > 0 && forest.has_move(cell, way.source(board, cell));
            let along = Direction::ALL.into_iter().filter(is_along).fold(0, |doors, way| doors | 1 << way as u8);
            // Sliding says where each cell's token comes from, and a word needs to know where it goes.
            let mut slid: Cells = std::array::from_fn(|cell| cell as Cell);
            forest.slide_to_hub(cell, &mut slid);
            let slid = inverse(slid);
            for (length, mut level) in Before::levels(board, metric, cell, longest(cell)).into_iter().enumerate() {
                level.retain(|before| before.doors.0 & along == 0);
                for before in &mut level {
                    (before.tokens, before.stop) = (before.tokens.map(|cell| slid[usize::from(cell)]), stop);
                    // With no moves of its own, a word ends as its entries do.
                    before.first_moves.0 |= if length == 0 { along } else { 0 };
                }
                by_length.resize_with(by_length.len().max(length + 1), Vec::new);
                by_length[length].extend(level);
            }
        }
        let count: usize = by_length.iter().map(Vec::len).sum();
        assert!(count <= 1 << WORD_BITS, "the words outgrew their forecast");
        let (list, sources) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut words = Self { list, sources, ends: Vec::new(), digest: 0 };
        for level in by_length {
            words.list.extend(level.iter().map(Before::word));
            words.sources.extend(level.iter().map(|before| inverse(before.tokens)));
            words.ends.push(words.list.len());
        }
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
    /// The words that end on `blank`, by length: a breadth-first search, backwards from the word of no moves.
    fn levels(board: Board, metric: Metric, blank: Cell, longest: u32) -> Vec<Vec<Self>> {
        let tokens = std::array::from_fn(|cell| cell as Cell);
        let mut levels = vec![vec![Self { tokens, blank, stop: 0, first_moves: Doors(0), doors: Doors(0) }]];
        // Words are numbered through all the levels, and the new level's start at `first`.
        let (mut seen, mut first, mut steps) = (HashMap::from([(tokens, 0)]), 1, Vec::new());
        while levels.len() <= longest as usize && !levels[levels.len() - 1].is_empty() {
            let mut level: Vec<Self> = Vec::new();
            for later in &levels[levels.len() - 1] {
                later.step_back(board, metric, &mut steps);
                for earlier in steps.drain(..) {
                    match seen.entry(earlier.tokens) {
                        Entry::Vacant(place) => {
                            place.insert(first + level.len() as u32);
                            level.push(earlier);
                        }
                        Entry::Occupied(place) if *place.get() >= first => {
                            let twin = &mut level[(*place.get() - first) as usize];
                            twin.first_moves.0 |= earlier.first_moves.0;
                            twin.doors.0 |= earlier.doors.0;
                        }
                        Entry::Occupied(_) => {}
                    }
                }
            }
            first += level.len() as u32;
            levels.push(level);
        }
        levels
    }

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
        Word { targets, first_moves: self.first_moves.spread(), doors: self.doors.0.into(), stop: self.stop.into() }
    }
}

fn inverse(cells: Cells) -> Cells {
    let mut inverse = [0; MAX_WIDE_CELLS];
    (0..).zip(cells).for_each(|(index, cell)| inverse[usize::from(cell)] = index);
    inverse
}
