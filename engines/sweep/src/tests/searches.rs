//! Whole sweeps, held to the plain search.

use fifteen_machine::{Kernel, Resources};
use fifteen_notation::published::Published;
use fifteen_shared::{Board, Column, Job, Metric, Outcome, Plan, Position};

use super::{METRICS, job};
use crate::known_answer::{counts, plain_counts, self_test, solve_all, sums};
use crate::plan::fingerprint;
use crate::{SweepPlan, Sweeper};

fn sweep(job: &Job, kernel: Kernel) -> (Sweeper, Vec<Vec<Outcome>>) {
    let sweeper = Sweeper::prepare(job, &Resources { kernel, ..Resources::in_memory(2 << 30) }).unwrap();
    let rounds = solve_all(&sweeper).unwrap();
    rounds.iter().flatten().for_each(|outcome| sweeper.plan().check(outcome).unwrap());
    (sweeper, rounds)
}

#[track_caller]
fn assert_exact(job: &Job) {
    let expected = plain_counts(job);
    for (sweeper, rounds) in Kernel::available().map(|kernel| sweep(job, kernel)) {
        assert_eq!(counts(&sweeper, &rounds), expected, "{job}");
    }
}

#[test]
fn small_boards_are_exact_from_every_blank() {
    for board in Board::all().filter(|board| board.cells() <= 9) {
        // On 3x3, these are a corner of each diagonal, an edge and the centre.
        for blank in (0..board.cells() as u32).filter(|blank| board.cells() < 9 || [8, 2, 1, 4].contains(blank)) {
            for metric in METRICS {
                assert_exact(&job(&board.to_string(), blank, metric, None, None));
            }
        }
    }
}

#[test]
fn larger_boards_are_exact_near_the_goal() {
    let mut random = fastrand::Rng::with_seed(4);
    for board in Board::all().filter(|board| board.cells() > 9) {
        for (metric, depth) in [(Metric::Stm, 5), (Metric::Mtm, 3), (Metric::Hmm, 1)] {
            assert_exact(&job(&board.to_string(), random.u32(..board.cells() as u32), metric, Some(depth), None));
        }
    }
}

#[test]
fn the_reduced_column_is_exact_for_any_fixed_set() {
    let cases = [
        ("2x2", 3, None, &["0", "0,1"][..]),
        ("2x2", 1, None, &["0"]),
        ("3x3", 8, None, &["0", "0,6,8", "0,2,3,4,6,7,8"]),
        ("3x3", 8, Some(12), &["0,1", "0,1,5,3,7", "0,2,4,6,8", "0,2"]),
        ("3x3", 2, Some(12), &["0", "0,2,5", "0,1,2,4,5,8"]),
        ("3x3", 4, Some(12), &["0,8,2,4"]),
        ("4x4", 15, Some(6), &["mackenzie", "stannic", "0,1,2,5,3,9,4,13,7,10,8,14,12,15"]),
        ("4x4", 6, Some(4), &["0,3,7"]),
    ];
    for (board, blank, depth, sets) in cases {
        for &fixed in sets {
            for metric in [Metric::Stm, Metric::Mtm] {
                assert_exact(&job(board, blank, metric, depth, Some(fixed)));
            }
        }
    }
}

#[test]
fn the_mirror_halves_a_single_tile_level_and_the_first_layout_still_counts() {
    let whole = job("4x4", 15, Metric::Stm, None, None);
    let [paired, first] = [None, Some(fingerprint(&whole, false))].map(|print| SweepPlan::matching(&whole, print));
    assert!(paired.fingerprint() != first.fingerprint() && paired.earlier(first.fingerprint()).is_some());
    assert_eq!((paired.level_files(0), first.level_files(0)), (10_932, 21_840));
    assert!(paired.forecast().peak_levels * paired.level_bytes() as f64 <= (345_u64 << 30) as f64);

    let job = job("3x3", 8, Metric::Stm, None, None);
    let plan = SweepPlan::matching(&job, Some(fingerprint(&job, false)));
    let sweeper = Sweeper::new(plan.into(), &Resources::in_memory(2 << 30)).unwrap();
    assert_eq!(counts(&sweeper, &solve_all(&sweeper).unwrap()), plain_counts(&job));
}

