//! Levels in an S3 bucket: the same files as in a folder, each one object.

mod client;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, iter};

use bytes::Bytes;
use fifteen_machine::Error;
use fifteen_shared::FileName;

pub use self::client::Bucket;
pub use self::settings::is_bucket;
use super::codec::Codec;
use super::{Files, Store, damaged};
use crate::plan::SweepPlan;
use crate::pool::PagePool;
use crate::segment::LevelFile;

/// S3 shows an object as soon as it is written, so another try only rules out damage on the way.
const PATIENCE: Duration = Duration::from_millis(300);

/// How long a connection that has ended may take to let go of the file that it sent.
const RELEASE_PATIENCE: Duration = Duration::from_secs(5);

/// The clients' code, threads and certificates, and a listing; and the buffers of a unit's two connections.
const CLIENT_BYTES: u64 = 32 << 20;
const UNIT_BYTES: u64 = 4 << 20;

/// The memory that transfers take. Files go from and to their own pages, so their size does not matter.
pub fn transfer_bytes(units_at_once: usize) -> u64 {
    CLIENT_BYTES + units_at_once as u64 * UNIT_BYTES
}

pub struct BucketStore {
    bucket: Bucket,
    codec: Codec,
}

/// One segment of a file, on loan to a connection.
struct Loan {
    file: Arc<LevelFile>,
    segment: usize,
    /// Dropped after the file.
    _receipt: mpsc::Sender<()>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.file.0[self.segment].body()
    }
}

impl BucketStore {
    pub fn new(plan: &SweepPlan, bucket: Bucket) -> Self {
        Self { bucket, codec: Codec::new(plan) }
    }

    fn put(&self, name: &FileName, file: &Arc<LevelFile>) -> io::Result<()> {
        let (receipt, all_returned) = mpsc::channel();
        let loan =
            move |segment| Bytes::from_owner(Loan { file: Arc::clone(file), segment, _receipt: receipt.clone() });
        let bodies = (0..file.0.len()).map(loan).filter(|body| !body.is_empty());
        let payload = iter::once(self.codec.head(name, file).into()).chain(bodies).collect();
        let put = self.bucket.put(&name.to_string(), payload);
        // The pages are promised to the next file as soon as this returns.
        let _ = all_returned.recv_timeout(RELEASE_PATIENCE);
        put
    }

    fn failure(&self, verb: &str, name: &FileName, cause: io::Error) -> Error {
        Error::io(format!("cannot {verb} {}", self.locate(name)))(cause)
    }
}

impl Store for BucketStore {
    fn write(&self, files: Files) -> Result<(), Error> {
        for file in files {
            let (name, file) = file?;
            self.put(&name, &file).map_err(|cause| self.failure("write", &name, cause))?;
        }
        Ok(())
    }

    /// Only a whole answer can show damage: a transfer that breaks off says nothing of the object.
    fn read(&self, name: &FileName, pool: &Arc<PagePool>) -> Result<Arc<LevelFile>, Error> {
        let (key, fault) = (name.to_string(), |cause| self.failure("read", name, cause));
        let (size, mut input) = self.bucket.get(&key).map_err(fault)?.ok_or_else(|| damaged(name, "it is missing"))?;
        self.codec.decode(name, (&mut input, size), pool, fault).map(Arc::new)
    }

    fn lends(&self) -> bool {
        false
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        self.sizes(&[*name]).remove(0)
    }

    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        self.bucket.sizes(names.iter().map(FileName::to_string))
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        Ok(self.bucket.names()?.iter().filter_map(|name| FileName::parse(name)).collect())
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        self.remove_all(&[*name]).remove(0)
    }

    fn remove_all(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        self.bucket.delete(names.iter().map(FileName::to_string)).into_iter().map(|gone| gone.map(drop)).collect()
    }

    /// A bucket tells of no limit until a write meets it.
    fn room(&self) -> io::Result<u64> {
        Ok(u64::MAX)
    }

    fn locate(&self, name: &FileName) -> String {
        self.bucket.url().join(name.to_string()).display().to_string()
    }

    fn patience(&self) -> Duration {
        PATIENCE
    }
}
