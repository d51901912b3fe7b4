//! The sweep as a solver of units: from a task's sources to its files and its tally.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread::{self, ScopedJoinHandle};

use fifteen_machine::{Error, Kernel, Resources, UnitSolver, Watch};
use fifteen_shared::{Content, FileId, FileName, Job, Keeper, Outcome, Provenance, Task, Unit};

use super::allowance::Allowance;
use super::block_ops::BlockOps;
use super::needs::{self, OUTPUTS_IN_FLIGHT};
use super::pool::Pool;
use super::segment::LevelFile;
use super::store::{DiskStore, Folder, Medium, MemoryStore, label};
use super::target::{Target, build_files};
use crate::plan::{Address, LevelTally, SweepPlan, UnitFiles};

/// The files that a unit has built, with their sizes, and their tally.
type Product = (Vec<(FileName, u64)>, LevelTally);

/// The names of some files of one level.
pub(super) type Names = HashMap<FileId, FileName>;

enum Store {
    Memory(Arc<MemoryStore>),
    Disk(Arc<DiskStore>, Allowance),
}

pub struct Sweeper {
    pub(super) plan: Arc<SweepPlan>,
    pub(super) ops: BlockOps,
    goal: Vec<Address>,
    kernel: Kernel,
    pool: Arc<Pool>,
    store: Store,
    units_at_once: usize,
}

impl Sweeper {
    /// A sweep that keeps its levels on `medium`, or else in memory. One that cannot fit the memory is refused.
    pub fn new(job: &Job, resources: &Resources, medium: Option<Arc<dyn Medium>>) -> Result<Self, Error> {
        let plan = Arc::new(SweepPlan::new(job));
        let needs::Fit { pool_bytes, units_at_once } = needs::fit(&plan, resources, medium.is_some())?;
        let ops = BlockOps::new(plan.layout(), resources.kernel);
        let pool = Pool::new(&ops.shape, pool_bytes);
        let store = match medium {
            Some(medium) => Store::Disk(Arc::new(DiskStore::new(&plan, medium)), Allowance::new(pool_bytes)),
            None => Store::Memory(Arc::new(MemoryStore::new(&pool))),
        };
        let goal = plan.layout().addresses(&job.puzzle().goal());
        Ok(Self { plan, ops, goal, kernel: resources.kernel, pool, store, units_at_once })
    }

    /// The solver of a worker, whose store, if it has one, the ledger's owner has labelled.
    pub fn prepare(job: &Job, resources: &Resources) -> Result<Self, Error> {
        let sweeper = Self::new(job, resources, resources.store.as_ref().map(|path| Arc::new(Folder::at(path)) as _))?;
        match &resources.store {
            Some(path) if !label::check(path, &sweeper.plan, None)? => Err(Error::bad_input(format!(
                "{} is not this sweep's store: give --store the folder that the server uses, as this machine mounts it",
                path.display()
            ))),
            _ => Ok(sweeper),
        }
    }

    pub fn plan(&self) -> &Arc<SweepPlan> {
        &self.plan
    }

    /// The store, for the owner of the ledger.
    pub fn keeper(&self) -> Arc<dyn Keeper> {
        match &self.store {
            Store::Memory(memory) => memory.clone(),
            Store::Disk(disk, _) => disk.clone(),
        }
    }

    pub(super) fn read(&self, names: &Names, file: FileId, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        let name = names.get(&file).ok_or_else(|| Error::failure(format!("no version of file {file} was named")))?;
        match (name.content, &self.store) {
            (Content::Empty, _) => Ok(Arc::new(LevelFile::empty(&self.ops.shape))),
            (Content::Full, _) => Ok(Arc::new(LevelFile::full(&self.ops.shape))),
            (Content::Written { .. }, Store::Memory(memory)) => memory.read(name),
            (Content::Written { .. }, Store::Disk(disk, _)) => disk.read(name, &self.pool, watch).map(Arc::new),
        }
    }

