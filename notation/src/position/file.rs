//! A file of positions: lists, grids, a spreadsheet or JSON. It is read as a stream, so its size costs no memory.

use std::io::{BufReader, Read};
use std::{iter, mem};

use encoding_rs_io::DecodeReaderBytesBuilder;
use fifteen_shared::{Board, Position};

use super::comment::Comment;
use super::grid::{Grid, Margins};
use super::header::{self, Header};
use super::json::{self, Part};
use super::line::{self, LOOKAHEAD, Line};
use super::rows::{self, FEWEST_CELLS, is_glyph, words};
use super::{NotationError, Reading};
use crate::fields::{Separator, without_comment};

/// These two bound the memory: JSON is held whole, and other text some lines at a time.
const MOST_JSON_BYTES: u64 = 1 << 20;
pub(super) const LONGEST_LINE: usize = 16 << 10;

/// A flat list shorter than this in a field of its own is more likely one row of a position.
const SHORTEST_FLAT_FIELD: usize = 9;

/// What stands on a line.
pub(super) enum Item {
    Start(Result<Position, NotationError>),
    Goal(Result<Position, NotationError>),
    Comment(Comment),
    Title,
    /// A header, with the columns that are not read.
    Header(Vec<String>),
    /// Something beside a position.
    Unread,
}

/// Passes each item to `each`, with its first line, counted from 1.
pub(super) fn scan<E: From<NotationError>>(
    source: impl Read,
    reading: &Reading,
    mut each: impl FnMut(usize, Item) -> Result<(), E>,
) -> Result<(), E> {
    let mut text = DecodeReaderBytesBuilder::new().strip_bom(true).build(source);
    let mut head = Vec::new();
    text.by_ref().take(MOST_JSON_BYTES).read_to_end(&mut head).map_err(NotationError::from)?;
    let mut scanner = Scanner { reading, each: &mut each, state: State::default() };
    let whole = str::from_utf8(&head).ok().filter(|head| (head.len() as u64) < MOST_JSON_BYTES);
    if let Some(parts) = whole.and_then(|whole| json::parts(whole, reading.column.as_deref())) {
        let (mut number, mut counted) = (1, 0);
        for (part, text) in parts {
            let start = text.as_ptr().addr() - head.as_ptr().addr();
            number += head[mem::replace(&mut counted, start)..start].iter().filter(|&&byte| byte == b'\n').count();
            scanner.state.is_goal = part == Part::Goal;
            match part {
                Part::Unread => (scanner.each)(number, Item::Unread)?,
                _ => scanner.queue(number, &text.split_whitespace().collect::<Vec<_>>().join(" "), None)?,
            }
        }
    } else {
        for (number, line) in (1..).zip(lines(head.chain(text))) {
            scanner.add(number, &line?)?;
        }
    }
    while !scanner.state.waiting.is_empty() {
        scanner.take_first()?;
    }
    Ok(())
}

/// Lines with any ending, each cut just past the longest that is allowed.
fn lines(text: impl Read) -> impl Iterator<Item = Result<String, NotationError>> {
    let mut bytes = BufReader::new(text).bytes().peekable();
    iter::from_fn(move || {
        bytes.peek()?;
        let mut line = Vec::new();
        while let Some(byte) = bytes.next() {
            match byte {
                Ok(b'\r') if matches!(bytes.peek(), Some(Ok(b'\n'))) => {}
                Ok(b'\r' | b'\n') => break,
                Ok(0) => return Some(Err(NotationError::NotText)),
                Ok(byte) => line.extend((line.len() <= LONGEST_LINE).then_some(byte)),
                Err(cause) => return Some(Err(cause.into())),
            }
        }
        Some(Ok(String::from_utf8_lossy(&line).into_owned()))
    })
}

struct Scanner<'a, E> {
    reading: &'a Reading,
    each: &'a mut dyn FnMut(usize, Item) -> Result<(), E>,
    state: State,
}

#[derive(Default)]
struct State {
    header: Option<Header>,
    waiting: Vec<Line>,
    /// Those of the last position; `None` before the first.
    margins: Option<Margins>,
    /// What holds for the next line.
    after_gap: bool,
    is_goal: bool,
}

