use std::collections::HashMap;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Kernel, Resources};
use fifteen_shared::{Board, Metric, Move, Position, Puzzle};

use crate::checker::{self, Checker};
use crate::graph::Graph;
use crate::guide::Guide;
use crate::ladder::Ladder;
use crate::rungs::GuideRung;
use crate::solver::Solver;
use crate::{distances, greatest};

pub(crate) fn resources() -> Resources {
    Resources { threads: 2, ..Resources::in_memory(1 << 30) }
}

pub(crate) fn puzzle(board: &str, blank: u32) -> Puzzle {
    Puzzle::new(board.parse().unwrap(), blank).unwrap()
}

/// A solver that has only the tables of this many tiles.
fn solver_with(puzzle: Puzzle, metric: Metric, tiles: usize, kernel: Kernel) -> Solver {
    let checker = Checker::new(&Resources { kernel, ..resources() });
    let graph = Arc::new(Graph::new(puzzle, metric));
    Solver { ladder: Ladder::new(vec![GuideRung::of(&graph, tiles)], &checker, 1.0).unwrap(), graph, checker }
}

fn lengths(solver: &mut Solver, positions: &[Position]) -> Vec<u32> {
    let (metric, mut lengths) = (solver.graph.metric, Vec::new());
    let mut expected = positions.iter();
    let note = |position: &Position, moves: &[Move]| {
        assert_eq!(Some(position), expected.next(), "answers come in order");
        lengths.push(moves.iter().map(|&slide| metric.cost(slide)).sum());
        Ok::<(), Error>(())
    };
    let ended = AtomicUsize::new(0);
    solver.solve(positions, || _ = ended.fetch_add(1, Relaxed), note).unwrap();
    assert_eq!(ended.into_inner(), positions.len(), "each search counts once, even if it is repeated");
    lengths
}

/// A few seeded positions from each level of the plain search, until a level is larger than `widest`.
fn samples(puzzle: Puzzle, metric: Metric, widest: usize) -> (Vec<Position>, Vec<u32>) {
    let mut random = fastrand::Rng::with_seed(puzzle.blank().into());
    let mut samples = Vec::new();
    for (level, depth) in fifteen_cosets::levels(puzzle, metric).zip(0..) {
        samples.extend(random.choose_multiple(&level, 4).into_iter().map(|&position| (position, depth)));
        if level.len() > widest {
            break;
        }
    }
    samples.into_iter().unzip()
}

fn compare_near_the_goal(puzzle: Puzzle, metric: Metric) {
    let (positions, depths) = samples(puzzle, metric, 500);
    for kernel in Kernel::available() {
        let mut solver = solver_with(puzzle, metric, 4.min(puzzle.board().cells() - 1), kernel);
        assert_eq!(lengths(&mut solver, &positions), depths, "{puzzle}, {metric}, {kernel}");
    }
}

#[test]
fn agrees_with_the_plain_search_on_every_board_in_every_metric() {
    let mut random = fastrand::Rng::with_seed(15);
    for board in Board::all() {
        for metric in Metric::ALL {
            compare_near_the_goal(Puzzle::new(board, random.u32(..board.cells() as u32)).unwrap(), metric);
        }
    }
}

#[test]
fn agrees_with_the_plain_search_from_every_blank_of_the_fifteen_puzzle() {
    for (blank, metric) in (0..16).zip(Metric::ALL.into_iter().cycle()) {
        compare_near_the_goal(Puzzle::new(Board::FIFTEEN, blank).unwrap(), metric);
    }
}

#[test]
fn every_kernel_and_size_of_table_gives_the_same_lengths_at_every_depth() {
    for metric in Metric::ALL {
        for puzzle in [puzzle("3x3", 8), puzzle("3x3", 4), puzzle("3x3", 3), puzzle("2x4", 0)] {
            let (positions, depths) = samples(puzzle, metric, usize::MAX);
            for (tiles, kernel) in
                (4..puzzle.board().cells()).flat_map(|tiles| Kernel::available().map(move |kernel| (tiles, kernel)))
            {
                let found = lengths(&mut solver_with(puzzle, metric, tiles, kernel), &positions);
                assert_eq!(found, depths, "{puzzle}, {metric}, {tiles} tiles, {kernel}");
            }
        }
    }
}

#[test]
fn a_table_of_distances_holds_the_least_depth_of_each_pattern() {
    let (puzzle, tiles) = (puzzle("4x2", 6), [7, 1, 4, 2, 5]);
    for (metric, kernel) in Kernel::available().flat_map(|kernel| [(Metric::Stm, kernel), (Metric::Mtm, kernel)]) {
        let graph = Graph::new(puzzle, metric);
        let table = distances::Distances::new(puzzle, metric, &tiles);
        let guide =
            greatest::Greatest::directly(&graph, &table, &Checker::new(&Resources { kernel, ..resources() })).unwrap();
        let mut least = HashMap::new();
        for (level, depth) in fifteen_cosets::levels(puzzle, metric).zip(0..) {
            for state in level.iter().flat_map(|position| graph.starts(&position.cells())) {
                let pattern = (state.station(), tiles.map(|tile| state.0[usize::from(graph.byte_of(tile))]));
                assert_eq!(guide.estimate(guide.bounds(state, 0)), *least.entry(pattern).or_insert(depth), "{metric}");
            }
        }
    }
}

