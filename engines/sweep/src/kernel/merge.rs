//! The union of packed matrices, each seen through its move.
//!
//! At full size a line is unpacked from each source, moved, added up and packed before the next is begun, so nothing
//! unpacked ever leaves the nearest cache.

use std::array;

use arrayvec::ArrayVec;
use bytemuck::Zeroable;

use super::stripe::{Packer, Room, Stripe, WINDOW_BYTES, Window, count, unpack_matrix, window};
use super::vector::{SHORT_BYTES, Vector, total};
use super::{MAX_EDGES, Prefetcher};
use crate::block::Matrix;
use crate::plan::Shape;
use crate::plan::shape::STRIPE_BYTES;
use crate::shuffle::{ByteShuffle, Route, Turn};

/// A block of short lines is moved whole, and has at most this many stripes.
const SHORT_STRIPES: usize = 2;

/// A packed source, and the way from the target's spots to its bits.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub packed: &'a [u8],
    pub route: Route<'a>,
    /// Whether the route leaves every bit where it is, as a move along the reading does.
    pub is_straight: bool,
    /// How many times the bits that it has in common with [`Union::against`] count.
    pub weight: u8,
}

#[derive(Clone, Copy)]
pub enum Against<'a> {
    Packed(&'a [u8]),
    Matrix(&'a Matrix),
}

pub struct Union<'a> {
    pub views: &'a [View<'a>],
    pub turns: &'a [Turn; 8],
    /// What has been added up already, if anything. It is left empty.
    pub sum: Option<&'a mut Matrix>,
    pub against: Option<Against<'a>>,
    /// Room for the packed union, with slack; `None` if only the bits in common are wanted.
    pub out: Option<&'a mut [u8]>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Merged {
    pub members: u32,
    pub bytes: usize,
    /// The weighted number of bits that the views have in common with [`Union::against`].
    pub common: u64,
}

/// One thread's working space for lines.
#[derive(Clone, Copy, Zeroable)]
pub struct Rooms {
    sources: [Room; MAX_EDGES],
    against: Room,
    built: Room,
    short: [[Room; SHORT_STRIPES]; 4],
}

/// One source of a line.
struct Part<'a> {
    line: &'a Window,
    /// It is `None` if the line is to be taken as it is.
    shuffle: Option<&'a ByteShuffle>,
    turn: &'a Turn,
    weight: u8,
}

#[inline(always)]
pub fn merge<V: Vector, const ABREAST: usize>(
    shape: &Shape,
    union: Union,
    rooms: &mut Rooms,
    ahead: &mut Prefetcher,
) -> Merged {
    if shape.line_bytes == STRIPE_BYTES {
        merge_lines::<V, ABREAST>(shape, union, rooms, ahead)
    } else {
        merge_short::<V>(shape, union, rooms)
    }
}

#[inline(always)]
fn merge_lines<V: Vector, const ABREAST: usize>(
    shape: &Shape,
    Union { views, turns, mut sum, against, out }: Union,
    rooms: &mut Rooms,
    ahead: &mut Prefetcher,
) -> Merged {
    let (mut packer, mut common) = (out.map(|out| Packer::new(shape, out)), V::splat(0));
    ahead.spread_over(shape.lines * (views.len() + 2));
    for line in 0..shape.lines {
        if let Some(packer) = &packer {
            packer.fetch_room();
        }
        let old = match against {
            Some(Against::Matrix(matrix)) => Some(window(&matrix.0[line * STRIPE_BYTES..])),
            Some(Against::Packed(packed)) => match Stripe::of(packed, shape.lines, line) {
                stripe if stripe.is_empty() => None,
                stripe => Some(stripe.read::<V>(&mut rooms.against)),
            },
            None => None,
        };
        let mut parts = ArrayVec::<Part, { MAX_EDGES + 1 }>::new();
        for (view, room) in views.iter().zip(&mut rooms.sources) {
            ahead.step();
            let (origin, turn) = view.route.lines.origins[line];
            let stripe = Stripe::of(view.packed, shape.lines, origin.into());
            // The processor often guesses a stripe's form wrong, and so cannot reach the next line's loads by itself.
            if line + 1 < shape.lines {
                Stripe::of(view.packed, shape.lines, view.route.lines.origins[line + 1].0.into()).fetch();
            }
            let weight = if old.is_some() { view.weight } else { 0 };
            if !stripe.is_empty() && (weight > 0 || packer.is_some()) {
                let shuffle = (weight > 0 || !view.is_straight).then_some(view.route.bytes);
                parts.push(Part {
                    line: stripe.read::<V>(room),
                    shuffle,
                    turn: &turns[usize::from(turn) % turns.len()],
                    weight,
                });
            }
        }
        let summed = sum.as_mut().map(|sum| &mut sum.0[line * STRIPE_BYTES..]);
        if let Some(summed) = &summed {
            parts.push(Part { line: window(summed), shuffle: None, turn: &turns[0], weight: 0 });
        }
        ahead.step();
        let is_empty = parts.is_empty();
        if !is_empty {
            common = common.add(add_up::<V, ABREAST>(&parts, old.unwrap_or(&VALID.0), &mut rooms.built.0));
        }
        drop(parts);
        summed.into_iter().for_each(|summed| summed[..STRIPE_BYTES].fill(0));
        ahead.step();
        match &mut packer {
            Some(packer) if is_empty => packer.push_empty(),
            Some(packer) => packer.push::<V>(&rooms.built.0, STRIPE_BYTES),
            None => {}
        }
    }
    merged(packer, total(common))
}

