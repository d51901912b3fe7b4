//! What workers have said of units, while it waits for a check. Each entry reserves its unit, as a lease does.

use std::collections::BTreeMap;

use fifteen_shared::exchange::Solved;
use fifteen_shared::{FileName, Unit};

use crate::book::Book;
use crate::clock::Time;
use crate::roster::WorkerId;

#[derive(Debug)]
pub enum Pending {
    /// A result that came in the report with this sequence number waits for its worker to check its table.
    Table { solved: Solved, sequence: u64 },
    /// A result waits for its files to be seen in the store.
    Files { solved: Solved, was_leased: bool },
    /// A failure waits for the source that it blames to be read by the ledger's owner.
    Damage { source: FileName, reason: String },
}

impl Pending {
    fn results(&self) -> u32 {
        (!matches!(self, Self::Damage { .. })).into()
    }
}

#[derive(Debug)]
struct Reservation {
    pending: Pending,
    /// This is false once the unit's round has closed, or has been undone.
    reserves_unit: bool,
}

impl Reservation {
    fn release(&mut self, unit: Unit, book: &mut Book) {
        if std::mem::take(&mut self.reserves_unit) {
            book.update(unit, |entry| {
                entry.lessees -= 1;
                entry.pending_results -= self.pending.results();
            });
        }
    }
}

#[derive(Debug, Default)]
pub struct PendingUnits(BTreeMap<(WorkerId, Unit), Reservation>);

impl PendingUnits {
    pub fn get(&self, worker: WorkerId, unit: Unit) -> Option<&Pending> {
        Some(&self.0.get(&(worker, unit))?.pending)
    }

    pub fn all(&self) -> impl Iterator<Item = ((WorkerId, Unit), &Pending)> {
        self.0.iter().map(|(&key, reservation)| (key, &reservation.pending))
    }

    /// Adds an entry. If its check takes longer than a lease may, the unit goes to another worker too.
    pub fn add(&mut self, worker: WorkerId, unit: Unit, pending: Pending, book: &mut Book, now: Time) {
        let due = now + book.settings.lease_timeout;
        self.0.entry((worker, unit)).or_insert_with(|| {
            book.update(unit, |entry| {
                entry.lessees += 1;
                entry.pending_results += pending.results();
                entry.due = due;
            });
            Reservation { pending, reserves_unit: true }
        });
    }

    pub fn take(&mut self, worker: WorkerId, unit: Unit, book: &mut Book) -> Option<Pending> {
        let mut reservation = self.0.remove(&(worker, unit))?;
        reservation.release(unit, book);
        Some(reservation.pending)
    }

    /// Takes the results that wait for a check of a worker's table, from its reports up to number `through`.
    pub fn take_unchecked(&mut self, worker: WorkerId, through: u64, book: &mut Book) -> Vec<Solved> {
        let own = (worker, Unit { round: 0, index: 0 })..=(worker, Unit { round: u32::MAX, index: u32::MAX });
        let is_covered = |pending: &Pending| matches!(pending, Pending::Table { sequence, .. } if *sequence <= through);
        let taken = self.0.extract_if(own, |_, reservation| is_covered(&reservation.pending));
        let result = |((_, unit), mut reservation): (_, Reservation)| {
            reservation.release(unit, book);
            if let Pending::Table { solved, .. } = reservation.pending { Some(solved) } else { None }
        };
        taken.filter_map(result).collect()
    }

    /// Stops every entry from reserving its unit. The entries stay, so that late results are still compared.
    pub fn release_all(&mut self, book: &mut Book) {
        self.0.iter_mut().for_each(|(&(_, unit), reservation)| reservation.release(unit, book));
    }
}
