//! Levels that the workers hold, as one worker sees them: its own files, and the others' to be fetched.

use std::fmt::Debug;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use fifteen_machine::{Batch, Blob, Blobs, Consumer, Error, host};
use fifteen_shared::FileName;
use fifteen_shared::exchange::Mark;
use fifteen_shared::holding::StorageReport;
use parking_lot::Mutex;
use tracing::warn;

use crate::memory::{Memory, load};
use crate::scratch::Scratch;

/// A worker with no limit leaves one part in this many of its disk's free room to other programs, up to a most.
const RESERVE_PARTS: u64 = 10;
const MOST_RESERVE: u64 = 10 << 30;

/// The way to the files that the other workers hold.
pub trait Fetcher: Debug + Send + Sync {
    /// Passes a file to `consume`. The result is `None` if no other worker is known to have the file.
    fn fetch(&self, name: &FileName, consume: Consumer) -> Option<io::Result<()>>;
}

/// Checks every byte of a file. Only the sweep knows how.
pub type Checker = Box<dyn Fn(&FileName, &[u8]) -> Result<(), Error> + Send + Sync>;

/// Where a worker's own files are to lie.
#[derive(Debug)]
pub enum Own {
    /// In a scratch folder: up to the limit if there is one, and otherwise as far as the disk has room to spare.
    Disk(Scratch, Option<u64>),
    /// In up to this many bytes of memory. They are saved to the scratch folder, if there is one, at a stop.
    Memory(Option<Scratch>, u64),
}

/// What a worker finds when it inspects one of its files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// The file is sound, or an error that is not its own keeps it from being read.
    Unharmed,
    Damaged,
    Gone,
}

pub struct Holdings {
    own: Arc<dyn Blobs>,
    /// The same as `own`, if that is memory.
    memory: Option<Arc<Memory>>,
    scratch: Option<Scratch>,
    id: u64,
    limit: u64,
    reserve: u64,
    others: Arc<dyn Fetcher>,
    /// The store that whole levels are copied to, and the round that is being copied.
    copies: Option<Arc<dyn Blobs>>,
    copied_round: Mutex<Option<u32>>,
    check: Checker,
    was_emptied: AtomicBool,
}

impl Debug for Holdings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Holdings").field("scratch", &self.scratch).finish_non_exhaustive()
    }
}

impl Holdings {
    pub fn new(own: Own, others: Arc<dyn Fetcher>, copies: Option<Arc<dyn Blobs>>, check: Checker) -> Self {
        let (own, memory, scratch, limit, reserve): (Arc<dyn Blobs>, _, _, _, _) = match own {
            Own::Disk(scratch, limit) => {
                let free = host::free_disk(&scratch.path).ok().filter(|_| limit.is_none()).unwrap_or(0);
                let reserve = (free / RESERVE_PARTS).min(MOST_RESERVE);
                (Arc::new(scratch.files()), None, Some(scratch), limit.unwrap_or(u64::MAX), reserve)
            }
            Own::Memory(scratch, limit) => {
                let memory = Arc::new(Memory::saving_to(scratch.as_ref().map(Scratch::files)));
                (memory.clone(), Some(memory), scratch, limit, 0)
            }
        };
        let id = scratch.as_ref().map_or_else(|| fastrand::u64(..), |scratch| scratch.id);
        let (copied_round, was_emptied) = Default::default();
        Self { own, memory, scratch, id, limit, reserve, others, copies, copied_round, check, was_emptied }
    }

    /// The worker's own files alone, for it to send to the others.
    pub fn own(&self) -> Arc<dyn Blobs> {
        self.own.clone()
    }

    /// A report with the folder and the room filled in.
    pub fn report(&self) -> StorageReport {
        StorageReport {
            id: self.id,
            folder: self.scratch.iter().map(|scratch| scratch.path.to_string_lossy()).collect(),
            lasts: self.unsaved_bytes() == 0 && self.scratch.is_some(),
            limit: self.limit,
            free: self.own.free_bytes().ok().flatten().map_or(u64::MAX, |free| free.saturating_sub(self.reserve)),
            ..StorageReport::default()
        }
    }

    /// Makes the scratch folder again if it has been removed.
    fn restore(&self) -> Result<(), Error> {
        let Some(scratch) = &self.scratch else { return Ok(()) };
        let was_emptied = scratch.restore().map_err(Error::io(format!("cannot use {}", scratch.path.display())))?;
        self.was_emptied.fetch_or(was_emptied, Relaxed);
        Ok(())
    }

    /// Whether the scratch folder has been found emptied since this was last asked.
    pub fn take_was_emptied(&self) -> bool {
        self.was_emptied.swap(false, Relaxed)
    }

