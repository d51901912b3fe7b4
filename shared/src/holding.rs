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
pub struct StorageReport {
    /// The random id in the label of the worker's scratch folder. A copy of the folder has the same id.
    pub id: u64,
    /// The absolute path of that folder. It is empty if the worker has none.
    pub folder: String,
    /// Whether all of the files are in that folder, and so outlast the process.
    pub lasts: bool,
    /// The most bytes that the worker will hold.
    pub limit: u64,
    /// The bytes that are free on its disk.
    pub free: u64,
    /// Whether the worker wants to hand its files to the others and leave.
    pub draining: bool,
    /// The sequence number of the last report whose orders the worker has carried out.
    pub obeyed: u64,
    /// The bytes that the worker has fetched from others since it started.
    pub fetched_bytes: u64,
    /// The worker's address and all of its files. They come in its first report, when the ledger asks for them, and
    /// when the worker finds that a file has gone.
    pub inventory: Option<(Peer, Vec<FileName>)>,
    /// The files that the worker has taken over since its last acknowledged report, and those that it could not.
    pub adopted: Vec<FileName>,
    pub unadopted: Vec<FileName>,
    /// The files that the worker was told to inspect, and found damaged.
    pub damaged: Vec<FileName>,
}

/// What a ledger tells a worker to do with level files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Orders {
    pub wants_inventory: bool,
    pub remove: Vec<FileName>,
    /// The worker's own files that a reader could not use.
    pub inspect: Vec<FileName>,
    /// Files to take over from a worker that is draining. Each is listed until the worker has reported on it.
    pub adopt: Vec<FileName>,
    /// Who has those files, and the lease's sources that this worker lacks.
    pub whereabouts: Vec<(Peer, Vec<FileName>)>,
    /// The lease's round, if its files are to be written to the store too.
    pub copied_round: Option<u32>,
    /// Whether the worker has handed everything over, and may leave.
    pub drained: bool,
}
