//! Fetching files from the workers that hold them.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use fifteen_machine::Consumer;
use fifteen_proto::peer::{self, FETCH_PATIENCE};
use fifteen_proto::{Token, failure, v1};
use fifteen_shared::FileName;
use fifteen_shared::holding::Peer;
use fifteen_storage::Fetcher;
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Handle;
use tonic::transport::Channel;
use tonic::{Status, Streaming};

const WAITING_STEP: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
struct Directory {
    holders: HashMap<FileName, Arc<Peer>>,
    channels: HashMap<Arc<Peer>, Channel>,
}

#[derive(Debug, Clone)]
struct Network {
    handle: Handle,
    /// How long a holder may be silent.
    patience: Duration,
    /// The bytes fetched, and the steps of fetching and waiting.
    counts: Arc<[AtomicU64; 2]>,
}

impl Network {
    fn wait<T>(&self, url: &str, call: impl Future<Output = Result<T, Status>>) -> io::Result<T> {
        let mut call = pin!(call);
        for _ in 0..self.patience.div_duration_f64(WAITING_STEP) as u32 {
            self.counts[1].fetch_add(1, Relaxed);
            if let Ok(answer) = self.handle.block_on(async { tokio::time::timeout(WAITING_STEP, &mut call).await }) {
                return answer.map_err(|status| io::Error::other(format!("{url}: {}", failure::reason(&status))));
            }
        }
        Err(io::Error::other(format!("{url}: no answer in time")))
    }
}

#[derive(Debug)]
pub struct Peers {
    pub(super) token: Option<Token>,
    pub(super) run: u64,
    directory: Mutex<Directory>,
    network: Network,
}

impl Peers {
    pub fn new(token: Option<Token>, run: u64) -> io::Result<Self> {
        Self::with_patience(token, run, FETCH_PATIENCE)
    }

    pub(super) fn with_patience(token: Option<Token>, run: u64, patience: Duration) -> io::Result<Self> {
        let network = Network { handle: fifteen_runtime::handle()?.clone(), patience, counts: Arc::default() };
        Ok(Self { token, run, directory: Mutex::default(), network })
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.network.handle
    }

    pub(super) fn patience(&self) -> Duration {
        self.network.patience
    }

    fn directory(&self) -> MutexGuard<'_, Directory> {
        self.directory.lock()
    }

    /// Notes where files lie. Those that are `wanted` and lie nowhere else are this worker's own.
    pub fn learn(&self, wanted: impl IntoIterator<Item = FileName>, whereabouts: Vec<(Peer, Vec<FileName>)>) {
        let Directory { holders, channels } = &mut *self.directory();
        let mut round = None;
        for name in wanted {
            holders.remove(&name);
            round = Some(name.round);
        }
        // A lease reads one round, so the entries of distant rounds are dropped. Those for adoption come with every reply.
        if let Some(round) = round.filter(|_| !whereabouts.is_empty()) {
            holders.retain(|name, _| name.round.abs_diff(round) <= 1);
            channels.retain(|peer, _| Arc::strong_count(peer) > 1);
        }
        for (peer, files) in whereabouts {
            let peer = channels.get_key_value(&peer).map_or_else(|| Arc::new(peer), |(known, _)| known.clone());
            holders.extend(files.into_iter().map(|name| (name, peer.clone())));
        }
    }

    /// Replaces all that is known of where files lie.
    pub fn replace(&self, whereabouts: Vec<(Peer, Vec<FileName>)>) {
        self.directory().holders.clear();
        self.learn([], whereabouts);
    }

    pub fn fetched_bytes(&self) -> u64 {
        self.network.counts[0].load(Relaxed)
    }

    pub(super) fn steps(&self) -> u64 {
        self.network.counts[1].load(Relaxed)
    }

    fn download(&self, peer: Arc<Peer>, name: &FileName, consume: Consumer) -> io::Result<()> {
        let channel = {
            let (_context, mut directory) = (self.network.handle.enter(), self.directory());
            match directory.channels.get(&peer) {
                Some(channel) => channel.clone(),
                None => directory
                    .channels
                    .entry(peer.clone())
                    .or_insert(peer::channel(&peer, self.token.as_ref()).map_err(io::Error::other)?)
                    .clone(),
            }
        };
        let chunks = self.network.wait(&peer.url, peer::fetch(channel, self.token.as_ref(), self.run, name))?;
        let mut download = Download { network: self.network.clone(), peer, chunks, chunk: Cursor::default() };
        let size = download.next_chunk()?;
        consume(&mut download, size)
    }
}

impl Fetcher for Peers {
    fn fetch(&self, name: &FileName, consume: Consumer) -> Option<io::Result<()>> {
        let peer = self.directory().holders.get(name)?.clone();
        Some(self.download(peer, name, consume))
    }
}

struct Download {
    network: Network,
    peer: Arc<Peer>,
    chunks: Streaming<v1::Chunk>,
    chunk: Cursor<Bytes>,
}

impl Download {
    /// Waits for the next chunk, and returns the size of the whole file. Past the file's end the chunk is empty.
    fn next_chunk(&mut self) -> io::Result<u64> {
        let chunk = loop {
            match self.network.wait(&self.peer.url, self.chunks.message())? {
                // The holder is alive, and busy with other readers.
                Some(chunk) if chunk.content.is_empty() => {}
                chunk => break chunk.unwrap_or_default(),
            }
        };
        self.network.counts[0].fetch_add(chunk.content.len() as u64, Relaxed);
        self.chunk = Cursor::new(chunk.content);
        Ok(chunk.file_bytes)
    }
}

impl Read for Download {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.next_chunk()?;
        }
        self.chunk.read(bytes)
    }
}
