//! The positions within one line, among whatever columns stand beside them.
//!
//! A position shows itself, because it has each token once. What is left of the line must not look like another one.

use std::ops::Range;

use fifteen_shared::{Board, MAX_CELLS, MAX_WIDE_CELLS, Position, Puzzle};

use super::NotationError;
use super::grid::{self, is_whole};
use super::label::Label;
use super::rows::{self, FEWEST_CELLS, Row, is_code, is_number, is_tile, number, texts};
use crate::cells::{DELIMITERS, Word};

/// A list of fewer cells may be a row of a position, or a few figures that happen to differ.
pub(super) const SHORTEST_SURE: usize = 9;
/// This many small numbers are a position with a slip in it, and no columns of figures.
pub(super) const FEWEST_SUSPECT: usize = 6;

/// How many numbers stand before a position in the same list, how many cells it has, and how many numbers follow.
pub(super) type Place = (usize, usize, usize);

/// Words that hold each token once.
#[derive(Clone)]
pub(super) struct Found {
    pub words: Range<usize>,
    pub place: Place,
    /// Whether a wider gap or another divider sets it off from the numbers beside it.
    is_apart: bool,
    pub position: Result<Position, NotationError>,
}

/// The positions in a line, from left to right. Where one could lie in several places, the `usual` one decides.
pub(super) fn positions(
    words: &[Word],
    board: Option<Board>,
    usual: Option<Place>,
) -> Result<Vec<Found>, NotationError> {
    let board = words
        .first()
        .and_then(|word| Board::read_narrow(&word.text).ok())
        .filter(|_| spelled(words, 0).is_none())
        .or(board);
    among_columns(words, board, usual).or_else(|refusal| with_empty_cell(words, board).ok_or(refusal))
}

fn among_columns(words: &[Word], board: Option<Board>, usual: Option<Place>) -> Result<Vec<Found>, NotationError> {
    let mut rest: Vec<Found> = (0..words.len()).flat_map(|start| candidates(words, start, board)).collect();
    rest.sort_by_key(|found| found.place.1);
    let mut chosen: Vec<Found> = Vec::new();
    while let Some(largest) = rest.last().cloned() {
        let overlaps = |other: &Found| other.words.start < largest.words.end && largest.words.start < other.words.end;
        let rivals: Vec<Found> = rest.extract_if(.., |other| overlaps(other)).collect();
        let cells = largest.place.1;
        if chosen.is_empty()
            || cells >= SHORTEST_SURE.min(chosen[0].place.1)
            || words[largest.words.end - 1].before.contains('/')
        {
            chosen.push(settle(&rivals, cells, board, usual)?);
        }
    }
    chosen.sort_by_key(|found| found.words.start);
    // Several short lists may as well be the top rows of grids side by side.
    let has_rows = |found: &Found| words[found.words.clone()].iter().any(|word| word.before.contains('/'));
    let is_sure =
        |found: &Found| found.place.1 >= SHORTEST_SURE || found.is_apart && (board.is_some() || has_rows(found));
    if chosen.is_empty() || chosen.len() > 1 && !chosen.iter().all(is_sure) {
        return Err(fault(words, board));
    }
    let mut left: Vec<&[Word]> = vec![&words[..chosen[0].words.start]];
    for (index, found) in chosen.iter().enumerate() {
        let after = &words[found.words.end..chosen.get(index + 1).map_or(words.len(), |next| next.words.start)];
        let path = found.position.as_ref().ok().and_then(|&start| path(start, after)).unwrap_or_default();
        left.extend([&after[..path.start], &after[path.end..]]);
    }
    let (left, cells) = (left.concat(), chosen[0].place.1);
    let tiles = left.iter().filter(|word| is_tile(word) && !word.is_introduced()).count();
    let is_spoilt = |word: &&Word| {
        chosen[0].words.len() == 1 && is_code(&word.text) && word.text.len() == words[chosen[0].words.start].text.len()
    };
    match left
        .iter()
        .find(is_spoilt)
        .or(left.iter().rfind(|word| is_tile(word) && tiles >= FEWEST_SUSPECT.min(cells - 1)))
    {
        Some(word) => Err(Some(fault(words, board))
            .filter(NotationError::is_wrong_tile)
            .unwrap_or_else(|| NotationError::NoRole(word.text.clone()))),
        None => Ok(chosen),
    }
}

