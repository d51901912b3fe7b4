use std::collections::{HashMap, HashSet};
use std::io::{Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Kernel, Resources};
use fifteen_shared::{Board, Metric, Move, Position, Puzzle};

use crate::batch::{Bounds, NodeBatch};
use crate::checker::{self, Checker};
use crate::graph::{Graph, State};
use crate::guide::Guide;
use crate::ladder::Ladder;
use crate::responder::Responder;
use crate::rungs::GuideRung;
use crate::search::{Pass, Team};
use crate::shortest::ShortestSolutions;
use crate::solver::{Answer, Solver, Wanted};
use crate::{distances, exhaustive, greatest};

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
    let note = |position: &Position, Answer { moves, .. }| {
        assert_eq!(Some(position), expected.next(), "answers come in order");
        lengths.push(moves.iter().map(|&slide| metric.cost(slide)).sum());
        Ok::<(), Error>(())
    };
    let ended = AtomicUsize::new(0);
    solver.solve(positions, Wanted::One, || _ = ended.fetch_add(1, Relaxed), note).unwrap();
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

/// Each position's depth and its number of shortest solutions, by the plain search, until a level is wider than `widest`.
struct Ways(Metric, HashMap<Position, (u32, u64)>);

impl Ways {
    fn new(puzzle: Puzzle, metric: Metric, widest: usize) -> Self {
        let mut ways = Self(metric, HashMap::new());
        for (level, depth) in fifteen_cosets::levels(puzzle, metric).zip(0..) {
            for &position in &level {
                let count: u64 = ways.nearer(position, depth).map(|(_, count)| count).sum();
                ways.1.insert(position, (depth, count.max(1)));
            }
            if level.len() > widest {
                break;
            }
        }
        ways
    }

    /// The moves to a position that is one move nearer, with that position's number of solutions.
    fn nearer(&self, position: Position, depth: u32) -> impl Iterator<Item = (Move, u64)> {
        position.neighbours().filter(|&(slide, _)| self.0.cost(slide) == 1).filter_map(move |(slide, next)| {
            self.1.get(&next).filter(|known| known.0 + 1 == depth).map(|known| (slide, known.1))
        })
    }

    fn check(&self, goal: Position, position: Position, all: &ShortestSolutions) {
        let ((depth, count), metric) = (self.1[&position], self.0);
        let spelt = |moves: &[Move]| moves.iter().map(|slide| format!("{slide:?}")).collect::<Vec<_>>();
        let first: Vec<Move> = self.nearer(position, depth).map(|(slide, _)| slide).collect();
        let [mut expected, mut found] = [spelt(&first), spelt(&all.first_moves())];
        expected.sort();
        found.sort();
        assert_eq!((all.count(), found), (count, expected), "{position}, {metric}");
        let mut different = HashSet::new();
        for moves in all.iter() {
            assert_eq!(moves.iter().map(|&slide| metric.cost(slide)).sum::<u32>(), depth);
            assert_eq!(moves.iter().try_fold(position, |position, &slide| position.after(slide)), Some(goal));
            assert!(different.insert(spelt(&moves)), "{position}, {metric}: a solution comes twice");
        }
        assert_eq!(different.len() as u64, count);
    }

    /// The positions with the most solutions.
    fn richest(&self, how_many: usize) -> Vec<Position> {
        let mut all: Vec<_> = self.1.iter().map(|(&position, &(_, count))| (count, position)).collect();
        all.sort_unstable();
        all.into_iter().rev().take(how_many).map(|(_, position)| position).collect()
    }
}

#[test]
fn all_shortest_solutions_are_those_of_the_plain_search() {
    let whole = [("2x2", 3), ("3x2", 1), ("2x4", 0), ("3x3", 4)].map(|case| (case, usize::MAX));
    let near = [("4x4", 15), ("4x4", 6), ("5x3", 7), ("2x8", 0)].map(|case| (case, 10_000));
    for ((board, blank), widest) in whole.into_iter().chain(near) {
        for metric in [Metric::Stm, Metric::Mtm] {
            let puzzle = puzzle(board, blank);
            let ways = Ways::new(puzzle, metric, widest);
            let positions = [samples(puzzle, metric, widest).0, ways.richest(20)].concat();
            for kernel in Kernel::available() {
                let check = |&position: &Position, answer: Answer| {
                    ways.check(puzzle.goal(), position, &answer.all.unwrap());
                    Ok::<(), Error>(())
                };
                let mut solver = solver_with(puzzle, metric, 4.min(puzzle.board().cells() - 1), kernel);
                solver.solve(&positions, Wanted::All, || {}, check).unwrap();
            }
        }
    }
}

/// A guide that rules nothing out.
struct Blind;

impl Guide for Blind {
    fn bounds(&self, _: State, _: u8) -> Bounds {
        Bounds::default()
    }

