//! Which tiles the solver's tables are for, from the smallest to the largest.

use std::sync::Arc;

use fifteen_machine::Error;
use fifteen_shared::{Cell, Metric, Puzzle, Token};

use super::additive::Additive;
use super::checker::Checker;
use super::demand::Demand;
use super::distances::Distances;
use super::graph::Graph;
use super::greatest::Greatest;
use super::guide::Guide;
use super::ladder::Rung;
use super::sum::Sum;
use super::vectors::LIST;
use super::view::canonical;

/// Tables up to this size take no time worth counting, so the ladder starts at the last rung within it.
const TRIFLING_BYTES: u64 = 3 << 20;
/// Four tiles a table is the fewest for which a node has bounds enough.
const FEWEST_TILES: usize = 4;

enum Tables {
    Additive(Vec<Additive>),
    Distances(Vec<Distances>),
}

pub(crate) struct GuideRung {
    graph: Arc<Graph>,
    tables: Tables,
}

impl Rung for GuideRung {
    type Tables = Box<dyn Guide>;

    fn demands(&self) -> Vec<Demand> {
        match &self.tables {
            Tables::Additive(tables) => tables.iter().map(Additive::demand).collect(),
            Tables::Distances(tables) => tables.iter().map(Distances::demand).collect(),
        }
    }

    fn load(&self, checker: &Checker) -> Result<Self::Tables, Error> {
        Ok(match &self.tables {
            Tables::Additive(tables) => Box::new(Sum::new(&self.graph, tables, checker)?),
            Tables::Distances(tables) => Box::new(Greatest::through_every_view(&self.graph, tables, checker)?),
        })
    }
}

impl GuideRung {
    /// The rung whose tables have at most this many tiles.
    pub fn of(graph: &Arc<Graph>, tiles: usize) -> Self {
        let puzzle = canonical(graph.puzzle);
        let tables = if graph.metric == Metric::Stm {
            Tables::Additive(
                in_bands(puzzle, tiles).chunks(tiles).map(|part| Additive { puzzle, tiles: part.to_vec() }).collect(),
            )
        } else {
            Tables::Distances(
                patterns(puzzle, tiles).iter().map(|tiles| Distances::new(puzzle, graph.metric, tiles)).collect(),
            )
        };
        Self { graph: graph.clone(), tables }
    }

    pub fn all(graph: &Arc<Graph>) -> Vec<Self> {
        let most = LIST.min(graph.board().cells() - 1);
        // An odd number of tiles leaves an additive table in a poor shape.
        let sizes = (FEWEST_TILES.min(most)..=most)
            .filter(|&tiles| graph.metric != Metric::Stm || tiles % 2 == 0 || tiles == most);
        let mut rungs: Vec<Self> = sizes.map(|tiles| Self::of(graph, tiles)).collect();
        let is_trifling = |rung: &Self| rung.demands().iter().map(|demand| demand.bytes).sum::<u64>() <= TRIFLING_BYTES;
        rungs.split_off(rungs.iter().rposition(is_trifling).unwrap_or(0))
    }
}

fn tiles_by<Key: Ord>(puzzle: Puzzle, key: impl Fn(u8, u8) -> Key) -> Vec<Token> {
    let board = puzzle.board();
    let mut homes: Vec<Cell> = board.all_cells().filter(|&cell| cell != puzzle.blank()).collect();
    homes.sort_by_key(|&cell| key(board.column_of(cell), board.row_of(cell)));
    homes.into_iter().map(|cell| puzzle.owner_of(cell)).collect()
}

/// The tiles in an order that falls into compact blocks of `size`, since near tiles are in each other's way most.
fn in_bands(puzzle: Puzzle, size: usize) -> Vec<Token> {
    tiles_by(puzzle, |column, row| (usize::from(row) / size.div_ceil(2), column, row))
}

/// The sets of tiles for the multi-tile tables.
fn patterns(puzzle: Puzzle, size: usize) -> Vec<Vec<Token>> {
    let board = puzzle.board();
    let mut along =
        tiles_by(puzzle, |column, row| if board.columns() > board.rows() { (column, row) } else { (row, column) });
    if size == along.len() {
        return vec![along];
    }
    // An oblong board has only two views of a table, and makes up with a table of its other end.
    if board != board.transposed() {
        return vec![along[..size].to_vec(), along[along.len() - size..].to_vec()];
    }
    // Whole rows are their own reflection, which would waste half of a square board's four views.
    if size.is_multiple_of(board.columns().into()) {
        along.remove(size - 1);
    }
    vec![along[..size].to_vec()]
}
