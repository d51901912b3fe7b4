//! The sweep as a solver of units: from a task's sources to its files and its tally.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::thread;

use fifteen_machine::{Blobs, Error, Kernel, Resources, UnitSolver, Watch};
use fifteen_shared::{Content, FileId, FileName, Job, Outcome, Plan, Provenance, Task, Unit};

use super::allowance::{Allowance, Share};
use super::builder::{Builder, Order, Setting};
use super::compression::Compression;
use super::needs::{self, Needs, OUTPUTS_IN_FLIGHT};
use super::pool::PagePool;
use super::segment::{LevelFile, damaged};
use super::store::{EncodedStore, FileCache, LevelStore, MemoryStore, Moved, Saver, Saving, UnsavedNote};
use super::target::Destination;
use crate::plan::{LevelTally, SweepPlan, UnitFiles};

/// The names of some files of one level.
pub(super) type Names = HashMap<FileId, FileName>;

pub struct Sweeper {
    pub(super) plan: Arc<SweepPlan>,
    pub(super) builder: Builder,
    kernel: Kernel,
    pub(super) pool: Arc<PagePool>,
    pub(super) store: LevelStore,
    allowance: Allowance,
    units_at_once: usize,
    /// Whether a unit builds all of its files at once. They then share their sources' blocks in the processor's cache.
    builds_together: bool,
    compression: Compression,
}

impl Sweeper {
    /// A sweep that keeps its levels where the resources say. One that cannot fit is refused.
    pub fn new(plan: Arc<SweepPlan>, resources: &Resources) -> Result<Self, Error> {
        let needs::Fit { pool_bytes, allowance_bytes, units_at_once, is_roomy, packed_eighths } =
            needs::fit(&plan, resources)?;
        let builder = Builder::new(&plan, resources.kernel, packed_eighths);
        let pool = PagePool::new(builder.shape(), pool_bytes);
        let store = match resources.store.clone() {
            Some(blobs) => LevelStore::over(&plan, blobs),
            None => LevelStore::Memory(MemoryStore::new(*builder.shape(), &pool).into()),
        };
        Ok(Self {
            plan,
            builder,
            kernel: resources.kernel,
            pool,
            allowance: Allowance::new(allowance_bytes),
            units_at_once,
            builds_together: is_roomy || store.lends(),
            store,
            compression: Compression::None,
        })
    }

    /// The same, compressing the files that it writes if the setting is `zstd`.
    pub fn with_compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// The same, with its spare memory in front of its store, which must have no other worker.
    pub fn with_cache(self, resources: &Resources, saving: Saving, note: UnsavedNote) -> Self {
        let LevelStore::Encoded(store) = self.store else { return self };
        let spare = Needs::new(&self.plan, resources.threads).with_transfers(resources).spare_for_cache(resources);
        let cache = FileCache::new(self.plan.clone(), store, Saver::new(&self.plan, note, saving, spare), &self.pool);
        Self { store: LevelStore::Cached(cache), ..self }
    }

    /// Writes the files that are in the cache alone to the store behind it. No unit may be in flight.
    pub fn flush_cache(&self) -> Result<(), Error> {
        self.store.cache().map_or(Ok(()), FileCache::save_all)
    }

    /// What has gone to and from the store behind the cache, if there is one.
    pub fn moved(&self) -> Option<Moved> {
        self.store.cache().map(FileCache::moved)
    }

    /// Writes the levels of a sweep in memory to `blobs`, for a later count to [load](Self::load_levels).
    pub fn save_levels(&self, blobs: Arc<dyn Blobs>) -> Result<(), Error> {
        let LevelStore::Memory(memory) = &self.store else { return Ok(()) };
        memory.save(&EncodedStore::new(&self.plan, blobs))
    }

    /// Reads these saved files into the sweep's own store.
    pub fn load_levels(&self, blobs: Arc<dyn Blobs>, names: &[FileName]) -> Result<(), Error> {
        let saved = EncodedStore::new(&self.plan, blobs);
        self.store.write(&mut names.iter().map(|&name| Ok((name, saved.read(&name, &self.pool)?))))
    }

    /// A new sweep of a job.
    pub fn prepare(job: &Job, resources: &Resources) -> Result<Self, Error> {
        Self::new(SweepPlan::new(job).into(), resources)
    }

    pub fn plan(&self) -> &Arc<SweepPlan> {
        &self.plan
    }

    pub fn store(&self) -> &LevelStore {
        &self.store
    }

    pub(super) fn read(&self, names: &Names, file: FileId, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        let name = names.get(&file).ok_or_else(|| Error::failure(format!("no version of file {file} was named")))?;
        match name.content {
            Content::Empty => Ok(Arc::new(LevelFile::empty(self.builder.shape()))),
            Content::Full => Ok(Arc::new(LevelFile::full(self.builder.shape()))),
            Content::Written { .. } => self.store.read(name, &self.pool, watch),
        }
    }

