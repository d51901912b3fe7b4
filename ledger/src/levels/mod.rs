//! The account of a sweep's level files: which exist, which are needed, and how many more there is room for.
//!
//! Whether a file is needed follows from the book alone, and a file is removed only after the commit that made it
//! unneeded. So no crash can leave a ledger that names a source which has gone. Nothing here touches a file: a store
//! gets requests, and a worker gets orders in its replies.

mod catalog;
mod files;
pub mod held;
pub mod recorded;
mod retention;
mod store_io;
mod stored;
mod traffic;

use fifteen_shared::Unit;

pub use self::files::Files;
use self::held::Held;
pub use self::retention::Keep;
pub use self::store_io::{Inventory, StoreIo};
pub use self::stored::Stored;
use crate::book::Book;
use crate::clock::Time;
use crate::roster::WorkerId;
use crate::round::Slot;
use crate::wait::Wait;

pub struct Levels {
    pub files: Files,
    pub mode: Mode,
    /// Why the sweep cannot go on until the ledger is opened again.
    pub halted: Option<Wait>,
    /// How many damaged files have been found in the store since the ledger was opened.
    pub times_damaged: u32,
}

/// Where the level files lie.
pub enum Mode {
    Stored(Stored),
    Held(Box<Held>),
}

/// A worker that asks for work.
pub struct Applicant {
    pub worker: WorkerId,
    /// How many more units it could start at once.
    pub idle: usize,
    /// The most bytes that the units on lease to it can write.
    pub leased_bytes: u64,
}

/// A sweep's part of a ledger's progress.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SweepProgress {
    /// The depth that the open round counts towards.
    pub depth: u32,
    pub stored_bytes: u64,
    /// These three count from when the ledger was opened.
    pub peak_bytes: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// These two count from when the job began: what workers have fetched from one another, and all files made.
    pub network_bytes: u64,
    pub produced_bytes: u64,
    /// The bytes read and written together.
    pub bytes_per_second: Option<f64>,
    /// The depth of the earlier level that is kept to go back to.
    pub kept_depth: Option<u32>,
    pub full: bool,
    pub halted: bool,
}

impl Levels {
    pub fn new(files: Files, mode: Mode) -> Self {
        Self { files, mode, halted: None, times_damaged: 0 }
    }

    pub fn held(&self) -> Option<&Held> {
        if let Mode::Held(held) = &self.mode { Some(held) } else { None }
    }

    pub fn held_mut(&mut self) -> Option<(&mut Held, &mut Files)> {
        if let Mode::Held(held) = &mut self.mode { Some((held, &mut self.files)) } else { None }
    }

    /// The dealings with the store of the levels, or with the store of their copies.
    pub fn io(&self) -> Option<&StoreIo> {
        match &self.mode {
            Mode::Stored(stored) => Some(&stored.io),
            Mode::Held(held) => held.copies.as_ref().map(|copies| &copies.io),
        }
    }

    pub fn io_mut(&mut self) -> Option<&mut StoreIo> {
        match &mut self.mode {
            Mode::Stored(stored) => Some(&mut stored.io),
            Mode::Held(held) => held.copies.as_mut().map(|copies| &mut copies.io),
        }
    }

    /// Leases for a worker. `choose` picks units by the ledger's own rules, from the open slots that it is given, or
    /// from all of them; it is also told whether nobody else has room for an audit. The units are then cut down to
    /// those whose files there is room for.
    pub fn select(
        &mut self,
        applicant: &Applicant,
        book: &Book,
        now: Time,
        choose: impl FnOnce(Option<&[Slot]>, bool) -> Vec<Unit>,
    ) -> Vec<Unit> {
        if self.halted.is_some() {
            return Vec::new();
        }
        let Applicant { worker, idle, leased_bytes } = *applicant;
        match &mut self.mode {
            Mode::Stored(stored) => {
                let mut units = choose(None, false);
                units.truncate(stored.affordable(&self.files, book, &units, idle));
                units
            }
            Mode::Held(held) => {
                let Some(offered) = held.offer(&self.files, book, worker, idle, now) else { return Vec::new() };
                let mut units = choose(Some(&offered), held.must_audit_itself(&self.files, book, worker));
                held.fit(&self.files, book, (worker, idle, leased_bytes), &mut units, now);
                units
            }
        }
    }

    /// Acts on a write that found no room, and says whether another try may find some.
    pub fn make_room(&mut self, now: Time) -> bool {
        match &mut self.mode {
            Mode::Stored(stored) => stored.make_room(&mut self.files, now),
            Mode::Held(_) => self.files.retention.stop_keeping(),
        }
    }

    /// Whether leases are held up by something that the store's next reply may change.
    pub fn awaits_room(&self) -> bool {
        matches!(&self.mode, Mode::Stored(stored) if stored.is_short_of_room())
    }

    fn fullness(&self) -> Option<String> {
        if let Mode::Stored(stored) = &self.mode { stored.fullness() } else { None }
    }

    /// Why the sweep cannot go on without its operator: it has halted, or its store is full or failing.
    pub fn obstacle(&self) -> Option<Wait> {
        self.halted.clone().or_else(|| self.fullness().or_else(|| self.io()?.outage()).map(Wait::because))
    }

    pub fn progress(&self, book: &Book, now: Time) -> SweepProgress {
        let Files { catalog, retention, traffic, .. } = &self.files;
        let copied = self.held().and_then(|held| held.copies.as_ref()?.whole_round);
        SweepProgress {
            depth: book.plan.depth_of(book.current().number()),
            stored_bytes: catalog.bytes(),
            peak_bytes: catalog.peak_bytes(),
            read_bytes: traffic.read_bytes,
            written_bytes: traffic.written_bytes,
            network_bytes: traffic.network_bytes,
            produced_bytes: traffic.produced_bytes,
            bytes_per_second: traffic.bytes_per_second(now),
            kept_depth: retention.checkpoint.max(copied).map(|round| book.plan.depth_of(round)),
            full: self.fullness().is_some(),
            halted: self.halted.is_some() && !book.is_complete(),
        }
    }
}
