//! The packed form of a matrix.
//!
//! It starts with 16 bits for each stripe: where the stripe ends, and in the top bit whether its *filler* is a byte of
//! ones or of zeros. A stripe that is all filler takes no bytes, and one that packing would hardly shrink is as it is.
//! Any other has a bit for each of its words that is not all filler; then for each of those words a mask, with a bit for
//! each byte that is not the filler; and then those bytes.

use bytemuck::{Pod, Zeroable};
use fifteen_machine::prefetch::{prefetch_at, prefetch_for_later};

use super::vector::{Vector, Word, total};
use crate::plan::Shape;
use crate::plan::shape::{CACHE_LINE_BYTES, STRIPE_BYTES};

/// A stripe, rounded up to whole vectors of any back end.
pub const WINDOW_BYTES: usize = STRIPE_BYTES.next_multiple_of(64);

const WORD_BYTES: usize = size_of::<Word>();
const FILLER_FLAG: usize = 1 << 15;

/// A stripe and whatever follows it.
pub type Window = [u8; WINDOW_BYTES];

/// The masks and the bytes of a packed stripe, and whatever follows them. There is room for the most that even damaged
/// masks can claim, and for a vector after that.
pub type Packed = [u8; PACKED_BYTES];
const PACKED_BYTES: usize = WINDOW_BYTES / WORD_BYTES + WINDOW_BYTES + 64;

/// A mask for each word of a stripe, and zeros after them.
pub type Masks = [u64; 16];

/// A window of its own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Room(pub Window);

#[inline(always)]
pub fn window(bytes: &[u8]) -> &Window {
    bytes.first_chunk().expect("a block is followed by slack")
}

/// The size of the bits that say which words are not all filler.
#[inline(always)]
fn summary_bytes(length: usize) -> usize {
    length.div_ceil(WORD_BYTES * 8)
}

/// One stripe of a packed matrix.
#[derive(Clone, Copy)]
pub struct Stripe<'a> {
    onwards: &'a [u8],
    bytes: usize,
    filler: u8,
}

impl<'a> Stripe<'a> {
    #[inline(always)]
    pub fn of(packed: &'a [u8], stripes: usize, stripe: usize) -> Self {
        let ends = packed.as_chunks().0;
        let entry = |stripe: usize| usize::from(u16::from_le_bytes(ends[stripe]));
        let start = if stripe == 0 { 2 * stripes } else { entry(stripe - 1) % FILLER_FLAG };
        let filler = if entry(stripe) >= FILLER_FLAG { u8::MAX } else { 0 };
        Self { onwards: &packed[start..], bytes: (entry(stripe) % FILLER_FLAG).wrapping_sub(start), filler }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.bytes == 0 && self.filler == 0
    }

    /// Starts to bring a stripe into the nearest cache, or the start of a packed one.
    #[inline(always)]
    pub fn fetch(&self) {
        prefetch_at(self.onwards, 0);
        prefetch_at(self.onwards, CACHE_LINE_BYTES);
        if self.bytes == STRIPE_BYTES {
            for line in 2..WINDOW_BYTES / CACHE_LINE_BYTES {
                prefetch_at(self.onwards, line * CACHE_LINE_BYTES);
            }
        }
    }

