//! A worker's part in a sweep whose levels the workers hold.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result};
use fifteen_ledger::Owner;
use fifteen_machine::cache::Cache;
use fifteen_machine::{Blobs, Resources, host};
use fifteen_proto::is_beyond_loopback;
use fifteen_shared::ByteSize;
use fifteen_shared::holding::Peer;
use fifteen_storage::{Holdings, Own, Scratch};
use fifteen_sweep::{Compression, SweepPlan, Sweeper};
use fifteen_worker::holder::{self, Listening, Peers};
use fifteen_worker::remote::Remote;
use tracing::{info, warn};

use crate::args::values::{self, Advertised};
use crate::args::{check_token_length, token_needed};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Holding a sweep's levels")]
pub struct HoldingArgs {
    /// Hold levels in this folder, where they outlast the process; a file named drain there has them handed to other workers [default: in memory, within --memory, and saved in the cache at a stop]
    #[arg(long, value_name = "DIR", env = "FIFTEEN_SCRATCH")]
    scratch: Option<PathBuf>,

    /// The most to hold there [default: all that is free, less a tenth or 10 GiB]
    #[arg(long, value_name = "SIZE", env = "FIFTEEN_SCRATCH_LIMIT", requires = "scratch")]
    scratch_limit: Option<ByteSize>,

    /// Where other workers fetch files from this one [default: the first free port of 15150 to 15179, on the address
    /// that reaches the server]
    #[arg(long, value_name = "ADDR", env = "FIFTEEN_PEER_LISTEN", value_parser = values::peer_address)]
    peer_listen: Option<(IpAddr, Option<u16>)>,

    /// The name by which other workers reach this machine, and the port if that is mapped [default: those of
    /// --peer-listen]
    #[arg(long, value_name = "HOST[:PORT]", env = "FIFTEEN_PEER_ADVERTISE", value_parser = values::advertised)]
    peer_advertise: Option<Advertised>,

    /// Serve files beyond loopback without a token, so that anybody who reaches the port can read them
    #[arg(long, env = "FIFTEEN_NO_TOKEN", value_parser = clap::builder::BoolishValueParser::new())]
    no_token: bool,
}

/// A worker's levels, which are being served.
pub struct Levels {
    pub sweeper: Arc<Sweeper>,
    pub holdings: Arc<Holdings>,
    pub peers: Arc<Peers>,
    pub address: Peer,
}

/// The name, in the cache, of the folder in which workers with no `--scratch` save a run's levels.
fn saved_levels(run: u64) -> String {
    format!("levels-{run:016x}")
}

impl HoldingArgs {
    /// Removes the levels of a job that is over. Without the server's word on which run that was, they are left.
    pub fn tidy(&self, remote: &Remote, cache: &Cache) -> Result<()> {
        let offer = remote.offer();
        match &self.scratch {
            Some(folder) if offer.complete && Scratch::is_at(folder, Some(offer.run)) => {
                Scratch::open(folder, offer.run)?.empty().context("cannot empty the scratch folder")?
            }
            Some(folder) if Scratch::is_at(folder, None) => {
                warn!("{} may still hold levels; if their job is over, empty it", folder.display())
            }
            _ if offer.complete => remove_saved_levels(cache, offer.run),
            _ => {}
        }
        Ok(())
    }

    /// Where the worker's own files are to lie, and the memory that its units then have to work in.
    fn own(&self, plan: &SweepPlan, resources: &Resources, run: u64) -> Result<(Own, u64)> {
        let takes_memory = self.scratch.as_deref().is_none_or(host::is_in_memory);
        let (working, room) = fifteen_sweep::split_for_holder(plan, resources, takes_memory)?;
        let Some(folder) = &self.scratch else {
            let open = |parent: io::Result<PathBuf>| anyhow::Ok(Scratch::open_any(&parent?, run)?);
            let scratch = resources.cache.make_unfinished(&saved_levels(run)).map(open).and_then(|opened| {
                opened.inspect_err(|error| warn!("the levels cannot be saved in the cache at a stop: {error}")).ok()
            });
            return Ok((Own::Memory(scratch, room), working));
        };
        let limit = self.scratch_limit.map(|limit| limit.0);
        if takes_memory && limit.is_none_or(|limit| limit > room) {
            info!("{} is in memory, so the levels there count against --memory", folder.display());
        }
        let limit = if takes_memory { Some(limit.unwrap_or(room).min(room)) } else { limit };
        Ok((Own::Disk(Scratch::open(folder, run)?, limit), working))
    }

    /// Starts to hold levels and to serve them. The resources' store is that of the copies, if there is one.
    pub fn start(
        &self,
        plan: Arc<SweepPlan>,
        compression: Compression,
        resources: &Resources,
        remote: &Remote,
    ) -> Result<Levels> {
        let (token, offer) = (remote.client().token(), remote.offer());
        let server = remote.client().url().context("the server's address is not known")?;
        let outward = server.local_address().context("cannot find this machine's address")?;
        let (ip, port) = self.peer_listen.unwrap_or((outward, None));
        if is_beyond_loopback(ip) && token.is_none() && !self.no_token && !offer.no_token {
            return Err(token_needed(ip));
        }
        check_token_length(ip, token.as_ref())?;
        let own_name = || match ip {
            ip if !ip.is_unspecified() => ip.to_string(),
            _ if outward.is_loopback() => Owner::this_process().host,
            _ => outward.to_string(),
        };
        let Advertised { host, port: advertised_port } =
            self.peer_advertise.clone().unwrap_or_else(|| Advertised::of_host(own_name()));
        let listening = Listening { ip, port, host, advertised_port, tls: remote.client().has_tls() };

        let peers = Arc::new(Peers::new(token, offer.run).context("cannot start the network threads")?);
        let (own, memory) = self.own(&plan, resources, offer.run)?;
        let check = Box::new(fifteen_sweep::checker(&plan));
        let holdings = Arc::new(Holdings::new(own, peers.clone(), resources.store.clone(), check));
        let store: Arc<dyn Blobs> = holdings.clone();
        let sweeper = Sweeper::new(plan, &Resources { memory, store: Some(store), ..resources.clone() })?;
        let report = holdings.report();
        let address = holder::serve(&peers, holdings.own(), report.id, listening)?;
        let place = self.scratch.as_ref().map_or("memory".to_owned(), |folder| folder.display().to_string());
        let room = ByteSize(report.limit.min(report.free));
        info!("holding up to {room} of levels in {place}, and serving them at {}", address.url);
        Ok(Levels { sweeper: Arc::new(sweeper.with_compression(compression)), holdings, peers, address })
    }
}

/// Removes the folders in which this machine's workers have saved a run's levels, except those that are in use.
pub fn remove_saved_levels(cache: &Cache, run: u64) {
    let Some(parent) = cache.unfinished().map(|unfinished| unfinished.join(saved_levels(run))) else { return };
    for folder in fs::read_dir(&parent).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if Scratch::open(&folder, run).is_ok_and(|scratch| scratch.empty().is_ok()) {
            let _ = fs::remove_dir(folder);
        }
    }
    let _ = fs::remove_dir(parent);
}
