//! A symmetry that halves a single-tile count.
//!
//! The positions within d moves that have the blank on one colour of the chessboard follow from those within d - 1 that
//! have it on the other. So a count is two searches that never meet. If flipping the board exchanges the colours and keeps
//! the pattern, but for the tiles' names, then each search is the image of the other, and one of them is enough.

use fifteen_shared::{ANY_TILE, BLANK, Cell, Picture, Token, WALL};

/// The image of each cell.
#[derive(Debug, Clone)]
pub struct Flip(Vec<Cell>);

/// The colour of a cell, which is 0 or 1.
pub fn colour_of(picture: &Picture, cell: Cell) -> u32 {
    u32::from(picture.board().distance(0, cell)) % 2
}

fn is_tile(token: Token) -> bool {
    ![ANY_TILE, BLANK, WALL].contains(&token)
}

impl Flip {
    pub fn of(picture: &Picture) -> Option<Self> {
        let board = picture.board();
        let flip = |(across, down): (bool, bool)| {
            let image = |cell| {
                let (column, row) = (board.column_of(cell), board.row_of(cell));
                let column = if across { board.columns() - 1 - column } else { column };
                board.cell_at(column, if down { board.rows() - 1 - row } else { row })
            };
            Self(board.all_cells().map(image).collect())
        };
        // The files of a cell that no move leaves would have no reader, and so would never be checked or freed.
        let has_move = |cell| picture.open_cells().any(|other| board.distance(cell, other) == 1);
        let flips = [(true, false), (false, true), (true, true)].into_iter().map(flip);
        flips.filter(|_| picture.open_cells().all(has_move)).find(|flip| flip.suits(picture))
    }

    fn suits(&self, picture: &Picture) -> bool {
        let is_alike = |(&token, &image): (&Token, &Cell)| {
            token == picture.token_on(image) || is_tile(token) && is_tile(picture.token_on(image))
        };
        colour_of(picture, self.0[0]) == 1 && picture.tokens().iter().zip(&self.0).all(is_alike)
    }

    /// The position that is as far from a goal as this one, with the blank on the other colour.
    pub fn image(&self, picture: &Picture, tokens: &[Token]) -> Vec<Token> {
        let renamed = |token: Token| {
            let home = picture.tokens().iter().position(|&own| is_tile(own) && own == token);
            home.map_or(token, |home| picture.token_on(self.0[home]))
        };
        self.0.iter().map(|&cell| renamed(tokens[usize::from(cell)])).collect()
    }
}
