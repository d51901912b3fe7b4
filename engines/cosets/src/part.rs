//! Parts: the units into which a wide board's heaviest cosets are cut.
//!
//! Take the tiles that follow a unit's prefix, the outermost first. The first two that are away from home each give a
//! *digit*: twice the tile's place in that order, plus one if it has strayed further sideways than up or down. A part
//! is the positions whose digits end in given bits. Any one tile is mostly at home, so cells would share the work out
//! unevenly, and these digits do not.

use fifteen_shared::{Board, Cell, Metric};

use crate::forest::Forest;

/// How many bits of a part's number one digit settles.
const DIGIT_BITS: u8 = 3;

/// Only the tokens before this place give digits, since every part of a coset has to look at them. Cosets of classes are
/// larger, and need the digits of more tokens to share them out.
pub(crate) fn places(board: Board, forest: &Forest) -> u8 {
    if forest.is_bare() { 13 } else { (board.cells() as u8).saturating_sub(12).max(13) }
}

/// What is still asked of the tiles that have not been looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    bits: u8,
    number: u8,
    places: u8,
}

impl Part {
    /// The part that asks nothing.
    pub const WHOLE: Self = Self { bits: 0, number: 0, places: 0 };

    /// Part `number` of 2^`bits`, by the digits of the tokens in so many [`places`].
    pub(crate) fn new(number: u8, bits: u8, places: u8) -> Self {
        if bits == 0 { Self::WHOLE } else { Self { bits, number, places } }
    }

    pub(crate) fn number(self) -> u8 {
        self.number
    }

    /// What is left to ask once the tile at `place` in the order is found on `cell`; `None` if that rules the part out.
    pub fn after(self, board: Board, place: usize, home: Cell, cell: Cell) -> Option<Self> {
        let mut rest = self;
        if cell != home && self != Self::WHOLE {
            let sideways = board.column_of(cell).abs_diff(board.column_of(home));
            let digit = 2 * place as u8 + u8::from(2 * sideways > board.distance(cell, home));
            let bits = self.bits.min(DIGIT_BITS);
            if !(digit ^ self.number).is_multiple_of(1 << bits) {
                return None;
            }
            rest = Self::new(self.number >> bits, self.bits - bits, self.places);
        }
        // A digit that is missing is 0.
        if place + 1 < self.places.into() { Some(rest) } else { (rest.number == 0).then_some(Self::WHOLE) }
    }
}

/// How many times a unit's cosets are halved, by how far its tiles are from home in all. Few moves reach them, so the
/// cosets that have them near home are the heavy ones.
/// Multi-tile moves spread them sooner.
pub(crate) fn halvings(metric: Metric, strayed: u32) -> u8 {
    match (metric, strayed) {
        (Metric::Stm, 0..=1) => 6,
        (Metric::Stm, 2..=3) | (_, 0..=1) => 3,
        (_, 2..=3) => 2,
        (Metric::Stm, 4) => 1,
        _ => 0,
    }
}
