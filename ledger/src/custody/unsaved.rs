//! Levels that a count keeps in memory, in front of its store, and saves only now and then.

use super::Custody;
use crate::Ledger;

impl Custody {
    pub(super) fn note_unsaved(&mut self, rounds: Vec<u32>) {
        if self.unsaved != rounds {
            (self.unsaved, self.stage) = (rounds, None);
        }
    }

    /// Whether a round is one to resume after. It is not if an unsaved level before it is wanted for the antipodes.
    pub(super) fn lasts(&self, round: u32) -> bool {
        let first = self.kept_from.map_or(round, |first| first.min(round));
        !self.unsaved.iter().any(|unsaved| (first..=round).contains(unsaved))
    }
}

impl Ledger {
    /// Every file is in the store now, so no earlier level need be kept to resume from.
    pub fn note_all_saved(&mut self) {
        self.custody.iter_mut().for_each(|custody| custody.note_unsaved(Vec::new()));
    }

    /// Goes back to the last saved level, if the count ended while it needed one of these rounds.
    pub fn lose_unsaved(&mut self, rounds: Vec<u32>) {
        let Some(custody) = self.custody.as_ref().filter(|_| !self.book.is_past_the_end()) else { return };
        let (book, open) = (&self.book, self.book.current().number());
        let kept_from = book.plan.first_kept_round(&book.tallies());
        let is_lost = |&round: &u32| {
            let is_wanted_whole = round == open || kept_from.is_some_and(|first| first <= round);
            if is_wanted_whole { !custody.is_whole(book, round) } else { round + 1 == open && !custody.can_go_on(book) }
        };
        let Some(lost) = rounds.into_iter().filter(|&round| round <= open).filter(is_lost).min() else { return };
        let round = custody.whole_before(book, lost).map_or(0, |saved| saved + 1);
        let depth = book.plan.depth_of(round);
        tracing::info!("the last run ended with levels in memory alone, so the sweep goes back to depth {depth}");
        self.go_back_to(round);
    }
}
