//! What each permutation of a colour's places does to a block's rows and columns.

use std::array;
use std::sync::OnceLock;

use fifteen_shared::lehmer::{self, factorial};

use super::block::{COLUMN_BITS, Route, bit_of};
use super::kernel::{Row, prefetch_start};
use crate::plan::shape::{ROW_BYTES, STRIP_COLUMNS};
use crate::plan::{Crossing, Layout, Shape, Spot};

/// A table that any row field of a list entry can index.
pub type BitTable = [u32; 1 << (u16::BITS - COLUMN_BITS)];

/// A permutation of a strip's rows, in the form that the kernels read.
pub struct RowOrder {
    rows: usize,
    offsets: [u16; Self::LENGTH],
}

impl RowOrder {
    /// The columns of the largest block, padding included.
    pub const LENGTH: usize = 3 * STRIP_COLUMNS;

    /// Columns past the last row are always empty, so it does not matter which row they are added to.
    fn new(rows: usize, image: impl Fn(usize) -> usize) -> Self {
        Self { rows, offsets: array::from_fn(|index| (image(index) % rows * ROW_BYTES) as u16) }
    }

    pub fn prefetch(&self) {
        prefetch_start(&self.offsets);
    }

    /// The byte offset of a row of `strip`, for each index. The kernels' safety rests on that.
    #[inline(always)]
    pub fn offsets(&self, strip: &[Row]) -> &[u16; Self::LENGTH] {
        assert!(strip.len() == self.rows);
        &self.offsets
    }
}

pub struct Shuffle {
    pub order: RowOrder,
    /// The part of a bit's number that each index gives, once shuffled, as a row and as a column.
    as_row: BitTable,
    as_column: BitTable,
}

/// Every shuffle of a layout and its inverse, each built when it is first used.
pub struct Shuffles {
    shape: Shape,
    colour_size: usize,
    pairs: Vec<OnceLock<Box<[Shuffle; 2]>>>,
}

impl Shuffles {
    /// The number of the shuffle that changes nothing.
    pub const IDENTITY: u16 = 0;

    pub fn new(layout: &Layout) -> Self {
        let colour_size = layout.colour_size();
        Self {
            shape: layout.shape(),
            colour_size,
            pairs: (0..factorial(colour_size)).map(|_| OnceLock::new()).collect(),
        }
    }

    /// From the target's indices to the source's.
    pub fn forward(&self, number: u16) -> &Shuffle {
        &self.pair(number)[0]
    }

    /// From the source's indices to the target's.
    pub fn backward(&self, number: u16) -> &Shuffle {
        &self.pair(number)[1]
    }

    /// Takes a block's spots to its own bits.
    pub fn in_place(&self) -> Route<'_> {
        let identity = self.forward(Self::IDENTITY);
        Route { from_row: &identity.as_row, from_column: &identity.as_column, flips_lane: false }
    }

    /// Takes a target's spots to the bits of their neighbours in the source.
    pub fn to_source(&self, crossing: Crossing) -> Route<'_> {
        let (rows, columns) = (self.forward(crossing.rows), self.forward(crossing.columns));
        let (from_row, from_column) =
            if crossing.transposes { (&rows.as_column, &columns.as_row) } else { (&rows.as_row, &columns.as_column) };
        Route { from_row, from_column, flips_lane: crossing.flips_lane }
    }

    /// Takes a source's spots to the bits of their neighbours in the target.
    pub fn to_target(&self, crossing: Crossing) -> Route<'_> {
        let (rows, columns) = (&self.backward(crossing.rows).as_row, &self.backward(crossing.columns).as_column);
        let (from_row, from_column) = if crossing.transposes { (columns, rows) } else { (rows, columns) };
        Route { from_row, from_column, flips_lane: crossing.flips_lane }
    }

    fn pair(&self, number: u16) -> &[Shuffle; 2] {
        self.pairs[usize::from(number)].get_or_init(|| {
            let size = self.colour_size;
            let places = lehmer::unrank(number.into(), size, size);
            let shuffled = |index: usize| {
                let order = lehmer::unrank(2 * index as u64, size, size).map(|place| places[usize::from(place)]);
                lehmer::rank(&order[..size], size) as usize / 2
            };
            let images: Vec<usize> = (0..self.shape.side).map(shuffled).collect();
            let mut inverse = images.clone();
            images.iter().enumerate().for_each(|(index, &image)| inverse[image] = index);
            Box::new([self.tables(&images), self.tables(&inverse)])
        })
    }

    fn tables(&self, images: &[usize]) -> Shuffle {
        let image = |index: usize| images.get(index).copied().unwrap_or(index);
        let bit = |row: usize, column: usize| {
            bit_of(&self.shape, Spot { row: row as u16, column: column as u16, lane: false })
        };
        Shuffle {
            order: RowOrder::new(self.shape.rows, image),
            as_row: array::from_fn(|index| bit(image(index), 0)),
            as_column: array::from_fn(|index| bit(0, image(index))),
        }
    }
}
