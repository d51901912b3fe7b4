use std::collections::HashMap;

use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Kernel, Resources};
use fifteen_notation::position::read_pattern;
use fifteen_shared::{FixedSet, MAX_DEPTH, Metric, Numbering, Pattern, Puzzle};

use super::cost;
use super::sample::{Mean, Sample, sampled_indices};
use super::solver::{CosetSolver, Depths};
use super::split::Split;
use super::words::WordRung;
use crate::tests::{damage, puzzle, resources};

fn numbering(puzzle: Puzzle, metric: Metric, fixed: &str) -> Numbering {
    Numbering::new(puzzle, metric, fixed.parse().unwrap()).unwrap()
}

/// A solver with one small rung, so that both words and ends do part of the work.
fn small_solver(numbering: &Numbering, metric: Metric, depth: Option<u32>, resources: &Resources) -> CosetSolver {
    let split = Split::new(numbering.puzzle(), metric, numbering.fixed());
    let rungs = vec![WordRung::of(&split, 3, 3000)];
    CosetSolver::with_rungs(numbering, split, rungs, depth, resources).unwrap()
}

fn solve(solver: &mut CosetSolver, index: u64, list_deepest: bool, progress: impl Fn(u64)) -> Depths {
    let mut found = None;
    solver.solve(&[index], list_deepest, progress, |depths| found = Some(depths)).unwrap();
    found.unwrap()
}

/// Every coset's depths by the plain search, by index.
fn by_plain_search(numbering: &Numbering, metric: Metric, limit: Option<u32>) -> HashMap<u64, Depths> {
    let mut cosets: HashMap<u64, Depths> = HashMap::new();
    let cells = numbering.puzzle().board().cells();
    for (depth, level) in
        fifteen_cosets::levels(numbering.puzzle(), metric).take(limit.unwrap_or(MAX_DEPTH) as usize + 1).enumerate()
    {
        for position in level {
            let coset = cosets.entry(fifteen_shared::lehmer::rank(&numbering.cells_in(&position), cells)).or_default();
            if coset.counts.len() <= depth {
                coset.counts.resize(depth + 1, 0);
                coset.deepest.clear();
            }
            coset.counts[depth] += 1;
            coset.deepest.push(position);
        }
    }
    cosets
}

/// Compares the goal's coset, the fullest other one and a random one, on every kernel.
fn compare(puzzle: Puzzle, metric: Metric, fixed: &str, depth: Option<u32>) {
    let numbering = numbering(puzzle, metric, fixed);
    let expected = by_plain_search(&numbering, metric, depth);
    let home = numbering.index(&Pattern::of(&puzzle.goal(), numbering.fixed())).unwrap();
    let others = expected.iter().filter(|&(&index, _)| index != home);
    let fullest =
        others.map(|(&index, depths)| (depths.counts.iter().sum::<u64>(), index)).max().map(|(_, index)| index);
    for kernel in Kernel::available() {
        let mut solver = small_solver(&numbering, metric, depth, &Resources { kernel, ..resources() });
        for index in sampled_indices(&numbering, 1).take(1).chain(fullest).chain([home]) {
            let pattern = numbering.pattern(index).unwrap();
            let mut found = solve(&mut solver, index, true, |_| {});
            let mut expected = expected.get(&index).cloned().unwrap_or_default();
            found.deepest.sort();
            expected.deepest.sort();
            assert_eq!(found.counts, expected.counts, "{pattern}, {metric}, {kernel}");
            assert!(found.deepest == expected.deepest, "{pattern}, {metric}, {kernel}");
        }
    }
}

#[test]
fn whole_cosets_agree_with_the_plain_search() {
    for metric in Metric::ALL {
        compare(puzzle("2x2", 3), metric, "0", None);
        compare(puzzle("2x4", 2), metric, "0,1,7", None);
        compare(puzzle("3x3", 4), metric, "0,2,8", None);
        compare(puzzle("3x3", 8), metric, "0", None);
    }
    compare(puzzle("5x2", 9), Metric::Mtm, "0,4", None);
}

