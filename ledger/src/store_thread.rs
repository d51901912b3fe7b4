//! The thread that carries out a ledger's store requests, so that a slow store holds up no lease.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use fifteen_shared::store::{StoreReply, StoreRequest};

use crate::clock::Clock;
use crate::error::Error;
use crate::ledger::Ledger;

/// The default value serves a ledger that has no store.
#[derive(Default)]
pub struct StoreThread {
    route: Option<Route>,
    wake: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
}

enum Route {
    Thread(Sender<StoreRequest>, Receiver<StoreReply>),
    Inline(Box<dyn Fn(StoreRequest) -> StoreReply + Send>),
}

impl StoreThread {
    /// Carries requests out on the ledger's own thread. For a store in memory, that is quicker than waking another.
    pub fn inline(execute: impl Fn(StoreRequest) -> StoreReply + Send + 'static) -> Self {
        Self { route: Some(Route::Inline(Box::new(execute))), ..Self::default() }
    }

    /// Starts the thread. It is never joined, since a store may hang.
    pub fn start(mut execute: impl FnMut(StoreRequest) -> StoreReply + Send + 'static) -> io::Result<Self> {
        let ((to_thread, requests), (to_ledger, replies)) = (mpsc::channel(), mpsc::channel());
        let store_thread = Self { route: Some(Route::Thread(to_thread, replies)), wake: Arc::default() };
        let wake = store_thread.wake.clone();
        thread::Builder::new().name("store".to_owned()).spawn(move || {
            while requests.recv().is_ok_and(|request| to_ledger.send(execute(request)).is_ok()) {
                wake.get().inspect(|wake| wake());
            }
        })?;
        Ok(store_thread)
    }

    /// Has `wake` called whenever there is a reply for the next commit to take.
    pub fn on_reply(&self, wake: impl Fn() + Send + Sync + 'static) {
        self.wake.get_or_init(|| Box::new(wake));
    }

    /// Commits a ledger and sends its next request. Replies that come within `patience` are committed too.
    pub fn commit(&self, ledger: &mut Ledger, clock: Clock, patience: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + patience;
        let mut reply = if let Some(Route::Thread(_, replies)) = &self.route { replies.try_recv().ok() } else { None };
        loop {
            reply.into_iter().for_each(|reply| ledger.take_store_reply(reply, clock.now()));
            ledger.commit(clock.now())?;
            reply = Some(match (&self.route, ledger.store_request(clock.now())) {
                (Some(Route::Inline(execute)), Some(request)) => execute(request),
                (Some(Route::Thread(to_thread, replies)), request) if ledger.awaits_store() => {
                    request.map_or(Ok(()), |request| to_thread.send(request).map_err(|_| Error::StoreThreadEnded))?;
                    match replies.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                        Ok(reply) => reply,
                        Err(RecvTimeoutError::Timeout) => return Ok(()),
                        Err(RecvTimeoutError::Disconnected) => return Err(Error::StoreThreadEnded),
                    }
                }
                _ => return Ok(()),
            });
        }
    }

    /// As [`commit`](Self::commit), for the last time: the store is left with the ledger's final mark.
    pub fn finish(&self, ledger: &mut Ledger, clock: Clock, patience: Duration) -> Result<(), Error> {
        let started = Instant::now();
        self.commit(ledger, clock, patience)?;
        ledger.hurry_mark();
        self.commit(ledger, clock, patience.saturating_sub(started.elapsed()))
    }
}
