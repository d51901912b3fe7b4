//! Finding the position among the fields of a spreadsheet's line.

use fifteen_shared::Board;

use super::rows::{Mark, words};

const DELIMITERS: [u8; 4] = *b"\t;|,";
const POSITION_NAMES: [&str; 8] = ["position", "positions", "scramble", "state", "puzzle", "tiles", "cells", "board"];
const SERIAL_NAMES: [&str; 8] = ["id", "serial", "no", "nr", "number", "index", "name", "instance"];
/// The cells of the smallest board.
const FEWEST_CELLS: usize = 4;
/// A flat list shorter than this in a field of its own is more likely one row of a position.
const SHORTEST_FLAT_FIELD: usize = 9;

/// Which fields hold the position, as a header names them.
pub(super) struct Columns {
    delimiter: u8,
    count: usize,
    position: Vec<usize>,
    board: Option<usize>,
}

impl Columns {
    /// The columns of a header that names `wanted`; or else a position, or a numbered column for each cell.
    pub(super) fn of_header(line: &str, wanted: Option<&str>) -> Option<Self> {
        let delimiter = delimiter_of(line);
        let names = fields(line, delimiter);
        let find = |name: &str| names.iter().position(|other| other.eq_ignore_ascii_case(name.trim()));
        let named = match wanted {
            Some(name) => Some(find(name)?),
            None => POSITION_NAMES.into_iter().find_map(find),
        };
        let board = find("board");
        let numbered: Vec<usize> =
            (0..names.len()).filter(|&column| names[column].ends_with(|c: char| c.is_ascii_digit())).collect();
        let position = match named {
            Some(column) if wanted.is_some() || numbered.len() < FEWEST_CELLS => vec![column],
            _ if numbered.len() >= FEWEST_CELLS => numbered,
            _ => return None,
        };
        Some(Self { delimiter, count: names.len(), board: board.filter(|board| !position.contains(board)), position })
    }

    /// The position's text, and its board if a column gives one; `None` if the line does not fit the header.
    pub(super) fn select(&self, line: &str) -> Option<(String, Option<Board>)> {
        let fields = fields(line, self.delimiter);
        if fields.iter().skip(self.count).any(|field| !field.is_empty()) {
            return None;
        }
        let cells: Option<Vec<&str>> = self.position.iter().map(|&column| Some(fields.get(column)?.as_str())).collect();
        Some((cells?.join(" "), self.board.and_then(|column| fields.get(column)?.parse().ok())))
    }
}

/// Whether a line is a title or a header, and not a position with a slip in it.
pub(super) fn is_heading(line: &str) -> bool {
    let (cells, others): (Vec<&str>, Vec<&str>) = words(line).partition(|word| Mark::read(word).is_ok());
    let is_serial_name = |word: &&str| SERIAL_NAMES.iter().any(|name| name.eq_ignore_ascii_case(word));
    let is_table_header = fields(line, delimiter_of(line)).first().is_some_and(|first| is_serial_name(&first.as_str()));
    let has_words = others.iter().any(|word| word.contains(char::is_alphabetic));
    is_table_header || (has_words && (cells.len() <= others.len() || cells.len() < FEWEST_CELLS - 1))
}

/// The first field that is long enough to be a whole position, in a line without a header.
pub(super) fn position_field(line: &str, board: Option<Board>) -> Option<String> {
    let enough = board.map_or(SHORTEST_FLAT_FIELD, Board::cells);
    let is_long = |field: &String| field.contains('/') || words(field).count() >= enough;
    let fields = fields(line, delimiter_of(line));
    // With commas between the cells too, several fields hold a `/`, and none is whole.
    let is_cut_up = fields.iter().filter(|field| field.contains('/')).any(|field| words(field).count() < FEWEST_CELLS);
    fields.into_iter().find(is_long).filter(|_| !is_cut_up)
}

fn delimiter_of(line: &str) -> u8 {
    DELIMITERS.into_iter().find(|delimiter| line.as_bytes().contains(delimiter)).unwrap_or(b'\t')
}

fn fields(line: &str, delimiter: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).delimiter(delimiter).trim(csv::Trim::All).buffer_capacity(line.len() + 1);
    let record = reader.from_reader(line.as_bytes()).into_records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(str::to_owned).collect()
}
