//! The positions that take several lines: one grid, or a few side by side.

use std::ops::Range;

use fifteen_shared::{Board, MAX_CELLS, MAX_WIDE_CELLS, Position};

use super::NotationError;
use super::grid::{self, is_whole};
use super::label::Label;
use super::rows::{self, FEWEST_CELLS, Row, is_number, number, texts};
use crate::cells::{self, DELIMITERS, Word};

/// The longest row or column of any board that is solved.
const LONGEST_SIDE: usize = MAX_CELLS / 2;
/// How many lines it takes to tell where a grid ends: its own, and those of the next.
pub(super) const LOOKAHEAD: usize = 2 * LONGEST_SIDE;

/// A line, or a field of one, that is not empty.
#[derive(Default)]
pub(super) struct Entry {
    pub number: usize,
    pub text: String,
    pub words: Vec<Word>,
    /// How many of the words are a label.
    pub label_length: usize,
    /// What a heading or a key says of it, if it is a field.
    pub heading: Option<Label>,
    pub board: Option<Board>,
    /// Whether an empty line or a comment comes just before.
    pub after_gap: bool,
}

impl Entry {
    pub fn new(number: usize, text: &str, board: Option<Board>) -> Self {
        let words = cells::words(text);
        // A label may also be words alone, as in `Case 7`, or go on with a program's, as in `a = array([`.
        let marked = rows::label_length(&words);
        let is_plain = |word: &Word| !word.text.contains(char::is_numeric) && !is_number(word);
        let first_cell =
            words[marked..].iter().position(|word| !is_plain(word)).filter(|&index| is_number(&words[marked + index]));
        let label_length = marked + first_cell.unwrap_or(0);
        Self { number, text: text.to_owned(), words, label_length, board, ..Self::default() }
    }

    pub fn body(&self) -> &[Word] {
        &self.words[self.label_length..]
    }

    pub fn label(&self) -> String {
        texts(&self.words[..self.label_length]).join(" ")
    }

    /// Whether its label introduces something on this very line.
    pub fn has_value(&self) -> bool {
        !self.text.trim_end().ends_with(':')
            && self.label_length > 0
            && self.body().first().is_some_and(Word::is_introduced)
    }

    /// Whether it could be a row of a grid, with or without a slip.
    fn is_row(&self) -> bool {
        let body = self.body();
        let is_spelled = body.len() == 1 && body[0].text.len() <= LONGEST_SIDE;
        let has_cells = !body.is_empty() && 2 * body.iter().filter(|word| is_number(word)).count() >= body.len();
        // A long line is a flat list, unless a wider gap or another divider stands between grids side by side.
        let slack = usize::from(body.len() >= MAX_CELLS);
        let is_even =
            |word: &Word| word.is_divided_like(&body[1]) && word.before.len().abs_diff(body[1].before.len()) <= slack;
        let is_flat = body.len() > LONGEST_SIDE && body[1..].iter().all(is_even);
        !self.text.contains(['/', '\n']) && (is_spelled || has_cells && !is_flat)
    }

    /// Whether it is a whole small board as a flat list, with or without a serial number.
    fn is_list(&self) -> bool {
        let cells = rows::spelled_or_plain(vec![texts(self.body())]).concat();
        cells.len() >= 4 && (is_whole(&cells) || cells.len() > 4 && is_whole(&cells[1..]))
    }
}

type Positions = Vec<Result<Position, NotationError>>;

/// The lines at the top that could be rows of one grid.
fn run(lines: &[Entry]) -> &[Entry] {
    let goes_on = |&(index, line): &(usize, &Entry)| {
        line.is_row() && (index == 0 || line.label_length == 0 && matches!(line.heading, None | Some(Label::Start)))
    };
    &lines[..lines.iter().enumerate().take(LONGEST_SIDE).take_while(goes_on).count()]
}

/// The grids at the top of `lines`, with their height.
pub(super) fn grids(lines: &[Entry]) -> Option<(usize, Positions)> {
    let (height, grids) = tallest(lines)?;
    let positions = grids.iter().map(|rows| grid::position(rows, lines[0].board)).collect();
    // The top rows of a grid with a slip may pass for a smaller board. Then too few rows are left for another.
    let below = &lines[height..];
    let (width, cells) = (grids[0][0].len(), grids[0].concat().len());
    let is_alike = |line: &&Entry| {
        !line.after_gap
            && line.words.len().abs_diff(width * grids.len()) <= grids.len()
            && line.words.iter().all(is_number)
    };
    let left = run(below).iter().take_while(is_alike).count();
    let are_too_few = left > 0 && (left < height || left == height && cells == FEWEST_CELLS);
    let is_top = are_too_few && tallest(&below[1..]).or_else(|| tallest(below)).is_none() || goes_on(below, cells);
    (!is_top).then_some((height, positions))
}

fn tallest(lines: &[Entry]) -> Option<(usize, Vec<Vec<Row>>)> {
    let run = run(lines);
    (2..=run.len()).rev().find_map(|height| Some((height, whole_grids(&run[..height])?)))
}

/// Whether the lines below a board of `cells` cells hold the further tiles of a larger one, which has a slip.
fn goes_on(below: &[Entry], cells: usize) -> bool {
    let Some(next) = run(below).first().filter(|next| next.label_length == 0 && !next.is_list()) else { return false };
    let row = texts(next.body());
    let row = rows::spelled_out(&[row.clone(), row.clone()].concat())
        .filter(|_| row.len() == 1 && !next.after_gap)
        .map_or(row, |mut rows| rows.remove(0));
    let further =
        row.iter().filter_map(|word| number(word)).filter(|&tile| (cells..=MAX_WIDE_CELLS).contains(&(tile as usize)));
    row.len() > 1 && 3 * further.count() >= row.len() && tallest(below).is_none()
}