    /// Checks in full those of these files that are in memory alone.
    pub(super) fn check_in_memory(&self, names: &Names) -> Result<(), Error> {
        let unsaved = self.store.unsaved_rounds();
        let is_lent = |name: &FileName| self.store.lends() || unsaved.contains(&name.round);
        let mut lent = names.values().filter(|name| is_lent(name) && is_written(name.content));
        lent.try_for_each(|name| self.store.check(name))
    }

    /// The memory that a source takes while a unit holds it.
    fn memory_of(&self, attempt: &Attempt, file: FileId) -> u64 {
        let is_copied = !self.store.lends() && attempt.sources.get(&file).is_some_and(|name| is_written(name.content));
        u64::from(is_copied) * needs::file_memory(self.builder.shape())
    }

    /// Builds a unit's files from the sources as they arrive, and passes on those that are to be written.
    fn build(
        &self,
        attempt: &Attempt,
        share: &mut Share,
        loaded: impl IntoIterator<Item = (FileId, Result<Arc<LevelFile>, Error>)>,
        mut keep: impl FnMut((FileName, Arc<LevelFile>)) -> Result<(), Error>,
        product: &mut Vec<(FileName, u64)>,
    ) -> Result<LevelTally, Error> {
        let (Attempt { unit, files, watch, .. }, shape) = (attempt, self.builder.shape());
        let (mut loaded, mut at_hand, mut tally) = (loaded.into_iter(), HashMap::new(), LevelTally::default());
        let together = if self.builds_together { files.targets.len() } else { 1 };
        for (first, ids) in (0..).step_by(together).zip(files.targets.chunks(together)) {
            let source = |file| {
                while !at_hand.contains_key(&file) {
                    let (arrived, content) = loaded.next().ok_or(Error::Cancelled)?;
                    at_hand.insert(arrived, content?);
                }
                Ok(Arc::clone(&at_hand[&file]))
            };
            let next = first + ids.len();
            let orders: Vec<Order> = (first..next).map(|index| attempt.order(index)).collect();
            let setting = Setting {
                plan: &self.plan,
                round: unit.round,
                pool: &self.pool,
                destination: attempt.destination,
                watch,
            };
            let (built, part) = self.builder.build(&orders, source, setting)?;
            tally += part;
            for (id, file) in at_hand.extract_if(|&id, _| files.last_user(id) < Some(next)) {
                if let Some(name) =
                    attempt.checked.iter().find(|name| name.file == id && !file.has_intact_frame(shape, name))
                {
                    return Err(damaged(name, "a checksum is wrong"));
                }
                drop(file);
                share.give_back(self.memory_of(attempt, id));
            }
            for (&id, file) in ids.iter().zip(built) {
                let name = FileName { round: unit.round, file: id, content: file.content(shape, attempt.number) };
                product.push((name, if is_written(name.content) { file.bytes() } else { 0 }));
                if is_written(name.content) {
                    keep((name, file.into()))?;
                }
            }
        }
        Ok(tally)
    }

    fn destination(&self, round: u32) -> Result<Destination, Error> {
        let is_saved = self.store.cache().map_or(Ok(!self.store.lends()), |cache| cache.saves(round))?;
        let plain = if self.store.cache().is_some() { Destination::Cached } else { Destination::Written };
        let saved = if self.compression == Compression::Zstd { Destination::Compressed } else { plain };
        Ok(if is_saved { saved } else { Destination::MemoryOnly })
    }

    /// Builds and stores a unit's files. `product` gets the name and size of each, whether or not all goes well.
    fn produce(&self, attempt: &mut Attempt, product: &mut Vec<(FileName, u64)>) -> Result<LevelTally, Error> {
        let (unit, order) = (attempt.unit, self.plan.sources(attempt.unit));
        let outputs = if self.builds_together { attempt.files.targets.len() as u64 } else { OUTPUTS_IN_FLIGHT };
        let outputs = u64::from(!self.store.lends()) * outputs * needs::file_memory(self.builder.shape());
        let memory = outputs + order.iter().map(|&file| self.memory_of(attempt, file)).sum::<u64>();
        let mut share = self.allowance.take(memory, attempt.watch)?;

        let written = || attempt.sources.values().copied().filter(|name| is_written(name.content));
        let mut reserved = self.store.cache().map(|cache| cache.begin(unit, written())).unwrap_or_default();
        let is_lent = |name: &FileName| {
            self.store.lends() || reserved.get(name).is_some_and(|reservation| reservation.is_unsaved)
        };
        let is_last_reader = |name: &FileName| self.plan.readers(name.round, name.file).last() == Some(&unit.index);
        let (are_all_lent, reads_nothing) = (written().all(|name| is_lent(&name)), written().next().is_none());
        attempt.checked = written().filter(|name| is_lent(name) && is_last_reader(name)).collect();

        let attempt = &*attempt;
        let Attempt { sources, watch, destination, .. } = attempt;
        let reads = order.iter().map(move |&id| {
            match self.store.cache().zip(sources.get(&id).and_then(|name| reserved.remove_entry(name))) {
                Some((cache, (name, reservation))) => (id, cache.fetch(&name, reservation, &self.pool, watch)),
                None => (id, self.read(sources, id, watch)),
            }
        });
        let keep_here = |(name, file)| match self.store.cache().filter(|_| *destination == Destination::MemoryOnly) {
            Some(cache) => {
                cache.keep_unsaved(name, file);
                Ok(())
            }
            None => self.store.write(&mut std::iter::once(Ok((name, file)))),
        };
        if reads_nothing || (are_all_lent && *destination == Destination::MemoryOnly) {
            return self.build(attempt, &mut share, reads, keep_here, product);
        }
        let keep_here = (*destination == Destination::MemoryOnly).then_some(keep_here);
        self.build_overlapped(attempt, share, reads, keep_here, product)
    }

