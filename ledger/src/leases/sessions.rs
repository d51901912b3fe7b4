//! The workers that are in touch, those that have gone, and how long each may be silent.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::pending::PendingUnits;
use super::session::Session;
use crate::book::Book;
use crate::clock::Time;
use crate::error::Refusal;
use crate::roster::{Roster, Worker, WorkerId};

/// The id of a lease or a session is the number of the ledger's start above a counter of this many bits, so that no
/// id repeats within a run.
const COUNTER_BITS: u32 = 40;

/// How many departed workers the status still lists.
const DEPARTED_KEPT: usize = 50;

/// Reports are spaced so that the server gets about this many a second.
const REPORTS_PER_SECOND: u32 = 500;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_IDLE_INTERVAL: Duration = Duration::from_millis(50);

/// A worker that misses this many reports is silent. It is not counted on, though it keeps its leases until they lapse.
const MISSED_REPORTS: u32 = 4;

/// A worker whose session has ended.
#[derive(Debug, Clone, Copy)]
pub struct Departure {
    pub worker: WorkerId,
    pub heard: Time,
    /// Whether it fell silent without saying that it was leaving.
    pub is_lost: bool,
}

#[derive(Debug)]
pub struct Leases {
    sessions: BTreeMap<WorkerId, Session>,
    pub pending: PendingUnits,
    /// Workers that get no more work, each with the reason. Unlike those that are set aside, their results stand.
    pub turned_away: BTreeMap<WorkerId, Refusal>,
    /// Workers that have worked for a newer copy of this ledger, and so may have leases that it never granted.
    pub of_newer_ledger: BTreeSet<WorkerId>,
    /// How many units all the sessions solve at once.
    units_at_once: usize,
    departed: VecDeque<Departure>,
    last_lease: u64,
    last_session: u64,
    /// When the ledger was resumed, if workers of an earlier start may be on their way back.
    resumed: Option<Time>,
}

impl Leases {
    pub fn new(start: u32, roster: &Roster, now: Time) -> Self {
        let (earlier, first_id) = (roster.all(), u64::from(start) << COUNTER_BITS);
        let departure =
            |it: &Worker| Departure { worker: it.id, heard: it.last_result.unwrap_or(it.joined), is_lost: false };
        Self {
            sessions: BTreeMap::new(),
            pending: PendingUnits::default(),
            turned_away: BTreeMap::new(),
            of_newer_ledger: BTreeSet::new(),
            units_at_once: 0,
            departed: earlier[earlier.len().saturating_sub(DEPARTED_KEPT)..].iter().map(departure).collect(),
            last_lease: first_id,
            last_session: first_id,
            resumed: (!earlier.is_empty()).then_some(now),
        }
    }

    pub fn sessions(&self) -> &BTreeMap<WorkerId, Session> {
        &self.sessions
    }

    pub fn session(&mut self, worker: WorkerId) -> Option<&mut Session> {
        self.sessions.get_mut(&worker)
    }

    pub fn units_at_once(&self) -> usize {
        self.units_at_once
    }

    pub fn next_lease(&mut self) -> u64 {
        self.last_lease += 1;
        self.last_lease
    }

    pub fn may_have_granted(&self, lease: u64) -> bool {
        (1..=self.last_lease).contains(&lease)
    }

    /// The last few departures, the latest first.
    pub fn departed(&self) -> impl Iterator<Item = Departure> {
        self.departed.iter().rev().copied()
    }

    /// The session of a worker that has just been heard from.
    pub fn hear(&mut self, worker: WorkerId, roster: &Roster, now: Time) -> &mut Session {
        let session = self.sessions.entry(worker).or_insert_with(|| {
            let units_at_once = roster[worker].identity.units_at_once as usize;
            self.units_at_once += units_at_once;
            self.departed.retain(|departure| departure.worker != worker);
            self.last_session += 1;
            Session { id: self.last_session, units_at_once, renewed: now, ..Session::default() }
        });
        session.heard = now;
        session
    }

