//! The Coordinator service.

use std::time::Duration;

use fifteen_ledger::{Ledger, Refusal};
use fifteen_proto::v1::{self, coordinator_server};
use fifteen_proto::{Malformed, PROTOCOL, Token, failure, peer};
use fifteen_shared::exchange::{MAX_NAME_BYTES, Report};
use fifteen_shared::holding::{Orders, StorageReport};
use tonic::{Request, Response, Status};
use tracing::info;

use crate::ledger_thread::LedgerHandle;

/// Well within the shortest deadline that a worker gives a call.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Coordinator {
    handle: LedgerHandle,
    offer: v1::GetJobResponse,
    token: Option<Token>,
    has_tls: bool,
}

impl Coordinator {
    pub fn offer(ledger: &Ledger, build: &str, no_token: bool, compression: String) -> v1::GetJobResponse {
        let (job, fingerprint, run) = (Some(ledger.job().into()), ledger.plan().fingerprint(), ledger.run());
        v1::GetJobResponse {
            job,
            fingerprint,
            run,
            build: build.to_owned(),
            complete: false,
            copies_levels: ledger.copies_levels(),
            workers_hold_levels: ledger.workers_hold_levels(),
            no_token,
            compression,
        }
    }

    pub fn new(handle: LedgerHandle, offer: v1::GetJobResponse, token: Option<Token>, has_tls: bool) -> Self {
        Self { handle, offer, token, has_tls }
    }

    /// Calls a new holder as the other workers will, before any of them depends on it.
    async fn check_reachable(&self, report: &Report) -> Result<(), Status> {
        let first = report.storage.as_ref().filter(|storage| storage.obeyed == 0 && self.offer.workers_hold_levels);
        let Some(StorageReport { id, inventory: Some((holder, _)), .. }) = first else { return Ok(()) };
        let unreached = |reason| refused(Refusal::Unreached { url: holder.url.clone(), reason });
        if self.has_tls && !peer::has_tls(holder) {
            return Err(Status::failed_precondition(
                "this job runs over TLS, and the worker serves its files in clear",
            ));
        }
        let token = self.token.as_ref();
        let channel = peer::channel(holder, token).map_err(|cause| unreached(cause.to_string()))?;
        peer::probe(channel, token, self.offer.run, *id).await.map_err(|status| unreached(failure::reason(&status)))
    }

    fn check_protocol(&self, protocol: u32, worker: &str) -> Result<(), Status> {
        if protocol == PROTOCOL {
            return Ok(());
        }
        let build = &self.offer.build;
        Err(Status::failed_precondition(format!(
            "{worker} speaks protocol {protocol}, and the server ({build}) protocol {PROTOCOL}: run one version on both"
        )))
    }

    /// Returns the instance of a caller that works on this very run.
    fn check(&self, caller: Option<v1::Caller>) -> Result<u64, Status> {
        let caller = caller.ok_or_else(|| malformed(Malformed::Missing("caller")))?;
        self.check_protocol(caller.protocol, "the worker")?;
        for (what, theirs, ours) in
            [("job", caller.fingerprint, self.offer.fingerprint), ("run", caller.run, self.offer.run)]
        {
            if theirs != ours {
                return Err(Status::failed_precondition(format!(
                    "the worker is on another {what} ({theirs:016x}) than the server ({ours:016x}): start it again"
                )));
            }
        }
        Ok(caller.instance)
    }
}

fn with_build(caller: &str, build: &str) -> String {
    format!("{caller} ({:?})", &build[..build.floor_char_boundary(MAX_NAME_BYTES)])
}

fn malformed(error: Malformed) -> Status {
    Status::invalid_argument(error.to_string())
}

fn refused(refusal: Refusal) -> Status {
    let message = refusal.to_string();
    match refusal {
        Refusal::Unknown | Refusal::TurnedAway(_) => Status::failed_precondition(message),
        Refusal::SetAside(_) => Status::permission_denied(message),
        Refusal::BadName(_) | Refusal::TooLarge => Status::invalid_argument(message),
        Refusal::Unreached { .. } => Status::not_found(message),
        Refusal::NotYet(_) => Status::unavailable(message),
        Refusal::Full => Status::resource_exhausted(message),
    }
}

#[tonic::async_trait]
impl coordinator_server::Coordinator for Coordinator {
    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Result<Response<v1::GetJobResponse>, Status> {
        let v1::GetJobRequest { protocol, build } = request.into_inner();
        self.check_protocol(protocol, &with_build("the worker", &build))?;
        Ok(Response::new(v1::GetJobResponse { complete: self.handle.is_complete(), ..self.offer.clone() }))
    }

    async fn prepare(&self, request: Request<v1::PrepareRequest>) -> Result<Response<v1::PrepareResponse>, Status> {
        let (name, complete) = (request.into_inner().name, self.handle.is_complete());
        if complete {
            self.handle.roll.remove(&name);
        } else {
            self.handle.roll.note_preparing(name);
        }
        Ok(Response::new(v1::PrepareResponse { complete }))
    }

    async fn join(&self, request: Request<v1::JoinRequest>) -> Result<Response<v1::JoinResponse>, Status> {
        let request = request.into_inner();
        let instance = self.check(request.caller)?;
        let identity = request.into_identity(instance);
        let (name, host) = (identity.name.clone(), identity.host.clone());
        let joined = self.handle.call(move |ledger, now| ledger.join(identity, now)).await?;
        self.handle.roll.remove(&name);
        let worker = joined.map_err(refused)?;
        info!("worker {worker} ({name:?} on {host:?}) has joined");
        Ok(Response::new(v1::JoinResponse { worker }))
    }

    async fn exchange(&self, request: Request<v1::ExchangeRequest>) -> Result<Response<v1::ExchangeResponse>, Status> {
        let request = request.into_inner();
        let instance = self.check(request.caller)?;
        let report = Report::try_from(request).map_err(malformed)?;
        self.check_reachable(&report).await?;
        let is_idle = report.wants_work && report.leased.is_empty();
        let exchange = move |ledger: &mut Ledger, now| {
            (ledger.exchange(instance, report, now), ledger.opening().filter(|_| ledger.plan().writes_files()))
        };
        let (reply, opening) = self.handle.call(exchange).await?;
        let mut reply = reply.map_err(refused)?;
        // A worker with nothing to do spends its pause here, so that it hears of the next round at once.
        if let Some(opening) = opening.filter(|_| is_idle && reply.lease.is_none() && reply.orders == Orders::default())
        {
            let pause = reply.report_after.min(LONGEST_PAUSE);
            let has_ended = tokio::time::timeout(pause, self.handle.end_of(opening)).await.is_ok();
            reply.report_after -= if has_ended { reply.report_after } else { pause };
        }
        Ok(Response::new(reply.into()))
    }

    async fn get_status(&self, request: Request<v1::GetStatusRequest>) -> Result<Response<v1::Status>, Status> {
        let v1::GetStatusRequest { protocol, build } = request.into_inner();
        if protocol > 0 {
            self.check_protocol(protocol, &with_build("the caller", &build))?;
        }
        Ok(Response::new(v1::Status::clone(&self.handle.status())))
    }
}
