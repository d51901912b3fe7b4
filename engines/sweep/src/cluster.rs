//! A projection for a sweep on nodes that hold its levels: the forecast, at this machine's speed, with the
//! scheduler's placement.

use std::fmt;
use std::time::Duration;

use fifteen_machine::{Error, Resources, deepest_fitting};
use fifteen_shared::Plan;
use fifteen_shared::placement;

use crate::Forecast;
use crate::estimate::{Effort, IO_SECONDS_PER_BYTE, SweepEstimate};
use crate::needs::{self, Needs};
use crate::plan::SweepPlan;
use crate::traffic::{self, Load, UnitLoad};

/// The CPU time to send a byte, and as much again to receive it.
pub const TRANSFER_SECONDS_PER_BYTE: f64 = 0.5e-9;

/// The share of a link's rate that is left after the headers of Ethernet, IP and TCP.
pub const PAYLOAD_SHARE: f64 = 0.94;

/// The share of units that a server has computed twice, unless it is told otherwise.
const AUDITED_SHARE: f64 = 0.01;

/// Levels are uneven, so the ends of a home move from round to round, and some units are taken by others. This is the
/// units of a round that each node solves away from their sources, as fitted to 7x2, which has only fourteen.
const STRAYS_OF_A_NODE: f64 = 0.2;

/// From a round's last result to the start of the next round's units.
const BARRIER_SECONDS: f64 = 0.03;

/// Some nodes that are alike. The figures are one node's, and rates are in bytes a second. A rate that is not known is taken to be no limit.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub nodes: usize,
    pub threads: usize,
    pub memory: u64,
    /// The room on its disk; without one, it holds levels in memory.
    pub scratch: Option<u64>,
    /// Of reading and writing together.
    pub disk_speed: Option<f64>,
    /// In each direction.
    pub network: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Cpu,
    Disk,
    Network,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["cpu", "disk", "network"][*self as usize])
    }
}

/// The nodes have too little room. Any one of these changes would do.
#[derive(Debug, Clone, Copy)]
pub struct Shortfall {
    /// This many nodes, if they are all alike.
    pub nodes: Option<usize>,
    pub depth: Option<u32>,
    /// This much more room among them.
    pub bytes: u64,
}

/// What falls to each node of one [`Machine`].
#[derive(Debug, Clone, Copy)]
pub struct Part {
    /// Its share of the CPU time.
    pub share: f64,
    /// The room for levels that it needs, and that it has.
    pub node_bytes: u64,
    pub room_bytes: u64,
    /// The least memory that it needs, with any levels that it holds there.
    pub memory_bytes: u64,
}

#[derive(Debug, Clone)]
pub struct Projection {
    /// For one machine with the levels in memory.
    pub estimate: SweepEstimate,
    pub time: Duration,
    pub cpu_time: Duration,
    pub limited_by: Limit,
    pub network_bytes: u64,
    /// One for each machine.
    pub parts: Vec<Part>,
    pub shortfall: Option<Shortfall>,
}

impl Projection {
    /// `resources` are this machine's, whose cores stand for the nodes'.
    pub fn new(plan: &SweepPlan, machines: &[Machine], resources: &Resources) -> Result<Self, Error> {
        Ok(Self::from_estimate(plan, machines, SweepEstimate::new(plan, resources, 0, Effort::THOROUGH)?))
    }