/// The bytes of a window that are part of its stripe.
static VALID: Room = {
    let (mut valid, mut byte) = ([0; WINDOW_BYTES], 0);
    while byte < STRIPE_BYTES {
        valid[byte] = u8::MAX;
        byte += 1;
    }
    Room(valid)
};

/// Writes the union of the parts, and returns words that add up to their weighted bits in common with `old`.
#[inline(always)]
fn add_up<V: Vector, const ABREAST: usize>(parts: &[Part], old: &Window, out: &mut Window) -> V {
    let mut common = V::splat(0);
    for run in 0..WINDOW_BYTES / V::BYTES / ABREAST {
        let (first, mut built) = (run * ABREAST, [V::splat(0); ABREAST]);
        for &Part { line, shuffle, turn, weight } in parts {
            let Some(shuffle) = shuffle else {
                for index in 0..ABREAST {
                    built[index] = built[index].or(V::load(&line[(first + index) * V::BYTES..]));
                }
                continue;
            };
            let turn = V::prepare(turn);
            if weight == 0 {
                for index in 0..ABREAST {
                    built[index] = built[index].or(V::gather(line, shuffle, first + index).turn(turn));
                }
                continue;
            }
            let mut ones = V::splat(0);
            for index in 0..ABREAST {
                let moved = V::gather(line, shuffle, first + index).turn(turn);
                built[index] = built[index].or(moved);
                ones = ones.add(moved.and(V::load(&old[(first + index) * V::BYTES..])).ones());
            }
            let ones = ones.widen();
            common = common.add(if weight == 2 { ones.add(ones) } else { ones });
        }
        for index in 0..ABREAST {
            let at = (first + index) * V::BYTES;
            let may_pass_the_end = (ABREAST - 1 - index) * V::BYTES < WINDOW_BYTES - STRIPE_BYTES;
            let vector = if may_pass_the_end { built[index].and(V::load(&VALID.0[at..])) } else { built[index] };
            vector.store(&mut out[at..]);
        }
    }
    common
}

#[inline(always)]
fn merge_short<V: Vector>(
    shape: &Shape,
    Union { views, turns, sum, against, out }: Union,
    rooms: &mut Rooms,
) -> Merged {
    let [source, moved, union, old] = rooms.short.each_mut().map(|it| bytemuck::cast_slice_mut::<Room, u8>(it));
    let (bytes, mut common) = (shape.matrix_bytes(), 0);
    union.fill(0);
    moved.fill(0);
    if let Some(sum) = sum {
        union[..bytes].swap_with_slice(sum.bytes_mut(shape));
    }
    match against {
        Some(Against::Packed(packed)) => unpack_matrix::<V>(shape, packed, old),
        Some(Against::Matrix(matrix)) => old[..bytes].copy_from_slice(&matrix.0[..bytes]),
        None => {}
    }
    for view in views {
        unpack_matrix::<V>(shape, view.packed, source);
        let indices = view.route.bytes.indices.first_chunk().expect("a window is longer than a short line");
        for (line, &(origin, turn)) in view.route.lines.origins[..shape.lines].iter().enumerate() {
            let from = source[usize::from(origin) * shape.line_bytes..].first_chunk().expect("a matrix has slack");
            let short = V::move_short(from, indices, &turns[usize::from(turn) % turns.len()]);
            moved[line * shape.line_bytes..][..SHORT_BYTES].copy_from_slice(&short);
        }
        for at in (0..bytes).step_by(V::BYTES) {
            V::load(&union[at..]).or(V::load(&moved[at..])).store(&mut union[at..]);
        }
        if against.is_some() && view.weight > 0 {
            for at in (0..bytes).step_by(WINDOW_BYTES) {
                let (moved, old) = (window(&moved[at..]), window(&old[at..]));
                common += u64::from(view.weight) * u64::from(count::<V>(&array::from_fn(|at| moved[at] & old[at])));
            }
        }
    }
    let mut packer = out.map(|out| Packer::new(shape, out));
    if let Some(packer) = &mut packer {
        for stripe in 0..shape.stripes() {
            rooms.built.0 = *window(&union[stripe * STRIPE_BYTES..]);
            rooms.built.0[STRIPE_BYTES..].fill(0);
            packer.push::<V>(&rooms.built.0, shape.stripe_bytes(stripe));
        }
    }
    merged(packer, common)
}

#[inline(always)]
fn merged(packer: Option<Packer>, common: u64) -> Merged {
    let (members, bytes) = packer.map_or((0, 0), |packer| (packer.members, packer.bytes));
    Merged { members, bytes, common }
}
