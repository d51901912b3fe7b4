//! What `count --estimate` prints.

use std::time::Duration;

use anyhow::Result;
use fifteen_ledger::Shard;
use fifteen_machine::{Resources, host};
use fifteen_scatter as scatter;
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, Engine, Job};
use fifteen_sweep as sweep;
use fifteen_sweep::SweepPlan;
use serde_json::{Value, json};

use super::depth_table::TableFormat;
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
        Self { key, value: count.into(), label, text: grouped(count) }
    }
}

pub fn print(job: &Job, resources: &Resources, shard: Shard, format: TableFormat) -> Result<()> {
    if format == TableFormat::Bfile {
        return Err(bad_input("an estimate has no b-file form: use --format table, tsv or json"));
    }
    let (figures, method) = match job.engine() {
        Engine::Scatter => of_scatter(job, resources, shard)?,
        Engine::Sweep => of_sweep(job, resources)?,
        engine => return Err(bad_input(format!("the {engine} engine has no estimate: leave out --engine"))),
    };
    super::print(&match format {
        TableFormat::Json => {
            let mut object = json!({ "job": job, "method": method });
            figures.into_iter().for_each(|figure| object[figure.key] = figure.value);
            super::json(&object)?
        }
        TableFormat::Tsv => {
            let (keys, values): (Vec<_>, Vec<_>) =
                figures.iter().map(|figure| (figure.key, figure.value.to_string())).unzip();
            format!("# job: {job}\n# {method}\n{}\n{}\n", keys.join("\t"), values.join("\t"))
        }
        _ => {
            let lines: String = figures.iter().map(|figure| format!("{:<20}{}\n", figure.label, figure.text)).collect();
            format!("Estimate for {job}\n\n{lines}\n{method}\n")
        }
    })
}

fn of_scatter(job: &Job, resources: &Resources, shard: Shard) -> Result<(Vec<Figure>, String)> {
    let estimate = scatter::estimate(job, resources)?;
    let figures = vec![
        Figure::time("seconds", "Time", estimate.table_time + estimate.solving_time / shard.count()),
        Figure::time("table_seconds", "  for the table", estimate.table_time),
        Figure::bytes("memory_bytes", "Memory", estimate.memory_bytes),
        Figure::bytes("disk_bytes", "Disk", estimate.disk_bytes),
        Figure::count("threads", "Threads", resources.threads as u64),
        Figure::count("radius", "Table radius", estimate.radius.into()),
        Figure::count("marks", "Bits to set", estimate.marks as u64 / u64::from(shard.count())),
    ];
    Ok((
        figures,
        format!("A projection from solving {:.2}% of the job on this machine.", 100.0 * estimate.sampled_share),
    ))
}

fn of_sweep(job: &Job, resources: &Resources) -> Result<(Vec<Figure>, String)> {
    const TERABYTE: f64 = 1e12;
    let plan = SweepPlan::new(job);
    let sweep::Estimate { forecast, needs, dense_block, cpu_time, time, store } =
        sweep::Estimate::new(&plan, resources, 0, sweep::Effort::THOROUGH)?;
    let memory = if store.is_some() { needs.with_store } else { needs.in_memory };
    let mut figures = vec![
        Figure::time("seconds", "Time", time),
        Figure::time("cpu_seconds", "CPU time", cpu_time),
        Figure::bytes("memory_bytes", "Memory", memory),
        Figure::bytes("disk_bytes", "Disk", if store.is_some() { forecast.peak_bytes } else { 0 }),
        Figure::count("threads", "Threads", resources.threads as u64),
        Figure::bytes("level_bytes", "A dense level", plan.level_bytes()),
        Figure::number("peak_levels", "  levels at once", forecast.peak_levels),
        Figure::number("reads_of_a_level", "  times read", forecast.reads_of_a_level),
        Figure::count("dense_block_nanoseconds", "  ns for a block", dense_block.as_nanos() as u64),
    ];
    let mut method = "A projection from a forecast of the levels, at speeds sampled on this machine".to_owned();
    if let (Some(speed), Some(folder)) = (store, &resources.store) {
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
        if !sweep::is_bucket(folder) {
            let free = host::free_disk(folder)?;
            let verdict = if free < forecast.peak_bytes { "too little" } else { "enough" };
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
