//! One writer for each ledger, with no lock that a dead machine can hold for ever.
//!
//! On one host a file lock decides, and the kernel frees it when its process dies. Between hosts the owner's
//! heartbeat in the ledger decides. Either can be fooled, so every commit also checks that no later start has been.

use std::fs::{self, TryLockError};
use std::path::Path;
use std::time::Duration;

use fifteen_machine::{LockFile, system};

use crate::clock::Time;
use crate::error::Error;

/// How often an owner with nothing to write shows that it is alive.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);

/// Another host may take a ledger over once its heartbeat is this old.
const OWNERSHIP_LAPSES: Duration = Duration::from_secs(60);

/// A process that writes a ledger.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    pub host: String,
    pub pid: u32,
}

impl Owner {
    pub fn this_process() -> Self {
        Self { host: system::host_name(), pid: std::process::id() }
    }

    /// Refuses a ledger whose last owner, on another host, may still be alive.
    pub(super) fn may_succeed(&self, last: &Owner, heartbeat: Time, now: Time, path: &Path) -> Result<(), Error> {
        let wait = (heartbeat + OWNERSHIP_LAPSES).saturating_sub(now);
        if last.host == self.host || wait.is_zero() {
            return Ok(());
        }
        let (pid, host, wait) = (last.pid, &last.host, wait.as_secs() + 1);
        let owner = format!("process {pid} on {host:?}; if that has died, try again in {wait} s");
        Err(Error::InUse { path: path.to_owned(), owner })
    }
}

/// Excludes the other processes of this host. Each host has its own file, beside the ledger: locking the ledger
/// itself would clash with SQLite's locks on NFS.
#[derive(Debug)]
pub struct HostLock {
    _file: LockFile,
}

impl HostLock {
    pub fn acquire(ledger: &Path, owner: &Owner) -> Result<Self, Error> {
        let mut name = fs::canonicalize(ledger).unwrap_or_else(|_| ledger.to_owned()).into_os_string();
        name.push(format!(".{}.lock", owner.host.replace('/', "_")));
        let path = ledger.to_owned();
        match LockFile::acquire(name.as_ref(), || false) {
            Ok(_file) => Ok(Self { _file }),
            Err(TryLockError::WouldBlock) => {
                Err(Error::InUse { path, owner: "another process on this machine".into() })
            }
            Err(TryLockError::Error(error)) => Err(Error::Unlockable { path, reason: error.to_string() }),
        }
    }
}
