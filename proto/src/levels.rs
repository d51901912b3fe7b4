//! The messages of levels that workers hold, and the way to a worker's files.

use std::time::Duration;

use fifteen_shared::holding::{Holding, Orders, Peer};
use fifteen_shared::{Content, FileName};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status, Streaming};

use crate::v1::levels_client::LevelsClient;
use crate::{KEEP_ALIVE, Token, v1};

/// The name in every worker's certificate. Each is trusted for one address alone, so the name need tell nothing.
pub const PEER_NAME: &str = "worker";

/// How long a worker has to connect, to answer, or to send the next chunk.
pub const FETCH_PATIENCE: Duration = Duration::from_secs(10);

/// Small enough to stay in the cache through its copies, and for the allocator to reuse its memory.
pub const CHUNK_BYTES: usize = 64 << 10;

/// Enough in flight for 10 Gbit/s over a round trip of 3 ms.
const WINDOW_BYTES: u32 = 4 << 20;

/// A connection to a worker, made on first use and again after a failure. It needs a Tokio runtime.
pub fn channel(peer: &Peer) -> Result<Channel, tonic::transport::Error> {
    let endpoint = Endpoint::from_shared(peer.url.clone())?
        .connect_timeout(FETCH_PATIENCE)
        .http2_keep_alive_interval(KEEP_ALIVE)
        .max_frame_size(4 * CHUNK_BYTES as u32)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(4 * WINDOW_BYTES);
    let tls = ClientTlsConfig::new().domain_name(PEER_NAME).ca_certificate(Certificate::from_pem(&peer.certificate));
    Ok(if peer.url.starts_with("https:") { endpoint.tls_config(tls)? } else { endpoint }.connect_lazy())
}

/// Asks a worker for a file; or for none, to see that it answers.
pub async fn fetch(
    channel: Channel,
    token: Option<&Token>,
    run: u64,
    file: Option<&FileName>,
) -> Result<Streaming<v1::Chunk>, Status> {
    let mut request = Request::new(v1::FetchRequest { run, file: file.map(Into::into) });
    token.inspect(|token| token.sign(&mut request));
    let answer = tokio::time::timeout(FETCH_PATIENCE, LevelsClient::new(channel).fetch(request)).await;
    Ok(answer.map_err(|_| Status::deadline_exceeded("no answer in time"))??.into_inner())
}

impl From<&FileName> for v1::LevelFile {
    fn from(&FileName { round, file, content }: &FileName) -> Self {
        let Content::Written { digest, attempt } = content else { return Self { round, file, ..Self::default() } };
        Self { round, file, digest, attempt }
    }
}

impl From<v1::LevelFile> for FileName {
    fn from(v1::LevelFile { round, file, digest, attempt }: v1::LevelFile) -> Self {
        Self { round, file, content: Content::Written { digest, attempt } }
    }
}

fn messages(names: &[FileName]) -> Vec<v1::LevelFile> {
    names.iter().map(Into::into).collect()
}

fn names(messages: Vec<v1::LevelFile>) -> Vec<FileName> {
    messages.into_iter().map(Into::into).collect()
}

impl From<&(Peer, Vec<FileName>)> for v1::Whereabouts {
    fn from((peer, files): &(Peer, Vec<FileName>)) -> Self {
        Self { url: peer.url.clone(), certificate: peer.certificate.clone(), files: messages(files) }
    }
}

impl From<v1::Whereabouts> for (Peer, Vec<FileName>) {
    fn from(v1::Whereabouts { url, certificate, files }: v1::Whereabouts) -> Self {
        (Peer { url, certificate }, names(files))
    }
}

impl From<&Holding> for v1::Holding {
    fn from(holding: &Holding) -> Self {
        let Holding { id, lasts, limit, free, draining, obeyed, fetched_bytes, .. } = *holding;
        let inventory = holding.inventory.as_ref().map(Into::into);
        let (adopted, damaged) = (messages(&holding.adopted), messages(&holding.damaged));
        Self { id, lasts, limit, free, draining, obeyed, fetched_bytes, inventory, adopted, damaged }
    }
}

impl From<v1::Holding> for Holding {
    fn from(holding: v1::Holding) -> Self {
        let v1::Holding { id, lasts, limit, free, draining, obeyed, fetched_bytes, .. } = holding;
        let inventory = holding.inventory.map(Into::into);
        let (adopted, damaged) = (names(holding.adopted), names(holding.damaged));
        Self { id, lasts, limit, free, draining, obeyed, fetched_bytes, inventory, adopted, damaged }
    }
}

impl From<Orders> for v1::Orders {
    fn from(Orders { wants_inventory, remove, inspect, adopt, whereabouts, drained, copied_round }: Orders) -> Self {
        let [remove, inspect, adopt] = [remove, inspect, adopt].map(|files| messages(&files));
        Self {
            wants_inventory,
            remove,
            inspect,
            adopt,
            whereabouts: whereabouts.iter().map(Into::into).collect(),
            drained,
            copied_round,
        }
    }
}

impl From<v1::Orders> for Orders {
    fn from(
        v1::Orders { wants_inventory, remove, inspect, adopt, whereabouts, drained, copied_round }: v1::Orders,
    ) -> Self {
        let [remove, inspect, adopt] = [remove, inspect, adopt].map(names);
        Self {
            wants_inventory,
            remove,
            inspect,
            adopt,
            whereabouts: whereabouts.into_iter().map(Into::into).collect(),
            drained,
            copied_round,
        }
    }
}
