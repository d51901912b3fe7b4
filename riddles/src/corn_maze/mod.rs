//! One list of moves for every maze: built and checked on small grids, and bounded on the riddle's own.

mod check;
mod maze;

use num_bigint::BigUint;
use num_traits::ToPrimitive;

use self::check::check;
use self::maze::Grid;
use crate::{Claim, Exhibit, Figure, Solution};

const STATEMENT: &str = "You are somewhere in a 10x10 maze whose walls and end cell you do not know, and a move into \
    a wall is ignored. Is there one fixed list of moves N, S, E and W that steps on the end cell of every solvable \
    maze, from every start?";

const RIDDLE_GRID: Grid = Grid { columns: 10, rows: 10 };
const SMALLEST_GRID: Grid = Grid { columns: 2, rows: 2 };
const SMALL_GRIDS: [Grid; 3] = [SMALLEST_GRID, Grid { columns: 3, rows: 2 }, Grid { columns: 3, rows: 3 }];

/// The longest that a built list can be: each case adds at most one path, which visits no cell twice.
struct Bound {
    starts_and_ends: usize,
    longest_path: usize,
    gaps: usize,
}

impl Bound {
    fn of(grid: Grid) -> Self {
        let cells = grid.cells();
        Self { starts_and_ends: cells * (cells - 1), longest_path: cells - 1, gaps: grid.gaps().len() }
    }

    fn moves(&self) -> BigUint {
        BigUint::from(self.starts_and_ends * self.longest_path) << self.gaps
    }
}

pub fn solve() -> Solution {
    let built = SMALL_GRIDS.map(|grid| {
        let list = grid.build_list();
        (grid, list.len(), check(grid, &list))
    });
    let shortest = SMALLEST_GRID.shortest_list();
    let bound = Bound::of(RIDDLE_GRID);
    let formula = format!("{} × {} × 2^{}", bound.starts_and_ends, bound.longest_path, bound.gaps);
    let rounded = bound.moves().to_f64().unwrap_or(f64::INFINITY);
    Solution {
        statement: STATEMENT,
        answer: format!("Yes, with at most {formula} moves, about {rounded:.3e}"),
        evidence: vec![
            Exhibit {
                name: "built",
                caption: "Take each (walls, start, end) in turn, run the list so far, and append a path to the end",
                columns: &["grid", "moves", "cases", "solved"],
                rows: Vec::from(built.each_ref().map(|(grid, moves, tally)| {
                    let counts = [*moves, tally.cases, tally.solved].map(Figure::count);
                    [Figure::text(grid)].into_iter().chain(counts).collect()
                })),
            },
            Exhibit {
                name: "bound",
                caption: "Starts and ends × the longest path × choices of walls",
                columns: &["grid", "formula", "moves"],
                rows: vec![vec![Figure::text(RIDDLE_GRID), Figure::Text(formula), Figure::text(bound.moves())]],
            },
            Exhibit {
                name: "shortest",
                caption: "The first list that works, trying every list of each length in turn",
                columns: &["grid", "moves", "list"],
                rows: vec![vec![
                    Figure::text(SMALLEST_GRID),
                    Figure::count(shortest.len()),
                    Figure::Text(shortest.iter().map(|step| step.letter()).collect()),
                ]],
            },
        ],
        claims: vec![
            Claim {
                name: "built_lists_solve",
                statement: "A separate check finds that each built list solves every case of its grid.",
                holds: built.iter().all(|(_, _, tally)| tally.is_complete()),
            },
            Claim {
                name: "within_bound",
                statement: "Each built list is within the bound for its grid.",
                holds: built.iter().all(|&(grid, moves, _)| BigUint::from(moves) <= Bound::of(grid).moves()),
            },
            Claim {
                name: "shortest_solves",
                statement: "The shortest list passes the same check.",
                holds: check(SMALLEST_GRID, &shortest).is_complete(),
            },
        ],
    }
}

#[cfg(test)]
mod tests {
    use super::check::Tally;
    use super::*;

    #[test]
    fn built_lists_solve_every_case() {
        let tallies = SMALL_GRIDS.map(|grid| check(grid, &grid.build_list()));
        assert_eq!(tallies, [100, 1_842, 138_172].map(|cases| Tally { cases, solved: cases }));
    }

    #[test]
    fn the_check_notices_a_missing_move() {
        for grid in SMALL_GRIDS {
            let mut list = grid.build_list();
            list.pop();
            assert!(!check(grid, &list).is_complete(), "{grid}");
        }
        assert_eq!(check(SMALLEST_GRID, &[]), Tally { cases: 100, solved: 0 });
    }

    #[test]
    fn the_shortest_list_for_2x2_has_eleven_moves() {
        let list = SMALLEST_GRID.shortest_list();
        assert_eq!(list.len(), 11);
        assert!(check(SMALLEST_GRID, &list).is_complete());
    }

    #[test]
    fn the_bound_for_10x10_is_exact() {
        assert_eq!(Bound::of(RIDDLE_GRID).moves(), BigUint::from(9_900_u32 * 99) * BigUint::from(2_u32).pow(180));
        let solution = solve();
        assert_eq!(solution.answer, "Yes, with at most 9900 × 99 × 2^180 moves, about 1.502e60");
        assert!(solution.failed_claims().is_empty());
    }
}
