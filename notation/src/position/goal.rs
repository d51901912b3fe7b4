//! The solved position. Any goal is a standard one with its tiles renamed.

use std::str::FromStr;

use fifteen_shared::{BLANK, Board, Cell, MAX_CELLS, Position, PositionOf, Puzzle, Token, WidePosition};

use super::rows::{self, Glyph};
use super::{NotationError, Renaming, read_position};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    BlankLast,
    /// The tiles in order, around a blank on this cell.
    BlankOn(u32),
    /// The tiles in a clockwise spiral from the top left corner, and then the blank.
    Snail,
    Given(Position),
    /// One above 16 cells.
    Wide(WidePosition),
}

impl Goal {
    /// The board that it shows, if it is a position.
    pub fn board(self) -> Option<Board> {
        match self {
            Self::Given(goal) => Some(goal.board()),
            Self::Wide(goal) => Some(goal.board()),
            _ => None,
        }
    }

    /// The board must have at most `N` cells.
    pub fn on<const N: usize>(self, board: Board) -> Result<PositionOf<N>, NotationError> {
        let given = |goal: WidePosition| {
            let is_own = goal.board() == board;
            if is_own {
                Ok(PositionOf::new(board, goal.tokens())?)
            } else {
                Err(NotationError::GoalOfOtherBoard { goal, board })
            }
        };
        match self {
            Self::BlankLast => Ok(Puzzle::standard(board).goal_of()),
            Self::BlankOn(cell) => Ok(Puzzle::new(board, cell)?.goal_of()),
            Self::Given(goal) => given(WidePosition::new(goal.board(), goal.tokens())?),
            Self::Wide(goal) => given(goal),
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
                Ok(PositionOf::new(board, &tokens)?)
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
            _ => read_position(text, None).map(Self::Given).or_else(|refusal| read_wide(text).unwrap_or(Err(refusal))),
        }
    }
}

/// Rows of tiles above 16 cells, or one list that fills a square. `None` for any other text.
fn read_wide(text: &str) -> Option<Result<Goal, NotationError>> {
    let rows = rows::split(text);
    let cells = rows.iter().map(Vec::len).sum::<usize>();
    let columns = if rows.len() == 1 { cells.isqrt() } else { rows.first()?.len() };
    let is_grid = cells > MAX_CELLS
        && (rows.iter().all(|row| row.len() == columns) || rows.len() == 1 && columns * columns == cells);
    let board = Board::new(columns as u32, (cells / columns.max(1)) as u32).ok().filter(|_| is_grid)?;
    let token = |word: &String| match Glyph::read(word)? {
        Glyph::Number(number) if number as usize > cells => Err(NotationError::NoSuchTile { board, number }),
        Glyph::Number(number) => Ok((number as usize % cells) as Token),
        Glyph::Free => Err(NotationError::FreeTile),
    };
    let tokens: Result<Vec<_>, _> = rows.iter().flatten().map(token).collect();
    Some(tokens.and_then(|tokens| Ok(Goal::Wide(WidePosition::new(board, &tokens)?))))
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
        let (board, renaming) = (start.board(), Renaming::new(goal, start.board())?);
        let (puzzle, renamed) = (renaming.puzzle(), renaming.standard(&start));
        let goal = renaming.shown(&puzzle.goal());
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
        let snail = |board: &str| Goal::Snail.on::<MAX_CELLS>(board.parse().unwrap()).unwrap().to_string();
        assert_eq!(snail("4x4"), "1 2 3 4/12 13 14 5/11 0 15 6/10 9 8 7");
        assert_eq!([snail("3x2"), snail("2x3")], ["1 2 3/0 5 4", "1 2/0 3/5 4"]);
    }
}
