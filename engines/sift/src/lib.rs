//! Sift: independent cosets that are nearly empty, on boards of up to 36 cells.
//!
//! A table holds the positions at a radius from the goal, as *entries*. A position further out is the *product* of an
//! entry and a *word*, a shortest sequence of moves. The entries that one word sends into one coset are a *run* of the
//! table. A coset is split until its products fit the cache, and then they are sifted in order of depth: those that are
//! new are the positions at that depth. In STM a wide board's products are sifted as *classes*, the positions that
//! differ by moves along a *track*, which halves their number. `docs/internals/sift.md` has the argument.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod build;
mod classes;
mod estimate;
mod lanes;
mod list;
mod products;
mod self_test;
mod shape;
mod sieve;
mod sizing;
mod slots;
mod sorter;
mod table;
mod tree;
mod walk;
mod words;

use std::sync::OnceLock;

pub use estimate::estimate;
use fifteen_cosets::CosetPlan;
use fifteen_machine::cache::{Cache, Table};
use fifteen_machine::{Error, Kernel, Resources, Spares, UnitSolver, Watch};
use fifteen_shared::{Cell, Job, MAX_DEPTH, Outcome, Plan, Provenance, Task};
pub use self_test::self_test;
use tracing::{debug, warn};

use self::build::Builder;
use self::classes::Tally;
use self::shape::Shape;
use self::sieve::{Sieve, most_entries};
use self::sizing::{Sizer, Sizing};
use self::sorter::Sorter;
use self::table::{LAYER_GAP, View, layer_depths};
use self::walk::{Ground, Leaf, Scope, Trail, Walk};
use self::words::Words;

/// Sizes that change no count. Tests make them small, so that small jobs take every path.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// The most entries of a leaf, if the sieve could take more.
    pub leaf: usize,
    /// The most entries of a range that the table's tree does not divide.
    pub undivided: usize,
}

impl Limits {
    const USUAL: Self = Self { leaf: usize::MAX, undivided: 16 };
}

/// What a thread works in.
pub(crate) struct Workbench {
    trail: Trail,
    sieve: Sieve,
    sorter: Sorter,
}

impl Workbench {
    fn new() -> Result<Self, Error> {
        Ok(Self { trail: Trail::default(), sieve: Sieve::new()?, sorter: Sorter::default() })
    }
}

pub struct Sift {
    plan: CosetPlan,
    shape: Shape,
    sizing: Sizing,
    table: Table,
    layer_depths: Vec<u32>,
    /// The greatest depth that may have a position to count.
    depth: u32,
    /// By the hub's cell.
    words: Vec<OnceLock<Words>>,
    kernel: Kernel,
    threads: usize,
    limits: Limits,
    workbench: Spares<Workbench>,
}

impl Sift {
    /// Loads or builds the table that makes the job fastest within the memory.
    pub fn new(job: &Job, resources: &Resources) -> Result<Self, Error> {
        Self::with_plan(CosetPlan::new(job), resources)
    }

    /// As [`new`](Self::new), for the units of any plan.
    pub fn with_plan(plan: CosetPlan, resources: &Resources) -> Result<Self, Error> {
        Self::choosing(plan, resources, Limits::USUAL, |_| resources.cache.clone())
    }

    /// As [`with_plan`](Self::with_plan), with the cache chosen once the table is.
    fn choosing(
        plan: CosetPlan,
        resources: &Resources,
        limits: Limits,
        cache_for: impl Fn(&Sizing) -> Cache,
    ) -> Result<Self, Error> {
        let (job, shape, workbench) = (plan.job(), Shape::new(&plan), Spares::default());
        let sizer = Sizer::new(&plan, &shape, resources);
        let mut too_large = u32::MAX;
        for sizing in sizer.choices()? {
            let Sizing { radius, table_bytes, .. } = sizing;
            if radius >= too_large {
                continue;
            }
            debug!(radius, table_bytes, bytes = sizing.bytes(), "chose a table");
            let allowed = resources.engine_memory() - sizing.other_bytes;
            let room = allowed.min((table_bytes + sizing.draft_bytes).saturating_mul(4).max(1 << 26));
            let builder = Builder { shape: &shape, kernel: resources.kernel, limits, workbench: &workbench, room };
            let build = || {
                let content = builder.build(radius)?;
                if content.len() as u64 + sizing.word_bytes <= allowed { Ok(content) } else { Err(Error::TableTooBig) }
            };
            let table = match cache_for(&sizing).load_or_build(&sizing.name, table_bytes, build) {
                Err(Error::TableTooBig) => {
                    warn!("the table of radius {radius} outgrew its forecast and the memory");
                    too_large = radius;
                    continue;
                }
                table => table?,
            };
            let layer_depths = layer_depths(radius);
            let (view, limit) = (View::new(table.content(), &shape, &layer_depths), job.depth().unwrap_or(MAX_DEPTH));
            let depth = if view.is_whole() { view.radius() } else { limit };
            let words = job.board().all_cells().map(|_| OnceLock::new()).collect();
            let Resources { kernel, threads, .. } = *resources;
            return Ok(Self {
                plan,
                shape,
                sizing,
                table,
                layer_depths,
                depth,
                words,
                kernel,
                threads,
                limits,
                workbench,
            });
        }
        Err(sizer.refusal(Some(resources.engine_memory().saturating_mul(3) / 2)))
    }

