//! Every kernel is held to the plain search, unit by unit.

use std::collections::HashSet;
use std::sync::Mutex;

use fifteen_cosets::listing::Listing;
use fifteen_cosets::{Bfs, levels_of};
use fifteen_shared::{Board, Engine, FixedSet, MAX_WIDE_CELLS, Metric, Puzzle, Tallies, Unit};

use super::self_test::first_difference;
use super::*;

const MEMORY: u64 = 2 << 30;

fn job(board: &str, metric: Metric, depth: Option<u32>) -> Job {
    Job::new(Puzzle::standard(board.parse().unwrap()), metric, depth, None, Engine::Sift).unwrap()
}

fn resources(kernel: Kernel, radius: Option<u32>) -> Resources {
    Resources { kernel, radius, ..Resources::in_memory(MEMORY) }
}

/// Also holds the kernels to building the same table.
fn assert_exact(job: &Job, radius: Option<u32>, limits: Limits) {
    assert_plan_is_exact(&CosetPlan::new(job), radius, limits);
}

fn assert_plan_is_exact(plan: &CosetPlan, radius: Option<u32>, limits: Limits) {
    let (job, expected) = (plan.job(), Bfs::with_plan(plan, &Resources::in_memory(MEMORY)).unwrap());
    let mut digests = Vec::new();
    for kernel in Kernel::available() {
        let sift = Sift::choosing(plan.clone(), &resources(kernel, radius), limits, |_| Cache::none()).unwrap();
        let difference = first_difference(&sift, &expected).unwrap();
        assert_eq!(difference, None, "{job}, radius {radius:?}, {kernel}, {limits:?}");
        digests.push(sift.provenance().table_digest);
    }
    assert!(digests.iter().all(|&digest| digest == digests[0]), "{job}, radius {radius:?}");
}

/// The depth of the first level with this many positions, or the last.
fn depth_with(puzzle: Puzzle, metric: Metric, positions: usize) -> u32 {
    levels_of::<MAX_WIDE_CELLS>(puzzle, metric).take_while(|level| level.len() < positions).count() as u32
}

#[test]
fn equals_the_plain_search_on_every_shape_of_board() {
    let mut random = fastrand::Rng::with_seed(14);
    for board in Board::narrow_and_wide().filter(|board| board.columns() >= board.rows()) {
        let board = if random.bool() { board } else { board.transposed() };
        let puzzle = Puzzle::new(board, random.u32(..board.cells() as u32)).unwrap();
        let metric = if random.bool() { Metric::Stm } else { Metric::Mtm };
        let mut tokens: Vec<_> = board.all_cells().collect();
        random.shuffle(&mut tokens[1..]);
        let fixed = random.bool().then(|| FixedSet::of(&tokens[..random.usize(1..=10.min(board.cells() - 2))]));
        let depth = depth_with(puzzle, metric, 3000);
        let job = Job::new(puzzle, metric, Some(depth), fixed, Engine::Sift).unwrap();
        let limits = Limits { leaf: 1 << random.u32(..9), undivided: 1 << random.u32(..4) };
        assert_exact(&job, Some(random.u32(depth * 2 / 3..=depth)), limits);
    }
}

/// Each kind of entry is here. In MTM a word first has spellings along both axes at length 6.
#[test]
fn every_radius_counts_and_lists_what_the_plain_search_does() {
    let mut kernels = Kernel::available().collect::<Vec<_>>().into_iter().cycle();
    for (board, blank, stm_depth, mtm_depth) in [
        ("2x2", 3, 6, 6),
        ("3x2", 1, 19, 18),
        ("3x3", 4, 12, 9),
        ("4x4", 15, 7, 6),
        ("11x2", 9, 4, 6),
        ("9x3", 26, 4, 3),
    ] {
        for (metric, depth) in [(Metric::Stm, stm_depth), (Metric::Mtm, mtm_depth)] {
            let puzzle = Puzzle::new(board.parse().unwrap(), blank).unwrap();
            let job = Job::new(puzzle, metric, Some(depth), None, Engine::Sift).unwrap();
            let expected = Bfs::search(&job, &Resources::in_memory(MEMORY)).unwrap();
            let level = HashSet::<_>::from_iter(levels_of(puzzle, metric).nth(depth as usize).unwrap());
            for (radius, kernel) in (0..=depth).zip(&mut kernels) {
                let case = format!("{job}, radius {radius}, {kernel}");
                let sift = Sift::new(&job, &resources(kernel, Some(radius))).unwrap();
                assert_eq!(first_difference(&sift, &expected).unwrap(), None, "{case}");
                let sift = match sift.plan.forest().is_bare() {
                    true => sift,
                    false => Sift::with_plan(CosetPlan::of_positions(&job), &resources(kernel, Some(radius))).unwrap(),
                };
                let listed = Mutex::new(HashSet::new());
                let count = Listing::new(&job, &sift, &|| {}).all(|positions| {
                    listed.lock().unwrap().extend(positions.iter().copied());
                    true
                });
                assert!(count.unwrap() == level.len() as u64 && listed.into_inner().unwrap() == level, "{case}");
            }
        }
    }
}