impl<E: From<NotationError>> Scanner<'_, E> {
    fn add(&mut self, number: usize, whole: &str) -> Result<(), E> {
        let Reading { board, ref column, .. } = *self.reading;
        let goal = header::after_goal_label(without_comment(whole));
        let text = goal.unwrap_or(without_comment(whole));
        self.state.is_goal |= goal.is_some();
        let is_at_top = self.state.margins.is_none() && self.state.waiting.is_empty() && !self.state.is_goal;
        if text.len() > LONGEST_LINE {
            return Err(NotationError::LongLine(number).into());
        } else if rows::split(text).is_empty() {
            self.state.after_gap = true;
            return Comment::read(whole).map_or(Ok(()), |comment| (self.each)(number, Item::Comment(comment)));
        } else if is_at_top && self.is_heading(text) {
            let header = Header::read(whole, column.as_deref());
            let item = header.as_ref().map_or(Item::Title, |header| Item::Header(header.unread()));
            self.state.header = header.or(self.state.header.take());
            return (self.each)(number, item);
        }
        match (self.state.header.as_ref().map(|header| header.select(whole)), column) {
            (None, Some(name)) => Err(NotationError::NoSuchColumn(name.clone()).into()),
            (Some(Some((start, goal, board))), _) => {
                self.queue(number, &start, board)?;
                self.state.is_goal = goal.is_some();
                goal.map_or(Ok(()), |goal| self.queue(number, &goal, board))
            }
            _ => {
                let (positions, has_more) = positions_in(text, board);
                positions.iter().try_for_each(|position| self.queue(number, position, None))?;
                if has_more { (self.each)(number, Item::Unread) } else { Ok(()) }
            }
        }
    }

    /// Hexadecimal cells and moves are letters too.
    fn is_heading(&self, text: &str) -> bool {
        let is_position = || Grid::within(&rows::split(text), self.reading.board, (0, 0)).is_ok();
        header::is_heading(text) && !is_position() && self.reading.scramble(text).is_none()
    }

    fn queue(&mut self, number: usize, text: &str, board: Option<Board>) -> Result<(), E> {
        if text.len() > LONGEST_LINE {
            return Err(NotationError::LongLine(number).into());
        }
        let (after_gap, is_goal) = (mem::take(&mut self.state.after_gap), mem::take(&mut self.state.is_goal));
        let (rows, board) = (rows::split(text), board.or(self.reading.board));
        self.state.waiting.push(Line { number, text: text.to_owned(), rows, board, after_gap, is_goal });
        if self.state.waiting.len() > LOOKAHEAD { self.take_first() } else { Ok(()) }
    }

    /// Passes on the first of the waiting lines' items.
    fn take_first(&mut self) -> Result<(), E> {
        let State { waiting, margins, .. } = &mut self.state;
        let (number, is_goal) = (waiting[0].number, waiting[0].is_goal);
        if waiting.get(..FEWEST_CELLS).is_some_and(|lines| lines.iter().all(Line::is_lone_tile)) {
            return Err(NotationError::OneNumberALine(number).into());
        }
        // Where the first line leaves its margins in doubt, those below may settle them.
        let below = || waiting.chunks(1).find_map(|line| Some(line::read_together(line, (0, 0)).ok()?.margins));
        let usual = margins.or_else(below).unwrap_or_default();
        let Some(height) = line::height(waiting, usual, margins.is_none()) else {
            waiting.remove(0);
            waiting.iter_mut().take(1).for_each(|next| next.is_goal |= is_goal);
            return (self.each)(number, Item::Title);
        };
        let grid = line::read_together(&waiting[..height], usual);
        let own = grid.as_ref().map(|grid| grid.margins).ok();
        *margins = own.or(Some(usual));
        let scramble = || self.reading.scramble(&waiting[0].text).filter(|_| height == 1);
        let position = grid.and_then(|grid| grid.position()).or_else(|error| scramble().unwrap_or(Err(error)));
        waiting.drain(..height);
        if own.is_some_and(|own| own != (0, 0)) {
            (self.each)(number, Item::Unread)?;
        }
        (self.each)(number, if is_goal { Item::Goal(position) } else { Item::Start(position) })
    }
}

fn reads(text: &str, board: Option<Board>) -> bool {
    Grid::find(&rows::split(text), board, (0, 0)).is_ok()
}

/// The parts of a line with no header that are meant as positions, and whether it holds more than those.
fn positions_in(text: &str, board: Option<Board>) -> (Vec<String>, bool) {
    let fields = Separator::of_csv(text).split(text);
    if fields.len() > 1 && !reads(text, board) {
        let is_long = |part: &&String| {
            let enough =
                if part.contains('/') { FEWEST_CELLS } else { board.map_or(SHORTEST_FLAT_FIELD, Board::cells) };
            let count = words(part).count();
            (enough..words(text).count()).contains(&count) || (count == 1 && reads(part, board))
        };
        let bracketed = text.split([']', ')', '}']).map(str::to_owned).collect();
        // A field for each cell. Two such runs are one position with a slip in it.
        let runs = || fields.chunk_by(|one, next| is_glyph(one) && is_glyph(next));
        let is_one_run = runs().filter(|run| run.len() > 1).count() == 1;
        let cells = runs().filter(|_| is_one_run).map(|run| run.join(" ")).collect();
        for parts in [fields, bracketed, cells] {
            let (long, other): (Vec<_>, Vec<_>) = parts.iter().partition(is_long);
            // With commas between the cells too, several fields hold a `/`, and none is whole.
            if !long.is_empty() && !other.iter().any(|part| part.contains('/') && words(part).all(is_glyph)) {
                return (long.into_iter().cloned().collect(), other.iter().any(|part| words(part).next().is_some()));
            }
        }
    }
    (vec![text.to_owned()], false)
}
