//! The events between a real ledger and simulated nodes, in the order of their times.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use fifteen_ledger::{HeldRules, Keep, Ledger, Refusal, Settings};
use fifteen_shared::Plan;
use fifteen_shared::exchange::{Identity, Reply, Solved};
use fifteen_shared::holding::{Peer, StorageReport};
use fifteen_sweep::units_at_once;

use crate::hollow::Hollow;
use crate::node::{Hardware, Leased, Node, Running};

/// From a report to its reply: the median under load, with the commit (`scripts/bench/cluster.py load`).
const CALL_SECONDS: f64 = 0.004;

/// Idle nodes go on reporting for ever, so a job in which no file moves for this long is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(3600);

const READ: usize = 0;
const BUILD: usize = 1;
const WRITE: usize = 2;

enum Event {
    Report,
    Reply(Box<Reply>),
    /// A stage of a unit in hand has finished a file.
    Finished {
        thread: usize,
        stage: usize,
        lease: u64,
    },
}

struct Simulation<'a> {
    plan: &'a Hollow,
    ledger: Ledger,
    nodes: Vec<Node>,
    /// By their times, and then in the order in which they were made.
    events: BTreeMap<(Duration, u64), (usize, Event)>,
    made: u64,
    now: f64,
    fetched: f64,
    produced: f64,
}

/// Returns the seconds that the job takes, and the bytes fetched over those produced.
pub fn run(plan: &Arc<Hollow>, hardware: &[Hardware]) -> Result<(f64, f64), Box<dyn Error>> {
    let settings = Settings { audit: "1%".parse()?, ..Settings::default() };
    let mut ledger = Ledger::in_memory(plan.clone(), settings, Duration::ZERO);
    ledger.hold_levels(HeldRules { keep: Keep::Nothing, ..HeldRules::default() }, Duration::ZERO)?;
    let nodes = hardware.iter().map(|&hardware| Node::new(hardware, units_at_once(hardware.threads))).collect();
    let mut it =
        Simulation { plan, ledger, nodes, events: BTreeMap::new(), made: 0, now: 0.0, fetched: 0.0, produced: 0.0 };
    for (index, node) in it.nodes.iter().enumerate() {
        let (units_at_once, threads) = (node.running.len() as u32, node.hardware.threads as u32);
        let identity = Identity { instance: index as u64, units_at_once, threads, ..Identity::default() };
        it.ledger.join(identity, Duration::ZERO)?;
    }
    // The ledger takes a time of zero to mean "never", so the first reports come a call after the joining.
    (0..hardware.len()).for_each(|node| it.add(CALL_SECONDS, node, Event::Report));
    let mut moved = Duration::ZERO;
    while !it.ledger.is_complete() {
        let ((time, _), (node, event)) = it.events.pop_first().ok_or("the job stands still")?;
        it.now = time.as_secs_f64();
        if matches!(event, Event::Finished { .. }) {
            moved = time;
        } else if time > moved + PATIENCE {
            let reason = it.ledger.progress(time).waiting.map(|wait| wait.reason);
            return Err(format!("the job stands still: {}", reason.as_deref().unwrap_or("no unit is leased")).into());
        }
        match event {
            Event::Report => it.report(node)?,
            Event::Reply(reply) => it.hear(node, *reply),
            Event::Finished { thread, stage, lease } => it.finish(node, thread, stage, lease),
        }
    }
    Ok((it.now, it.fetched / it.produced))
}