/// Chooses among candidates that overlap, of which the largest has `cells` cells.
fn settle(rivals: &[Found], cells: usize, board: Option<Board>, usual: Option<Place>) -> Result<Found, NotationError> {
    let is_usual = |found: &Found| {
        usual.is_some_and(|(before, cells, after)| {
            (before, cells, after > 0) == (found.place.0, found.place.1, found.place.2 > 0)
        })
    };
    let largest: Vec<&Found> = rivals.iter().filter(|found| found.place.1 == cells).collect();
    // A serial number or a length may happen to be the next tile, and so make the list one of a larger board.
    let slack = if largest.iter().any(|found| found.position.is_ok()) { 0 } else { 2 };
    let good: Vec<&Found> =
        rivals.iter().filter(|found| found.place.1 + slack >= cells && found.position.is_ok()).collect();
    let settled = good.iter().find(|found| found.is_apart).or_else(|| good.iter().find(|found| is_usual(found)));
    match (settled, &good[..]) {
        (Some(&found), _) => Ok(found.clone()),
        // A slip can be made up for by the serial number or the length, and the position then seems to have moved.
        (_, [Found { place: (before, cells, after), .. }])
            if usual.is_some_and(|usual| usual.1 == *cells && usual.0 + usual.2 == before + after) =>
        {
            Err(NotationError::Shifted)
        }
        (_, [found]) if found.place.1 == cells || board.is_some() && found.place.1 + 1 == cells => Ok((*found).clone()),
        (_, [one, other, ..]) if slack == 0 => {
            Err(NotationError::EitherEnd(one.position.clone()?, other.position.clone()?))
        }
        _ => largest[0].position.clone().map(|_| largest[0].clone()),
    }
}

/// Every run of words from `start` that is a position of some board, with a word for each cell or for each row.
fn candidates(words: &[Word], start: usize, board: Option<Board>) -> Vec<Found> {
    let (mut found, mut seen) = (Vec::new(), 0u64);
    for (cells, word) in (1..=MAX_WIDE_CELLS).zip(&words[start..]) {
        let Some(tile) = number(&word.text).filter(|&tile| tile as usize <= MAX_WIDE_CELLS && seen & 1 << tile == 0)
        else {
            break;
        };
        seen |= 1 << tile;
        if [seen, seen >> 1].contains(&((1 << cells) - 1)) && (2..cells).any(|side| cells % side == 0) {
            found.extend(listed(words, start..start + cells, board));
        }
    }
    // A larger board with a slip may have a smaller one as its top or bottom.
    let is_within = start > 0 && spelled(words, start - 1).is_some_and(|(height, _)| height > 1);
    if let Some((height, rows)) = spelled(words, start).filter(|(_, rows)| !is_within && is_whole(&rows.concat())) {
        // A short number, such as the year 2013, is a position only if little else could be meant.
        let cells = rows.concat().len();
        let is_meant = height == words.len()
            || board.is_some_and(|board| board.cells() == cells)
            || height > 1 && words[start + 1].before == "/";
        let position = grid::position(&rows, board);
        let is_sure = is_meant || cells >= SHORTEST_SURE || height > 1 && rows[0].len() > 2;
        found.extend(is_sure.then_some(Found {
            words: start..start + height,
            place: (0, cells, 0),
            is_apart: true,
            position,
        }));
    }
    found
}

