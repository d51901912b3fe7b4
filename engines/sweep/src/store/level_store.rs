//! The three ways in which a sweep keeps its levels, and how each carries out a ledger's requests.

use std::io;
use std::sync::Arc;

use fifteen_machine::{Blobs, Error, Watch};
use fifteen_shared::FileName;
use fifteen_shared::store::{StoreReply, StoreRequest};

use super::cache::FileCache;
use super::encoded::{EncodedStore, Files};
use super::memory::MemoryStore;
use crate::plan::SweepPlan;
use crate::pool::PagePool;
use crate::segment::LevelFile;

#[derive(Clone)]
pub enum LevelStore {
    Memory(Arc<MemoryStore>),
    Encoded(EncodedStore),
    Cached(Arc<FileCache>),
}

impl LevelStore {
    /// A view of a store for a server, which builds no file itself.
    pub fn over(plan: &SweepPlan, blobs: Arc<dyn Blobs>) -> Self {
        Self::Encoded(EncodedStore::new(plan, blobs))
    }

    /// Whether reading lends the stored file itself. That takes no time and no memory, and checks nothing.
    pub(crate) fn lends(&self) -> bool {
        matches!(self, Self::Memory(_))
    }

    pub(crate) fn cache(&self) -> Option<&FileCache> {
        if let Self::Cached(cache) = self { Some(cache) } else { None }
    }

    /// Stores a unit's files as they come. After a failure the caller removes them.
    pub(crate) fn write(&self, files: Files) -> Result<(), Error> {
        match self {
            Self::Memory(memory) => memory.write(files),
            Self::Encoded(store) => store.write(files),
            Self::Cached(cache) => cache.write(files),
        }
    }

    pub(crate) fn read(&self, name: &FileName, pool: &PagePool, watch: &Watch) -> Result<Arc<LevelFile>, Error> {
        match self {
            Self::Memory(memory) => watch.advance().and_then(|()| memory.lend(name)),
            Self::Encoded(store) => store.read_patiently(name, pool, watch),
            Self::Cached(cache) => {
                cache.unsaved(name).map_or_else(|| cache.store.read_patiently(name, pool, watch), Ok)
            }
        }
    }

    /// Checks every byte of a file, with one try at reading it.
    pub(crate) fn check(&self, name: &FileName) -> Result<(), Error> {
        let read = |store: &EncodedStore| store.read(name, &PagePool::new(&store.codec.shape, u64::MAX)).map(drop);
        match self {
            Self::Memory(memory) => memory.lend(name)?.check(&memory.shape, name),
            Self::Encoded(store) => read(store),
            Self::Cached(cache) => cache
                .unsaved(name)
                .map_or_else(|| read(&cache.store), |file| file.check(&cache.store.codec.shape, name)),
        }
    }

    /// Says in a sentence what is wrong with a file, if anything is. An error says that it cannot be told.
    pub fn damage(&self, name: &FileName) -> Result<Option<String>, Error> {
        let reason = match self.check(name) {
            Err(Error::Damaged { reason, .. }) => reason,
            checked => return checked.map(|()| None),
        };
        let place = match self {
            Self::Encoded(store) => store.blobs.locate(name),
            Self::Cached(cache) if cache.unsaved(name).is_none() => cache.store.blobs.locate(name),
            _ => format!("{name}, in memory,"),
        };
        Ok(Some(format!("{place} is damaged: {reason}")))
    }

    pub(crate) fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        match self {
            Self::Memory(memory) => names.iter().map(|name| Ok(_ = memory.files.lock().remove(name))).collect(),
            Self::Encoded(store) => store.blobs.remove(names),
            Self::Cached(cache) => cache.remove(names),
        }
    }

    pub(crate) fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        match self {
            Self::Memory(memory) => names.iter().map(|name| Ok(memory.lend(name).ok().map(|it| it.bytes()))).collect(),
            Self::Encoded(store) => store.blobs.sizes(names),
            Self::Cached(cache) => cache.sizes(names),
        }
    }

    pub(crate) fn list(&self) -> io::Result<Vec<FileName>> {
        match self {
            Self::Memory(memory) => Ok(memory.files.lock().keys().copied().collect()),
            Self::Encoded(store) => store.blobs.list(),
            Self::Cached(cache) => cache.list(),
        }
    }

    /// If the room cannot be measured there is taken to be no limit, since a worker's own error will say more.
    fn room(&self) -> u64 {
        let free = match self {
            Self::Memory(memory) => return memory.pool.room(),
            Self::Encoded(store) => store.blobs.free_bytes(),
            Self::Cached(cache) => cache.store.blobs.free_bytes(),
        };
        free.ok().flatten().unwrap_or(u64::MAX)
    }

    /// The rounds whose files are in the cache alone, or will be.
    pub(crate) fn unsaved_rounds(&self) -> Vec<u32> {
        self.cache().map(FileCache::unsaved_rounds).unwrap_or_default()
    }

    /// Carries out all of a ledger's request but its mark, which is no level file.
    pub fn execute(&self, StoreRequest { remove, expect, inspect, list, .. }: StoreRequest) -> StoreReply {
        let (mut reply, mut faults) = (StoreReply::default(), Vec::new());
        for removal in self.remove(&remove) {
            reply.has_removed |= removal.is_ok();
            faults.extend(removal.err().map(|cause| format!("cannot free files in the store: {cause}")));
        }
        let sizes = self.sizes(&expect.iter().map(|&(name, _)| name).collect::<Vec<_>>());
        for ((name, bytes), size) in expect.into_iter().zip(sizes) {
            match size {
                Ok(size) => reply.missing.extend((size != Some(bytes)).then_some(name)),
                Err(cause) => {
                    reply.unanswered.insert(name);
                    faults.push(format!("cannot look at a file in the store: {cause}"));
                }
            }
        }
        for name in inspect {
            match self.damage(&name) {
                Ok(damage) => reply.damaged.extend(damage.map(|damage| (name, damage))),
                Err(error) => {
                    reply.unanswered.insert(name);
                    faults.push(error.to_string());
                }
            }
        }
        match list.then(|| self.list()) {
            Some(Err(cause)) => faults.push(format!("cannot list the store: {cause}")),
            listed => reply.listed = listed.into_iter().flatten().flatten().collect(),
        }
        StoreReply { room: self.room(), unsaved: self.unsaved_rounds(), fault: faults.into_iter().next(), ..reply }
    }
}
