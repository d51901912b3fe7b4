//! Ways to read one table for several sets of tiles, through the board's symmetries.

use fifteen_shared::{Board, Cell, MAX_CELLS, Position, Puzzle, Token};

use super::graph::Graph;
use super::vectors::{Bytes, NOTHING};

/// A reflection or a rotation of the board.
#[derive(Debug, Clone, Copy)]
struct Symmetry {
    board: Board,
    flips_columns: bool,
    flips_rows: bool,
    transposes: bool,
}

impl Symmetry {
    /// The identity comes first.
    fn all(board: Board) -> impl Iterator<Item = Self> {
        let all = (0..8).map(move |bits| Self {
            board,
            transposes: bits & 1 != 0,
            flips_columns: bits & 2 != 0,
            flips_rows: bits & 4 != 0,
        });
        all.filter(move |symmetry| !symmetry.transposes || board == board.transposed())
    }

    fn image(self, cell: Cell) -> Cell {
        let board = self.board;
        let flipped = |flips: bool, at: u8, side: u8| if flips { side - 1 - at } else { at };
        let column = flipped(self.flips_columns, board.column_of(cell), board.columns());
        let row = flipped(self.flips_rows, board.row_of(cell), board.rows());
        if self.transposes { board.cell_at(row, column) } else { board.cell_at(column, row) }
    }
}

/// The puzzle whose tables serve `puzzle`, so that all the corners share one set, and so on.
pub(super) fn canonical(puzzle: Puzzle) -> Puzzle {
    let homes = Symmetry::all(puzzle.board()).map(|symmetry| symmetry.image(puzzle.blank()));
    homes.max().and_then(|home| Puzzle::new(puzzle.board(), home.into()).ok()).unwrap_or(puzzle)
}

/// A symmetry, with the renaming of tiles under which it takes some goal to a table's goal.
#[derive(Debug, Clone, Copy)]
pub(super) struct View {
    symmetry: Symmetry,
    /// The tile that stands for each of the table's tiles.
    tiles: [Token; MAX_CELLS],
}

impl View {
    /// Every view of `goal` as the goal of `table`.
    pub fn all(goal: Position, table: Puzzle) -> impl Iterator<Item = Self> {
        let board = goal.board();
        Symmetry::all(board).filter(move |symmetry| symmetry.image(goal.blank()) == table.blank()).map(
            move |symmetry| {
                let mut tiles = [0; MAX_CELLS];
                for cell in board.all_cells() {
                    tiles[usize::from(table.owner_of(symmetry.image(cell)))] = goal.token_on(cell);
                }
                Self { symmetry, tiles }
            },
        )
    }

    /// The bytes of a state that stand for these of the table's tiles, as the indices of a shuffle.
    pub fn bytes(&self, graph: &Graph, table_tiles: &[Token]) -> Bytes {
        let byte = |&tile: &Token| graph.byte_of(self.tiles[usize::from(tile)]);
        std::array::from_fn(|at| table_tiles.get(at).map_or(NOTHING, byte))
    }

    /// The cell that each place at a station is seen on.
    pub fn cells(&self, graph: &Graph, station: usize) -> Bytes {
        let blank = graph.stations[station].blanks[0];
        let mut cells: Vec<Cell> = graph.board().all_cells().filter(|&cell| cell != blank).collect();
        cells.sort_by_key(|&cell| graph.place(station, blank, cell));
        std::array::from_fn(|place| self.symmetry.image(cells.get(place).copied().unwrap_or(blank)))
    }

    /// The station that a station is seen as, and the place that each of its places is seen as.
    pub fn places(&self, graph: &Graph, station: usize) -> (usize, Bytes) {
        let blank = self.symmetry.image(graph.stations[station].blanks[0]);
        let seen = graph.station_of(blank, graph.stations[station].is_column != self.symmetry.transposes);
        (seen, self.cells(graph, station).map(|cell| graph.place(seen, blank, cell)))
    }
}
