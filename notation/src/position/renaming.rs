//! Between a user's goal and the standard one with the same blank. The same moves take a position to either.

use fifteen_shared::{Board, FixedSet, MAX_WIDE_CELLS, PositionOf, Puzzle, Token, WidePosition};

use super::{Goal, NotationError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Renaming {
    puzzle: Puzzle,
    /// The user's name for each standard token, and the other way.
    shown: [Token; MAX_WIDE_CELLS],
    standard: [Token; MAX_WIDE_CELLS],
}

impl Renaming {
    pub fn new(goal: Goal, board: Board) -> Result<Self, NotationError> {
        let goal: WidePosition = goal.on(board)?;
        let puzzle = Puzzle::new(board, goal.blank().into())?;
        // A tile that the board lacks keeps its name, for whoever refuses it.
        let [mut shown, mut standard] = [std::array::from_fn(|token| token as Token); 2];
        for cell in board.all_cells() {
            shown[usize::from(puzzle.owner_of(cell))] = goal.token_on(cell);
            standard[usize::from(goal.token_on(cell))] = puzzle.owner_of(cell);
        }
        Ok(Self { puzzle, shown, standard })
    }

    pub fn puzzle(&self) -> Puzzle {
        self.puzzle
    }

    /// The user's goal, unless it is the standard one.
    pub fn unusual_goal(&self) -> Option<WidePosition> {
        Some(self.shown(&self.puzzle.goal_of())).filter(|&goal| goal != self.puzzle.goal_of())
    }

    pub fn shown_token(&self, token: Token) -> Token {
        self.shown[usize::from(token)]
    }

    pub fn standard_token(&self, token: Token) -> Token {
        self.standard[usize::from(token)]
    }

    pub fn shown<const N: usize>(&self, position: &PositionOf<N>) -> PositionOf<N> {
        PositionOf::from_fn(position.board(), |cell| self.shown_token(position.token_on(cell)))
    }

    pub fn standard<const N: usize>(&self, position: &PositionOf<N>) -> PositionOf<N> {
        PositionOf::from_fn(position.board(), |cell| self.standard_token(position.token_on(cell)))
    }

    pub fn shown_set(&self, fixed: FixedSet) -> FixedSet {
        FixedSet::of(&fixed.tokens().map(|token| self.shown_token(token)).collect::<Vec<_>>())
    }

    pub fn standard_set(&self, fixed: FixedSet) -> FixedSet {
        FixedSet::of(&fixed.tokens().map(|token| self.standard_token(token)).collect::<Vec<_>>())
    }
}
