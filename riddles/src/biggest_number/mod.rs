//! The largest value of ten characters, by comparing every shape of expression.

mod algebra;
mod expression;
mod interval;
#[cfg(test)]
mod tests;
mod tower;

use std::cmp::Ordering;

use self::algebra::Sum;
use self::expression::LENGTH;
pub use self::expression::{Expression, ParseError};
use self::tower::Tower;
use crate::{Claim, Exhibit, Figure, Solution};

const STATEMENT: &str = "What is the largest value that ten characters can express, from the digits and + × ^ !? \
    Here !! is a factorial of a factorial, ! binds tightest, and ^ groups to the right.";

/// What one might guess, shown beside the winner.
const GUESSES: [&str; 2] = ["9^9^9^9^9!", "9^99999999"];

const RANKING_COLUMNS: &[&str] = &["rank", "expression", "height", "tens", "top"];

#[derive(Debug, thiserror::Error)]
#[error("cannot tell which of {0} and {1} is larger: their logarithms agree to the limit of floating point")]
pub struct TooClose(String, String);

/// Solves the riddle, and ranks the caller's `own` expressions among themselves.
pub fn solve(own: &[Expression]) -> Result<Solution, TooClose> {
    let shapes = shapes();
    let mut leaders = [&shapes[0], &shapes[1]];
    if compare(leaders[0], leaders[1])?.is_lt() {
        leaders.reverse();
    }
    for shape in &shapes[2..] {
        if compare(shape, leaders[1])?.is_gt() {
            leaders = if compare(shape, leaders[0])?.is_gt() { [shape, leaders[0]] } else { [leaders[0], shape] };
        }
    }
    let winner: Tower = leaders[0].value();
    let beaten = shapes.iter().filter(|shape| shape.value::<Tower>().clear_order(winner) == Some(Ordering::Less));
    let beaten = beaten.count();

    let shown: Vec<_> = leaders.into_iter().cloned().chain(GUESSES.map(well_formed)).collect();
    let mut evidence = vec![
        Exhibit {
            name: "search",
            caption: "Every shape of expression, with nines for digits, as no other digit gives more",
            columns: &["shapes", "beaten"],
            rows: vec![vec![Figure::count(shapes.len()), Figure::count(beaten)]],
        },
        Exhibit {
            name: "towers",
            caption: "The best two and two guesses, as 10^...^10^top; height is the log10s that bring one under 10",
            columns: &RANKING_COLUMNS[1..],
            rows: shown.iter().map(describe).collect(),
        },
    ];
    if !own.is_empty() {
        let row = |(rank, expression)| [Figure::count(rank)].into_iter().chain(describe(expression)).collect();
        evidence.push(Exhibit {
            name: "own",
            caption: "Your expressions, largest first; equal values share a rank",
            columns: RANKING_COLUMNS,
            rows: ranked(own)?.into_iter().map(row).collect(),
        });
    }
    Ok(Solution {
        statement: STATEMENT,
        answer: leaders[0].to_string(),
        evidence,
        claims: vec![Claim {
            name: "beats_every_shape",
            statement: "Every other shape is smaller, by more than rounding could explain.",
            holds: beaten == shapes.len() - 1,
        }],
    })
}

/// Every expression of full length whose digits are all nines.
fn shapes() -> Vec<Expression> {
    let mut texts = vec!["9".to_owned()];
    for length in 2..=LENGTH {
        let extend = |text: &String| {
            let next = match text.chars().last() {
                Some('9') => "9!+×^",
                Some('!') => "!+×^",
                _ => "9",
            };
            let allowed = next.chars().filter(|&character| length < LENGTH || "9!".contains(character));
            allowed.map(|character| format!("{text}{character}")).collect::<Vec<_>>()
        };
        texts = texts.iter().flat_map(extend).collect();
    }
    texts.iter().map(|text| well_formed(text)).collect()
}

fn well_formed(text: &str) -> Expression {
    text.parse().expect("the riddle's own expressions follow its grammar")
}

fn compare(a: &Expression, b: &Expression) -> Result<Ordering, TooClose> {
    let by_towers = a.value::<Tower>().clear_order(b.value());
    by_towers.or_else(|| a.value::<Sum>().order(b.value())).ok_or_else(|| TooClose(a.to_string(), b.to_string()))
}

/// Largest first, each with its rank. A comparison can fail, which the standard sorts do not allow for.
fn ranked(expressions: &[Expression]) -> Result<Vec<(usize, &Expression)>, TooClose> {
    let mut ties: Vec<Vec<&Expression>> = Vec::new();
    for expression in expressions {
        let mut failure = None;
        let place = ties.binary_search_by(|tie| {
            compare(expression, tie[0]).unwrap_or_else(|too_close| {
                failure = Some(too_close);
                Ordering::Equal
            })
        });
        match (failure, place) {
            (Some(too_close), _) => return Err(too_close),
            (None, Ok(at)) => ties[at].push(expression),
            (None, Err(at)) => ties.insert(at, vec![expression]),
        }
    }
    let mut ranking = Vec::new();
    for tie in ties {
        let rank = ranking.len() + 1;
        ranking.extend(tie.into_iter().map(|expression| (rank, expression)));
    }
    Ok(ranking)
}

fn describe(expression: &Expression) -> Vec<Figure> {
    let tower: Tower = expression.value();
    // With no tens the top is the value itself, a whole number.
    let top = if tower.tens == 0 { Figure::Count(tower.top as u64) } else { Figure::Real(tower.top) };
    vec![Figure::text(expression), Figure::count(tower.height()), Figure::count(tower.tens), top]
}
