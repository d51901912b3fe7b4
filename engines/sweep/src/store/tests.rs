//! What every store promises, tried on each place where levels can lie.

use std::io::{Read, Write};
use std::sync::Arc;

use fifteen_ledger::{Chores, Clock, Mark};
use fifteen_machine::{Error, Resources, UnitSolver, Watch};
use fifteen_shared::{Engine, FileName, Job, Metric, Outcome, Plan, Puzzle, Task, Unit};

use super::bucket::Bucket;
use super::{Folder, Medium, Place, StoreError, label, owner};
use crate::kernel::Row;
use crate::known_answer::{counts, plain_counts, solve_all};
use crate::segment::{LevelFile, Segment};
use crate::sweeper::names_in;
use crate::{SweepPlan, Sweeper};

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
                let Segment { summary, buffer, seals } = &good.0[0];
                let mut buffer = pool.copy(buffer.as_ref().unwrap()).unwrap();
                let words = bytemuck::cast_slice_mut::<Row, u64>(&mut buffer[..summary.rows as usize]);
                words[random.usize(..words.len())] ^= 1 << random.u32(..64);
                let replace = |file: Arc<LevelFile>| {
                    store.remove(&name).unwrap();
                    store.write(&mut std::iter::once(Ok((name, file)))).unwrap();
                };
                replace(
                    LevelFile(vec![Segment { summary: *summary, buffer: Some(buffer), seals: seals.clone() }]).into(),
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
                (Default::default(), owner::Purpose::Levels(Default::default())),
                now,
            );
            opened.map(|(ledger, _)| ledger.run()).map_err(|refusal| refusal.to_string())
        };
        let run = open("first.db", Metric::Stm).unwrap();
        assert_eq!(open("first.db", Metric::Stm), Ok(run));
        assert!(open("second.db", Metric::Mtm).unwrap_err().contains("another job"));
        assert!(open("second.db", Metric::Stm).unwrap_err().contains("another ledger"));
        assert!(label::write(&place, &plan(Metric::Stm), !run, false).is_err());
        label::write_mark(&place, Mark { void_lease: 0, last_result: 1 }).unwrap();
        assert_eq!(open("first.db", Metric::Stm), Err(fifteen_ledger::Error::NotNewest.to_string()));
        place.write_note("store.txt", "mine".to_owned(), true).unwrap();
        assert!(matches!(label::run(&place, &plan(Metric::Stm)), Err(StoreError::DamagedLabel(_))));
    }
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
