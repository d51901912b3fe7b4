//! A file of positions, cut into lines and fields. It is read as a stream, so its size costs no memory.

use std::io::Read;
use std::mem;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::block::{Entry, LOOKAHEAD};
use super::comment::Comment;
use super::label::Label;
use super::line::has_cells;
use super::named::{Field, Header, json_fields};
use super::roles::{Item, Roles};
use super::{NotationError, Reading};
use crate::cells::{self, Line, without_comment};
use crate::json;

/// These two bound the memory: JSON is held whole, and other text some lines at a time.
const MOST_JSON_BYTES: u64 = 1 << 20;
pub(super) const LONGEST_LINE: usize = 16 << 10;

/// Passes each item to `each`, with its first line, counted from 1.
pub(super) fn scan<E: From<NotationError>>(
    source: impl Read,
    reading: &Reading,
    mut each: impl FnMut(usize, Item) -> Result<(), E>,
) -> Result<(), E> {
    let mut text = DecodeReaderBytesBuilder::new().strip_bom(true).build(source);
    let mut head = Vec::new();
    text.by_ref().take(MOST_JSON_BYTES).read_to_end(&mut head).map_err(NotationError::from)?;
    let mut scanner = Scanner {
        roles: Roles::new(reading),
        header: None,
        has_begun: false,
        after_gap: false,
        goal_comment: None,
        waiting: Vec::new(),
    };
    let mut pass_on = |scanner: &mut Scanner, held: usize| {
        while scanner.waiting.len() > held {
            let height = scanner.roles.read(&scanner.waiting)?;
            scanner.waiting.drain(..height);
        }
        scanner.roles.items.drain(..).try_for_each(|(line, item)| each(line, item))
    };
    let whole = str::from_utf8(&head).ok().filter(|head| (head.len() as u64) < MOST_JSON_BYTES);
    if let Some((whole, values)) = whole.zip(whole.and_then(json::values)) {
        let (line_of, mut fields) = (json::line_finder(whole), Vec::new());
        for text in values {
            json_fields(Field { label: Label::Start, text, board: None }, reading.column.as_deref(), 0, &mut fields);
        }
        for Field { label, text, board } in fields {
            let (number, text) = (line_of(text), text.replace(['\n', '\r'], " ").replace("\\n", "\n"));
            scanner.add_field(number, Field { label, text, board })?;
            pass_on(&mut scanner, LOOKAHEAD)?;
        }
    } else {
        for line in cells::lines(head.chain(text), LONGEST_LINE) {
            scanner.add(line.map_err(NotationError::from)?)?;
            pass_on(&mut scanner, LOOKAHEAD)?;
        }
    }
    pass_on(&mut scanner, 0)?;
    match scanner.roles.pending {
        (line, Label::Goal) => each(line, Item::Goal(Err(NotationError::Empty))),
        _ => Ok(()),
    }
}

struct Scanner<'a> {
    roles: Roles<'a>,
    header: Option<Header>,
    /// Whether a line with cells has come, below which there is no header.
    has_begun: bool,
    after_gap: bool,
    /// The line of a comment such as `# Goal`, if nothing has come since.
    goal_comment: Option<usize>,
    /// The lines that have no role yet.
    waiting: Vec<Entry>,
}

impl Scanner<'_> {
    fn add(&mut self, Line { number, text: whole }: Line) -> Result<(), NotationError> {
        let (text, wanted) = (without_comment(&whole), self.roles.reading.column.as_deref());
        let says_goal = Label::of(&whole[text.len()..], false) == Label::Goal;
        if text.len() > LONGEST_LINE {
            return Err(NotationError::LongLine(number));
        } else if let Some(comment) = Comment::read(&whole) {
            self.roles.items.push((number, Item::Comment(comment)));
            self.after_gap = true;
            return Ok(());
        } else if !text.contains(char::is_alphanumeric) {
            self.after_gap |= !text.contains(['-', '=']);
            self.goal_comment = says_goal.then_some(number).or(self.goal_comment.filter(|_| text == whole));
            return Ok(());
        } else if let Some(line) = self.goal_comment.take().or(says_goal.then_some(number)) {
            self.waiting.push(Entry::new(line, "Goal", None));
        }
        let entry = Entry::new(number, text, self.roles.reading.board);
        if let Some(header) = (!self.has_begun).then(|| Header::read(&whole, wanted)).flatten() {
            self.roles.items.push((number, Item::Header(self.header.insert(header).unread())));
            return Ok(());
        }
        self.has_begun = self.has_begun || has_cells(&entry.words);
        let header =
            self.header.as_ref().filter(|_| !entry.has_value() || Label::of(&entry.label(), true) != Label::Goal);
        match (header.map(|header| header.select(number, &whole)).transpose()?, wanted) {
            (Some(Some(fields)), _) => fields.into_iter().try_for_each(|field| self.add_field(number, field)),
            (Some(None), Some(_)) => Err(NotationError::Misfit(number)),
            (None, Some(name)) if self.has_begun && self.header.is_none() => {
                Err(NotationError::NoSuchColumn(name.into()))
            }
            _ => {
                self.waiting.push(Entry { after_gap: mem::take(&mut self.after_gap), ..entry });
                Ok(())
            }
        }
    }

    fn add_field(&mut self, number: usize, Field { label, text, board }: Field<String>) -> Result<(), NotationError> {
        match (label, text.trim_matches('"').parse()) {
            (Label::None, Ok(metric)) => self.roles.items.push((number, Item::Comment(Comment::Metric(metric)))),
            (Label::None | Label::Figure, _) => self.roles.items.push((number, Item::Unread)),
            _ if text.len() > LONGEST_LINE => return Err(NotationError::LongLine(number)),
            _ => {
                let entry = Entry::new(number, without_comment(&text), board.or(self.roles.reading.board));
                self.waiting.push(Entry { heading: Some(label), ..entry });
            }
        }
        Ok(())
    }
}
