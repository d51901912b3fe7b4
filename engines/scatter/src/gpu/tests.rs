use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use fifteen_cosets::Bfs;
use fifteen_shared::{Board, Engine, Metric, Puzzle, Unit, lehmer};
use proptest::prelude::*;

use super::emulator::{Emulator, ranker};
use super::*;
use crate::roles::Roles;
use crate::self_test::first_difference;
use crate::sizing::{Costs, Sizer};
use crate::stages::reach;
use crate::tests::{choices, metrics, seeded, small_job};

/// The shared memory of a block, in KiB: H100, A100, GeForce 30 and 40, V100, T4, GeForce 10.
const SHARED_KIB: [u32; 6] = [227, 163, 99, 96, 64, 48];
const H100: u32 = SHARED_KIB[0];

fn resources() -> Resources {
    Resources::in_memory(1 << 30)
}

fn job(board: &str, metric: Metric, depth: Option<u32>, fixed: Option<&str>) -> Job {
    let (puzzle, fixed) = (Puzzle::standard(board.parse().unwrap()), fixed.map(|fixed| fixed.parse().unwrap()));
    Job::new(puzzle, metric, depth, fixed, Engine::Scatter).unwrap()
}

fn engine(job: &Job, radius: u32, card: Box<Emulator>) -> Gpu {
    Gpu::new(Scatter::with_radius(job, &resources(), radius).unwrap(), card).unwrap()
}

fn home(job: &Job) -> Task {
    Unit { round: 0, index: CosetPlan::new(job).unit_of(&job.puzzle().goal()) }.into()
}

/// Holds the kernel to the plain search, unit by unit.
fn check(job: &Job, radius: u32, shared_kib: u32, threads: u32) {
    let gpu = engine(job, radius, Emulator::new(shared_kib, threads));
    let wrong = first_difference(job, &gpu, &Bfs::search(job, &resources()).unwrap()).unwrap();
    assert_eq!(wrong, None, "{job}, radius {radius}, {shared_kib} KiB, {threads} threads");
}

fn check_with_words(job: &Job, word_length: u32, shared_kib: u32) {
    check(job, reach(job).unwrap().saturating_sub(word_length).max(1), shared_kib, 32);
}

fn cards() -> impl Strategy<Value = u32> {
    prop::sample::select(SHARED_KIB.to_vec())
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_board_matches_the_plain_search(
        board in prop::sample::select(Board::all().collect::<Vec<_>>()),
        blank in 0..16u32, metric in metrics(), choices in choices(), word_length in 0..4u32, card in cards(),
    ) {
        check_with_words(&small_job(board, blank, metric, &choices, false, 300), word_length, card);
    }

    #[test]
    fn square_boards_match_the_plain_search_in_their_weights(
        side in 2..=4u32, blank in 0..16u32, metric in metrics(), choices in choices(), word_length in 0..4u32,
        card in cards(),
    ) {
        check_with_words(&small_job(Board::new(side, side).unwrap(), blank, metric, &choices, true, 300), word_length, card);
    }
}

#[test]
fn each_kind_of_layout_matches_the_plain_search() {
    let sets = ["mackenzie", "stannic", "0", "0,2,5,3,9,4,13", "0,1,2,5,6,3,9", "0,2,5,3,9,6,11", "0,2,3,4"];
    for (fixed, card) in sets.into_iter().zip([H100, 163].into_iter().cycle()) {
        check(&job("4x4", Metric::Mtm, Some(7), Some(fixed)), 5, card, 32);
        check(&job("4x4", Metric::Stm, Some(13), Some(fixed)), 10, card, 32);
    }
}

/// Runs here are thousands of entries long, and stages outlast rounds.
#[test]
fn whole_boards_match_the_plain_search_with_full_blocks() {
    for (metric, past_the_end, radius) in [(Metric::Stm, 33, 20), (Metric::Mtm, 26, 16), (Metric::Hmm, 14, 19)] {
        check(&job("3x3", metric, None, None), 255, H100, 1024);
        check(&job("3x3", metric, Some(past_the_end), None), radius, H100, 1024);
    }
    // These cards have room for a third of a batch.
    check(&job("3x3", Metric::Mtm, Some(26), None), 20, 8, 640);
    check(&job("3x3", Metric::Stm, Some(33), Some("0,2,4,3,7")), 28, 5, 96);
}

