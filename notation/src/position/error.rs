//! Why some text is not a position, a pattern or a list of moves.

use fifteen_shared::{BLANK, Board, BoardError, Position, PositionError, Puzzle, Token};

use super::file::LONGEST_LINE;

/// The most characters of a user's word that a message repeats.
const LONGEST_QUOTE: usize = 24;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotationError {
    #[error("there is no position here: write one such as \"1 2 3/4 5 6/7 0 8\"")]
    Empty,
    #[error("{} is not a tile: write tiles as numbers, and the blank as 0, x, _ or -", quoted(.0))]
    NotATile(String),
    #[error("the {board} board has no tile {number}: its tiles are 1 to {}", board.cells() - 1)]
    NoSuchTile { board: Board, number: u32 },
    #[error("row {row} has {found} cells where the others have {columns}{}", absence(*missing))]
    Ragged { row: usize, found: usize, columns: usize, missing: Option<Token> },
    #[error("a {board} position has {} cells, not {found}{}", board.cells(), absence(*missing))]
    WrongLength { board: Board, found: usize, missing: Option<Token> },
    #[error("a list of {found} cells {}{}", fitting(*found), if_square(*missing))]
    UnknownBoard { found: usize, missing: Option<Token> },
    #[error("the rows make a {found} board, not {expected}")]
    OtherBoard { found: Board, expected: Board },
    #[error("a position has no free tiles: for a pattern with *, use `fifteen coset`")]
    FreeTile,
    #[error("{} is repeated: write each fixed token once, and * for every other cell", name(*.0))]
    Repeated(Token),
    #[error("a pattern must show the blank: write it as 0, as in \"1 2 3/* * */* * 0\"")]
    PatternWithoutBlank,
    #[error("a pattern leaves at least two tiles free, written *, not {0}: for one position, use `fifteen solve`")]
    TooFewFree(usize),
    #[error(
        "the position is unsolvable: its parity differs from that of the goal, {goal}, as if two tiles had been \
         exchanged, and no move changes that{}",
        other.map_or("", if_other_goal)
    )]
    Unsolvable { goal: Position, other: Option<Puzzle> },
    #[error("no header line names a column {}: give the name as the file's header has it", quoted(.0))]
    NoSuchColumn(String),
    #[error("{} is not a move: write U, D, L or R and the number of tiles, such as R3", quoted(.0))]
    NotAMove(String),
    #[error("moves need a board to start from")]
    MovesWithoutBoard,
    #[error("move {number} of the scramble, {slide}, goes off the board")]
    NoRoom { number: usize, slide: String },
    #[error("either the first number or the last is no tile, so this is {0} or {1}: take out the one that is not")]
    EitherEnd(Position, Position),
    #[error(
        "the tiles are not in the columns where the other lines have them: look for a slip, or label the serial number, as in `7:`"
    )]
    Shifted,
    #[error("{} is no goal: write blank-last, blank-first, snail or a position", quoted(.0))]
    NotAGoal(String),
    #[error("the goal {goal} is not of the {board} board")]
    GoalOfOtherBoard { goal: fifteen_shared::WidePosition, board: Board },
    #[error("cannot read the goal on line {line}: {cause}")]
    BadGoal { line: usize, cause: Box<Self> },
    #[error("line {line} gives the goal {goal}, and another was given before: a file can have only one")]
    SecondGoal { line: usize, goal: Position },
    #[error(
        "from line {0} there is one number a line, which may be the tile on each cell or the cell of each tile: write \
         each position as rows of tiles"
    )]
    OneNumberALine(usize),
    #[error("line {0} is longer than {LONGEST_LINE} bytes: write one position a line")]
    LongLine(usize),
    #[error(
        "cannot tell whether line {0} is about a goal or a position to solve: label the goal `Goal:` and each position \
         `Position:`, or put # before what is neither"
    )]
    MaybeGoal(usize),
    #[error("cannot tell what {} is for: write one position a line, or put # before what is no position", quoted(.0))]
    NoRole(String),
    #[error(
        "these moves may be a solution of the position above, or a scramble: label them `Solution:` or `Scramble:`"
    )]
    MaybeSolution,
    #[error("line {0} does not fit the header: give it as many cells, and put quotes around a cell with commas")]
    Misfit(usize),
    #[error("{0}")]
    Unreadable(String),
    #[error(transparent)]
    Board(#[from] BoardError),
    #[error(transparent)]
    Position(#[from] PositionError),
}

impl NotationError {
    /// Whether the fault may go once it is known where a file's other lines have their cells.
    pub(super) fn is_unsettled(&self) -> bool {
        matches!(self, Self::EitherEnd(..) | Self::UnknownBoard { .. } | Self::WrongLength { .. } | Self::Board(_))
    }

    /// Whether the cells fit a board, so that the fault is in what they hold.
    pub(super) fn is_wrong_tile(&self) -> bool {
        matches!(self, Self::NoSuchTile { .. } | Self::Position(_))
    }
}

impl From<std::io::Error> for NotationError {
    fn from(cause: std::io::Error) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(LONGEST_QUOTE).collect::<String>())
}

fn name(token: Token) -> String {
    if token == BLANK { "the blank".to_owned() } else { format!("tile {token}") }
}

fn absence(missing: Option<Token>) -> String {
    missing.map_or_else(String::new, |token| format!("; {} is missing", name(token)))
}

fn if_square(missing: Option<Token>) -> String {
    missing.map_or_else(String::new, |token| format!("; if the board is square, {} is missing", name(token)))
}

fn if_other_goal(puzzle: Puzzle) -> &'static str {
    match puzzle.blank() {
        0 => "; if the goal has the blank first, as in Korf's instances, it is solvable",
        _ => "; if the goal has the blank last, it is solvable",
    }
}

fn fitting(cells: usize) -> String {
    let boards: Vec<String> = Board::all().filter(|board| board.cells() == cells).map(String::from).collect();
    if boards.is_empty() { "fits no board".to_owned() } else { format!("fits {}", boards.join(" or ")) }
}
