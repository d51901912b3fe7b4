//! Whole levels in a store, to go back to when a holder's files are lost.
//!
//! Now and then a round's workers are told to write each file to the store too. A file counts as copied only once a
//! listing has shown it there, so a copy that fails does no harm.

use std::time::Duration;

use fifteen_shared::FileName;
use fifteen_shared::store::StoreRequest;

use crate::book::Book;
use crate::clock::Time;
use crate::levels::files::{Files, Pass};
use crate::levels::recorded::{is_recorded, level};
use crate::levels::store_io::StoreIo;

#[derive(Debug, Default)]
pub struct Copies {
    pub io: StoreIo,
    interval: Duration,
    /// When the last copy of a level was begun.
    last_start: Time,
    /// The open round, if it is being copied.
    pub copied_round: Option<u32>,
    /// The latest round whose files are all in the store.
    pub whole_round: Option<u32>,
    pass: Option<Pass>,
    wants_listing: bool,
    /// Whether the store has been listed since its files were last judged.
    has_new_listing: bool,
}

impl Copies {
    pub fn new(interval: Duration, now: Time) -> Self {
        Self { interval, last_start: now, has_new_listing: true, ..Self::default() }
    }

    /// Decides whether to copy the open round, if the book has moved to another.
    pub fn update_for_round(&mut self, book: &Book, now: Time) {
        let pass = Pass::of(book);
        if self.pass.replace(pass) != Some(pass) {
            self.wants_listing |= self.copied_round.is_some();
            self.copied_round = (self.last_start + self.interval <= now).then_some(pass.round);
            self.last_start = self.copied_round.map_or(self.last_start, |_| now);
        }
    }

    pub fn receive(&mut self, files: &mut Files, listed: &[FileName]) {
        self.has_new_listing |= !listed.is_empty();
        files.catalog.copied.extend(listed);
    }

    /// Asks for the removal of the copies that a newer whole level has replaced, and for a listing if one is due.
    pub fn request(&mut self, files: &mut Files, book: &Book, now: Time) -> StoreRequest {
        self.update_for_round(book, now);
        let list = std::mem::take(&mut self.wants_listing);
        if !std::mem::take(&mut self.has_new_listing) {
            return StoreRequest { list, ..StoreRequest::default() };
        }
        let (copied, open) = (&mut files.catalog.copied, book.current().number());
        let closed = open + u32::from(book.is_complete());
        let is_whole = |&round: &u32| level(book, round).all(|(name, _)| copied.contains(&name));
        self.whole_round = (0..closed).rfind(is_whole);
        // The antipodes are read from several levels, so a level from which to build the first of those stays too.
        let end = files.retention.kept_from.map_or(closed, |first| closed.min(first + 1));
        let first_kept = (0..end).rfind(is_whole).unwrap_or(0);
        let is_needed = |name: &FileName| {
            name.round >= first_kept && ((closed..=open).contains(&name.round) || is_recorded(book, name))
        };
        StoreRequest { remove: copied.extract_if(|name| !is_needed(name)).collect(), list, ..StoreRequest::default() }
    }
}
