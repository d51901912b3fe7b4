//! From a user's text or file to the problems that it poses.

use std::io::Read;

use fifteen_shared::{Board, Metric, Move, Position};

use super::comment::Comment;
use super::file::scan;
use super::roles::Item;
use super::rows::{label_length, texts};
use super::{Goal, Letters, NotationError, Problem, read_position};
use crate::cells::{without_comment, words};

/// What the user has said of the input.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    pub board: Option<Board>,
    /// The spreadsheet column, or the JSON key, that holds the positions.
    pub column: Option<String>,
    pub letters: Letters,
    pub goal: Option<Goal>,
    /// The goals that a file's comments name. Where there is no `goal`, each holds for the positions of its board.
    pub commented_goals: Vec<Position>,
}

/// What a file holds, and where it holds anything but positions.
#[derive(Debug, Default)]
pub struct Survey {
    /// The positions, good and bad.
    pub starts: u64,
    /// The goal that the file states.
    pub goal: Option<Position>,
    /// The metrics that its comments name, each with its first line.
    pub metrics: Vec<(usize, Metric)>,
    /// The first goal that a comment names in vain, since another is given, with its line.
    pub overruled_goal: Option<(usize, Position)>,
    /// The lines with no position: titles, sizes, serial numbers, solutions and a log's figures.
    pub titles: LineNumbers,
    /// Lines that hold more than their positions.
    pub partly_read: LineNumbers,
    pub unread_columns: Vec<String>,
}

/// The first few of a set of lines.
#[derive(Debug, Default)]
pub struct LineNumbers {
    first: Vec<usize>,
    last: usize,
    more: u64,
}

impl LineNumbers {
    fn add(&mut self, line: usize) {
        match std::mem::replace(&mut self.last, line) {
            last if last == line => {}
            _ if self.first.len() < 5 => self.first.push(line),
            _ => self.more += 1,
        }
        self.first.sort_unstable();
    }

    /// `line 3`, or `lines 1, 2, 4, 5, 9 and 20 more`.
    pub fn named(&self) -> Option<String> {
        let numbers = self.first.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        match (self.first.len(), self.more) {
            (0, _) => None,
            (1, _) => Some(format!("line {numbers}")),
            (_, 0) => Some(format!("lines {numbers}")),
            (_, more) => Some(format!("lines {numbers} and {more} more")),
        }
    }
}

impl Reading {
    /// Reads one position or scramble.
    pub fn problem(&self, text: &str) -> Result<Problem, NotationError> {
        let start = read_position(text, self.board).or_else(|refusal| {
            let words = words(without_comment(text));
            let moves = self.letters.read(&texts(&words[label_length(&words)..]).join(" ")).ok();
            self.scramble(&moves.filter(|moves| !moves.is_empty()).ok_or(refusal)?, self.board)
        });
        Problem::new(start?, self.goal.unwrap_or_default())
    }

    /// Goes through a file, and adopts the goal that it states: that may stand below the positions that it is for.
    pub fn survey(&mut self, source: impl Read) -> Result<Survey, NotationError> {
        let (mut survey, mut commented) = (Survey::default(), Vec::<(usize, Position)>::new());
        scan(source, self, |line, item| {
            match item {
                Item::Start(_) => survey.starts += 1,
                Item::Title => survey.titles.add(line),
                Item::Unread => survey.partly_read.add(line),
                Item::Header(unread) => survey.unread_columns = unread,
                Item::Comment(Comment::Metric(metric)) => {
                    if survey.metrics.iter().all(|&(_, known)| known != metric) {
                        survey.metrics.push((line, metric));
                    }
                }
                Item::Comment(Comment::Goal(goal)) => {
                    // Two goals for a board show a conflict, and keeping no more bounds the memory.
                    let rivals = || commented.iter().filter(|(_, known)| known.board() == goal.board());
                    if rivals().count() < 2 && rivals().all(|&(_, known)| known != goal) {
                        commented.push((line, goal));
                    }
                }
                Item::Goal(goal) => {
                    let goal = goal.map_err(|cause| NotationError::BadGoal { line, cause: Box::new(cause) })?;
                    let earlier = survey.goal.replace(goal).map(Goal::Given).or(self.goal);
                    if earlier.is_some_and(|earlier| earlier.on(goal.board()) != Ok(goal)) {
                        return Err(NotationError::SecondGoal { line, goal });
                    }
                }
            }
            Ok(())
        })?;
        self.goal = survey.goal.map(Goal::Given).or(self.goal);
        for (line, goal) in commented {
            match self.goal {
                Some(given) if given.on(goal.board()) == Ok(goal) => {}
                Some(_) => _ = survey.overruled_goal.get_or_insert((line, goal)),
                None if self.commented_goals.iter().any(|known| known.board() == goal.board()) => {
                    return Err(NotationError::SecondGoal { line, goal });
                }
                None => self.commented_goals.push(goal),
            }
        }
        Ok(survey)
    }