#[test]
fn climbs_to_larger_tables_only_for_hard_work() {
    let folder = tempfile::tempdir().unwrap();
    let resources = Resources { cache: Cache::at(folder.path()), ..resources() };
    let read = |text| fifteen_notation::position::read_position(text, None).unwrap();
    let mut solver = Solver::new(Puzzle::standard(Board::FIFTEEN), Metric::Stm, &resources).unwrap();
    let largest = || resources.cache.list().unwrap().iter().map(|table| table.bytes).max().unwrap();
    assert_eq!(lengths(&mut solver, &[read("1 2 3 4/5 6 7 8/9 10 11 12/0 13 14 15")]), [3]);
    assert!(largest() < 1 << 20);
    // Korf's 88th instance.
    assert_eq!(lengths(&mut solver, &[read("12 10 6 0/9 8 13 15/11 7 3 2/5 4 14 1")]), [65]);
    assert!((1 << 20..1 << 23).contains(&largest()));
}

#[test]
fn progress_counts_the_searches_whose_answers_wait_their_turn() {
    let puzzle = puzzle("3x3", 8);
    let (mut positions, _) = samples(puzzle, Metric::Stm, usize::MAX);
    positions.reverse();
    let (ended, mut seen) = (AtomicUsize::new(0), Vec::new());
    let note = |_: &Position, _: &[Move]| {
        seen.push(ended.load(Relaxed));
        Ok::<(), Error>(())
    };
    let mut solver = solver_with(puzzle, Metric::Stm, 4, Kernel::best());
    solver.solve(&positions, || _ = ended.fetch_add(1, Relaxed), note).unwrap();
    assert_eq!(seen[0], positions.len());
}

#[test]
fn refuses_an_unsolvable_position_and_too_little_memory() {
    let puzzle = puzzle("3x3", 8);
    let exchanged = Position::new(puzzle.board(), &[2, 1, 3, 4, 5, 6, 7, 8, 0]).unwrap();
    let refusal =
        solver_with(puzzle, Metric::Mtm, 4, Kernel::best()).solve(&[exchanged], || {}, |_, _| Ok::<(), Error>(()));
    assert!(matches!(refusal, Err(Error::Unsolvable { .. })));

    let with_memory = |memory| Solver::new(puzzle, Metric::Mtm, &Resources { memory, ..resources() });
    let Err(Error::TooLittleMemory { needed, .. }) = with_memory(1 << 20) else { panic!("not refused") };
    assert!(with_memory(needed.0).is_ok(), "{needed}");
}

/// Fills the second half of each cached table with one byte, in place.
pub(crate) fn damage(cache: &Cache, byte: u8) {
    for table in cache.list().unwrap() {
        let file = std::fs::File::options().write(true).open(cache.folder().unwrap().join(table.name + ".table"));
        let half = (table.bytes - 4096) / 2;
        file.unwrap().write_all_at(&vec![byte; half as usize], table.bytes - half).unwrap();
    }
}

/// Bounds that are too high give long solutions or none, and those that are too low give an endless search.
#[test]
fn no_answer_rests_on_a_table_that_was_damaged_before_or_after_it_was_loaded() {
    let (puzzle, folder) = (puzzle("3x3", 8), tempfile::tempdir().unwrap());
    let resources = Resources { cache: Cache::at(folder.path()), ..resources() };
    for metric in [Metric::Stm, Metric::Mtm] {
        let (positions, depths) = samples(puzzle, metric, usize::MAX);
        let mut solver = Solver::new(puzzle, metric, &resources).unwrap();
        assert_eq!(lengths(&mut solver, &positions), depths);
        for byte in [0, 12, 40, 255] {
            damage(&resources.cache, byte);
            assert_eq!(lengths(&mut solver, &positions), depths, "{metric}, {byte}");
            damage(&resources.cache, byte);
            solver = Solver::new(puzzle, metric, &resources).unwrap();
            assert_eq!(lengths(&mut solver, &positions), depths, "{metric}, {byte}");
        }
    }
}

#[test]
fn a_machine_that_damages_every_table_gives_no_answer() {
    let folder = tempfile::tempdir().unwrap();
    let checker = Checker::new(&Resources { cache: Cache::at(folder.path()), ..resources() });
    let work = |_, _, hold: &mut checker::Hold<(), Error>| {
        distances::Distances::new(puzzle("3x2", 5), Metric::Stm, &[1, 2]).load(&checker)?;
        damage(&checker.resources.cache, 99);
        hold(Some(()))
    };
    assert!(matches!(checker.vouch(work, |_, ()| panic!("answered")), Err(Error::TableChanged { .. })));
}
