//! What workers have said of units, while it waits for a check. It holds its unit, as a lease does.

use fifteen_shared::exchange::Solved;
use fifteen_shared::{FileName, Unit};

use super::Leases;
use crate::Time;
use crate::book::Book;
use crate::roster::WorkerId;

#[derive(Debug)]
pub enum Wait {
    /// A result that came in this report, for its worker to check its table.
    Table { solved: Solved, sequence: u64 },
    /// A result, for its files to be seen in the store.
    Files { solved: Solved, was_held: bool },
    /// A failure, for the source that it blames to be read.
    Damage { source: FileName, reason: String },
}

#[derive(Debug)]
pub(super) struct Waiting {
    wait: Wait,
    /// False once its round has closed, or been undone.
    holds: bool,
}

impl Wait {
    fn results(&self) -> u32 {
        (!matches!(self, Self::Damage { .. })).into()
    }
}

impl Waiting {
    pub(super) fn release(&mut self, unit: Unit, book: &mut Book) {
        if std::mem::take(&mut self.holds) {
            book.update(unit, |entry| {
                entry.lessees -= 1;
                entry.awaited -= self.wait.results();
            });
        }
    }
}

impl Leases {
    pub fn is_waiting(&self, worker: WorkerId, unit: Unit) -> bool {
        self.waiting.contains_key(&(worker, unit))
    }

    pub fn waiting(&self) -> impl Iterator<Item = ((WorkerId, Unit), &Wait)> {
        self.waiting.iter().map(|(&key, waiting)| (key, &waiting.wait))
    }

    /// If the check takes longer than a lease may, the unit goes to another worker too.
    pub fn put_aside(&mut self, worker: WorkerId, unit: Unit, wait: Wait, book: &mut Book, now: Time) {
        let due = now + book.settings.lease_timeout;
        self.waiting.entry((worker, unit)).or_insert_with(|| {
            book.update(unit, |entry| {
                (entry.lessees, entry.awaited, entry.due) = (entry.lessees + 1, entry.awaited + wait.results(), due);
            });
            Waiting { wait, holds: true }
        });
    }

    pub fn take_waiting(&mut self, worker: WorkerId, unit: Unit, book: &mut Book) -> Option<Wait> {
        let mut waiting = self.waiting.remove(&(worker, unit))?;
        waiting.release(unit, book);
        Some(waiting.wait)
    }

    /// The results that wait for a check of a worker's table, from its reports up to this one.
    pub fn take_unchecked(&mut self, worker: WorkerId, through: u64, book: &mut Book) -> Vec<Solved> {
        let own = (worker, Unit { round: 0, index: 0 })..=(worker, Unit { round: u32::MAX, index: u32::MAX });
        let is_covered = |wait: &Wait| matches!(wait, Wait::Table { sequence, .. } if *sequence <= through);
        let taken = self.waiting.extract_if(own, |_, waiting| is_covered(&waiting.wait));
        let result = |((_, unit), mut waiting): (_, Waiting)| {
            waiting.release(unit, book);
            if let Wait::Table { solved, .. } = waiting.wait { Some(solved) } else { None }
        };
        taken.filter_map(result).collect()
    }
}
