//! Simulated workers for `scripts/bench/cluster.py`: each has a connection of its own, and reports one unit of
//! made-up counts at a fixed interval. They spoil the ledger, so they only ever call loopback.
//!
//! usage: load PORT WORKERS INTERVAL_MILLISECONDS

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use fifteen_cosets::CosetPlan;
use fifteen_proto::PROTOCOL;
use fifteen_proto::v1::coordinator_client::CoordinatorClient;
use fifteen_proto::v1::{self};
use fifteen_shared::exchange::{LeasedUnit, Reply, Report, Solved};
use fifteen_shared::{DepthCounts, Job, Outcome, Plan, Unit};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The load ends after this long, even if the job has not.
const TIME_LIMIT: Duration = Duration::from_secs(90);

/// Counts at every depth, as large as real ones, wherever the plan allows any.
fn made_up(plan: &dyn Plan, unit: Unit) -> Outcome {
    let depths = 0..=u64::from(plan.job().depth().unwrap_or_default());
    let pairs = depths.map(|depth| (2 * depth.pow(4), depth.pow(4)));
    let outcome = CosetPlan::outcome(unit, &DepthCounts::from_pairs(pairs));
    if plan.check(&outcome).is_ok() { outcome } else { CosetPlan::outcome(unit, &DepthCounts::default()) }
}

/// Returns how long each of its results took to be acknowledged.
async fn simulate(
    url: String,
    caller: v1::Caller,
    plan: Arc<dyn Plan>,
    first: Instant,
    interval: Duration,
) -> Result<Vec<Duration>> {
    let mut ticks = interval_at(first, interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks.tick().await;
    let mut client = CoordinatorClient::connect(url).await?;
    let name = format!("simulated-{}", caller.instance);
    client
        .join(v1::JoinRequest {
            caller: Some(caller),
            host: name.clone(),
            name,
            units_at_once: 1,
            threads: 1,
            ..Default::default()
        })
        .await?;
    let (mut report, mut waits) = (Report::default(), Vec::new());
    while first.elapsed() < TIME_LIMIT {
        let solve = |LeasedUnit { lease, unit, .. }| Solved { lease, outcome: made_up(&*plan, unit), took: interval };
        report.solved = report.leased.pop().map(solve).into_iter().collect();
        report.wants_work = report.leased.is_empty();
        report.sequence += 1;
        let sent = Instant::now();
        let reply = Reply::try_from(client.exchange(v1::ExchangeRequest::new(caller, &report)).await?.into_inner())?;
        waits.extend(report.solved.iter().map(|_| sent.elapsed()));
        if reply.complete {
            break;
        }
        report.leased.retain(|leased| !reply.withdrawn.contains(&leased.unit));
        if let Some(lease) = reply.lease {
            report.leased.extend(lease.tasks.iter().map(|task| LeasedUnit {
                lease: lease.id,
                unit: task.unit,
                started: false,
            }));
        }
        ticks.tick().await;
    }
    Ok(waits)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = std::env::args().skip(1).map(|text| text.parse()).collect::<std::result::Result<Vec<u32>, _>>()?;
    let [port, workers, milliseconds] = arguments[..] else {
        return Err("usage: load PORT WORKERS INTERVAL_MILLISECONDS".into());
    };
    let (url, interval) = (format!("http://127.0.0.1:{port}"), Duration::from_millis(milliseconds.into()));
    let request = v1::GetJobRequest { protocol: PROTOCOL, build: "load".to_owned() };
    let offer = CoordinatorClient::connect(url.clone()).await?.get_job(request).await?.into_inner();
    let plan = std::sync::Arc::new(CosetPlan::new(&Job::try_from(offer.job.unwrap_or_default())?));

    let (started, mut crowd) = (Instant::now(), JoinSet::new());
    for number in 0..workers {
        let caller =
            v1::Caller { protocol: PROTOCOL, fingerprint: offer.fingerprint, run: offer.run, instance: number.into() };
        crowd.spawn(simulate(url.clone(), caller, plan.clone(), started + interval * number / workers, interval));
    }
    let mut waits = crowd.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    waits.sort_unstable();
    let (median, longest) = (waits[waits.len() / 2], waits[waits.len() - 1]);
    println!("{} reports acknowledged: median wait {median:.1?}, longest {longest:.1?}", waits.len());
    Ok(())
}
