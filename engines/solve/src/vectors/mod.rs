//! The solver's vector operations, for each instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plain;

use fifteen_machine::Kernel;
use fifteen_shared::lehmer::{arrangements, factorial};

pub(crate) type Bytes = [u8; 16];

/// The most values in a list.
pub(crate) const LIST: usize = 8;

/// Lists are numbered this many at a time.
pub(crate) const LISTS_AT_ONCE: usize = 4;

/// An index that [`Simd::shuffle`] turns into zero.
pub(crate) const NOTHING: u8 = 0xff;

/// A value is proof that the processor has its instructions.
pub(crate) trait Simd: Copy {
    /// Runs `work` with the instructions enabled. Mark it `#[inline(always)]`, and all that it calls.
    fn enter<T>(self, work: impl FnOnce() -> T) -> T;

    /// Looks each index up in `table`. An index is less than 16, or has its top bit set and gives zero.
    fn shuffle(self, table: Bytes, indices: Bytes) -> Bytes;

    /// Replaces each list, a byte for each value below 128, by its number.
    fn number(self, lists: &mut [[u64; LISTS_AT_ONCE]], numeral: &Numeral);
}

/// How a list becomes a number: a digit for each value, and a weight for each digit.
///
/// Each weight is kept as three factors, so that digits fold into pairs, pairs into fours, and those into one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Numeral {
    /// All ones where a digit is a Lehmer digit; otherwise it counts the earlier values that are greater.
    lehmer_mask: u64,
    digit_weights: [u8; LIST],
    pair_weights: [u16; LIST / 2],
    half_weights: [u32; 2],
}

/// Each byte's own index.
const BYTE_INDICES: u64 = 0x0706_0504_0302_0100;

impl Numeral {
    /// The Lehmer number of the first `length` values, which are distinct and less than `values`.
    pub fn lehmer(values: usize, length: usize) -> Self {
        let weight = |at: usize| if at < length { arrangements(values - at - 1, length - at - 1) as u32 } else { 0 };
        Self::new(u64::MAX, std::array::from_fn(weight))
    }

    /// The index of the values' order among all orders. Values that end the list in ascending order add nothing.
    pub fn order() -> Self {
        Self::new(0, std::array::from_fn(|at| factorial(at) as u32))
    }

    /// Of any two weights that are not zero, one divides the other.
    fn new(lehmer_mask: u64, weights: [u32; LIST]) -> Self {
        let unit = |at: usize, width: usize| {
            let group = &weights[at / width * width..][..width];
            group.iter().copied().filter(|&weight| weight > 0).min().unwrap_or(0)
        };
        let factor = |at: usize, width: usize| unit(at, width).checked_div(unit(at, 2 * width)).unwrap_or(0);
        Self {
            lehmer_mask,
            digit_weights: std::array::from_fn(|digit| factor(digit, 1) as u8),
            pair_weights: std::array::from_fn(|pair| factor(2 * pair, 2) as u16),
            half_weights: std::array::from_fn(|half| unit(4 * half, 4)),
        }
    }
}

/// The instruction set in use.
#[derive(Clone, Copy)]
pub(crate) enum Vectors {
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    Plain(plain::Plain),
}

impl Vectors {
    pub fn of(kernel: Kernel) -> Self {
        let fast = match kernel {
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512 | Kernel::Avx2 => avx2::Avx2::new().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            Kernel::Neon => neon::Neon::new().map(Self::Neon),
            _ => None,
        };
        fast.unwrap_or(Self::Plain(plain::Plain))
    }
}

/// Evaluates an expression, compiled once for each instruction set, with `$simd` bound to the one in use.
macro_rules! vectorized {
    ($vectors:expr, |$simd:ident| $work:expr) => {{
        use $crate::vectors::{Simd, Vectors};
        match $vectors {
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2($simd) => $simd.enter(
                #[inline(always)]
                || $work,
            ),
            #[cfg(target_arch = "aarch64")]
            Vectors::Neon($simd) => $simd.enter(
                #[inline(always)]
                || $work,
            ),
            Vectors::Plain($simd) => $simd.enter(
                #[inline(always)]
                || $work,
            ),
        }
    }};
}
pub(crate) use vectorized;

/// The first and the last eight bytes.
#[inline(always)]
pub(crate) fn halves(bytes: Bytes) -> [u64; 2] {
    bytemuck::cast::<_, [u64; 2]>(bytes).map(u64::from_le)
}

/// Combines two vectors byte by byte.
#[inline(always)]
pub(crate) fn each(mut left: Bytes, right: Bytes, combine: impl Fn(u8, u8) -> u8) -> Bytes {
    for at in 0..left.len() {
        left[at] = combine(left[at], right[at]);
    }
    left
}

#[cfg(test)]
mod tests {
    use fifteen_shared::lehmer;

    use super::*;

    #[test]
    fn every_kernel_shuffles_and_numbers_as_defined() {
        let mut random = fastrand::Rng::with_seed(5);
        for kernel in Kernel::available() {
            for (values, length) in
                (3..=15).flat_map(|values| (0..=LIST.min(values)).map(move |length| (values, length)))
            {
                let mut table: Bytes = std::array::from_fn(|value| value as u8);
                random.shuffle(&mut table[..values]);
                let indices: Bytes = std::array::from_fn(|at| if at < length { at as u8 } else { NOTHING });
                let mut lists = [[0; LISTS_AT_ONCE]];
                let lane = random.usize(..LISTS_AT_ONCE);
                let shuffled = vectorized!(Vectors::of(kernel), |simd| simd.shuffle(table, indices));
                assert_eq!((&shuffled[..length], shuffled[length]), (&table[..length], 0), "{kernel}");
                lists[0][lane] = halves(shuffled)[0];
                vectorized!(Vectors::of(kernel), |simd| simd.number(&mut lists, &Numeral::lehmer(values, length)));
                assert_eq!(lists[0][lane], lehmer::rank(&table[..length], values), "{kernel}");
            }
            let mut lists = [[BYTE_INDICES, BYTE_INDICES.swap_bytes(), 0x7f7f_7f7f_7f00_0905, 0]];
            vectorized!(Vectors::of(kernel), |simd| simd.number(&mut lists, &Numeral::order()));
            assert_eq!(lists, [[0, 40_319, 4, 0]], "{kernel}");
        }
    }
}
