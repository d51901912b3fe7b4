//! The hosts and tables that may not be used.

use std::collections::BTreeMap;
use std::fmt;

use crate::roster::Worker;

/// A possible cause of wrong results that outlives a worker process.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspect {
    Host(String),
    /// A table's content, by its digest.
    Table(u64),
}

impl Suspect {
    pub(crate) fn all_of(worker: &Worker) -> impl Iterator<Item = Self> + use<> {
        [Some(Self::Host(worker.identity.host.clone())), worker.table().map(Self::Table)].into_iter().flatten()
    }

    pub(crate) fn involves(&self, worker: &Worker) -> bool {
        match self {
            Self::Host(host) => *host == worker.identity.host,
            Self::Table(digest) => Some(*digest) == worker.table(),
        }
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host) => write!(f, "host {host:?}"),
            Self::Table(digest) => write!(f, "table {digest:016x}"),
        }
    }
}

/// The hosts and tables that are set aside, each with the reason.
pub type Barred = BTreeMap<Suspect, String>;

pub fn describe_bar(suspect: &Suspect, reason: &str) -> String {
    format!("{suspect} is set aside until it is reinstated: {reason}")
}
