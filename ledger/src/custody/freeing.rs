//! Removing what is no longer needed.

use std::collections::HashSet;
use std::time::Duration;

use fifteen_shared::FileName;

use super::{Chores, Custody, Keep, is_recorded};
use crate::Time;
use crate::book::Book;
use crate::evidence::Standing;

/// How often the whole store is looked over for what dead workers have left.
const TIDY_INTERVAL: Duration = Duration::from_secs(60);
const TIDY_INTERVAL_WHEN_SHORT: Duration = Duration::from_secs(1);

/// The level being read is kept whole only while one part in this many of the space that is ours to use stays free.
const SPARE_PARTS: u64 = 4;

impl Custody {
    /// `awaits_workers` says that some may yet come back to a restarted server with results.
    pub(super) fn free(&mut self, book: &Book, awaits_workers: bool, now: Time) -> Chores {
        self.follow(book);
        let interval = if self.shortage.is_some() { TIDY_INTERVAL_WHEN_SHORT } else { TIDY_INTERVAL };
        let list = self.tidied.is_none_or(|tidied| tidied + interval <= now);
        if list {
            self.tidied = Some(now);
        }
        let mut remove = std::mem::take(&mut self.doubtful);
        let mut seen = HashSet::new();
        remove.retain(|name| seen.insert(*name) && !self.is_needed(book, name, awaits_workers));
        remove.iter().for_each(|name| self.forget(name));
        Chores { remove, list, ..Chores::default() }
    }

    /// Gives up a level if room is short. The one being read goes first, since an old checkpoint is better than none;
    /// the checkpoint goes only when work is waiting for its room, and there is nothing else to remove.
    pub(super) fn give_way(&mut self) {
        let is_low = self.room < self.room.saturating_add(self.traffic.stored_bytes) / SPARE_PARTS;
        if self.holding && (self.shortage.is_some() || is_low) {
            (self.holding, self.tidied) = (false, None);
        } else if self.checkpoint.is_some()
            && self.shortage.is_some()
            && self.tidied.is_some()
            && self.doubtful.is_empty()
        {
            (self.checkpoint, self.tidied) = (None, None);
        }
    }

    /// Acts on a write that found no room, and says whether another try may. The limit may be a quota, which the
    /// store's room does not show, so no level is kept from here on.
    pub fn make_room(&mut self, now: Time) -> bool {
        if self.holding || self.checkpoint.is_some() {
            tracing::warn!("the store has run out of room or quota, so earlier levels are no longer kept");
            (self.keep, self.holding, self.checkpoint) = (Keep::Nothing, false, None);
            (self.tidied, self.last_removal) = (None, Some(now));
        }
        self.wants_room = true;
        !self.has_settled(now)
    }

    fn is_needed(&self, book: &Book, name: &FileName, awaits_workers: bool) -> bool {
        let (plan, open) = (&book.plan, book.current().number());
        let unsettled = |unit| book.entry(unit).filter(|entry| entry.standing() != Standing::Settled);
        if !is_recorded(book, name) {
            // It may belong to a result that is still on its way.
            let builder = plan.writer(name.round, name.file).and_then(|(unit, _)| unsettled(unit));
            return name.round == open && builder.is_some_and(|entry| entry.lessees > 0 || awaits_workers);
        }
        let is_read = || {
            self.holding
                || plan
                    .readers(name.round, name.file)
                    .iter()
                    .any(|&index| unsettled(fifteen_shared::Unit { round: open, index }).is_some())
        };
        name.round == open
            || Some(name.round) == self.checkpoint
            || self.kept_from.is_some_and(|first| name.round >= first)
            || (name.round + 1 == open && is_read())
    }
}
