//! Removing what is no longer needed.

use std::io;
use std::time::Duration;

use fifteen_shared::FileName;

use super::{Custody, is_recorded};
use crate::Time;
use crate::book::Book;
use crate::evidence::Standing;

/// How often the whole store is looked over for what dead workers have left.
const TIDY_INTERVAL: Duration = Duration::from_secs(60);
const TIDY_INTERVAL_WHEN_SHORT: Duration = Duration::from_secs(1);

/// The level being read is kept whole only while one part in this many of the space that is ours to use stays free.
const SPARE_PARTS: u64 = 4;

impl Custody {
    /// Call it only when all of the book is committed. `awaits_workers` says that some may yet come back to a
    /// restarted server with results.
    pub fn tend(&mut self, book: &Book, awaits_workers: bool, now: Time) -> io::Result<()> {
        if self.halted.is_some() {
            return Ok(());
        }
        self.follow(book);
        if self.holding || self.checkpoint.is_some() {
            self.give_way()?;
        }
        let interval = if self.shortage.is_some() { TIDY_INTERVAL_WHEN_SHORT } else { TIDY_INTERVAL };
        let mut doubtful = std::mem::take(&mut self.doubtful);
        if self.tidied.is_none_or(|tidied| tidied + interval <= now) {
            self.tidied = Some(now);
            doubtful.extend(self.keeper.list()?);
        }
        for name in doubtful {
            if !self.is_needed(book, &name, awaits_workers) {
                self.keeper.remove(&name)?;
                self.forget(&name);
                self.last_removal = Some(now);
            }
        }
        self.review_shortage(book, now)
    }

    /// Gives up a level if room is short. The one being read goes first, since an old checkpoint is better than none;
    /// the checkpoint goes only when work is waiting for its room.
    fn give_way(&mut self) -> io::Result<()> {
        let room = self.keeper.room()?;
        if self.holding && (self.shortage.is_some() || room < (room + self.traffic.stored_bytes) / SPARE_PARTS) {
            (self.holding, self.tidied) = (false, None);
        } else if self.shortage.is_some() && self.tidied.is_some() {
            (self.checkpoint, self.tidied) = (None, None);
        }
        Ok(())
    }

    fn is_needed(&self, book: &Book, name: &FileName, awaits_workers: bool) -> bool {
        let (plan, open) = (&book.plan, book.current().number());
        let unsettled = |unit| book.entry(unit).filter(|entry| entry.standing() != Standing::Settled);
        if !is_recorded(book, name) {
            // It may belong to a result that is still on its way.
            let builder = plan.writer(name.round, name.file).and_then(|(unit, _)| unsettled(unit));
            return name.round == open && builder.is_some_and(|entry| entry.holders > 0 || awaits_workers);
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
