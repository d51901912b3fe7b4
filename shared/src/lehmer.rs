//! Lehmer numbers: the index of a list of distinct cells among all such lists, in lexicographic order.

use crate::{Cell, MAX_CELLS};

pub fn factorial(n: usize) -> u64 {
    (1..=n as u64).product()
}

/// n!/2 for an `n` of at least 2, or `u64::MAX` if that is less.
pub(crate) fn half_factorial(n: usize) -> u64 {
    (3..=n as u64).fold(1, u64::saturating_mul)
}

/// The number of lists of `length` distinct cells out of `cells`.
pub fn arrangements(cells: usize, length: usize) -> u64 {
    (0..length).map(|taken| (cells - taken) as u64).product()
}

/// The Lehmer number of `list`, whose members are distinct and less than `cells`.
#[inline]
pub fn rank(list: &[Cell], cells: usize) -> u64 {
    let mut taken = 0u64;
    let mut number = 0;
    for (index, &cell) in list.iter().enumerate() {
        let taken_below = (taken & ((1 << cell) - 1)).count_ones();
        number = number * (cells - index) as u64 + u64::from(u32::from(cell) - taken_below);
        taken |= 1 << cell;
    }
    number
}

/// The list of `length` cells with this Lehmer number, followed by the other cells in ascending order.
pub fn unrank(number: u64, length: usize, cells: usize) -> [Cell; MAX_CELLS] {
    unrank_among(number, length, cells)
}

/// As [`unrank`], for up to `N` cells.
pub fn unrank_among<const N: usize>(mut number: u64, length: usize, cells: usize) -> [Cell; N] {
    let mut digits = [0; N];
    for index in (0..length).rev() {
        let radix = (cells - index) as u64;
        digits[index] = (number % radix) as usize;
        number /= radix;
    }
    let mut list = std::array::from_fn(|cell| cell as Cell);
    for (index, &digit) in digits[..length].iter().enumerate() {
        list[index..=index + digit].rotate_right(1);
    }
    list
}

/// Whether an odd number of pairs in `list` are out of order.
pub fn is_odd(list: &[u8]) -> bool {
    let later_and_less = |(index, &value): (usize, &u8)| list[index..].iter().filter(|&&later| later < value).count();
    list.iter().enumerate().map(later_and_less).sum::<usize>() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_lists_in_lexicographic_order() {
        let lists: Vec<_> = (0..arrangements(6, 3)).map(|number| unrank(number, 3, 6)[..3].to_vec()).collect();
        assert!(lists.windows(2).all(|pair| pair[0] < pair[1]));
        assert!(lists.iter().zip(0..).all(|(list, number)| rank(list, 6) == number));
        assert_eq!(unrank(119, 3, 6)[..6], [5, 4, 3, 0, 1, 2]);
    }
}
