//! The one thread that touches the ledger. It takes calls in batches, commits once for each batch, and only then
//! answers them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use fifteen_ledger::{Clock, Error, Ledger, Progress, StoreThread, Time, Totals, WorkerState};
use fifteen_proto::v1;
use tokio::sync::{oneshot, watch};
use tonic::Status;
use tracing::{info, warn};

use crate::roll::Roll;
use crate::status::StatusWriter;

/// How often leases are looked at, and the status is renewed.
const TICK: Duration = Duration::from_millis(250);

/// More calls than this are told to come back later.
const MAX_WAITING_CALLS: usize = 16_384;

/// A server that exits when done first stays for those who have yet to hear of it: workers that are known to be on their
/// way, and anybody who watches the status, which is asked for every two seconds. Workers that were started with the
/// server are not known yet, so it also has a shortest life.
const SHORTEST_LIFE: Duration = Duration::from_secs(2);
const WATCHED_FAREWELL: Duration = Duration::from_secs(3);
const LONGEST_FAREWELL: Duration = Duration::from_secs(20);

/// How long a server that stops waits for its store: briefly, unless it has a finished job to tidy up after.
const STORE_PATIENCE: Duration = Duration::from_secs(2);
const STORE_PATIENCE_WHEN_DONE: Duration = Duration::from_secs(60);

/// Changes the ledger, and returns what answers the caller once the commit has succeeded or failed.
type Call = Box<dyn FnOnce(&mut Ledger, Time) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<(), Status>)>;

pub enum Event<'a> {
    /// The last unit is counted, and workers that hold levels are still there. The observer may send the ledger back,
    /// or ask to be told `again`, in which case the job is not called complete yet.
    Counted { ledger: &'a mut Ledger, again: &'a mut bool },
    /// The status was renewed.
    Status(&'a v1::Status),
    /// The job is complete. That happens again if a late result is disputed and then settled.
    Complete { ledger: &'a mut Ledger, table: Box<Totals> },
}

/// Ends a server, from any thread.
#[derive(Debug, Clone, Default)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    pub fn stop(&self) {
        self.0.store(true, Relaxed);
    }
}

/// The request handlers' way to the ledger's thread.
#[derive(Clone)]
pub struct LedgerHandle {
    calls: mpsc::SyncSender<Call>,
    status: watch::Receiver<Arc<v1::Status>>,
    /// The ledger's [`Ledger::opening`].
    opening: watch::Receiver<Option<(u32, bool)>>,
    is_watched: Arc<AtomicBool>,
    pub roll: Arc<Roll>,
}

impl LedgerHandle {
    /// Runs a call on the ledger, and returns once what it did is on disk.
    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Ledger, Time) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (reply, answer) = oneshot::channel();
        let call: Call = Box::new(move |ledger, now| {
            let value = call(ledger, now);
            // The caller may have gone.
            Box::new(move |committed| drop(reply.send(committed.map(|()| value))))
        });
        self.calls.try_send(call).map_err(|_| Status::unavailable("it is too busy, or is stopping"))?;
        answer.await.unwrap_or_else(|_| Err(Status::unavailable("it cannot write its ledger, or is stopping")))
    }

    /// Resolves when the opening is no longer this one.
    pub async fn end_of(&self, opening: (u32, bool)) {
        let _ = self.opening.clone().wait_for(|&open| open != Some(opening)).await;
    }

    pub fn is_complete(&self) -> bool {
        self.status.borrow().complete
    }

    pub fn status(&self) -> Arc<v1::Status> {
        self.is_watched.store(true, Relaxed);
        self.status.borrow().clone()
    }
}

pub struct LedgerThread<'a> {
    ledger: &'a mut Ledger,
    store_thread: StoreThread,
    opening: watch::Sender<Option<(u32, bool)>>,
    clock: Clock,
    writer: StatusWriter,
    calls: mpsc::Receiver<Call>,
    status: watch::Sender<Arc<v1::Status>>,
    is_watched: Arc<AtomicBool>,
    started: Time,
    /// Why the last commit failed.
    unwritable: Option<String>,
    completed: Option<Time>,
}

impl<'a> LedgerThread<'a> {
    pub fn new(
        ledger: &'a mut Ledger,
        store_thread: StoreThread,
        clock: Clock,
        writer: StatusWriter,
    ) -> (Self, LedgerHandle) {
        let (call_sender, calls) = mpsc::sync_channel::<Call>(MAX_WAITING_CALLS);
        let (status, status_receiver) =
            watch::channel(Arc::new(writer.write(ledger.progress(clock.now()), clock.now())));
        let (opening, opening_receiver) = watch::channel(ledger.opening());
        let waker = call_sender.clone();
        // An empty call brings a commit, which takes the store's reply. If the queue is full, one is coming anyway.
        store_thread.on_reply(move || drop(waker.try_send(Box::new(|_, _| Box::new(drop)))));
        let is_watched = Arc::<AtomicBool>::default();
        let handle = LedgerHandle {
            calls: call_sender,
            status: status_receiver,
            opening: opening_receiver,
            is_watched: is_watched.clone(),
            roll: writer.roll.clone(),
        };
        (
            Self {
                ledger,
                store_thread,
                opening,
                clock,
                writer,
                calls,
                status,
                is_watched,
                started: clock.now(),
                unwritable: None,
                completed: None,
            },
            handle,
        )
    }

