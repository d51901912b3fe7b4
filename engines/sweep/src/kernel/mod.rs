//! The work on whole matrices, written once in `generic` and run on each CPU's own vectors.

#![allow(unsafe_code)]

mod generic;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plain;
mod prefetch;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, Zeroable};
use fifteen_machine::kernel::Plain;
use fifteen_machine::{Kernel, dispatch};
pub use prefetch::{Prefetcher, prefetch_start};

use super::shuffle::RowOrder;
use crate::plan::Shape;

/// The longest line of a board.
pub const MAX_EDGES: usize = 8;

/// One row of one strip of a block: 128 columns in each of two lanes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Row(pub [u64; 4]);

/// A matrix, seen with its rows in another order.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub matrix: &'a [Row],
    pub order: &'a RowOrder,
    pub flips_lane: bool,
}

/// The transposition of the union of some views.
pub struct Turn<'a> {
    pub views: &'a [View<'a>],
    /// The row that each of their columns becomes.
    pub order: &'a RowOrder,
    /// A matrix whose bits in common with the result are to be counted.
    pub against: Option<&'a [Row]>,
}

/// The last pass over a block: what goes into it, and the two places where it is written.
pub struct Union<'a> {
    pub views: &'a [View<'a>],
    /// What has been added up already, if anything. It is left empty.
    pub sum: Option<&'a mut [Row]>,
    /// A copy that stays in the cache.
    pub kept: &'a mut [Row],
    /// Memory that will not be read soon.
    pub stored: &'a mut [Row],
}

/// One back end's kernels. Holding one is the proof that this CPU can run them.
#[derive(Clone, Copy)]
pub struct Kernels {
    turn: unsafe fn(&Shape, &Turn, &mut [Row], &mut Prefetcher) -> u32,
    gather: unsafe fn(&Shape, Union, &mut Prefetcher) -> u32,
    drain: unsafe fn(&Shape, &mut [Row], &mut [u16]) -> usize,
}

trait Backend {
    fn kernels(self) -> Kernels;
}

impl Backend for Plain {
    fn kernels(self) -> Kernels {
        Kernels::on::<Row>()
    }
}

#[cfg(target_arch = "aarch64")]
impl Backend for fifteen_machine::kernel::Neon {
    fn kernels(self) -> Kernels {
        Kernels::on::<neon::Neon>()
    }
}

impl Kernels {
    pub fn new(kernel: Kernel) -> Self {
        dispatch!(kernel, |set| set.kernels())
    }

    /// The plain kernels, with each function in turn doing nothing.
    #[cfg(test)]
    pub fn each_broken() -> [Self; 3] {
        let plain = Self::on::<Row>();
        [
            Self { turn: |_, _, _, _| 0, ..plain },
            Self { gather: |_, _, _| 0, ..plain },
            Self { drain: |shape, _, _| crate::block::list_header_words(shape), ..plain },
        ]
    }

    /// The kernels on a vector that every CPU of this architecture has.
    fn on<V: generic::Vector>() -> Self {
        Self { turn: generic::turn::<V>, gather: generic::gather::<V>, drain: generic::drain::<V> }
    }

    /// Adds a transposition to `sum`, and returns its bits in common with `turn.against`.
    pub fn turn(&self, shape: &Shape, turn: &Turn, sum: &mut [Row], ahead: &mut Prefetcher) -> u32 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.turn)(shape, turn, sum, ahead) }
    }

    /// Writes a union, and returns its set bits.
    pub fn gather(&self, shape: &Shape, union: Union, ahead: &mut Prefetcher) -> u32 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.gather)(shape, union, ahead) }
    }

    /// Writes a matrix as a list, which must fit with room to spare, and clears it. Returns the list's length.
    pub fn drain(&self, shape: &Shape, matrix: &mut [Row], list: &mut [u16]) -> usize {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.drain)(shape, matrix, list) }
    }
}
