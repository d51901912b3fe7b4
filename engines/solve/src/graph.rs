//! The graph that the solver walks, the same in shape for every metric.
//!
//! In STM a state is a position. In MTM and HMM it is a *class*: the positions that differ by slides along the
//! blank's row, or those that differ by slides along its column. A solution passes through one class for each move,
//! rows and columns in turn.
//!
//! A state's *station* is where its blank may be: a cell, a row or a column. A tile's *place* is its index among
//! the tiles in reading order, or down the columns if the station is a column. Slides within a class change no
//! place, and a step to the next station is a fixed permutation of places.

use std::ops::BitOr;

use fifteen_machine::kernel::Plain;
use fifteen_shared::{Board, Cell, Direction, MAX_CELLS, Metric, Move, Position, Puzzle, Token};

use super::vectors::{Bytes, Simd, each, halves};

/// More steps than any position needs, and few enough that a bound fits a byte.
pub(crate) const MOST_STEPS: u8 = 250;

/// No tile has this place, or this byte of a state.
const SPARE: u8 = MAX_CELLS as u8 - 1;

/// Each tile's place, a byte each, and then the station in every byte that is left.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, bytemuck::Zeroable)]
pub(crate) struct State(pub Bytes);

impl State {
    #[inline(always)]
    pub fn station(self) -> usize {
        usize::from(self.0[usize::from(SPARE)]) % MAX_CELLS
    }

    /// The state in one word, with bytes `i` and `i + 8` as the nibbles of byte `i`.
    #[inline(always)]
    pub fn packed(self) -> u64 {
        let [low, high] = halves(self.0);
        low | high << 4
    }
}

/// The new place for each old one, and in the spare byte the new station.
#[derive(Clone, Copy)]
pub(crate) struct Step(pub Bytes);

impl Step {
    pub fn to(&self) -> usize {
        self.0[usize::from(SPARE)].into()
    }
}

pub(crate) struct Station {
    pub is_column: bool,
    /// The cells that the blank may be on.
    pub blanks: Vec<Cell>,
    pub steps: Vec<Step>,
}

pub(crate) struct Graph {
    pub puzzle: Puzzle,
    pub metric: Metric,
    pub stations: Vec<Station>,
    /// The tiles in the order of their bytes.
    pub tiles: Vec<Token>,
    /// `SPARE` in each byte that holds no tile.
    pub spare_bytes: Bytes,
    onward: Vec<(Vec<Step>, usize)>,
}

impl Graph {
    pub fn new(puzzle: Puzzle, metric: Metric) -> Self {
        Self::with_tiles(puzzle, metric, puzzle.board().all_cells().skip(1).collect())
    }

    /// The graph whose states hold the tiles in this order.
    pub fn with_tiles(puzzle: Puzzle, metric: Metric, tiles: Vec<Token>) -> Self {
        let board = puzzle.board();
        let station = |is_column, blanks| Station { is_column, blanks, steps: Vec::new() };
        let stations = if metric == Metric::Stm {
            board.all_cells().map(|cell| station(false, vec![cell])).collect()
        } else {
            let row = |row| station(false, board.all_cells().filter(|&cell| board.row_of(cell) == row).collect());
            let column = |at| station(true, board.all_cells().filter(|&cell| board.column_of(cell) == at).collect());
            (0..board.rows()).map(row).chain((0..board.columns()).map(column)).collect()
        };
        let spare_bytes = std::array::from_fn(|byte| if byte < tiles.len() { 0 } else { SPARE });
        let mut graph = Self { puzzle, metric, stations, tiles, spare_bytes, onward: Vec::new() };
        let count = graph.stations.len();
        for from in 0..count {
            graph.stations[from].steps = (0..count).filter_map(|to| graph.step(from, to)).collect();
        }
        let usual = graph.most_steps() - 1;
        for (station, back) in graph.stations.iter().flat_map(|station| (0..MAX_CELLS).map(move |back| (station, back)))
        {
            let mut steps: Vec<Step> = station.steps.iter().copied().filter(|step| step.to() != back).collect();
            let real = steps.len();
            steps.resize(real.max(usual), station.steps[0]);
            graph.onward.push((steps, real));
        }
        graph
    }

    fn step(&self, from: usize, to: usize) -> Option<Step> {
        let (before, after) = self.blanks_around_step(from, to)?;
        let mut places = [to as u8; MAX_CELLS];
        for cell in self.board().all_cells().filter(|&cell| cell != before) {
            let moved_to = if cell == after { before } else { cell };
            places[usize::from(self.place(from, before, cell))] = self.place(to, after, moved_to);
        }
        Some(Step(places))
    }

    /// The most steps from any station.
    pub fn most_steps(&self) -> usize {
        self.stations.iter().map(|station| station.steps.len()).max().unwrap_or(1)
    }

