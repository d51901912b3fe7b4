//! The tables and kernels that every thread of a sweep shares.

use fifteen_machine::Kernel;
use parking_lot::Mutex;

use super::block::{Bit, Block, Form, Matrix, full_byte};
use super::kernel::Kernels;
use super::shuffle::Shuffles;
use super::step::Bench;
use crate::plan::{Layout, Shape};

pub struct BlockOps {
    pub shape: Shape,
    pub shuffles: Shuffles,
    pub kernels: Kernels,
    pub benches: Mutex<Vec<Bench>>,
}

impl BlockOps {
    pub fn new(layout: &Layout, kernel: Kernel) -> Self {
        let (shape, shuffles) = (layout.shape(), Shuffles::new(layout));
        Self { shape, shuffles, kernels: Kernels::new(kernel), benches: Mutex::default() }
    }

    /// Writes a block of any form as a matrix. The bytes past its last line are left in no particular state.
    pub fn expand(&self, block: Block, matrix: &mut Matrix) {
        match block.form {
            Form::Empty | Form::Members => matrix.bytes_mut(&self.shape).fill(0),
            Form::Dense => self.kernels.unpack(&self.shape, block.onwards, matrix),
            Form::Holes | Form::Full => matrix.bytes_mut(&self.shape).fill(full_byte(&self.shape)),
        }
        if block.is_list() {
            block.for_each_listed(&self.shape, self.shuffles.in_place(), |bit| matrix.flip(bit));
        }
    }

    /// The clear bits of a block.
    pub fn holes(&self, block: Block) -> Vec<Bit> {
        let mut holes = Vec::new();
        match block.form {
            Form::Full => {}
            Form::Holes => block.for_each_listed(&self.shape, self.shuffles.in_place(), |bit| holes.push(bit)),
            Form::Empty | Form::Members | Form::Dense => {
                let mut matrix = Matrix::empty();
                self.expand(block, &mut matrix);
                matrix.bytes_mut(&self.shape).iter_mut().for_each(|byte| *byte ^= full_byte(&self.shape));
                holes.extend(matrix.bits(&self.shape));
            }
        }
        holes
    }
}
