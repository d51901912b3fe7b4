//! What `count --estimate` prints.

use std::time::Duration;

use anyhow::Result;
use fifteen_cosets::CosetEstimate;
use fifteen_ledger::Shard;
use fifteen_machine::{Resources, host};
use fifteen_scatter as scatter;
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, Engine, Job, Large};
use fifteen_sift as sift;
use fifteen_storage::Place;
use fifteen_sweep as sweep;
use fifteen_sweep::{Compression, Machine, Part, Projection, SweepPlan};
use serde_json::{Value, json};

use super::depth_table::TableFormat;
use super::rows::{Field, Rows};
use crate::exit::bad_input;

/// One figure of an estimate, for scripts and for people.
struct Figure {
    key: &'static str,
    value: Value,
    label: &'static str,
    text: String,
}

impl Figure {
    fn time(key: &'static str, label: &'static str, time: Duration) -> Self {
        Self { key, value: json!((time.as_secs_f64() * 100.0).round() / 100.0), label, text: duration(time) }
    }

    fn bytes(key: &'static str, label: &'static str, bytes: u64) -> Self {
        Self { key, value: bytes.into(), label, text: ByteSize(bytes).to_string() }
    }

    fn number(key: &'static str, label: &'static str, number: f64) -> Self {
        Self { key, value: json!((number * 100.0).round() / 100.0), label, text: format!("{number:.2}") }
    }

    fn rate(key: &'static str, label: &'static str, bytes_per_second: f64) -> Self {
        let figure = Self::bytes(key, label, bytes_per_second as u64);
        Self { text: figure.text + "/s", ..figure }
    }

    fn count(key: &'static str, label: &'static str, count: u64) -> Self {
        Self { key, value: json!(Large::from(count)), label, text: grouped(count) }
    }

    /// The same figure for each of several machines, as a list.
    fn side_by_side(mut figures: Vec<Self>) -> Self {
        let first = figures.remove(0);
        if figures.is_empty() {
            return first;
        }
        let all = || [&first].into_iter().chain(&figures);
        let text: String = all().map(|figure| format!("{:<12}", figure.text)).collect();
        Self { value: all().map(|figure| figure.value.clone()).collect(), text: text.trim_end().to_owned(), ..first }
    }
}

pub fn print(
    job: &Job,
    resources: &Resources,
    shard: Shard,
    (place, compression): (Option<Place>, Compression),
    format: TableFormat,
) -> Result<()> {
    show(job, format, || match job.engine() {
        Engine::Scatter => {
            Ok(of_cosets(&scatter::estimate(job, resources)?, ("marks", "Paths to follow"), resources, shard))
        }
        Engine::Sift => Ok(of_cosets(&sift::estimate(job, resources)?, ("reads", "Entries to read"), resources, shard)),
        Engine::Sweep => of_sweep(job, resources, place.as_ref(), compression),
        engine => Err(bad_input(format!("the {engine} engine has no estimate: leave out --engine"))),
    })
}

pub fn print_plan(job: &Job, machines: &[Machine], resources: &Resources, format: TableFormat) -> Result<()> {
    show(job, format, || match job.engine() {
        Engine::Sweep => of_cluster(job, machines, resources),
        _ => Err(bad_input(
            "--nodes plans a sweep: leave out --engine, or give --shard 0/N for a node's part of scatter",
        )),
    })
}

fn show(job: &Job, format: TableFormat, estimate: impl FnOnce() -> Result<(Vec<Figure>, String)>) -> Result<()> {
    if format == TableFormat::Bfile {
        return Err(bad_input("an estimate has no b-file form: use --format table, tsv or json"));
    }
    let (figures, method) = estimate()?;
    super::print(&match format {
        TableFormat::Json => {
            let mut object = json!({ "job": job, "method": method });
            figures.into_iter().for_each(|figure| object[figure.key] = figure.value);
            super::json(&object)?
        }
        TableFormat::Tsv => {
            let cell = |figure: &Figure| figure.value.as_str().map_or_else(|| Field::text(&figure.value), Field::text);
            let row: Vec<_> = figures.iter().map(cell).collect();
            Rows::new(figures.iter().map(|figure| figure.key), [row]).tsv(&[format!("job: {job}"), method])
        }
        _ => {
            let lines: String = figures.iter().map(|figure| format!("{:<20}{}\n", figure.label, figure.text)).collect();
            format!("Estimate for {job}\n\n{lines}\n{method}\n")
        }
    })
}

