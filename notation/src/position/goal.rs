//! The solved position. Any goal is a standard one with its tiles renamed.

use std::str::FromStr;

use fifteen_shared::{BLANK, Board, Cell, Position, Puzzle, Token};

use super::{NotationError, read_position};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    BlankLast,
    /// The tiles in order, around a blank on this cell.
    BlankOn(u32),
    /// The tiles in a clockwise spiral from the top left corner, and then the blank.
    Snail,
    Given(Position),
}

impl Goal {
    pub fn on(self, board: Board) -> Result<Position, NotationError> {
        match self {
            Self::BlankLast => Ok(Puzzle::standard(board).goal()),
            Self::BlankOn(cell) => Ok(Puzzle::new(board, cell)?.goal()),
            Self::Given(goal) if goal.board() == board => Ok(goal),
            Self::Given(goal) => Err(NotationError::GoalOfOtherBoard { goal, board }),
            Self::Snail => {
                let mut rest: Vec<Vec<Cell>> =
                    board.all_cells().collect::<Vec<_>>().chunks(board.columns().into()).map(Vec::from).collect();
                let mut spiral = Vec::new();
                // Take the top row, and turn what is left so that its right side is on top.
                while let Some((top, below)) = rest.split_first() {
                    spiral.extend_from_slice(top);
                    let side = |column: usize| below.iter().map(|row| row[column]).collect::<Vec<_>>();
                    rest = (0..top.len()).rev().map(side).filter(|row| !row.is_empty()).collect();
                }
                let mut tokens = vec![BLANK; board.cells()];
                (1..board.cells() as Token).zip(spiral).for_each(|(tile, cell)| tokens[usize::from(cell)] = tile);
                Ok(Position::new(board, &tokens)?)
            }
        }
    }
}

impl FromStr for Goal {
    type Err = NotationError;

    fn from_str(text: &str) -> Result<Self, NotationError> {
        match text.to_lowercase().as_str() {
            "blank-last" => Ok(Self::BlankLast),
            "blank-first" => Ok(Self::BlankOn(0)),
            "snail" => Ok(Self::Snail),
            name if !name.contains(char::is_numeric) => Err(NotationError::NotAGoal(text.to_owned())),
            _ => read_position(text, None).map(Self::Given),
        }
    }
}

/// A position that can reach its goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Problem {
    pub start: Position,
    pub goal: Position,
    /// The puzzle whose goal has the same blank, and `start` under the renaming that takes the one goal to the other.
    /// The same moves solve both.
    pub puzzle: Puzzle,
    pub renamed: Position,
}

impl Problem {
    /// A refusal names the other usual goal, if `start` can reach that.
    pub fn new(start: Position, goal: Goal) -> Result<Self, NotationError> {
        let (board, goal) = (start.board(), goal.on(start.board())?);
        let (puzzle, homes) = (Puzzle::new(board, goal.blank().into())?, goal.cells());
        let tokens: Vec<Token> =
            start.tokens().iter().map(|&token| puzzle.owner_of(homes[usize::from(token)])).collect();
        let renamed = Position::new(board, &tokens)?;
        if puzzle.is_solvable(&renamed) {
            return Ok(Self { start, goal, puzzle, renamed });
        }
        let other =
            [Puzzle::new(board, 0)?, Puzzle::standard(board)].into_iter().find(|other| other.is_solvable(&start));
        Err(NotationError::Unsolvable { goal, other })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_snail_winds_inwards_on_any_board() {
        let snail = |board: &str| Goal::Snail.on(board.parse().unwrap()).unwrap().to_string();
        assert_eq!(snail("4x4"), "1 2 3 4/12 13 14 5/11 0 15 6/10 9 8 7");
        assert_eq!([snail("3x2"), snail("2x3")], ["1 2 3/0 5 4", "1 2/0 3/5 4"]);
    }
}
