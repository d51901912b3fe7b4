//! Norskog and Davidson's route to the MTM antipodes, as `docs/internals/solve.md` gives it.

mod common;

use std::collections::BTreeSet;
use std::fs;

use common::Sandbox;

/// The MTM length and the positions that `solve --longest` finds among the HMM positions that `options` list.
fn longest(sandbox: &Sandbox, board: &str, options: &str) -> (usize, BTreeSet<String>) {
    sandbox.run(&format!("count --board {board} --metric hmm --antipodes deepest.txt {options}")).succeeded();
    let solved = sandbox.run("solve --file deepest.txt --longest --format tsv").succeeded();
    let rows: Vec<Vec<&str>> = solved.data()[1..].iter().map(|row| row.split('\t').collect()).collect();
    (rows[0][1].parse().unwrap(), rows.iter().map(|row| row[0].to_owned()).collect())
}

/// The last depth of a complete count, which follows the header and depth 0.
fn diameter(sandbox: &Sandbox, options: &str) -> usize {
    sandbox.run(&format!("count {options} --format tsv")).succeeded().data().len() - 2
}

#[test]
fn the_deepest_hmm_positions_hold_the_mtm_antipodes() {
    for (board, needs_the_depth_before) in [("3x3", false), ("4x3", false), ("5x2", false), ("2x4", true)] {
        let sandbox = Sandbox::new();
        let n = diameter(&sandbox, &format!("--board {board} --metric hmm"));
        let mut found = longest(&sandbox, board, "");
        assert_eq!(found.0 < 2 * n, needs_the_depth_before, "{board}");
        if needs_the_depth_before {
            found = longest(&sandbox, board, &format!("--from-depth {}", n - 1));
        }

        let direct = diameter(&sandbox, &format!("--board {board} --antipodes direct.txt"));
        let antipodes = fs::read_to_string(sandbox.path("direct.txt")).unwrap();
        assert_eq!(found, (direct, antipodes.lines().map(String::from).collect()), "{board}");
    }
}
