//! The part of each exchange that concerns a worker's files: its storage report, and the ledger's orders.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::Blobs;
use fifteen_shared::exchange::{Mark, Reply, Report};
use fifteen_shared::holding::{Orders, Peer, StorageReport};
use fifteen_shared::{ByteSize, FileName};
use fifteen_storage::{Condition, Holdings};
use tracing::{info, warn};

use super::adopter::Adopter;
use super::peers::Peers;
use crate::source::{Answer, Source};
use crate::stop::Stop;

/// A worker that is adopting files reports this often, so that it is soon given more.
const ADOPTING_INTERVAL: Duration = Duration::from_millis(100);

/// Wraps another source, and adds the worker's files to each exchange with it.
pub struct Holder<'a, S> {
    source: &'a mut S,
    holdings: Arc<Holdings>,
    peers: Arc<Peers>,
    adopter: Adopter,
    /// Where the other workers fetch from this one.
    address: Peer,
    drain: Stop,
    stop: Stop,
    is_drained: bool,
    /// The mark that is in the scratch folder.
    mark: Mark,
    /// These three are for the next report: see [`StorageReport`].
    sends_inventory: bool,
    obeyed: u64,
    damaged: Vec<FileName>,
}

impl<'a, S> Holder<'a, S> {
    /// Once `drain` is requested the worker hands its files over, and then it requests `stop`.
    pub fn new(
        source: &'a mut S,
        holdings: Arc<Holdings>,
        peers: Arc<Peers>,
        address: Peer,
        [drain, stop]: [Stop; 2],
    ) -> io::Result<Self> {
        let (own, directory) = (holdings.clone(), peers.clone());
        // Once a file is this worker's own, it must no longer be fetched.
        let adopter = Adopter::start(move |name| own.adopt(name).map(|()| directory.learn([*name], Vec::new())))?;
        let (mark, damaged) = (holdings.mark(), Vec::new());
        let (is_drained, sends_inventory, obeyed) = (false, true, 0);
        Ok(Self {
            source,
            holdings,
            peers,
            adopter,
            address,
            drain,
            stop,
            is_drained,
            mark,
            sends_inventory,
            obeyed,
            damaged,
        })
    }

    /// Whether the ledger has said that every file is with another worker.
    pub fn is_drained(&self) -> bool {
        self.is_drained
    }

    /// Moves the files that are in memory to the disk, so that they outlast the process.
    pub fn save(&self) {
        let (bytes, folder) = (ByteSize(self.holdings.unsaved_bytes()), self.holdings.report().folder);
        if bytes.0 > 0 && !self.is_drained {
            info!("saving {bytes} of levels in {folder}, where the next worker on this machine will find them");
            self.holdings.save().unwrap_or_else(|error| warn!("the levels in memory are lost: {error}"));
        }
    }

    fn storage_report(&mut self) -> StorageReport {
        if !self.drain.is_requested() && self.holdings.is_asked_to_drain() {
            info!("draining, because the scratch folder has a file named drain");
            self.drain.request();
        }
        self.sends_inventory |= self.holdings.take_was_emptied();
        let list = || self.holdings.list().inspect_err(|cause| warn!("cannot list the files held: {cause}")).ok();
        StorageReport {
            draining: self.drain.is_requested(),
            obeyed: self.obeyed,
            fetched_bytes: self.peers.fetched_bytes(),
            adopted: self.adopter.ended(true),
            unadopted: self.adopter.ended(false),
            inventory: self.sends_inventory.then(list).flatten().map(|files| (self.address.clone(), files)),
            damaged: self.damaged.clone(),
            ..self.holdings.report()
        }
    }

    /// Carries out the orders of a reply, and shortens its pause if there is something to report.
    fn obey(&mut self, sent: &StorageReport, sequence: u64, reply: &mut Reply) {
        let Orders { wants_inventory, remove, inspect, adopt, whereabouts, copied_round, drained } =
            std::mem::take(&mut reply.orders);
        // The mark goes first, since an older ledger would miss the files that are about to be removed.
        if reply.mark > self.mark {
            self.holdings.leave_mark(reply.mark);
            self.mark = reply.mark;
        }
        self.adopter.forget(&[&sent.adopted[..], &sent.unadopted, &remove].concat());
        for (name, removal) in remove.iter().zip(self.holdings.remove(&remove)) {
            removal.unwrap_or_else(|cause| warn!("cannot remove {name}: {cause}"));
        }
        let sources = reply.lease.iter().flat_map(|lease| &lease.tasks).flat_map(|task| &task.sources);
        self.peers.learn(sources.flat_map(|it| &it.stored).filter_map(|file| FileName::parse(&file.name)), whereabouts);
        if reply.lease.is_some() {
            self.holdings.copy_round(copied_round);
        }

        // One file that has gone suggests that others have too, so the ledger is sent a whole new inventory.
        let conditions: Vec<_> = inspect.into_iter().map(|name| (name, self.holdings.inspect(&name))).collect();
        let has_lost_files = conditions.iter().any(|&(_, condition)| condition == Condition::Gone);
        self.damaged = conditions.iter().filter(|it| it.1 == Condition::Damaged).map(|&(name, _)| name).collect();
        let could_not_list = self.sends_inventory && sent.inventory.is_none();
        (self.sends_inventory, self.obeyed) = (wants_inventory || has_lost_files || could_not_list, sequence);
        if self.sends_inventory && !could_not_list || !self.damaged.is_empty() {
            reply.report_after = Duration::ZERO;
        } else if !adopt.is_empty() {
            reply.report_after = reply.report_after.min(ADOPTING_INTERVAL);
        }
        self.adopter.assign(adopt);
        if drained && !std::mem::replace(&mut self.is_drained, true) {
            info!("every file has been handed over");
            self.stop.request();
        }
    }
}

impl<S: Source> Source for Holder<'_, S> {
    type Error = S::Error;

    fn exchange(&mut self, report: &Report) -> Result<Answer, S::Error> {
        if report.leaving {
            self.save();
        }
        let storage = self.storage_report();
        // Waiting for a file is bounded, and is no fault of this worker's, so it renews the leases as solving does.
        let (progress, mark) = (report.progress + self.peers.steps(), report.mark.max(self.mark));
        let mut answer =
            self.source.exchange(&Report { storage: Some(storage.clone()), progress, mark, ..report.clone() })?;
        if let Answer::Reply(reply) = &mut answer {
            self.obey(&storage, report.sequence, reply);
        }
        Ok(answer)
    }

    fn failures_allowed(&self) -> u32 {
        self.source.failures_allowed()
    }
}
