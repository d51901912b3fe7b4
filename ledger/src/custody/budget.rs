//! Leasing against the room in the store.

use std::time::Duration;

use fifteen_shared::{ByteSize, Unit};

use super::Custody;
use crate::Time;
use crate::book::Book;

/// Beyond a unit for each idle thread, a lease holds no more than this may write. Large leases would put the workers
/// far apart in the round's order, and sources are freed only behind the last of them.
pub const LEASE_BYTES: u64 = 256 << 20;

/// Each task names its sources, so this bounds the size of a reply.
pub const LEASE_UNITS: usize = 128;

/// A file system may count a removed file's room as free only once its journal is written.
const SETTLING: Duration = Duration::from_secs(6);

/// The oldest unit could not be leased.
#[derive(Debug, Clone, Copy)]
pub struct Shortage {
    needed: u64,
    /// The room, once it is clear that no more is coming.
    final_room: Option<u64>,
}

impl Shortage {
    pub fn problem(self) -> Option<String> {
        let (needed, room) = (ByteSize(self.needed), ByteSize(self.final_room?));
        Some(format!(
            "the store is full: the next unit may write {needed}, and {room} is free; nothing is lost, so make room \
             on its disk to go on"
        ))
    }
}

impl Custody {
    /// How many of these units, from the first, may be leased to a worker with `idle` threads.
    pub fn affordable(&mut self, book: &Book, units: &[Unit], idle: usize) -> usize {
        if self.halted.is_some() || units.is_empty() {
            return 0;
        }
        self.follow(book);
        let (round, queues) = (book.current(), book.current().queues());
        let held = queues.held.iter().map(|&(_, slot)| self.bounds[slot] * u64::from(round.entries()[slot].lessees));
        // A unit stops being held only on findings that have seen its files, so nothing is missed in between.
        let mut room = self.room.saturating_sub(held.sum());
        self.wants_room = true;
        // The oldest unit frees what the others wait for, so they may not take its room.
        let mut oldest = queues.open.first().into_iter().chain(queues.second_opinions.first()).min().copied();
        let mut leased_bytes = 0;
        let mut count = 0;
        for slot in units.iter().take(LEASE_UNITS).filter_map(|&unit| round.slot_of(unit)) {
            oldest.take_if(|oldest| *oldest == slot);
            let bound = self.bounds[slot];
            leased_bytes += bound;
            let is_enough = count >= idle.max(1) && leased_bytes > LEASE_BYTES;
            if is_enough || room < bound + oldest.map_or(0, |oldest| self.bounds[oldest]) {
                break;
            }
            room -= bound;
            count += 1;
        }
        if count > 0 {
            self.shortage = None;
        } else if idle > 0 {
            let needed = round.slot_of(units[0]).map_or(0, |slot| self.bounds[slot]);
            self.shortage.get_or_insert(Shortage { needed, final_room: None });
        }
        count
    }

    /// Whether work is held back for want of room in the store, which freeing may yet make.
    pub fn is_short_of_room(&self) -> bool {
        self.shortage.is_some()
    }

    /// Decides whether a shortage is for good: nothing in flight, nothing kept, and nothing lately freed.
    pub(super) fn review_shortage(&mut self, book: &Book, now: Time) {
        let is_kept = self.holding || self.checkpoint.is_some();
        let is_final = self.has_settled(now) && book.current().queues().held.is_empty() && !is_kept;
        if let Some(shortage) = &mut self.shortage {
            shortage.final_room = (is_final && self.room < shortage.needed).then_some(self.room);
        }
    }

    pub(super) fn has_settled(&self, now: Time) -> bool {
        self.last_removal.is_none_or(|removal| removal + SETTLING < now)
    }
}
