//! Where in memory each strip of a block comes from, and the loop that moves them.
//!
//! That loop takes a few cycles for a strip, so it follows pointers that were checked once for a whole block.

use fifteen_machine::prefetch::prefetch_for_later;

use super::Moves;
use super::locate::Located;
use crate::pattern::lane::{LANES, Lane};
use crate::pattern::layout::BLOCK_LANES;

/// Two lanes. The kernels move them together.
pub type Pair = [u64; 4];

/// Room for a block.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Room(pub [Lane; BLOCK_LANES]);

impl Room {
    pub fn is(&self, lanes: &[Lane]) -> bool {
        std::ptr::eq(lanes, &self.0[..])
    }
}

/// It stands for the blocks that have no member.
pub static EMPTY: Room = Room([[0; _]; _]);

/// A source file, as one link reads it.
pub struct Source<'a> {
    /// Each has at least a block's lanes.
    blocks: Vec<&'a [Lane]>,
    /// How many of the blocks before each are not empty, and then how many of all.
    occupied: Vec<u32>,
    /// The logarithm of a block's strips.
    block_shift: u32,
    /// For each lane of a strip, the lane that it comes from.
    lanes: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(blocks: Vec<&'a [Lane]>, block_shift: u32, lanes: &'a [u8]) -> Self {
        let block_lanes = lanes.len() << block_shift;
        assert!(block_lanes <= BLOCK_LANES && blocks.iter().all(|block| block.len() >= block_lanes));
        assert!(lanes.iter().all(|&lane| usize::from(lane) < lanes.len()));
        let mut occupied = vec![0; blocks.len() + 1];
        (0..blocks.len()).for_each(|at| occupied[at + 1] = occupied[at] + u32::from(!EMPTY.is(blocks[at])));
        Self { blocks, occupied, block_shift, lanes }
    }

    pub fn block(&self, block: usize) -> &'a [Lane] {
        self.blocks[block]
    }
}

/// One source's share of one block.
pub struct Origins<'a> {
    pub located: Located,
    /// The first `strips` of these each start as many lanes as `lanes` has, which live for `'a`. So does the next.
    starts: [*const Lane; BLOCK_LANES + 1],
    strips: usize,
    lanes: &'a [u8],
}

impl Default for Origins<'_> {
    fn default() -> Self {
        Self { located: bytemuck::Zeroable::zeroed(), starts: [EMPTY.0.as_ptr(); _], strips: 0, lanes: &[0] }
    }
}

impl<'a> Origins<'a> {
    /// Finds the first of the located strips in their source. Says whether any may have a member; if not, it has none.
    #[inline(always)]
    pub(super) fn resolve(&mut self, source: &Source<'a>, strips: usize) -> bool {
        let (numbers, shift, width) = (&self.located.strips[..strips], source.block_shift, source.lanes.len());
        let (mut least, mut most) = (u32::MAX, 0);
        for &number in numbers {
            (least, most) = (least.min(number), most.max(number));
        }
        if source.occupied[(least >> shift) as usize] == source.occupied[(most >> shift) as usize + 1] {
            return false;
        }
        let (starts, mask) = (&mut self.starts[..=strips], (1 << shift) - 1);
        for (start, &number) in starts.iter_mut().zip(numbers) {
            // SAFETY: `occupied` is one longer than the blocks, and has just been indexed past the greatest of these.
            let block = unsafe { source.blocks.get_unchecked((number >> shift) as usize) };
            *start = block.as_ptr().wrapping_add((number & mask) as usize * width);
        }
        (starts[strips], self.strips, self.lanes) = (EMPTY.0.as_ptr(), strips, source.lanes);
        true
    }

    pub fn prefetch(&self) {
        self.starts[..self.strips].iter().for_each(|start| prefetch_for_later(start.addr()));
    }

    /// Moves every strip, and `ADDS` it to `out` or writes it there. Meanwhile it fetches what is `coming`.
    #[inline(always)]
    pub(super) fn gather<M: Moves, const ADDS: bool>(&self, coming: &Self, out: &mut [Pair]) {
        match self.lanes.len() {
            1 => self.gather_lanes::<M, ADDS>(coming, out),
            2 => self.gather_strips::<M, ADDS, 2>(coming, out),
            _ => self.gather_strips::<M, ADDS, 0>(coming, out),
        }
    }

    /// For strips of one lane.
    #[inline(always)]
    fn gather_lanes<M: Moves, const ADDS: bool>(&self, coming: &Self, out: &mut [Pair]) {
        let (tables, pairs) = (&*LANES, self.strips.div_ceil(2));
        let (starts, later) = (&self.starts.as_chunks::<2>().0[..pairs], &coming.starts.as_chunks::<2>().0[..pairs]);
        let (shuffles, out) = (&self.located.shuffles.as_chunks::<2>().0[..pairs], &mut out[..pairs]);
        for at in 0..pairs {
            prefetch_for_later(later[at][0].addr());
            prefetch_for_later(later[at][1].addr());
            // SAFETY: these are among the starts that are valid.
            let lanes = unsafe { [&*starts[at][0], &*starts[at][1]] };
            put::<ADDS>(&mut out[at], M::move_pair(tables, shuffles[at], lanes));
        }
    }

    /// For wider strips, which have an even number of lanes: `WIDTH`, unless that is 0.
    #[inline(always)]
    fn gather_strips<M: Moves, const ADDS: bool, const WIDTH: usize>(&self, coming: &Self, out: &mut [Pair]) {
        let (tables, strips, width) = (&*LANES, self.strips, if WIDTH == 0 { self.lanes.len() } else { WIDTH });
        let (starts, later, shuffles) =
            (&self.starts[..strips], &coming.starts[..strips], &self.located.shuffles[..strips]);
        let origins = self.lanes[..width].as_chunks::<2>().0;
        for (at, out) in (0..strips).zip(out.chunks_exact_mut(width / 2)) {
            let (start, shuffle) = (starts[at], shuffles[at]);
            for (pair, (out, origins)) in out.iter_mut().zip(origins).enumerate() {
                prefetch_for_later(later[at].addr() + pair * size_of::<Pair>());
                // SAFETY: the start is valid, and `Source::new` has checked that each origin is within a strip.
                let lanes = unsafe { [&*start.add(origins[0].into()), &*start.add(origins[1].into())] };
                put::<ADDS>(out, M::move_pair(tables, [shuffle; 2], lanes));
            }
        }
    }
}

#[inline(always)]
fn put<const ADDS: bool>(out: &mut Pair, moved: Pair) {
    let kept = if ADDS { *out } else { Pair::default() };
    *out = [kept[0] | moved[0], kept[1] | moved[1], kept[2] | moved[2], kept[3] | moved[3]];
}
