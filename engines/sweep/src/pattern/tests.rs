//! Sweeps of patterns, held to the plain search.

use fastrand::Rng;
use fifteen_machine::{Kernel, Resources};
use fifteen_shared::lehmer::factorial;
use fifteen_shared::{ANY_TILE, BLANK, Board, Job, MAX_PICTURE_CELLS, Metric, Outcome, Picture, Plan, Token, WALL};

use super::{PatternLayout, plain};
use crate::known_answer::{counts, self_test, solve_all};
use crate::plan::Filing;
use crate::plan::shape::{MAX_SEGMENT_BYTES, MOST_SEGMENTS};
use crate::{SweepPlan, Sweeper};

const METRICS: [Metric; 2] = [Metric::Stm, Metric::Mtm];

/// A picture with this many tiles and open cells, anywhere on a board that has room for them.
fn random_picture(random: &mut Rng, tiles: usize, open: usize, most_cells: usize) -> Picture {
    loop {
        let Ok(board) = Board::of_picture(random.u32(2..=12), random.u32(2..=12)) else { continue };
        if !(open..=most_cells).contains(&board.cells()) {
            continue;
        }
        let mut tokens: Vec<Token> =
            (1..=tiles as Token).chain([if random.bool() { BLANK } else { ANY_TILE }]).collect();
        tokens.resize(open, ANY_TILE);
        tokens.resize(board.cells(), WALL);
        random.shuffle(&mut tokens);
        if let Ok(picture) = Picture::new(board, |cell| tokens[usize::from(cell)]) {
            return picture;
        }
    }
}

fn sweep(plan: SweepPlan, kernel: Kernel) -> (Sweeper, Vec<Vec<Outcome>>) {
    let sweeper = Sweeper::new(plan.into(), &Resources { kernel, ..Resources::in_memory(1 << 40) }).unwrap();
    let rounds = solve_all(&sweeper).unwrap();
    rounds.iter().flatten().for_each(|outcome| sweeper.plan().check(outcome).unwrap());
    (sweeper, rounds)
}

fn sizes(sweeper: &Sweeper, rounds: &[Vec<Outcome>]) -> Vec<usize> {
    counts(sweeper, rounds).rows().iter().map(|row| row.positions as usize).collect()
}

/// Checks a pattern's table and deepest positions on every kernel. Says whether every position was within reach.
fn assert_is_exact(picture: Picture, metric: Metric, random: &mut Rng) -> bool {
    let (job, expected) =
        (Job::of_pattern(picture, metric, None).unwrap(), Vec::from_iter(plain::levels(&picture, metric)));
    let outer = random.usize(..=picture.tiles().count().saturating_sub(5).min(2));
    let layout = PatternLayout::with_outer(&picture, metric, outer);
    let runs: Vec<_> = Kernel::available().map(|it| sweep(SweepPlan::of_pattern(&job, layout.clone()), it)).collect();
    for (sweeper, rounds) in &runs {
        assert_eq!(sizes(sweeper, rounds), Vec::from_iter(expected.iter().map(Vec::len)), "{job}");
        assert!(rounds.iter().flatten().zip(runs[0].1.iter().flatten()).all(|(a, b)| a.agrees_with(b)), "{job}");
    }
    let ((sweeper, rounds), diameter) = (&runs[0], expected.len() - 1);
    let first = if picture.positions() < 5000 { 0 } else { diameter.saturating_sub(1) };
    if picture.positions() < 50_000 {
        let found = sweeper.antipodes(first as u32, diameter as u32, |round| rounds[round as usize].clone()).unwrap();
        assert!(found.into_iter().rev().eq(expected[first..].iter().map(|level| level.concat())), "{job}");
    }
    expected.iter().map(Vec::len).sum::<usize>() as u64 == picture.positions()
}

#[test]
fn random_patterns_have_the_plain_searchs_tables_and_positions_on_every_kernel() {
    let (mut random, mut cut_off, mut whole) = (Rng::with_seed(24), 0, 0);
    for trial in 0..64 {
        let (tiles, metric) = (1 + trial / 2 % 8, METRICS[trial % 2]);
        let open = random.usize((tiles + 1).max(4)..=[48, 24, 14, 10, 9, 8, 8, 9][tiles - 1]);
        let picture = random_picture(&mut random, tiles, open, (open + 3).min(MAX_PICTURE_CELLS));
        *if assert_is_exact(picture, metric, &mut random) { &mut whole } else { &mut cut_off } += 1;
    }
    assert!(whole >= 10 && cut_off >= 10, "{whole} and {cut_off}");
}