    /// The steps that do not go straight back, and their number. Others pad them, so that loops are all as long.
    #[inline(always)]
    pub fn onward(&self, station: u8, came_from: u8) -> (&[Step], usize) {
        let (steps, real) = &self.onward[usize::from(station) * MAX_CELLS + usize::from(came_from)];
        (steps, *real)
    }

    #[inline(always)]
    pub fn after(&self, simd: impl Simd, state: State, step: &Step) -> State {
        State(simd.shuffle(step.0, each(state.0, self.spare_bytes, u8::bitor)))
    }

    /// The states that are one step away. This is not for hot loops.
    pub fn neighbours(&self, state: State) -> impl Iterator<Item = State> {
        self.stations[state.station()].steps.iter().map(move |step| self.after(Plain, state, step))
    }

    /// Where the blank is just before and just after a step, if there is one. A row and a column meet in one cell.
    fn blanks_around_step(&self, from: usize, to: usize) -> Option<(Cell, Cell)> {
        let (here, there) = (&self.stations[from].blanks, &self.stations[to].blanks);
        if self.metric == Metric::Stm {
            (self.board().distance(here[0], there[0]) == 1).then_some((here[0], there[0]))
        } else {
            here.iter().find(|cell| from != to && there.contains(cell)).map(|&cell| (cell, cell))
        }
    }

    pub fn board(&self) -> Board {
        self.puzzle.board()
    }

    /// The place of the tile on `cell`, while the blank is on `blank`.
    #[inline]
    pub fn place(&self, station: usize, blank: Cell, cell: Cell) -> u8 {
        let board = self.board();
        let is_column = self.stations[station].is_column;
        let order = |cell| if is_column { board.column_of(cell) * board.rows() + board.row_of(cell) } else { cell };
        order(cell) - u8::from(order(cell) > order(blank))
    }

    /// The station of a blank on `cell`: in STM that cell's, or else its column's or its row's.
    pub fn station_of(&self, cell: Cell, is_column: bool) -> usize {
        let board = self.board();
        usize::from(match self.metric {
            Metric::Stm => cell,
            _ if is_column => board.rows() + board.column_of(cell),
            _ => board.row_of(cell),
        })
    }

    /// The byte of a state that holds a tile's place.
    pub fn byte_of(&self, tile: Token) -> u8 {
        self.tiles.iter().take_while(|&&other| other != tile).count() as u8
    }

    /// The state with each token on the given cell.
    pub fn state(&self, cells: &[Cell; MAX_CELLS], is_column: bool) -> State {
        let station = self.station_of(cells[0], is_column);
        let place = |&tile: &Token| self.place(station, cells[0], cells[usize::from(tile)]);
        State(std::array::from_fn(|byte| self.tiles.get(byte).map_or(station as u8, place)))
    }

    /// The states that a solution can start from. In HMM it starts with a free move, perhaps of no tiles.
    pub fn starts(&self, cells: &[Cell; MAX_CELLS]) -> Vec<State> {
        let axes: &[bool] = match self.metric {
            Metric::Stm => &[false],
            Metric::Mtm => &[false, true],
            Metric::Hmm => &[true],
        };
        axes.iter().map(|&is_column| self.state(cells, is_column)).collect()
    }

    /// The states that hold the goal.
    pub fn goals(&self) -> Vec<State> {
        let mut goals = [false, true].map(|is_column| self.state(&self.puzzle.goal().cells(), is_column)).to_vec();
        goals.dedup();
        goals
    }

    /// The fewest steps, no fewer than `least`, that parity allows a solution with the blank on this cell.
    pub fn possible_steps(&self, blank: Cell, least: u8) -> u8 {
        match self.metric {
            Metric::Stm => least + (least ^ self.board().distance(blank, self.puzzle.blank())) % 2,
            Metric::Mtm => least,
            Metric::Hmm => least.next_multiple_of(2),
        }
    }

    /// The moves of a path through these stations, from a blank on `start` to its home.
    pub fn moves(&self, start: &Position, path: &[usize]) -> Vec<Move> {
        let turns = path.windows(2).filter_map(|pair| self.blanks_around_step(pair[0], pair[1]));
        let mut moves: Vec<Move> = Vec::new();
        let mut blank = start.blank();
        for next in turns.map(|(_, after)| after).chain([self.puzzle.blank()]) {
            let direction = match (self.board().row_of(next) == self.board().row_of(blank), next > blank) {
                (true, true) => Direction::Left,
                (true, false) => Direction::Right,
                (false, true) => Direction::Up,
                (false, false) => Direction::Down,
            };
            match (self.board().distance(blank, next), moves.last_mut()) {
                (0, _) => {}
                (tiles, Some(last)) if last.direction == direction => last.tiles += tiles,
                (tiles, _) => moves.push(Move { direction, tiles }),
            }
            blank = next;
        }
        moves
    }
}