    /// One of a unit's files, unless there is nothing to build or to count. Near the goal most files are like that.
    fn target(
        &self,
        attempt: &Attempt,
        index: usize,
        source: impl FnMut(FileId) -> Result<Arc<LevelFile>, Error>,
    ) -> Result<Option<Target<'_>>, Error> {
        let Attempt { unit, files, sources, .. } = attempt;
        let file = files.targets[index];
        if unit.round == 0 {
            let goal = self.goal.iter().find(|goal| goal.file == file);
            return Ok(goal.map(|&goal| Target::of_goal(&self.plan, &self.ops, goal)));
        }
        let is_empty = |file| sources.get(file).is_some_and(|name| name.content == Content::Empty);
        let is_reached = !files.reads[index].iter().all(is_empty);
        is_reached.then(|| Target::new(&self.plan, &self.ops, file, source)).transpose()
    }

    fn name(&self, attempt: &Attempt, id: FileId, file: &LevelFile) -> (FileName, u64) {
        let content = file.content(&self.ops.shape, attempt.number);
        let bytes = if is_written(content) { file.bytes() } else { 0 };
        (FileName { round: attempt.unit.round, file: id, content }, bytes)
    }

    fn solve_in_memory(&self, memory: &MemoryStore, attempt: &Attempt) -> Result<Product, Error> {
        let Attempt { files, sources, watch, .. } = attempt;
        let target = |index| self.target(attempt, index, |file| self.read(sources, file, watch));
        let targets = (0..files.targets.len()).map(target).collect::<Result<Vec<_>, _>>()?;
        let (built, tally) = build_files(&targets, &self.ops, &self.pool, true, watch)?;
        let keep = |(&id, file)| {
            let (name, bytes) = self.name(attempt, id, &file);
            if is_written(name.content) {
                memory.write(name, file);
            }
            (name, bytes)
        };
        Ok((files.targets.iter().zip(built).map(keep).collect(), tally))
    }

    /// One thread reads the sources in the order of their first use and another writes the results, while the pool
    /// builds one file after another.
    fn solve_on_disk(&self, disk: &DiskStore, allowance: &Allowance, attempt: &Attempt) -> Result<Product, Error> {
        let Attempt { unit, files, sources, watch, .. } = attempt;
        let order = if unit.round == 0 { &[] } else { &files.sources[..] };
        let per_file = needs::file_memory(&self.ops.shape);
        let memory_of =
            |file: &FileId| per_file * u64::from(sources.get(file).is_some_and(|it| is_written(it.content)));
        let mut share =
            allowance.take(order.iter().map(memory_of).sum::<u64>() + OUTPUTS_IN_FLIGHT * per_file, watch)?;

        let (mut product, mut tally) = (Vec::new(), LevelTally::default());
        let result = thread::scope(|scope| {
            let (to_builder, loaded) = mpsc::channel();
            scope.spawn(move || {
                order.iter().try_for_each(|&id| to_builder.send((id, self.read(sources, id, watch))).ok())
            });
            let (to_writer, finished) = mpsc::sync_channel::<(FileName, LevelFile)>(0);
            let writer = scope.spawn(move || {
                let written = finished.into_iter().map(|(name, file)| disk.write(name, &file));
                written.collect::<Result<Vec<_>, _>>()
            });
            let mut held: HashMap<FileId, Arc<LevelFile>> = HashMap::new();
            for (index, &id) in files.targets.iter().enumerate() {
                let target = self.target(attempt, index, |file| {
                    while !held.contains_key(&file) {
                        let (arrived, content) = loaded.recv().map_err(|_| Error::Cancelled)?;
                        held.insert(arrived, content?);
                    }
                    Ok(Arc::clone(&held[&file]))
                })?;
                let (mut built, part) = build_files(&[target], &self.ops, &self.pool, false, watch)?;
                let spent =
                    held.extract_if(|file, _| !files.reads[index + 1..].iter().any(|later| later.contains(file)));
                share.give_back(spent.map(|(file, _)| memory_of(&file)).sum());
                tally += part;
                let file = built.remove(0);
                let (name, bytes) = self.name(attempt, id, &file);
                product.push((name, bytes));
                if is_written(name.content) && to_writer.send((name, file)).is_err() {
                    break;
                }
            }
            drop(to_writer);
            join(writer)
        });
        drop(share);
        if let Err(error) = result.and_then(|written| disk.commit(written)) {
            // Nobody has been told of these files, so they are still ours to remove.
            product.iter().for_each(|(name, _)| _ = disk.remove(name));
            return Err(error);
        }
        Ok((product, tally))
    }
}

/// One try at a unit.
struct Attempt<'a> {
    unit: Unit,
    number: u64,
    files: &'a UnitFiles,
    sources: Names,
    watch: &'a Watch,
}

fn is_written(content: Content) -> bool {
    matches!(content, Content::Written { .. })
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The names of the files of one round, among some outcomes.
pub(super) fn names_in(outcomes: &[Outcome], round: u32) -> Names {
    let names = outcomes.iter().flat_map(|outcome| &outcome.stored).filter_map(|file| FileName::parse(&file.name));
    names.filter(|name| name.round == round).map(|name| (name.file, name)).collect()
}

impl UnitSolver for Sweeper {
    fn provenance(&self) -> Provenance {
        Provenance { kernel: self.kernel.to_string(), ..Provenance::default() }
    }

    fn units_at_once(&self) -> usize {
        self.units_at_once
    }

    fn solve(&self, task: &Task, watch: &Watch) -> Result<Outcome, Error> {
        let unit = task.unit;
        let attempt = Attempt {
            unit,
            // Seeded by the operating system, so that workers that start together still differ.
            number: std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), unit),
            files: self.plan.files_of(unit),
            sources: unit.round.checked_sub(1).map(|round| names_in(&task.sources, round)).unwrap_or_default(),
            watch,
        };
        let (files, tally) = match &self.store {
            Store::Memory(memory) => self.solve_in_memory(memory, &attempt)?,
            Store::Disk(disk, allowance) => self.solve_on_disk(disk, allowance, &attempt)?,
        };
        Ok(SweepPlan::outcome(unit, tally, &files))
    }
}
