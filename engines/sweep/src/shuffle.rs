//! What each permutation of a colour's places does to a block's lines, bytes and bits.

use std::array;
use std::sync::OnceLock;

use fifteen_shared::lehmer::factorial;

use super::block::{BIT_BITS, BYTE_BITS, Bit, LINE_BITS, entry_of};
use super::kernel::WINDOW_BYTES;
use crate::plan::orders::{Orders, order_of_rank};
use crate::plan::shape::{BUCKET_LINES, STRIPE_BYTES};
use crate::plan::{Crossing, Layout, Shape, Spot};

const MAX_BUCKETS: usize = 6;
const MAX_LINES: usize = MAX_BUCKETS * BUCKET_LINES;

/// The entries of one bucket that differ only in their line and their bit.
const BUCKET_SPOTS: usize = 1 << (LINE_BITS + BIT_BITS);

/// A move takes a *piece* of a full-size line to a piece, and each of its three *thirds* to a third.
pub const PIECE_BYTES: usize = 48;
pub const THIRD_BYTES: usize = 16;

/// In [`ByteShuffle::indices`], these mark a byte of the second piece that a 64-byte vector has part of, and a byte
/// past the end of the line. The vector instructions that ignore the first give zero for the second.
const SECOND_PIECE: u8 = 0x40;
const NO_BYTE: u8 = 0x80;

/// A permutation of the bits of a byte, in the forms that the kernels apply.
#[derive(Debug, Clone, Copy, Default)]
pub struct Turn {
    /// What the low half of a byte becomes, and what the high half does.
    pub nibbles: [[u8; 16]; 2],
    /// As a matrix over GF(2), with the row for the lowest bit in the highest byte.
    #[cfg(target_arch = "x86_64")]
    pub matrix: u64,
}

impl Turn {
    /// Each bit of the result comes from the bit that `origins` gives.
    fn new(origins: &[usize]) -> Self {
        let turned = |byte: usize| (0..).zip(origins).map(|(bit, from)| ((byte >> from & 1) as u8) << bit).sum();
        Self {
            nibbles: [0, 4].map(|shift| array::from_fn(|nibble| turned(nibble << shift))),
            #[cfg(target_arch = "x86_64")]
            matrix: (0..).zip(origins).map(|(bit, from)| 1 << from << (8 * (7 - bit))).sum(),
        }
    }
}

/// What a move does to the first colour.
pub struct LineShuffle {
    /// For each line, the line that it comes from, and the number of its [`Turn`].
    pub origins: [(u8, u8); MAX_LINES],
    /// The bit that each line and bit gives, in the first byte of its line.
    bits: [[u32; BUCKET_SPOTS]; MAX_BUCKETS],
}

/// What a move does to the second colour, which is the same in every line.
#[repr(C, align(64))]
pub struct ByteShuffle {
    /// For each byte, the byte of the source's piece that it comes from.
    pub indices: [u8; WINDOW_BYTES],
    /// Where each third and each piece comes from. The kernels' safety rests on these being less than a stripe.
    thirds: [u16; WINDOW_BYTES / THIRD_BYTES],
    #[cfg(target_arch = "x86_64")]
    pieces: [u16; WINDOW_BYTES / PIECE_BYTES],
    bytes: [u16; 1 << BYTE_BITS],
}

impl ByteShuffle {
    fn new(images: &[usize]) -> Self {
        assert!(images.iter().all(|&image| image < STRIPE_BYTES));
        let image = |byte: usize| images.get(byte).copied().unwrap_or(0);
        let index = |byte: usize| {
            let is_second = byte / PIECE_BYTES > byte / 64 * 64 / PIECE_BYTES;
            images.get(byte).map_or(NO_BYTE, |image| (image % PIECE_BYTES) as u8 | (u8::from(is_second) * SECOND_PIECE))
        };
        let start = |run: usize, bytes: usize| (image(run * bytes) / bytes * bytes) as u16;
        Self {
            indices: array::from_fn(index),
            thirds: array::from_fn(|third| start(third, THIRD_BYTES)),
            #[cfg(target_arch = "x86_64")]
            pieces: array::from_fn(|piece| start(piece, PIECE_BYTES)),
            bytes: array::from_fn(|byte| image(byte) as u16),
        }
    }

