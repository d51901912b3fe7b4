//! One worker that is in touch, and the units that it has on lease.

use std::collections::BTreeSet;

use fifteen_shared::Unit;
use fifteen_shared::exchange::{LeasedUnit, Report};

use crate::book::Book;
use crate::clock::Time;
use crate::evidence::Standing;
use crate::pace::Pace;

#[derive(Debug, Default)]
pub struct Session {
    /// No other session of the run has this number.
    pub id: u64,
    pub units_at_once: usize,
    pub leased: BTreeSet<Unit>,
    pub heard: Time,
    /// When the worker last made progress, or was given work while it had none.
    pub renewed: Time,
    /// Whether it went for a lease timeout without progress, and has shown none since.
    pub stuck: bool,
    /// Whether it has no unit and asks for none. That is so while all of its threads are in withdrawn units.
    pub is_tied_up: bool,
    /// These three are as its latest report gave them.
    pub sequence: u64,
    pub progress: u64,
    pub checked_through: u64,
    pub pace: Pace,
    /// How many times in a row the store has not been as this worker said.
    pub store_faults: u32,
}

impl Session {
    /// How many more units the worker could start at once.
    pub fn idle(&self) -> usize {
        self.units_at_once.saturating_sub(self.leased.len())
    }

    pub fn take(&mut self, unit: Unit, due: Time, book: &mut Book) {
        self.leased.insert(unit);
        book.update(unit, |entry| {
            entry.lessees += 1;
            entry.due = due;
        });
    }

    /// Ends the lease of a unit, and says whether there was one.
    pub fn release(&mut self, unit: Unit, book: &mut Book) -> bool {
        let was_leased = self.leased.remove(&unit);
        if was_leased {
            book.update(unit, |entry| entry.lessees -= 1);
        }
        was_leased
    }

    pub fn release_all(&mut self, book: &mut Book) -> BTreeSet<Unit> {
        let leased = std::mem::take(&mut self.leased);
        leased.iter().for_each(|&unit| book.update(unit, |entry| entry.lessees -= 1));
        leased
    }

    /// Takes the worker's latest report, and returns the units that it should drop. `has_news` says that the report
    /// had a new result.
    pub fn update(&mut self, report: &Report, has_news: bool, book: &mut Book, now: Time) -> Vec<Unit> {
        let has_progressed = has_news || report.progress > self.progress;
        (self.sequence, self.progress) = (report.sequence, report.progress);
        self.is_tied_up = report.leased.is_empty() && !report.wants_work;
        if has_progressed || report.leased.is_empty() && report.wants_work {
            (self.renewed, self.stuck) = (now, false);
        }
        let (mut kept, mut withdrawn) = (BTreeSet::new(), Vec::new());
        for &LeasedUnit { lease, unit, started } in &report.leased {
            let is_wanted = book.is_open_to(unit, lease)
                && book.entry(unit).is_some_and(|entry| entry.standing() != Standing::Settled);
            // A unit that is under way gets its lease back after a lapse or a restart, since it may be hours old.
            if is_wanted && started && has_progressed && !self.leased.contains(&unit) {
                self.take(unit, now + book.settings.lease_timeout, book);
            }
            if is_wanted && (started || self.leased.contains(&unit)) {
                kept.insert(unit);
            } else {
                withdrawn.push(unit);
            }
        }
        for unit in &self.leased - &kept {
            self.release(unit, book);
        }
        withdrawn
    }
}
