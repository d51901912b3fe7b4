//! What every store promises, tried on each place where levels can lie.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use fifteen_ledger::{Chores, Clock, Mark};
use fifteen_machine::{Error, Resources, UnitSolver, Watch};
use fifteen_notation::published::Published;
use fifteen_shared::{Column, Engine, FileName, Job, Metric, Outcome, Plan, Puzzle, Task, Unit};

use super::bucket::Bucket;
use super::codec::Codec;
use super::{Folder, Medium, Place, StoreError, label, owner};
use crate::kernel::Row;
use crate::known_answer::{counts, plain_counts, solve_all};
use crate::needs::file_memory;
use crate::segment::{LevelFile, Segment};
use crate::sweeper::names_in;
use crate::{Compression, Needs, Packing, Saving, SweepPlan, Sweeper};

/// Runs a test on a sweep that has kept all of its levels, in each store.
fn in_every_store((board, depth): (&str, u32), metric: Metric, test: impl Fn(&Sweeper, &[Vec<Outcome>])) {
    let job = Job::new(Puzzle::standard(board.parse().unwrap()), metric, Some(depth), None, Engine::Sweep).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for place in [None, Some(Place::Folder(folder.path().to_owned())), Some(Place::Bucket(Bucket::in_memory()))] {
        let mut sweeper = Sweeper::prepare(&job, &Resources::in_memory(1 << 30)).unwrap();
        if let Some(place) = place {
            sweeper.store = place.store(&sweeper.plan);
        }
        test(&sweeper, &solve_all(&sweeper).unwrap());
    }
}

fn written(outcomes: &[Outcome]) -> Vec<(FileName, u64)> {
    let files = outcomes.iter().flat_map(|outcome| &outcome.stored).filter(|file| file.bytes > 0);
    files.map(|file| (FileName::parse(&file.name).unwrap(), file.bytes)).collect()
}

#[test]
fn files_are_listed_measured_and_removed_as_their_units_reported_them() {
    in_every_store(("4x3", 6), Metric::Stm, |sweeper, rounds| {
        assert_eq!(counts(sweeper, rounds), plain_counts(sweeper.plan.job()));
        let expect = written(&rounds.concat());
        let (gone, short) = (expect[0].0, (expect[1].0, expect[1].1 + 1));
        let inspect = expect.iter().map(|(name, _)| *name).collect();
        let chores = Chores {
            remove: vec![gone, gone],
            expect: [&expect[..], &[short]].concat(),
            inspect,
            list: true,
            mark: None,
        };
        let found = sweeper.caretaker().work(chores);
        assert!(found.has_removed && found.fault.is_none() && found.room > 0);
        assert_eq!((found.missing, found.listed.len()), ([gone, short.0].into(), expect.len() - 1));
        assert!(found.damaged.len() == 1 && found.damaged[&gone].ends_with("it is missing"));
    });
}

#[test]
fn a_unit_that_fails_leaves_no_file() {
    in_every_store(("4x3", 6), Metric::Mtm, |sweeper, rounds| {
        let task = Task::new(&*sweeper.plan, Unit { round: 6, index: 11 }, |unit| rounds[5].get(unit.index as usize));
        let names = names_in(&task.sources, 5);
        let last =
            sweeper.plan.sources(task.unit).iter().rfind(|file| sweeper.store.size(&names[file]).unwrap().is_some());
        sweeper.store.remove(&names[last.unwrap()]).unwrap();
        let before = sweeper.store.list().unwrap().len();
        assert!(matches!(sweeper.solve(&task, &Watch::default()), Err(Error::Damaged { .. })));
        assert_eq!(sweeper.store.list().unwrap().len(), before);
    });
}