#[test]
fn a_flip_that_exchanges_the_colours_halves_an_stm_level_and_changes_no_count() {
    let mut random = Rng::with_seed(2);
    // Some goals are next to no other, and some positions are out of reach.
    let halved = [
        "1 * */2 * *",
        "1 * * 2/* * * */* * * *",
        "* 1 */* 2 *",
        "1 * */* * */* * */* * 2",
        "* 1 2 */3 * * 4",
        "1 2 3 */4 5 6 *",
        "1 * @ */2 * @ *",
        "* 1 2 */@ * * @/* * * *",
    ];
    // In turn: no flip exchanges the colours, the blank has a home, a cell has no move, and a wall has no image.
    let whole = ["1 * */2 * */3 * *", "1 * */2 * 0", "* @ 1 2 @ */@ * * * * @", "1 * */2 * @"];
    for text in halved.iter().chain(&whole) {
        let picture: Picture = text.parse().unwrap();
        let plan = SweepPlan::new(&Job::of_pattern(picture, Metric::Stm, None).unwrap());
        let images = u64::from(plan.division().filing().files()) / plan.level_files(0);
        assert_eq!(images, if halved.contains(text) { 2 } else { 1 }, "{text}");
        assert_is_exact(picture, Metric::Stm, &mut random);
    }
}

#[test]
fn larger_random_patterns_are_exact_near_the_goal() {
    let (mut random, kernels) = (Rng::with_seed(48), Vec::from_iter(Kernel::available()));
    // These have files of many blocks and segments, the widest boards, and every width of strip.
    let cases =
        [(3, 48, 0), (4, 44, 0), (5, 24, 0), (6, 20, 1), (7, 14, 1), (7, 16, 2), (8, 13, 3), (10, 12, 4), (10, 12, 5)];
    for ((tiles, open, outer), metric) in cases.into_iter().flat_map(|case| METRICS.map(|metric| (case, metric))) {
        let picture = random_picture(&mut random, tiles, open, (open + 2).min(MAX_PICTURE_CELLS));
        let depth = if metric == Metric::Stm { 8 } else { 4 };
        let job = Job::of_pattern(picture, metric, Some(depth)).unwrap();
        let plan = SweepPlan::of_pattern(&job, PatternLayout::with_outer(&picture, metric, outer));
        let (sweeper, rounds) = sweep(plan, *random.choice(&kernels).unwrap());
        let expected = plain::levels(&picture, metric).take(depth as usize + 1).map(|level| level.len());
        assert_eq!(sizes(&sweeper, &rounds), Vec::from_iter(expected), "{job}");
    }
}

#[test]
fn the_first_levels_of_the_whole_fringe_of_5x5_are_exact() {
    let picture = Picture::of_tiles("5x5".parse().unwrap(), &[1, 2, 3, 4, 5, 6, 11, 16, 21], &[], None).unwrap();
    let job = Job::of_pattern(picture, Metric::Mtm, Some(2)).unwrap();
    let (sweeper, rounds) = sweep(SweepPlan::new(&job), Kernel::best());
    let expected = plain::levels(&picture, Metric::Mtm).take(3).map(|level| level.len());
    assert_eq!(sizes(&sweeper, &rounds), Vec::from_iter(expected));
}

#[test]
fn every_pattern_within_the_limit_has_files_that_a_store_takes() {
    let board = Board::of_picture(8, 6).unwrap();
    for (open, tiles) in (2..=48).flat_map(|open| (1..open).map(move |tiles| (open, tiles))) {
        let token = |cell| if cell < tiles { cell + 1 } else { [ANY_TILE, WALL][usize::from(cell >= open)] };
        for layout in
            Picture::new(board, token).iter().flat_map(|it| METRICS.map(|metric| PatternLayout::new(it, metric)))
        {
            let shape = layout.shape();
            assert!(
                shape.segments() <= MOST_SEGMENTS && shape.segment_bytes(0) <= MAX_SEGMENT_BYTES,
                "{tiles} on {open}"
            );
            assert!(layout.files() < 1_000_000, "{tiles} on {open}");
            assert_eq!(u64::from(shape.capacity), layout.block_lanes() as u64 * factorial(layout.colour));
        }
    }
}

#[test]
fn a_level_takes_at_most_a_tenth_more_than_a_bit_for_each_member() {
    let stages = [
        "1 * * * * */7 * * * * */13 * * * * */19 * * * * */25 * * * * *",
        "1 2 3 4 5/6 7 * * */* * * * */* * * * */* * * * *",
        "1 2 3 4 5/6 * * * */11 * * * */16 * * * */21 * * * *",
        "1 2 3 * * */7 8 9 * * */13 14 15 * * *",
    ];
    for layout in stages.iter().flat_map(|it| METRICS.map(|metric| PatternLayout::new(&it.parse().unwrap(), metric))) {
        let bits = 8.0 * layout.shape().file_bytes() as f64 / layout.file_members() as f64;
        assert!(bits <= 1.1, "{}: {bits}", layout.picture);
    }
}

#[test]
fn every_kernel_passes_the_known_answer_test() {
    for (kernel, metric) in Kernel::available().flat_map(|kernel| METRICS.map(|metric| (kernel, metric))) {
        self_test(&Job::of_pattern("1 2/* *".parse().unwrap(), metric, None).unwrap(), kernel).unwrap();
    }
}
