//! The status as Prometheus metrics.

use std::fmt;
use std::sync::Arc;

use fifteen_proto::v1::{Status, WorkerStatus};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Every state has a sample, so that an alert on one works before any worker has been in it.
const STATES: [&str; 9] = ["working", "idle", "draining", "silent", "stuck", "lost", "missing", "gone", "set aside"];

type Labels = Vec<(&'static str, String)>;

pub fn render(status: Arc<Status>) -> String {
    let mut registry = Registry::with_prefix("fifteen");
    registry.register_collector(Box::new(Metrics(status)));
    let mut text = String::new();
    text::encode(&mut text, &registry).expect("writing to a string cannot fail");
    text
}

/// Every figure is a gauge, since even the counts fall when a worker is set aside.
#[derive(Debug)]
struct Metrics(Arc<Status>);

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let status = &*self.0;
        let count = |count: u64| Some(count as f64);
        let sweep = status.sweep.as_ref();
        for (name, help, value) in [
            ("complete", "1 once the job is complete", count(status.complete.into())),
            ("job_progress_ratio", "The share of the whole job that is done", Some(status.job_progress)),
            ("job_time_left_seconds", "The estimated time to the end of the job", status.job_seconds_left),
            ("round", "The open round", count(status.round.into())),
            ("progress_ratio", "The share of the round's work that is done", Some(status.progress)),
            ("cosets", "Cosets in the round", count(status.cosets_total)),
            ("cosets_solved", "Cosets that are solved", count(status.cosets_solved)),
            ("cosets_per_second", "The rate of all workers together", status.cosets_per_second),
            ("units", "Units in the round", count(status.units_total)),
            ("units_solved", "Units whose counts are on disk", count(status.units_solved)),
            ("units_recomputed", "Units computed twice with equal results", count(status.units_recomputed)),
            ("units_unsaved", "Units whose results wait for a check", count(status.units_unsaved)),
            ("units_disputed", "Units with differing results", count(status.units_disputed)),
            ("units_abandoned", "Units that have failed too often to be handed out", count(status.units_abandoned)),
            ("time_left_seconds", "The estimated time to the end of the round", status.seconds_left),
            ("last_result_age_seconds", "The age of the latest result", status.seconds_since_result),
            ("snapshot_timestamp_seconds", "When these figures were taken", Some(status.snapshot_time)),
            (
                "differs_from_published",
                "1 if the finished counts differ from the published",
                count(status.differs_from_published.into()),
            ),
            ("give_up_seconds", "The time until a missing worker's files are given up", status.seconds_to_give_up),
            ("problems", "Problems listed in the status", count(status.problems.len() as u64)),
            ("workers_active", "Workers that are working or idle", count(status.workers_active.into())),
            ("workers_preparing", "Workers that are readying their tables", count(status.preparing.len() as u64)),
            ("sweep_depth", "The depth that a sweep is counting", sweep.map(|sweep| sweep.depth.into())),
            ("sweep_stored_bytes", "The size of a sweep's levels", sweep.map(|sweep| sweep.stored_bytes as f64)),
            ("sweep_bytes_per_second", "A sweep's reading and writing", sweep.and_then(|sweep| sweep.bytes_per_second)),
            (
                "sweep_network_bytes",
                "What workers have fetched from one another",
                sweep.map(|sweep| sweep.network_bytes as f64),
            ),
            (
                "sweep_produced_bytes",
                "The level files that workers have made",
                sweep.map(|sweep| sweep.produced_bytes as f64),
            ),
        ] {
            let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            value.map_or(Ok(()), |value| metric.encode_gauge(&value))?;
        }

        let reason = vec![("reason", escaped(status.waiting.as_deref().unwrap_or_default()))];
        let waiting = (reason, f64::from(u8::from(status.waiting.is_some())));
        family(&mut encoder, "waiting", "1 while the job waits, with the reason", std::iter::once(waiting))?;

        let by_depth = |count: fn(&_) -> u64| {
            status.counts.iter().map(move |row| (vec![("depth", row.depth.to_string())], count(row) as f64))
        };
        family(&mut encoder, "positions", "Positions counted so far", by_depth(|row| row.positions))?;
        family(&mut encoder, "reduced", "The reduced count so far", by_depth(|row| row.reduced))?;

        let in_state = |state: &&str| {
            let workers = status.workers.iter().filter(|worker| worker.state == *state);
            (vec![("state", (*state).to_owned())], workers.count() as f64)
        };
        family(&mut encoder, "workers", "The listed workers in each state", STATES.iter().map(in_state))?;

        let by_worker = |figure: fn(&WorkerStatus) -> Option<f64>| {
            status.workers.iter().filter_map(move |worker| Some((labels(worker), figure(worker)?)))
        };
        family(
            &mut encoder,
            "worker_cosets",
            "A worker's cosets since launch",
            by_worker(|worker| Some(worker.cosets as f64)),
        )?;
        family(
            &mut encoder,
            "worker_held_bytes",
            "The size of the level files that a worker holds",
            by_worker(|worker| worker.held_bytes.map(|bytes| bytes as f64)),
        )?;
        family(
            &mut encoder,
            "worker_coset_seconds",
            "A worker's mean thread time for a coset",
            by_worker(|worker| worker.seconds_per_coset),
        )?;
        family(
            &mut encoder,
            "worker_last_result_age_seconds",
            "The age of a worker's latest result",
            by_worker(|worker| worker.seconds_since_result),
        )
    }
}

fn family(
    encoder: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    mut samples: impl Iterator<Item = (Labels, f64)>,
) -> fmt::Result {
    let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    samples.try_for_each(|(labels, value)| metric.encode_family(&labels)?.encode_gauge(&value))
}

/// prometheus-client writes label values as they are.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, " ")
}

fn labels(worker: &WorkerStatus) -> Labels {
    vec![("worker", worker.id.to_string()), ("name", escaped(&worker.name)), ("host", escaped(&worker.host))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_job_waits_for_stays_one_label() {
        let workers = vec![WorkerStatus { held_bytes: Some(7), ..WorkerStatus::default() }];
        let text = render(Status { waiting: Some("a\"} 2\n\\".into()), workers, ..Status::default() }.into());
        for line in [
            r#"fifteen_waiting{reason="a\"} 2 \\"} 1.0"#,
            r#"fifteen_worker_held_bytes{worker="0",name="",host=""} 7.0"#,
        ] {
            assert!(text.lines().any(|metric| metric == line), "{line} in {text}");
        }
        assert!(render(Arc::default()).contains("\nfifteen_waiting{reason=\"\"} 0.0\n"));
    }
}