/// The plain search cannot fill a batch of the 4x4 board, so the CPU's engine stands in for it.
#[test]
fn dense_batches_match_the_cpu_on_every_card() {
    let job = job("4x4", Metric::Mtm, Some(15), None);
    let expected = Scatter::with_radius(&job, &resources(), 12).unwrap().solve(&home(&job), &Watch::default()).unwrap();
    for (card, threads) in SHARED_KIB.into_iter().zip([1024, 128, 64, 32, 32, 32]) {
        let gpu = engine(&job, 12, Emulator::new(card, threads));
        assert_eq!(gpu.solve(&home(&job), &Watch::default()).unwrap(), expected, "{card} KiB");
    }
}

#[test]
fn the_least_depths_match_the_plain_search() {
    for metric in Metric::ALL {
        for depth in 0..3 {
            check(&job("4x3", metric, Some(depth), None), 1, H100, 64);
        }
    }
}

#[test]
fn the_kernel_ranks_every_entry_in_lexicographic_order() {
    let (rank, mut random) = (ranker(), fastrand::Rng::with_seed(15));
    let mut shuffled = || {
        let mut values: [u8; 16] = std::array::from_fn(|value| value as u8);
        random.shuffle(&mut values);
        values
    };
    for number in 0..lehmer::arrangements(10, 8) {
        let (slot_of, label_of, mirrored) = (shuffled(), shuffled(), number % 3 == 0);
        let place = |slot| label_of.iter().position(|&label| slot_of[usize::from(label)] == slot).unwrap() as u32;
        let slots = lehmer::unrank(number, 8, 10);
        let entry = (0..8).map(|tile| place(slots[tile ^ usize::from(mirrored)]) << (4 * tile)).sum();
        assert_eq!(u64::from(rank(entry, &slot_of, visits::nibbles(&label_of), mirrored)), number);
    }
}

#[test]
fn a_batch_fits_an_h100_whole_and_other_cards_in_passes() {
    let roles = Roles::new(&job("4x4", Metric::Mtm, Some(30), None));
    let passes = SHARED_KIB.map(|card| {
        let room = Emulator::new(card, 32).facts.bitmap_room;
        let windows = Windows::new(&roles, room);
        assert!(windows.bitmap_bytes <= room);
        windows.passes()
    });
    assert_eq!(passes, [1, 2, 3, 3, 4, 6]);
}

#[test]
fn the_known_answer_test_passes_the_kernel_and_names_a_wrong_card() {
    let job = job("4x3", Metric::Mtm, Some(23), None);
    let test = |spoil: fn(&mut Scatter)| {
        crate::self_test(&job, &resources(), |mut scatter| {
            spoil(&mut scatter);
            Ok(Box::new(Gpu::new(scatter, Emulator::new(H100, 32))?))
        })
    };
    test(|_| {}).unwrap();
    let message = test(|scatter| scatter.layers[2] = scatter.layers[1]).unwrap_err().to_string();
    assert!(message.contains("known-answer test failed") && message.contains("cuda (emulator)"), "{message}");
}

#[test]
fn waiting_parcels_share_a_launch_and_keep_their_own_sums() {
    let (job, card) = (job("4x4", Metric::Mtm, Some(12), None), Emulator::new(H100, 32));
    let probe = card.probe.clone();
    let (gpu, watch) = (engine(&job, 9, card), Watch::default());
    let parcel = || {
        let mut parcel = Parcel::default();
        gpu.packer.pack(&gpu.packer.scatter.groups(home(&job).unit.index)[0], &mut parcel);
        parcel
    };
    let alone = gpu.feeder.wait(gpu.feeder.submit(parcel()), &watch).unwrap();
    assert_eq!(alone[..2], [1, 1]);
    // Made first, so that they arrive much faster than they are solved.
    let parcels: Vec<_> = (0..40).map(|_| parcel()).collect();
    let tickets: Vec<_> = parcels.into_iter().map(|parcel| gpu.feeder.submit(parcel)).collect();
    assert!(tickets.into_iter().all(|ticket| gpu.feeder.wait(ticket, &watch).unwrap() == alone));
    assert!(probe.launches.load(Relaxed) <= 20);
}

