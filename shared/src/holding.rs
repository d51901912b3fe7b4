//! What a worker that holds levels and its ledger add to an exchange.

use crate::FileName;

/// Where a worker's files can be fetched.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Peer {
    pub url: String,
    /// In PEM, for an `https` URL. It is self-signed, and trusted because it comes through the server.
    pub certificate: String,
}

impl Peer {
    pub fn is_loopback(&self) -> bool {
        ["//127.", "//[::1]:", "//localhost:"].iter().any(|host| self.url.contains(host))
    }
}

/// A worker's account of the files that it holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Holding {
    /// Names the place of its files. A scratch folder keeps it from one process to the next.
    pub id: u64,
    /// Whether its files outlast it.
    pub lasts: bool,
    /// The most that it will hold, and the bytes that are free on its disk.
    pub limit: u64,
    pub free: u64,
    pub draining: bool,
    /// The last report whose orders it has carried out.
    pub obeyed: u64,
    /// Since its launch.
    pub fetched_bytes: u64,
    /// Its address and all of its files: in its first report, and whenever they are asked for.
    pub inventory: Option<(Peer, Vec<FileName>)>,
    /// Of the last orders: the files that it has adopted, and those that it has found damaged.
    pub adopted: Vec<FileName>,
    pub damaged: Vec<FileName>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Orders {
    pub wants_inventory: bool,
    pub remove: Vec<FileName>,
    /// Its own files that a reader could not use.
    pub inspect: Vec<FileName>,
    /// Files to take over from a worker that is draining.
    pub adopt: Vec<FileName>,
    /// Who has those, and the lease's sources that this worker lacks.
    pub whereabouts: Vec<(Peer, Vec<FileName>)>,
    /// The lease's round, if its files are to be written to the store too.
    pub copied_round: Option<u32>,
    /// It has handed everything over, and may leave.
    pub drained: bool,
}
