//! Naming the positions at the job's depth. Leaves come in the order of their cells, and each is sorted, so the order
//! does not depend on how the cosets were split.

use fifteen_cosets::listing::{Lister, Picker};
use fifteen_machine::{Error, Watch};
use fifteen_shared::Plan;

use crate::Sift;
use crate::classes::Tally;

/// The most entries of a leaf that may have to be sorted. Larger leaves count faster, and take more memory.
const LISTED_ENTRIES: usize = 16_384;

impl Lister for Sift {
    fn list(&self, unit_index: u32, picker: &mut Picker, watch: &Watch) -> Result<(), Error> {
        let (depth, shape) = (self.plan.job().depth().unwrap_or(0), &self.shape);
        assert!(self.plan.forest().is_bare(), "only a plan of positions can list them");
        let (mut tally, mut listed) = (Tally::new(depth), 0);
        self.for_each_leaf(unit_index, LISTED_ENTRIES, watch, |ground, leaf, sieve, sorter| {
            if picker.is_done() {
                return;
            }
            sieve.count(self.kernel, ground, leaf, &mut tally);
            let positions = tally.at(depth) - std::mem::replace(&mut listed, tally.at(depth));
            if picker.wants_any_of(u64::from(leaf.weight) * positions) {
                for entry in sorter.list(self.kernel, ground, leaf, depth).chunks(shape.entry_bytes) {
                    picker.offer(leaf.weight, || shape.tokens.iter().copied().zip(shape.cells_in(leaf.cells, entry)));
                }
            }
        })
    }
}
