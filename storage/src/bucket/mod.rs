//! Level files in an S3 bucket: the same files as in a folder, each one object.

mod client;
mod failure;
mod keys;
mod profile;
mod settings;
#[cfg(test)]
mod tests;
mod tries;
mod upload;

use std::io;
use std::sync::mpsc;
use std::time::Duration;

use bytes::Bytes;
use fifteen_machine::{Batch, Blob, Blobs, Consumer, Error};
use fifteen_shared::FileName;

pub use self::client::Bucket;
pub use self::settings::is_bucket;

/// S3 shows an object as soon as it is written, so another try only rules out damage on the way.
const PATIENCE: Duration = Duration::from_millis(300);

/// How long a connection that has ended may take to let go of the file that it sent.
const RELEASE_PATIENCE: Duration = Duration::from_secs(5);

/// One part of a file, on loan to a connection.
struct Loan {
    part: Bytes,
    /// This is dropped after the part, which tells the lender that the part is free.
    _receipt: mpsc::Sender<()>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.part
    }
}

impl Bucket {
    fn failure(&self, verb: &str, name: &FileName, cause: io::Error) -> Error {
        Error::io(format!("cannot {verb} {}", self.locate(name)))(cause)
    }
}

impl Blobs for Bucket {
    fn put(&self, batch: Batch) -> Result<(), Error> {
        for blob in batch {
            let Blob { name, parts } = blob?;
            let (receipt, all_returned) = mpsc::channel();
            let loan = move |part| Bytes::from_owner(Loan { part, _receipt: receipt.clone() });
            let uploaded = self.upload(&name.to_string(), parts.into_iter().map(loan).collect());
            // The caller may give the parts' memory to the next file as soon as this one is done.
            let _ = all_returned.recv_timeout(RELEASE_PATIENCE);
            uploaded.map_err(|cause| self.failure("write", &name, cause))?;
        }
        Ok(())
    }

    /// Only a whole answer can show damage, since a transfer that breaks off says nothing of the object.
    fn get(&self, name: &FileName, consume: Consumer) -> Result<(), Error> {
        let (key, fault) = (name.to_string(), |cause| self.failure("read", name, cause));
        let missing = Error::Damaged { name: *name, reason: "it is missing" };
        let (size, mut input) = self.download(&key).map_err(fault)?.ok_or(missing)?;
        consume(&mut input, size).map_err(fault)
    }

    fn sizes(&self, names: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        self.lengths(names.iter().map(FileName::to_string))
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        Ok(self.names()?.iter().filter_map(|name| FileName::parse(name)).collect())
    }

    fn remove(&self, names: &[FileName]) -> Vec<io::Result<()>> {
        self.delete(names.iter().map(FileName::to_string)).into_iter().map(|gone| gone.map(drop)).collect()
    }

    /// A bucket tells of no limit until a write meets it.
    fn free_bytes(&self) -> io::Result<Option<u64>> {
        Ok(None)
    }

    fn locate(&self, name: &FileName) -> String {
        self.url().join(name.to_string()).display().to_string()
    }

    fn patience(&self) -> Duration {
        PATIENCE
    }

    fn uses_connections(&self) -> bool {
        true
    }
}