    fn goal_on(&self, board: Board) -> Goal {
        let commented = || self.commented_goals.iter().find(|goal| goal.board() == board).copied().map(Goal::Given);
        self.goal.or_else(commented).unwrap_or_default()
    }

    /// Passes each problem in a file that has been surveyed to `each`, with its line.
    pub fn problems<E: From<NotationError>>(
        &self,
        source: impl Read,
        mut each: impl FnMut(usize, Result<Problem, NotationError>) -> Result<(), E>,
    ) -> Result<(), E> {
        scan(source, self, |line, item| match item {
            Item::Start(start) => each(line, start.and_then(|start| Problem::new(start, self.goal_on(start.board())))),
            _ => Ok(()),
        })
    }

    /// Where the moves lead from the goal.
    pub(super) fn scramble(&self, moves: &[Move], board: Option<Board>) -> Result<Position, NotationError> {
        let board = board.or(self.goal.and_then(Goal::board)).ok_or(NotationError::MovesWithoutBoard)?.narrow()?;
        let step = |position: Position, (&slide, number)| {
            position.after(slide).ok_or_else(|| NotationError::NoRoom { number, slide: self.letters.write(&[slide]) })
        };
        moves.iter().zip(1..).try_fold(self.goal_on(board).on(board)?, step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "8 6 7/2 5 4/3 0 1";
    const SECOND: &str = "1 2 3/4 5 0/7 8 6";

    /// Each position, or the line of each error.
    fn contents(text: &str, board: Option<&str>, column: Option<&str>) -> Vec<String> {
        let board = board.map(|board| board.parse().unwrap());
        let (reading, mut found) =
            (Reading { board, column: column.map(Into::into), ..Reading::default() }, Vec::new());
        let read = scan::<NotationError>(text.as_bytes(), &reading, |line, item| {
            if let Item::Start(start) = item {
                found.push(start.map_or(format!("line {line}"), |read| read.to_string()));
            }
            Ok(())
        });
        read.map_or_else(|error| vec![error.to_string()], |()| found)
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
            "867\n254\n3-1\n\n123\n45-\n786\n",
            "8 6 7 2 5 4 3 0 1; 1 2 3/4 5 0/7 8 6",
            "((8,6,7,2,5,4,3,0,1), (1,2,3,4,5,0,7,8,6))",
            "8 6 7 2 5 4 3 0 1 31 0.52s\n1 2 3 4 5 0 7 8 6: 2\n",
            "the hard one,8,6,7,2,5,4,3,0,1,it takes a very long time\n,1,2,3,4,5,0,7,8,6,\n",
            "3 3\n8 6 7\n2 5 4\n3   1\n3x3\n1,2,3\n4,5,\n7,8,6\n",
            "(3x3)8 6 7 2 5 4 3 0 1\n3x3 1 2 3 4 5 0 7 8 6\n",
            "[[[8,6,7],[2,5,4],[3,null,1]],\n [1,2,3,4,\n5,0,7,8,6]]",
            "{\"cases\": [{\"id\": 1, \"tiles\": [8,6,7,2,5,4,3,0,1]}]}\n{\"Position\": \"1 2 3/4 5 0/7 8 6\"}",
        ] {
            assert_eq!(contents(text, None, None), [FIRST, SECOND], "{text:?}");
            assert_eq!(contents(text, Some("3x3"), None), [FIRST, SECOND], "{text:?}");
        }
    }

    #[test]
    fn a_bad_line_spoils_only_its_own_position() {
        let lists = "8 6 7/2 5 4/3 0 1\n#N/A\n1 2 3\n1 1 3/4 5 0/7 8 6\n1 2 3/4 5 0/7 8 6\n";
        assert_eq!(contents(lists, None, None), [FIRST, "line 2", "line 3", "line 4", SECOND]);
        let grids = "1 2 3\n4 5 0\n7 8 8\n\n1 2 3\n4 5\n7 8 6\n\n8 6 7\n2 5 4\n3 0 1\n";
        assert_eq!(contents(grids, None, None), ["line 1", "line 5", FIRST]);
        assert_eq!(contents("8 6 7 2 five 4 3 0 1\n1 2 3/4 5 0/7 8 6", None, None), ["line 1", SECOND]);
        assert_eq!(contents("1,2,3,4,5,6,7,8,0,ten,11,12,13,14,15,9", None, None), ["line 1"]);
        assert_eq!(contents("8672s4301\n123450786", None, None), ["line 1", SECOND]);
        assert_eq!(contents("R3\nscramble: R, l d\nUp3 2 1 0", Some("3x3"), None), ["line 1", SECOND, "line 3"]);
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
        assert_eq!(contents(text, None, Some("third")), [NotationError::NoSuchColumn("third".into()).to_string()]);
    }

    #[test]
    fn a_number_at_either_end_is_settled_by_the_other_lines_or_refused() {
        let either = "1 2 3 4 5 0 7 8 6 1\n";
        assert_eq!(contents(either, None, None), ["line 1"]);
        assert_eq!(contents(&format!("{either}8 6 7 2 5 4 3 0 1 31"), None, None), [SECOND, FIRST]);
        assert_eq!(contents(&format!("0 8 6 7 2 5 4 3 0 1\n{either}"), None, None), [FIRST, "2 3 4/5 0 7/8 6 1"]);
        assert_eq!(contents("1 2 3 4 5 6 7 8 0 9 10 11", Some("3x3"), None), ["line 1"], "a 4x3 position");
        assert_eq!(contents("1 1 2 3 4 0 6 7 8 5 9", None, None), ["line 1"], "a numbered 5x2 position");
    }

    #[test]
    fn a_survey_names_all_that_is_passed_over() {
        let survey = |text: &str| Reading::default().survey(text.as_bytes()).map_err(|error| error.to_string());
        let found = survey("Title\n3 3\n8 6 7\n2 5 4\n3 0 1\n\n1 2/3 0 7\nhard, 1 2/3 0\n").unwrap();
        assert_eq!([found.titles.named().unwrap(), found.partly_read.named().unwrap()], ["lines 1, 2", "line 7"]);
        let found = survey("id,start,goal\n1,1 2/3 0,0 1/3 2\n").unwrap();
        assert_eq!((found.unread_columns, found.goal.unwrap().to_string()), (vec!["id".into()], "0 1/3 2".into()));
        for (text, reason) in [
            ("1 2/3 0\nGoal: 1 2/0 3\nTarget state\n1 2\n3 0", "line 4 gives the goal 1 2/3 0"),
            ("1 2/3 0\ngoal: blank first", "the goal on line 2"),
            ("2 2\n1\n2\n3\n0\n", "one number a line"),
            ("1 2/3 0\0", "not text"),
            (&"1 ".repeat(9000), "line 1 is longer"),
        ] {
            assert!(survey(text).unwrap_err().contains(reason), "{text}: {:?}", survey(text));
        }
    }
}
