//! The pacing of a ledger's requests to its store. One request is out at a time.

use std::time::Duration;

use fifteen_shared::exchange::Mark;
use fifteen_shared::store::{StoreReply, StoreRequest};
use fifteen_shared::{FileName, Unit};

use crate::clock::Time;
use crate::roster::WorkerId;

/// Other programs may fill the store's disk or empty it, so its room is measured at least this often.
const MEASURING_INTERVAL: Duration = Duration::from_secs(1);

/// Cloudflare R2 and Google Cloud Storage allow one write a second to an object.
const MARKING_INTERVAL: Duration = Duration::from_secs(1);

/// A store that has not answered for this long is reported as holding the job up.
const OUTAGE: Duration = Duration::from_secs(5);

/// What a store has in it as its ledger is opened.
#[derive(Debug, Clone, Default)]
pub struct Inventory {
    pub files: Vec<FileName>,
    pub room: u64,
    pub mark: Option<Mark>,
}

/// The state of the ledger's dealings with its store.
#[derive(Debug, Default)]
pub struct StoreIo {
    /// While a request is out, these are the units that wait for its reply.
    asked: Option<Vec<(WorkerId, Unit)>>,
    asked_at: Time,
    /// Whether the free room has been relied on since it was measured.
    pub needs_measuring: bool,
    marked: Option<Mark>,
    next_marking: Time,
    /// Since when the store has failed to answer about files, and its latest error.
    outage: Option<(Time, String)>,
}

impl StoreIo {
    pub fn new(marked: Option<Mark>) -> Self {
        Self { marked, ..Self::default() }
    }

    pub fn is_request_out(&self) -> bool {
        self.asked.is_some()
    }

    /// Whether a request may be made. A store that is failing is asked only now and then.
    pub fn is_ready(&self, now: Time) -> bool {
        !self.is_request_out() && (self.outage.is_none() || self.asked_at + MEASURING_INTERVAL <= now)
    }

    /// Lets the next request carry the mark, however recently the last one did.
    pub fn hurry_mark(&mut self) {
        self.next_marking = Time::ZERO;
    }

    /// Adds the mark to a request if that is due, and returns the request if it is worth sending.
    pub fn send(
        &mut self,
        mut request: StoreRequest,
        mark: Option<Mark>,
        waiting: Vec<(WorkerId, Unit)>,
        now: Time,
    ) -> Option<StoreRequest> {
        if mark.is_some() && mark != self.marked && self.next_marking <= now {
            (request.mark, self.marked, self.next_marking) = (mark, mark, now + MARKING_INTERVAL);
        }
        let is_due = self.needs_measuring || self.asked_at + MEASURING_INTERVAL <= now;
        (is_due || request != StoreRequest::default()).then(|| {
            (self.asked, self.asked_at, self.needs_measuring) = (Some(waiting), now, false);
            request
        })
    }

    /// Notes the reply to the request that is out, and returns the units that waited for it.
    pub fn receive(&mut self, reply: &StoreReply, now: Time) -> Vec<(WorkerId, Unit)> {
        let since = self.outage.take().map_or(now, |(since, _)| since);
        self.outage = reply.fault.clone().filter(|_| !reply.unanswered.is_empty()).map(|fault| (since, fault));
        self.asked.take().unwrap_or_default()
    }

    pub fn is_failing(&self) -> bool {
        self.outage.is_some()
    }

    /// Says so, if the store has failed for long enough to hold the job up.
    pub fn outage(&self) -> Option<String> {
        let (_, fault) = self.outage.as_ref().filter(|(since, _)| *since + OUTAGE <= self.asked_at)?;
        Some(format!("the job waits for its store, and no worker is at fault: {fault}"))
    }
}
