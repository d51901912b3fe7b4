//! When a count that names no engine is better swept.

use fifteen_cosets::Growth;
use fifteen_machine::Resources;
use fifteen_shared::{Engine, Job, MAX_DEPTH};

use super::needs;
use crate::plan::SweepPlan;

/// On smaller boards either engine is done in a moment, and scatter has less to set up.
const LEAST_CELLS: usize = 12;

/// Scatter's cost multiplies with each depth, and the sweep's does not. They cross when about this share of the
/// puzzle is within the depth.
const LEAST_SHARE: f64 = 0.01;

/// Whether a sweep in memory would fit, and be the faster.
pub fn is_better_in_memory(job: &Job, resources: &Resources) -> bool {
    let within = || Growth::of_positions(job.puzzle(), job.metric()).within(job.depth().unwrap_or(MAX_DEPTH));
    job.board().cells() >= LEAST_CELLS
        && within() >= LEAST_SHARE * job.board().positions() as f64
        && needs::fit(&SweepPlan::new(&job.with_engine(Engine::Sweep)), resources).is_ok()
}
