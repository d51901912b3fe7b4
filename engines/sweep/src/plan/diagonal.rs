//! The positions in cosets that are their own mirror image, which the reduced column counts whole.

use fifteen_shared::{FileId, Job};

use super::layout::{Layout, Spot};
use super::orders::{MAX_COLOUR, Orders};

/// A file that has the blank and the fixed anchors on the mirror's diagonal.
#[derive(Debug, Clone)]
pub struct Diagonal {
    /// The cell of the blank's line that is on the diagonal.
    pub offset: usize,
    /// For each free cell, the free cell opposite, unless an anchor is there.
    opposite: Vec<Option<usize>>,
    /// For each colour, the first tile of each pair that is fixed.
    fixed: [Vec<usize>; 2],
}

/// The part of a block in which each fixed tile lies opposite its partner. Each colour has its own say.
pub struct Sieve<'a> {
    orders: &'a [Orders; 2],
    fixed: &'a [Vec<usize>; 2],
    /// For each place of each colour, the place of the same colour that lies opposite.
    facing: [[Option<u8>; MAX_COLOUR]; 2],
}

impl Sieve<'_> {
    fn passes(&self, colour: usize, number: usize) -> bool {
        let order = &self.orders[colour].all()[number];
        self.fixed[colour].iter().all(|&tile| self.facing[colour][usize::from(order[tile])] == Some(order[tile + 1]))
    }

    pub fn has(&self, spot: Spot) -> bool {
        self.passes(0, spot.line * self.orders[0].group_size() + spot.bit) && self.passes(1, spot.byte)
    }

    /// Clears the bits of a matrix that it does not have, and returns how many are left.
    pub fn sift(&self, matrix: &mut [u8]) -> u32 {
        let (bits, line_bytes) = (self.orders[0].group_size(), self.orders[1].all().len());
        let by_byte: Vec<u8> = (0..line_bytes).map(|byte| if self.passes(1, byte) { u8::MAX } else { 0 }).collect();
        let sift = |(line, bytes): (usize, &mut [u8])| {
            let by_line: u8 = (0..bits).map(|bit| u8::from(self.passes(0, line * bits + bit)) << bit).sum();
            bytes.iter_mut().zip(&by_byte).for_each(|(byte, by_byte)| *byte &= by_line & by_byte);
            let (words, rest) = bytes.as_chunks();
            let in_words = words.iter().filter(|_| by_line != 0).map(|&word| u64::from_ne_bytes(word).count_ones());
            in_words.chain(rest.iter().map(|byte| byte.count_ones())).sum::<u32>()
        };
        matrix.chunks_mut(line_bytes).enumerate().map(sift).sum()
    }
}

impl Layout {
    pub(super) fn diagonal(&self, job: &Job, file: FileId) -> Option<Diagonal> {
        let (mirror, fixed) = (job.numbering().mirror()?, job.numbering().fixed());
        let on_diagonal = |cell| mirror.cell(cell) == cell;
        let mut frames = (0..self.line(file)).map(|offset| (offset, self.frame(file, offset)));
        let (offset, frame) = frames.find(|(_, frame)| on_diagonal(frame.blank))?;
        let opposite = |&cell| frame.free.iter().position(|&at| at == mirror.cell(cell));
        let fixed_in = |tiles: &Vec<_>| (0..tiles.len()).step_by(2).filter(|&at| fixed.contains(tiles[at])).collect();
        let mut anchors = self.anchors.iter().zip(&frame.anchors);
        anchors.all(|(&tile, &cell)| on_diagonal(cell) || !fixed.contains(tile)).then(|| Diagonal {
            offset,
            opposite: frame.free.iter().map(opposite).collect(),
            fixed: self.colours.each_ref().map(fixed_in),
        })
    }

    /// A block's sieve, unless it would have nothing.
    pub fn self_mirror_sieve<'a>(&'a self, diagonal: &'a Diagonal, block: usize) -> Option<Sieve<'a>> {
        let colour = |cell: usize| usize::from(self.colourings[block] >> cell & 1 == 0);
        let (mut places, mut sizes) = ([0; 2 * MAX_COLOUR], [0; 2]);
        for (cell, place) in places.iter_mut().enumerate().take(diagonal.opposite.len()) {
            *place = sizes[colour(cell)];
            sizes[colour(cell)] += 1;
        }
        let (mut facing, mut faced) = ([[None; MAX_COLOUR]; 2], [0; 2]);
        for (cell, &opposite) in diagonal.opposite.iter().enumerate() {
            if let Some(other) = opposite.filter(|&other| other != cell && colour(other) == colour(cell)) {
                facing[colour(cell)][usize::from(places[cell])] = Some(places[other]);
                faced[colour(cell)] += 1;
            }
        }
        let has_room = (0..2).all(|colour| faced[colour] >= 2 * diagonal.fixed[colour].len());
        has_room.then_some(Sieve { orders: &self.orders, fixed: &diagonal.fixed, facing })
    }
}
