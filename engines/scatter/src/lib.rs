//! Scatter: independent cosets, to a depth limit.
//!
//! A table holds everything within a radius of the goal. A position further out reaches the table's outermost *layer* by
//! some *word*, a shortest sequence of moves from its blank's cell. So to solve a *batch* (a coset that leaves ten
//! tiles free), take the words by length, send the table's entries back through each, and set their bits in the
//! batch's bitmap. The bits that were clear are the positions at that depth. `docs/internals/scatter.md` has the argument.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod bitmap;
mod build;
mod estimate;
pub mod gpu;
mod graph;
mod group;
mod lanes;
mod list;
mod mark;
mod roles;
mod runs;
mod self_test;
mod sizing;
mod stages;
mod table;
mod weights;

use std::sync::OnceLock;

pub use estimate::estimate;
use fifteen_cosets::CosetPlan;
use fifteen_machine::cache::{Cache, Table};
use fifteen_machine::kernel::Instructions;
use fifteen_machine::{Error, Kernel, Resources, Spares, UnitSolver, Watch, dispatch};
use fifteen_shared::{Cell, DepthCounts, Job, MAX_CELLS, Outcome, Plan, Provenance, Task};
use rayon::prelude::*;
pub use self_test::self_test;
use tracing::{debug, warn};

use self::graph::Graph;
use self::group::{Batch, Group, Sums, Workbench};
use self::roles::Roles;
use self::sizing::{Costs, Sizer, Sizing};
use self::stages::Stages;
use self::table::{Head, Layer};
use self::weights::Placed;

/// A job with fewer units than this has long ones, and shares each among the threads.
const MANY_UNITS: u32 = 10_000;

pub struct Scatter {
    plan: CosetPlan,
    pub(crate) roles: Roles,
    graph: Graph,
    sizing: Sizing,
    table: Table,
    pub(crate) layers: Vec<Layer>,
    /// By the blank's cell.
    stages: [OnceLock<Stages>; MAX_CELLS],
    kernel: Kernel,
    threads: usize,
    workbench: Spares<Workbench>,
}

impl Scatter {
    /// Loads or builds the table that makes the job fastest within the memory.
    pub fn new(job: &Job, resources: &Resources) -> Result<Self, Error> {
        Self::choosing(job, resources, Costs::CPU, |_| resources.cache.clone())
    }

    /// As [`new`](Self::new), at a device's costs, and with the cache chosen once the table is.
    fn choosing(
        job: &Job,
        resources: &Resources,
        costs: Costs,
        cache_for: impl Fn(&Sizing) -> Cache,
    ) -> Result<Self, Error> {
        let sizer = Sizer::new(job, resources).at(costs);
        let mut too_large = u32::MAX;
        for sizing in sizer.choices()? {
            if sizing.radius < too_large {
                let radius = sizing.radius;
                debug!(radius, table_bytes = sizing.table_bytes, other_bytes = sizing.other_bytes, "chose a table");
                match Self::open(job, resources, &cache_for(&sizing), sizing)? {
                    Some(scatter) => return Ok(scatter),
                    None => too_large = radius,
                }
                warn!("the table of radius {radius} outgrew its forecast and the memory");
            }
        }
        let more_memory = resources.engine_memory().saturating_mul(3) / 2;
        Err(sizer.refusal((resources.engine_memory() < table::MOST_TABLE_BYTES).then_some(more_memory)))
    }

    /// With a table of this radius, which is at least 1, whatever would be fastest.
    pub(crate) fn with_radius(job: &Job, resources: &Resources, radius: u32) -> Result<Self, Error> {
        let sizer = Sizer::new(job, resources);
        let sizing = sizer.sizing(radius, stages::reach(job).unwrap_or(radius));
        let needed = sizing.bytes();
        Self::open(job, resources, &resources.cache, sizing)?.ok_or_else(|| sizer.refusal(Some(needed)))
    }

