//! Naming the positions at the job's depth. Leaves come in the order of their cells, and each is sorted, so the order
//! does not depend on how the cosets were split.

use fifteen_bfs::listing::{Lister, Picker};
use fifteen_machine::{Error, Watch};
use fifteen_shared::{MAX_DEPTH, Plan};

use crate::Sift;

impl Lister for Sift {
    fn list(&self, unit_index: u32, picker: &mut Picker, watch: &Watch) -> Result<(), Error> {
        let (depth, tokens) = (self.plan.job().depth().unwrap_or(0) as usize, &self.shape.tokens);
        self.for_each_leaf(unit_index, watch, |ground, leaf, sieve| {
            if picker.is_done() {
                return;
            }
            let mut counts = [0; MAX_DEPTH as usize + 1];
            sieve.count(self.kernel, ground, leaf, &mut counts);
            if picker.wants_any_of(u64::from(leaf.weight) * counts[depth]) {
                for rest in sieve.new_at(depth, ground, leaf) {
                    picker.offer(leaf.weight, || tokens.iter().copied().zip(leaf.cells.iter().chain(rest).copied()));
                }
            }
        })
    }
}