    /// One thread reads and another writes, while the pool builds; unless the files are for `keep_here`.
    fn build_overlapped(
        &self,
        attempt: &Attempt,
        mut share: Share,
        mut reads: impl Iterator<Item = (FileId, Result<Arc<LevelFile>, Error>)> + Send,
        keep_here: Option<impl Fn((FileName, Arc<LevelFile>)) -> Result<(), Error>>,
        product: &mut Vec<(FileName, u64)>,
    ) -> Result<LevelTally, Error> {
        thread::scope(|scope| {
            let (to_builder, loaded) = mpsc::channel();
            let (to_writer, finished) = mpsc::sync_channel(0);
            let read = move || reads.try_for_each(|source| to_builder.send(source).ok());
            let write = || self.store.write(&mut finished.into_iter().map_while(|file| file));
            let no_thread = || Error::io("cannot start a thread");
            thread::Builder::new().spawn_scoped(scope, read).map_err(no_thread())?;
            let writer = thread::Builder::new().spawn_scoped(scope, write).map_err(no_thread())?;
            let keep = |file| match &keep_here {
                Some(keep_here) => keep_here(file),
                None => to_writer.send(Some(Ok(file))).map_err(|_| Error::Cancelled),
            };
            let built = self.build(attempt, &mut share, loaded, keep, product);
            // The writer takes this only once it is done with the last file, so the memory is free while it syncs.
            let is_writing = to_writer.send(built.is_err().then_some(Err(Error::Cancelled))).is_ok();
            drop(share);
            let written = writer.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
            // Whichever side failed first knows why.
            if is_writing { built.and_then(|tally| written.map(|()| tally)) } else { written.and(built) }
        })
    }
}

/// One try at a unit.
struct Attempt<'a> {
    unit: Unit,
    number: u64,
    files: &'a UnitFiles,
    sources: Names,
    /// The sources in memory alone that this unit is the last to read. It checks them, for all of their readers.
    checked: Vec<FileName>,
    destination: Destination,
    watch: &'a Watch,
}

impl Attempt<'_> {
    /// The unit's file with this index.
    fn order(&self, index: usize) -> Order {
        let is_empty = |file| self.sources.get(file).is_some_and(|name| name.content == Content::Empty);
        let checked = self.checked.iter().copied().filter(|name| self.files.last_user(name.file) == Some(index));
        let is_reached = !self.files.reads[index].iter().all(is_empty);
        Order { file: self.files.targets[index], is_reached, checked: checked.collect() }
    }
}

fn is_written(content: Content) -> bool {
    matches!(content, Content::Written { .. })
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
        let sources = unit.round.checked_sub(1).map(|round| names_in(&task.sources, round)).unwrap_or_default();
        // Seeded by the operating system, so that workers that start together still differ.
        let number = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), unit);
        let (files, destination) = (self.plan.files_of(unit), self.destination(unit.round)?);
        let mut attempt = Attempt { unit, number, files, sources, checked: Vec::new(), destination, watch };
        let mut product = Vec::new();
        let produced = panic::catch_unwind(AssertUnwindSafe(|| self.produce(&mut attempt, &mut product)));
        // A damaged index or list may point out of bounds before it is checked.
        let tally = produced.unwrap_or_else(|_| self.check_in_memory(&attempt.sources).and(Err(Error::Panicked)));
        // Nobody has been told of a failed unit's files, so they are still ours to remove.
        let written = || product.iter().filter(|(_, bytes)| *bytes > 0).map(|&(name, _)| name).collect::<Vec<_>>();
        let tally = tally.inspect_err(|_| _ = self.store.remove(&written()))?;
        Ok(SweepPlan::outcome(unit, tally, &product, self.builder.shape()))
    }
}