#[test]
fn every_kernel_gives_the_published_table_and_the_same_digests() {
    for (board, blank) in [("5x2", 9), ("2x5", 0)] {
        for metric in [Metric::Stm, Metric::Mtm] {
            let job = job(board, blank, metric, None, None);
            let runs: Vec<_> = Kernel::available().map(|kernel| sweep(&job, kernel)).collect();
            for (sweeper, rounds) in &runs {
                let found: Vec<u64> = counts(sweeper, rounds).rows().iter().map(|row| row.positions).collect();
                assert_eq!(found, Published::find(&job, Column::Positions).unwrap().counts, "{job}");
                assert!(rounds.iter().flatten().zip(runs[0].1.iter().flatten()).all(|(a, b)| a.agrees_with(b)));
            }
        }
    }
}

#[test]
fn loosely_packed_levels_have_the_same_tallies_and_digests_that_are_not_compared() {
    let job = job("7x2", 13, Metric::Mtm, Some(17), None);
    let (sweeper, loose) = sweep(&job, Kernel::best());
    let store = Some(std::sync::Arc::new(fifteen_storage::Memory::default()) as _);
    let stored =
        solve_all(&Sweeper::prepare(&job, &Resources { store, ..Resources::in_memory(2 << 30) }).unwrap()).unwrap();
    assert!(loose[17].iter().zip(&stored[17]).all(|(loose, stored)| sweeper.plan().agree_by_tallies([loose, stored])));
    let published = Published::find(&job, Column::Positions).unwrap().counts;
    assert!(counts(&sweeper, &loose).rows().iter().map(|row| row.positions).eq(published[..=17].iter().copied()));
}

#[test]
fn a_multi_tile_sweep_counts_hmm_both_ways_up() {
    for (board, turned, blank) in [("4x2", "2x4", 7), ("2x3", "3x2", 5), ("3x3", "3x3", 8), ("2x2", "2x2", 3)] {
        let expected = [board, turned].map(|board| plain_counts(&job(board, blank, Metric::Hmm, None, None)));
        for kernel in Kernel::available() {
            let (sweeper, rounds) = sweep(&job(board, blank, Metric::Mtm, None, None), kernel);
            assert_eq!(sweeper.plan().hmm_counts(&sums(&rounds)).unwrap(), expected, "{board}");
        }
    }
}

#[test]
fn the_antipodes_are_the_plain_searchs_last_levels() {
    for (board, blank, listed) in [("2x2", 3, 99), ("3x2", 1, 99), ("2x4", 7, 6), ("3x3", 6, 3)] {
        for metric in METRICS {
            let job = job(board, blank, metric, None, None);
            let mut expected: Vec<Vec<Position>> = fifteen_cosets::levels(job.puzzle(), metric).collect();
            expected.iter_mut().for_each(|level| level.sort());
            let diameter = expected.len() as u32 - 1;
            let from_depth = diameter.saturating_sub(listed);
            for (sweeper, rounds) in Kernel::available().map(|kernel| sweep(&job, kernel)) {
                let found = sweeper.antipodes(from_depth, diameter, |round| rounds[round as usize].clone()).unwrap();
                let tokens = |level: &Vec<Position>| Vec::from_iter(level.iter().flat_map(Position::tokens).copied());
                assert!(found.into_iter().rev().eq(expected[from_depth as usize..].iter().map(tokens)), "{job}");
            }
        }
    }
}

#[test]
fn every_kernel_passes_the_known_answer_test() {
    for kernel in Kernel::available() {
        self_test(&job("4x4", 15, Metric::Mtm, None, None), kernel).unwrap();
    }
    for (board, metric) in Board::all().filter(|board| board.cells() < 10).zip(METRICS.into_iter().cycle()) {
        self_test(&job(&board.to_string(), 0, metric, None, None), Kernel::best()).unwrap();
    }
}
