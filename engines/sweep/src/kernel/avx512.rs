//! The AVX-512 back end: a vector takes its bytes from two pieces at one stroke, and packs them at another.

use std::arch::x86_64::*;

use bytemuck::{Pod, Zeroable, cast};
use fifteen_machine::kernel::Avx512;

use super::stripe::{Masks, Packed, WINDOW_BYTES, Window};
use super::vector::{Short, Vector, Word};
use super::{Backend, avx2};
use crate::plan::shape::STRIPE_BYTES;
use crate::shuffle::{ByteShuffle, PIECE_BYTES, Turn};

impl Backend for Avx512 {
    fn kernels(self) -> super::Kernels {
        kernels!(Register, 12, "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,avx512vpopcntdq,gfni,bmi1,bmi2,popcnt")
    }
}

const NUMBERS: [u8; 64] = {
    let (mut numbers, mut at) = ([0; 64], 0);
    while at < numbers.len() {
        numbers[at] = at as u8;
        at += 1;
    }
    numbers
};

/// It is private, so that its methods run only inside the kernels above.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Register(__m512i);

/// Calls intrinsics that touch no memory.
macro_rules! in_registers {
    ($call:expr) => {
        // SAFETY: a `Register` is used only by its own kernels, whose callers have checked for their features.
        unsafe { $call }
    };
}

impl Register {
    /// Writes the bytes that a mask has, and moves the pointer past them.
    ///
    /// # Safety
    /// There must be room for a whole vector.
    #[inline(always)]
    unsafe fn put(self, mask: u64, out: &mut *mut u8) {
        // SAFETY: the CPU has the features, and the caller has promised the room.
        unsafe {
            _mm512_storeu_si512(out.cast(), _mm512_mask_compress_epi8(self.0, mask, self.0));
            *out = out.add(mask.count_ones() as usize);
        }
    }

    /// The reverse, with this vector as the filler.
    ///
    /// # Safety
    /// There must be a whole vector to read.
    #[inline(always)]
    unsafe fn take(self, mask: u64, packed: &mut *const u8) -> Self {
        // SAFETY: the CPU has the features, and the caller has promised the bytes.
        unsafe {
            let values = _mm512_loadu_si512(packed.cast());
            *packed = packed.add(mask.count_ones() as usize);
            Self(_mm512_mask_expand_epi8(self.0, mask, values))
        }
    }
}

impl Vector for Register {
    type Turn = __m512i;

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Self(in_registers!(_mm512_set1_epi8(byte as i8)))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(in_registers!(_mm512_or_si512(self.0, other.0)))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(in_registers!(_mm512_and_si512(self.0, other.0)))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(in_registers!(_mm512_add_epi64(self.0, other.0)))
    }

    #[inline(always)]
    fn ones(self) -> Self {
        Self(in_registers!(_mm512_popcnt_epi64(self.0)))
    }

    #[inline(always)]
    fn widen(self) -> Self {
        self
    }

    #[inline(always)]
    fn differing(self, other: Self) -> u64 {
        in_registers!(_mm512_cmpneq_epi8_mask(self.0, other.0))
    }

    #[inline(always)]
    fn gather(line: &Window, shuffle: &ByteShuffle, index: usize) -> Self {
        let at = index * Self::BYTES;
        let (first, second) = (shuffle.piece(at / PIECE_BYTES), shuffle.piece(at / PIECE_BYTES + 1));
        let indices = Self::load(&shuffle.indices[at..]).0;
        // SAFETY: the CPU has the features, and a piece lies within a stripe, which leaves 64 bytes of the window.
        Self(unsafe {
            let first = _mm512_loadu_si512(line.as_ptr().add(first).cast());
            if at + Self::BYTES <= STRIPE_BYTES {
                _mm512_permutex2var_epi8(first, indices, _mm512_loadu_si512(line.as_ptr().add(second).cast()))
            } else {
                _mm512_maskz_permutexvar_epi8((1 << (STRIPE_BYTES - at)) - 1, indices, first)
            }
        })
    }

    #[inline(always)]
    fn prepare(turn: &Turn) -> Self::Turn {
        in_registers!(_mm512_set1_epi64(turn.matrix as i64))
    }

    #[inline(always)]
    fn turn(self, matrix: Self::Turn) -> Self {
        Self(in_registers!(_mm512_gf2p8affine_epi64_epi8::<0>(self.0, matrix)))
    }

    #[inline(always)]
    fn move_short(line: &Short, indices: &Short, turn: &Turn) -> Short {
        avx2::Register::move_short(line, indices, turn)
    }

    #[inline(always)]
    fn compress_word(word: Word, mask: u8) -> Word {
        avx2::Register::compress_word(word, mask)
    }

    #[inline(always)]
    fn expand_word(values: Word, mask: u8, filler: u8) -> Word {
        avx2::Register::expand_word(values, mask, filler)
    }

    #[inline(always)]
    fn list_bits(bits: u64, first: u16, list: &mut [u16]) -> usize {
        const AT_ONCE: usize = 16;
        let numbers = Self::load(&NUMBERS).0;
        let runs: [__m128i; 4] = cast(in_registers!(_mm512_mask_compress_epi8(numbers, bits, numbers)));
        let count = bits.count_ones() as usize;
        for run in 0..runs.len() {
            let entries =
                in_registers!(_mm256_add_epi16(_mm256_cvtepu8_epi16(runs[run]), _mm256_set1_epi16(first as i16)));
            list[run * AT_ONCE..][..AT_ONCE].copy_from_slice(&cast::<_, [u16; AT_ONCE]>(entries));
            if count <= (run + 1) * AT_ONCE {
                break;
            }
        }
        count
    }

    #[inline(always)]
    unsafe fn compress(stripe: &Window, masks: &Masks, words: [u64; 2], out: &mut [u8]) {
        let mut out = out.as_mut_ptr();
        // SAFETY: the caller has promised room for all that is kept, and for a vector more.
        unsafe {
            for half in 0..2 {
                Self::load(&bytemuck::cast_slice(masks)[half * Self::BYTES..]).put(words[half], &mut out);
            }
            for index in 0..WINDOW_BYTES / Self::BYTES {
                Self::load(&stripe[index * Self::BYTES..]).put(masks[index], &mut out);
            }
        }
    }

    #[inline(always)]
    fn expand(packed: &Packed, words: [u64; 2], filler: u8, out: &mut Window) {
        let (zero, mut packed) = (Self::splat(0), packed.as_ptr());
        // SAFETY: at most a window's masks and a window's bytes are taken, and `packed` has a vector more than those.
        unsafe {
            let masks = [zero.take(words[0], &mut packed).0, zero.take((words[1] as u32).into(), &mut packed).0];
            // The masks are quicker to load from memory than to extract from registers.
            let masks: &Masks = std::hint::black_box(bytemuck::cast_ref(&masks));
            for index in 0..WINDOW_BYTES / Self::BYTES {
                Self::splat(filler).take(masks[index], &mut packed).store(&mut out[index * Self::BYTES..]);
            }
        }
    }
}
