//! What a ledger asks to have done in its store, and what it hears back. One batch is out at a time.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use fifteen_shared::FileName;

use super::written;
use crate::leases::Wait;
use crate::{Ledger, Mark, Time};

/// Others may fill the store's disk, or empty it.
const ROOM_INTERVAL: Duration = Duration::from_secs(1);

/// A store, as its ledger is opened.
#[derive(Debug, Clone, Default)]
pub struct Inventory {
    pub files: Vec<FileName>,
    pub room: u64,
    pub mark: Option<Mark>,
}

/// To be done in this order, after which the room is measured.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chores {
    /// To be left in the store, so that an older copy of the ledger knows itself.
    pub mark: Option<Mark>,
    pub remove: Vec<FileName>,
    /// Files that should be there, with their sizes.
    pub expect: Vec<(FileName, u64)>,
    /// Files to read and check in full.
    pub inspect: HashSet<FileName>,
    pub list: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Findings {
    pub has_removed: bool,
    /// The expected files that were not seen at their sizes.
    pub missing: HashSet<FileName>,
    /// The inspected files that are damaged, each with a sentence.
    pub damaged: HashMap<FileName, String>,
    pub listed: Vec<FileName>,
    pub room: u64,
    /// The rounds whose files are in memory alone, or will be. None is a level to go back to.
    pub unsaved: Vec<u32>,
    /// The first thing that could not be done.
    pub fault: Option<String>,
}

impl Ledger {
    /// The next batch, unless one is out or there is nothing to do. Call it only when all is committed.
    pub fn chores(&mut self, now: Time) -> Option<Chores> {
        let mark = self.mark();
        if self.workers_hold_levels() && !self.copies_levels() {
            return None;
        }
        // A store that has gone past this job's depth is the deeper job's to change.
        let custody =
            self.custody.as_mut().filter(|custody| custody.asked.is_none() && !self.book.is_past_the_end())?;
        let awaits_workers = self.leases.awaits_returns(self.book.settings.lease_timeout, now);
        custody.follow(&self.book);
        let kept_from = custody.kept_from;
        let mut chores = match (&custody.halted, &custody.holders) {
            (Some(_), _) => Chores::default(),
            (None, Some(_)) => custody.follow_copies(&self.book, now)?.chores(&self.book, kept_from),
            (None, None) => custody.free(&self.book, awaits_workers, now),
        };
        chores.mark = mark.filter(|&mark| custody.marked.replace(mark) != Some(mark));
        let mut asked = Vec::new();
        for (key, wait) in self.leases.waiting() {
            match wait {
                Wait::Table { .. } => continue,
                Wait::Files { solved, .. } => chores.expect.extend(written(&solved.outcome)),
                Wait::Damage { source, .. } => drop(chores.inspect.insert(*source)),
            }
            asked.push(key);
        }
        let is_due = custody.wants_room || custody.asked_at + ROOM_INTERVAL <= now;
        (is_due || chores != Chores::default()).then(|| {
            (custody.asked, custody.asked_at, custody.wants_room) = (Some(asked), now, false);
            chores
        })
    }

    pub fn awaits_findings(&self) -> bool {
        self.custody.as_ref().is_some_and(|custody| custody.asked.is_some())
    }

    /// Takes the findings of the batch that is out.
    pub fn hear(&mut self, mut findings: Findings, now: Time) {
        let Some(custody) = &mut self.custody else { return };
        custody.room = findings.room;
        custody.note_unsaved(std::mem::take(&mut findings.unsaved));
        match custody.follow_copies(&self.book, now) {
            Some(copies) => copies.hear(std::mem::take(&mut findings.listed)),
            None => custody.doubtful.append(&mut findings.listed),
        }
        if findings.has_removed {
            (custody.last_removal, custody.shortage) = (Some(now), None);
        }
        for (worker, unit) in custody.asked.take().unwrap_or_default() {
            self.end_wait(worker, unit, &findings, now);
        }
        self.advance();
        if let Some(custody) = &mut self.custody {
            custody.follow(&self.book);
            custody.give_way();
            custody.review_shortage(&self.book, now);
        }
        if let Some(fault) = findings.fault.filter(|fault| self.incidents.back() != Some(fault)) {
            self.note(fault);
        }
    }
}
