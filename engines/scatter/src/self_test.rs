//! Scatter's known-answer test.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, panic, thread};

use fifteen_cosets::{self as bfs, Bfs};
use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Resources, UnitSolver, Watch};
use fifteen_shared::{Engine, Job, Plan, Unit};

use super::{Scatter, stages};

/// The test stops at the first depth with this many positions.
const WIDEST_LEVEL: usize = 5000;

const WORD_LENGTH: u32 = 3;

/// Solves the job's own units to a shallow depth, on whatever `on_device` makes of the engine, and compares each
/// with the plain search.
pub fn self_test(
    job: &Job,
    resources: &Resources,
    on_device: impl FnOnce(Scatter) -> Result<Box<dyn UnitSolver>, Error>,
) -> Result<(), Error> {
    let depth = bfs::levels(job.puzzle(), job.metric()).take_while(|level| level.len() < WIDEST_LEVEL).count();
    let job = job.with_depth(Some(depth as u32)).with_engine(Engine::Scatter);
    // The test is small, and must not fail for want of the memory that the job itself will be refused for.
    let resources = Resources { cache: Cache::none(), memory: u64::MAX, ..resources.clone() };
    let radius = stages::reach(&job).unwrap_or(0).saturating_sub(WORD_LENGTH).max(1);
    let solver = on_device(Scatter::with_radius(&job, &resources, radius)?)?;
    // A machine that cannot hold even this table would otherwise fail only once it had done real work.
    solver.check_table(&Watch::default())?;
    match first_difference(&job, &*solver, &Bfs::search(&job, &resources)?)? {
        None => Ok(()),
        Some(unit) => Err(Error::KnownAnswer { case: unit.to_string(), kernel: solver.provenance().kernel }),
    }
}

/// The first unit that `solver` gets wrong. It solves as many at once as it does for a worker.
pub(super) fn first_difference(job: &Job, solver: &dyn UnitSolver, expected: &Bfs) -> Result<Option<Unit>, Error> {
    let (units, next, watch) = (fifteen_cosets::CosetPlan::new(job).units(0), AtomicU32::new(0), Watch::default());
    let compare = || {
        for index in iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < units) {
            let task = Unit { round: 0, index }.into();
            if solver.solve(&task, &watch)? != expected.solve(&task, &watch)? {
                return Ok(Some(task.unit));
            }
        }
        Ok(None)
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, compare).map_err(Error::io("cannot start a thread"));
        let threads: Vec<_> = (0..solver.units_at_once().max(1)).map(spawn).collect::<Result<_, _>>()?;
        let found = threads.into_iter().map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        Ok(found.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten().min_by_key(|unit| unit.index))
    })
}
