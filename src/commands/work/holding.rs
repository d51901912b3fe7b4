//! A worker's part in a sweep whose levels the workers hold.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use fifteen_ledger::Owner;
use fifteen_machine::Resources;
use fifteen_proto::is_beyond_loopback;
use fifteen_shared::ByteSize;
use fifteen_shared::holding::Peer;
use fifteen_sweep::{Compression, HeldStore, Scratch, SweepPlan, Sweeper};
use fifteen_worker::holder::{self, Listening, Peers};
use fifteen_worker::remote::Remote;
use tracing::{info, warn};

use crate::args::values::{self, Advertised};
use crate::args::{check_token_length, token_needed};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Holding a sweep's levels")]
pub struct HoldingArgs {
    /// Hold levels in this folder, where they outlast the process [default: in memory, within --memory]
    #[arg(long, value_name = "DIR", env = "FIFTEEN_SCRATCH")]
    scratch: Option<PathBuf>,

    /// The most to hold there [default: all that is free]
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
    pub store: Arc<HeldStore>,
    pub peers: Arc<Peers>,
    pub own: Peer,
}

impl HoldingArgs {
    /// For a worker that finds its job over. Without the server's word on which run that was, the folder is left.
    pub fn tidy(&self, remote: &Remote) -> Result<()> {
        let (Some(folder), offer) = (&self.scratch, remote.offer()) else { return Ok(()) };
        if offer.complete && Scratch::is_at(folder, Some(offer.run)) {
            Scratch::open(folder, offer.run)?.empty().context("cannot empty the scratch folder")?;
        } else if Scratch::is_at(folder, None) {
            warn!("{} may still hold levels; if their job is over, empty it", folder.display());
        }
        Ok(())
    }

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
        let scratch = self.scratch.as_deref().map(|folder| Scratch::open(folder, offer.run)).transpose()?;
        let scratch = scratch.map(|scratch| (scratch, self.scratch_limit.map_or(u64::MAX, |limit| limit.0)));
        let (sweeper, store) = Sweeper::holding(plan, resources, scratch, peers.clone())?;
        let own = holder::serve(&peers, store.clone(), listening)?;
        let place = self.scratch.as_ref().map_or("memory".to_owned(), |folder| folder.display().to_string());
        info!("holding up to {} of levels in {place}, and serving them at {}", ByteSize(store.capacity()), own.url);
        Ok(Levels { sweeper: Arc::new(sweeper.with_compression(compression)), store, peers, own })
    }
}
