//! Spare memory in front of a store.
//!
//! The order of reads is known, so when memory is wanted, the file that goes is the one whose next reader is furthest
//! off. The files of a round that is not [saved](super::saving) are here alone.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fifteen_machine::{Error, Watch};
use fifteen_shared::{FileName, Plan, Unit};

use super::{Files, Saver, Store};
use crate::plan::SweepPlan;
use crate::pool::{Borrower, PagePool, lock};
use crate::segment::LevelFile;

/// Unsaved files are written this many at a time, with one sync of their names.
const FILES_AT_ONCE: usize = 128;

/// A file, once somebody has read it. The lock keeps two units from reading it at once.
type Slot = Arc<Mutex<Option<Arc<LevelFile>>>>;

/// The round and the place in its order of a file's next reader, and a number that no other entry has.
type Due = (u32, u32, u64);

struct Entry {
    slot: Slot,
    /// `None` for an unsaved file, which cannot just be dropped.
    due: Option<Due>,
}

impl Entry {
    /// The file, unless a unit has it or is about to.
    fn idle_file(&self) -> Option<Option<Arc<LevelFile>>> {
        let file = (Arc::strong_count(&self.slot) == 1).then(|| lock(&self.slot))?;
        file.as_ref().is_none_or(|file| Arc::strong_count(file) == 1).then(|| file.clone())
    }
}

#[derive(Default)]
struct Contents {
    entries: HashMap<FileName, Entry>,
    by_due: BTreeMap<Due, FileName>,
    entries_made: u64,
    /// The open round, and for each of its units whether it has begun.
    round: Option<u32>,
    has_begun: Vec<bool>,
}

impl Contents {
    fn take(&mut self, name: &FileName) -> Option<Entry> {
        let entry = self.entries.remove(name)?;
        entry.due.inspect(|due| _ = self.by_due.remove(due));
        Some(entry)
    }

    fn unsaved(&self, name: &FileName) -> Option<Arc<LevelFile>> {
        lock(&self.entries.get(name).filter(|entry| entry.due.is_none())?.slot).clone()
    }

    /// Keeps a file that the store has too, if a unit has yet to read it.
    fn keep(&mut self, plan: &SweepPlan, name: FileName, slot: Slot) {
        let round = name.round + 1;
        let is_waiting = |&&index: &&u32| self.round != Some(round) || !self.has_begun[index as usize];
        if let Some(&index) = plan.readers(name.round, name.file).iter().find(is_waiting) {
            self.entries_made += 1;
            let due = (round, plan.place_in_order(Unit { round, index }), self.entries_made);
            self.by_due.insert(due, name);
            self.entries.insert(name, Entry { slot, due: Some(due) });
        }
    }
}

/// A source that a unit has reserved.
pub struct Loan {
    slot: Slot,
    /// If so, it is handed over as it is, and its last reader must check it.
    pub is_unsaved: bool,
}

/// The bytes that went to and from the store itself.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moved {
    pub read: u64,
    pub written: u64,
}

pub struct FileCache {
    plan: Arc<SweepPlan>,
    store: Arc<dyn Store>,
    contents: Mutex<Contents>,
    saver: Mutex<Saver>,
    read_bytes: AtomicU64,
    written_bytes: AtomicU64,
}

impl FileCache {
    /// It has whatever memory of the pool's nobody else wants.
    pub fn new(plan: Arc<SweepPlan>, store: Arc<dyn Store>, saver: Saver, pool: &PagePool) -> Arc<Self> {
        let (contents, [read_bytes, written_bytes]) = Default::default();
        let cache = Arc::new(Self { plan, store, contents, saver: Mutex::new(saver), read_bytes, written_bytes });
        pool.lend_to(Arc::downgrade(&cache) as _);
        cache
    }

    /// Whether the files of a round go to the store. If not, they are to be [held](Self::hold).
    pub fn saves(&self, round: u32) -> Result<bool, Error> {
        lock(&self.saver).begin(round)
    }

    /// Reserves a unit's sources, as it begins.
    pub fn begin(&self, unit: Unit, sources: impl Iterator<Item = FileName>) -> HashMap<FileName, Loan> {
        let contents = &mut *lock(&self.contents);
        if contents.round.replace(unit.round) != Some(unit.round) {
            contents.has_begun = vec![false; self.plan.units(unit.round) as usize];
        }
        contents.has_begun[unit.index as usize] = true;
        let loan = |name: FileName| {
            if let Some(entry) = contents.entries.get(&name).filter(|entry| entry.due.is_none()) {
                return (name, Loan { slot: entry.slot.clone(), is_unsaved: true });
            }
            let slot = contents.take(&name).map(|entry| entry.slot).unwrap_or_default();
            contents.keep(&self.plan, name, slot.clone());
            (name, Loan { slot, is_unsaved: false })
        };
        sources.map(loan).collect()
    }

    /// A reserved source. One that the store has is checked at each use, and read again if it has changed in memory.
    pub fn fetch(
        &self,
        name: &FileName,
        loan: Loan,
        pool: &Arc<PagePool>,
        watch: &Watch,
    ) -> Result<Arc<LevelFile>, Error> {
        let mut slot = lock(&loan.slot);
        let is_sound = |file: &Arc<LevelFile>| loan.is_unsaved || file.check(&self.plan.layout().shape(), name).is_ok();
        let file = slot.take().filter(is_sound).map_or_else(|| self.read_from_store(name, pool, watch), Ok)?;
        Ok(slot.insert(file).clone())
    }

