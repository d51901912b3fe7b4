//! Sets of places, numbered so that those with a lower greatest place come first.

/// One bit for each place.
pub type Places = u64;

pub fn choose(from: usize, size: usize) -> u64 {
    (0..size).fold(1, |ways, taken| ways * from.saturating_sub(taken) as u64 / (taken as u64 + 1))
}

/// The places in a set, ascending.
pub fn members(mut set: Places) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        lowest
    })
}

pub fn set_of(places: impl IntoIterator<Item = u8>) -> Places {
    places.into_iter().map(|place| 1 << place).sum()
}

/// How many of a set's places are lower than this one.
pub fn below(set: Places, place: u8) -> u8 {
    (set & ((1 << place) - 1)).count_ones() as u8
}

pub fn number(set: Places) -> u64 {
    members(set).zip(1..).map(|(place, size)| choose(place.into(), size)).sum()
}

/// Every set of `size` places out of `from`, by number.
pub fn all(from: usize, size: usize) -> impl Iterator<Item = Places> {
    let next = |&set: &Places| {
        let carried = set + (set & set.wrapping_neg());
        (set != 0).then(|| carried | (set ^ carried) >> (set.trailing_zeros() + 2))
    };
    std::iter::successors(Some((1 << size) - 1), next).take(choose(from, size) as usize)
}
