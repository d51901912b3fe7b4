//! Waiting for holders that cannot be fetched from. Their files are given up only when the operator has said so.

use std::collections::BTreeSet;
use std::time::Duration;

use fifteen_shared::text::grouped;

use super::holders::Holder;
use super::routes::{Failures, Route};
use super::state::{Held, Missing};
use crate::book::Book;
use crate::clock::Time;
use crate::levels::files::Files;
use crate::levels::recorded::record_of;
use crate::roster::{ScratchFolder, WorkerId};
use crate::wait::{Remedy, Wait};

/// A full worker holds nothing up until the others have had this long to ask for its units.
const STALL: Duration = Duration::from_secs(1);

/// A sentence names this many workers at most. The status has a row for each of them.
const NAMED: usize = 10;

impl Held {
    /// Takes the writers of the missing files for absent holders, in a ledger whose file has no list of its holders.
    pub fn presume_holders(&mut self, files: &Files, book: &Book) {
        for (writer, _) in files.all_missing(book).filter_map(|name| record_of(book, &name)) {
            self.holders.all.entry(writer).or_default();
            self.holders.changed.insert(writer);
        }
    }

    /// Notes that some holder has reported. `heard_since` is the time before which a report would count as silence.
    pub fn note_heard(&mut self, heard_since: Time, now: Time) {
        let in_touch = &mut self.patience.in_touch;
        *in_touch = if in_touch.end < heard_since { now } else { in_touch.start }..now;
    }

    /// The holders whose files are lost: those that left with them in memory, and those that the timeout gives up.
    pub fn overdue(&self) -> Vec<WorkerId> {
        let is_lost = |holder: &Holder| {
            !self.holders.is_serving(holder)
                && (holder.has_left && !holder.lasts || self.patience.has_run_out(holder.heard))
        };
        self.holders.all.iter().filter(|(_, holder)| is_lost(holder)).map(|(&worker, _)| worker).collect()
    }

    /// The holder that the timeout gives up because it cannot be fetched from, with its URL and the error.
    pub fn overdue_route(&self) -> Option<(WorkerId, String, String)> {
        let (route, failures, _) = self.routes.stalling().filter(|&(_, _, since)| self.patience.has_run_out(since))?;
        Some((route.holder, self.holders.all.get(&route.holder)?.peer.clone()?.url, failures.reason.clone()))
    }

    /// Forgets a holder, and returns the bytes of the recorded files that it was known to have.
    pub fn give_up(&mut self, files: &mut Files, worker: WorkerId) -> u64 {
        files.choose_again();
        self.holders.remove(worker).iter().filter_map(|name| files.catalog.forget(name)).sum()
    }

    /// Forgets the holders that have gone with nothing that the job could want, and works out whom it waits for.
    pub fn review(&mut self, files: &Files, book: &Book, now: Time) {
        let holders = &self.holders;
        let is_gone = |worker: WorkerId| holders.all.get(&worker).is_none_or(|holder| !holders.is_serving(holder));
        self.routes.prune(|route| is_gone(route.holder) || route.reader.is_some_and(is_gone), now);
        let is_stalled = self.placement.shortage.is_some() && book.current().queues().leased.is_empty();
        self.placement.stalled_since = is_stalled.then(|| self.placement.stalled_since.unwrap_or(now));

        self.forget_idle_holders(files, book);
        self.is_suspended = self.awaits_inventory() && files.first_missing(book).is_some();
        self.missing = self.find_missing(files, book);
    }

    fn forget_idle_holders(&mut self, files: &Files, book: &Book) {
        let missing = self.awaits_inventory().then(|| files.all_missing(book)).into_iter().flatten();
        let writers: BTreeSet<_> = missing.filter_map(|name| Some(record_of(book, &name)?.0)).collect();
        let may_have_files = |worker: &WorkerId, holder: &Holder| match (holder.is_absent(), holder.scratch.id) {
            (false, _) => false,
            (true, Some(_)) => !writers.is_empty(),
            // A presumed holder has no folder to be recognised by, so it is back when the files that it wrote are.
            (true, None) => writers.contains(worker),
        };
        let holders = &self.holders;
        let is_idle = |&(worker, holder): &(&WorkerId, &Holder)| {
            let is_away = holder.has_left || holder.heard == Time::ZERO || holder.heard < holders.heard_since;
            is_away && holder.bytes == 0 && !may_have_files(worker, holder)
        };
        let idle: Vec<_> = holders.all.iter().filter(is_idle).map(|(&worker, _)| worker).collect();
        idle.into_iter().for_each(|worker| drop(self.holders.remove(worker)));
    }