/// The most words from `start` that are rows with a character for each cell, and lack at most one token.
fn spelled(words: &[Word], start: usize) -> Option<(usize, Vec<Row>)> {
    let width = words[start].text.len();
    let is_row = |word: &&Word| width > 1 && word.text.len() == width && word.is_divided_like(&words[start + 1]);
    let tallest = 1 + words[start + 1..].iter().take(MAX_CELLS / 2).take_while(is_row).count();
    let is_near = |&height: &usize| {
        let characters =
            words[start..start + height].iter().flat_map(|word| word.text.trim_start_matches("0x").chars());
        let (cells, seen) =
            characters.fold((0, 0u32), |(cells, seen), c| (cells + 1, seen | 1 << c.to_digit(16).unwrap_or(0)));
        // The blank may be written as the number of cells.
        let tokens = |cells: usize| ((seen & ((1 << cells) - 1)) | ((seen >> cells) & 1)).count_ones() as usize;
        (FEWEST_CELLS..=MAX_CELLS).contains(&cells) && cells - tokens(cells) <= usize::from(cells > FEWEST_CELLS)
    };
    let rows = |height| Some((height, rows::spelled_out(&texts(&words[start..start + height]))?));
    (1..=tallest).rev().filter(is_near).find_map(rows)
}

/// The words that look like a position with a character for each cell, unless a word beside them names a figure.
pub(super) fn code(words: &[Word]) -> Option<&[Word]> {
    let is_named = |index: usize| {
        words[index.saturating_sub(1)..words.len().min(index + 2)]
            .iter()
            .any(|word| Label::of(&word.text, false) == Label::Figure)
    };
    let is_varied = |text: &str| {
        is_code(text)
            && (words.len() == 1 || ('0'..='9').filter(|&digit| text.contains(digit)).count() > FEWEST_SUSPECT)
    };
    (0..words.len()).find_map(|start| {
        let height =
            spelled(words, start).filter(|(_, rows)| rows.concat().len() > FEWEST_CELLS + 1).map(|(height, _)| height);
        let height =
            height.or(is_varied(&words[start].text).then_some(1)).filter(|&height| height > 1 || !is_named(start))?;
        Some(&words[start..start + height])
    })
}

/// The words in `range` as a position, if their dividers make a list or even rows, and no larger board is around them.
fn listed(words: &[Word], range: Range<usize>, board: Option<Board>) -> Option<Found> {
    let (own, cells) = (&words[range.clone()], range.len());
    let (inner, last) = (&own[1], &own[cells - 1]);
    let columns = (2..cells).find(|&index| !own[index].is_divided_like(inner)).unwrap_or(cells);
    let is_even = cells % columns == 0
        && (1..cells).all(|index| own[index].is_divided_like(if index % columns == 0 { &own[columns] } else { inner }));
    // People mix commas and spaces, but another divider at either end marks a column.
    let is_mixed = own[1..].iter().all(|word| word.divider().all(|c| c == ','))
        && own[2].is_divided_like(inner)
        && last.is_divided_like(&own[cells - 2]);
    let rows: Vec<Row> =
        if is_even { own.chunks(columns).map(texts).collect() } else { is_mixed.then(|| vec![texts(own)])? };

    let earlier =
        words[..=range.start].windows(2).rev().take_while(|pair| is_number(&pair[0]) && pair[1].is_divided_like(inner));
    let (before, after) = (
        earlier.take(MAX_WIDE_CELLS).count(),
        words[range.end..]
            .iter()
            .take(MAX_WIDE_CELLS)
            .take_while(|word| is_number(word) && word.is_divided_like(last))
            .count(),
    );
    let widest = own[1..].iter().map(|word| word.before.len()).max()?;
    let joined = |count: usize, edge: usize| if count > 0 && words[edge].before.len() <= widest { count } else { 0 };
    let around = range.start - joined(before, range.start)..range.end + joined(after, range.end);
    let is_apart = around == range;
    let is_later_tile =
        |word: &&Word| number(&word.text).is_some_and(|tile| (cells + 1..=around.len() + 1).contains(&(tile as usize)));
    let is_in_larger_list = 3 * words[around.clone()].iter().filter(is_later_tile).count() > cells;
    let starts_row = |index: usize| {
        index > 0
            && words.get(index).is_some_and(|word| {
                is_number(word)
                    && is_number(&words[index - 1])
                    && (word.before.trim() == "/" || rows.len() > 1 && word.is_divided_like(&own[columns]))
            })
    };
    let is_in_larger_grid = starts_row(around.start)
        || starts_row(around.end)
        || rows.len() == 2 && !is_apart && before > 0 && before == after;
    (!is_in_larger_list && !is_in_larger_grid).then(|| Found {
        words: range,
        place: (before, cells, after),
        is_apart,
        position: grid::position(&rows, board),
    })
}

