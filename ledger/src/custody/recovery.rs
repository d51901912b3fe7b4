//! Going back to a kept level when a source is lost, or stopping where there is none.

use fifteen_shared::{FileName, Unit};

use super::{Custody, Keep, level, sources};
use crate::Ledger;
use crate::book::Book;
use crate::database::Change;
use crate::evidence::Standing;

/// A disk that spoils files more often than this in one start would keep the sweep going round for ever.
pub const MAX_TIMES_BACK: u32 = 3;

const REMEDY: &str = "restore the file from a copy and run the same command again, or start again with a new store";

impl Custody {
    pub fn has_sources(&self, book: &Book, unit: Unit) -> bool {
        sources(book, unit).iter().all(|(name, _)| self.has(name))
    }

    /// Whether damage to a unit's source has yet to be dealt with. One that went while the sweep was stopped was
    /// never seen in the store, and is needed all the same.
    pub fn relies_on(&self, book: &Book, unit: Unit, source: &FileName) -> bool {
        let is_open = self.halted.is_none() && book.entry(unit).is_some_and(|it| it.standing() != Standing::Settled);
        self.has(source) || is_open && sources(book, unit).iter().any(|(name, _)| name == source)
    }

    /// Whether the store has what the open round has written, and all that it has yet to read.
    pub(super) fn can_go_on(&self, book: &Book) -> bool {
        let round = book.current();
        let mut open =
            round.entries().iter().filter(|entry| matches!(entry.standing(), Standing::Open | Standing::Disputed));
        open.all(|entry| self.has_sources(book, entry.unit))
            && level(book, round.number()).all(|(name, _)| self.has(&name))
    }

    /// A unit whose sources are freed cannot be audited again. It may come to need that when a sweep resumes with a
    /// greater share to audit, or when one of its two equal results is struck out.
    pub(super) fn waive_impossible_audits(&self, book: &mut Book) {
        let unconfirmed = book.current().entries().iter().filter(|entry| entry.standing() == Standing::Unconfirmed);
        let too_late: Vec<Unit> =
            unconfirmed.map(|entry| entry.unit).filter(|&unit| !self.has_sources(book, unit)).collect();
        too_late.into_iter().for_each(|unit| book.update(unit, |entry| entry.audited = false));
    }
}

impl Ledger {
    /// Goes back to build a damaged file again, or else halts.
    pub fn recover(&mut self, name: &FileName, damage: &str) {
        let Some(custody) = &mut self.custody else { return };
        custody.times_gone_back += 1;
        match custody.times_gone_back {
            ..=MAX_TIMES_BACK => self.rebuild(name, damage),
            times => self.halt(format!(
                "{damage}, and that makes {times} damaged files: check the disk and the memory, then {REMEDY}"
            )),
        }
    }

    pub(super) fn rebuild(&mut self, name: &FileName, damage: &str) {
        let Some(custody) = &mut self.custody else { return };
        custody.forget(name);
        custody.holders.iter_mut().flat_map(|holders| &mut holders.copies).for_each(|it| _ = it.files.remove(name));
        self.redo_from(name.round, self.book.current().number(), damage, REMEDY);
    }

    /// After results have been struck out, or files lost, makes sure that the open round can still be done.
    pub(crate) fn check_sources(&mut self, cause: &str) {
        let is_awaited = self.holders().is_some_and(|holders| holders.is_awaited());
        let Some(custody) = self.custody.as_ref().filter(|_| !is_awaited) else { return };
        custody.waive_impossible_audits(&mut self.book);
        let round = self.book.current();
        if !custody.can_go_on(&self.book) && custody.halted.is_none() {
            self.redo_from(round.number(), round.number(), cause, "start again with a new store");
        }
    }

    /// Goes back far enough to build the level of round `lost` again; `doubtful` is the first round that depends on it.
    fn redo_from(&mut self, lost: u32, doubtful: u32, cause: &str, remedy: &str) {
        let Some(custody) = &self.custody else { return };
        let depth = |round| self.book.plan.depth_of(round);
        let round = match custody.whole_before(&self.book, lost) {
            Some(kept) => kept + 1,
            None if lost == 0 || !custody.lasts(lost) || custody.keep == Keep::NothingAndRestart => 0,
            None => {
                let first = depth(doubtful);
                return self.halt(format!(
                    "{cause}, and no earlier level is kept: depth {first} is the first that cannot be trusted; {remedy}"
                ));
            }
        };
        self.note(format!("{cause}, so the sweep goes back to depth {}", depth(round)));
        self.go_back_to(round);
    }

    pub(super) fn go_back_to(&mut self, round: u32) {
        let void_lease = self.void_leases();
        self.book.restart_at(round);
        self.write(|| Change::Restarted { round, void_lease });
    }

    fn halt(&mut self, reason: String) {
        self.leases.release_all(&mut self.book);
        if let Some(custody) = &mut self.custody {
            custody.halted = Some(reason);
        }
    }
}