    /// Ends a worker's session. Its leases are taken back, and its results that wait for a check of its table are
    /// dropped.
    pub fn dismiss(&mut self, worker: WorkerId, book: &mut Book) {
        self.end_session(worker, false, book);
    }

    fn end_session(&mut self, worker: WorkerId, is_lost: bool, book: &mut Book) {
        self.pending.take_unchecked(worker, u64::MAX, book);
        let Some(mut session) = self.sessions.remove(&worker) else { return };
        session.release_all(book);
        self.units_at_once -= session.units_at_once;
        if self.departed.len() == DEPARTED_KEPT {
            // A worker that was lost stays listed for longer than one that left.
            self.departed.remove(self.departed.iter().position(|departure| !departure.is_lost).unwrap_or(0));
        }
        self.departed.push_back(Departure { worker, heard: session.heard, is_lost });
    }

    pub fn release_all(&mut self, book: &mut Book) {
        self.sessions.values_mut().for_each(|session| drop(session.release_all(book)));
        self.pending.release_all(book);
    }

    /// Takes back every lease, and returns an id above them all and below all to come.
    pub fn void(&mut self, book: &mut Book) -> u64 {
        self.release_all(book);
        self.next_lease()
    }

    /// Takes back the units of workers that make no progress, and ends the sessions of those that are long silent.
    /// Returns who lost how many units.
    pub fn expire(&mut self, book: &mut Book, now: Time) -> Vec<(WorkerId, usize)> {
        let timeout = book.settings.lease_timeout;
        let (mut lapsed, mut lost) = (Vec::new(), Vec::new());
        for (&worker, session) in &mut self.sessions {
            let is_overdue = now > session.renewed + timeout;
            session.stuck |= is_overdue && (session.is_tied_up || !session.leased.is_empty());
            if is_overdue && !session.leased.is_empty() {
                // Any of the units may be what stopped the worker, so each uses up an attempt.
                let units = session.release_all(book);
                units.iter().for_each(|&unit| book.update(unit, |entry| entry.failed_by.push(worker)));
                lapsed.push((worker, units.len()));
            }
            if now > session.heard + timeout {
                lost.push(worker);
            }
        }
        lost.into_iter().for_each(|worker| self.end_session(worker, true, book));
        lapsed
    }

    /// How long a worker may go between reports. One with idle threads asks for work sooner.
    pub fn report_interval(&self, is_idle: bool, lease_timeout: Duration) -> Duration {
        let shortest = if is_idle { SHORTEST_IDLE_INTERVAL } else { SHORTEST_INTERVAL };
        let spread = Duration::from_secs(self.sessions.len() as u64) / REPORTS_PER_SECOND;
        spread.max(shortest).min(lease_timeout / MISSED_REPORTS)
    }

    /// A worker that has not been heard since this time is silent.
    pub fn heard_since(&self, lease_timeout: Duration, now: Time) -> Time {
        now.saturating_sub(self.report_interval(false, lease_timeout) * MISSED_REPORTS)
    }

    /// The workers that are neither silent nor stuck.
    pub fn dependable(&self, lease_timeout: Duration, now: Time) -> impl Iterator<Item = WorkerId> {
        let heard_since = self.heard_since(lease_timeout, now);
        self.sessions.iter().filter(move |(_, it)| !it.stuck && it.heard >= heard_since).map(|(&worker, _)| worker)
    }

    /// Whether no other worker can be counted on.
    pub fn is_alone(&self, worker: WorkerId, lease_timeout: Duration, now: Time) -> bool {
        self.resumed.is_none_or(|resumed| resumed < self.heard_since(lease_timeout, now))
            && self.dependable(lease_timeout, now).all(|other| other == worker)
    }

    /// Whether a worker of an earlier start may yet come back with results.
    pub fn awaits_returns(&self, lease_timeout: Duration, now: Time) -> bool {
        self.resumed.is_some_and(|resumed| now < resumed + lease_timeout)
    }

    /// Says that no worker of an earlier start will come back.
    pub fn expect_no_returns(&mut self) {
        self.resumed = None;
    }
}
