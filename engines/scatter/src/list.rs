//! Naming the positions at the job's depth: the bits that a batch's last steps set.

use fifteen_cosets::listing::{Lister, Picker};
use fifteen_machine::kernel::Instructions;
use fifteen_machine::{Error, Watch, dispatch};
use fifteen_shared::{BLANK, Cell, lehmer};

use super::Scatter;
use super::group::{Batch, Sums, Workbench};
use super::lanes::Lanes;
use super::mark::Conveyor;
use super::roles::{NIBBLES, SLOTS};
use super::weights::{Placed, Share};

/// The bits of a word that stand for positions.
const WORD_RANKS: usize = 60;

impl Lister for Scatter {
    fn list(&self, unit_index: u32, picker: &mut Picker, watch: &Watch) -> Result<(), Error> {
        let (depth, mut fresh) = (self.job().depth().unwrap_or(0), Vec::new());
        for group in self.groups(unit_index) {
            watch.advance()?;
            self.with_workbench(|workbench| {
                self.for_each_batch(&group, workbench, |batch, workbench| {
                    if picker.is_done() {
                        return Ok(());
                    }
                    let mut sums = Sums::default();
                    self.count_batch(batch, workbench, &mut sums, watch)?;
                    if picker.wants_any_of(sums.0.get(depth as usize).map_or(0, |&(positions, _)| positions)) {
                        dispatch!(self.kernel, |lanes| lanes.enter(
                            #[inline(always)]
                            || self.find_fresh(lanes, batch, workbench, depth, &mut fresh)
                        ));
                        self.offer(batch, &fresh, picker);
                    }
                    Ok(())
                })
            })?;
        }
        Ok(())
    }
}

impl Scatter {
    /// Leaves in `fresh` the bitmap of the batch's positions at `depth`, which is its last.
    #[inline(always)]
    fn find_fresh(
        &self,
        lanes: impl Lanes,
        batch: &Batch,
        workbench: &mut Workbench,
        depth: u32,
        fresh: &mut Vec<u64>,
    ) {
        let (slot_of, words) = (self.roles.slots(batch.tail.taken), &batch.stages.words);
        let mut conveyor = Conveyor::new(lanes, self.content(), words, &workbench.runs, slot_of, &mut workbench.chunks);
        let mut marker = workbench.bitmap.marker();
        fresh.clear();
        for step in &workbench.runs.steps {
            if step.depth == depth && fresh.is_empty() {
                fresh.extend_from_slice(marker.words());
            }
            while !conveyor.mark_chunk::<false>(&mut marker).1 {}
        }
        fresh.iter_mut().zip(marker.words()).for_each(|(earlier, now)| *earlier ^= now);
        marker.clear();
    }

    fn offer(&self, batch: &Batch, fresh: &[u64], picker: &mut Picker) {
        let (roles, Batch { group, tail, weight, .. }) = (&self.roles, batch);
        let placed = Placed::batch(roles, group.blank, &group.head, tail);
        let shares = match *weight {
            Some(weight) => vec![Share { bits: 0..64 * fresh.len(), weight }],
            None => placed.shares(roles, self.job().numbering()),
        };
        let named = [BLANK].iter().chain(&roles.head).chain(&roles.tail);
        let named: Vec<_> = named.filter_map(|&token| Some((token, placed.cell_of(token)?))).collect();
        let free: Vec<Cell> = roles.board().all_cells().filter(|cell| tail.taken >> cell & 1 == 0).collect();
        let (free, spares) = (&free, roles.spare_nibbles());
        for share in shares {
            let (words, mask) = share.words();
            for word in words {
                let mut bits = fresh[word] & mask;
                while bits != 0 {
                    let rank = word * WORD_RANKS + bits.trailing_zeros() as usize;
                    picker.offer(share.weight, || {
                        let slots = lehmer::unrank(rank as u64, NIBBLES, SLOTS).into_iter().skip(spares);
                        let stored =
                            roles.stored.iter().copied().zip(slots.map(move |slot| free[usize::from(slot) - spares]));
                        named.iter().copied().chain(stored)
                    });
                    bits &= bits - 1;
                }
            }
        }
    }
}
