//! The arguments that describe a cluster to plan for.

use anyhow::Result;
use clap::Parser;
use fifteen_shared::{ByteRate, ByteSize};
use fifteen_sweep::Machine;

use super::ComputeArgs;
use crate::exit::bad_input;

const MAX_NODES: i64 = 10_000;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Planning a cluster, with --estimate")]
#[command(group = clap::ArgGroup::new("planned").args(["nodes", "machine"]).requires("estimate"))]
pub struct ClusterArgs {
    /// Plan a sweep whose levels this many workers hold; --threads and --memory then describe one of them
    #[arg(
        long,
        value_name = "N",
        conflicts_with_all = ["store", "state", "shard"],
        value_parser = clap::value_parser!(u16).range(1..=MAX_NODES),
    )]
    nodes: Option<u16>,

    /// Plan for unequal workers: give this once for each kind, such as nodes=2,threads=8,memory=16GiB,scratch-limit=200GB;
    /// it also takes disk-speed and network, and what it leaves out comes from the flag of that name
    #[arg(long, value_name = "SETTINGS", conflicts_with_all = ["store", "state", "shard"], value_parser = settings)]
    machine: Vec<Settings>,

    /// The room on each node's own disk [default: none, so the levels are in memory]
    #[arg(long, value_name = "SIZE", requires = "planned")]
    scratch_limit: Option<ByteSize>,

    /// What that disk reads and writes together, such as 500MB/s [default: no limit]
    #[arg(long, value_name = "RATE", requires = "planned")]
    disk_speed: Option<ByteRate>,

    /// Each node's link, such as 10Gbit [default: no limit]
    #[arg(long, value_name = "RATE", requires = "planned")]
    network: Option<ByteRate>,
}

/// What one `--machine` says.
#[derive(Debug, Clone, Default, Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Settings {
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=MAX_NODES))]
    nodes: Option<u16>,
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[arg(long)]
    memory: Option<ByteSize>,
    #[arg(long)]
    scratch_limit: Option<ByteSize>,
    #[arg(long)]
    disk_speed: Option<ByteRate>,
    #[arg(long)]
    network: Option<ByteRate>,
}

fn settings(text: &str) -> Result<Settings, String> {
    Settings::try_parse_from(text.split(',').map(|setting| format!("--{}", setting.trim()))).map_err(|error| {
        let cause = error.to_string().lines().next().unwrap_or_default().replace("error: ", "").replace("'--", "'");
        format!("{cause}. Give NAME=VALUE for any of nodes, threads, memory, scratch-limit, disk-speed and network")
    })
}

impl ClusterArgs {
    /// The machines to plan for, of which there are none unless a plan is asked for.
    pub fn machines(&self, compute: &ComputeArgs) -> Result<Vec<Machine>> {
        let machine = |own: &Settings| {
            let (threads, memory) = compute.as_given();
            Machine {
                nodes: own.nodes.unwrap_or(1).into(),
                threads: own.threads.map_or(threads, usize::from),
                memory: own.memory.map_or(memory, |size| size.0),
                scratch: own.scratch_limit.or(self.scratch_limit).map(|size| size.0),
                disk_speed: own.disk_speed.or(self.disk_speed).map(|rate| rate.0),
                network: own.network.or(self.network).map(|rate| rate.0),
            }
        };
        let alike = self.nodes.map(|nodes| Settings { nodes: Some(nodes), ..Settings::default() });
        let machines: Vec<_> = alike.iter().chain(&self.machine).map(machine).collect();
        if machines.iter().any(|machine| machine.disk_speed.is_some() && machine.scratch.is_none()) {
            return Err(bad_input("a disk's speed is of no use without its room: give --scratch-limit too"));
        }
        if machines.iter().map(|machine| machine.nodes as i64).sum::<i64>() > MAX_NODES {
            return Err(bad_input(format!("a plan can have at most {MAX_NODES} nodes")));
        }
        Ok(machines)
    }
}