    /// The offset in the source's line of the third that this one comes from. It is within a stripe.
    #[inline(always)]
    pub fn third(&self, third: usize) -> usize {
        self.thirds[third].into()
    }

    /// The same for a piece. It is at least a piece before the end of a stripe.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn piece(&self, piece: usize) -> usize {
        self.pieces[piece].into()
    }
}

/// A map from the spots of one block to the bits of another.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub lines: &'a LineShuffle,
    pub bytes: &'a ByteShuffle,
}

impl Route<'_> {
    /// The map for the entries of one bucket of a list. A rotation brings an entry's line and bit together.
    #[inline(always)]
    pub fn in_bucket(&self, bucket: usize) -> impl Fn(u16) -> Bit {
        let (bits, bytes) = (&self.lines.bits[bucket], &self.bytes.bytes);
        move |entry| {
            let rotated = usize::from(entry.rotate_left(LINE_BITS));
            Bit(bits[rotated % BUCKET_SPOTS] + (u32::from(bytes[rotated / BUCKET_SPOTS]) << u8::BITS))
        }
    }

    #[inline]
    pub fn bit(&self, spot: Spot) -> Bit {
        self.in_bucket(spot.line / BUCKET_LINES)(entry_of(spot))
    }
}

/// Every shuffle of a layout, with the mirror and without. Each is built when it is first used.
pub struct Shuffles {
    shape: Shape,
    orders: [Orders; 2],
    pub turns: [Turn; u8::BITS as usize],
    lines: Vec<[OnceLock<Box<LineShuffle>>; 2]>,
    bytes: Vec<[OnceLock<Box<ByteShuffle>>; 2]>,
}

impl Shuffles {
    pub fn new(layout: &Layout) -> Self {
        let (shape, [first, second]) = (layout.shape(), &layout.orders);
        // The first orbit is the group itself, and each of its members permutes it as some move does any orbit.
        let turn = |bit: usize| Turn::new(&first.images(&first.all()[bit % shape.byte_bits], false)[..shape.byte_bits]);
        Self {
            shape,
            orders: layout.orders.clone(),
            turns: array::from_fn(turn),
            lines: (0..factorial(first.size())).map(|_| Default::default()).collect(),
            bytes: (0..factorial(second.size())).map(|_| Default::default()).collect(),
        }
    }

    /// Takes a block's spots to its own bits.
    pub fn in_place(&self) -> Route<'_> {
        self.to_source(Crossing::IDENTITY)
    }

    /// Takes a target's spots to the bits of their neighbours in the source.
    #[inline]
    pub fn to_source(&self, Crossing { shuffles, is_mirrored }: Crossing) -> Route<'_> {
        let (shuffles, side) = (shuffles.map(usize::from), usize::from(is_mirrored));
        let images = |colour: usize| {
            let orders = &self.orders[colour];
            orders.images(&order_of_rank(shuffles[colour], orders.size()), is_mirrored)
        };
        Route {
            lines: self.lines[shuffles[0]][side].get_or_init(|| self.line_shuffle(&images(0)).into()),
            bytes: self.bytes[shuffles[1]][side].get_or_init(|| ByteShuffle::new(&images(1)).into()),
        }
    }

    /// Takes a source's spots to the bits of their neighbours in the target.
    #[inline]
    pub fn to_target(&self, crossing: Crossing) -> Route<'_> {
        let shuffles = [0, 1].map(|colour| self.orders[colour].inverse(crossing.shuffles[colour]));
        self.to_source(Crossing { shuffles, ..crossing })
    }

    fn line_shuffle(&self, images: &[usize]) -> LineShuffle {
        let bits = self.shape.byte_bits;
        let spot = |number: usize| Spot { line: number / bits, byte: 0, bit: number % bits };
        let mut shuffle = LineShuffle { origins: [(0, 0); MAX_LINES], bits: [[0; BUCKET_SPOTS]; MAX_BUCKETS] };
        for (here, there) in images.iter().enumerate().map(|(number, &image)| (spot(number), spot(image))) {
            let place = usize::from(entry_of(here).rotate_left(LINE_BITS));
            shuffle.bits[here.line / BUCKET_LINES][place] = Bit::at(&self.shape, there).0;
            if here.bit == 0 {
                shuffle.origins[here.line] = (there.line as u8, there.bit as u8);
            }
        }
        shuffle
    }
}