    /// The bytes of a stripe of full size. They are unpacked into `room` if need be.
    #[inline(always)]
    pub fn read<V: Vector>(&self, room: &'a mut Room) -> &'a Window {
        static FILLED: [Room; 2] = [Room([0; WINDOW_BYTES]), Room([u8::MAX; WINDOW_BYTES])];
        match self.bytes {
            0 => &FILLED[usize::from(self.filler != 0)].0,
            STRIPE_BYTES => window(self.onwards),
            _ => {
                self.expand::<V>(STRIPE_BYTES, &mut room.0);
                &room.0
            }
        }
    }

    #[inline(always)]
    fn expand<V: Vector>(&self, length: usize, out: &mut Window) {
        let summary = u128::from_le_bytes(*self.onwards.first_chunk().expect("a block is followed by slack"));
        let summary = summary % (1 << length.div_ceil(WORD_BYTES));
        let words = [summary as u64, (summary >> u64::BITS) as u64];
        let (rest, mut copy) = (&self.onwards[summary_bytes(length)..], None);
        let packed = match rest.first_chunk() {
            Some(packed) => packed,
            None => &**copy.insert(padded(rest)),
        };
        V::expand(packed, words, self.filler, out);
    }
}

/// Only the last stripes of a segment are followed by too little.
#[cold]
fn padded(bytes: &[u8]) -> Box<Packed> {
    let mut padded = Box::new([0; PACKED_BYTES]);
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}

#[inline(always)]
pub fn unpack_matrix<V: Vector>(shape: &Shape, packed: &[u8], matrix: &mut [u8]) {
    for index in 0..shape.stripes() {
        let (stripe, length) = (Stripe::of(packed, shape.stripes(), index), shape.stripe_bytes(index));
        let out: &mut Window = matrix[index * STRIPE_BYTES..].first_chunk_mut().expect("a matrix has slack");
        if stripe.bytes == 0 {
            out.fill(stripe.filler);
        } else if stripe.bytes == length {
            out[..length].copy_from_slice(&stripe.onwards[..length]);
        } else {
            stripe.expand::<V>(length, out);
        }
    }
}

/// A packed matrix that is being written, a stripe at a time.
pub struct Packer<'a> {
    out: &'a mut [u8],
    packed_eighths: usize,
    stripes: usize,
    pub bytes: usize,
    pub members: u32,
}

impl<'a> Packer<'a> {
    #[inline(always)]
    pub fn new(shape: &Shape, out: &'a mut [u8]) -> Self {
        Self { out, packed_eighths: shape.packed_eighths, stripes: 0, bytes: 2 * shape.stripes(), members: 0 }
    }

    #[inline(always)]
    fn end_stripe(&mut self, bytes: usize, has_ones: bool) {
        self.bytes += bytes;
        let entry = (self.bytes + usize::from(has_ones) * FILLER_FLAG) as u16;
        self.out[2 * self.stripes..][..2].copy_from_slice(&entry.to_le_bytes());
        self.stripes += 1;
    }

    /// Starts to fetch the room for a stripe that is some way ahead. A store that waits for memory holds up all later ones.
    #[inline(always)]
    pub fn fetch_room(&self) {
        const AHEAD: usize = 2048;
        for line in 0..WINDOW_BYTES / CACHE_LINE_BYTES {
            prefetch_for_later(self.out.as_ptr().addr() + self.bytes + AHEAD + line * CACHE_LINE_BYTES);
        }
    }

    #[inline(always)]
    pub fn push_empty(&mut self) {
        self.end_stripe(0, false);
    }

    /// Adds a stripe that is followed by zeros.
    #[inline(always)]
    pub fn push<V: Vector>(&mut self, stripe: &Window, length: usize) {
        let members = count::<V>(stripe);
        self.members += members;
        let has_ones = 2 * members as usize > 8 * length;
        let filler = V::splat(if has_ones { u8::MAX } else { 0 });
        let (mut masks, mut values) = (Masks::default(), 0);
        for group in 0..WINDOW_BYTES / 64 {
            let within = length.saturating_sub(64 * group);
            let mask = differing::<V>(&stripe[64 * group..], filler);
            masks[group] = if within < 64 { mask % (1 << within) } else { mask };
            values += masks[group].count_ones() as usize;
        }
        let (most, out) = (length * self.packed_eighths / 8, &mut self.out[self.bytes..]);
        let mask_bytes: &[u8] = bytemuck::cast_slice(&masks);
        let words = [differing::<V>(mask_bytes, V::splat(0)), differing::<V>(&mask_bytes[64..], V::splat(0))];
        let bytes = summary_bytes(length) + (words[0].count_ones() + words[1].count_ones()) as usize + values;
        if values == 0 {
            self.end_stripe(0, has_ones);
        } else if bytes < most {
            out[..size_of_val(&words)].copy_from_slice(bytemuck::bytes_of(&words));
            // SAFETY: `words` was made from these masks, and `bytes` counts all that is written.
            unsafe { V::compress(stripe, &masks, words, &mut out[summary_bytes(length)..bytes + 64]) };
            self.end_stripe(bytes, has_ones);
        } else {
            out[..length].copy_from_slice(&stripe[..length]);
            self.end_stripe(length, has_ones);
        }
    }
}