    fn estimate(&self, _: Bounds) -> u8 {
        0
    }

    fn sift(&self, _: &mut NodeBatch, _: u8) {}
}

/// Without tables the passes are large: they go depth first, and drop many states as seen.
#[test]
fn no_solution_is_lost_to_threads_or_to_a_small_table_of_seen_states() {
    let (puzzle, checker) = (puzzle("3x3", 8), Checker::new(&resources()));
    for metric in [Metric::Stm, Metric::Mtm] {
        let (graph, ways) = (Arc::new(Graph::new(puzzle, metric)), Ways::new(puzzle, metric, usize::MAX));
        let goals = graph.goals();
        for position in ways.richest(2) {
            for (threads, seen_bytes) in [(1, 1 << 22), (3, 1 << 22), (2, 1 << 20)] {
                let pass = Pass {
                    graph: &graph,
                    guide: &Blind,
                    starts: &graph.starts(&position.cells()),
                    steps: metric.reach(ways.1[&position].0) as u8,
                    short_by: 0,
                    effort: 1 << 21,
                    arrival: &|nodes| nodes.iter().position(|node| goals.contains(&node.state)),
                };
                let (on_a_path, effort) =
                    exhaustive::run(&mut Team::new(&checker, threads, seen_bytes).unwrap(), &pass);
                assert!(effort > 100_000, "{metric}: {effort}");
                ways.check(puzzle.goal(), position, &ShortestSolutions::new(&graph, position, &on_a_path).unwrap());
            }
        }
    }
}

#[test]
fn a_responder_answers_an_easy_position_without_the_tables_of_a_hard_one() {
    let folder = tempfile::tempdir().unwrap();
    let resources = Resources { cache: Cache::at(folder.path()), ..resources() };
    let mut responder = Responder::new(Puzzle::standard(Board::FIFTEEN), Metric::Stm, &resources).unwrap();
    let mut length = |text| {
        let position = fifteen_notation::position::read_position(text, None).unwrap();
        responder.solve(&position, Wanted::One).unwrap().moves.iter().map(|slide| slide.tiles).sum::<u8>()
    };
    // Korf's 88th instance is too hard for the smallest tables.
    assert_eq!(length("12 10 6 0/9 8 13 15/11 7 3 2/5 4 14 1"), 65);
    let large = resources.cache.list().unwrap().into_iter().max_by_key(|table| table.bytes).unwrap();
    assert!(large.bytes > 1 << 20);
    // A solver that hashed this table would find the damage, and build it again.
    let path = folder.path().join(large.name + ".table");
    overwrite(&path, 8192, &[99; 64]);
    assert_eq!(length("1 2 3 4/5 6 7 8/9 10 11 12/0 13 14 15"), 3);
    assert_eq!(std::fs::read(&path).unwrap()[8192..8256], [99; 64]);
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
    let note = |_: &Position, _| {
        seen.push(ended.load(Relaxed));
        Ok::<(), Error>(())
    };
    let mut solver = solver_with(puzzle, Metric::Stm, 4, Kernel::best());
    solver.solve(&positions, Wanted::One, || _ = ended.fetch_add(1, Relaxed), note).unwrap();
    assert_eq!(seen[0], positions.len());
}

#[test]
fn refuses_an_unsolvable_position_and_too_little_memory() {
    let puzzle = puzzle("3x3", 8);
    let exchanged = Position::new(puzzle.board(), &[2, 1, 3, 4, 5, 6, 7, 8, 0]).unwrap();
    let refusal = solver_with(puzzle, Metric::Mtm, 4, Kernel::best()).solve(
        &[exchanged],
        Wanted::One,
        || {},
        |_, _| Ok::<(), Error>(()),
    );
    assert!(matches!(refusal, Err(Error::Unsolvable { .. })));

    let with_memory = |memory| Solver::new(puzzle, Metric::Mtm, &Resources { memory, ..resources() });
    let Err(Error::TooLittleMemory { needed, .. }) = with_memory(1 << 20) else { panic!("not refused") };
    assert!(with_memory(needed.0).is_ok(), "{needed}");
}

/// Fills the second half of each cached table with one byte, in place.
pub(crate) fn damage(cache: &Cache, byte: u8) {
    for table in cache.list().unwrap() {
        let half = (table.bytes - 4096) / 2;
        overwrite(&cache.folder().unwrap().join(table.name + ".table"), table.bytes - half, &vec![byte; half as usize]);
    }
}

fn overwrite(path: &std::path::Path, start: u64, bytes: &[u8]) {
    let mut file = std::fs::File::options().write(true).open(path).unwrap();
    file.seek(SeekFrom::Start(start)).and_then(|_| file.write_all(bytes)).unwrap();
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