/// Each engine has its own key and label for the entries.
fn of_cosets(
    estimate: &CosetEstimate,
    (key, label): (&'static str, &'static str),
    resources: &Resources,
    shard: Shard,
) -> (Vec<Figure>, String) {
    let figures = vec![
        Figure::time("seconds", "Time", estimate.table_time + estimate.solving_time / shard.count()),
        Figure::time("table_seconds", "  for the table", estimate.table_time),
        Figure::bytes("memory_bytes", "Memory", estimate.memory_bytes),
        Figure::bytes("disk_bytes", "Disk", estimate.disk_bytes),
        Figure::count("threads", "Threads", resources.threads as u64),
        Figure::count("radius", "Lookup table depth", estimate.radius.into()),
        Figure::count(key, label, estimate.entries / u64::from(shard.count())),
    ];
    (figures, format!("A projection from solving {:.2}% of the job on this machine.", 100.0 * estimate.sampled_share))
}

fn of_levels(plan: &SweepPlan, estimate: &sweep::SweepEstimate) -> [Figure; 4] {
    [
        Figure::bytes("level_bytes", "One depth, at most", plan.level_bytes()),
        Figure::number("peak_levels", "  held at once", estimate.forecast.peak_levels),
        Figure::number("reads_of_a_level", "  times read", estimate.forecast.reads_of_a_level),
        Figure::count("dense_block_nanoseconds", "  ns for a block", estimate.dense_block.as_nanos() as u64),
    ]
}

fn of_sweep(
    job: &Job,
    resources: &Resources,
    place: Option<&Place>,
    compression: Compression,
) -> Result<(Vec<Figure>, String)> {
    const TERABYTE: f64 = 1e12;
    let plan = SweepPlan::new(job);
    let trial = place.map(Place::trial).transpose()?;
    let with_trial = Resources { store: trial.as_ref().map(|trial| trial.store.clone()), ..resources.clone() };
    let estimate = sweep::SweepEstimate::new(&plan, &with_trial, 0, sweep::Effort::THOROUGH)?;
    drop(trial);
    let sweep::SweepEstimate { ref forecast, needs, cpu_time, time, store, .. } = estimate;
    let forecast = forecast.compressed(compression);
    let memory = if store.is_some() { needs.with_store } else { needs.in_memory };
    let mut figures = vec![
        Figure::time("seconds", "Time", time),
        Figure::time("cpu_seconds", "CPU time", cpu_time),
        Figure::bytes("memory_bytes", "Memory", memory),
        Figure::bytes("disk_bytes", "Disk", if store.is_some() { forecast.peak_bytes } else { 0 }),
        Figure::count("threads", "Threads", resources.threads as u64),
    ];
    figures.extend(of_levels(&plan, &estimate));
    let mut method = "A projection from a forecast of the levels, at speeds sampled on this machine".to_owned();
    if let Some(speed) = store {
        let terabytes = |bytes: u64| format!(" ({:.2} TB)", bytes as f64 / TERABYTE);
        let moved = |key, label, bytes| {
            let figure = Figure::bytes(key, label, bytes);
            Figure { text: figure.text + &terabytes(bytes), ..figure }
        };
        figures.extend([
            moved("written_bytes", "Written", forecast.written_bytes),
            moved("read_bytes", "Read", forecast.read_bytes),
            Figure::rate("write_bytes_per_second", "The store writes", speed.write),
            Figure::rate("read_bytes_per_second", "The store reads", speed.read),
        ]);
        method += " and this store";
        if let Some(Place::Folder(folder)) = place {
            let free = host::free_disk(folder)?;
            let packed = estimate.forecast.compressed(Compression::Zstd).peak_bytes;
            let verdict = match (forecast.peak_bytes <= free, packed <= free) {
                (true, _) => "enough",
                (false, true) => "enough only with zstd",
                (false, false) => "too little",
            };
            method += &format!(", whose {} free are {verdict}", ByteSize(free));
        }
    }
    method += ".";
    if memory > resources.memory {
        let remedy = if store.is_some() { "" } else { ", or add --store DIR" };
        method += &format!(" It needs --memory {}{remedy}.", ByteSize(memory).as_setting());
    }
    Ok((figures, method))
}

