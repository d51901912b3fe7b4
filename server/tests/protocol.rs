//! The gRPC service, as a client that is not `fifteen work` sees it.

use std::thread::{self, JoinHandle};

use fifteen_ledger::{Clock, Ledger, Settings};
use fifteen_proto::v1::coordinator_client::CoordinatorClient;
use fifteen_proto::v1::{self};
use fifteen_proto::{MAX_REQUEST_BYTES, PROTOCOL};
use fifteen_server::{Access, Config, Server, Stopper};
use fifteen_shared::{Engine, Job, Metric, Puzzle};
use tonic::transport::Channel;
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

struct Running {
    channel: Channel,
    stopper: Stopper,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    async fn start(access: Access) -> Self {
        let (bound, started) = tokio::sync::oneshot::channel();
        let thread = thread::spawn(move || {
            let listen = "127.0.0.1:0".parse().unwrap();
            let server =
                Server::bind(Config { listen, access, tls: None, build: "9.9".to_owned(), exit_when_done: false })
                    .unwrap();
            bound.send((server.address(), server.stopper())).unwrap();
            let job = Job::new(Puzzle::standard("3x2".parse().unwrap()), Metric::Stm, None, None, Engine::Scatter);
            let clock = Clock::start();
            server
                .run(
                    &mut Ledger::in_memory(
                        std::sync::Arc::new(fifteen_cosets::CosetPlan::new(&job.unwrap())),
                        Settings::default(),
                        clock.now(),
                    ),
                    clock,
                    |_| {},
                )
                .unwrap();
        });
        let (address, stopper) = started.await.unwrap();
        let channel = Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap();
        Self { channel, stopper, thread: Some(thread) }
    }

    fn client(&self) -> CoordinatorClient<Channel> {
        CoordinatorClient::new(self.channel.clone())
    }

    async fn joined(&self) -> v1::Caller {
        let request = v1::GetJobRequest { protocol: PROTOCOL, ..Default::default() };
        let offer = self.client().get_job(request).await.unwrap().into_inner();
        let caller = v1::Caller { protocol: PROTOCOL, fingerprint: offer.fingerprint, run: offer.run, instance: 5 };
        self.client()
            .join(v1::JoinRequest { caller: Some(caller), units_at_once: 1, ..Default::default() })
            .await
            .unwrap();
        caller
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stopper.stop();
        self.thread.take().unwrap().join().unwrap();
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Status>, code: Code, phrase: &str) {
    let status = result.unwrap_err();
    assert!(status.code() == code && status.message().contains(phrase), "{status}");
}

#[tokio::test]
async fn another_protocol_is_refused_with_both_versions_named() {
    let server = Running::start(Access::default()).await;
    let both = format!("(\"7.7\") speaks protocol 1, and the server (9.9) protocol {PROTOCOL}");
    let job = server.client().get_job(v1::GetJobRequest { protocol: 1, build: "7.7".to_owned() }).await;
    assert_refused(job, Code::FailedPrecondition, &both);
    let status = server.client().get_status(v1::GetStatusRequest { protocol: 1, build: "7.7".to_owned() }).await;
    assert_refused(status, Code::FailedPrecondition, &both);
}

#[tokio::test]
async fn every_call_is_checked_for_its_job_run_and_worker() {
    let server = Running::start(Access::default()).await;
    let caller = server.joined().await;
    let exchange = async |caller| server.client().exchange(v1::ExchangeRequest { caller, ..Default::default() }).await;
    exchange(Some(caller)).await.unwrap();
    for (stranger, phrase) in [
        (v1::Caller { protocol: 0, ..caller }, "protocol 0"),
        (v1::Caller { fingerprint: 1, ..caller }, "another job"),
        (v1::Caller { run: 1, ..caller }, "another run"),
        (v1::Caller { instance: 6, ..caller }, "not joined"),
    ] {
        assert_refused(exchange(Some(stranger)).await, Code::FailedPrecondition, phrase);
    }
    assert_refused(exchange(None).await, Code::InvalidArgument, "no caller");
}

#[tokio::test]
async fn oversized_and_impossible_reports_are_refused() {
    let server = Running::start(Access::default()).await;
    let request = v1::ExchangeRequest { caller: Some(server.joined().await), sequence: 1, ..Default::default() };
    let failed = vec![v1::Failed { reason: "x".repeat(MAX_REQUEST_BYTES), ..Default::default() }];
    let result = server.client().exchange(v1::ExchangeRequest { failed, ..request.clone() }).await;
    assert_refused(result, Code::OutOfRange, "too large");

    let reply = server.client().exchange(v1::ExchangeRequest { wants_work: true, ..request.clone() }).await;
    let lease = reply.unwrap().into_inner().lease.unwrap();
    let outcome = v1::Outcome { unit: lease.tasks[0].unit, tallies: vec![u64::MAX; 4], ..Default::default() };
    let solved = vec![v1::Solved { lease: lease.id, outcome: Some(outcome), nanoseconds: u64::MAX }];
    let result = server.client().exchange(v1::ExchangeRequest { solved, ..request }).await;
    assert_refused(result, Code::PermissionDenied, "impossible result");
}

#[tokio::test]
async fn health_and_reflection_need_no_token() {
    let server = Running::start(Access { token: "sesame".parse().ok(), ..Access::default() }).await;
    assert_refused(server.client().get_status(v1::GetStatusRequest::default()).await, Code::Unauthenticated, "token");
    for service in ["", "fifteen.v1.Coordinator"] {
        let health =
            HealthClient::new(server.channel.clone()).check(HealthCheckRequest { service: service.to_owned() }).await;
        assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving);
    }
    let symbol = MessageRequest::FileContainingSymbol("fifteen.v1.Coordinator".to_owned());
    let requests = tokio_stream::once(ServerReflectionRequest { host: String::new(), message_request: Some(symbol) });
    let responses = ServerReflectionClient::new(server.channel.clone()).server_reflection_info(requests).await;
    let response = responses.unwrap().into_inner().message().await.unwrap().unwrap().message_response;
    assert!(matches!(response, Some(MessageResponse::FileDescriptorResponse(_))), "{response:?}");
}
