//! From a job to its plan, and to the engine that solves its units. Nothing else lists the engines.

use std::path::Path;
use std::sync::Arc;

use fifteen_cosets::listing::Lister;
use fifteen_cosets::{Bfs, CosetPlan};
use fifteen_ledger::Archive;
use fifteen_machine::{Error, Resources, UnitSolver};
use fifteen_scatter::{self as scatter, Scatter, gpu};
use fifteen_shared::{Engine, Job, Plan};
use fifteen_sift::{self as sift, Sift};
use fifteen_sweep::{self as sweep, SweepPlan, Sweeper};

/// The largest board that can be counted to the end from a table.
pub const MAX_CELLS_WITHOUT_SWEEP: usize = 12;

/// The job's rounds and units.
pub fn plan(job: &Job) -> Arc<dyn Plan> {
    match job.engine() {
        Engine::Sweep => Arc::new(SweepPlan::new(job)),
        Engine::Scatter | Engine::Sift | Engine::Bfs => Arc::new(CosetPlan::new(job)),
    }
}

/// The plan of a job that is not a sweep, as the ledger at `state` has it if one has been begun there.
pub fn plan_at(job: &Job, state: Option<&Path>) -> Arc<dyn Plan> {
    let (plan, begun) = (plan(job), state.and_then(|state| Archive::fingerprint_at(state).ok()?));
    begun.filter(|&begun| begun != plan.fingerprint()).and_then(|begun| plan.earlier(begun)).unwrap_or(plan)
}

/// Loads or builds whatever the job's engine needs, for the plan that has this fingerprint or else a new one. A job that
/// cannot fit is refused before any long work.
pub fn prepare(job: &Job, fingerprint: Option<u64>, resources: &Resources) -> Result<Box<dyn UnitSolver>, Error> {
    if let Some(card) = resources.card_for(job)? {
        return gpu::prepare(job, resources, card);
    }
    Ok(match job.engine() {
        Engine::Scatter => Box::new(Scatter::new(job, resources)?),
        Engine::Sweep => Box::new(Sweeper::prepare(job, resources)?),
        Engine::Sift => Box::new(Sift::with_plan(CosetPlan::matching(job, fingerprint), resources)?),
        Engine::Bfs => Box::new(Bfs::with_plan(&CosetPlan::matching(job, fingerprint), resources)?),
    })
}

/// As [`prepare`], for a job of scatter or of sift on the CPU.
pub fn lister(job: &Job, resources: &Resources) -> Result<Box<dyn Lister>, Error> {
    Ok(if job.engine() == Engine::Sift {
        Box::new(Sift::with_plan(CosetPlan::of_positions(job), resources)?)
    } else {
        Box::new(Scatter::new(job, resources)?)
    })
}

/// The known-answer test: the job's engine, on this kernel and device, must match the plain search on a small job.
pub fn self_test(job: &Job, resources: &Resources) -> Result<(), Error> {
    if let Some(card) = resources.card_for(job)? {
        return gpu::self_test(job, resources, card);
    }
    match job.engine() {
        Engine::Sweep => sweep::self_test(job, resources.kernel),
        engine if engine == Engine::Sift || job.board().is_wide() => sift::self_test(job, resources),
        _ => scatter::self_test(job, resources, |scatter| Ok(Box::new(scatter))),
    }
}