/// The set bits of a window.
#[inline(always)]
pub fn count<V: Vector>(window: &Window) -> u32 {
    const RUN_BYTES: usize = 384;
    let mut sum = V::splat(0);
    for run in 0..WINDOW_BYTES / RUN_BYTES {
        let mut ones = V::splat(0);
        for index in 0..RUN_BYTES / V::BYTES {
            ones = ones.add(V::load(&window[run * RUN_BYTES + index * V::BYTES..]).ones());
        }
        sum = sum.add(ones.widen());
    }
    total(sum) as u32
}

/// A bit for each of the first 64 bytes that is not the filler.
#[inline(always)]
pub fn differing<V: Vector>(bytes: &[u8], filler: V) -> u64 {
    let mut mask = 0;
    for index in 0..64 / V::BYTES {
        mask |= V::load(&bytes[index * V::BYTES..]).differing(filler) << (index * V::BYTES);
    }
    mask
}

/// [`Vector::compress`], visiting only the words that are not all filler.
///
/// # Safety
/// As for that.
#[inline(always)]
pub unsafe fn compress_by_words<V: Vector>(stripe: &Window, masks: &Masks, words: [u64; 2], out: &mut [u8]) {
    let (stripe, masks) = (stripe.as_chunks::<WORD_BYTES>().0, bytemuck::cast_slice::<u64, u8>(masks));
    let mut kept = out.as_mut_ptr();
    let mut values = kept.wrapping_add((words[0].count_ones() + words[1].count_ones()) as usize);
    for half in 0..2 {
        let mut left = if half == 0 { words[0] } else { u64::from(words[1] as u32) };
        while left != 0 {
            let word = 64 * half + left.trailing_zeros() as usize;
            let mask = masks[word];
            // SAFETY: the caller has promised room for each mask, for its bytes, and for a word more.
            unsafe {
                values.cast::<Word>().write(V::compress_word(stripe[word], mask));
                kept.write(mask);
                (kept, values) = (kept.add(1), values.add(mask.count_ones() as usize));
            }
            left &= left - 1;
        }
    }
}

/// [`Vector::expand`], in the same way.
#[inline(always)]
pub fn expand_by_words<V: Vector>(packed: &Packed, words: [u64; 2], filler: u8, out: &mut Window) {
    for index in 0..WINDOW_BYTES / V::BYTES {
        V::splat(filler).store(&mut out[index * V::BYTES..]);
    }
    let (out, words) = (out.as_chunks_mut::<WORD_BYTES>().0, [words[0], u64::from(words[1] as u32)]);
    let mut masks = packed.as_ptr();
    let mut values = masks.wrapping_add((words[0].count_ones() + words[1].count_ones()) as usize);
    for half in 0..2 {
        let mut left = words[half];
        while left != 0 {
            // SAFETY: there are at most as many masks as a window has words, and `packed` has a word for each after them.
            unsafe {
                let (mask, next) = (masks.read(), values.cast::<Word>().read());
                out[64 * half + left.trailing_zeros() as usize] = V::expand_word(next, mask, filler);
                (masks, values) = (masks.add(1), values.add(mask.count_ones() as usize));
            }
            left &= left - 1;
        }
    }
}
