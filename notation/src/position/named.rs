//! Files that name their fields: a spreadsheet with a header, and JSON.

use fifteen_shared::{Board, MAX_CELLS};

use super::label::Label;
use super::line::has_cells;
use super::rows::FEWEST_CELLS;
use super::{NotationError, read_position};
use crate::cells::{DELIMITERS, fields, is_among, terms, words};
use crate::json::{DEEPEST, members};

/// Which of several columns or keys holds the positions, best first.
const POSITION_NAMES: &str = "position positions scramble state start puzzle tiles cells board";
const SERIAL_NAMES: &str = "id serial no nr number index name instance";

/// A record's field, with what it is for. [`Label::Figure`] marks one that is not read.
pub(super) struct Field<Text> {
    pub label: Label,
    pub text: Text,
    pub board: Option<Board>,
}

/// The field that holds the position: the `wanted` one, or else the one with the best name.
fn start_among(names: &[String], wanted: Option<&str>) -> Option<usize> {
    let find = |name: &str| names.iter().position(|other| other.eq_ignore_ascii_case(name.trim()));
    let labelled = || {
        names.iter().position(|name| {
            Label::of(name, true) == Label::Start
                && !name.eq_ignore_ascii_case("board")
                && !name.contains(char::is_numeric)
        })
    };
    let (best, last) = POSITION_NAMES.rsplit_once(' ')?;
    wanted.map_or_else(|| best.split(' ').find_map(find).or_else(labelled).or_else(|| find(last)), find)
}

/// What a field beside the position is for. `end` may as well be a time, so only a position under it is a goal.
fn beside(name: &str, text: &str, board: Option<Board>) -> Label {
    match Label::of(name, true) {
        _ if words(text).is_empty() || text == "null" => Label::Figure,
        Label::Goal if Label::of(name, false) == Label::Goal => Label::Goal,
        label @ (Label::Goal | Label::Doubt) if read_position(text, board).is_ok() => label,
        _ => Label::Figure,
    }
}

pub(super) struct Header {
    delimiter: char,
    names: Vec<String>,
    /// The column of the positions, or one for each cell.
    start: Vec<usize>,
    board: Option<usize>,
}

impl Header {
    pub fn read(line: &str, wanted: Option<&str>) -> Option<Self> {
        let delimiter = DELIMITERS.into_iter().find(|&delimiter| fields(line, delimiter).len() > 1).unwrap_or('\t');
        let names = fields(line, delimiter);
        let numbered: Vec<usize> =
            (0..names.len()).filter(|&column| names[column].ends_with(|c: char| c.is_ascii_digit())).collect();

        let start = match wanted {
            _ if has_cells(&words(line)) && !is_among(&names[0].to_lowercase(), SERIAL_NAMES) => return None,
            None if numbered.len() >= FEWEST_CELLS && names.iter().all(|name| name.split(' ').count() <= 2) => numbered,
            // A name alone is a label, such as `Start`, and the lines below it are no fields.
            None if names.len() == 1 => return None,
            _ => vec![start_among(&names, wanted)?],
        };
        let board = start_among(&names, Some("board")).filter(|column| !start.contains(column));
        Some(Self { delimiter, names, start, board })
    }

    /// The names of the columns that are not read.
    pub fn unread(&self) -> Vec<String> {
        let is_read = |column| self.start.contains(&column) || self.board == Some(column);
        let names = self.names.iter().enumerate().filter(|&(column, name)| !is_read(column) && !name.is_empty());
        names.map(|(_, name)| name.clone()).filter(|name| Label::of(name, true) != Label::Goal).collect()
    }

    /// A line's position and its goal. `None` if it does not fit the header and is to be read as any other line.
    pub fn select(&self, number: usize, line: &str) -> Result<Option<Vec<Field<String>>>, NotationError> {
        let mut cells = fields(line, self.delimiter);
        if cells == self.names {
            return Ok(Some(Vec::new()));
        } else if cells.len() == 1 && self.names.len() > 1
            || cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty())
            || self.start.iter().any(|&column| column >= cells.len())
        {
            let has_goal = self.names.iter().any(|name| Label::of(name, true) == Label::Goal);
            return if has_goal { Err(NotationError::Misfit(number)) } else { Ok(None) };
        }
        cells.resize(self.names.len(), String::new());
        let board = self.board.and_then(|column| Board::read_narrow(&cells[column]).ok());
        // With a column for each cell, the blank may be left empty.
        let cell =
            |&column: &usize| if cells[column].is_empty() && self.start.len() > 1 { "0" } else { &cells[column] };
        let start =
            Field { label: Label::Start, text: self.start.iter().map(cell).collect::<Vec<_>>().join(" "), board };
        let others =
            self.names.iter().zip(cells).map(|(name, text)| Field { label: beside(name, &text, board), text, board });
        Ok(Some([start].into_iter().chain(others.filter(|field| field.label != Label::Figure)).collect()))
    }
}

/// Adds the fields of a JSON value, in order, as slices of it. A metric is added with [`Label::None`].
pub(super) fn json_fields<'a>(
    value: Field<&'a str>,
    wanted: Option<&str>,
    depth: usize,
    found: &mut Vec<Field<&'a str>>,
) {
    let Field { label, text, board } = value;
    let (names, parts): (Vec<String>, Vec<&str>) = members(text).into_iter().unzip();
    // An array of cells, or of rows that are together no longer than one position.
    let is_one = || {
        let words = words(text);
        !text.contains(['{', '/'])
            && words.iter().all(|word| word.text.len() <= "null".len())
            && (text.matches('[').count() == 1 || words.len() <= MAX_CELLS)
    };
    if depth == DEEPEST || text.starts_with('[') && is_one() || parts.is_empty() {
        return found.extend((!words(text).is_empty()).then_some(value));
    }
    let start =
        start_among(&names, wanted).filter(|&start| Board::read_narrow(parts[start].trim_matches('"')).is_err());
    let own_board =
        start_among(&names, Some("board")).and_then(|key| Board::read_narrow(parts[key].trim_matches('"')).ok());
    let board = own_board.or(board);
    for (index, (name, text)) in names.iter().zip(parts).enumerate() {
        let is_position = || {
            [Some(text), members(text).first().map(|&(_, first)| first)]
                .into_iter()
                .flatten()
                .any(|text| read_position(text, board).is_ok_and(|position| position.board().cells() > FEWEST_CELLS))
        };
        let label = match (beside(name, text, board), Label::of(name, true)) {
            _ if name.is_empty() || label == Label::Goal && start == Some(index) => label,
            _ if start == Some(index) => Label::Start,
            _ if terms(name) == ["metric"] => Label::None,
            (goal @ (Label::Goal | Label::Doubt), _) => goal,
            (_, Label::Solution) => Label::Figure,
            (_, Label::Figure) if !is_position() => Label::Figure,
            // Beside the position, another one under a key that is not known may well be its goal.
            _ if start.is_some() && wanted.is_none() && is_position() => Label::Doubt,
            _ if start.is_none() && wanted.is_none() && (text.starts_with('[') || is_position()) => Label::Name,
            _ => Label::Figure,
        };
        json_fields(Field { label, text, board }, wanted, depth + 1, found);
    }
}
