//! Sift's known-answer test.

use fifteen_cosets::{self as bfs, Bfs, CosetPlan};
use fifteen_machine::cache::Cache;
use fifteen_machine::{Error, Resources, UnitSolver, Watch};
use fifteen_shared::{Job, MAX_WIDE_CELLS, Plan, Unit};
use rayon::prelude::*;

use crate::{Limits, Sift};

/// The test stops at the first depth with this many positions.
const WIDEST_LEVEL: usize = 10_000;

/// So small that this job's cosets are split, both by the tree and by their entries.
const LIMITS: Limits = Limits { leaf: 100, undivided: 4 };

/// Solves the job's own units to a shallow depth, and compares each with the plain search.
pub fn self_test(job: &Job, resources: &Resources) -> Result<(), Error> {
    let levels = bfs::levels_of::<MAX_WIDE_CELLS>(job.puzzle(), job.metric());
    let depth = levels.take_while(|level| level.len() < WIDEST_LEVEL).count() as u32;
    let job = job.with_depth(Some(depth));
    // The test is small, and must not fail for want of the memory that the job itself will be refused for.
    let radius = Some(depth - depth / 3);
    let resources = Resources { cache: Cache::none(), memory: u64::MAX, radius, ..resources.clone() };
    let sift = Sift::choosing(CosetPlan::new(&job), &resources, LIMITS, |_| Cache::none())?;
    sift.check_table(&Watch::default())?;
    match first_difference(&sift, &Bfs::search(&job, &resources)?)? {
        None => Ok(()),
        Some(unit) => Err(Error::KnownAnswer { case: unit.to_string(), kernel: resources.kernel.to_string() }),
    }
}

/// The first unit that `sift` gets wrong.
pub(crate) fn first_difference(sift: &Sift, expected: &dyn UnitSolver) -> Result<Option<Unit>, Error> {
    let watch = Watch::default();
    let if_different = |index| {
        let task = Unit { round: 0, index }.into();
        Ok((sift.solve(&task, &watch)? != expected.solve(&task, &watch)?).then_some(task.unit))
    };
    (0..sift.plan.units(0)).into_par_iter().find_map_first(|index| if_different(index).transpose()).transpose()
}
