use std::collections::HashSet;
use std::sync::Mutex;

use fifteen_cosets::listing::Listing;
use fifteen_cosets::{self as bfs, Bfs};
use fifteen_shared::{Board, Engine, FixedSet, Metric, Puzzle, Unit};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn resources(kernel: Kernel) -> Resources {
    Resources { kernel, ..Resources::in_memory(1 << 30) }
}

/// Holds every kernel to the plain search, unit by unit, and the kernels' tables to each other.
fn check(job: &Job, radius: u32) {
    let expected = Bfs::search(job, &resources(Kernel::Plain)).unwrap();
    let (plan, watch) = (fifteen_cosets::CosetPlan::new(job), Watch::default());
    let mut digests = Vec::new();
    for kernel in Kernel::available() {
        let scatter = Scatter::with_radius(job, &resources(kernel), radius).unwrap();
        digests.push(scatter.provenance().table_digest);
        for index in 0..plan.units(0) {
            let task = Unit { round: 0, index }.into();
            let outcome = scatter.solve(&task, &watch).unwrap();
            assert_eq!(outcome, expected.solve(&task, &watch).unwrap(), "{job}, radius {radius}, {kernel}");
            plan.check(&outcome).unwrap();
        }
    }
    assert!(digests.iter().all(|&digest| digest == digests[0]));
}

/// A job that ends at the first depth with `width` positions, with the fixed tiles that `choices` picks, closed under
/// the mirror or not.
pub(super) fn small_job(board: Board, blank: u32, metric: Metric, choices: &[u8], closed: bool, width: usize) -> Job {
    let puzzle = Puzzle::new(board, blank % board.cells() as u32).unwrap();
    let mut tokens = vec![0];
    for choice in choices {
        let tile = 1 + choice % (board.cells() as u8 - 1);
        let partner = puzzle.mirror().filter(|_| closed).map_or(tile, |mirror| mirror.token(tile));
        if FixedSet::of(&[&tokens[..], &[tile, partner]].concat()).count() + 2 <= board.cells() {
            tokens.extend([tile, partner]);
        }
    }
    let depth = bfs::levels(puzzle, metric).take_while(|level| level.len() < width).count() as u32;
    Job::new(puzzle, metric, Some(depth), Some(FixedSet::of(&tokens)), Engine::Scatter).unwrap()
}

fn check_with_words(job: &Job, word_length: u32) {
    check(job, stages::reach(job).unwrap().saturating_sub(word_length).max(1));
}

pub(super) fn metrics() -> impl Strategy<Value = Metric> {
    prop::sample::select(Metric::ALL.to_vec())
}

pub(super) fn choices() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..14)
}

pub(super) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(15), failure_persistence: None, max_shrink_iters: 20, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_board_matches_the_plain_search(
        board in prop::sample::select(Board::all().collect::<Vec<_>>()),
        blank in 0..16u32, metric in metrics(), choices in choices(), word_length in 0..7u32,
    ) {
        check_with_words(&small_job(board, blank, metric, &choices, false, 8000), word_length);
    }

    #[test]
    fn square_boards_match_the_plain_search_in_their_weights(
        side in 2..=4u32, blank in 0..16u32, metric in metrics(), choices in choices(), word_length in 0..6u32,
    ) {
        check_with_words(&small_job(Board::new(side, side).unwrap(), blank, metric, &choices, true, 8000), word_length);
    }
}

#[test]
fn each_kind_of_layout_matches_the_plain_search() {
    for fixed in ["mackenzie", "stannic", "0", "0,2,5,3,9,4,13", "0,1,2,5,6,3,9", "0,2,5,3,9,6,11", "0,2,3,4"] {
        for (metric, depth, radius) in [(Metric::Mtm, 9, 5), (Metric::Stm, 15, 10)] {
            let job = Job::new(
                Puzzle::standard(Board::FIFTEEN),
                metric,
                Some(depth),
                Some(fixed.parse().unwrap()),
                Engine::Scatter,
            );
            check(&job.unwrap(), radius);
        }
    }
}

#[test]
fn every_radius_counts_and_lists_what_the_plain_search_does() {
    for (board, blank, depths) in
        [("2x2", 3, [6, 6, 3]), ("3x2", 1, [19, 18, 8]), ("3x3", 4, [12, 9, 4]), ("4x3", 11, [9, 7, 3])]
    {
        for (metric, depth) in [Metric::Stm, Metric::Mtm, Metric::Hmm].into_iter().zip(depths) {
            let puzzle = Puzzle::new(board.parse().unwrap(), blank).unwrap();
            let job = Job::new(puzzle, metric, Some(depth), None, Engine::Scatter).unwrap();
            let level = HashSet::<_>::from_iter(bfs::levels_of(puzzle, metric).nth(depth as usize).unwrap());
            for radius in 1..=stages::reach(&job).unwrap() {
                check(&job, radius);
                let scatter = Scatter::with_radius(&job, &resources(Kernel::best()), radius).unwrap();
                let listed = Mutex::new(HashSet::new());
                let count = Listing::new(&job, &scatter, &|| {}).all(|positions| {
                    listed.lock().unwrap().extend(positions.iter().copied());
                    true
                });
                let is_level = count.unwrap() == level.len() as u64 && listed.into_inner().unwrap() == level;
                assert!(is_level, "{job}, radius {radius}");
            }
        }
    }
}

