//! Naming the positions at the job's depth. Leaves come in the order of their cells, and each is sorted, so the order
//! does not depend on how the cosets were split.

use fifteen_cosets::listing::{Lister, Picker};
use fifteen_machine::{Error, Watch};
use fifteen_shared::{MAX_DEPTH, Plan};

use crate::Sift;

/// The most entries of a leaf that may have to be sorted. Larger leaves count faster, and take more memory.
const LISTED_ENTRIES: usize = 16_384;

impl Lister for Sift {
    fn list(&self, unit_index: u32, picker: &mut Picker, watch: &Watch) -> Result<(), Error> {
        let (depth, shape) = (self.plan.job().depth().unwrap_or(0), &self.shape);
        self.for_each_leaf(unit_index, LISTED_ENTRIES, watch, |ground, leaf, sieve, sorter| {
            if picker.is_done() {
                return;
            }
            let mut counts = [0; MAX_DEPTH as usize + 1];
            sieve.count(self.kernel, ground, leaf, &mut counts);
            if picker.wants_any_of(u64::from(leaf.weight) * counts[depth as usize]) {
                for entry in sorter.list(self.kernel, ground, leaf, depth).chunks(shape.entry_bytes) {
                    picker.offer(leaf.weight, || shape.tokens.iter().copied().zip(shape.cells_in(leaf.cells, entry)));
                }
            }
        })
    }
}
