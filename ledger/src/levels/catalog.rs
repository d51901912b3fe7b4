//! Which of the recorded files exist, and whether those are enough for the sweep to go on.

use std::collections::{HashMap, HashSet};

use fifteen_shared::{FileName, Unit};

use super::recorded::{level, sources};
use crate::book::Book;
use crate::evidence::Standing;

#[derive(Debug, Default, Clone)]
pub struct Catalog {
    /// The recorded files that lie in the store or with a worker, with their sizes.
    sizes: HashMap<FileName, u64>,
    /// The files that have a spare copy in a store, where the workers hold the levels.
    pub copied: HashSet<FileName>,
    bytes: u64,
    peak_bytes: u64,
}

impl Catalog {
    pub fn add(&mut self, name: FileName, bytes: u64) {
        self.bytes += bytes - self.sizes.insert(name, bytes).unwrap_or(0);
        self.peak_bytes = self.peak_bytes.max(self.bytes);
    }

    /// Notes that a file has gone, and returns its size if it was there. Its spare copy stays.
    pub fn forget(&mut self, name: &FileName) -> Option<u64> {
        self.sizes.remove(name).inspect(|bytes| self.bytes -= bytes)
    }

    /// The size of a file, unless it is missing or has only its spare copy.
    pub fn size(&self, name: &FileName) -> Option<u64> {
        self.sizes.get(name).copied()
    }

    pub fn has(&self, name: &FileName) -> bool {
        self.sizes.contains_key(name) || self.copied.contains(name)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn peak_bytes(&self) -> u64 {
        self.peak_bytes
    }

    pub fn is_whole(&self, book: &Book, round: u32) -> bool {
        level(book, round).all(|(name, _)| self.has(&name))
    }

    pub fn has_sources(&self, book: &Book, unit: Unit) -> bool {
        sources(book, unit).iter().all(|(name, _)| self.has(name))
    }

    /// The missing files that the open round has written, or has yet to read.
    pub fn missing<'a>(&'a self, book: &'a Book) -> impl Iterator<Item = FileName> + 'a {
        let round = book.current();
        let unsettled = round.entries().iter().filter(|entry| entry.standing() != Standing::Settled);
        let needed = unsettled.flat_map(|entry| sources(book, entry.unit)).chain(level(book, round.number()));
        needed.map(|(name, _)| name).filter(|name| !self.has(name))
    }

    /// Cancels the audits whose sources have gone. That happens when a sweep resumes with a greater share to audit, or
    /// when one of a unit's two equal results is struck out.
    pub fn waive_impossible_audits(&self, book: &mut Book) {
        let unconfirmed = book.current().entries().iter().filter(|entry| entry.standing() == Standing::Unconfirmed);
        let too_late: Vec<Unit> =
            unconfirmed.map(|entry| entry.unit).filter(|&unit| !self.has_sources(book, unit)).collect();
        too_late.into_iter().for_each(|unit| book.update(unit, |entry| entry.audited = false));
    }
}
