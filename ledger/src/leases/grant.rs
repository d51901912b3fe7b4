//! How many units a worker is leased, and which.

use std::time::Duration;

use fifteen_shared::Unit;
use fifteen_shared::exchange::{Lease, MAX_HELD};

use super::{Leases, Session};
use crate::Time;
use crate::book::Book;
use crate::custody::Custody;
use crate::evidence::Standing;
use crate::pace::Pace;
use crate::roster::WorkerId;
use crate::round::{Entry, Slot};

/// How long a lease should keep its worker busy.
const LEASE_SECONDS: f64 = 10.0;
/// A shorter lease would cost more in its call and commit than it could save at the end of a round.
const SHORTEST_LEASE_SECONDS: f64 = 0.25;
const MAX_LEASE_UNITS: usize = 512;

/// A lease is at most this many times the units that its worker has solved, since a few say little about the rest.
const GROWTH: f64 = 4.0;

/// A unit is a straggler once it has been out for this many times its lease's expected length, and the grace.
const STRAGGLER_FACTOR: f64 = 2.0;
const STRAGGLER_GRACE: Duration = Duration::from_secs(3);
const MAX_LESSEES: u32 = 3;

impl Leases {
    /// Leases a worker as many units as suit its speed. `everyone` is the pace of all workers together.
    pub fn grant(
        &mut self,
        worker: WorkerId,
        everyone: &Pace,
        book: &mut Book,
        mut custody: Option<&mut Custody>,
        now: Time,
    ) -> Option<Lease> {
        let session = self.sessions.get(&worker).filter(|session| !session.stuck)?;
        let offered = custody.as_mut().and_then(|custody| custody.offer(worker, idle_threads(session), book));
        let is_only_auditor = custody.as_ref().is_some_and(|custody| custody.must_audit_itself(worker, book));
        let is_alone = is_only_auditor || self.is_alone(worker, book.settings.lease_timeout, now);
        let mut units = self.choose(worker, session, offered.as_deref(), is_alone, book, now);
        match custody {
            Some(custody) if offered.is_some() => custody.fit_to_holder(worker, session, book, &mut units),
            Some(custody) => units.truncate(custody.affordable(book, &units, idle_threads(session))),
            None => {}
        }
        if units.is_empty() {
            return None;
        }
        let session = self.sessions.get_mut(&worker)?;
        if session.held.is_empty() {
            session.renewed = now;
        }
        let turns = (session.held.len() + units.len()).div_ceil(session.threads);
        let allowed = (session.pace.seconds_per_unit().or(everyone.seconds_per_unit()))
            .and_then(|each| Duration::try_from_secs_f64(each * turns as f64 * STRAGGLER_FACTOR).ok())
            .unwrap_or(book.settings.lease_timeout);
        let due = (now + STRAGGLER_GRACE).saturating_add(allowed);
        units.iter().for_each(|&unit| session.take(unit, due, book));
        self.last_id += 1;
        tracing::debug!(lease = self.last_id, units = units.len(), "leased");
        Some(Lease { id: self.last_id, tasks: units.into_iter().map(|unit| book.task(unit)).collect() })
    }

    fn size(&self, session: &Session, book: &Book) -> usize {
        let units_a_second = session.pace.seconds_per_unit().map_or(0.0, |each| session.threads as f64 / each);
        let timely = units_a_second * LEASE_SECONDS;
        let by_speed = (timely.min(GROWTH * session.pace.units()) as usize).min(MAX_LEASE_UNITS).max(session.threads);
        // Leases shrink towards the end of a round, so that the workers finish together.
        let queues = book.current().queues();
        let half_share = (queues.open.len() + queues.second_opinions.len()) * session.threads / (2 * self.threads);
        let tapered = half_share.max((units_a_second * SHORTEST_LEASE_SECONDS) as usize);
        by_speed.min(tapered).max(idle_threads(session)).min(MAX_HELD.saturating_sub(session.held.len()))
    }