    fn ground(&self, hub: Cell) -> Ground<'_> {
        let (shape, table) = (&self.shape, View::new(self.table.content(), &self.shape, &self.layer_depths));
        let (forest, track) = (self.plan.forest(), self.plan.track(hub));
        let longest = |cell| {
            let deepest = self.depth.saturating_sub(u32::from(!shape.has_parity(cell, self.depth)));
            deepest.saturating_sub(table.radius()).max(LAYER_GAP - 1)
        };
        let list = || Words::ending_on(shape.board(), shape.metric, (forest, track), longest);
        Ground { shape, table, track, words: self.words[usize::from(hub)].get_or_init(list) }
    }

    /// Gives `visit` each leaf of a unit, of at most `limit` entries.
    fn for_each_leaf(
        &self,
        unit_index: u32,
        limit: usize,
        watch: &Watch,
        mut visit: impl FnMut(&Ground, &Leaf, &mut Sieve, &mut Sorter),
    ) -> Result<(), Error> {
        watch.advance()?;
        let (numbering, prefix) = (self.plan.job().numbering(), &self.plan.prefix(unit_index));
        if numbering.weight(prefix) == Some(0) {
            return Ok(());
        }
        let (ground, limit) = (self.ground(prefix[0]), limit.min(self.limits.leaf).min(most_entries(&self.shape)));
        let scope = Scope { prefix, part: self.plan.part(unit_index), numbering: Some(numbering) };
        self.workbench.with(Workbench::new, |Workbench { trail, sieve, sorter }| {
            let visit = |leaf: &Leaf| {
                visit(&ground, leaf, sieve, sorter);
                watch.advance()
            };
            Walk { kernel: self.kernel, ground, scope, depths: 0..=self.depth, limit, trail, visit }.run()
        })
    }
}

impl UnitSolver for Sift {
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
        let mut by_weight = [None, None];
        self.for_each_leaf(task.unit.index, usize::MAX, watch, |ground, leaf, sieve, _| {
            let tally = by_weight[usize::from(leaf.weight - 1)].get_or_insert_with(|| Tally::new(self.depth));
            sieve.count(self.kernel, ground, leaf, tally);
        })?;
        let (mut tallies, track) = (Vec::new(), self.plan.track(self.plan.prefix(task.unit.index)[0]));
        for (weight, tally) in (1..).zip(by_weight).filter_map(|(weight, tally)| Some((weight, tally?))) {
            for (depth, row) in tally.positions(track).iter().enumerate() {
                for &(cell, stop) in track.stops.iter().filter(|&&(_, stop)| row[usize::from(stop)] > 0) {
                    self.plan.tally(&mut tallies, (track.hub, weight), (cell, depth), row[usize::from(stop)]);
                }
            }
        }
        Ok(CosetPlan::outcome_of(task.unit, tallies))
    }

    fn table_bytes(&self) -> u64 {
        self.table.content().len() as u64
    }

    fn check_table(&self, watch: &Watch) -> Result<(), Error> {
        if !self.words.iter().filter_map(OnceLock::get).all(Words::is_unchanged) {
            return Err(Error::TableChanged { name: format!("{} (its words)", self.table.name()) });
        }
        self.table.check(watch)
    }
}

#[cfg(test)]
mod tests;