#[test]
fn weighs_cosets_whose_later_tokens_decide() {
    for (board, blank, tiles) in [("5x5", 24, &[1, 7, 2, 13][..]), ("6x6", 15, &[6, 1, 11]), ("4x4", 5, &[1, 15, 10])] {
        let puzzle = Puzzle::new(board.parse().unwrap(), blank).unwrap();
        let partners = tiles.iter().map(|&tile| puzzle.mirror().unwrap().token(tile));
        let fixed = FixedSet::of(&partners.chain(tiles.iter().copied()).chain([0]).collect::<Vec<_>>());
        for metric in [Metric::Stm, Metric::Mtm] {
            let depth = depth_with(puzzle, metric, 10_000);
            let job = Job::new(puzzle, metric, Some(depth), Some(fixed), Engine::Sift).unwrap();
            assert!(job.numbering().mirror().is_some());
            assert_exact(&job, Some(depth - 2), Limits { leaf: 200, undivided: 8 });
        }
    }
}

/// Cosets here are full, so that most products are repeats, and leaves are as large as they can be.
#[test]
fn counts_small_puzzles_to_the_end() {
    for (board, metric, radius) in [
        ("2x2", Metric::Stm, Some(0)),
        ("3x2", Metric::Mtm, Some(4)),
        ("2x4", Metric::Stm, Some(2)),
        ("3x3", Metric::Stm, None),
        ("3x3", Metric::Mtm, Some(3)),
    ] {
        assert_exact(&job(board, metric, None), radius, Limits::USUAL);
    }
}

#[test]
fn no_unit_depends_on_the_radius() {
    for (job, radii) in [(job("5x5", Metric::Stm, Some(19)), [10, 14]), (job("6x6", Metric::Mtm, Some(9)), [5, 7])] {
        let other = Sift::new(&job, &resources(Kernel::Plain, Some(radii[1]))).unwrap();
        for kernel in Kernel::available() {
            let sift = Sift::new(&job, &resources(kernel, Some(radii[0]))).unwrap();
            assert_eq!(first_difference(&sift, &other).unwrap(), None, "{job}, {kernel}");
        }
    }
}

/// Nearly every class here has rivals, and the products of a leaf on 4x2 span more depths than a tag tells apart.
#[test]
fn counts_the_classes_of_small_puzzles_to_the_end() {
    for (board, depth, radius) in [("3x2", 40, 2), ("4x2", 52, 30), ("3x3", 31, 23)] {
        let plan = CosetPlan::of_classes(&job(board, Metric::Stm, Some(depth)));
        assert_plan_is_exact(&plan, Some(radius), Limits::USUAL);
    }
    let plan = CosetPlan::of_classes(&job("4x2", Metric::Stm, Some(36)));
    assert_plan_is_exact(&plan, Some(28), Limits { leaf: 1, undivided: 1 });
}

/// Rivals need a cycle of moves, so they are common only at some depth. Each kind of entry that STM has is here.
#[test]
fn classes_give_the_counts_that_positions_do() {
    for (board, depth, radius) in [("5x5", 18, 12), ("6x6", 16, 11), ("9x2", 26, 17), ("9x3", 18, 12)] {
        let job = job(board, Metric::Stm, Some(depth));
        let counts = |plan: CosetPlan, kernel| {
            let (sift, mut sum) =
                (Sift::with_plan(plan, &resources(kernel, Some(radius))).unwrap(), Tallies::default());
            for index in 0..sift.plan.units(0) {
                sum.add(&sift.solve(&Unit { round: 0, index }.into(), &Watch::default()).unwrap().tallies);
            }
            sift.plan.counts(&[sum])
        };
        let expected = counts(CosetPlan::of_positions(&job), Kernel::best());
        for kernel in Kernel::available() {
            assert_eq!(counts(CosetPlan::new(&job), kernel), expected, "{job}, {kernel}");
        }
    }
}

#[test]
fn a_table_is_the_same_on_any_number_of_threads_and_is_kept() {
    let (job, folder) = (job("5x5", Metric::Stm, Some(16)), tempfile::tempdir().unwrap());
    let provenance = |threads, cache| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Sift::new(&job, &Resources { cache, ..resources(Kernel::best(), Some(14)) }).unwrap().provenance()
        })
    };
    let cache = Cache::at(folder.path());
    assert_eq!(provenance(1, Cache::none()), provenance(3, cache.clone()));
    assert_eq!(cache.list().unwrap()[0].name, provenance(2, cache.clone()).table);
}

#[test]
fn a_job_that_cannot_fit_is_refused_with_a_depth_that_can() {
    let resources = Resources::in_memory(256 << 20);
    let refusal = |depth| {
        let job = job("5x5", Metric::Stm, Some(depth));
        let plan = CosetPlan::new(&job);
        Sizer::new(&plan, &Shape::new(&plan), &resources).choices().err()
    };
    let Some(Error::TooLittleMemory { deepest: Some(deepest), .. }) = refusal(38) else { panic!("not refused") };
    assert!(deepest >= 29 && refusal(deepest).is_none() && refusal(deepest + 1).is_some());
    assert!(matches!(refusal(255), Some(Error::TooDeepToSift { deepest: Some(_), .. })));
}

#[test]
fn a_table_that_outgrows_its_room_is_given_up() {
    let shape = Shape::new(&CosetPlan::new(&job("5x5", Metric::Stm, Some(20))));
    let workbench = &Spares::default();
    let builder = Builder { shape: &shape, kernel: Kernel::best(), limits: Limits::USUAL, workbench, room: 4 << 20 };
    assert!(builder.build(12).is_ok());
    assert!(matches!(builder.build(16), Err(Error::TableTooBig)));
}

#[test]
fn the_known_answer_test_passes_on_every_kernel() {
    for kernel in Kernel::available() {
        self_test(&job("6x5", Metric::Mtm, Some(40)), &resources(kernel, Some(30))).unwrap();
    }
}