    pub fn inspect(&self, name: &FileName) -> Condition {
        let mut bytes = Bytes::new();
        let read = self.get_own(name, &mut |input, size| load(input, size).map(|loaded| bytes = loaded));
        match read.and_then(|()| (self.check)(name, &bytes)) {
            Err(Error::Damaged { .. }) if self.own.list().is_ok_and(|names| !names.contains(name)) => Condition::Gone,
            Err(Error::Damaged { .. }) => Condition::Damaged,
            _ => Condition::Unharmed,
        }
    }

    fn get_own(&self, name: &FileName, consume: Consumer) -> Result<(), Error> {
        // The folder is looked at only after a failure, so that a sound read costs nothing more.
        self.own.get(name, consume).or_else(|_| self.restore().and_then(|()| self.own.get(name, consume)))
    }

    /// Fetches a file, checks it, and holds it.
    pub fn adopt(&self, name: &FileName) -> Result<(), Error> {
        let mut bytes = Bytes::new();
        let fetched = self.others.fetch(name, &mut |input, size| load(input, size).map(|loaded| bytes = loaded));
        let fetched = fetched.unwrap_or_else(|| Err(io::Error::other("its holder is not known")));
        fetched.map_err(|cause| Error::Unfetched { name: *name, cause })?;
        (self.check)(name, &bytes)?;
        // An earlier try may have left some of the file.
        self.own.remove(&[*name]);
        let put = self.own.put(&mut std::iter::once(Ok(Blob { name: *name, parts: vec![bytes] })));
        put.inspect_err(|_| _ = self.own.remove(&[*name]))
    }

    /// Has the files that the worker builds for this round written to the store too; or none.
    pub fn copy_round(&self, round: Option<u32>) {
        *self.copied_round.lock() = round;
    }

    fn copy(&self, blob: &Blob) {
        let Some(copies) = self.copies.as_ref().filter(|_| *self.copied_round.lock() == Some(blob.name.round)) else {
            return;
        };
        // The job goes on without a copy that fails.
        if let Err(error) = copies.put(&mut std::iter::once(Ok(blob.clone()))) {
            warn!("this level is not copied to the store: {error}");
            self.copy_round(None);
            copies.remove(&[blob.name]);
        }
    }

    /// Whether somebody has put a file in the scratch folder that asks the worker to hand its files over.
    pub fn is_asked_to_drain(&self) -> bool {
        self.scratch.as_ref().is_some_and(Scratch::asks_for_drain)
    }

    /// The mark of the newest ledger that a worker in this folder has worked for.
    pub fn mark(&self) -> Mark {
        self.scratch.as_ref().map(Scratch::mark).unwrap_or_default()
    }

    /// Leaves a mark in the folder. A failure does little harm, since a mark that lags only refuses fewer ledgers.
    pub fn leave_mark(&self, mark: Mark) {
        self.scratch.iter().for_each(|scratch| _ = scratch.write_mark(mark));
    }

    /// The bytes that would be lost if the process ended now.
    pub fn unsaved_bytes(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.unsaved_bytes())
    }

    /// Whether [`save`](Self::save) has the room that it needs.
    pub fn can_save(&self) -> bool {
        self.memory.as_ref().is_none_or(|memory| memory.can_save())
    }

    /// Moves the files that are in memory to the scratch folder.
    pub fn save(&self) -> Result<(), Error> {
        self.memory.as_ref().map_or(Ok(()), |memory| self.restore().and_then(|()| memory.save()))
    }

    /// Empties the scratch folder, if there is one.
    pub fn empty(&self) -> io::Result<()> {
        self.scratch.as_ref().map_or(Ok(()), Scratch::empty)
    }
}

impl Blobs for Holdings {
    fn put(&self, batch: Batch) -> Result<(), Error> {
        if self.memory.is_none() {
            self.restore()?;
        }
        self.own.put(&mut batch.inspect(|blob| blob.iter().for_each(|blob| self.copy(blob))))
    }

    fn get(&self, name: &FileName, consume: Consumer) -> Result<(), Error> {
        if let Some(fetched) = self.others.fetch(name, consume) {
            return fetched.map_err(|cause| Error::Unfetched { name: *name, cause });
        }
        match (self.get_own(name, consume), &self.copies) {
            (Err(_), Some(copies)) => copies.get(name, consume),
            (read, _) => read,
        }
    }

    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        self.own.sizes(names)
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        self.restore().map_err(io::Error::other).and_then(|()| self.own.list())
    }

    fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        self.own.remove(names)
    }

    fn free_bytes(&self) -> io::Result<Option<u64>> {
        self.own.free_bytes()
    }

    fn locate(&self, name: &FileName) -> String {
        name.to_string()
    }

    /// A reader does not try again, because the ledger has the file's holder inspect it and then leases the unit again.
    fn patience(&self) -> Duration {
        Duration::ZERO
    }

    fn uses_connections(&self) -> bool {
        self.copies.as_ref().is_some_and(|copies| copies.uses_connections())
    }
}
