//! Keeping the card full.
//!
//! A unit has about one batch for each processor of a large card, and batches differ in cost a thousandfold. So a
//! launch gathers the parcels of many units, and launches overlap on several streams: while one waits for its
//! slowest blocks, the next has the rest of the card.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use fifteen_machine::{Error, Watch};
use parking_lot::Mutex;

use super::card::{Card, Stream};
use super::parcel::Parcel;
use super::records::{BatchRecord, Launch, Share};

const STREAMS: usize = 4;

/// A block that is told to stop may run a few milliseconds more, so this also bounds the time to stop a launch.
const BLOCKS_PER_PROCESSOR: usize = 32;

/// How long a launch that is not full waits for more parcels.
const GATHERING_TIME: Duration = Duration::from_millis(1);

/// A launch is polled, since the driver's own wait would spin a core and could pass on no signals.
const SHORTEST_POLL: Duration = Duration::from_micros(50);
const LONGEST_POLL: Duration = Duration::from_millis(2);

/// How often a unit that waits for the card looks at its watch.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// How long the end of the engine waits for its launches to stop. A card that is stuck is left behind.
const CLOSING_PATIENCE: Duration = Duration::from_secs(2);

/// For each depth in turn, the positions and the reduced count.
type Sums = Vec<u64>;

struct Request {
    parcel: Parcel,
    reply: Sender<Result<Sums, String>>,
    ticket: Weak<()>,
}

impl Request {
    fn is_wanted(&self) -> bool {
        self.ticket.strong_count() > 0
    }
}

/// A claim on a parcel's sums. Dropping it withdraws the parcel.
pub(super) struct Ticket {
    reply: Receiver<Result<Sums, String>>,
    _claim: Arc<()>,
}

/// What the streams' threads share.
struct Feed {
    /// The card's tables must outlive every launch.
    card: Arc<dyn Card>,
    launch: Launch,
    sums_per_parcel: usize,
    requests: Mutex<Receiver<Request>>,
    progress: Arc<AtomicU64>,
    _alive: Sender<()>,
}

pub(super) struct Feeder {
    /// `None` once closing.
    requests: Option<Sender<Request>>,
    /// Grows for as long as the card advances.
    progress: Arc<AtomicU64>,
    /// Disconnects once the card is given up.
    alive: Mutex<Receiver<()>>,
}

impl Feeder {
    /// Every launch is `launch`, with its own work.
    pub fn start(card: Arc<dyn Card>, launch: Launch, depths: usize) -> Result<Self, Error> {
        let streams: Vec<_> = (0..STREAMS).map(|_| card.stream()).collect::<Result<_, _>>()?;
        let ((sender, requests), (_alive, alive), progress) = (mpsc::channel(), mpsc::channel(), Arc::default());
        let feeder = Self { requests: Some(sender), progress: Arc::clone(&progress), alive: alive.into() };
        let feed = Feed { card, launch, sums_per_parcel: 2 * depths, requests: requests.into(), progress, _alive };
        let feed = Arc::new(feed);
        for (number, stream) in streams.into_iter().enumerate() {
            let (feed, builder) = (feed.clone(), thread::Builder::new().name(format!("stream-{number}")));
            builder.spawn(move || feed.serve(stream)).map_err(Error::io("cannot start a thread"))?;
        }
        Ok(feeder)
    }

    pub fn submit(&self, parcel: Parcel) -> Ticket {
        let ((sender, reply), claim) = (mpsc::channel(), Arc::new(()));
        if let Some(requests) = &self.requests {
            // If no thread is left to take it, waiting on the ticket says so.
            let _ = requests.send(Request { parcel, reply: sender, ticket: Arc::downgrade(&claim) });
        }
        Ticket { reply, _claim: claim }
    }

    /// The watch advances only while the card does, so that a worker whose card hangs loses its leases.
    pub fn wait(&self, ticket: Ticket, watch: &Watch) -> Result<Sums, Error> {
        loop {
            let progress = self.progress.load(Relaxed);
            match ticket.reply.recv_timeout(WATCH_INTERVAL) {
                Ok(sums) => return sums.map_err(Error::failure),
                Err(RecvTimeoutError::Timeout) if self.progress.load(Relaxed) == progress => watch.check()?,
                Err(RecvTimeoutError::Timeout) => watch.advance()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::CardFailed {
                        action: "answer".into(),
                        cause: "the thread that feeds it has ended".into(),
                    });
                }
            }
        }
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.alive.get_mut().recv_timeout(CLOSING_PATIENCE);
    }
}

impl Feed {
    fn serve(&self, mut stream: Box<dyn Stream>) {
        while let Some(requests) = self.gather() {
            let sums = self.run(&mut *stream, &requests).map_err(|error| error.to_string());
            for (index, request) in requests.iter().enumerate() {
                let own = |sums: &Sums| sums[index * self.sums_per_parcel..][..self.sums_per_parcel].to_vec();
                // A launch is stopped only when every ticket is gone, so nobody hears its spoilt sums.
                let _ = request.reply.send(sums.as_ref().map(own).map_err(String::clone));
            }
        }
    }

    /// The parcels for one launch, or `None` at the end. One stream gathers at a time, so that launches are large.
    fn gather(&self) -> Option<Vec<Request>> {
        let waiting = self.requests.lock();
        let first = waiting.iter().find(Request::is_wanted)?;
        let (mut blocks, deadline) = (first.parcel.batches.len(), Instant::now() + GATHERING_TIME);
        let mut requests = vec![first];
        while blocks < BLOCKS_PER_PROCESSOR * self.card.facts().processors as usize
            && let Ok(request) = waiting.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            if request.is_wanted() {
                blocks += request.parcel.batches.len();
                requests.push(request);
            }
        }
        Some(requests)
    }

    fn run(&self, stream: &mut dyn Stream, requests: &[Request]) -> Result<Sums, Error> {
        let mut sums = vec![0; requests.len() * self.sums_per_parcel];
        let (mut batches, mut shares) = (Vec::<BatchRecord>::new(), Vec::<Share>::new());
        for (index, Request { parcel, .. }) in requests.iter().enumerate() {
            batches.extend(parcel.batches.iter().map(|&batch| BatchRecord {
                first_share: batch.first_share + shares.len() as u32,
                end_share: batch.end_share + shares.len() as u32,
                first_sum: (index * self.sums_per_parcel) as u32,
                ..batch
            }));
            shares.extend(&parcel.shares);
        }
        // Sums come in pairs, which gives the batches the 16-byte alignment that the kernel reads them with.
        let parts: [&[u8]; 3] =
            [bytemuck::cast_slice(&sums), bytemuck::cast_slice(&batches), bytemuck::cast_slice(&shares)];
        let batches_at = parts[0].len() as u32;
        let launch = Launch { batches_at, shares_at: batches_at + parts[1].len() as u32, ..self.launch };

        stream.signals().stop.store(0, Relaxed);
        stream.start(launch, &parts.concat(), batches.len() as u32)?;
        let mut pause = SHORTEST_POLL;
        while !stream.has_finished()? {
            let signals = stream.signals();
            self.progress.fetch_add(signals.pulse.swap(0, Relaxed).into(), Relaxed);
            if !requests.iter().any(Request::is_wanted) {
                signals.stop.store(1, Relaxed);
            }
            thread::sleep(pause);
            pause = LONGEST_POLL.min(pause + pause / 4);
        }
        self.progress.fetch_add(1, Relaxed);
        stream.read(&mut sums)?;
        Ok(sums)
    }
}
