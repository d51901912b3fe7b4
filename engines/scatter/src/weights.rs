//! Mirror weights inside a batch.

use std::ops::Range;

use fifteen_shared::{BLANK, Cell, MAX_CELLS, Numbering, Token};

use super::lanes::DIGIT_STRIDES;
use super::roles::Roles;
use super::table::{Head, Tail};

/// The cells of the tokens placed so far.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Placed([Option<Cell>; MAX_CELLS]);

/// A run of a batch's bits whose cosets all have one weight, other than 0.
#[derive(Debug, Clone)]
pub(crate) struct Share {
    pub bits: Range<usize>,
    pub weight: u8,
}

impl Share {
    /// The share's words, and the mask that picks its bits from each: a share is whole words, or part of one.
    #[inline(always)]
    pub fn words(&self) -> (Range<usize>, u64) {
        let mask = u64::MAX >> (64 - self.bits.len().min(64)) << (self.bits.start % 64);
        (self.bits.start / 64..self.bits.end.div_ceil(64), mask)
    }
}

impl Placed {
    pub fn with(mut self, tokens: &[Token], cells: &[Cell]) -> Self {
        // From the back, since a head or a tail is padded in front.
        for (&token, &cell) in tokens.iter().rev().zip(cells.iter().rev()) {
            self.0[usize::from(token)] = Some(cell);
        }
        self
    }

    pub fn batch(roles: &Roles, blank: Cell, head: &Head, tail: &Tail) -> Self {
        Self::default().with(&[BLANK], &[blank]).with(&roles.head, &head.labels[0]).with(&roles.tail, &tail.labels[0])
    }

    pub fn cell_of(&self, token: Token) -> Option<Cell> {
        self.0[usize::from(token)]
    }

    /// The weight, if the placed tokens decide it.
    pub fn weight(&self, numbering: &Numbering) -> Option<u8> {
        let mut cells = [0; MAX_CELLS];
        let known = numbering.order().iter().map_while(|&token| self.cell_of(token));
        let length = cells.iter_mut().zip(known).map(|(slot, cell)| *slot = cell).count();
        numbering.weight(&cells[..length])
    }

    /// The shares of a batch whose own tokens leave the weight undecided.
    pub fn shares(&self, roles: &Roles, numbering: &Numbering) -> Vec<Share> {
        let mut shares = Vec::new();
        self.split(roles, numbering, 0, 0, &mut shares);
        shares
    }

    fn split(&self, roles: &Roles, numbering: &Numbering, stored: usize, first_bit: usize, shares: &mut Vec<Share>) {
        let stride = DIGIT_STRIDES[roles.spare_nibbles() + stored];
        let free = roles.board().all_cells().filter(|&cell| !self.0.contains(&Some(cell)));
        for (digit, cell) in free.enumerate() {
            let (next, start) = (self.with(&[roles.stored[stored]], &[cell]), first_bit + digit * stride);
            match next.weight(numbering) {
                Some(0) => {}
                Some(weight) => shares.push(Share { bits: start..start + stride, weight }),
                None => next.split(roles, numbering, stored + 1, start, shares),
            }
        }
    }
}
