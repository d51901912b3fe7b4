//! The tables and kernels that every thread of a sweep shares.

use fifteen_machine::kernel::Instructions;
use fifteen_machine::{Kernel, dispatch};
use parking_lot::Mutex;
use twox_hash::XxHash3_64;

use super::block::{self, Block, Form};
use super::kernel::{Kernels, Row};
use super::shuffle::Shuffles;
use super::step::Bench;
use crate::plan::{Layout, Patch, Shape, Spot};

pub struct BlockOps {
    pub shape: Shape,
    pub shuffles: Shuffles,
    pub kernels: Kernels,
    pub kernel: Kernel,
    /// Every bit that is not padding.
    pub full: Vec<Row>,
    pub benches: Mutex<Vec<Bench>>,
}

impl BlockOps {
    pub fn new(layout: &Layout, kernel: Kernel) -> Self {
        let shape = layout.shape();
        let mut full = vec![Row::default(); shape.matrix_rows()];
        let all = 0..shape.side as u16;
        for lane in [false, true] {
            fill(&shape, &mut full, &Patch { rows: all.clone(), columns: all.clone(), lane });
        }
        Self {
            shape,
            shuffles: Shuffles::new(layout),
            kernels: Kernels::new(kernel),
            kernel,
            full,
            benches: Mutex::default(),
        }
    }

    pub fn empty_matrix(&self) -> Vec<Row> {
        vec![Row::default(); self.shape.matrix_rows()]
    }

    /// A check of a matrix that stays in memory, at a fraction of its checksum's cost. A change to one word changes the
    /// sum of its lane, and changes that cancel there are told apart by the sum of the running sums.
    pub fn seal(&self, matrix: &[Row]) -> u64 {
        const LANES: usize = 16;
        let (chunks, _) = bytemuck::cast_slice::<Row, u64>(matrix).as_chunks::<LANES>();
        let sums = dispatch!(self.kernel, |set| set.enter(
            #[inline(always)]
            || {
                let [mut sums, mut running] = [[0_u64; LANES]; 2];
                for chunk in chunks {
                    sums = std::array::from_fn(|lane| sums[lane].wrapping_add(chunk[lane]));
                    running = std::array::from_fn(|lane| running[lane].wrapping_add(sums[lane]));
                }
                [sums, running]
            }
        ));
        XxHash3_64::oneshot(bytemuck::bytes_of(&sums))
    }

    /// Writes a block of any form as a matrix.
    pub fn expand(&self, block: Block, matrix: &mut [Row]) {
        match block.form {
            Form::Empty | Form::Members => matrix.fill(Row::default()),
            Form::Dense => matrix.copy_from_slice(block.rows),
            Form::Holes | Form::Full => matrix.copy_from_slice(&self.full),
        }
        if block.is_list() {
            let flip = |bit| *block::word_of(matrix, bit) ^= 1 << (bit % u64::BITS);
            block.for_each_listed(&self.shape, self.shuffles.in_place(), flip);
        }
    }
}

/// Sets a rectangle of bits, a word's worth of its columns at a time.
pub fn fill(shape: &Shape, matrix: &mut [Row], patch: &Patch) {
    const WORD: u16 = u64::BITS as u16;
    let mut column = patch.columns.start;
    while column < patch.columns.end {
        let width = (patch.columns.end - column).min(WORD - column % WORD);
        let bits = (u64::MAX >> (WORD - width)) << (column % WORD);
        for row in patch.rows.clone() {
            *block::word_of(matrix, block::bit_of(shape, Spot { row, column, lane: patch.lane })) |= bits;
        }
        column += width;
    }
}