fn of_cluster(job: &Job, machines: &[Machine], resources: &Resources) -> Result<(Vec<Figure>, String)> {
    let plan = SweepPlan::new(job);
    let projection = Projection::new(&plan, machines, resources)?;
    let (limit, changes) = (projection.limited_by.to_string(), changes(machines, &projection));
    let fits = changes.is_empty();
    let each = |figure: fn(&Machine, &Part) -> Figure| {
        Figure::side_by_side(machines.iter().zip(&projection.parts).map(|(it, part)| figure(it, part)).collect())
    };
    let mut figures = vec![
        Figure::time("seconds", "Time", projection.time),
        Figure { key: "limited_by", value: json!(limit), label: "  limited by", text: limit },
        Figure::time("cpu_seconds", "CPU time", projection.cpu_time),
        Figure::bytes("written_bytes", "Levels produced", projection.estimate.forecast.written_bytes),
        Figure::bytes("network_bytes", "  on the network", projection.network_bytes),
        each(|machine, _| Figure::count("nodes", "Nodes", machine.nodes as u64)),
        each(|machine, _| Figure::count("threads", "  threads each", machine.threads as u64)),
        each(|_, part| Figure::bytes("memory_bytes", "  memory needed", part.memory_bytes)),
        each(|machine, part| {
            Figure::bytes("disk_bytes", "  disk needed", machine.scratch.map_or(0, |_| part.node_bytes))
        }),
        each(|_, part| Figure::bytes("node_bytes", "  levels held", part.node_bytes)),
        each(|_, part| Figure::bytes("room_bytes", "  room for them", part.room_bytes)),
        Figure { key: "fits", value: fits.into(), label: "It fits", text: if fits { "yes" } else { "no" }.to_owned() },
    ];
    figures.extend(of_levels(&plan, &projection.estimate));
    figures.push(each(|_, part| Figure::number("work_percent", "Work of a node, %", 100.0 * part.share)));
    let mut sentences = vec!["A projection from a forecast of the levels, for cores as fast as this machine's.".into()];
    if machines.iter().any(|machine| machine.scratch.is_some() && machine.disk_speed.is_none()) {
        sentences.push("Without --disk-speed, the disks are taken to be no limit.".into());
    }
    let nodes: usize = machines.iter().map(|machine| machine.nodes).sum();
    if nodes > 1 && machines.iter().any(|machine| machine.network.is_none()) {
        sentences.push("Without --network, the links are taken to be no limit.".into());
    }
    sentences.extend(changes);
    Ok((figures, sentences.join(" ")))
}

/// What to change, if the job does not fit the cluster.
fn changes(machines: &[Machine], projection: &Projection) -> Vec<String> {
    let setting = |bytes| ByteSize(bytes).as_setting();
    let mut sentences = Vec::new();
    for (number, (machine, part)) in (1..).zip(machines.iter().zip(&projection.parts)) {
        // Where equal nodes hold the levels in memory, more memory is among the changes below.
        if machine.memory < part.memory_bytes && (machine.scratch.is_some() || machines.len() > 1) {
            let who = if machines.len() > 1 { format!("Machine {number}") } else { "Each node".to_owned() };
            sentences.push(format!("{who} needs --memory {} to work in.", setting(part.memory_bytes)));
        }
    }
    if let Some(shortfall) = projection.shortfall {
        let mut changes = Vec::from_iter(shortfall.nodes.map(|nodes| format!("--nodes {nodes}")));
        if let ([machine], [part]) = (machines, &projection.parts[..]) {
            changes.extend(machine.scratch.is_none().then(|| format!("--memory {}", setting(part.memory_bytes))));
            changes.push(format!("--scratch-limit {}", setting(part.node_bytes)));
        } else {
            changes.push(format!("{} more room among them", setting(shortfall.bytes)));
        }
        changes.extend(shortfall.depth.filter(|&depth| depth > 0).map(|depth| format!("--depth {depth}")));
        sentences.push(format!("The levels do not fit, and would with {}.", changes.join(", or ")));
    }
    sentences
}
