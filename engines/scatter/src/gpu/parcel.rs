//! A unit's batches, written out for the card in parcels.

use std::ops::Range;

use super::records::{BatchRecord, Share};
use super::window::{Windows, rank_at};
use crate::Scatter;
use crate::graph::Word;
use crate::group::Group;
use crate::table::{Shelf, Tail};
use crate::weights::Placed;

/// With no more lists than this to look at, the host finds that a batch is empty sooner than a card would.
const FEW_SHELVES: usize = 32;

/// Some thread blocks' work, whose counts are added together. Its batches number their shares from the parcel's first.
#[derive(Debug, Default)]
pub(super) struct Parcel {
    pub batches: Vec<BatchRecord>,
    pub shares: Vec<Share>,
}

pub(super) struct Packer {
    pub scatter: Scatter,
    pub windows: Windows,
    pub stages_of_blank: Vec<Range<u32>>,
}

impl Packer {
    /// Adds those of a group's batches that may have something to count.
    pub fn pack(&self, group: &Group, parcel: &mut Parcel) {
        let few_shelves = self.few_shelves(group);
        if few_shelves.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        let (roles, stages) = (&self.scatter.roles, &self.stages_of_blank[usize::from(group.blank)]);
        let mut weighed = Vec::new();
        for tail in group.tails(roles) {
            let has_nothing =
                |(shelf, word): &(Shelf, &Word)| shelf.list(self.scatter.content(), tail.key(word)).is_empty();
            if few_shelves.as_ref().is_some_and(|shelves| shelves.iter().all(has_nothing)) {
                continue;
            }
            self.weigh(group, &tail, &mut weighed);
            let labels = [0, 1].map(|mirrored| {
                let labels = group.head.labels[mirrored].into_iter().chain(tail.labels[mirrored]);
                labels.fold(0, |packed, label| packed << 4 | u32::from(label))
            });
            for window in self.windows.all() {
                let first_share = parcel.shares.len() as u32;
                parcel.shares.extend(weighed.iter().filter_map(|(ranks, weight)| {
                    let (first, end) = (ranks.start.max(window.start), ranks.end.min(window.end));
                    let bit = |rank| rank - window.start;
                    (first < end).then(|| Share { first_bit: bit(first), end_bit: bit(end), weight: (*weight).into() })
                }));
                let end_share = parcel.shares.len() as u32;
                if first_share < end_share {
                    parcel.batches.push(BatchRecord {
                        slot_of: roles.slots(tail.taken),
                        labels,
                        first_stage: stages.start,
                        end_stage: stages.end,
                        first_share,
                        end_share,
                        first_rank: window.start,
                        first_sum: 0,
                    });
                }
            }
        }
    }

    /// The shelves of the table that words send the group to, if they are few, as they mostly are in a shallow job.
    fn few_shelves(&self, group: &Group) -> Option<Vec<(Shelf, &Word)>> {
        let (scatter, listed) = (&self.scatter, self.scatter.stages(group.blank));
        let shelves = listed.stages.iter().rev().flat_map(|stage| {
            let layer = scatter.layers[stage.layer];
            let shelf = move |word| Some((layer.shelf(scatter.content(), word, &group.head)?, word));
            listed.words[stage.words.clone()].iter().filter_map(shelf)
        });
        Some(shelves.take(FEW_SHELVES + 1).collect::<Vec<_>>()).filter(|shelves| shelves.len() <= FEW_SHELVES)
    }

    /// Lists the runs of a batch's ranks that weigh more than 0, with their weights.
    fn weigh(&self, group: &Group, tail: &Tail, weighed: &mut Vec<(Range<u32>, u8)>) {
        let (roles, numbering) = (&self.scatter.roles, self.scatter.job().numbering());
        let placed = || Placed::batch(roles, group.blank, &group.head, tail);
        weighed.clear();
        match group.weight.or_else(|| placed().weight(numbering)) {
            Some(0) => {}
            Some(weight) => weighed.push((0..self.windows.ranks, weight)),
            None => {
                for share in placed().shares(roles, numbering) {
                    let ranks = rank_at(share.bits.start)..rank_at(share.bits.end);
                    match weighed.last_mut() {
                        Some((last, weight)) if last.end == ranks.start && *weight == share.weight => {
                            last.end = ranks.end;
                        }
                        _ => weighed.push((ranks, share.weight)),
                    }
                }
            }
        }
    }
}
