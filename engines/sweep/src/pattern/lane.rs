//! A lane: one bit for each order of five tiles, and what a move does to those bits.
//!
//! An order gives each tile's place among the five. Moves act on places and renamings act on tiles, so the two commute.
//! The bits of a byte are the orders that differ by one of the eight renamings that keep two pairs of tiles. A move
//! therefore takes a byte to a byte, and turns its bits in one of eight ways.

use std::array;
use std::sync::LazyLock;

use fifteen_shared::lehmer;

/// The tiles whose orders share a lane.
pub const LANE_TILES: usize = 5;
pub const LANE_ORDERS: usize = 120;

/// Its last byte is always zero.
pub type Lane = [u8; 16];
pub type Order = [u8; LANE_TILES];

/// The renamings that the three bits of a bit's number stand for, highest first: the exchange of the pairs, that within
/// the first pair, and that within both.
const GENERATORS: [Order; 3] = [[2, 3, 0, 1, 4], [1, 0, 2, 3, 4], [1, 0, 3, 2, 4]];

/// One of the 120 permutations of places, in the forms that the kernels apply.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Shuffle {
    /// For each byte, the byte that it comes from.
    pub origins: Lane,
    /// The bits that are then exchanged with those 4 higher, then 2 higher, and then 1 higher.
    pub swaps: [Lane; 3],
}

pub struct Lanes {
    /// The order of each bit.
    pub orders: Vec<Order>,
    /// The bit of each order, by its Lehmer number.
    bits: [u8; LANE_ORDERS],
    /// By the Lehmer number of the permutation that takes a target's places to a source's. Spare ones save a check of
    /// bounds.
    pub shuffles: [Shuffle; 128],
    /// For the same, the origins with the byte's turn in their high halves: a bit for each of the [`GENERATORS`].
    #[cfg(target_arch = "x86_64")]
    pub controls: [Lane; 128],
}

pub static LANES: LazyLock<Lanes> = LazyLock::new(Lanes::new);

fn compose(outer: &Order, inner: &Order) -> Order {
    inner.map(|at| outer[usize::from(at)])
}

fn rank(order: &Order) -> usize {
    lehmer::rank(order, LANE_TILES) as usize
}

impl Lanes {
    fn new() -> Self {
        let all: Vec<Order> =
            (0..LANE_ORDERS as u64).map(|rank| lehmer::unrank_among(rank, LANE_TILES, LANE_TILES)).collect();
        let has = |bit: usize, generator: usize| bit & 4 >> generator != 0;
        let (mut orders, mut bits) = (Vec::new(), [0; LANE_ORDERS]);
        for leader in &all {
            if orders.contains(leader) {
                continue;
            }
            for bit in 0..8 {
                let order =
                    (0..3).filter(|&at| has(bit, at)).fold(*leader, |order, at| compose(&order, &GENERATORS[at]));
                bits[rank(&order)] = orders.len() as u8;
                orders.push(order);
            }
        }
        // The bit that the first of a byte's bits comes from settles where all of them do.
        let origin = |places: usize, byte: usize| match (all.get(places), orders.get(8 * byte)) {
            (Some(places), Some(order)) => usize::from(bits[rank(&compose(places, order))]),
            _ => 8 * byte,
        };
        let shuffle = |places: usize| {
            let mask = |byte, generator, mask: u8| if has(origin(places, byte), generator) { mask } else { 0 };
            // In the high half of a byte, the second generator also exchanges neighbouring bits.
            let swaps = |byte| [mask(byte, 0, 0x0f), mask(byte, 1, 0x33), mask(byte, 1, 0x50) ^ mask(byte, 2, 0x55)];
            Shuffle {
                origins: array::from_fn(|byte| (origin(places, byte) / 8) as u8),
                swaps: array::from_fn(|stage| array::from_fn(|byte| swaps(byte)[stage])),
            }
        };
        Self {
            shuffles: array::from_fn(shuffle),
            #[cfg(target_arch = "x86_64")]
            controls: array::from_fn(|places| {
                array::from_fn(|byte| (origin(places, byte) / 8 + origin(places, byte) % 8 * 16) as u8)
            }),
            orders,
            bits,
        }
    }

    pub fn bit_of(&self, order: &Order) -> usize {
        self.bits[rank(order)].into()
    }

    /// The lane that has every order of the first `tiles`. Any others keep the last places.
    pub fn full(&self, tiles: usize) -> Lane {
        let is_used = |order: &Order| (tiles..LANE_TILES).all(|tile| usize::from(order[tile]) == tile);
        self.orders.iter().zip(0..).map(|(order, bit)| u128::from(is_used(order)) << bit).sum::<u128>().to_le_bytes()
    }
}
