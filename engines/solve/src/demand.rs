//! What a table is called, and what it costs.

use fifteen_shared::{Metric, Puzzle, Token};

/// The version of the tables' layouts.
const TABLE_VERSION: u32 = 1;

pub(crate) fn table_name(kind: &str, puzzle: Puzzle, metric: Metric, tiles: &[Token]) -> String {
    let tiles: String = tiles.iter().map(|tile| format!("{tile:x}")).collect();
    format!("solve{TABLE_VERSION}-{kind}-{}-blank{}-{metric}-{tiles}", puzzle.board(), puzzle.blank())
}

/// What one table asks for.
pub(crate) struct Demand {
    pub name: String,
    pub bytes: u64,
    /// Further memory, while it is built.
    pub scratch_bytes: u64,
    /// The time to build it, in generated nodes.
    pub effort: u64,
    /// Damage to such a table could send a search out of bounds, so it is hashed before its use too.
    pub holds_offsets: bool,
}
