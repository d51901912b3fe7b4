//! Whole levels in a store, to go back to when a holder's files are lost.
//!
//! Now and then a round's workers are told to write each file to the store too. A level counts as copied only once a
//! listing has shown all of it there, so a copy that fails costs nothing but itself.

use std::collections::HashSet;
use std::time::Duration;

use fifteen_shared::FileName;

use crate::Time;
use crate::book::Book;
use crate::custody::{Chores, Stage, is_recorded, level};

#[derive(Debug)]
pub struct Copies {
    every: Duration,
    last_start: Time,
    /// The open round, if it is being copied.
    pub round: Option<u32>,
    /// What is known to be in the store.
    pub files: HashSet<FileName>,
    /// The latest round that is there whole.
    pub whole: Option<u32>,
    stage: Option<Stage>,
    wants_listing: bool,
    has_news: bool,
}

impl Copies {
    pub fn new(every: Duration, files: Vec<FileName>, now: Time) -> Self {
        let files = files.into_iter().collect();
        Self {
            every,
            last_start: now,
            round: None,
            files,
            whole: None,
            stage: None,
            wants_listing: false,
            has_news: true,
        }
    }

    /// Catches up with a book that has moved to another round.
    pub(in crate::custody) fn follow(&mut self, stage: Option<Stage>, now: Time) {
        if std::mem::replace(&mut self.stage, stage) != stage {
            self.wants_listing |= self.round.is_some();
            self.round = stage.map(|stage| stage.round).filter(|_| self.last_start + self.every <= now);
            self.last_start = self.round.map_or(self.last_start, |_| now);
        }
    }

    pub fn hear(&mut self, listed: Vec<FileName>) {
        self.has_news |= !listed.is_empty();
        self.files.extend(listed);
    }

    /// The levels from `kept_from` on are wanted for the antipodes, so a level to build them from stays too.
    pub fn chores(&mut self, book: &Book, kept_from: Option<u32>) -> Chores {
        let list = std::mem::take(&mut self.wants_listing);
        if !std::mem::take(&mut self.has_news) {
            return Chores { list, ..Chores::default() };
        }
        let open = book.current().number();
        let closed = open + u32::from(book.is_complete());
        let is_whole = |&round: &u32| level(book, round).all(|(name, _)| self.files.contains(&name));
        self.whole = (0..closed).rfind(is_whole);
        let first_kept = (0..closed.min(kept_from.map_or(closed, |first| first + 1))).rfind(is_whole).unwrap_or(0);
        let is_needed = |name: &FileName| {
            name.round >= first_kept && ((closed..=open).contains(&name.round) || is_recorded(book, name))
        };
        Chores { remove: self.files.extract_if(|name| !is_needed(name)).collect(), list, ..Chores::default() }
    }
}
