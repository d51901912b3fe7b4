//! The part of the account of level files that is the same wherever they lie.

use fifteen_shared::exchange::Solved;
use fifteen_shared::{FileName, Outcome, Unit};

use super::catalog::Catalog;
use super::recorded::{accepted_file, equal_result, level, sources, written};
use super::retention::{Keep, Retention, is_in_use};
use super::traffic::Traffic;
use crate::book::Book;
use crate::clock::Time;

/// Beyond a unit for each idle thread, a lease has no more units than may write this much. Large leases would put the
/// workers far apart in the round's order, and sources are freed only behind the last of them.
pub const LEASE_BYTES: u64 = 256 << 20;

/// Each task names its sources, so this limit bounds the size of a reply.
pub const LEASE_UNITS: usize = 128;

/// One pass through a round. It changes when the book opens a round, starts one again, or becomes complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pass {
    pub round: u32,
    void_lease: u64,
    is_complete: bool,
}

impl Pass {
    pub fn of(book: &Book) -> Self {
        Self { round: book.current().number(), void_lease: book.void_lease, is_complete: book.is_complete() }
    }
}

#[derive(Debug, Default)]
pub struct Files {
    pub catalog: Catalog,
    pub retention: Retention,
    pub traffic: Traffic,
    /// The most bytes that each unit of the open round can write, by slot.
    pub bounds: Vec<u64>,
    /// A file that the reader of a complete sweep's antipodes could not get.
    pub wanted: Option<FileName>,
    /// The pass for which the bounds and the levels to keep were worked out.
    pass: Option<Pass>,
}

impl Files {
    pub fn new(keep: Keep) -> Self {
        Self { retention: Retention::new(keep), ..Self::default() }
    }

    /// Works out the bounds and the levels to keep, if the book has moved to another round.
    pub fn update_for_round(&mut self, book: &Book) {
        let pass = Pass::of(book);
        if self.pass.replace(pass) == Some(pass) {
            return;
        }
        let source = pass.round.checked_sub(1);
        let size = |file| source.and_then(|round| accepted_file(book, round, file)).map_or(0, |file| file.bytes);
        self.bounds = book.current().entries().iter().map(|entry| book.plan.output_bound(entry.unit, &size)).collect();
        self.retention.choose_levels(&self.catalog, book);
    }

    /// Has the levels to keep chosen again, because files have turned up or been lost.
    pub fn choose_again(&mut self) {
        self.pass = None;
    }

    pub fn set_unsaved(&mut self, rounds: Vec<u32>) {
        if self.retention.unsaved != rounds {
            self.retention.unsaved = rounds;
            self.choose_again();
        }
    }

    /// The most bytes that these units of the open round can write.
    pub fn bound_of<'a>(&self, book: &Book, units: impl IntoIterator<Item = &'a Unit>) -> u64 {
        units.into_iter().filter_map(|&unit| self.bounds.get(book.current().slot_of(unit)?)).sum()
    }

    /// Has the files of a result removed, unless the book comes to name them.
    pub fn review(&mut self, outcome: &Outcome) {
        self.retention.removal_candidates.extend(written(outcome).map(|(name, _)| name));
    }

    /// Takes in the files of a result that is about to be recorded, and returns the files that it read.
    ///
    /// A result that agrees with an earlier one is made to name that one's files, so that one copy serves both.
    pub fn receive(&mut self, book: &Book, Solved { outcome, .. }: &mut Solved, now: Time) -> Vec<(FileName, u64)> {
        let (read, made): (_, Vec<_>) = (sources(book, outcome.unit), written(outcome).collect());
        self.review(outcome);
        match equal_result(book, outcome) {
            Some(earlier) => (outcome.digest, outcome.stored) = (earlier.digest, earlier.stored.clone()),
            None => made.iter().for_each(|&(name, bytes)| self.catalog.add(name, bytes)),
        }
        let [read_bytes, made_bytes] = [&read, &made].map(|files| files.iter().map(|(_, bytes)| bytes).sum());
        self.traffic.record(read_bytes, made_bytes, now);
        self.retention.removal_candidates.extend(read.iter().map(|&(name, _)| name));
        read
    }

    /// Whether the job cannot end without this recorded file.
    pub fn depends_on(&self, book: &Book, is_complete: bool, name: &FileName) -> bool {
        if is_complete { self.wanted == Some(*name) } else { is_in_use(book, name) }
    }

    /// A missing file that the job cannot end without.
    pub fn first_missing(&self, book: &Book) -> Option<FileName> {
        if book.is_complete() {
            self.wanted.filter(|name| !self.catalog.has(name))
        } else {
            self.catalog.missing(book).next()
        }
    }

    /// The missing files that the job cannot end without, and those that its antipodes may be read from.
    pub fn all_missing<'a>(&'a self, book: &'a Book) -> impl Iterator<Item = FileName> + 'a {
        let rounds = book.rounds().len() as u32;
        let kept = self.retention.kept_from.unwrap_or(rounds)..rounds;
        let kept = kept.flat_map(|round| level(book, round)).map(|(name, _)| name);
        self.catalog.missing(book).chain(kept.filter(|name| !self.catalog.has(name)))
    }
}
