//! The set of tokens whose cells name a coset.

use std::fmt;
use std::str::FromStr;

use crate::{BLANK, Board, Direction, MAX_WIDE_CELLS, Puzzle, Token};

/// By default, tiles are fixed until at most this many are free.
const DEFAULT_FREE_TILES: usize = 8;

/// With this many tokens fixed, the largest board still has fewer than 2^53 cosets.
const MOST_ON_A_WIDE_BOARD: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FixedError {
    #[error("{0:?} is not a token from 0 to 35: list tokens such as 0,12,15, or name `mackenzie` or `stannic`")]
    NotAToken(String),
    #[error("token {0} is repeated: list each fixed token once, such as 0,12,15")]
    Repeated(Token),
    #[error("the fixed tokens must include the blank")]
    NoBlank(FixedSet),
    #[error("the {board} board has no tile {token}: its tiles are 1 to {}", board.cells() - 1)]
    NoSuchTile { board: Board, token: Token },
    #[error("two tiles must stay free: fix at most {} tokens on the {board} board, not {found}", board.cells() - 2)]
    TooMany { board: Board, found: usize },
    #[error(
        "the cosets would be too many to number: fix at most {MOST_ON_A_WIDE_BOARD} tokens on the {board} board, not {found}"
    )]
    TooManyCosets { board: Board, found: usize },
}

/// A set of tokens. [`Numbering`](crate::Numbering) puts it in order for a puzzle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FixedSet(u64);

impl FixedSet {
    /// The top row and the left column of the fifteen puzzle, and the blank.
    pub const MACKENZIE: Self = Self::of(&[0, 1, 2, 3, 4, 5, 9, 13]);
    /// The blank and its two neighbours in the fifteen puzzle's goal.
    pub const STANNIC: Self = Self::of(&[0, 12, 15]);

    /// The set of these tokens, each less than [`MAX_WIDE_CELLS`].
    pub const fn of(tokens: &[Token]) -> Self {
        match tokens {
            [] => Self(0),
            [first, rest @ ..] => Self(Self::of(rest).0 | 1 << *first),
        }
    }

    /// The blank, then tiles in ascending order with their mirror partners, until at most eight are free. On a wide
    /// board, the blank and two tiles beside it.
    pub fn default_for(puzzle: Puzzle) -> Self {
        if puzzle.board().is_wide() {
            return Self::beside_the_blank(puzzle);
        }
        let mut set = Self::of(&[BLANK]);
        let mut tile = 1;
        while puzzle.board().cells() - set.count() > DEFAULT_FREE_TILES {
            let partner = puzzle.mirror().map_or(tile, |mirror| mirror.token(tile));
            set.0 |= Self::of(&[tile, partner]).0;
            tile += 1;
        }
        set
    }

    /// The blank, a tile in its row, and that tile's mirror partner or else a tile in its column.
    fn beside_the_blank(puzzle: Puzzle) -> Self {
        let (board, blank) = (puzzle.board(), puzzle.blank());
        let beside = |first: Direction| {
            let direction = if first.room(board, blank) > 0 { first } else { first.opposite() };
            puzzle.owner_of(direction.source(board, blank))
        };
        let in_row = beside(Direction::Right);
        Self::of(&[BLANK, in_row, puzzle.mirror().map_or(beside(Direction::Down), |mirror| mirror.token(in_row))])
    }

    pub fn contains(self, token: Token) -> bool {
        self.0 >> token & 1 == 1
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The tokens in ascending order.
    pub fn tokens(self) -> impl Iterator<Item = Token> {
        (0..(u64::BITS - self.0.leading_zeros()) as Token).filter(move |&token| self.contains(token))
    }

    pub(crate) fn check(self, board: Board) -> Result<(), FixedError> {
        if let Some(token) = self.tokens().find(|&token| usize::from(token) >= board.cells()) {
            Err(FixedError::NoSuchTile { board, token })
        } else if !self.contains(BLANK) {
            Err(FixedError::NoBlank(self))
        } else if self.count() + 2 > board.cells() {
            Err(FixedError::TooMany { board, found: self.count() })
        } else if board.is_wide() && self.count() > MOST_ON_A_WIDE_BOARD {
            Err(FixedError::TooManyCosets { board, found: self.count() })
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for FixedSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tokens().map(|token| token.to_string()).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for FixedSet {
    type Err = FixedError;

    fn from_str(text: &str) -> Result<Self, FixedError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "mackenzie" => return Ok(Self::MACKENZIE),
            "stannic" => return Ok(Self::STANNIC),
            _ => {}
        }
        let mut tokens = Vec::new();
        for word in text.split([',', ';', ' ']).filter(|word| !word.is_empty()) {
            let token = word.parse().ok().filter(|&token: &Token| usize::from(token) < MAX_WIDE_CELLS);
            let token = token.ok_or_else(|| FixedError::NotAToken(word.to_owned()))?;
            if tokens.contains(&token) {
                return Err(FixedError::Repeated(token));
            }
            tokens.push(token);
        }
        if tokens.is_empty() { Err(FixedError::NotAToken(text.to_owned())) } else { Ok(Self::of(&tokens)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_leaves_at_most_eight_tiles_free() {
        let default = |board: &str| FixedSet::default_for(Puzzle::standard(board.parse().unwrap())).to_string();
        assert_eq!(default("4x4"), "0,1,2,3,4,5,9,13");
        assert_eq!(default("4x3"), "0,1,2,3");
        assert_eq!(default("3x3"), "0");
    }

    #[test]
    fn the_default_on_a_wide_board_is_beside_the_blank_and_keeps_the_mirror() {
        assert_eq!(FixedSet::default_for(Puzzle::standard("5x5".parse().unwrap())).to_string(), "0,20,24");
        for board in Board::narrow_and_wide().filter(|board| board.is_wide()) {
            for puzzle in board.all_cells().map(|blank| Puzzle::new(board, blank.into()).unwrap()) {
                let set = FixedSet::default_for(puzzle);
                let distances = set.tokens().map(|token| board.distance(puzzle.home_of(token), puzzle.blank()));
                assert!(distances.eq([0, 1, 1]), "{puzzle}");
                assert!(puzzle.mirror().is_none_or(|mirror| set.tokens().all(|tile| set.contains(mirror.token(tile)))));
            }
        }
    }

    #[test]
    fn a_set_has_no_order_and_no_repeats() {
        assert_eq!("15, 0,12".parse(), Ok(FixedSet::STANNIC));
        assert_eq!("MacKenzie".parse(), Ok(FixedSet::MACKENZIE));
        assert_eq!("0,3,3".parse::<FixedSet>(), Err(FixedError::Repeated(3)));
        assert_eq!("0,36".parse::<FixedSet>(), Err(FixedError::NotAToken("36".into())));
    }
}
