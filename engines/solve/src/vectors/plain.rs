//! The operations in plain Rust, for any processor.

use fifteen_machine::kernel::Plain;

use super::simd::{BYTE_INDICES, Bytes, LISTS_AT_ONCE, Numeral, Simd};

impl Simd for Plain {
    #[inline(always)]
    fn shuffle(self, table: Bytes, indices: Bytes) -> Bytes {
        indices.map(|index| table.get(usize::from(index)).copied().unwrap_or(0))
    }

    fn number(self, lists: &mut [[u64; LISTS_AT_ONCE]], numeral: &Numeral) {
        for list in lists.as_flattened_mut() {
            let values = list.to_le_bytes();
            let [own, indices] = [*list, BYTE_INDICES].map(|bytes| (bytes & numeral.lehmer_mask).to_le_bytes());
            let term = |at: usize| {
                let greater = values[..at].iter().filter(|&&earlier| earlier > values[at]).count() as u8;
                let digit = own[at].wrapping_sub(indices[at]).wrapping_add(greater);
                u64::from(digit)
                    * u64::from(numeral.digit_weights[at])
                    * u64::from(numeral.pair_weights[at / 2])
                    * u64::from(numeral.half_weights[at / 4])
            };
            *list = (0..values.len()).map(term).sum();
        }
    }
}
