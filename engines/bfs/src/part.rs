//! Parts: the units into which a wide board's heaviest cosets are cut.
//!
//! Take the tiles that a unit does not place, the farthest from the blank's home first. The first two that are away
//! from home each give a *digit*: twice the tile's place in that order, plus one if it has strayed further sideways
//! than up or down. A part is the positions whose digits end in given bits. Far tiles are mostly at home, so their
//! cells would share the work out unevenly, and these digits do not.

use fifteen_shared::{Board, Cell};

/// How many bits of a part's number one digit settles.
const DIGIT_BITS: u8 = 3;

/// What is still asked of the tiles that have not been looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    bits: u8,
    number: u8,
}

impl Part {
    /// The part that asks nothing.
    pub const WHOLE: Self = Self { bits: 0, number: 0 };

    /// Part `number` of 2^`bits`.
    pub(crate) fn new(number: u8, bits: u8) -> Self {
        Self { bits, number }
    }

    pub(crate) fn number(self) -> u8 {
        self.number
    }

    /// What is left to ask once the tile at `place` in the order is found on `cell`; `None` if that rules the part out.
    pub fn after(self, board: Board, place: usize, home: Cell, cell: Cell) -> Option<Self> {
        if cell == home || self.bits == 0 {
            return Some(self);
        }
        let sideways = board.column_of(cell).abs_diff(board.column_of(home));
        let digit = 2 * place as u8 + u8::from(2 * sideways > board.distance(cell, home));
        let bits = self.bits.min(DIGIT_BITS);
        (digit ^ self.number)
            .is_multiple_of(1 << bits)
            .then(|| Self { bits: self.bits - bits, number: self.number >> bits })
    }

    /// What is left once the tiles have run out: a missing digit is 0.
    pub fn at_end(self) -> Option<Self> {
        (self.number == 0).then_some(Self::WHOLE)
    }
}

/// How many times a unit's cosets are halved, by how far its tiles are from home in all. Few moves reach them, so the
/// cosets that have them near home are the heavy ones.
pub(crate) fn halvings(strayed: u32) -> u8 {
    match strayed {
        0..=1 => 5,
        2..=3 => 3,
        4 => 2,
        _ => 0,
    }
}
