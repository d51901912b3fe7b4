//! A file of positions: one a line, or grids, or a spreadsheet.

use fifteen_shared::{Board, MAX_CELLS, Position};

use super::NotationError;
use super::columns::{self, Columns};
use super::grid::{self, Grid};
use super::rows::{self, Mark, Row};

/// The longest row of any board.
const WIDEST_ROW: usize = MAX_CELLS / 2;

/// What stands at one place in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The first line, counted from 1.
    pub line: usize,
    pub position: Result<Position, NotationError>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Lines of text above the first position that were passed over as titles.
    pub titles: Vec<usize>,
}

/// A line that holds a position, or a row of one.
struct Line {
    number: usize,
    rows: Vec<Row>,
    board: Option<Board>,
    /// Whether an empty line or a comment comes just before.
    after_gap: bool,
}

/// Reads every position in a file's text. `column` names the spreadsheet column that holds them.
pub fn read_file(text: &str, board: Option<Board>, column: Option<&str>) -> Result<Listing, NotationError> {
    let mut listing = Listing::default();
    let mut header: Option<Columns> = None;
    let mut lines: Vec<Line> = Vec::new();
    let mut after_gap = true;
    for (number, text) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let rows = rows::split(text);
        if rows.is_empty() {
            after_gap = true;
        } else if lines.is_empty() && columns::is_heading(rows::without_comment(text)) && read(&rows, board).is_err() {
            match Columns::of_header(text, column) {
                Some(columns) => header = Some(columns),
                None => listing.titles.push(number),
            }
        } else {
            let (rows, board) = cells_of(text, rows, header.as_ref(), board);
            lines.push(Line { number, rows, board, after_gap });
            after_gap = false;
        }
    }
    if let (Some(name), None) = (column, &header) {
        return Err(NotationError::NoSuchColumn(name.to_owned()));
    }
    listing.entries = group(&lines);
    Ok(listing)
}

fn read(rows: &[Row], board: Option<Board>) -> Result<Position, NotationError> {
    Grid::new(rows, board)?.position()
}

/// The rows in the part of a line that is the position, and their board if it is known.
fn cells_of(text: &str, whole: Vec<Row>, header: Option<&Columns>, board: Option<Board>) -> (Vec<Row>, Option<Board>) {
    if let Some((selected, own_board)) = header.and_then(|header| header.select(text)) {
        return (rows::split(&selected), own_board.or(board));
    }
    let field = read(&whole, board).err().and_then(|_| columns::position_field(rows::without_comment(text), board));
    (field.map_or(whole, |field| rows::split(&field)), board)
}

/// Joins the lines that are rows of one grid.
fn group(mut lines: &[Line]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    while let [first, rest @ ..] = lines {
        if first.is_lone_number() && rest.first().is_some_and(|next| next.is_grid_row() || entries.is_empty()) {
            lines = rest; // a serial number above its grid, or a count at the top
            continue;
        }
        let (own, rest) = lines.split_at(height(lines));
        let position = read_together(own).or_else(|error| {
            // In a numbered 3x3 list, the ninth line is also a 5x2 or 2x5 position.
            let previous = entries.last().and_then(|entry| entry.position.as_ref().ok()).map(Position::board);
            let is_serial = matches!(error, NotationError::UnknownBoard { found, .. }
                if previous.is_some_and(|board| board.cells() + 1 == found));
            if is_serial { read(&first.rows, previous) } else { Err(error) }
        });
        entries.push(Entry { line: first.number, position });
        lines = rest;
    }
    entries
}

fn read_together(lines: &[Line]) -> Result<Position, NotationError> {
    read(&lines.iter().flat_map(|line| line.rows.clone()).collect::<Vec<_>>(), lines[0].board)
}

/// How many of `lines` make up the first position.
fn height(lines: &[Line]) -> usize {
    let run = lines.iter().take(2 * WIDEST_ROW).take_while(|line| line.is_grid_row()).count();
    if run < 2 {
        return 1;
    }
    let gap_from = |start: usize| (start..run).find(|&index| lines[index].after_gap).unwrap_or(run);
    // The top rows of a spoilt grid may pass for a smaller board; then too few lines are left for another.
    let is_position = |&height: &usize| {
        let left = gap_from(height) - height;
        (left == 0 || left >= height) && read_together(&lines[..height]).is_ok()
    };
    (2..=run.min(WIDEST_ROW)).rev().find(is_position).unwrap_or_else(|| {
        let (width, paragraph) = (lines[0].rows[0].len(), gap_from(1));
        match lines[0].board {
            Some(board) => paragraph.min(board.rows().into()),
            None if lines[..paragraph].iter().filter(|line| line.is_whole_list()).count() * 2 > paragraph => 1,
            None if paragraph * width <= MAX_CELLS => paragraph,
            None => paragraph.min(width).min(MAX_CELLS / width),
        }
    })
}

impl Line {
    fn is_lone_number(&self) -> bool {
        matches!(&self.rows[..], [row] if row.len() == 1 && Mark::read(&row[0]).is_ok())
    }

    fn is_grid_row(&self) -> bool {
        let widest = self.board.map_or(WIDEST_ROW, |board| usize::from(board.columns()) + 1);
        matches!(&self.rows[..], [row] if (2..=widest).contains(&row.len()) && row.iter().any(|word| Mark::read(word).is_ok()))
    }

