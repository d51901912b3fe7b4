//! The lines above a file's first position: titles, and a spreadsheet's header.

use fifteen_shared::Board;

use super::rows::{FEWEST_CELLS, is_code, is_glyph, words};
use crate::fields::Separator;

pub(super) const POSITION_NAMES: [&str; 9] =
    ["position", "positions", "scramble", "state", "start", "puzzle", "tiles", "cells", "board"];
pub(super) const GOAL_NAMES: [&str; 2] = ["goal", "target"];
const SERIAL_NAMES: [&str; 8] = ["id", "serial", "no", "nr", "number", "index", "name", "instance"];

/// Which fields hold what.
pub(super) struct Header {
    separator: Separator,
    names: Vec<String>,
    position: Vec<usize>,
    board: Option<usize>,
    goal: Option<usize>,
}

impl Header {
    /// A header that names `wanted`; or else a position, or a numbered column for each cell.
    pub fn read(line: &str, wanted: Option<&str>) -> Option<Self> {
        let separator = Separator::of_csv(line);
        let names = separator.split(line);
        let find = |name: &str| names.iter().position(|other| other.eq_ignore_ascii_case(name.trim()));
        let numbered: Vec<usize> =
            (0..names.len()).filter(|&column| names[column].ends_with(|c: char| c.is_ascii_digit())).collect();
        let position = match wanted {
            Some(name) => vec![find(name)?],
            None if numbered.len() >= FEWEST_CELLS => numbered,
            None => vec![POSITION_NAMES.into_iter().find_map(find)?],
        };
        let other = |name| find(name).filter(|column| !position.contains(column));
        let (board, goal) = (other("board"), GOAL_NAMES.into_iter().find_map(other));
        Some(Self { separator, names, position, board, goal })
    }

    /// The names of the columns that are not read.
    pub fn unread(&self) -> Vec<String> {
        let is_read = |column| self.position.contains(&column) || [self.board, self.goal].contains(&Some(column));
        (0..self.names.len()).filter(|&column| !is_read(column)).map(|column| self.names[column].clone()).collect()
    }

    /// A line's position, and its goal and board where it gives them; `None` if the line does not fit the header.
    pub fn select(&self, line: &str) -> Option<(String, Option<String>, Option<Board>)> {
        let fields = self.separator.split(line);
        if fields.iter().skip(self.names.len()).any(|field| !field.is_empty()) {
            return None;
        }
        // With a column for each cell, the blank may be left empty.
        let empty = if self.position.len() > 1 { "0" } else { "" };
        let cell = |&column: &usize| fields.get(column).map(|field| if field.is_empty() { empty } else { field });
        let cells: Vec<&str> = self.position.iter().map(cell).collect::<Option<_>>()?;
        let field = |column: Option<usize>| fields.get(column?).filter(|field| !field.is_empty());
        Some((
            cells.join(" "),
            field(self.goal).cloned(),
            field(self.board).and_then(|board| Board::read_narrow(board).ok()),
        ))
    }
}

/// Whether a line is a title or a header, and not a position with a slip in it.
pub(super) fn is_heading(line: &str) -> bool {
    let words: Vec<&str> = words(line).collect();
    let has_list = words.split(|word| !is_glyph(word)).any(|cells| cells.len() >= 2 * FEWEST_CELLS);
    let (cells, others): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| is_glyph(word));
    let first = Separator::of_csv(line).split(line).into_iter().next().unwrap_or_default();
    let has_words = others.iter().any(|word| word.contains(char::is_alphabetic));
    SERIAL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(&first))
        || (has_words && !has_list && !is_code(line) && (cells.len() <= others.len() || cells.len() < FEWEST_CELLS - 1))
}

/// What follows a label such as `Goal:` or `Final state`, if the line starts with one.
pub(super) fn after_goal_label(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_alphabetic() || c == ' ');
    let label = line[..line.len() - rest.len()].to_lowercase();
    let is_label = match label.split_whitespace().collect::<Vec<_>>()[..] {
        [word] => GOAL_NAMES.contains(&word),
        ["goal" | "target" | "final" | "end", noun] => POSITION_NAMES.contains(&noun),
        _ => false,
    };
    is_label.then(|| rest.strip_prefix([':', '=']).or((!is_heading(rest)).then_some(rest)))?
}