/// The grids that these very lines make, if each has every token once.
fn whole_grids(lines: &[Entry]) -> Option<Vec<Vec<Row>>> {
    if lines.iter().all(|line| line.body().len() == 1) {
        let words: Row = lines.iter().map(|line| line.body()[0].text.clone()).collect();
        return rows::spelled_out(&words).filter(|rows| is_whole(&rows.concat())).map(|rows| vec![rows]);
    }
    let matrix = matrix(lines)?;
    let columns = matrix[0].len();
    let is_cut = |at: usize| {
        matrix.iter().any(|row| row[at].is_some_and(|one| row[at - 1].is_none_or(|other| one.before != other.before)))
    };
    let text = |cell: &Option<&Word>| cell.map_or("0".into(), |word| word.text.clone());
    let grid = |left: usize, width: usize| -> Option<Vec<Row>> {
        let rows: Vec<Row> = matrix.iter().map(|row| row[left..left + width].iter().map(text).collect()).collect();
        ((left == 0 || is_cut(left)) && is_whole(&rows.concat())).then_some(rows)
    };
    let widths = (2..=columns.min(MAX_WIDE_CELLS / lines.len())).rev().filter(|width| columns % width == 0);
    widths.into_iter().find_map(|width| (0..columns).step_by(width).map(|left| grid(left, width)).collect())
}

/// The lines' words in columns. A cell that is left empty is found by the delimiters, or else by the alignment.
fn matrix(lines: &[Entry]) -> Option<Vec<Vec<Option<&Word>>>> {
    let rows = || lines.iter().map(Entry::body);
    let width = lines[0].body().len();
    let is_blank =
        |word: &Word| number(&word.text).is_some_and(|tile| tile == 0 || tile as usize == lines.len() * width);
    // Full rows need not line up.
    if rows().all(|row| row.len() == width) && rows().flatten().any(is_blank) {
        return Some(rows().map(|row| row.iter().map(Some).collect()).collect());
    }
    let is_delimited = rows().all(|row| row.windows(2).all(|pair| pair[0].field < pair[1].field));
    let span = |word: &Word| {
        if is_delimited { word.field..word.field + 1 } else { word.column..word.column + word.text.chars().count() }
    };
    let mut columns: Vec<Range<usize>> = rows().flatten().map(span).collect();
    columns.sort_by_key(|span| span.start);
    columns.dedup_by(|next, column| (next.start < column.end).then(|| column.end = column.end.max(next.end)).is_some());
    let is_padded = rows().flatten().any(|word| word.before.contains("  "));
    let place = |(index, line): (usize, &'_ Entry)| -> Option<Vec<usize>> {
        let places: Vec<usize> =
            line.body().iter().map(|word| columns.partition_point(|column| column.end <= span(word).start)).collect();
        // A row that is merely short may have lost its blank from anywhere. It is taken to have lost it from the end
        // where the grid is padded, where a delimiter or a space follows, or in the last row, as editors trim it.
        let has_room = if is_delimited {
            line.text.trim_end_matches(' ').ends_with(DELIMITERS) && !line.text.contains(']')
        } else {
            line.text.chars().count() >= columns.last()?.start
        };
        let is_sure = places.last() == Some(&(columns.len() - 1)) || is_padded || has_room || index + 1 == lines.len();
        (is_sure && places.is_sorted_by(|one, next| one < next)).then_some(places)
    };
    let places: Vec<Vec<usize>> = lines.iter().enumerate().map(place).collect::<Option<_>>()?;
    let cell = |row: usize, column| Some(&lines[row].body()[places[row].binary_search(&column).ok()?]);
    Some((0..lines.len()).map(|row| (0..columns.len()).map(|column| cell(row, column)).collect()).collect())
}

/// The height of the grid with a slip that `lines` start with, and the slip. `None` if the first line stands alone.
pub(super) fn spoilt(lines: &[Entry]) -> Option<(usize, NotationError)> {
    let (run, board) = (run(lines), lines[0].board);
    let width = rows::spelled_or_plain(run.iter().take(2).map(|line| texts(line.body())).collect()).first()?.len();
    let paragraph = match run.iter().skip(1).position(|line| line.after_gap) {
        Some(0) if goes_on(&lines[1..], width) => run,
        gap => &run[..gap.map_or(run.len(), |gap| gap + 1)],
    };
    let widest = board.map_or(LONGEST_SIDE, |board| usize::from(board.columns()) + 1);
    let are_lists = 2 * paragraph.iter().filter(|line| line.is_list()).count() > paragraph.len();
    let height = match board {
        _ if !(2..=widest).contains(&width) || are_lists => return None,
        Some(board) => paragraph.len().min(board.rows().into()),
        None if paragraph.len() * width <= MAX_CELLS => paragraph.len(),
        None => paragraph.len().min(width),
    };
    let rows = rows::spelled_or_plain(paragraph[..height].iter().map(|line| texts(line.body())).collect());
    let slip = grid::position(&rows, board)
        .err()
        .unwrap_or_else(|| NotationError::NoRole(lines[height.min(lines.len() - 1)].text.clone()));
    (height > 1).then_some((height, slip))
}

/// The position of a text that is one grid and nothing else.
pub(super) fn alone(text: &str, board: Option<Board>) -> Option<Position> {
    let lines = text.lines().map(cells::plain).filter(|line| line.contains(char::is_alphanumeric));
    let lines: Vec<Entry> = lines.map(|line| Entry::new(0, cells::without_comment(&line), board)).collect();
    grids(&lines).filter(|(height, grids)| *height == lines.len() && grids.len() == 1)?.1.pop()?.ok()
}
