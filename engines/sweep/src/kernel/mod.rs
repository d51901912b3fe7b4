//! The work on whole matrices, written once for any [`Vector`] and run on each CPU's own.
//!
//! The generic code is inlined into a back end's entry points, so that it is compiled with their CPU features. That is
//! also why it indexes in plain loops: a closure would be compiled without them.

#![allow(unsafe_code, clippy::needless_range_loop)]

/// A back end's [`Kernels`]. It builds a line `$abreast` vectors at a time.
macro_rules! kernels {
    ($vector:ty, $abreast:literal $(, $features:literal)?) => {{
        use $crate::block::Matrix;
        use $crate::kernel::{Kernels, Merged, Prefetcher, Rooms, Sum, Union, drain, merge, stripe};
        use $crate::plan::Shape;

        $(#[target_feature(enable = $features)])?
        fn merge(shape: &Shape, union: Union, rooms: &mut Rooms, ahead: &mut Prefetcher) -> Merged {
            merge::merge::<$vector, $abreast>(shape, union, rooms, ahead)
        }

        $(#[target_feature(enable = $features)])?
        fn unpack(shape: &Shape, packed: &[u8], matrix: &mut Matrix) {
            stripe::unpack_matrix::<$vector>(shape, packed, &mut matrix.0)
        }

        $(#[target_feature(enable = $features)])?
        fn drain(shape: &Shape, sum: &mut Sum, list: &mut [u16]) -> u32 {
            drain::drain::<$vector>(shape, sum, list)
        }

        Kernels { merge, unpack, drain }
    }};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod drain;
mod merge;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plain;
mod prefetch;
mod stripe;
mod vector;

use fifteen_machine::{Kernel, dispatch};

pub use self::drain::Sum;
pub use self::merge::{Against, Merged, Rooms, Union, View};
pub use self::prefetch::{Prefetcher, prefetch_start};
pub use self::stripe::WINDOW_BYTES;
#[cfg(doc)]
use self::vector::Vector;
use crate::block::Matrix;
use crate::plan::Shape;

/// The most sources of a block, which is the longest line of a board.
pub const MAX_EDGES: usize = 8;

/// One back end's kernels. Holding one is the proof that this CPU can run them.
#[derive(Clone, Copy)]
pub struct Kernels {
    merge: unsafe fn(&Shape, Union, &mut Rooms, &mut Prefetcher) -> Merged,
    unpack: unsafe fn(&Shape, &[u8], &mut Matrix),
    drain: unsafe fn(&Shape, &mut Sum, &mut [u16]) -> u32,
}

trait Backend {
    fn kernels(self) -> Kernels;
}

impl Kernels {
    pub fn new(kernel: Kernel) -> Self {
        dispatch!(kernel, |set| set.kernels())
    }

    /// The plain kernels, with each function in turn doing nothing.
    #[cfg(test)]
    pub fn each_broken() -> [Self; 3] {
        let plain = Self::new(Kernel::Plain);
        [
            Self { merge: |_, _, _, _| Merged::default(), ..plain },
            Self { unpack: |_, _, _| (), ..plain },
            Self { drain: |_, _, _| 0, ..plain },
        ]
    }

    /// Packs a union of matrices, and counts what each has in common with another.
    pub fn merge(&self, shape: &Shape, union: Union, rooms: &mut Rooms, ahead: &mut Prefetcher) -> Merged {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.merge)(shape, union, rooms, ahead) }
    }

    /// The bytes past the matrix's last line are left in no particular state.
    pub fn unpack(&self, shape: &Shape, packed: &[u8], matrix: &mut Matrix) {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.unpack)(shape, packed, matrix) }
    }

    /// Writes a sum as a list, which must fit with room to spare, and clears it. Returns the number of its entries.
    pub fn drain(&self, shape: &Shape, sum: &mut Sum, list: &mut [u16]) -> u32 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.drain)(shape, sum, list) }
    }
}
