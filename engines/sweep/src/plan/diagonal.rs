//! The positions in cosets that are their own mirror image, which the reduced column counts whole.

use std::ops::Range;

use fifteen_shared::lehmer::{self, factorial};
use fifteen_shared::{FileId, Job};

use super::layout::{Layout, MAX_COLOUR, Parity};

/// A rectangle of a block, in one lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Patch {
    pub rows: Range<u16>,
    pub columns: Range<u16>,
    pub lane: bool,
}

/// A file that has the blank and the fixed anchors on the mirror's diagonal.
#[derive(Debug, Clone)]
pub struct Diagonal {
    /// The cell of the blank's line that is on the diagonal.
    pub offset: usize,
    /// For each free cell, the free cell opposite, unless an anchor is there.
    opposite: Vec<Option<usize>>,
    fixed_pairs: usize,
    parity: Parity,
}

impl Layout {
    pub(super) fn diagonal(&self, job: &Job, file: FileId) -> Option<Diagonal> {
        let (mirror, fixed) = (job.numbering().mirror()?, job.numbering().fixed());
        let on_diagonal = |cell| mirror.cell(cell) == cell;
        let mut frames = (0..self.line(file)).map(|offset| (offset, self.frame(file, offset)));
        let (offset, frame) = frames.find(|(_, frame)| on_diagonal(frame.blank))?;
        let mut anchors = self.anchors.iter().zip(&frame.anchors);
        anchors.all(|(&tile, &cell)| on_diagonal(cell) || !fixed.contains(tile)).then(|| Diagonal {
            offset,
            opposite: frame
                .free
                .iter()
                .map(|&cell| frame.free.iter().position(|&at| at == mirror.cell(cell)))
                .collect(),
            fixed_pairs: self.colours[0].iter().filter(|&&tile| fixed.contains(tile)).count(),
            parity: self.parity(&frame),
        })
    }

    /// The parts of a block in which each fixed tile lies opposite its partner.
    pub fn self_mirror_patches(&self, diagonal: &Diagonal, block: usize) -> Vec<Patch> {
        let colouring = self.colourings[block];
        let in_rows = |cell: usize| colouring >> cell & 1 == 1;
        let place = |cell: usize| (0..cell).filter(|&earlier| in_rows(earlier) == in_rows(cell)).count() as u8;
        let facing = diagonal.opposite.iter().enumerate().filter_map(|(cell, &opposite)| {
            opposite.filter(|&opposite| in_rows(cell) && !in_rows(opposite)).map(|other| [place(cell), place(other)])
        });
        let facing: Vec<[u8; 2]> = facing.collect();
        let (size, fixed) = (self.colour_size(), diagonal.fixed_pairs);
        if facing.len() < fixed {
            return Vec::new();
        }
        // The fixed tiles are the leading digits of an order's number, so each way to seat them is a run of orders.
        let run = factorial(size - fixed);
        let mut patches = Vec::new();
        for seating in 0..lehmer::arrangements(facing.len(), fixed) {
            let seats = lehmer::unrank(seating, fixed, facing.len());
            let [row, column] = [0, 1].map(|axis| {
                let mut places = [0; MAX_COLOUR];
                for (place, &seat) in places.iter_mut().zip(&seats[..fixed]) {
                    *place = facing[usize::from(seat)][axis];
                }
                lehmer::rank(&places[..fixed], size) * run
            });
            let indices = |first: u64| (first / 2) as u16..(first + run).div_ceil(2) as u16;
            let patch = |lane| Patch { rows: indices(row), columns: indices(column), lane };
            let is_odd = |order| lehmer::is_odd(&lehmer::unrank(order, size, size)[..size]);
            if run > 1 {
                patches.extend([patch(false), patch(true)]);
            } else if (is_odd(row) != is_odd(column)) == diagonal.parity.orders_differ(colouring) {
                patches.push(patch(is_odd(row)));
            }
        }
        patches
    }
}