fn wait_until(is_so: impl Fn() -> bool) {
    while !is_so() {
        thread::sleep(Duration::from_millis(2));
    }
}

/// Each batch of this job marks many billions of entries, so the test would take hours if the kernel ran on.
#[test]
fn a_long_batch_shows_progress_and_stops_when_cancelled() {
    let (job, card) = (job("5x2", Metric::Mtm, Some(41), Some("0")), Emulator::new(H100, 32));
    let probe = card.probe.clone();
    let (gpu, watch) = (engine(&job, 22, card), Watch::default());
    thread::scope(|scope| {
        let solving = scope.spawn(|| gpu.solve(&home(&job), &watch));
        wait_until(|| watch.steps() > 2 || solving.is_finished());
        watch.cancel();
        assert!(matches!(solving.join().unwrap(), Err(Error::Cancelled)));
    });
    wait_until(|| probe.running.load(Relaxed) == 0);
    assert_eq!(probe.stopped.load(Relaxed), 1);
}

#[test]
fn a_card_that_fails_fails_the_unit() {
    let (job, card) = (job("3x3", Metric::Mtm, Some(9), None), Emulator::new(H100, 32));
    card.probe.broken.store(1, Relaxed);
    let failure = engine(&job, 6, card).solve(&home(&job), &Watch::default());
    assert!(matches!(failure, Err(error) if !error.is_bad_input() && error.to_string().contains("broken")));
}

#[test]
fn a_change_to_any_copy_on_the_card_is_seen() {
    let card = Emulator::new(H100, 32);
    let probe = card.probe.clone();
    let gpu = engine(&job("4x4", Metric::Mtm, Some(15), None), 12, card);
    gpu.check_table(&Watch::default()).unwrap();
    for replica in &gpu.replicas {
        probe.spoilt.store(replica.address, Relaxed);
        let failure = gpu.check_table(&Watch::default());
        assert!(matches!(failure, Err(Error::TableChanged { name }) if name.contains("on the card")));
    }
}

#[test]
fn a_fast_card_takes_a_smaller_table_than_the_cpu() {
    let job = job("4x4", Metric::Mtm, Some(26), None);
    let resources = Resources { threads: 16, ..Resources::in_memory(100 << 30) };
    let radius = |costs| Sizer::new(&job, &resources).at(costs).choices().unwrap()[0].radius;
    let fast = Emulator::new(H100, 32).facts;
    let slow = card::Facts { processors: 6, ..Emulator::new(48, 32).facts };
    let [fast, slow] = [fast, slow].map(|card| radius(sizing::costs(&job, &resources, &card)));
    assert!(fast < slow && fast < radius(Costs::CPU), "{fast} {slow}");
}

#[test]
fn the_table_fits_the_card_or_the_job_is_refused() {
    let card = |free_bytes| card::Facts { free_bytes, processors: 1, ..Emulator::new(H100, 32).facts };
    let table_bytes = |depth, free_bytes| {
        let resources = Resources { threads: 1, ..Resources::in_memory(4 << 30) };
        let scatter = sizing::scatter_for(&job("4x4", Metric::Mtm, Some(depth), None), &resources, &card(free_bytes));
        scatter.map(|scatter| scatter.table.content().len())
    };
    assert!(table_bytes(16, 8 << 30).unwrap() > 12 << 20);
    assert!(table_bytes(16, 140 << 20).unwrap() < 12 << 20);
    let refusal = table_bytes(28, 140 << 20).unwrap_err();
    assert!(refusal.to_string().contains("emulator has 140.0 MiB free"), "{refusal}");
    assert!(matches!(refusal, Error::CardTooSmall { deepest: Some(_), .. }));
}
