//! The way to the files that a worker holds.

use std::ops::RangeInclusive;
use std::time::Duration;

use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;
use tonic::transport::Channel;
use tonic::{Request, Response, Status, Streaming};

use crate::tls::{self, Trust};
use crate::v1::levels_client::LevelsClient;
use crate::{KEEP_ALIVE, Token, v1};

/// A worker takes the first of these that is free, so that one rule of a firewall serves a whole cluster.
pub const PORTS: RangeInclusive<u16> = 15150..=15179;

/// How long a worker has to connect, to answer, or to send the next chunk.
pub const FETCH_PATIENCE: Duration = Duration::from_secs(10);

/// Small enough to stay in the cache through its copies, and for the allocator to reuse its memory.
pub const CHUNK_BYTES: usize = 64 << 10;

/// In the answer to a probe, this header gives the id of the worker's holding.
pub const HOLDING_HEADER: &str = "fifteen-holding";

/// Enough in flight for 10 Gbit/s over a round trip of 3 ms.
const WINDOW_BYTES: u32 = 4 << 20;

pub fn has_tls(peer: &Peer) -> bool {
    peer.url.starts_with("https:")
}

/// A connection to a worker, made on first use and again after a failure. It needs a Tokio runtime.
pub fn channel(peer: &Peer, token: Option<&Token>) -> Result<Channel, tonic::transport::Error> {
    let trust = || if token.is_some() { Trust::new(token, None) } else { Trust::only(&peer.certificate) };
    tls::connect_lazily(&peer.url, has_tls(peer).then(trust), |endpoint| {
        endpoint
            .connect_timeout(FETCH_PATIENCE)
            .http2_keep_alive_interval(KEEP_ALIVE)
            .max_frame_size(4 * CHUNK_BYTES as u32)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(4 * WINDOW_BYTES)
    })
}

/// Asks a worker for a file. A chunk with no content says that the file still waits for its turn.
pub async fn fetch(
    channel: Channel,
    token: Option<&Token>,
    run: u64,
    file: &FileName,
) -> Result<Streaming<v1::Chunk>, Status> {
    Ok(call(channel, token, v1::FetchRequest { run, file: Some(file.into()) }).await?.into_inner())
}

/// Checks that a worker answers, and that it has this holding. All machines use the same ports, so a wrong name may
/// well lead to another worker.
pub async fn probe(channel: Channel, token: Option<&Token>, run: u64, holding: u64) -> Result<(), Status> {
    let answer = call(channel, token, v1::FetchRequest { run, file: None }).await?;
    match answer.metadata().get(HOLDING_HEADER) {
        Some(found) if *found != holding.to_string() => Err(Status::not_found("another worker answers there")),
        _ => Ok(()),
    }
}

async fn call(
    channel: Channel,
    token: Option<&Token>,
    message: v1::FetchRequest,
) -> Result<Response<Streaming<v1::Chunk>>, Status> {
    let mut request = Request::new(message);
    token.inspect(|token| token.sign(&mut request));
    let answer = tokio::time::timeout(FETCH_PATIENCE, LevelsClient::new(channel).fetch(request)).await;
    answer.map_err(|_| Status::deadline_exceeded("no answer in time"))?
}