    fn from_estimate(plan: &SweepPlan, machines: &[Machine], estimate: SweepEstimate) -> Self {
        let forecast = &estimate.forecast;
        let nodes = nodes_of(plan, machines);
        let rounds = rounds(plan, forecast, &nodes);
        let (mut spent, mut cpu_times, mut network_bytes) = (Spent::default(), vec![0.0; machines.len()], 0.0);
        let (mut held, mut missing) = (vec![0; machines.len()], Vec::new());
        for (mut round, &cpu) in rounds.zip(&estimate.round_cpu_seconds) {
            missing.push(round.missing(&nodes));
            for (node, bytes) in nodes.iter().zip(round.held()) {
                held[node.kind] = held[node.kind].max(bytes);
            }
            add_units_away(&mut round.loads);
            let loads = || nodes.iter().zip(&round.loads);
            let times = loads().map(|(node, load)| node.machine.time(load, cpu, node.in_flight));
            let slowest = times.max_by(|a, b| total(a).total_cmp(&total(b)));
            spent.iter_mut().zip(slowest.unwrap_or_default()).for_each(|(sum, seconds)| *sum += seconds);
            for (node, load) in loads() {
                cpu_times[node.kind] += load.units.iter().map(|unit| cpu_seconds(unit, cpu)).sum::<f64>();
                network_bytes += load.sent_bytes;
            }
        }
        let barriers = forecast.levels.len() as f64 * BARRIER_SECONDS;
        let cpu_time: f64 = cpu_times.iter().sum();

        let shortfall = missing.iter().copied().max().filter(|&bytes| bytes > 0).map(|bytes| Shortfall {
            nodes: if let [machine] = machines { nodes_for(plan, forecast, machine) } else { None },
            depth: deepest_fitting(missing.len() as u32, |round| missing[round as usize] == 0)
                .map(|last| last / plan.rounds_per_depth()),
            bytes,
        });
        let part = |alike: &[Node]| {
            let Node { kind, machine, room: room_bytes, needs, .. } = alike[0];
            // Among unequal nodes, one that is full leaves its units to the others.
            let node_bytes = if machines.len() > 1 { held[kind].min(room_bytes) } else { held[kind] };
            let in_memory = if machine.scratch.is_some() { 0 } else { node_bytes };
            let memory_bytes = needs.memory_to_hold(in_memory, machine.threads);
            Part { share: cpu_times[kind] / cpu_time / machine.nodes as f64, node_bytes, room_bytes, memory_bytes }
        };
        Self {
            time: Duration::try_from_secs_f64(total(&spent) + barriers).unwrap_or(Duration::MAX),
            cpu_time: Duration::from_secs_f64(cpu_time),
            limited_by: greatest(spent).0,
            network_bytes: network_bytes as u64,
            parts: nodes.chunk_by(|node, next| node.kind == next.kind).map(part).collect(),
            shortfall,
            estimate,
        }
    }
}

/// Spreads over the nodes the units that are solved away from their sources, all of which are then fetched: a round's
/// audits, which are extra work, and its strays, which are not.
fn add_units_away(loads: &mut [Load]) {
    let (units, nodes) = (loads.iter().flat_map(|load| &load.units), loads.len() as f64);
    let sum = |figure: fn(&UnitLoad) -> f64| units.clone().map(figure).sum::<f64>();
    let audited = AUDITED_SHARE / nodes;
    let read = sum(|unit| unit.local + unit.fetched);
    let strayed = (STRAYS_OF_A_NODE / sum(|_| 1.0)).min(1.0 / nodes) * sum(|unit| unit.local);
    let (local, fetched) = if nodes > 1.0 { (0.0, audited * read + strayed) } else { (audited * read, 0.0) };
    let away = UnitLoad {
        share: audited * sum(|unit| unit.share),
        local,
        fetched,
        written: audited * sum(|unit| unit.written),
    };
    for load in loads {
        load.units.push(away);
        load.sent_bytes += fetched;
    }
}

/// For each round: the mean size of its files, and the CPU seconds of its arithmetic and of its local reads and writes.
pub fn round_rates(estimate: &SweepEstimate) -> Vec<(f64, f64)> {
    let forecast = &estimate.forecast;
    let moved = forecast.rounds().map(|(old, new)| {
        (new.file_bytes, forecast.reads_of_a_level * old.files * old.file_bytes + new.files * new.file_bytes)
    });
    let rates = moved.zip(&estimate.round_cpu_seconds);
    rates.map(|((file_bytes, moved), cpu)| (file_bytes, cpu + moved * IO_SECONDS_PER_BYTE)).collect()
}

/// Seconds for each [`Limit`].
type Spent = [f64; 3];

fn total(spent: &Spent) -> f64 {
    spent.iter().sum()
}

fn greatest(spent: Spent) -> (Limit, f64) {
    let others = [Limit::Disk, Limit::Network].map(|limit| (limit, spent[limit as usize]));
    others.into_iter().fold((Limit::Cpu, spent[0]), |most, other| if other.1 > most.1 { other } else { most })
}

fn cpu_seconds(unit: &UnitLoad, round_seconds: f64) -> f64 {
    let moved = unit.local + unit.fetched + unit.written;
    unit.share * round_seconds + moved * IO_SECONDS_PER_BYTE + 2.0 * unit.fetched * TRANSFER_SECONDS_PER_BYTE
}

