//! The plain twin of the vector steps, for any processor.

use fifteen_machine::kernel::Plain;

use super::{DIGIT_STRIDES, Lanes, NibbleMap, PIECE, RANKED, Ranks};

impl Lanes for Plain {
    #[inline]
    fn look_up(self, table: &[u8; 16], indices: &[u8; 16]) -> [u8; 16] {
        indices.map(|index| table[usize::from(index & 15)])
    }

    #[inline]
    fn relabel(self, entries: &[u32; PIECE], map: &NibbleMap, out: &mut [u32; PIECE]) {
        let relabel_byte = |byte: u8| map.low[usize::from(byte & 15)] | map.high[usize::from(byte >> 4)];
        *out = entries.map(|entry| u32::from_le_bytes(entry.to_le_bytes().map(relabel_byte)));
    }

    #[inline]
    fn rank(self, entries: &[u32; RANKED], out: &mut Ranks) {
        for (lane, entry) in entries.iter().enumerate() {
            // A nibble for each slot: how many lesser slots are still free.
            let mut free_below: u64 = 0xfedc_ba98_7654_3210;
            let mut bit = 0;
            for (nibble, stride) in DIGIT_STRIDES.into_iter().enumerate() {
                let shift = 4 * (entry >> (4 * nibble) & 15);
                bit += (free_below >> shift & 15) as usize * stride;
                free_below = free_below.wrapping_sub(0x1111_1111_1111_1110 << shift);
            }
            (out.words[lane], out.bits[lane]) = ((bit / 64) as u16, (bit % 64) as u8);
        }
    }
}
