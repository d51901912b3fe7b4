//! The orders of one colour's tiles, numbered so that a move keeps runs of numbers together.
//!
//! An order gives each tile's place among its colour. Moves act on places and renamings act on tiles, so the two
//! commute. The *group* is the renamings that keep the tiles' pairs, and each of its orbits has adjacent numbers. A move
//! then takes an orbit to an orbit, and permutes every orbit in one of only as many ways as the group has members.

use std::array;

use fifteen_shared::lehmer::{self, factorial};

/// The most tiles of one colour. Six give blocks that suit a core's own cache.
pub const MAX_COLOUR: usize = 6;

/// A permutation, which is the identity past the colour's size.
pub type Order = [u8; MAX_COLOUR];

pub fn order_of_rank(rank: usize, size: usize) -> Order {
    let order = lehmer::unrank(rank as u64, size, size);
    array::from_fn(|tile| order[tile])
}

fn compose(outer: &Order, inner: &Order) -> Order {
    inner.map(|at| outer[usize::from(at)])
}

#[derive(Debug, Clone)]
pub struct Orders {
    size: usize,
    group_size: usize,
    by_number: Vec<Order>,
    number_by_rank: Vec<u16>,
    inverse_by_rank: Vec<u16>,
}

impl Orders {
    /// The orders of `named` tiles that are told apart, followed by `alike` tiles that are not.
    pub fn new(named: usize, alike: usize) -> Self {
        let size = named + alike;
        let all: Vec<Order> = (0..factorial(size) as usize).map(|rank| order_of_rank(rank, size)).collect();
        let rank = |order: &Order| lehmer::rank(&order[..size], size) as usize;
        let fixes =
            |order: &Order, tiles: std::ops::Range<usize>| tiles.into_iter().all(|t| usize::from(order[t]) == t);
        let keeps_pairs = |order: &Order| order[..named].chunks_exact(2).all(|pair| pair[0] / 2 == pair[1] / 2);
        // In this order, the renamings that take the first pair to one place are adjacent: 16 of six tiles' 48.
        let group: Vec<&Order> = all.iter().filter(|order| fixes(order, named..size) && keeps_pairs(order)).collect();
        let unnoticed: Vec<&Order> = all.iter().filter(|order| fixes(order, 0..named)).collect();
        let (mut by_number, mut number_by_rank) = (Vec::new(), vec![u16::MAX; all.len()]);
        for leader in &all {
            if number_by_rank[rank(leader)] != u16::MAX {
                continue;
            }
            for order in group.iter().map(|renaming| compose(leader, renaming)) {
                for renaming in &unnoticed {
                    number_by_rank[rank(&compose(&order, renaming))] = by_number.len() as u16;
                }
                by_number.push(order);
            }
        }
        let inverse = |order: &Order| {
            let mut inverse = *order;
            (0..).zip(order).for_each(|(tile, &place)| inverse[usize::from(place)] = tile);
            rank(&inverse) as u16
        };
        Self {
            size,
            group_size: group.len(),
            by_number,
            number_by_rank,
            inverse_by_rank: all.iter().map(inverse).collect(),
        }
    }

    /// The number of tiles.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of orders in an orbit.
    pub fn group_size(&self) -> usize {
        self.group_size
    }

    /// An order for each number.
    pub fn all(&self) -> &[Order] {
        &self.by_number
    }

    pub fn number(&self, order: &[u8]) -> usize {
        self.number_by_rank[lehmer::rank(&order[..self.size], self.size) as usize].into()
    }

    /// The rank of the permutation that undoes the one with this rank.
    #[inline]
    pub fn inverse(&self, rank: u16) -> u16 {
        self.inverse_by_rank[usize::from(rank)]
    }

    /// The number that each order gets when its places are permuted. The mirror also exchanges the tiles of each pair,
    /// which commutes with the whole group.
    pub fn images(&self, places: &Order, is_mirrored: bool) -> Vec<usize> {
        let renaming = array::from_fn(|tile| (tile ^ usize::from(is_mirrored && tile ^ 1 < self.size)) as u8);
        self.by_number.iter().map(|order| self.number(&compose(&compose(places, order), &renaming))).collect()
    }
}
