//! Spare memory in front of a store.
//!
//! The order of reads is known, so when memory is wanted, the file that goes is the one whose next reader is furthest
//! off. The files of a round that is not [saved](super::saving) are here alone.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fifteen_machine::{Error, Watch};
use fifteen_shared::{FileName, Plan, Unit};
use parking_lot::Mutex;

use super::encoded::{EncodedStore, Files};
use super::saving::Saver;
use crate::plan::SweepPlan;
use crate::pool::{Borrower, PagePool};
use crate::segment::LevelFile;

/// A file, once somebody has read it. The lock keeps two units from reading it at once.
type Slot = Arc<Mutex<Option<Arc<LevelFile>>>>;

/// The round and the place in its order of a file's next reader, and a number that no other entry has.
type Due = (u32, u32, u64);

struct Entry {
    slot: Slot,
    /// It is `None` for an unsaved file, which cannot just be dropped.
    due: Option<Due>,
}

impl Entry {
    /// The file, unless a unit has it or is about to.
    fn idle_file(&self) -> Option<Option<Arc<LevelFile>>> {
        let file = (Arc::strong_count(&self.slot) == 1).then(|| self.slot.lock())?;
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
        self.entries.get(name).filter(|entry| entry.due.is_none())?.slot.lock().clone()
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
pub struct Reservation {
    slot: Slot,
    /// Whether the file is in memory alone. If so it is handed over unchecked, and its last reader must check it.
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
    pub(super) store: EncodedStore,
    contents: Mutex<Contents>,
    saver: Mutex<Saver>,
    read_bytes: AtomicU64,
    written_bytes: AtomicU64,
}

impl FileCache {
    /// The cache uses whatever memory of the pool nobody else wants.
    pub fn new(plan: Arc<SweepPlan>, store: EncodedStore, saver: Saver, pool: &PagePool) -> Arc<Self> {
        let (contents, [read_bytes, written_bytes]) = Default::default();
        let cache = Arc::new(Self { plan, store, contents, saver: Mutex::new(saver), read_bytes, written_bytes });
        pool.lend_to(Arc::downgrade(&cache) as _);
        cache
    }

    /// Whether the files of a round go to the store. If not, they are to be [kept in memory](Self::keep_unsaved).
    pub fn saves(&self, round: u32) -> Result<bool, Error> {
        self.saver.lock().begin(round)
    }

    /// Reserves a unit's sources, as it begins.
    pub fn begin(&self, unit: Unit, sources: impl Iterator<Item = FileName>) -> HashMap<FileName, Reservation> {
        let contents = &mut *self.contents.lock();
        if contents.round.replace(unit.round) != Some(unit.round) {
            contents.has_begun = vec![false; self.plan.units(unit.round) as usize];
        }
        contents.has_begun[unit.index as usize] = true;
        let reservation = |name: FileName| {
            if let Some(entry) = contents.entries.get(&name).filter(|entry| entry.due.is_none()) {
                return (name, Reservation { slot: entry.slot.clone(), is_unsaved: true });
            }
            let slot = contents.take(&name).map(|entry| entry.slot).unwrap_or_default();
            contents.keep(&self.plan, name, slot.clone());
            (name, Reservation { slot, is_unsaved: false })
        };
        sources.map(reservation).collect()
    }

    /// A reserved source. One that the store has is checked at each use, and read again if it has changed in memory.
    pub fn fetch(
        &self,
        name: &FileName,
        reservation: Reservation,
        pool: &PagePool,
        watch: &Watch,
    ) -> Result<Arc<LevelFile>, Error> {
        let mut slot = reservation.slot.lock();
        let is_sound = |file: &Arc<LevelFile>| reservation.is_unsaved || file.check(&self.plan.shape(), name).is_ok();
        let file = slot.take().filter(is_sound).map_or_else(|| self.read_from_store(name, pool, watch), Ok)?;
        Ok(slot.insert(file).clone())
    }

    fn read_from_store(&self, name: &FileName, pool: &PagePool, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        self.store
            .read_patiently(name, pool, watch)
            .inspect(|file| _ = self.read_bytes.fetch_add(file.bytes_as_read, Relaxed))
    }

    /// Keeps a file in memory alone.
    pub fn keep_unsaved(&self, name: FileName, file: Arc<LevelFile>) {
        self.contents.lock().entries.insert(name, Entry { slot: Arc::new(Mutex::new(Some(file))), due: None });
    }

    /// Writes every file that is in memory alone, once no unit is in flight.
    pub fn save_all(&self) -> Result<(), Error> {
        let contents = &mut *self.contents.lock();
        let unsaved = contents.entries.keys().filter_map(|name| Some((*name, contents.unsaved(name)?)));
        unsaved
            .collect::<Vec<_>>()
            .chunks(EncodedStore::FILES_AT_ONCE)
            .try_for_each(|files| self.save(contents, files))?;
        self.saver.lock().end()
    }

    fn save(&self, contents: &mut Contents, files: &[(FileName, Arc<LevelFile>)]) -> Result<(), Error> {
        let names: Vec<FileName> = files.iter().map(|&(name, _)| name).collect();
        self.store.write(&mut files.iter().cloned().map(Ok)).inspect_err(|_| _ = self.store.blobs.remove(&names))?;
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
        let contents = &mut *self.contents.lock();
        let is_idle = |name: &&FileName| contents.entries[*name].idle_file().is_some();
        if let Some(name) = contents.by_due.values().rev().find(is_idle).copied() {
            return Ok(contents.take(&name).is_some());
        }
        // Only unsaved files are left, so the level has outgrown its forecast, and some must be written after all.
        let idle = contents.entries.iter().filter_map(|(name, entry)| Some((*name, entry.idle_file()??)));
        let files: Vec<_> = idle.take(EncodedStore::FILES_AT_ONCE / 8).collect();
        self.save(contents, &files).map(|()| !files.is_empty())
    }
}

/// These methods are those of a store, with the unsaved files added to those that are written.
impl FileCache {
    pub(super) fn write(&self, files: Files) -> Result<(), Error> {
        let keep = |(name, file): &(FileName, Arc<LevelFile>)| {
            self.written_bytes.fetch_add(file.bytes(), Relaxed);
            if !file.is_compressed() {
                self.contents.lock().keep(&self.plan, *name, Arc::new(Mutex::new(Some(file.clone()))));
            }
        };
        self.store.write(&mut files.inspect(|file| file.iter().for_each(keep)))
    }

    /// A file that is in memory alone. It is not checked.
    pub(super) fn unsaved(&self, name: &FileName) -> Option<Arc<LevelFile>> {
        self.contents.lock().unsaved(name)
    }

    pub(super) fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        let unsaved: Vec<_> =
            names.iter().map(|name| self.contents.lock().unsaved(name).map(|it| it.bytes())).collect();
        let others: Vec<_> = names.iter().zip(&unsaved).filter(|(_, size)| size.is_none()).map(|it| *it.0).collect();
        let mut others = self.store.blobs.sizes(&others).into_iter();
        unsaved.into_iter().filter_map(|size| size.map(|size| Ok(Some(size))).or_else(|| others.next())).collect()
    }

    pub(super) fn list(&self) -> io::Result<Vec<FileName>> {
        let contents = self.contents.lock();
        let mut names: Vec<_> = contents.entries.iter().filter(|(_, it)| it.due.is_none()).map(|it| *it.0).collect();
        drop(contents);
        names.extend(self.store.blobs.list()?);
        Ok(names)
    }

    pub(super) fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        let is_stored = |name| self.contents.lock().take(name).is_none_or(|entry| entry.due.is_some());
        let are_stored: Vec<bool> = names.iter().map(is_stored).collect();
        let stored: Vec<_> = names.iter().zip(&are_stored).filter(|it| *it.1).map(|it| *it.0).collect();
        let mut removed = self.store.blobs.remove(&stored).into_iter();
        are_stored.into_iter().filter_map(|is_stored| if is_stored { removed.next() } else { Some(Ok(())) }).collect()
    }

    pub(super) fn unsaved_rounds(&self) -> Vec<u32> {
        self.saver.lock().unsaved_rounds()
    }
}
