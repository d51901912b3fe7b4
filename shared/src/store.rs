//! What a ledger asks to have done in its store, and what it hears back.

use std::collections::{HashMap, HashSet};

use crate::exchange::Mark;
use crate::file_name::FileName;

/// Work for the store. The parts are done in this order, and then the free room is measured.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StoreRequest {
    /// A mark to leave in the store, by which an older copy of the ledger is recognised.
    pub mark: Option<Mark>,
    pub remove: Vec<FileName>,
    /// Files that should be there, with their sizes.
    pub expect: Vec<(FileName, u64)>,
    /// Files to read and check in full.
    pub inspect: HashSet<FileName>,
    /// Whether to list every file.
    pub list: bool,
}

#[derive(Debug, Clone, Default)]
pub struct StoreReply {
    pub has_removed: bool,
    /// The expected files that are not there at their sizes.
    pub missing: HashSet<FileName>,
    /// The inspected files that are damaged, each with a sentence that says how.
    pub damaged: HashMap<FileName, String>,
    /// The expected and inspected files about which the store gave an error instead of an answer.
    pub unanswered: HashSet<FileName>,
    pub listed: Vec<FileName>,
    pub room: u64,
    /// The rounds whose files are in memory alone, or will be.
    pub unsaved: Vec<u32>,
    /// The first error.
    pub fault: Option<String>,
}