#[test]
fn a_board_too_small_for_words_is_solved_member_by_member() {
    for (board, metric) in ["2x2", "3x2", "2x3", "4x2", "2x4"].into_iter().zip(Metric::ALL.into_iter().cycle()) {
        let numbering = numbering(puzzle(board, 1), metric, "0,2");
        let mut solver = CosetSolver::new(&numbering, metric, None, &resources()).unwrap();
        let found = solve(&mut solver, 3, false, |_| {});
        assert_eq!(found.counts, by_plain_search(&numbering, metric, None)[&3].counts, "{board}, {metric}");
    }
}

#[test]
fn cosets_of_any_size_agree_with_the_plain_search_to_a_depth() {
    for (metric, depth) in [(Metric::Stm, 15), (Metric::Mtm, 10), (Metric::Hmm, 4)] {
        for (board, blank, fixed) in [
            ("4x4", 15, "mackenzie"),
            ("4x4", 15, "stannic"),
            ("4x4", 6, "0,1,2,3,4,5,6,8,12"),
            ("4x3", 0, "0"),
            ("3x5", 7, "0,3,9,14"),
            ("8x2", 15, "0,7,8,14,15"),
        ] {
            compare(puzzle(board, blank), metric, fixed, Some(depth));
        }
        compare(puzzle("4x3", 11), metric, "0,1", Some(0));
    }
}

#[test]
fn no_count_rests_on_a_damaged_table() {
    let folder = tempfile::tempdir().unwrap();
    let resources = Resources { cache: Cache::at(folder.path()), ..resources() };
    let numbering = numbering(puzzle("4x3", 11), Metric::Mtm, "0,1,2,3");
    let mut solver = small_solver(&numbering, Metric::Mtm, Some(22), &resources);
    let expected = solve(&mut solver, 9000, false, |_| {});
    assert!(expected.counts.iter().sum::<u64>() > 100);
    for byte in [0, 12, 255] {
        damage(&resources.cache, byte);
        assert_eq!(solve(&mut solver, 9000, false, |_| {}), expected, "{byte}");
    }
}

#[test]
fn the_parts_account_for_all_of_the_progress() {
    let numbering = numbering(puzzle("4x4", 15), Metric::Mtm, "stannic");
    let mut solver = small_solver(&numbering, Metric::Mtm, Some(3), &resources());
    let done = std::cell::Cell::new(0);
    let home = numbering.index(&Pattern::of(&numbering.puzzle().goal(), FixedSet::STANNIC)).unwrap();
    assert_eq!(solve(&mut solver, home, false, |parts| done.set(done.get() + parts)).deepest, []);
    assert_eq!((done.get(), solver.parts()), (154_440, 154_440));
}

#[test]
fn a_coset_too_large_is_refused_with_a_depth_that_is_not() {
    let fixed = read_pattern("* * * */* * * */* * * 12/* * 15 0", None).unwrap().fixed();
    for metric in Metric::ALL {
        let split = Split::new(puzzle("4x4", 15), metric, fixed);
        let Err(refusal @ Error::TooSlow { deepest, .. }) = cost::check(&split, None) else { panic!("not refused") };
        let message = refusal.to_string();
        assert!(message.contains("3,113,510,400 members") && message.contains("days"), "{message}");
        assert!(cost::check(&split, Some(deepest)).is_ok());
    }
}

#[test]
fn a_sample_scales_its_mean_and_gives_the_standard_error() {
    let numbering = numbering(puzzle("2x2", 3), Metric::Stm, "0");
    let mut sample = Sample::new(&numbering, None);
    sample.add(&[1, 2]);
    assert_eq!(sample.depths()[1], (2, Mean { value: 8.0, standard_error: None }));
    sample.add(&[0, 0, 3]);
    let estimate = Mean { value: 4.0, standard_error: Some(4.0) };
    assert_eq!(sample.depths()[1], (2, estimate));
    assert!(estimate.covers(12.0, 2.0) && !estimate.covers(12.1, 2.0));
    assert!((sample.mean_depth().unwrap().value - 4.0 / 3.0).abs() < 1e-12);
}

#[test]
fn a_seed_always_gives_the_same_cosets() {
    let numbering = numbering(puzzle("4x4", 15), Metric::Mtm, "mackenzie");
    assert_eq!(sampled_indices(&numbering, 1).take(3).collect::<Vec<_>>(), [320_916_677, 270_410_398, 46_897_683]);
}
