//! The vector steps of scatter, once for each instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plain;

use fifteen_machine::kernel::Instructions;

/// Entries relabelled at once.
pub(crate) const PIECE: usize = 16;

/// Entries ranked at once.
pub(crate) const RANKED: usize = 32;

/// What each nibble of an entry becomes: a byte is `low[its low nibble] | high[its high nibble]`.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(32))]
pub(crate) struct NibbleMap {
    pub low: [u8; 16],
    pub high: [u8; 16],
}

/// A value for each label, ready for either nibble of a byte.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Values([[u8; 16]; 2]);

impl Values {
    #[inline(always)]
    pub fn new(values: [u8; 16]) -> Self {
        Self([values, values.map(|value| value << 4)])
    }
}

/// Entries' bits in a batch's bitmap. The Lehmer digits of an entry's slots have the radices 10 down to 3; the
/// first five number a 64-bit word, and the last three one of its first 60 bits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, align(32))]
pub(crate) struct Ranks {
    pub words: [u16; RANKED],
    pub bits: [u8; RANKED],
}

/// How far each Lehmer digit moves a bit in the bitmap.
pub(crate) const DIGIT_STRIDES: [usize; 8] = [3024 * 64, 336 * 64, 42 * 64, 6 * 64, 64, 12, 3, 1];

pub(crate) trait Lanes: Instructions {
    /// `table[index]` for each of sixteen indices under 16.
    fn look_up(self, table: &[u8; 16], indices: &[u8; 16]) -> [u8; 16];

    fn relabel(self, entries: &[u32; PIECE], map: &NibbleMap, out: &mut [u32; PIECE]);

    /// Ranks entries whose nibbles are distinct slots. Any other entry gets a meaningless rank.
    fn rank(self, entries: &[u32; RANKED], out: &mut Ranks);

    /// Writes the entries that `kept` has a bit for from the start of `out`, and returns their number. It may spoil the
    /// rest.
    #[inline(always)]
    fn pack(self, entries: &[u32; RANKED], mut kept: u32, out: &mut [u32; RANKED]) -> usize {
        let count = kept.count_ones() as usize;
        for out in &mut out[..count] {
            *out = entries[kept.trailing_zeros() as usize % RANKED];
            kept &= kept - 1;
        }
        count
    }

    /// Sets bit `bit % 64` of `word`, and shifts what that bit was into the bottom of `earlier`.
    #[inline(always)]
    fn set_telling(self, word: &mut u64, bit: u8, earlier: &mut u32) {
        *earlier = *earlier << 1 | word.wrapping_shr(bit.into()) as u32 & 1;
        *word |= 1u64.wrapping_shl(bit.into());
    }

    /// Sets bit `bit % 64` of `word`, and adds 1 to `repeats` if it was set already.
    #[inline(always)]
    fn set_counting(self, word: &mut u64, bit: u8, repeats: &mut u64) {
        *repeats += word.wrapping_shr(bit.into()) & 1;
        *word |= 1u64.wrapping_shl(bit.into());
    }

    /// The map from places to the `values` of their labels. Mirroring also exchanges each tile with its partner.
    #[inline(always)]
    fn nibble_map(self, values: &Values, label_of: &[u8; 16], mirrored: bool) -> NibbleMap {
        NibbleMap {
            low: self.look_up(&values.0[usize::from(mirrored)], label_of),
            high: self.look_up(&values.0[usize::from(!mirrored)], label_of),
        }
    }
}

#[cfg(test)]
mod tests {
    use fifteen_machine::{Kernel, dispatch};
    use fifteen_shared::lehmer;

    use super::*;

    #[test]
    fn every_kernel_ranks_every_entry_in_lexicographic_order() {
        for kernel in Kernel::available() {
            for first in (0..lehmer::arrangements(10, 8)).step_by(RANKED) {
                let entry = |number| {
                    lehmer::unrank(number, 8, 10)[..8].iter().rfold(0, |entry, &slot| entry << 4 | u32::from(slot))
                };
                let mut ranks = Ranks::default();
                dispatch!(kernel, |lanes| lanes
                    .rank(&std::array::from_fn(|lane| entry(first + lane as u64)), &mut ranks));
                for lane in 0..RANKED {
                    let number = first + lane as u64;
                    assert_eq!(
                        (ranks.words[lane].into(), ranks.bits[lane].into()),
                        (number / 60, number % 60),
                        "{kernel}"
                    );
                }
            }
        }
    }

    #[test]
    fn every_kernel_packs_the_kept_entries_in_order() {
        let (mut random, entries) = (fastrand::Rng::with_seed(15), std::array::from_fn(|lane| lane as u32));
        for kernel in Kernel::available() {
            for kept in (0..100).map(|_| random.u32(..)).chain([0, u32::MAX]) {
                let mut out = [0; RANKED];
                let count = dispatch!(kernel, |lanes| lanes.pack(&entries, kept, &mut out));
                assert!(out[..count].iter().copied().eq((0..32).filter(|lane| kept >> lane & 1 == 1)), "{kernel}");
            }
        }
    }

    #[test]
    fn every_kernel_relabels_each_nibble() {
        let mut random = fastrand::Rng::with_seed(15);
        for kernel in Kernel::available() {
            for mirrored in [false, true].repeat(50) {
                let [values, label_of]: [[u8; 16]; 2] = [(); 2].map(|()| std::array::from_fn(|_| random.u8(..16)));
                let entries = std::array::from_fn(|_| random.u32(..));
                let mut out = [0; PIECE];
                dispatch!(kernel, |lanes| lanes.relabel(
                    &entries,
                    &lanes.nibble_map(&Values::new(values), &label_of, mirrored),
                    &mut out
                ));
                for (entry, relabelled) in entries.into_iter().zip(out) {
                    for nibble in 0..8 {
                        let place = entry >> (4 * (nibble ^ u32::from(mirrored))) & 15;
                        assert_eq!(
                            relabelled >> (4 * nibble) & 15,
                            values[usize::from(label_of[place as usize])].into(),
                            "{kernel}"
                        );
                    }
                }
            }
        }
    }
}
