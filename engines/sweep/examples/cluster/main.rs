//! A projection of a whole sweep on clusters whose nodes hold its levels. The real ledger hands out the units, to
//! simulated nodes with cores as fast as this machine's.
//!
//! `cargo run --release -p fifteen-sweep --example cluster BOARD METRIC THREADS NETWORK DISK NODES...`
//!
//! `NETWORK` and `DISK` are a node's rates, such as `10Gbit` and `1GB/s`, or `none` for no limit. `NODES` is a number
//! of equal nodes; `+1` adds one whose cores are three times as slow. The speed per node is against the first.

mod hollow;
mod node;
mod simulation;

use std::error::Error;
use std::sync::Arc;

use fifteen_machine::{Resources, host};
use fifteen_shared::{ByteRate, Engine, Job, Puzzle};
use fifteen_sweep::{Effort, SweepEstimate, SweepPlan, cluster};

use self::hollow::Hollow;
use self::node::Hardware;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [board, metric, threads, network, disk, sizes @ ..] = &arguments[..] else {
        return Err("give BOARD METRIC THREADS NETWORK DISK NODES...".into());
    };
    let rate = |text: &str| if text == "none" { Ok(f64::INFINITY) } else { text.parse().map(|ByteRate(rate)| rate) };
    let hardware = Hardware { threads: threads.parse()?, slowness: 1.0, network: rate(network)?, disk: rate(disk)? };
    let plan = SweepPlan::new(&Job::new(Puzzle::standard(board.parse()?), metric.parse()?, None, None, Engine::Sweep)?);
    let estimate = SweepEstimate::new(&plan, &Resources::in_memory(host::memory_limit()), 0, Effort::THOROUGH)?;
    println!("# a dense block takes {:.1?}", estimate.dense_block);
    let plan = Arc::new(Hollow { plan, rounds: cluster::round_rates(&estimate) });

    println!("nodes\tseconds\tspeed_per_node\tfetched_over_produced");
    let mut first = None;
    for size in sizes {
        let (equal, slow) = size.split_once('+').unwrap_or((size, "0"));
        let mut nodes = vec![hardware; equal.parse()?];
        nodes.extend(vec![Hardware { slowness: 3.0, ..hardware }; slow.parse()?]);
        let (seconds, fetched) = simulation::run(&plan, &nodes)?;
        let cost = seconds * nodes.iter().map(|node| 1.0 / node.slowness).sum::<f64>();
        println!("{size}\t{seconds:.1}\t{:.3}\t{fetched:.3}", *first.get_or_insert(cost) / cost);
    }
    Ok(())
}
