//! Which files are kept, and when the others are removed.
//!
//! The open round reads the *source level* and writes the next. If there is room, the source level is kept whole, and
//! in the round after it becomes the *checkpoint*: the level to go back to if a newer file is lost.

use std::collections::HashSet;
use std::str::FromStr;
use std::time::Duration;

use fifteen_shared::{Column, FileName, Unit};

use super::catalog::Catalog;
use super::recorded::is_recorded;
use crate::book::Book;
use crate::clock::Time;
use crate::evidence::Standing;

/// How often every file is looked at, to find those that dead workers have left behind.
const SCAN_INTERVAL: Duration = Duration::from_secs(60);
const SCAN_INTERVAL_WHEN_SHORT: Duration = Duration::from_secs(1);

/// The source level is kept whole only while one part in this many of the room stays free.
const SPARE_PARTS: u64 = 4;

/// Whether an earlier whole level is kept to go back to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Keep {
    /// One is kept while there is room to spare.
    #[default]
    Auto,
    Nothing,
    /// None is kept, and after damage the sweep starts again, because levels in memory have no copy to restore.
    NothingAndRestart,
}

impl FromStr for Keep {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "none" => Ok(Self::Nothing),
            _ => Err("give auto or none"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Retention {
    pub keep: Keep,
    keeps_source_level: bool,
    pub checkpoint: Option<u32>,
    /// The levels from this round on are kept for the antipodes.
    pub kept_from: Option<u32>,
    /// The rounds whose files a count has in memory alone, so that they would not outlast it.
    pub unsaved: Vec<u32>,
    /// Files that may no longer be needed. Each is judged after the next commit.
    pub removal_candidates: Vec<FileName>,
    /// When every file was last looked at. `None` asks for a scan at once.
    scanned_at: Option<Time>,
}

impl Retention {
    pub fn new(keep: Keep) -> Self {
        Self { keep, ..Self::default() }
    }

    /// Whether a count that is killed could resume after this round. It could not if the round is unsaved, or if an
    /// unsaved level before it is wanted for the antipodes.
    pub fn lasts(&self, round: u32) -> bool {
        let first = self.kept_from.map_or(round, |first| first.min(round));
        !self.unsaved.iter().any(|unsaved| (first..=round).contains(unsaved))
    }

    /// The latest round before this one that the sweep could go back to.
    pub fn whole_before(&self, catalog: &Catalog, book: &Book, round: u32) -> Option<u32> {
        (0..round).rev().find(|&earlier| self.lasts(earlier) && catalog.is_whole(book, earlier))
    }

    /// Decides which levels to keep during the open round.
    pub fn choose_levels(&mut self, catalog: &Catalog, book: &Book) {
        let (plan, round, tallies) = (&book.plan, book.current().number(), book.tallies());
        let (source, is_complete) = (round.checked_sub(1), book.is_complete());
        self.kept_from = plan.first_kept_round(&tallies);
        let has_seen_all = plan.counts(&tallies).sum(Column::Positions) >= plan.job().positions();
        let is_wanted = self.keep == Keep::Auto && !has_seen_all;
        // While the open round is unsaved, a killed count resumes from an earlier level, so that one stays whatever
        // the setting. Unless the setting wants it too, it goes before another level is written.
        let keeps = is_wanted || !self.lasts(round) && (self.keep == Keep::Auto || !is_complete);
        self.keeps_source_level = keeps && source.is_some_and(|it| self.lasts(it) && catalog.is_whole(book, it));
        let is_superseded = (is_complete || !is_wanted) && self.keeps_source_level;
        self.checkpoint =
            source.filter(|_| keeps && !is_superseded).and_then(|source| self.whole_before(catalog, book, source));
        self.scanned_at = None;
    }

    /// Says whether every file should be looked at now, and if so notes that it has been.
    pub fn start_scan(&mut self, is_short_of_room: bool, now: Time) -> bool {
        let interval = if is_short_of_room { SCAN_INTERVAL_WHEN_SHORT } else { SCAN_INTERVAL };
        let is_due = self.scanned_at.is_none_or(|scanned_at| scanned_at + interval <= now);
        if is_due {
            self.scanned_at = Some(now);
        }
        is_due
    }

    /// Takes the candidates that are not needed out of the catalog, and returns them for removal.
    ///
    /// `awaits_workers` says that some workers may yet come back to a restarted server with results.
    pub fn take_unneeded(&mut self, catalog: &mut Catalog, book: &Book, awaits_workers: bool) -> Vec<FileName> {
        let (mut unneeded, mut seen) = (std::mem::take(&mut self.removal_candidates), HashSet::new());
        unneeded.retain(|name| seen.insert(*name) && !self.is_needed(book, name, awaits_workers));
        unneeded.iter().for_each(|name| _ = catalog.forget(name));
        unneeded
    }

    fn is_needed(&self, book: &Book, name: &FileName, awaits_workers: bool) -> bool {
        let open = book.current().number();
        if !is_recorded(book, name) {
            // The file may belong to a result that is still on its way.
            let builder = book.plan.writer(name.round, name.file).and_then(|(unit, _)| book.entry(unit));
            let builder = builder.filter(|entry| entry.standing() != Standing::Settled);
            return name.round == open && builder.is_some_and(|entry| entry.lessees > 0 || awaits_workers);
        }
        is_in_use(book, name)
            || Some(name.round) == self.checkpoint
            || self.kept_from.is_some_and(|first| name.round >= first)
            || (name.round + 1 == open && self.keeps_source_level)
    }

    pub fn keeps_spare_level(&self) -> bool {
        self.keeps_source_level || self.checkpoint.is_some()
    }

    /// Gives up a spare level if room is low, and says whether it did.
    ///
    /// The source level goes first, since an old checkpoint is better than none. The checkpoint goes only when work is
    /// waiting for its room and there is nothing else to remove.
    pub fn make_way(&mut self, free: u64, used: u64, is_short_of_room: bool) -> bool {
        let is_low = free < free.saturating_add(used) / SPARE_PARTS;
        let has_removed_the_rest = self.scanned_at.is_some() && self.removal_candidates.is_empty();
        if self.keeps_source_level && (is_short_of_room || is_low) {
            self.keeps_source_level = false;
        } else if self.checkpoint.is_some() && is_short_of_room && has_removed_the_rest {
            self.checkpoint = None;
        } else {
            return false;
        }
        self.scanned_at = None;
        true
    }

    /// Acts on a write that found no room, and says whether that frees anything. The limit may be a quota, which a
    /// disk's free room does not show, so no spare level is kept from here on.
    pub fn stop_keeping(&mut self) -> bool {
        let had_spare_level = self.keeps_spare_level();
        if had_spare_level {
            tracing::warn!("a write has run out of room or quota, so earlier levels are no longer kept");
            (self.keep, self.keeps_source_level, self.checkpoint) = (Keep::Nothing, false, None);
            self.scanned_at = None;
        }
        had_spare_level
    }
}

/// Whether a recorded file is one that the open round has written, or has yet to read.
pub fn is_in_use(book: &Book, name: &FileName) -> bool {
    let round = book.current().number();
    let is_unsettled =
        |&index: &u32| book.entry(Unit { round, index }).is_some_and(|entry| entry.standing() != Standing::Settled);
    name.round == round || name.round + 1 == round && book.plan.readers(name.round, name.file).iter().any(is_unsettled)
}