/// The position of a line that leaves the blank's cell empty between two delimiters.
fn with_empty_cell(words: &[Word], board: Option<Board>) -> Option<Vec<Found>> {
    let mut doubled = (1..words.len()).filter(|&index| words[index].field == words[index - 1].field + 2);
    let index = doubled.next().filter(|_| doubled.next().is_none())?;
    let mut filled = words.to_vec();
    filled[index].before = words[index].before.chars().find(|c| DELIMITERS.contains(c))?.into();
    filled.insert(index, Word { text: "0".into(), ..filled[index].clone() });
    let start = rows::label_length(words);
    let found = candidates(&filled, start, board)
        .pop()
        .filter(|found| found.words.end == filled.len() && found.position.is_ok())?;
    Some(vec![Found { words: start..words.len(), ..found }])
}

/// Where `words` has a solution of `start` as a list of numbers: the tiles that move, or the blank's cells from 0 or 1.
pub(super) fn path(start: Position, words: &[Word]) -> Option<Range<usize>> {
    let ways: [fn(&Position, &Position) -> u32; 3] =
        [|from, to| from.token_on(to.blank()).into(), |_, to| to.blank().into(), |_, to| u32::from(to.blank()) + 1];
    let replay = |first: usize, way: fn(&Position, &Position) -> u32| {
        let steps = words[first..].iter().scan(start, |now, word| {
            let step = number(&word.text)?;
            *now = now.neighbours().map(|(_, next)| next).find(|next| way(now, next) == step)?;
            Some(*now)
        });
        steps.zip(first + 1..).find(|(end, _)| is_usual_goal(end)).map(|(_, end)| first..end)
    };
    (0..words.len().min(2 * FEWEST_SUSPECT)).find_map(|first| ways.into_iter().find_map(|way| replay(first, way)))
}

/// Whether the tiles are in order. The file's own goal cannot be asked for, since it may stand further down.
pub(super) fn is_usual_goal(position: &Position) -> bool {
    Puzzle::new(position.board(), position.blank().into()).is_ok_and(|puzzle| puzzle.goal() == *position)
}

/// Why a line has no position. A slip among other columns is a wrong tile, and not one cell too many.
fn fault(words: &[Word], board: Option<Board>) -> NotationError {
    let body = &words[rows::label_length(words)..];
    let lists = body.chunk_by(|one, next| is_number(one) && is_number(next));
    let list = lists.max_by_key(|list| list.len()).unwrap_or(body);
    let parts =
        [Some(body), Some(list), list.get(1..), list.split_last().map(|(_, front)| front)].into_iter().flatten();
    let parts = parts.chain(code(body));
    let faults: Vec<_> =
        parts.map(|part| grid::position(&rows::spelled_or_plain(rows::divided(part)), board).err()).collect();
    let fault = faults.iter().flatten().find(|fault| fault.is_wrong_tile()).or(faults[0].as_ref());
    fault.cloned().unwrap_or_else(|| NotationError::NoRole(texts(body).join(" ")))
}

/// The most small numbers in a row, apart from those of a time, or of a size such as `3 x 3`.
pub(super) fn longest_list(words: &[Word]) -> usize {
    words
        .chunk_by(|one, next| is_tile(one) && is_tile(next) && next.before != ":")
        .filter(|list| !matches!(list, [_, by, _] if by.text == "x"))
        .map(<[Word]>::len)
        .max()
        .unwrap_or(0)
}

/// Whether words look like a position, or like a row of one.
pub(super) fn has_cells(words: &[Word]) -> bool {
    let tiles = words.iter().filter(|word| is_tile(word) && !word.is_introduced()).count();
    longest_list(words) > 2 || tiles >= FEWEST_CELLS && 2 * tiles > words.len() || code(words).is_some()
}
