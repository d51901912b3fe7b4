//! A worker that holds levels: it serves its files to the others, and does with them as the ledger orders.

mod peers;
mod serve;

use std::sync::Arc;
use std::time::Duration;

use fifteen_machine::Holdings;
use fifteen_shared::FileName;
use fifteen_shared::exchange::Report;
use fifteen_shared::holding::{Holding, Orders, Peer};
use tracing::{info, warn};

pub use self::peers::Peers;
pub use self::serve::{Listening, ServeError, serve};
use crate::{Answer, Source, Stop};

/// Adds a worker's holding to each of its exchanges with another source.
pub struct Holder<'a, S> {
    source: &'a mut S,
    holdings: Arc<dyn Holdings>,
    peers: Arc<Peers>,
    own: Peer,
    drain: Stop,
    stop: Stop,
    wants_inventory: bool,
    /// What came of the last orders.
    done: Holding,
}

impl<'a, S> Holder<'a, S> {
    /// Once `drain` is requested the worker hands its files over, and then it requests `stop`.
    pub fn new(
        source: &'a mut S,
        holdings: Arc<dyn Holdings>,
        peers: Arc<Peers>,
        own: Peer,
        [drain, stop]: [Stop; 2],
    ) -> Self {
        Self { source, holdings, peers, own, drain, stop, wants_inventory: true, done: Holding::default() }
    }

    fn obey(&mut self, orders: Orders, sequence: u64, sources: impl Iterator<Item = FileName>) {
        let Orders { wants_inventory, remove, mut inspect, mut adopt, whereabouts, drained, .. } = orders;
        for name in remove {
            self.holdings.remove(&name).unwrap_or_else(|cause| warn!("cannot remove {name}: {cause}"));
        }
        self.peers.learn(sources, whereabouts);
        inspect.retain(|name| self.holdings.is_damaged(name));
        adopt.retain(|name| {
            !self.stop.is_requested()
                && self.holdings.adopt(name).inspect_err(|error| warn!("cannot take over {name}: {error}")).is_ok()
        });
        self.peers.learn(adopt.iter().copied(), Vec::new());
        self.wants_inventory = wants_inventory;
        self.done = Holding { obeyed: sequence, adopted: adopt, damaged: inspect, ..Holding::default() };
        if drained && !self.stop.is_requested() {
            info!("every file has been handed over");
            self.stop.request();
        }
    }
}

impl<S: Source> Source for Holder<'_, S> {
    type Error = S::Error;

    fn exchange(&mut self, report: &Report) -> Result<Answer, S::Error> {
        let list = || self.holdings.list().inspect_err(|cause| warn!("cannot list the files held: {cause}")).ok();
        let holding = Holding {
            draining: self.drain.is_requested(),
            obeyed: self.done.obeyed,
            fetched_bytes: self.peers.fetched_bytes(),
            inventory: self.wants_inventory.then(list).flatten().map(|files| (self.own.clone(), files)),
            adopted: self.done.adopted.clone(),
            damaged: self.done.damaged.clone(),
            ..self.holdings.describe()
        };
        // Waiting for a file is bounded, and is no fault of this worker's, so it renews the leases as solving does.
        let progress = report.progress + self.peers.steps();
        let mut answer = self.source.exchange(&Report { holding: Some(holding), progress, ..report.clone() })?;
        if let Answer::Reply(reply) = &mut answer {
            let stored = reply
                .lease
                .iter()
                .flat_map(|lease| &lease.tasks)
                .flat_map(|task| &task.sources)
                .flat_map(|it| &it.stored);
            let sources = stored.filter_map(|file| FileName::parse(&file.name));
            if reply.lease.is_some() {
                self.holdings.copy_round(reply.orders.copied_round);
            }
            self.obey(std::mem::take(&mut reply.orders), report.sequence, sources);
            if self.wants_inventory || !self.done.adopted.is_empty() || !self.done.damaged.is_empty() {
                reply.report_after = Duration::ZERO;
            }
        }
        Ok(answer)
    }

    fn failures_allowed(&self) -> u32 {
        self.source.failures_allowed()
    }
}