impl Simulation<'_> {
    fn add(&mut self, time: f64, node: usize, event: Event) {
        self.made += 1;
        self.events.insert((Duration::from_secs_f64(time), self.made), (node, event));
    }

    /// Has a node report by then, unless a call is out.
    fn report_by(&mut self, time: f64, node: usize) {
        if let Some(due) = self.nodes[node].due.as_mut().filter(|due| time < **due) {
            *due = time;
            self.add(time, node, Event::Report);
        }
    }

    fn report(&mut self, index: usize) -> Result<(), Refusal> {
        let node = &mut self.nodes[index];
        if node.due.take_if(|due| *due <= self.now + 1e-6).is_none() {
            return Ok(());
        }
        let (obeyed, peer) = (node.report.sequence, Peer { url: index.to_string(), ..Peer::default() });
        let inventory = (obeyed == 0).then(|| (peer, Vec::new()));
        let (id, room) = (index as u64, 1 << 50);
        node.report.storage =
            Some(StorageReport { id, limit: room, free: room, obeyed, inventory, ..StorageReport::default() });
        node.report.sequence += 1;
        (node.report.leased, node.report.wants_work) = (node.leased(), node.queue.len() < node.low_water);
        let (report, opening) = (node.report.clone(), self.ledger.opening());
        node.report.solved.clear();
        let reply = self.ledger.exchange(id, report, Duration::from_secs_f64(self.now))?;
        self.add(self.now + CALL_SECONDS, index, Event::Reply(reply.into()));
        // The server wakes those that wait with nothing in hand.
        for idle in 0..self.nodes.len() * usize::from(self.ledger.opening() != opening) {
            if self.nodes[idle].leased().is_empty() {
                self.report_by(self.now + CALL_SECONDS, idle);
            }
        }
        Ok(())
    }

    fn hear(&mut self, index: usize, Reply { lease, withdrawn, report_after, orders, .. }: Reply) {
        let mut holders = HashMap::new();
        for (peer, files) in orders.whereabouts {
            holders.extend(files.iter().map(|name| (name.file, peer.url.parse().unwrap_or(index))));
        }
        let node = &mut self.nodes[index];
        node.queue.retain(|leased| !withdrawn.contains(&leased.unit));
        node.running.iter_mut().for_each(|it| _ = it.take_if(|running| withdrawn.contains(&running.leased.unit)));
        if let Some(lease) = lease {
            node.low_water = node.running.len().max(lease.tasks.len() / 2);
            node.queue.extend(lease.tasks.iter().map(|task| {
                let holder = |file| holders.get(file).copied().unwrap_or(index);
                Leased {
                    lease: lease.id,
                    unit: task.unit,
                    sources: self.plan.sources(task.unit).iter().map(holder).collect(),
                }
            }));
        }
        node.due = Some(f64::INFINITY);
        let has_results = !node.report.solved.is_empty();
        self.report_by(self.now + if has_results { 0.0 } else { report_after.as_secs_f64() }, index);
        (0..self.nodes[index].running.len()).for_each(|thread| self.advance(index, thread));
    }

    fn finish(&mut self, index: usize, thread: usize, stage: usize, lease: u64) {
        let node = &mut self.nodes[index];
        let Some(running) = node.running[thread].as_mut().filter(|running| running.leased.lease == lease) else {
            return;
        };
        (running.done[stage], running.is_busy[stage]) = (running.done[stage] + 1, false);
        node.report.progress += 1;
        let unit = running.leased.unit;
        if running.done[WRITE] as u64 == self.plan.work(unit) {
            let took = Duration::from_secs_f64((self.now - running.started).max(0.0));
            node.report.solved.push(Solved { lease, outcome: self.plan.outcome(unit, self.made), took });
            node.running[thread] = None;
            self.report_by(self.now, index);
        }
        self.advance(index, thread);
    }

    /// Starts all that a thread can.
    fn advance(&mut self, index: usize, thread: usize) {
        let (node, started) = (&mut self.nodes[index], self.now);
        let start = |leased| Running { leased, started, done: [0; 3], is_busy: [false; 3] };
        let Some(mut running) = node.running[thread].take().or_else(|| node.queue.pop_front().map(start)) else {
            return;
        };
        let Running { leased: Leased { lease, unit, sources }, done, is_busy, .. } = &mut running;
        let files = self.plan.work(*unit) as usize;
        let is_ready = [
            done[READ] < sources.len(),
            done[BUILD] < files
                && done[READ] * files >= (done[BUILD] + 1) * sources.len()
                && done[BUILD] <= done[WRITE] + 1,
            done[WRITE] < done[BUILD],
        ];
        for stage in [READ, BUILD, WRITE] {
            if is_ready[stage] && !std::mem::replace(&mut is_busy[stage], true) {
                let end = match stage {
                    READ => self.read(index, sources[done[READ]], self.plan.file_bytes(unit.round - 1) as f64),
                    BUILD => self.nodes[index].compute(self.now, self.plan.file_seconds(unit.round)),
                    _ => {
                        self.produced += self.plan.file_bytes(unit.round) as f64;
                        self.nodes[index].use_disk(self.now, self.plan.file_bytes(unit.round) as f64)
                    }
                };
                self.add(end, index, Event::Finished { thread, stage, lease: *lease });
            }
        }
        self.nodes[index].running[thread] = Some(running);
    }

    /// A file streams through its holder's disk and both links at once.
    fn read(&mut self, reader: usize, holder: usize, bytes: f64) -> f64 {
        let read = self.nodes[holder].use_disk(self.now, bytes);
        if reader == holder {
            return read;
        }
        self.fetched += bytes;
        read.max(self.nodes[holder].transfer(self.now, bytes, true))
            .max(self.nodes[reader].transfer(self.now, bytes, false))
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Engine, Job, Metric, Puzzle};
    use fifteen_sweep::SweepPlan;

    use super::*;

    #[test]
    fn nodes_share_a_job_and_fetch_from_one_another() {
        let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, None, None, Engine::Sweep).unwrap();
        let plan = Arc::new(Hollow { plan: SweepPlan::new(&job), rounds: vec![(1000.0, 100.0); 4] });
        let node = Hardware { threads: 1, slowness: 1.0, network: f64::INFINITY, disk: f64::INFINITY };

        let (alone, fetched_alone) = run(&plan, &[node]).unwrap();
        let (together, fetched_together) = run(&plan, &[node; 3]).unwrap();

        assert!(alone >= 400.0 && (400.0 / 3.0..0.75 * alone).contains(&together), "{alone} s and {together} s");
        assert!(fetched_alone == 0.0 && fetched_together > 0.0);
    }
}
