//! What every store promises, tried on each place where levels can lie.

use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::{Blobs, Error, Resources, UnitSolver, Watch};
use fifteen_notation::published::Published;
use fifteen_shared::store::StoreRequest;
use fifteen_shared::{Column, Engine, FileName, Job, Metric, Outcome, Plan, Puzzle, Task, Unit};
use fifteen_storage::{Folder, Memory};

use super::codec::Codec;
use crate::block::Row;
use crate::known_answer::{counts, plain_counts, solve_all};
use crate::needs::file_memory;
use crate::segment::{LevelFile, Segment};
use crate::sweeper::names_in;
use crate::{Needs, Saving, SweepPlan, Sweeper};

/// Runs a test on a sweep that has kept all of its levels, in each store.
fn in_every_store((board, depth): (&str, u32), metric: Metric, test: impl Fn(&Sweeper, &[Vec<Outcome>])) {
    let job = Job::new(Puzzle::standard(board.parse().unwrap()), metric, Some(depth), None, Engine::Sweep).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let stores: [Option<Arc<dyn Blobs>>; 3] =
        [None, Some(Arc::new(Folder::at(folder.path()))), Some(Arc::new(Memory::default()))];
    for store in stores {
        let sweeper = Sweeper::prepare(&job, &Resources { store, ..Resources::in_memory(1 << 30) }).unwrap();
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
        let request = StoreRequest {
            remove: vec![gone, gone],
            expect: [&expect[..], &[short]].concat(),
            inspect,
            list: true,
            mark: None,
        };
        let found = sweeper.store.execute(request);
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
        let last = sweeper
            .plan
            .sources(task.unit)
            .iter()
            .rfind(|file| sweeper.store.sizes(&[names[file]]).remove(0).unwrap().is_some());
        sweeper.store.remove(&[names[last.unwrap()]]);
        let before = sweeper.store.list().unwrap().len();
        assert!(matches!(sweeper.solve(&task, &Watch::default()), Err(Error::Damaged { .. })));
        assert_eq!(sweeper.store.list().unwrap().len(), before);
    });
}

#[test]
fn a_flipped_bit_in_any_source_is_noticed_before_its_round_ends() {
    let check = |job: (&str, u32), metric| {
        let (round, before) = (job.1, job.1 as usize - 1);
        in_every_store(job, metric, |sweeper, rounds| {
            let mut random = fastrand::Rng::with_seed(1);
            let Sweeper { store, pool, plan, .. } = sweeper;
            for (name, _) in written(&rounds[before]) {
                let good = store.read(&name, pool, &Watch::default()).unwrap();
                let Segment { summary, .. } = &good.segments[0];
                let mut buffer = pool.page().unwrap();
                buffer[..summary.padded_rows()].copy_from_slice(bytemuck::cast_slice(good.segments[0].body()));
                let words = bytemuck::cast_slice_mut::<Row, u64>(&mut buffer[..summary.rows as usize]);
                words[random.usize(..words.len())] ^= 1 << random.u32(..64);
                let replace = |file: Arc<LevelFile>| {
                    store.remove(&[name]);
                    store.write(&mut std::iter::once(Ok((name, file)))).unwrap();
                };
                replace(
                    LevelFile::new(vec![Segment { summary: *summary, buffer: Some(buffer), ..Segment::default() }])
                        .into(),
                );
                let failure = plan.readers(round - 1, name.file).iter().find_map(|&index| {
                    let task =
                        Task::new(&**plan, Unit { round, index }, |unit| rounds[before].get(unit.index as usize));
                    sweeper.solve(&task, &Watch::default()).err()
                });
                assert!(matches!(&failure, Some(Error::Damaged { name: it, .. }) if *it == name), "{failure:?}");
                assert!(store.damage(&name).unwrap().is_some());
                replace(good);
            }
        });
    };
    // The levels of the first are lists, and those of the second are matrices. They wait for the disk side by side.
    std::thread::scope(|scope| {
        for job in [("4x3", 6), ("5x2", 25)] {
            for metric in [Metric::Stm, Metric::Mtm] {
                scope.spawn(move || check(job, metric));
            }
        }
    });
}

#[test]
fn a_compressed_file_comes_back_whole_and_a_change_to_any_part_of_it_is_noticed() {
    let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, Some(14), None, Engine::Sweep).unwrap();
    let sweeper = Sweeper::prepare(&job, &Resources::in_memory(1 << 30)).unwrap();
    let (name, _) = written(&solve_all(&sweeper).unwrap()[14]).into_iter().max_by_key(|&(_, bytes)| bytes).unwrap();
    let (codec, pool) = (Codec::new(&sweeper.plan), &sweeper.pool);
    let encode = |file: Arc<LevelFile>| codec.encode(name, &file).parts.concat();
    let decode = |bytes: &[u8]| codec.decode(&name, &mut &*bytes, bytes.len() as u64, pool).unwrap();
    let plain = encode(sweeper.store.read(&name, pool, &Watch::default()).unwrap());
    let segments = decode(&plain).unwrap().segments.into_iter().map(|segment| segment.compressed(pool).unwrap());
    let compressed = encode(LevelFile::new(segments.collect()).into());
    let read = || decode(&compressed).unwrap();
    assert!(compressed.len() < plain.len() && read().bytes_as_read == compressed.len() as u64);
    assert!(encode(read().into()) == plain);
    for at in (0..80).chain((4096..compressed.len()).step_by(compressed.len() / 50)).chain([compressed.len() - 1]) {
        let mut spoilt = compressed.clone();
        spoilt[at] ^= [1, 3, 0x80][at % 3];
        assert!(matches!(decode(&spoilt), Err(Error::Damaged { .. })), "at {at}");
    }
}

#[test]
fn levels_that_outgrow_the_memory_that_they_were_to_stay_in_go_to_the_store() {
    let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, Some(18), None, Engine::Sweep).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let store: Arc<dyn Blobs> = Arc::new(Folder::at(folder.path()));
    let resources = |memory| Resources { store: Some(store.clone()), ..Resources::in_memory(memory) };
    let least = Needs::new(&SweepPlan::new(&job), resources(0).threads).with_store;
    let sweeper = Sweeper::prepare(&job, &resources(least)).unwrap();
    let sweeper = sweeper.with_cache(&resources(1 << 40), Saving::Every(Duration::MAX), Box::new(|_| Ok(())));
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