    pub fn run(mut self, stopper: &Stopper, exit_when_done: bool, mut observe: impl FnMut(Event)) -> Result<(), Error> {
        let (mut next_tick, mut was_complete, mut is_announced) = (self.clock.now(), false, false);
        while !stopper.0.load(Relaxed) {
            self.serve_batch(next_tick.saturating_sub(self.clock.now()))?;
            let now = self.clock.now();
            // The workers wait to hear of the end, so it does not wait for the tick.
            let has_ended = !std::mem::replace(&mut was_complete, self.ledger.is_complete()) && was_complete;
            if now < next_tick && !has_ended {
                continue;
            }
            next_tick = now + TICK;
            if self.commit()?.is_err() {
                continue;
            }
            self.ledger.tick(now);
            let mut again = false;
            if self.ledger.is_complete() && self.completed.is_none() {
                observe(Event::Counted { ledger: self.ledger, again: &mut again });
            }
            let complete = self.ledger.is_complete() && !again;
            self.ledger.release_holders(complete);
            self.completed = complete.then(|| self.completed.unwrap_or(now));
            let progress = Progress { complete, ..self.ledger.progress(now) };
            let is_in_touch = |state: WorkerState| state.is_active() || state == WorkerState::Draining;
            let has_workers = progress.workers.iter().any(|worker| is_in_touch(worker.state));
            let status = Arc::new(self.writer.write(progress, now));
            // A server that is to exit first lets its workers leave, so that a late result which differs still counts.
            let awaits_workers = exit_when_done && has_workers && !self.has_waited(LONGEST_FAREWELL, now);
            if complete && !is_announced && !awaits_workers {
                self.announce(&mut observe)?;
                if exit_when_done && !status.preparing.is_empty() {
                    info!("waiting to tell {} workers that have not joined yet", status.preparing.len());
                }
            }
            is_announced = complete && (is_announced || !awaits_workers);
            self.status.send_replace(status.clone());
            observe(Event::Status(&status));
            if exit_when_done && is_announced && self.has_said_farewell(&status, now) {
                break;
            }
        }
        if self.completed.is_some() && self.ledger.is_complete() && !is_announced {
            self.announce(&mut observe)?;
        }
        let patience = if self.ledger.is_complete() { STORE_PATIENCE_WHEN_DONE } else { STORE_PATIENCE };
        self.store_thread.finish(self.ledger, self.clock, patience)
    }

    fn announce(&mut self, observe: &mut impl FnMut(Event)) -> Result<(), Error> {
        let table = self.ledger.table()?.into();
        observe(Event::Complete { ledger: self.ledger, table });
        Ok(())
    }

    /// Waits for a call, and serves it with all that came while the last commit was being synced.
    fn serve_batch(&mut self, wait: Duration) -> Result<(), Error> {
        let Ok(first) = self.calls.recv_timeout(wait) else { return Ok(()) };
        let calls: Vec<_> = std::iter::once(first).chain(self.calls.try_iter().take(MAX_WAITING_CALLS)).collect();
        // While the disk fails, nothing more is taken in; dropping a call tells its worker to keep its results.
        if self.unwritable.is_none() {
            let now = self.clock.now();
            let answers: Vec<_> = calls.into_iter().map(|call| call(self.ledger, now)).collect();
            let committed = self.commit()?;
            answers.into_iter().for_each(|answer| answer(committed.clone()));
        }
        Ok(())
    }

    /// The inner error is a failure that may pass, such as a full disk.
    fn commit(&mut self) -> Result<Result<(), Status>, Error> {
        match self.store_thread.commit(self.ledger, self.clock, Duration::ZERO) {
            Ok(()) => {
                let open = self.ledger.opening();
                self.opening.send_if_modified(|opening| std::mem::replace(opening, open) != open);
                if self.unwritable.take().is_some() {
                    info!("the ledger can be written again");
                }
                Ok(Ok(()))
            }
            Err(error @ Error::Unwritable { .. }) => {
                if self.unwritable.is_none() {
                    let problem = format!("{error}; no result is accepted until that is put right");
                    warn!("{problem}");
                    // The status stays at the last snapshot of what is on disk.
                    self.status.send_modify(|status| {
                        let status = Arc::make_mut(status);
                        (status.cosets_per_second, status.seconds_left, status.job_seconds_left) = (None, None, None);
                        (status.waiting, status.remedy, status.seconds_to_give_up) =
                            (Some(problem.clone()), None, None);
                        status.problems.insert(0, problem);
                    });
                }
                Ok(Err(Status::unavailable(self.unwritable.insert(error.to_string()).clone())))
            }
            Err(fatal) => Err(fatal),
        }
    }

    /// Whether the job has been complete for this long.
    fn has_waited(&self, time: Duration, now: Time) -> bool {
        self.completed.is_some_and(|completed| now >= completed + time)
    }

    fn has_said_farewell(&self, status: &v1::Status, now: Time) -> bool {
        let farewell = match (status.preparing.is_empty(), self.is_watched.load(Relaxed)) {
            (false, _) => LONGEST_FAREWELL,
            (true, true) => WATCHED_FAREWELL,
            (true, false) => Duration::ZERO,
        };
        now >= self.started + SHORTEST_LIFE && self.has_waited(farewell, now)
    }
}
