//! The inner loops of a pattern's sweep: finding each strip's source, moving its lanes, and adding them up.
//!
//! The generic code is inlined into a back end's entry points, and the compiler vectorises its plain loops with their
//! CPU features.

#![allow(unsafe_code, clippy::needless_range_loop)]

mod locate;
mod origins;
#[cfg(target_arch = "x86_64")]
mod x86;

use fifteen_machine::Kernel;

use self::locate::Batch;
pub use self::locate::{Colourings, Located, Stretch};
pub use self::origins::{EMPTY, Origins, Pair, Room, Source};
use super::lane::{Lane, Lanes};
use super::link::PlaceMap;

/// What a back end provides.
trait Moves {
    fn look_up(map: &PlaceMap, places: &Batch) -> Batch;
    /// Applies a shuffle to each of two lanes.
    fn move_pair(tables: &Lanes, shuffles: [u8; 2], lanes: [&Lane; 2]) -> Pair;
}

#[inline(always)]
fn add(sum: &mut [u64], more: &[u64], old: Option<&[u64]>) -> u64 {
    let mut common = 0;
    if let Some(old) = old {
        for ((sum, more), old) in sum.iter_mut().zip(more).zip(old) {
            *sum |= more;
            common += u64::from((more & old).count_ones());
        }
    } else {
        for (sum, more) in sum.iter_mut().zip(more) {
            *sum |= more;
        }
    }
    common
}

#[inline(always)]
fn count(words: &[u64]) -> u64 {
    let mut ones = 0;
    for word in words {
        ones += u64::from(word.count_ones());
    }
    ones
}

/// A back end's [`Kernels`].
macro_rules! kernels {
    ($moves:ty $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        fn own_locate(stretch: &Stretch, located: &mut Located) {
            locate::locate::<$moves>(stretch, located)
        }

        $(#[target_feature(enable = $features)])?
        fn own_resolve<'a>(origins: &mut Origins<'a>, source: &Source<'a>, strips: usize) -> bool {
            origins.resolve(source, strips)
        }

        $(#[target_feature(enable = $features)])?
        fn own_gather<const ADDS: bool>(origins: &Origins, coming: &Origins, out: &mut [Pair]) {
            origins.gather::<$moves, ADDS>(coming, out)
        }

        $(#[target_feature(enable = $features)])?
        fn own_add(sum: &mut [u64], more: &[u64], old: Option<&[u64]>) -> u64 {
            add(sum, more, old)
        }

        $(#[target_feature(enable = $features)])?
        fn own_count(words: &[u64]) -> u64 {
            count(words)
        }

        let gather: [Gather; 2] = [own_gather::<false>, own_gather::<true>];
        Kernels { locate: own_locate, resolve: own_resolve, gather, add: own_add, count: own_count }
    }};
}

type Add = unsafe fn(&mut [u64], &[u64], Option<&[u64]>) -> u64;
type Gather = unsafe fn(&Origins, &Origins, &mut [Pair]);

/// One back end's kernels. Holding one is the proof that this CPU can run them.
#[derive(Clone, Copy)]
pub struct Kernels {
    locate: unsafe fn(&Stretch, &mut Located),
    resolve: for<'a> unsafe fn(&mut Origins<'a>, &Source<'a>, usize) -> bool,
    /// The first writes, and the second adds.
    gather: [Gather; 2],
    add: Add,
    count: unsafe fn(&[u64]) -> u64,
}

impl Kernels {
    pub fn new(kernel: Kernel) -> Self {
        match kernel {
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512(_) => {
                kernels!(x86::Gfni, "avx512bw,avx512vl,avx512vbmi,avx512vpopcntdq,gfni,bmi1,bmi2,popcnt")
            }
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512Bw(_) | Kernel::Avx2(_) => kernels!(x86::Avx2, "avx2,bmi1,bmi2,popcnt"),
            _ => kernels!(Plain),
        }
    }

    /// The stretches of a block must be located in order.
    pub fn locate(&self, stretch: &Stretch, located: &mut Located) {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.locate)(stretch, located) }
    }

    /// Finds the strips that have been located in their source. Says whether they are worth gathering.
    pub fn resolve<'a>(&self, origins: &mut Origins<'a>, source: &Source<'a>, strips: usize) -> bool {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.resolve)(origins, source, strips) }
    }

    /// Writes a source's strips to `out`, or `adds` them to it, each as the target sees it. Meanwhile it fetches those that
    /// are `coming`.
    pub fn gather(&self, origins: &Origins, coming: &Origins, adds: bool, out: &mut [Pair]) {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.gather[usize::from(adds)])(origins, coming, out) }
    }

    /// Adds bits to a sum, and says how many of them `old` has.
    pub fn add(&self, sum: &mut [u64], more: &[u64], old: Option<&[u64]>) -> u64 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.add)(sum, more, old) }
    }

    pub fn count(&self, words: &[u64]) -> u64 {
        // SAFETY: `new` chose these functions for this CPU.
        unsafe { (self.count)(words) }
    }
}

struct Plain;

impl Moves for Plain {
    #[inline(always)]
    fn look_up(map: &PlaceMap, places: &Batch) -> Batch {
        places.map(|place| map.0[usize::from(place) % map.0.len()])
    }

    #[inline(always)]
    fn move_pair(tables: &Lanes, shuffles: [u8; 2], lanes: [&Lane; 2]) -> Pair {
        bytemuck::cast([0, 1].map(|at| {
            let (shuffle, lane) = (&tables.shuffles[usize::from(shuffles[at]) % tables.shuffles.len()], lanes[at]);
            let mut bits = u128::from_le_bytes(shuffle.origins.map(|origin| lane[usize::from(origin) % lane.len()]));
            for (mask, distance) in shuffle.swaps.iter().zip([4, 2, 1]) {
                let differing = (bits ^ bits >> distance) & u128::from_le_bytes(*mask);
                bits ^= differing ^ differing << distance;
            }
            bits.to_le_bytes()
        }))
    }
}