    fn find_missing(&self, files: &Files, book: &Book) -> Option<Missing> {
        let holders = &self.holders;
        if holders.all.values().all(|holder| holders.is_serving(holder)) {
            return None;
        }
        let is_complete = book.is_complete();
        let absent = holders.all.iter().filter(|(_, holder)| self.is_suspended && holder.is_absent());
        let mut workers: BTreeSet<_> = absent.map(|(&worker, _)| worker).collect();
        let mut without_them = files.catalog.clone();
        for (name, &(worker, _)) in holders.files.iter().filter(|(name, _)| holders.server_of(name).is_none()) {
            let is_lost = without_them.forget(name).is_some() && !without_them.has(name);
            workers.extend((is_lost && files.depends_on(book, is_complete, name)).then_some(worker));
        }
        workers.first()?;
        let lost = if is_complete { files.wanted?.round } else { book.current().number() };
        let whole = files.retention.whole_before(&without_them, book, lost);
        let back_to = whole.map(|round| round + 1).or((!is_complete).then_some(0));
        Some(Missing { workers: workers.into_iter().collect(), back_to })
    }

    pub fn is_missing_anybody(&self) -> bool {
        self.missing.is_some()
    }

    /// Whether the job waits for this worker's files.
    pub fn is_missing(&self, worker: WorkerId) -> bool {
        self.missing.as_ref().is_some_and(|missing| missing.workers.binary_search(&worker).is_ok())
    }

    /// What the job waits for, as of the last review.
    pub fn wait(&self, book: &Book, now: Time) -> Option<Wait> {
        if let Some(missing) = &self.missing {
            return Some(self.wait_for_holders(book, missing));
        }
        if let Some((route, failures, since)) = self.routes.stalling() {
            let reason = format!("the job waits because {}", self.describe_route(book, route, failures));
            let wait = Wait::with_remedy(reason, Remedy::OpenRoute(route.holder.0));
            return Some(Wait { gives_up_in: self.patience.left(since), ..wait });
        }
        let is_stalled = self.placement.stalled_since.is_some_and(|since| since + STALL < now);
        let has_taker = self.holders.all.values().any(|holder| self.holders.takes_work(holder));
        self.placement.shortage.clone().filter(|_| is_stalled && has_taker && !book.is_complete()).map(Wait::because)
    }

    fn wait_for_holders(&self, book: &Book, Missing { workers, back_to }: &Missing) -> Wait {
        let holders = workers.iter().filter_map(|worker| Some((*worker, self.holders.all.get(worker)?)));
        let describe = |(worker, holder): (WorkerId, &Holder)| {
            let place = match &holder.scratch {
                ScratchFolder { id: None, .. } => String::new(),
                ScratchFolder { path, .. } if path.is_empty() => " in its memory".to_owned(),
                ScratchFolder { path, .. } => format!(" in {path:?}"),
            };
            format!("{}{place}", book.roster[worker])
        };
        let mut named: Vec<_> = holders.clone().take(NAMED).map(describe).collect();
        named.extend(workers.len().checked_sub(NAMED + 1).map(|more| format!("{} more", grouped(more as u64 + 1))));
        let depth = |round| book.plan.depth_of(round);
        let cost = match (*back_to, book.current().number()) {
            (None, _) => "lose the antipodes, but not the table".to_owned(),
            (Some(round), open) if round == open => format!("start depth {} again", depth(open)),
            (Some(round), open) => {
                let percent = 100.0 * (book.share_before(open) - book.share_before(round));
                format!(
                    "go back from depth {} to depth {}, which is {percent:.0}% of the job",
                    depth(open),
                    depth(round)
                )
            }
        };
        Wait {
            reason: format!("the job waits for the files of {}; to give them up would {cost}", named.join(", and of ")),
            remedy: Some(Remedy::BringBack(workers.iter().map(|worker| worker.0).collect())),
            gives_up_in: holders.filter_map(|(_, holder)| self.patience.left(holder.heard)).min(),
        }
    }

    fn describe_route(&self, book: &Book, route: Route, Failures { reason, .. }: &Failures) -> String {
        let reader = route.reader.map_or("the server".to_owned(), |reader| book.roster[reader].to_string());
        format!("{reader} cannot fetch from {}: {reason:?}", book.roster[route.holder])
    }

    /// A sentence for each of the first few routes that are blocked.
    pub fn route_problems(&self, book: &Book) -> Vec<String> {
        self.routes.blocked().take(NAMED).map(|(route, failures)| self.describe_route(book, route, failures)).collect()
    }
}