/// Batches here are dense enough to be recounted, and to overflow the journal.
#[test]
fn whole_boards_match_the_plain_search() {
    for (metric, past_the_end, radius) in [(Metric::Stm, 33, 24), (Metric::Mtm, 26, 20), (Metric::Hmm, 13, 21)] {
        let job = Job::new(Puzzle::standard("3x3".parse().unwrap()), metric, None, None, Engine::Scatter).unwrap();
        check(&job, 255);
        check(&job.with_depth(Some(past_the_end)), radius);
    }
}

#[test]
fn the_least_depths_match_the_plain_search() {
    for metric in Metric::ALL {
        for depth in 0..3 {
            check(
                &Job::new(Puzzle::standard("4x3".parse().unwrap()), metric, Some(depth), None, Engine::Scatter)
                    .unwrap(),
                1,
            );
        }
    }
}

fn fifteen(depth: u32) -> Job {
    Job::new(Puzzle::standard(Board::FIFTEEN), Metric::Mtm, Some(depth), None, Engine::Scatter).unwrap()
}

#[test]
fn the_table_does_not_depend_on_the_threads() {
    let digest = |threads, kernel| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Scatter::with_radius(&fifteen(12), &resources(kernel), 10).unwrap().provenance().table_digest)
    };
    Kernel::available().for_each(|kernel| assert_eq!(digest(1, kernel), digest(5, kernel)));
}

#[test]
fn the_radius_follows_the_depth_and_the_memory() {
    let radius = |depth, memory| {
        let (job, resources) = (fifteen(depth), Resources { threads: 2, ..Resources::in_memory(memory) });
        Sizer::new(&job, &resources).choices().map(|choices| choices[0].radius)
    };
    assert!(radius(12, 64 << 30).unwrap() <= 11);
    assert!(radius(28, 1 << 30).unwrap() < radius(28, 16 << 30).unwrap());
    assert!(radius(40, 2 << 30).unwrap_err().to_string().contains("words for depth 40"));
}

#[test]
fn a_cancelled_unit_stops() {
    let job = fifteen(6);
    let scatter = Scatter::new(&job, &resources(Kernel::best())).unwrap();
    let watch = Watch::default();
    watch.cancel();
    let unit = Unit { round: 0, index: scatter.plan.unit_of(&job.puzzle().goal()) };
    assert!(matches!(scatter.solve(&unit.into(), &watch), Err(Error::Cancelled)));
}

#[test]
fn the_known_answer_test_catches_a_wrong_engine() {
    for resources in Kernel::available().map(resources) {
        let job = fifteen(23);
        self_test(&job, &resources, |scatter| Ok(Box::new(scatter))).unwrap();
        let losing_a_layer = self_test(&job, &resources, |mut scatter| {
            scatter.layers[2] = scatter.layers[1];
            Ok(Box::new(scatter))
        });
        assert!(losing_a_layer.unwrap_err().to_string().contains("known-answer test failed"));
    }
}

#[test]
fn no_memory_buys_a_table_beyond_its_addresses() {
    let choices = |job: Job| Sizer::new(&job, &Resources::in_memory(1 << 60)).choices();
    let largest = choices(fifteen(32)).unwrap().iter().map(|sizing| sizing.table_bytes).max().unwrap();
    assert!((64 << 30..=256 << 30).contains(&largest), "{largest}");
    assert!(matches!(choices(fifteen(32).with_depth(None)), Err(Error::Unaddressable { deepest: Some(32..), .. })));
}

#[test]
fn a_change_to_the_table_or_the_words_is_seen_and_preparing_again_mends_it() {
    use std::io::{Seek, SeekFrom, Write};

    let folder = tempfile::tempdir().unwrap();
    let resources = Resources { cache: Cache::at(folder.path()), ..resources(Kernel::best()) };
    let (prepare, watch) = (|| Scatter::new(&fifteen(8), &resources).unwrap(), Watch::default());
    let scatter = prepare();
    scatter.check_table(&watch).unwrap();
    let file = std::fs::File::options().write(true).open(folder.path().join(format!("{}.table", scatter.table.name())));
    let mut file = file.unwrap();
    file.seek(SeekFrom::Start(scatter.table_bytes())).and_then(|_| file.write_all(&[0xff])).unwrap();
    assert!(matches!(scatter.check_table(&watch), Err(Error::TableChanged { .. })));

    let mut fresh = prepare();
    fresh.stages(0);
    fresh.check_table(&watch).unwrap();
    assert_eq!(fresh.provenance(), scatter.provenance());
    fresh.stages[0].get_mut().unwrap().words[0].label_of[3] ^= 1;
    assert!(matches!(fresh.check_table(&watch), Err(Error::TableChanged { .. })));
}
