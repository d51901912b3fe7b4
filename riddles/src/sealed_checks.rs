//! When to stop opening checks, by trying every rule on every order.

use std::collections::BTreeSet;

use num_rational::Ratio;

use crate::{Claim, Exhibit, Figure, Solution};

const STATEMENT: &str = "Four sealed checks are for different, unknown amounts. You open them one at a time, and \
    either keep a check or pass it for good; the fourth you must keep. When should you stop?";

const CHECKS: usize = 4;

/// The checks' ranks, 0 the worst, in the order they are opened.
type Order = [usize; CHECKS];

/// All that can be known of the checks opened so far: their ranks among themselves.
type View = Vec<usize>;

/// How many orders end with each rank kept.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Ranks([usize; CHECKS]);

impl Ranks {
    /// Plays every order by a rule, which says whether to keep the check just opened.
    fn of(keeps: impl Fn(&[usize]) -> bool) -> Self {
        let mut counts = [0; CHECKS];
        for order in orders() {
            let opened = (1..CHECKS).find(|&opened| keeps(&view(&order[..opened]))).unwrap_or(CHECKS);
            counts[order[opened - 1]] += 1;
        }
        Self(counts)
    }

    fn mean_rank(self) -> Ratio<usize> {
        Ratio::new(self.0.iter().enumerate().map(|(rank, count)| rank * count).sum(), self.0.iter().sum())
    }

    fn chance_of_best(self) -> Ratio<usize> {
        Ratio::new(self.0[CHECKS - 1], self.0.iter().sum())
    }
}

fn orders() -> impl Iterator<Item = Order> {
    let digits = |code: usize| std::array::from_fn(|place| code / CHECKS.pow(place as u32) % CHECKS);
    (0..CHECKS.pow(CHECKS as u32)).map(digits).filter(|order: &Order| (0..CHECKS).all(|rank| order.contains(&rank)))
}

fn view(opened: &[usize]) -> View {
    opened.iter().map(|check| opened.iter().filter(|&other| other < check).count()).collect()
}

fn is_increase(view: &[usize]) -> bool {
    matches!(view, [.., before, last] if last > before)
}

fn is_record_after_the_first(view: &[usize]) -> bool {
    view.len() > 1 && view.last() == view.iter().max()
}

/// A rule is the set of views at which it keeps the check.
fn outcomes_of_every_rule() -> Vec<Ranks> {
    let views: BTreeSet<View> =
        orders().flat_map(|order| (1..CHECKS).map(move |opened| view(&order[..opened]))).collect();
    let keeps =
        |rule: usize, seen: &[usize]| views.iter().enumerate().any(|(bit, v)| v == seen && rule >> bit & 1 == 1);
    (0..1 << views.len()).map(|rule| Ranks::of(|seen| keeps(rule, seen))).collect()
}

pub fn solve() -> Solution {
    let (increase, record) = (Ranks::of(is_increase), Ranks::of(is_record_after_the_first));
    let named = [("keep the first", Ranks::of(|_| true)), ("first increase", increase), ("first record", record)];
    let describe = |(rule, outcome): (&str, Ranks)| {
        let fractions = [outcome.mean_rank(), outcome.chance_of_best()].map(Figure::text);
        [Figure::text(rule)].into_iter().chain(outcome.0.map(Figure::count)).chain(fractions).collect()
    };
    let every_rule = outcomes_of_every_rule();
    let highest = |measure: fn(Ranks) -> Ratio<usize>| every_rule.iter().copied().map(measure).max();
    let best_mean = highest(Ranks::mean_rank).unwrap_or_default();
    let best_chance = highest(Ranks::chance_of_best).unwrap_or_default();
    Solution {
        statement: STATEMENT,
        answer: format!(
            "Skip one, then keep the first record: mean rank {}, and the best check with chance {}",
            record.mean_rank(),
            record.chance_of_best()
        ),
        evidence: vec![
            Exhibit {
                name: "rules",
                caption: "How many orders end with each rank, 0 the worst; the last two rules skip the first check",
                columns: &["rule", "rank_0", "rank_1", "rank_2", "rank_3", "mean_rank", "chance_of_best"],
                rows: named.map(describe).into(),
            },
            Exhibit {
                name: "search",
                caption: "The most that any rule gets from relative order alone",
                columns: &["rules", "orders", "mean_rank", "chance_of_best"],
                rows: vec![vec![
                    Figure::count(every_rule.len()),
                    Figure::count(orders().count()),
                    Figure::text(best_mean),
                    Figure::text(best_chance),
                ]],
            },
        ],
        claims: vec![
            Claim {
                name: "best_mean",
                statement: "No rule has a higher mean rank.",
                holds: record.mean_rank() == best_mean,
            },
            Claim {
                name: "best_chance",
                statement: "No rule keeps the best check more often.",
                holds: record.chance_of_best() == best_chance,
            },
            Claim {
                name: "increase_ties",
                statement: "Stopping at the first increase has the same mean rank.",
                holds: increase.mean_rank() == record.mean_rank(),
            },
        ],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_three_rules_give_the_known_counts() {
        let outcomes = [Ranks::of(|_| true), Ranks::of(is_increase), Ranks::of(is_record_after_the_first)];
        assert_eq!(outcomes, [[6, 6, 6, 6], [1, 5, 8, 10], [2, 4, 7, 11]].map(Ranks));
        assert_eq!(outcomes.map(Ranks::mean_rank), [Ratio::new(3, 2), Ratio::new(17, 8), Ratio::new(17, 8)]);
    }

    #[test]
    fn no_rule_does_better() {
        let solution = solve();
        let expected = [Figure::Count(512), Figure::Count(24), Figure::text("17/8"), Figure::text("11/24")];
        assert_eq!(solution.evidence[1].rows, [expected]);
        assert!(solution.failed_claims().is_empty());
    }
}
