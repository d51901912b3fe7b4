//! Going back to a kept level when a file is lost, or stopping where there is none.

use fifteen_shared::FileName;

use crate::database::Change;
use crate::ledger::Ledger;
use crate::levels::held::Held;
use crate::levels::{Keep, Mode};
use crate::wait::Wait;

/// A store that spoils files more often than this in one start would keep the sweep going round for ever.
const MOST_DAMAGED_FILES: u32 = 3;

const RESTORE: &str = "restore the file from a copy and run the same command again, or start again with a new store";

impl Ledger {
    /// Goes back to build a damaged file of the store again, or else halts. `damage` says what is wrong with it.
    pub fn recover(&mut self, name: &FileName, damage: &str) {
        let Some(levels) = &mut self.levels else { return };
        levels.times_damaged += 1;
        if levels.times_damaged > MOST_DAMAGED_FILES {
            let times = levels.times_damaged;
            return self.halt(Wait::because(format!(
                "{damage}, and that makes {times} damaged files: check the disk and the memory, then {RESTORE}"
            )));
        }
        if let Some((_, files)) = levels.held_mut() {
            files.catalog.copied.remove(name);
            return self.check_sources(Some(damage));
        }
        levels.files.catalog.forget(name);
        self.rebuild(name.round, damage, RESTORE);
    }

    /// Goes back if the job needs a file that is lost. A file is not known to be lost while any holder is absent.
    pub(crate) fn check_sources(&mut self, cause: Option<&str>) {
        let Some(levels) = self.levels.as_ref().filter(|levels| levels.halted.is_none()) else { return };
        if levels.held().is_some_and(Held::awaits_inventory) {
            return;
        }
        levels.files.catalog.waive_impossible_audits(&mut self.book);
        let Some(missing) = levels.files.first_missing(&self.book) else { return };
        let lost = if self.is_complete() { missing.round } else { self.book.current().number() };
        let cause = cause.map_or_else(|| format!("no worker has {missing} any more"), str::to_owned);
        self.rebuild(lost, &cause, "start again with a new store");
    }

    /// Goes back far enough to build the level of round `lost` again.
    fn rebuild(&mut self, lost: u32, cause: &str, remedy: &str) {
        let Some(levels) = &self.levels else { return };
        let (retention, depth) = (&levels.files.retention, |round| self.book.plan.depth_of(round));
        // A file in a store may be restored from a backup, so that sweep halts rather than start again. A finished
        // table is never counted again from nothing for the sake of its antipodes.
        let may_start_again = match levels.mode {
            Mode::Stored(_) => !retention.lasts(lost) || retention.keep == Keep::NothingAndRestart,
            Mode::Held(_) => !self.is_complete(),
        };
        let round = match retention.whole_before(&levels.files.catalog, &self.book, lost) {
            Some(kept) => kept + 1,
            None if lost == 0 || may_start_again => 0,
            None if self.is_complete() => {
                return self.halt(Wait::because(format!("{cause}, and no earlier level is kept")));
            }
            None => {
                let first = depth(self.book.current().number());
                return self.halt(Wait::because(format!(
                    "{cause}, and no earlier level is kept: depth {first} is the first that cannot be trusted; {remedy}"
                )));
            }
        };
        self.note(format!("{cause}, so the sweep goes back to depth {}", depth(round)));
        self.go_back_to(round);
    }

    /// Goes back to the last saved level, if the last count ended while it needed one of these unsaved rounds.
    pub fn lose_unsaved(&mut self, rounds: Vec<u32>) {
        let Some(levels) = self.levels.as_ref().filter(|_| !self.book.is_past_the_end()) else { return };
        let (book, catalog, open) = (&self.book, &levels.files.catalog, self.book.current().number());
        let is_lost = |&round: &u32| {
            if round == open || levels.files.retention.kept_from.is_some_and(|first| first <= round) {
                !catalog.is_whole(book, round)
            } else {
                round + 1 == open && catalog.missing(book).next().is_some()
            }
        };
        let Some(lost) = rounds.into_iter().filter(|&round| round <= open).filter(is_lost).min() else { return };
        let round = levels.files.retention.whole_before(catalog, book, lost).map_or(0, |saved| saved + 1);
        let depth = book.plan.depth_of(round);
        tracing::info!("the last run ended with levels in memory alone, so the sweep goes back to depth {depth}");
        self.go_back_to(round);
    }

    fn go_back_to(&mut self, round: u32) {
        let void_lease = self.void_leases();
        self.book.restart_at(round);
        self.write(|| Change::Restarted { round, void_lease });
        self.levels.iter_mut().for_each(|levels| levels.files.wanted = None);
        self.advance();
    }

    pub(crate) fn halt(&mut self, why: Wait) {
        self.leases.release_all(&mut self.book);
        self.levels.iter_mut().for_each(|levels| levels.halted = Some(why.clone()));
    }

    /// Why a sweep cannot go on without its operator: it has halted, or its store is full or failing.
    pub fn obstacle(&self) -> Option<Wait> {
        self.levels.as_ref()?.obstacle()
    }
}