impl Machine {
    /// A node's time for its slice, by what it waits for.
    ///
    /// Only the units in flight overlap, and memory may allow just one. Fetching is bunched at the ends of a slice, so a link may hold a node up
    /// though it is idle for most of the round.
    fn time(&self, load: &Load, round_seconds: f64, in_flight: usize) -> Spent {
        let on_disk = |bytes: f64| self.disk_speed.map_or(0.0, |speed| bytes / speed);
        let on_link = |bytes: f64| self.network.map_or(0.0, |speed| bytes / (speed * PAYLOAD_SHARE));
        let mut spent = Spent::default();
        for units in load.units.chunks(in_flight) {
            let sum = |figure: &dyn Fn(&UnitLoad) -> f64| units.iter().map(figure).sum::<f64>();
            let (limit, seconds) = greatest([
                sum(&|unit| cpu_seconds(unit, round_seconds)) / self.threads as f64,
                on_disk(sum(&|unit| unit.local + unit.written)),
                on_link(sum(&|unit| unit.fetched)),
            ]);
            // A unit reads its sources one after another, from wherever they lie.
            let reading = units.iter().map(|unit| on_disk(unit.local) + on_link(unit.fetched)).fold(0.0, f64::max);
            spent[limit as usize] += seconds.max(reading);
        }
        // What others fetch from it comes at any time, and counts only if it is more than fits in between.
        let own: f64 = load.units.iter().map(|unit| unit.local + unit.written).sum();
        let (limit, seconds) = greatest([0.0, on_disk(own + load.sent_bytes), on_link(load.sent_bytes)]);
        if seconds > total(&spent) {
            spent = Spent::default();
            spent[limit as usize] = seconds;
        }
        spent
    }
}

#[derive(Clone, Copy)]
struct Node {
    /// Its machine's place in the list.
    kind: usize,
    machine: Machine,
    room: u64,
    in_flight: usize,
    needs: Needs,
}

impl Node {
    fn new(plan: &SweepPlan, kind: usize, machine: Machine) -> Self {
        let (Machine { threads, memory, scratch, .. }, needs) = (machine, Needs::new(plan, machine.threads));
        let (working, room) = scratch.map_or_else(|| needs.split(memory, threads), |room| (memory, room));
        let in_flight = ((working / needs.with_store) as usize).clamp(1, needs::units_at_once(threads));
        Self { kind, machine, room, in_flight, needs }
    }
}

fn nodes_of(plan: &SweepPlan, machines: &[Machine]) -> Vec<Node> {
    let alike = |(kind, &machine): (usize, &Machine)| vec![Node::new(plan, kind, machine); machine.nodes];
    machines.iter().enumerate().flat_map(alike).collect()
}

struct Round {
    /// The room that the server waits for, among all the nodes.
    needed: u64,
    shares: Vec<f64>,
    loads: Vec<Load>,
}

impl Round {
    /// The room that each node takes: its share of what the server waits for, or what it comes to hold.
    fn held(&self) -> impl Iterator<Item = u64> {
        let held = |(share, load): (&f64, &Load)| (share * self.needed as f64).max(load.peak_bytes).ceil() as u64;
        self.shares.iter().zip(&self.loads).map(held)
    }

    /// The room that the nodes lack. Nodes that are alike fill up together, so each must have room for its own part.
    fn missing(&self, nodes: &[Node]) -> u64 {
        let are_alike = nodes.iter().all(|node| node.kind == 0);
        let needed = if are_alike { self.held().max().unwrap_or(0) * nodes.len() as u64 } else { self.needed };
        nodes.iter().fold(needed, |left, node| left.saturating_sub(node.room))
    }
}

/// Plays the sweep through, with each node's speed taken to be its threads.
fn rounds(plan: &SweepPlan, forecast: &Forecast, nodes: &[Node]) -> impl Iterator<Item = Round> {
    // No job needs more room than this, and the sum for all nodes cannot overflow.
    const MOST_ROOM: u64 = 1 << 48;
    let able: Vec<_> = nodes.iter().map(|node| (node.machine.threads as f64, node.room.clamp(1, MOST_ROOM))).collect();
    let needs = forecast.peaks(|bytes| bytes).map(|peak| placement::room_needed(peak, nodes.len()));
    let shared: Vec<_> = needs.map(|needed| (needed, placement::shares(&able, needed))).collect();
    let levels = forecast.levels.iter().zip(&shared).map(|(level, (_, shares))| (level.file_bytes, shares.clone()));
    let played = traffic::rounds(plan, levels.collect());
    played.zip(shared).map(|(loads, (needed, shares))| Round { needed, shares, loads })
}

/// A number of such nodes that is enough, and close to the least. More than there are units cannot help.
fn nodes_for(plan: &SweepPlan, forecast: &Forecast, machine: &Machine) -> Option<usize> {
    let fits = |nodes: usize| {
        let nodes = nodes_of(plan, &[Machine { nodes, ..*machine }]);
        rounds(plan, forecast, &nodes).all(|round| round.missing(&nodes) == 0)
    };
    let (mut too_few, mut enough) = (machine.nodes, plan.units(0).max(plan.units(1)) as usize);
    if enough <= too_few || !fits(enough) {
        return None;
    }
    while too_few + 1 < enough {
        let middle = (too_few * enough).isqrt().max(too_few + 1);
        if fits(middle) { enough = middle } else { too_few = middle }
    }
    Some(enough)
}
