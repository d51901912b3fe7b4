//! Levels that the workers hold, as one of them sees them: its own files, and the others' to be fetched.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fifteen_machine::{Error, Fetcher, FileBytes, Holdings};
use fifteen_shared::FileName;
use fifteen_shared::holding::Holding;

use super::codec::Codec;
use super::in_memory::InMemory;
use super::{Files, Folder, FolderStore, Medium, Scratch, Store};
use crate::plan::{Shape, SweepPlan};
use crate::pool::{PagePool, lock};
use crate::segment::LevelFile;

pub struct HeldStore {
    own: FolderStore,
    pub(crate) medium: Arc<dyn Medium>,
    others: Arc<dyn Fetcher>,
    /// The store that whole levels are copied to, and the round that is being copied.
    copies: Option<Arc<dyn Store>>,
    copied_round: Mutex<Option<u32>>,
    codec: Codec,
    shape: Shape,
    scratch: Option<Scratch>,
    id: u64,
    limit: u64,
}

impl HeldStore {
    /// Holds up to `limit` bytes, in a scratch folder or else in memory.
    pub fn new(
        plan: &SweepPlan,
        scratch: Option<Scratch>,
        limit: u64,
        others: Arc<dyn Fetcher>,
        copies: Option<Arc<dyn Store>>,
    ) -> Self {
        let (medium, id): (Arc<dyn Medium>, _) = match &scratch {
            Some(scratch) => (Arc::new(Folder::at(&scratch.folder)), scratch.id),
            None => (Arc::new(InMemory::default()), fastrand::u64(..)),
        };
        let own = FolderStore::new(plan, medium.clone());
        Self {
            own,
            medium,
            others,
            copies,
            copied_round: Mutex::default(),
            codec: Codec::new(plan),
            shape: plan.layout().shape(),
            scratch,
            id,
            limit,
        }
    }

    /// The most that it can hold beside what it has.
    pub fn capacity(&self) -> u64 {
        self.limit.min(self.describe().free)
    }

    /// Empties its scratch folder, if any, at the end of its job.
    pub fn empty(&self) -> io::Result<()> {
        self.scratch.as_ref().map_or(Ok(()), Scratch::empty)
    }

    /// The job goes on without a copy that fails.
    fn copy(&self, name: &FileName, file: &Arc<LevelFile>) {
        let Some(copies) = self.copies.as_ref().filter(|_| *lock(&self.copied_round) == Some(name.round)) else {
            return;
        };
        if let Err(error) = copies.write(&mut std::iter::once(Ok((*name, file.clone())))) {
            tracing::warn!("this level is not copied to the store: {error}");
            self.copy_round(None);
            let _ = copies.remove(name);
        }
    }

    fn spare_pool(&self) -> Arc<PagePool> {
        PagePool::new(&self.shape, u64::MAX)
    }
}

impl Store for HeldStore {
    fn write(&self, files: Files) -> Result<(), Error> {
        self.own.write(&mut files.inspect(|file| file.iter().for_each(|(name, file)| self.copy(name, file))))
    }

    fn read(&self, name: &FileName, pool: &Arc<PagePool>) -> Result<Arc<LevelFile>, Error> {
        let unfetched = |cause| Error::Unfetched { name: name.to_string(), cause };
        let Some(fetched) = self.others.fetch(name) else {
            let copies = self.copies.as_ref().filter(|_| matches!(self.own.size(name), Ok(None)));
            return copies.map_or_else(|| self.own.read(name, pool), |copies| copies.read(name, pool));
        };
        let (mut input, size) = fetched.map_err(unfetched)?;
        self.codec.decode(name, (&mut input, size), pool, unfetched).map(Arc::new)
    }

    fn lends(&self) -> bool {
        false
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        self.own.size(name)
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        self.own.list()
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        self.own.remove(name)
    }

    fn room(&self) -> io::Result<u64> {
        self.own.room()
    }

    fn locate(&self, name: &FileName) -> String {
        name.to_string()
    }

    /// The ledger has a file's holder look at it, and has the unit tried again.
    fn patience(&self) -> Duration {
        Duration::ZERO
    }
}

impl Holdings for HeldStore {
    fn describe(&self) -> Holding {
        let (lasts, free) = (self.scratch.is_some(), self.own.room().unwrap_or(u64::MAX));
        Holding { id: self.id, lasts, limit: self.limit, free, ..Holding::default() }
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        self.own.list()
    }

    fn open(&self, name: &FileName) -> io::Result<FileBytes> {
        let name = name.to_string();
        Ok((self.medium.open(&name)?, self.medium.size(&name)?))
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        self.own.remove(name)
    }

    fn is_damaged(&self, name: &FileName) -> bool {
        matches!(self.own.read(name, &self.spare_pool()), Err(Error::Damaged { .. }))
    }

    fn copy_round(&self, round: Option<u32>) {
        *lock(&self.copied_round) = round;
    }

    fn adopt(&self, name: &FileName) -> Result<(), Error> {
        let pool = self.spare_pool();
        // The ledger knows the file by the size that it came with.
        let file = Arc::try_unwrap(self.read(name, &pool)?).map_or_else(Ok, |it| it.repacked(&pool).map(Arc::new))?;
        // An earlier try may have left some of it.
        let _ = self.own.remove(name);
        self.own.write(&mut std::iter::once(Ok((*name, file)))).inspect_err(|_| _ = self.own.remove(name))
    }
}
