//! Between the protocol's messages and the types of `shared`.

use std::time::Duration;

use fifteen_shared::exchange::{Cause, Failed, Identity, Lease, LeasedUnit, Mark, Reply, Report, Solved};
use fifteen_shared::holding::Orders;
use fifteen_shared::{Job, JobError, Outcome, Provenance, Puzzle, Stored, Task, Unit};

use crate::v1;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the message has no {0}")]
    Missing(&'static str),
    #[error(transparent)]
    Job(#[from] JobError),
}

fn unit(message: Option<v1::Unit>) -> Result<Unit, Malformed> {
    message.map(Unit::from).ok_or(Malformed::Missing("unit"))
}

fn each<From, To: TryFrom<From, Error = Malformed>>(messages: Vec<From>) -> Result<Vec<To>, Malformed> {
    messages.into_iter().map(To::try_from).collect()
}

impl From<&Job> for v1::Job {
    fn from(job: &Job) -> Self {
        let numbering = job.picture().is_none().then(|| job.numbering());
        Self {
            goal: job.picture().map(ToString::to_string),
            board: job.board().to_string(),
            metric: job.metric().to_string(),
            depth: job.depth(),
            blank: numbering.map_or(0, |numbering| numbering.puzzle().blank().into()),
            fixed: numbering.iter().flat_map(|numbering| numbering.order()).copied().map(u32::from).collect(),
            engine: job.engine().to_string(),
        }
    }
}

impl TryFrom<v1::Job> for Job {
    type Error = JobError;

    fn try_from(job: v1::Job) -> Result<Self, JobError> {
        if let Some(goal) = job.goal {
            return Self::of_pattern_on(job.engine.parse()?, goal.parse()?, job.metric.parse()?, job.depth);
        }
        let fixed = job.fixed.iter().map(u32::to_string).collect::<Vec<_>>().join(",").parse()?;
        let puzzle = Puzzle::new(job.board.parse()?, job.blank)?;
        Self::new(puzzle, job.metric.parse()?, job.depth, Some(fixed), job.engine.parse()?)
    }
}

impl From<Unit> for v1::Unit {
    fn from(Unit { round, index }: Unit) -> Self {
        Self { round, index }
    }
}

impl From<v1::Unit> for Unit {
    fn from(v1::Unit { round, index }: v1::Unit) -> Self {
        Self { round, index }
    }
}

impl From<Mark> for v1::Mark {
    fn from(Mark { void_lease, last_result }: Mark) -> Self {
        Self { void_lease, last_result }
    }
}

impl From<v1::Mark> for Mark {
    fn from(v1::Mark { void_lease, last_result }: v1::Mark) -> Self {
        Self { void_lease, last_result }
    }
}

impl From<&Outcome> for v1::Outcome {
    fn from(Outcome { unit, tallies, digest, stored }: &Outcome) -> Self {
        let stored = stored.iter().map(|file| v1::Stored { name: file.name.clone(), bytes: file.bytes }).collect();
        Self { unit: Some((*unit).into()), tallies: tallies.values().to_vec(), digest: *digest, stored }
    }
}

impl TryFrom<v1::Outcome> for Outcome {
    type Error = Malformed;

    fn try_from(outcome: v1::Outcome) -> Result<Self, Malformed> {
        let stored = outcome.stored.into_iter().map(|v1::Stored { name, bytes }| Stored { name, bytes }).collect();
        Ok(Self { unit: unit(outcome.unit)?, tallies: outcome.tallies.into(), digest: outcome.digest, stored })
    }
}

impl v1::JoinRequest {
    pub fn new(caller: v1::Caller, identity: Identity) -> Self {
        let Identity { name, host, units_at_once, threads, build, provenance, .. } = identity;
        let Provenance { kernel, table, table_digest } = provenance;
        Self { caller: Some(caller), name, host, units_at_once, threads, build, kernel, table, table_digest }
    }

    pub fn into_identity(self, instance: u64) -> Identity {
        let Self { name, host, units_at_once, threads, build, kernel, table, table_digest, .. } = self;
        Identity {
            instance,
            name,
            host,
            units_at_once,
            threads,
            build,
            provenance: Provenance { kernel, table, table_digest },
        }
    }
}

impl v1::ExchangeRequest {
    pub fn new(caller: v1::Caller, report: &Report) -> Self {
        let solved = |solved: &Solved| v1::Solved {
            lease: solved.lease,
            outcome: Some((&solved.outcome).into()),
            nanoseconds: solved.took.as_nanos().try_into().unwrap_or(u64::MAX),
        };
        let failed = |failed: &Failed| v1::Failed {
            unit: Some(failed.unit.into()),
            reason: failed.reason.clone(),
            cause: match &failed.cause {
                Cause::Damaged(name) => Some(v1::failed::Cause::Damaged(name.into())),
                Cause::Unfetched(name) => Some(v1::failed::Cause::Unfetched(name.into())),
                Cause::OutOfRoom => Some(v1::failed::Cause::OutOfRoom(true)),
                Cause::Panicked => Some(v1::failed::Cause::Panicked(true)),
                Cause::Other => None,
            },
        };
        let leased = |&LeasedUnit { lease, unit, started }: &LeasedUnit| v1::LeasedUnit {
            lease,
            unit: Some(unit.into()),
            started,
        };
        Self {
            caller: Some(caller),
            mark: Some(report.mark.into()),
            sequence: report.sequence,
            solved: report.solved.iter().map(solved).collect(),
            failed: report.failed.iter().map(failed).collect(),
            leased: report.leased.iter().map(leased).collect(),
            progress: report.progress,
            wants_work: report.wants_work,
            leaving: report.leaving,
            checked_through: report.checked_through,
            storage: report.storage.as_ref().map(v1::StorageReport::from),
        }
    }
}

impl TryFrom<v1::ExchangeRequest> for Report {
    type Error = Malformed;

    fn try_from(request: v1::ExchangeRequest) -> Result<Self, Malformed> {
        let v1::ExchangeRequest {
            sequence,
            solved,
            failed,
            leased,
            progress,
            wants_work,
            leaving,
            checked_through,
            ..
        } = request;
        let (solved, failed, leased) = (each(solved)?, each(failed)?, each(leased)?);
        Ok(Self {
            sequence,
            solved,
            failed,
            leased,
            progress,
            wants_work,
            leaving,
            checked_through,
            mark: request.mark.unwrap_or_default().into(),
            storage: request.storage.map(Into::into),
        })
    }
}

impl TryFrom<v1::Solved> for Solved {
    type Error = Malformed;

    fn try_from(solved: v1::Solved) -> Result<Self, Malformed> {
        let outcome = solved.outcome.ok_or(Malformed::Missing("outcome"))?.try_into()?;
        Ok(Self { lease: solved.lease, outcome, took: Duration::from_nanos(solved.nanoseconds) })
    }
}

impl TryFrom<v1::Failed> for Failed {
    type Error = Malformed;

    fn try_from(failed: v1::Failed) -> Result<Self, Malformed> {
        Ok(Self {
            unit: unit(failed.unit)?,
            reason: failed.reason,
            cause: match failed.cause {
                Some(v1::failed::Cause::Damaged(name)) => Cause::Damaged(name.into()),
                Some(v1::failed::Cause::Unfetched(name)) => Cause::Unfetched(name.into()),
                Some(v1::failed::Cause::OutOfRoom(true)) => Cause::OutOfRoom,
                Some(v1::failed::Cause::Panicked(true)) => Cause::Panicked,
                _ => Cause::Other,
            },
        })
    }
}

impl TryFrom<v1::LeasedUnit> for LeasedUnit {
    type Error = Malformed;

    fn try_from(leased: v1::LeasedUnit) -> Result<Self, Malformed> {
        Ok(Self { lease: leased.lease, unit: unit(leased.unit)?, started: leased.started })
    }
}

impl From<Reply> for v1::ExchangeResponse {
    fn from(reply: Reply) -> Self {
        let task = |task: &Task| v1::Task {
            unit: Some(task.unit.into()),
            sources: task.sources.iter().map(v1::Outcome::from).collect(),
        };
        Self {
            lease: reply.lease.map(|lease| v1::Lease { id: lease.id, tasks: lease.tasks.iter().map(task).collect() }),
            withdrawn: reply.withdrawn.into_iter().map(v1::Unit::from).collect(),
            complete: reply.complete,
            session: reply.session,
            mark: Some(reply.mark.into()),
            orders: (reply.orders != Orders::default()).then(|| reply.orders.into()),
            report_after_milliseconds: reply.report_after.as_millis().try_into().unwrap_or(u32::MAX),
        }
    }
}

impl TryFrom<v1::ExchangeResponse> for Reply {
    type Error = Malformed;

    fn try_from(response: v1::ExchangeResponse) -> Result<Self, Malformed> {
        Ok(Self {
            lease: response
                .lease
                .map(|lease| each(lease.tasks).map(|tasks| Lease { id: lease.id, tasks }))
                .transpose()?,
            withdrawn: response.withdrawn.into_iter().map(Unit::from).collect(),
            complete: response.complete,
            session: response.session,
            mark: response.mark.unwrap_or_default().into(),
            orders: response.orders.unwrap_or_default().into(),
            report_after: Duration::from_millis(response.report_after_milliseconds.into()),
        })
    }
}

impl TryFrom<v1::Task> for Task {
    type Error = Malformed;

    fn try_from(task: v1::Task) -> Result<Self, Malformed> {
        Ok(Self { unit: unit(task.unit)?, sources: each(task.sources)? })
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::holding::{Peer, StorageReport};
    use fifteen_shared::{Board, Content, Engine, FileName, FixedSet, Metric};
    use prost::Message;

    use super::*;

    const UNIT: Unit = Unit { round: 3, index: 7 };

    fn outcome() -> Outcome {
        let stored = vec![Stored { name: "a".to_owned(), bytes: 9 }];
        Outcome { unit: UNIT, tallies: vec![0, 300].into(), digest: 5, stored }
    }

    #[test]
    fn reports_replies_and_jobs_survive_the_trip() {
        let peer = Peer { url: "where".to_owned(), certificate: "who".to_owned() };
        let files = |round| vec![FileName { round, file: 4, content: Content::Written { digest: 5, attempt: 6 } }];
        let orders = Orders {
            wants_inventory: true,
            remove: files(1),
            inspect: files(2),
            adopt: files(3),
            whereabouts: vec![(peer.clone(), files(4))],
            drained: true,
            copied_round: Some(0),
        };
        let report = Report {
            sequence: 2,
            solved: vec![Solved { lease: 4, outcome: outcome(), took: Duration::from_nanos(1234) }],
            failed: [
                Cause::Damaged(files(1)[0]),
                Cause::Unfetched(files(2)[0]),
                Cause::OutOfRoom,
                Cause::Panicked,
                Cause::Other,
            ]
            .map(|cause| Failed { unit: UNIT, reason: "why".to_owned(), cause })
            .into(),
            mark: Mark { void_lease: 9, last_result: 10 },
            leased: vec![LeasedUnit { lease: 6, unit: UNIT, started: true }],
            progress: 8,
            wants_work: true,
            leaving: true,
            checked_through: Some(0),
            storage: Some(StorageReport {
                id: 1,
                folder: "here".to_owned(),
                unadopted: files(5),
                lasts: true,
                limit: 2,
                free: 3,
                draining: true,
                obeyed: 4,
                fetched_bytes: 5,
                inventory: Some((peer.clone(), files(1))),
                adopted: files(2),
                damaged: files(3),
            }),
        };
        assert_eq!(v1::ExchangeRequest::new(v1::Caller::default(), &report).try_into(), Ok(report));

        let lease = Some(Lease { id: 4, tasks: vec![Task { unit: UNIT, sources: vec![outcome()] }] });
        let reply = Reply {
            lease,
            withdrawn: vec![UNIT],
            complete: true,
            report_after: Duration::from_millis(50),
            orders,
            session: 3,
            mark: Mark { void_lease: 1, last_result: 2 },
        };
        assert_eq!(v1::ExchangeResponse::from(reply.clone()).try_into(), Ok(reply));

        let puzzle = Puzzle::new(Board::FIFTEEN, 5).unwrap();
        let job = Job::new(puzzle, Metric::Hmm, Some(0), Some(FixedSet::STANNIC), Engine::Bfs).unwrap();
        assert_eq!(v1::Job::from(&job).try_into(), Ok(job));
    }

    #[test]
    fn a_result_without_its_unit_is_not_taken_for_unit_zero() {
        assert_eq!(Outcome::try_from(v1::Outcome::default()), Err(Malformed::Missing("unit")));
    }

    #[test]
    fn the_encoding_of_an_outcome_is_frozen() {
        let bytes = b"\x0a\x04\x08\x03\x10\x07\x12\x03\x00\xac\x02\x19\x05\0\0\0\0\0\0\0\x22\x05\x0a\x01a\x10\x09";
        assert_eq!(v1::Outcome::from(&outcome()).encode_to_vec(), bytes);
    }
}