    /// Whether a short line is a flat list of a whole small board, with or without a serial number.
    fn is_whole_list(&self) -> bool {
        let marks: Vec<Mark> = self.rows[0].iter().filter_map(|word| Mark::read(word).ok()).collect();
        marks.len() >= 4 && (grid::is_whole(&marks) || marks.len() > 4 && grid::is_whole(&marks[1..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "8 6 7/2 5 4/3 0 1";
    const SECOND: &str = "1 2 3/4 5 0/7 8 6";

    /// Each position, or the line of each error.
    fn contents(text: &str, board: Option<&str>, column: Option<&str>) -> Vec<String> {
        let listing = read_file(text, board.map(|board| board.parse().unwrap()), column).unwrap();
        let show = |entry: Entry| entry.position.map_or(format!("line {}", entry.line), |read| read.to_string());
        listing.entries.into_iter().map(show).collect()
    }

    #[test]
    fn reads_lists_grids_and_spreadsheets_alike() {
        for text in [
            "8 6 7/2 5 4/3 0 1\n1 2 3 4 5 0 7 8 6\n",
            "My 2 scrambles\n\n# a comment\n8 8 6 7 2 5 4 3 0 1\r9 1 2 3 4 5 0 7 8 6 # the ninth\r",
            "8 6 7\n2 5 4\n3 0 1\n1 2 3\n4 5 0\n7 8 6\n",
            "2\n8,6,7\r\n2,5,4\r\n3,x,1\r\n,,\r\n1,2,3\r\n\r\n4,5,x\r\n7,8,6\r\n",
            "Case 1:\n8 6 7\n2 5 4\n3 0 1\n\n2\n1 2 3\n4 5 0\n7 8 6",
            "Scrambles\nID,Position,Length\n1,\"8,6,7,2,5,4,3,0,1\",31\n2,1 2 3/4 5 0/7 8 6,1\n",
            "name;c0;c1;c2;c3;c4;c5;c6;c7;c8;stm\nhard;8;6;7;2;5;4;3;0;1;31\neasy;1;2;3;4;5;0;7;8;6;1\n",
            "id,1,2,3,4,5,6,7,8,9\n1,8,6,7,2,5,4,3,0,1\n2,1,2,3,4,5,0,7,8,6\n",
            "a,b,c,d,e,f,g,h,i\n8,6,7,2,5,4,3,0,1\n1,2,3,4,5,0,7,8,6\n",
            "hard\t8 6 7 2 5 4 3 0 1\t31\neasy\t1 2 3/4 5 0/7 8 6\t1\n",
            "position\n8,6,7/2,5,4/3,0,1\n1,2,3,4,5,0,7,8,6\n",
            "867254301\n123450786\n",
        ] {
            assert_eq!(contents(text, None, None), [FIRST, SECOND], "{text:?}");
            assert_eq!(contents(text, Some("3x3"), None), [FIRST, SECOND], "{text:?}");
        }
    }

    #[test]
    fn a_bad_line_spoils_only_its_own_position() {
        let lists = "8 6 7/2 5 4/3 0 1\nno position\n1 2 3\n1 1 3/4 5 0/7 8 6\n1 2 3/4 5 0/7 8 6\n";
        assert_eq!(contents(lists, None, None), [FIRST, "line 2", "line 3", "line 4", SECOND]);
        let grids = "1 2 3\n4 5 0\n7 8 8\n\n1 2 3\n4 5\n7 8 6\n\n8 6 7\n2 5 4\n3 0 1\n";
        assert_eq!(contents(grids, None, None), ["line 1", "line 5", FIRST]);
        assert_eq!(contents("8 6 7 2 five 4 3 0 1\n1 2 3/4 5 0/7 8 6", None, None), ["line 1", SECOND]);
    }

    #[test]
    fn tells_a_short_list_from_the_row_of_a_grid() {
        assert_eq!(contents("1 1 0 3\n1 2 3 0\n1 2 0 3\n", None, None), ["line 1", "1 2/3 0", "1 2/0 3"]);
        assert_eq!(contents("1 2 3 0\n5 6 7 4\n", None, None), ["1 2 3 0/5 6 7 4"]);
        assert_eq!(contents("1 2 3 0\n5 6 7 7\n", None, None), ["line 1"]);
        assert_eq!(contents("1 2 3 4 5 0\n1 2 3 4 0 5\n", None, None), ["line 1", "line 2"]);
        assert_eq!(contents("1 2 3 4 5 0\n1 2 3 4 0 5\n", Some("2x3"), None), ["1 2/3 4/5 0", "1 2/3 4/0 5"]);
    }

    #[test]
    fn columns_give_the_board_and_can_be_chosen() {
        let text = "board\tposition\tother\n3x2\t1 2 3 4 5 0\t0 1 2 3 4 5\n2x2\t1 2 3 0\t0 1 2 3\n";
        assert_eq!(contents(text, None, None), ["1 2 3/4 5 0", "1 2/3 0"]);
        assert_eq!(contents(text, None, Some("Other")), ["0 1 2/3 4 5", "0 1/2 3"]);
        assert_eq!(read_file(text, None, Some("third")), Err(NotationError::NoSuchColumn("third".to_owned())));
    }
}
