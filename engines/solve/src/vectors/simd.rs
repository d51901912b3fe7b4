//! The operations that each instruction set must have, and what they work on.

use fifteen_shared::lehmer::{arrangements, factorial};

pub(crate) type Bytes = [u8; 16];

/// The most values in a list.
pub(crate) const LIST: usize = 8;

/// Lists are numbered this many at a time.
pub(crate) const LISTS_AT_ONCE: usize = 4;

/// An index that [`Simd::shuffle`] turns into zero.
pub(crate) const NOTHING: u8 = 0xff;

pub(crate) trait Simd: fifteen_machine::kernel::Instructions {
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
    pub(super) lehmer_mask: u64,
    pub(super) digit_weights: [u8; LIST],
    pub(super) pair_weights: [u16; LIST / 2],
    pub(super) half_weights: [u32; 2],
}

/// Each byte's own index.
pub(super) const BYTE_INDICES: u64 = 0x0706_0504_0302_0100;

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

/// Evaluates an expression with a kernel's instructions enabled. The solver has no use for AVX-512.
macro_rules! vectorized {
    ($kernel:expr, |$simd:ident| $work:expr) => {{
        use fifteen_machine::kernel::Instructions;
        fifteen_machine::dispatch!($kernel, |set| {
            let $simd = set.narrow();
            $simd.enter(
                #[inline(always)]
                || $work,
            )
        })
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
    use fifteen_machine::Kernel;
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
                let shuffled = vectorized!(kernel, |simd| simd.shuffle(table, indices));
                assert_eq!((&shuffled[..length], shuffled[length]), (&table[..length], 0), "{kernel}");
                lists[0][lane] = halves(shuffled)[0];
                vectorized!(kernel, |simd| simd.number(&mut lists, &Numeral::lehmer(values, length)));
                assert_eq!(lists[0][lane], lehmer::rank(&table[..length], values), "{kernel}");
            }
            let mut lists = [[BYTE_INDICES, BYTE_INDICES.swap_bytes(), 0x7f7f_7f7f_7f00_0905, 0]];
            vectorized!(kernel, |simd| simd.number(&mut lists, &Numeral::order()));
            assert_eq!(lists, [[0, 40_319, 4, 0]], "{kernel}");
        }
    }
}