    fn read_from_store(&self, name: &FileName, pool: &Arc<PagePool>, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        self.store.fetch(name, pool, watch).inspect(|file| _ = self.read_bytes.fetch_add(file.bytes_as_read(), Relaxed))
    }

    /// Keeps a file in memory alone.
    pub fn hold(&self, name: FileName, file: Arc<LevelFile>) {
        lock(&self.contents).entries.insert(name, Entry { slot: Arc::new(Mutex::new(Some(file))), due: None });
    }

    /// Writes every file that is in memory alone, once no unit is in flight.
    pub fn save_all(&self) -> Result<(), Error> {
        let contents = &mut *lock(&self.contents);
        let unsaved = contents.entries.keys().filter_map(|name| Some((*name, contents.unsaved(name)?)));
        unsaved.collect::<Vec<_>>().chunks(FILES_AT_ONCE).try_for_each(|files| self.save(contents, files))?;
        lock(&self.saver).end()
    }

    fn save(&self, contents: &mut Contents, files: &[(FileName, Arc<LevelFile>)]) -> Result<(), Error> {
        let names: Vec<FileName> = files.iter().map(|&(name, _)| name).collect();
        self.store.write(&mut files.iter().cloned().map(Ok)).inspect_err(|_| _ = self.store.remove_all(&names))?;
        self.written_bytes.fetch_add(files.iter().map(|(_, file)| file.bytes()).sum(), Relaxed);
        for name in names {
            contents.take(&name).into_iter().for_each(|entry| contents.keep(&self.plan, name, entry.slot));
        }
        Ok(())
    }

    pub fn moved(&self) -> Moved {
        Moved { read: self.read_bytes.load(Relaxed), written: self.written_bytes.load(Relaxed) }
    }
}

impl Borrower for FileCache {
    fn give_back(&self) -> Result<bool, Error> {
        let contents = &mut *lock(&self.contents);
        let is_idle = |name: &&FileName| contents.entries[*name].idle_file().is_some();
        if let Some(name) = contents.by_due.values().rev().find(is_idle).copied() {
            return Ok(contents.take(&name).is_some());
        }
        // The level has outgrown its forecast.
        let idle = contents.entries.iter().filter_map(|(name, entry)| Some((*name, entry.idle_file()??)));
        let files: Vec<_> = idle.take(FILES_AT_ONCE / 8).collect();
        self.save(contents, &files).map(|()| !files.is_empty())
    }
}

impl Store for FileCache {
    fn write(&self, files: Files) -> Result<(), Error> {
        let keep = |(name, file): &(FileName, Arc<LevelFile>)| {
            self.written_bytes.fetch_add(file.bytes(), Relaxed);
            if !file.is_packed() {
                lock(&self.contents).keep(&self.plan, *name, Arc::new(Mutex::new(Some(file.clone()))));
            }
        };
        self.store.write(&mut files.inspect(|file| file.iter().for_each(keep)))
    }

    fn read(&self, name: &FileName, pool: &Arc<PagePool>) -> Result<Arc<LevelFile>, Error> {
        let Some(file) = lock(&self.contents).unsaved(name) else { return self.store.read(name, pool) };
        file.check(&self.plan.layout().shape(), name).map(|()| file)
    }

    fn lends(&self) -> bool {
        false
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        self.sizes(&[*name]).remove(0)
    }

    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        let unsaved: Vec<_> =
            names.iter().map(|name| lock(&self.contents).unsaved(name).map(|it| it.bytes())).collect();
        let others: Vec<_> = names.iter().zip(&unsaved).filter(|(_, size)| size.is_none()).map(|it| *it.0).collect();
        let mut others = self.store.sizes(&others).into_iter();
        unsaved.into_iter().filter_map(|size| size.map(|size| Ok(Some(size))).or_else(|| others.next())).collect()
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        let contents = lock(&self.contents);
        let mut names: Vec<_> = contents.entries.iter().filter(|(_, it)| it.due.is_none()).map(|it| *it.0).collect();
        drop(contents);
        names.extend(self.store.list()?);
        Ok(names)
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        self.remove_all(&[*name]).remove(0)
    }

    fn remove_all(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        let is_stored = |name| lock(&self.contents).take(name).is_none_or(|entry| entry.due.is_some());
        let are_stored: Vec<bool> = names.iter().map(is_stored).collect();
        let stored: Vec<_> = names.iter().zip(&are_stored).filter(|it| *it.1).map(|it| *it.0).collect();
        let mut removed = self.store.remove_all(&stored).into_iter();
        are_stored.into_iter().filter_map(|is_stored| if is_stored { removed.next() } else { Some(Ok(())) }).collect()
    }

    fn room(&self) -> io::Result<u64> {
        self.store.room()
    }

    fn unsaved_rounds(&self) -> Vec<u32> {
        lock(&self.saver).unsaved_rounds()
    }

    fn locate(&self, name: &FileName) -> String {
        let is_unsaved = lock(&self.contents).unsaved(name).is_some();
        if is_unsaved { format!("{name}, in memory,") } else { self.store.locate(name) }
    }

    fn patience(&self) -> Duration {
        self.store.patience()
    }
}