#[test]
fn a_flipped_bit_in_any_source_is_noticed_before_its_round_ends() {
    // The levels of the first are lists, and those of the second are matrices.
    for (job, metric) in [("4x3", 6), ("5x2", 25)].into_iter().flat_map(|job| [(job, Metric::Stm), (job, Metric::Mtm)])
    {
        let (round, before) = (job.1, job.1 as usize - 1);
        in_every_store(job, metric, |sweeper, rounds| {
            let mut random = fastrand::Rng::with_seed(1);
            let Sweeper { store, pool, plan, .. } = sweeper;
            for (name, _) in written(&rounds[before]) {
                let good = store.read(&name, pool).unwrap();
                let Segment { summary, seals, .. } = &good.0[0];
                let mut buffer = pool.page().unwrap();
                buffer[..summary.padded_rows()].copy_from_slice(bytemuck::cast_slice(good.0[0].body()));
                let words = bytemuck::cast_slice_mut::<Row, u64>(&mut buffer[..summary.rows as usize]);
                words[random.usize(..words.len())] ^= 1 << random.u32(..64);
                let replace = |file: Arc<LevelFile>| {
                    store.remove(&name).unwrap();
                    store.write(&mut std::iter::once(Ok((name, file)))).unwrap();
                };
                replace(
                    LevelFile(vec![Segment {
                        summary: *summary,
                        buffer: Some(buffer),
                        seals: seals.clone(),
                        ..Segment::default()
                    }])
                    .into(),
                );
                let failure = plan.readers(round - 1, name.file).iter().find_map(|&index| {
                    let task =
                        Task::new(&**plan, Unit { round, index }, |unit| rounds[before].get(unit.index as usize));
                    sweeper.solve(&task, &Watch::default()).err()
                });
                assert!(
                    matches!(&failure, Some(Error::Damaged { name: it, .. }) if *it == name.to_string()),
                    "{failure:?}"
                );
                assert!(sweeper.caretaker().damage(&name).is_some());
                replace(good);
            }
        });
    }
}

#[test]
fn a_place_serves_one_job_and_the_newest_copy_of_one_ledger() {
    let puzzle = Puzzle::standard("3x2".parse().unwrap());
    let plan = |metric| Arc::new(SweepPlan::new(&Job::new(puzzle, metric, None, None, Engine::Sweep).unwrap()));
    for is_bucket in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let place = if is_bucket { Place::Bucket(Bucket::in_memory()) } else { Place::Folder(folder.path().join("s")) };
        let open = |state: &str, metric| {
            let (state, now) = (folder.path().join(state), Clock::start().now());
            let opened = owner::open_at(
                place.clone(),
                Some(&state),
                plan(metric),
                owner::Rules {
                    settings: Default::default(),
                    purpose: owner::Purpose::Levels(Default::default()),
                    compression: Compression::Auto,
                    units_in_flight: None,
                },
                now,
            );
            opened.map(|opened| opened.ledger.run()).map_err(|refusal| refusal.to_string())
        };
        let run = open("first.db", Metric::Stm).unwrap();
        assert_eq!(open("first.db", Metric::Stm), Ok(run));
        assert!(open("second.db", Metric::Mtm).unwrap_err().contains("another job"));
        assert!(open("second.db", Metric::Stm).unwrap_err().contains("another ledger"));
        assert!(label::write(&place, &plan(Metric::Stm), label::Label { run: !run, packs: false }, false).is_err());
        label::write_mark(&place, Mark { void_lease: 0, last_result: 1 }).unwrap();
        assert_eq!(open("first.db", Metric::Stm), Err(fifteen_ledger::Error::NotNewest.to_string()));
        place.write_note("store.txt", "mine".to_owned(), true).unwrap();
        assert!(matches!(label::of(&place, &plan(Metric::Stm)), Err(StoreError::DamagedLabel(_))));
    }
}

