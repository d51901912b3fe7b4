//! The slow, obvious search of a pattern, which shares nothing with the sweep's layout.

use std::collections::HashSet;

use fifteen_shared::{BLANK, Direction, Metric, Picture, Token, WALL};

/// The tokens of the positions at each depth, in order.
pub fn levels(picture: &Picture, metric: Metric) -> impl Iterator<Item = Vec<Vec<Token>>> {
    let (board, mut seen) = (picture.board(), HashSet::new());
    let longest = if metric == Metric::Stm { 1 } else { u8::MAX };
    let neighbours = move |position: &Vec<Token>| {
        let mut found = Vec::new();
        for direction in Direction::ALL {
            let mut blank = position.iter().take_while(|&&token| token != BLANK).count() as u8;
            let mut tokens = position.clone();
            for _ in 0..direction.room(board, blank).min(longest) {
                let source = direction.source(board, blank);
                if tokens[usize::from(source)] == WALL {
                    break;
                }
                tokens.swap(blank.into(), source.into());
                blank = source;
                found.push(tokens.clone());
            }
        }
        found
    };
    let (mut goals, mut level) = (Some(picture.goals()), Vec::new());
    std::iter::from_fn(move || {
        level = goals.take().unwrap_or_else(|| level.iter().flat_map(neighbours).collect());
        level.retain(|tokens| seen.insert(tokens.clone()));
        level.sort_unstable();
        (!level.is_empty()).then(|| level.clone())
    })
}