    /// `None` if the table outgrows the memory.
    fn open(job: &Job, resources: &Resources, cache: &Cache, sizing: Sizing) -> Result<Option<Self>, Error> {
        let roles = Roles::new(job);
        let graph = Graph::new(&roles, job.metric());
        let room =
            resources.engine_memory().saturating_sub(sizing.other_bytes).min(sizing.table_bytes.saturating_mul(4));
        let table = cache.load_or_build(&sizing.name, sizing.table_bytes, || {
            dispatch!(resources.kernel, |lanes| build::build(lanes, &roles, &graph, sizing.radius, room))?
                .ok_or(Error::TableTooBig)
        });
        let table = match table {
            Err(Error::TableTooBig) => return Ok(None),
            table => table?,
        };
        Ok(Some(Self {
            plan: CosetPlan::new(job),
            layers: Layer::all(bytemuck::cast_slice(table.content()), &roles),
            roles,
            graph,
            sizing,
            table,
            stages: Default::default(),
            kernel: resources.kernel,
            threads: resources.threads,
            workbench: Spares::default(),
        }))
    }

    pub(crate) fn job(&self) -> &Job {
        self.plan.job()
    }

    #[inline(always)]
    pub(crate) fn content(&self) -> &[u32] {
        bytemuck::cast_slice(self.table.content())
    }

    pub(crate) fn stages(&self, blank: Cell) -> &Stages {
        let list = || Stages::new(self.job(), &self.graph, self.sizing.radius, self.layers.len(), blank);
        self.stages[usize::from(blank)].get_or_init(list)
    }

    /// The groups of a unit; none, if its cosets all weigh 0.
    pub(crate) fn groups(&self, unit_index: u32) -> Vec<Group> {
        let (numbering, prefix) = (self.job().numbering(), self.plan.prefix(unit_index));
        let (blank, weight) = (prefix[0], numbering.weight(&prefix));
        if weight == Some(0) {
            return Vec::new();
        }
        let unit = Placed::default().with(&numbering.order()[..prefix.len()], &prefix);
        let heads = Head::all(&self.roles, &self.roles.head, blank, 1 << blank, |tile| unit.cell_of(tile));
        heads.into_iter().map(|head| Group { blank, head, unit, weight }).collect()
    }

    fn with_workbench<R>(&self, work: impl FnOnce(&mut Workbench) -> Result<R, Error>) -> Result<R, Error> {
        self.workbench.with(|| Workbench::new(&self.roles), work)
    }

    fn count_batch(
        &self,
        batch: &Batch,
        workbench: &mut Workbench,
        sums: &mut Sums,
        watch: &Watch,
    ) -> Result<(), Error> {
        dispatch!(self.kernel, |lanes| lanes.enter(
            #[inline(always)]
            || self.solve_batch(lanes, batch, workbench, sums, watch)
        ))
    }

    /// Solves a group, and tells `on_batch` how many entries each batch marked.
    fn solve_group(&self, group: &Group, watch: &Watch, on_batch: &mut dyn FnMut(u64)) -> Result<Sums, Error> {
        watch.advance()?;
        let mut sums = Sums::default();
        self.with_workbench(|workbench| {
            self.for_each_batch(group, workbench, |batch, workbench| {
                self.count_batch(batch, workbench, &mut sums, watch)?;
                on_batch(workbench.runs.entries());
                Ok(())
            })
        })?;
        Ok(sums)
    }
}

impl UnitSolver for Scatter {
    fn provenance(&self) -> Provenance {
        Provenance {
            kernel: self.kernel.to_string(),
            table: self.table.name().to_owned(),
            table_digest: self.table.digest(),
        }
    }

    fn units_at_once(&self) -> usize {
        self.threads
    }

    fn solve(&self, task: &Task, watch: &Watch) -> Result<Outcome, Error> {
        let groups = self.groups(task.unit.index);
        let solve = |group| self.solve_group(group, watch, &mut |_| {});
        let sums = if self.plan.units(0) < MANY_UNITS && groups.len() > 1 {
            groups.par_iter().with_max_len(1).map(solve).try_reduce(Sums::default, |a, b| Ok(a.merged(b)))?
        } else {
            groups.iter().try_fold(Sums::default(), |sums, group| Ok::<_, Error>(sums.merged(solve(group)?)))?
        };
        Ok(CosetPlan::outcome(task.unit, &DepthCounts::from_pairs(sums.0)))
    }

    fn table_bytes(&self) -> u64 {
        self.table.content().len() as u64
    }

    fn check_table(&self, watch: &Watch) -> Result<(), Error> {
        if !self.stages.iter().filter_map(OnceLock::get).all(Stages::is_unchanged) {
            return Err(Error::TableChanged { name: format!("{} (its words)", self.table.name()) });
        }
        self.table.check(watch)
    }
}

#[cfg(test)]
mod tests;