    /// `offered` stands for the open units, where those have homes.
    fn choose(
        &self,
        worker: WorkerId,
        session: &Session,
        offered: Option<&[Slot]>,
        is_alone: bool,
        book: &Book,
        now: Time,
    ) -> Vec<Unit> {
        let queues = book.current().queues();
        let size = self.size(session, book);
        let mut choice = Choice::new(worker, self, session, book);
        // A sweep's sources are freed only after their audits, so those cannot wait for the end of the round.
        choice.may_audit_itself = book.plan.writes_files() && is_alone;
        // Disputes go first, since a wrong worker spoils more the longer it runs.
        let disputed = queues.disputed.iter().filter(|slot| queues.second_opinions.contains(slot));
        choice.add(disputed.copied(), size);
        choice.add(queues.second_opinions.difference(&queues.disputed).copied(), size);
        choice.add(queues.abandoned.iter().copied(), size);
        match offered {
            Some(offered) => choice.add(offered.iter().copied(), size),
            None => choice.add(queues.open.iter().copied(), size),
        }
        if choice.units.len() < size && is_alone {
            choice.may_audit_itself = true;
            choice.add(queues.second_opinions.iter().copied(), size);
        }
        // A holder's straggler has its sources with it, so a second worker would only add to its load.
        let stragglers = queues.held.range(..(now, 0)).map(|&(_, slot)| slot).filter(|_| offered.is_none());
        choice.add(stragglers, idle_threads(session).min(size));
        choice.units
    }
}

fn idle_threads(session: &Session) -> usize {
    session.threads.saturating_sub(session.held.len())
}

/// The units picked so far for one lease.
struct Choice<'a> {
    worker: WorkerId,
    leases: &'a Leases,
    session: &'a Session,
    book: &'a Book,
    units: Vec<Unit>,
    has_suspect: bool,
    may_audit_itself: bool,
}

impl<'a> Choice<'a> {
    fn new(worker: WorkerId, leases: &'a Leases, session: &'a Session, book: &'a Book) -> Self {
        let mut held = session.held.iter().filter_map(|&unit| book.entry(unit));
        let has_suspect = held.any(|entry| is_suspect(entry, book));
        Self { worker, leases, session, book, units: Vec::new(), has_suspect, may_audit_itself: false }
    }

    /// Adds the candidates that suit the worker, until the lease has `size` units.
    fn add(&mut self, mut candidates: impl Iterator<Item = Slot>, size: usize) {
        let earlier = self.units.len();
        while self.units.len() < size
            && let Some(slot) = candidates.next()
        {
            let entry = &self.book.current().entries()[slot];
            if self.suits(entry) && !self.units[..earlier].contains(&entry.unit) {
                self.has_suspect |= is_suspect(entry, self.book);
                self.units.push(entry.unit);
            }
        }
    }

    fn suits(&self, entry: &Entry) -> bool {
        let Self { worker, book, .. } = *self;
        let impartial = !entry.evidence.has_heard_from(worker);
        let would_help = match entry.standing() {
            Standing::Open => true,
            Standing::Unconfirmed => match entry.evidence.doubted_table(&book.roster) {
                Some(doubted) => book.roster[worker].table() != Some(doubted),
                None => impartial || self.may_audit_itself,
            },
            Standing::Disputed => impartial,
            Standing::Settled => false,
        };
        would_help
            && entry.lessees < MAX_LESSEES
            && !self.session.held.contains(&entry.unit)
            && !self.leases.is_waiting(worker, entry.unit)
            && has_attempts_for(worker, entry, book)
            && !(self.has_suspect && is_suspect(entry, book))
    }
}

/// A unit that has used half its attempts. A worker holds one at most, so that a unit that crashes workers does not
/// use up the attempts of those that were leased with it.
fn is_suspect(entry: &Entry, book: &Book) -> bool {
    entry.failed_by.len() >= book.settings.max_attempts.div_ceil(2) as usize
}

/// Whether a worker may still try a unit. Failures that may all be one other party's fault count as one, so that no
/// broken worker or machine can use up a unit's attempts for the rest.
fn has_attempts_for(worker: WorkerId, entry: &Entry, book: &Book) -> bool {
    let (failed_by, roster, most) = (&entry.failed_by, &book.roster, book.settings.max_attempts as usize);
    let host = |id: WorkerId| &roster[id].identity.host;
    let has_delivered = |id: WorkerId| roster[id].last_result.is_some();
    let is_excused_by = |culprit: WorkerId| {
        let is_culprits = |id: WorkerId| id == culprit || (host(id) == host(culprit) && host(id) != host(worker));
        culprit != worker && 1 + failed_by.iter().filter(|&&id| !is_culprits(id)).count() < most
    };
    // A worker that is started again and again is a new one each time, and is known by never having solved anything.
    let is_first_sound_one = has_delivered(worker) && !failed_by.iter().copied().any(has_delivered);
    failed_by.len() < most || is_first_sound_one || failed_by.iter().copied().any(is_excused_by)
}