#[test]
fn a_packed_file_comes_back_whole_and_a_change_to_any_part_of_it_is_noticed() {
    let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, Some(14), None, Engine::Sweep).unwrap();
    let sweeper = Sweeper::prepare(&job, &Resources::in_memory(1 << 30)).unwrap();
    let (name, _) = written(&solve_all(&sweeper).unwrap()[14]).into_iter().max_by_key(|&(_, bytes)| bytes).unwrap();
    let (codec, pool) = (Codec::new(&sweeper.plan), &sweeper.pool);
    let encode = |file: &LevelFile| {
        let mut bytes = Vec::new();
        codec.encode(&name, file, &mut bytes).map(|()| bytes).unwrap()
    };
    let decode = |bytes: &[u8]| codec.decode(&name, (&mut &*bytes, bytes.len() as u64), pool, Error::failure);
    let plain = encode(&sweeper.store.read(&name, pool).unwrap());
    for packing in Packing::ALL {
        let segments = decode(&plain).unwrap().0.into_iter().map(|segment| segment.packed(packing, pool).unwrap());
        let packed = encode(&LevelFile(segments.collect()));
        let read = decode(&packed).unwrap();
        assert!(packed.len() < plain.len() && read.bytes_as_read() == packed.len() as u64 && encode(&read) == plain);
        assert!(encode(&read.repacked(pool).unwrap()) == packed);
        for at in (0..80).chain((4096..packed.len()).step_by(packed.len() / 50)).chain([packed.len() - 1]) {
            let mut spoilt = packed.clone();
            spoilt[at] ^= [1, 3, 0x80][at % 3];
            assert!(matches!(decode(&spoilt), Err(Error::Damaged { .. })), "{packing:?} at {at}");
        }
    }
}

#[test]
fn levels_that_outgrow_the_memory_that_they_were_to_stay_in_go_to_the_store() {
    let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, Some(18), None, Engine::Sweep).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let resources = |memory| Resources { store: Some(folder.path().to_owned()), ..Resources::in_memory(memory) };
    let least = Needs::new(&SweepPlan::new(&job), resources(0).threads).with_store;
    let sweeper = Sweeper::prepare(&job, &resources(least)).unwrap();
    let sweeper = sweeper.with_cache(&resources(1 << 40), Saving::Every(Duration::MAX)).unwrap();
    let mut rounds: Vec<Vec<Outcome>> = Vec::new();
    for round in 0..=18 {
        let accepted = |unit: Unit| rounds[unit.round as usize].get(unit.index as usize);
        let task = |index| Task::new(&*sweeper.plan, Unit { round, index }, accepted);
        let solve = |index| sweeper.solve(&task(index), &Watch::default()).unwrap();
        rounds.push((0..sweeper.plan.units(round)).map(solve).collect());
    }
    let published = Published::find(&job, Column::Positions).unwrap().counts;
    assert!(counts(&sweeper, &rounds).rows().iter().map(|row| row.positions).eq(published[..=18].iter().copied()));
    assert!(sweeper.store.unsaved_rounds().contains(&18) && sweeper.moved().unwrap().read > 0);
}

#[test]
fn eight_gibibytes_read_a_dense_level_of_the_fifteen_puzzle_less_than_one_and_a_half_times() {
    let job = Job::new(Puzzle::standard("4x4".parse().unwrap()), Metric::Mtm, None, None, Engine::Sweep).unwrap();
    let (plan, resources) = (SweepPlan::new(&job), Resources { threads: 4, ..Resources::in_memory(8 << 30) });
    let files = Needs::new(&plan, 4).spare_for_cache(&resources) / file_memory(&plan.layout().shape());
    assert_eq!(plan.reads_with_cache(0), plan.forecast().reads_of_a_level);
    assert!(plan.reads_with_cache(files as usize) <= 1.4, "{}", plan.reads_with_cache(files as usize));
}

/// Wherever direct I/O is accepted, a transfer that is not aligned is refused, as every one is on some file systems.
#[test]
fn a_transfer_that_direct_io_refuses_goes_through_the_cache() {
    let place = tempfile::tempdir().unwrap();
    let (folder, mut text) = (Folder::at(place.path()), String::new());
    folder.create("odd").unwrap().write_all(b"five!").unwrap();
    folder.open("odd").unwrap().read_to_string(&mut text).unwrap();
    assert_eq!(text, "five!");
}
