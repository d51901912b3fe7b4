//! Waiting for holders that are silent or out of reach, and giving them up.

use std::time::Duration;

use fifteen_shared::{ByteSize, FileName, text};

use super::{Holder, Holders, UNSENT};
use crate::book::Book;
use crate::roster::WorkerId;
use crate::{Ledger, Refusal, Time};

/// One full worker is no news until the others have had time to ask for its units.
const STALL: Duration = Duration::from_secs(1);

impl Holders {
    fn has_waited_since(&self, time: Time) -> bool {
        time.max(self.in_touch.start) + self.patience < self.in_touch.end
    }

    /// What the job waits for, or for whom.
    fn wait(&self, book: &Book, now: Time) -> Option<String> {
        let patience = text::duration(self.patience);
        if self.is_awaited() {
            return Some(format!(
                "the job waits for the workers that hold its levels; if they are not back within {patience}, it starts again"
            ));
        }
        let trouble = |(&worker, holder): (&WorkerId, &Holder)| {
            let (worker, bytes) = (&book.roster[worker], ByteSize(holder.bytes));
            let trouble = match (&holder.peer, holder.unreachable_since) {
                _ if holder.bytes == 0 => return None,
                (Some(_), _) if !self.is_serving(holder) => "is silent".to_owned(),
                (Some(peer), Some(_)) => format!("cannot be fetched from at {:?}", peer.url),
                _ => return None,
            };
            Some(format!(
                "the job waits for {worker}, which holds {bytes} and {trouble}; after {patience} its files are lost"
            ))
        };
        self.all
            .iter()
            .find_map(trouble)
            .or_else(|| self.lack.clone().filter(|_| self.stalled_since.is_some_and(|since| since + STALL < now)))
    }
}

impl Ledger {
    pub(super) fn note_holder_heard(&mut self, now: Time) {
        let heard_since = self.leases.heard_since(self.book.settings.lease_timeout, now);
        if let Some(Holders { in_touch, .. }) = self.holders_mut() {
            *in_touch = if in_touch.end < heard_since { now } else { in_touch.start }..now;
        }
    }

    /// Has a source that a reader could not use looked at by its holder. One that stays out of reach is given up.
    pub fn suspect_source(&mut self, name: FileName, unfetched: Option<&str>, now: Time) {
        let Some(holders) = self.holders_mut() else { return };
        let Some((worker, is_serving)) = holders.holder_of(&name).map(|(worker, it)| (worker, holders.is_serving(it)))
        else {
            return;
        };
        let holder = holders.all.entry(worker).or_default();
        holder.inspect.insert(name, UNSENT);
        let since = unfetched.filter(|_| is_serving).map(|_| *holder.unreachable_since.get_or_insert(now));
        if let (Some(reason), Some(peer)) = (unfetched, holder.peer.clone())
            && since.is_some_and(|since| holders.has_waited_since(since))
        {
            let refusal = Refusal::Unreached { url: peer.url, reason: format!("{reason:?}") };
            self.turn_away(worker, refusal);
        }
    }

    /// Forgets the files of workers that will not come back, and says whose were lost, if any were.
    fn give_up_holders(&mut self) -> Option<String> {
        let holders = self.holders()?;
        let is_lost = |&(&worker, holder): &(&WorkerId, &Holder)| {
            let is_refused = self.check_not_set_aside(worker).is_err() || self.leases.turned_away.contains_key(&worker);
            is_refused || (holder.has_left && !holder.lasts) || holders.has_waited_since(holder.heard)
        };
        let lost: Vec<WorkerId> = holders.all.iter().filter(is_lost).map(|(&worker, _)| worker).collect();
        let (custody, mut cause) = (self.custody.as_mut()?, None);
        for worker in lost {
            let bytes = ByteSize(custody.drop_files_of(worker));
            if bytes.0 > 0 {
                cause = Some(format!("the {bytes} that {} held are lost", self.book.roster[worker]));
            }
        }
        cause
    }

    /// Goes back if the job needs files that are given up, and keeps up what it is said to wait for.
    pub(crate) fn review_holders(&mut self, now: Time) {
        let heard_since = self.leases.heard_since(self.book.settings.lease_timeout, now);
        let (is_complete, mut cause) = (self.is_complete(), self.give_up_holders());
        let Some(custody) = &mut self.custody else { return };
        let awaited = custody.holders.as_ref().filter(|holders| holders.is_awaited);
        let ends_wait = awaited.is_some_and(|it| it.has_waited_since(Time::ZERO) || custody.can_go_on(&self.book));
        let Some(holders) = &mut custody.holders else { return };
        holders.heard_since = heard_since;
        let is_stalled = holders.lack.is_some() && self.book.current().queues().held.is_empty();
        holders.stalled_since = is_stalled.then(|| holders.stalled_since.unwrap_or(now));
        for holder in holders.all.values_mut().filter(|holder| holder.heard < heard_since) {
            holder.unreachable_since = None;
        }
        if ends_wait {
            holders.is_awaited = false;
            cause = cause.or(Some("the workers that held its levels have not come back".to_owned()));
        }
        if let Some(cause) = cause.filter(|_| !is_complete) {
            self.check_sources(&cause);
            self.advance();
        }
        let waiting = self.holders().and_then(|holders| holders.wait(&self.book, now)).filter(|_| !is_complete);
        if let Some(holders) = self.holders_mut().filter(|holders| holders.waiting != waiting) {
            waiting.iter().for_each(|sentence| tracing::warn!("{sentence}"));
            holders.waiting = waiting;
        }
    }
}
