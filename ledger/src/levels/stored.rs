//! Levels that lie in one store: a folder, a bucket, or a count's own memory. Units are leased against its room.

use std::time::Duration;

use fifteen_shared::store::{StoreReply, StoreRequest};
use fifteen_shared::{ByteSize, Unit};

use super::files::{Files, LEASE_BYTES, LEASE_UNITS};
use super::store_io::StoreIo;
use crate::book::Book;
use crate::clock::Time;

/// A file system may count a removed file's room as free only once its journal is written, which can take this long.
const SETTLING: Duration = Duration::from_secs(6);

#[derive(Debug, Default)]
pub struct Stored {
    pub io: StoreIo,
    /// The store's free bytes, as of its last reply.
    room: u64,
    last_removal: Option<Time>,
    shortage: Option<Shortage>,
}

/// The oldest unit could not be leased for want of room.
#[derive(Debug, Clone, Copy)]
struct Shortage {
    needed: u64,
    /// Whether it is clear that the sweep itself will free no more.
    is_final: bool,
}

impl Stored {
    pub fn new(io: StoreIo, room: u64) -> Self {
        Self { io, room, ..Self::default() }
    }

    /// How many of these units, from the first, there is room to lease to a worker that could start `idle` of them.
    pub fn affordable(&mut self, files: &Files, book: &Book, units: &[Unit], idle: usize) -> usize {
        let Some(first) = units.first() else { return 0 };
        let (round, queues, bounds) = (book.current(), book.current().queues(), &files.bounds);
        let leased = queues.leased.iter().map(|&(_, slot)| bounds[slot] * u64::from(round.entries()[slot].lessees));
        // A unit counts as leased until the store reply that has seen its files, and that reply also measures the room.
        let mut room = self.room.saturating_sub(leased.sum());
        self.io.needs_measuring = true;
        // The oldest unit frees the room that the others wait for, so they may not take the room that it needs.
        let mut oldest = queues.open.first().into_iter().chain(queues.second_opinions.first()).min().copied();
        let (mut leased_bytes, mut count) = (0, 0);
        for slot in units.iter().take(LEASE_UNITS).filter_map(|&unit| round.slot_of(unit)) {
            oldest.take_if(|oldest| *oldest == slot);
            leased_bytes += bounds[slot];
            let is_enough = count >= idle.max(1) && leased_bytes > LEASE_BYTES;
            if is_enough || room < bounds[slot] + oldest.map_or(0, |oldest| bounds[oldest]) {
                break;
            }
            room -= bounds[slot];
            count += 1;
        }
        if count > 0 {
            self.shortage = None;
        } else if idle > 0 {
            self.shortage.get_or_insert(Shortage { needed: files.bound_of(book, [first]), is_final: false });
        }
        count
    }

    /// The removals that are due, and a listing if one is.
    pub fn request(&self, files: &mut Files, book: &Book, awaits_workers: bool, now: Time) -> StoreRequest {
        let list = files.retention.start_scan(self.is_short_of_room(), now);
        let remove = files.retention.take_unneeded(&mut files.catalog, book, awaits_workers);
        StoreRequest { remove, list, ..StoreRequest::default() }
    }

    pub fn receive(&mut self, files: &mut Files, reply: &mut StoreReply, now: Time) {
        self.room = reply.room;
        files.set_unsaved(std::mem::take(&mut reply.unsaved));
        files.retention.removal_candidates.append(&mut reply.listed);
        if reply.has_removed {
            (self.last_removal, self.shortage) = (Some(now), None);
        }
    }

    /// Gives up a spare level if room is low, and decides whether a shortage is final.
    pub fn review_room(&mut self, files: &mut Files, book: &Book, now: Time) {
        files.retention.make_way(self.room, files.catalog.bytes(), self.is_short_of_room());
        let may_get_more =
            !self.has_settled(now) || !book.current().queues().leased.is_empty() || files.retention.keeps_spare_level();
        if let Some(shortage) = &mut self.shortage {
            shortage.is_final = !may_get_more && self.room < shortage.needed;
        }
    }

    /// Acts on a write that found no room, and says whether another try may find some.
    pub fn make_room(&mut self, files: &mut Files, now: Time) -> bool {
        if files.retention.stop_keeping() {
            self.last_removal = Some(now);
        }
        self.io.needs_measuring = true;
        !self.has_settled(now)
    }

    fn has_settled(&self, now: Time) -> bool {
        self.last_removal.is_none_or(|removal| removal + SETTLING < now)
    }

    pub fn is_short_of_room(&self) -> bool {
        self.shortage.is_some()
    }

    /// Says so, if the store is full and only its operator can make room.
    pub fn fullness(&self) -> Option<String> {
        let (needed, room) = (ByteSize(self.shortage.filter(|it| it.is_final)?.needed), ByteSize(self.room));
        Some(format!(
            "the store is full: the next unit may write {needed}, and {room} is free; nothing is lost, so make room \
             on its disk to go on"
        ))
    }
}
