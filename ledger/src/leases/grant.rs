//! How many units a worker is leased, and which.

use std::time::Duration;

use fifteen_shared::Unit;
use fifteen_shared::exchange::{Lease, MAX_LEASED};

use super::session::Session;
use super::sessions::Leases;
use crate::book::Book;
use crate::clock::Time;
use crate::evidence::Standing;
use crate::levels::{Applicant, Levels};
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

/// Leases a worker as many units as suit its speed. `everyone` is the pace of all workers together.
pub fn grant(
    leases: &mut Leases,
    worker: WorkerId,
    everyone: &Pace,
    book: &mut Book,
    levels: Option<&mut Levels>,
    now: Time,
) -> Option<Lease> {
    let session = leases.sessions().get(&worker).filter(|session| !session.stuck)?;
    let choose = |offered: Option<&[Slot]>, is_only_auditor: bool| {
        let is_alone = is_only_auditor || leases.is_alone(worker, book.settings.lease_timeout, now);
        Choice::new(worker, leases, session, book).fill(offered, is_alone, now)
    };
    let units = match levels {
        Some(levels) => {
            let leased_bytes = levels.files.bound_of(book, &session.leased);
            levels.select(&Applicant { worker, idle: session.idle(), leased_bytes }, book, now, choose)
        }
        None => choose(None, false),
    };
    let session = leases.session(worker).filter(|_| !units.is_empty())?;
    if session.leased.is_empty() {
        session.renewed = now;
    }
    let turns = (session.leased.len() + units.len()).div_ceil(session.units_at_once);
    let allowed = (session.pace.seconds_per_unit().or(everyone.seconds_per_unit()))
        .and_then(|each| Duration::try_from_secs_f64(each * turns as f64 * STRAGGLER_FACTOR).ok())
        .unwrap_or(book.settings.lease_timeout);
    let due = (now + STRAGGLER_GRACE).saturating_add(allowed);
    units.iter().for_each(|&unit| session.take(unit, due, book));
    let id = leases.next_lease();
    tracing::debug!(lease = id, units = units.len(), "leased");
    Some(Lease { id, tasks: units.into_iter().map(|unit| book.task(unit)).collect() })
}

/// How many units to lease to a worker.
fn size(leases: &Leases, session: &Session, book: &Book) -> usize {
    let at_once = session.units_at_once;
    let units_a_second = session.pace.seconds_per_unit().map_or(0.0, |each| at_once as f64 / each);
    let timely = units_a_second * LEASE_SECONDS;
    let by_speed = (timely.min(GROWTH * session.pace.units()) as usize).min(MAX_LEASE_UNITS).max(at_once);
    // Leases shrink towards the end of a round, so that the workers finish together.
    let queues = book.current().queues();
    let half_share = (queues.open.len() + queues.second_opinions.len()) * at_once / (2 * leases.units_at_once());
    let tapered = half_share.max((units_a_second * SHORTEST_LEASE_SECONDS) as usize);
    by_speed.min(tapered).max(session.idle()).min(MAX_LEASED.saturating_sub(session.leased.len()))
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
        let mut leased = session.leased.iter().filter_map(|&unit| book.entry(unit));
        let has_suspect = leased.any(|entry| is_suspect(entry, book));
        Self { worker, leases, session, book, units: Vec::new(), has_suspect, may_audit_itself: false }
    }

    /// Picks the units of a lease. Where the open units have homes, `offered` has those that this worker may take.
    fn fill(mut self, offered: Option<&[Slot]>, is_alone: bool, now: Time) -> Vec<Unit> {
        let (queues, size) = (self.book.current().queues(), size(self.leases, self.session, self.book));
        // A sweep's sources are freed only after their audits, so those cannot wait for the end of the round.
        self.may_audit_itself = self.book.plan.writes_files() && is_alone;
        // Disputes go first, since a wrong worker spoils more the longer it runs.
        let disputed = queues.disputed.iter().filter(|slot| queues.second_opinions.contains(slot));
        self.add(disputed.copied(), size);
        self.add(queues.second_opinions.difference(&queues.disputed).copied(), size);
        self.add(queues.abandoned.iter().copied(), size);
        match offered {
            Some(offered) => self.add(offered.iter().copied(), size),
            None => self.add(queues.open.iter().copied(), size),
        }
        if self.units.len() < size && is_alone {
            self.may_audit_itself = true;
            self.add(queues.second_opinions.iter().copied(), size);
        }
        // A holder has the sources of its late unit, so a second worker that fetched them would only add to its load.
        let stragglers = queues.leased.range(..(now, 0)).map(|&(_, slot)| slot).filter(|_| offered.is_none());
        self.add(stragglers, self.session.idle().min(size));
        self.units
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
            && !self.session.leased.contains(&entry.unit)
            && self.leases.pending.get(worker, entry.unit).is_none()
            && has_attempts_for(worker, entry, book)
            && !(self.has_suspect && is_suspect(entry, book))
    }
}

/// Whether a unit has used half its attempts. A worker is leased one such at most, so that a unit that crashes workers does not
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
