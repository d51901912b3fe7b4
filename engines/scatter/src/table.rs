//! Reading the table: every node within a radius of the goal, by layer and then by batch.
//!
//! A *layer* is the nodes at one distance from the goal, and a *section* those with the blank on one cell or line.
//!
//! The content is 32-bit words, and addresses in it count 16-word lines.
//!
//! - The header is the number of layers, then for each layer the address of its index and its number of doors.
//! - A layer's index has, for each section and each placing of the head tiles, the address of a shelf, or 0.
//! - A shelf is a directory and then entries. The directory has the offset of a list for each placing of the tail
//!   tiles and each door, and one more for the end.
//! - An entry has the place of each stored tile, a nibble each.
//!
//! The last layer lists each node under a door that leads toward the goal. The other layers have one door.

use fifteen_shared::Token;

use super::graph::Word;
use super::roles::{HEAD_TILES, Roles, TAIL_TILES};

pub(crate) const LINE_WORDS: usize = 16;
pub(crate) const HEADER_WORDS: usize = 1024;

/// What 32-bit addresses of lines can reach: 256 GiB.
pub(crate) const MOST_TABLE_BYTES: u64 = (4 * LINE_WORDS as u64) << u32::BITS;

/// The address of the line that starts at this word.
pub(crate) fn address(word: usize) -> u32 {
    (word / LINE_WORDS).try_into().expect("a table is built within MOST_TABLE_BYTES")
}

/// The labels of a few tiles, in the order that a word reads them: as they are, and each in its partner's stead.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placing<const TILES: usize> {
    pub labels: [[u8; TILES]; 2],
    /// A bit for each label that these tiles and those placed before them have.
    pub taken: u16,
}

pub(crate) type Head = Placing<HEAD_TILES>;
pub(crate) type Tail = Placing<TAIL_TILES>;

impl<const TILES: usize> Placing<TILES> {
    /// Every way to give `tiles` labels that `taken` leaves, and that agree with `required`.
    ///
    /// Fewer tiles than `TILES` are padded in front with the label of the `blank`, whose place counts as 0.
    pub fn all(
        roles: &Roles,
        tiles: &[Token],
        blank: u8,
        taken: u16,
        required: impl Fn(Token) -> Option<u8>,
    ) -> Vec<Self> {
        let padding = TILES - tiles.len();
        let mut placings = vec![Self { labels: [[blank; TILES]; 2], taken }];
        for (index, &tile) in tiles.iter().enumerate() {
            let partner = roles.mirror.and_then(|mirror| tiles.iter().position(|&other| other == mirror.token(tile)));
            let choices = required(tile).map_or(roles.board().all_cells(), |label| label..label + 1);
            let mut longer = Vec::with_capacity(placings.len() * choices.len());
            for placing in &placings {
                for label in choices.clone().filter(|label| placing.taken >> label & 1 == 0) {
                    let mut next = Self { taken: placing.taken | 1 << label, ..*placing };
                    next.labels[0][padding + index] = label;
                    next.labels[1][padding + partner.unwrap_or(index)] = label;
                    longer.push(next);
                }
            }
            placings = longer;
        }
        placings
    }

    /// The places that a word sends the tiles to, a nibble each.
    #[inline(always)]
    pub fn key(&self, word: &Word) -> usize {
        self.key_by(&word.place_of, word.mirrored)
    }

    #[inline(always)]
    pub fn key_by(&self, place_of: &[u8; 16], mirrored: bool) -> usize {
        let labels = &self.labels[usize::from(mirrored)];
        labels.iter().fold(0, |key, &label| key << 4 | usize::from(place_of[usize::from(label & 15)]))
    }
}

/// The sizes of a layer's parts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extents {
    /// Head keys in a section.
    pub heads: usize,
    /// Tail keys in a shelf.
    pub tails: usize,
    pub doors: usize,
}

impl Extents {
    pub fn new(roles: &Roles, doors: usize) -> Self {
        Self { heads: 1 << (4 * roles.head.len()), tails: 1 << (4 * roles.tail.len()), doors }
    }

    #[inline(always)]
    pub fn directory_words(&self) -> usize {
        self.tails * self.doors + 1
    }

    #[inline(always)]
    pub fn index_slot(&self, word: &Word, head: &Head) -> usize {
        usize::from(word.section) * self.heads + head.key(word)
    }
}

/// The nodes at one distance from the goal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layer {
    /// Where the index starts, in words.
    pub index: usize,
    pub extents: Extents,
}

impl Layer {
    pub fn all(content: &[u32], roles: &Roles) -> Vec<Self> {
        let layer = |pair: &[u32]| Self {
            index: pair[0] as usize * LINE_WORDS,
            extents: Extents::new(roles, pair[1] as usize),
        };
        content[1..HEADER_WORDS].chunks(2).take(content[0] as usize).map(layer).collect()
    }

    /// The shelf that a word sends a group to, unless it is empty.
    #[inline(always)]
    pub fn shelf(&self, content: &[u32], word: &Word, head: &Head) -> Option<Shelf> {
        let directory = content[self.index + self.extents.index_slot(word, head)] as usize * LINE_WORDS;
        let entries = directory + self.extents.directory_words();
        (directory != 0).then_some(Shelf { directory, entries, doors: self.extents.doors })
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Shelf {
    pub directory: usize,
    pub entries: usize,
    pub doors: usize,
}

impl Shelf {
    /// Where a tail key's list for a door starts; for the door after the last, where its lists end.
    #[inline(always)]
    pub fn list_start(&self, content: &[u32], tail_key: usize, door: usize) -> usize {
        self.entries + content[self.directory + tail_key * self.doors + door] as usize
    }

    /// A tail key's entries, whatever their door.
    #[inline(always)]
    pub fn list(&self, content: &[u32], tail_key: usize) -> std::ops::Range<usize> {
        self.list_start(content, tail_key, 0)..self.list_start(content, tail_key, self.doors)
    }
}
