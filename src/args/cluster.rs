//! The arguments that describe a cluster to plan for.

use fifteen_shared::{ByteRate, ByteSize};
use fifteen_sweep::Cluster;

use super::ComputeArgs;

const MAX_NODES: i64 = 10_000;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Planning a cluster, with --estimate")]
pub struct ClusterArgs {
    /// Plan a sweep whose levels this many workers hold; --threads and --memory then describe one of them
    #[arg(
        long,
        value_name = "N",
        requires = "estimate",
        conflicts_with_all = ["store", "state", "shard"],
        value_parser = clap::value_parser!(u16).range(1..=MAX_NODES),
    )]
    nodes: Option<u16>,

    /// The room on each node's own disk [default: none, so the levels are in memory]
    #[arg(long, value_name = "SIZE", requires = "nodes")]
    scratch_limit: Option<ByteSize>,

    /// What that disk reads and writes together, such as 500MB/s [default: no limit]
    #[arg(long, value_name = "RATE", requires = "scratch_limit")]
    disk_speed: Option<ByteRate>,

    /// Each node's link, such as 10Gbit [default: no limit]
    #[arg(long, value_name = "RATE", requires = "nodes")]
    network: Option<ByteRate>,
}

impl ClusterArgs {
    pub fn cluster(&self, compute: &ComputeArgs) -> Option<Cluster> {
        let nodes = self.nodes?.into();
        let (threads, memory) = compute.as_given();
        let [disk_speed, network] = [self.disk_speed, self.network].map(|rate| rate.map(|rate| rate.0));
        Some(Cluster { nodes, threads, memory, scratch: self.scratch_limit.map(|size| size.0), disk_speed, network })
    }
}
