//! The thread that does a ledger's chores, so that a slow store holds up no lease.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::{Chores, Clock, Error, Findings, Ledger};

/// The default has no thread, and serves a ledger that has no store.
#[derive(Default)]
pub struct Steward {
    thread: Option<(Sender<Chores>, Receiver<Findings>)>,
    wake: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
}

impl Steward {
    /// The thread is never waited for, since a store may hang.
    pub fn start(mut work: impl FnMut(Chores) -> Findings + Send + 'static) -> io::Result<Self> {
        let ((to_thread, chores), (to_ledger, findings)) = (mpsc::channel(), mpsc::channel());
        let steward = Self { thread: Some((to_thread, findings)), wake: Arc::default() };
        let wake = steward.wake.clone();
        thread::Builder::new().name("steward".to_owned()).spawn(move || {
            while chores.recv().is_ok_and(|batch| to_ledger.send(work(batch)).is_ok()) {
                wake.get().inspect(|wake| wake());
            }
        })?;
        Ok(steward)
    }

    /// Has `wake` called whenever there are findings for the next commit.
    pub fn on_findings(&self, wake: impl Fn() + Send + Sync + 'static) {
        self.wake.get_or_init(|| Box::new(wake));
    }

    /// Commits a ledger and hands out its chores. Findings that come within `patience` are committed too.
    pub fn commit(&self, ledger: &mut Ledger, clock: Clock, patience: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + patience;
        let Some((to_thread, findings)) = &self.thread else { return ledger.commit(clock.now()) };
        if let Ok(found) = findings.try_recv() {
            ledger.hear(found, clock.now());
        }
        loop {
            ledger.commit(clock.now())?;
            if let Some(chores) = ledger.chores(clock.now()) {
                to_thread.send(chores).map_err(|_| Error::NoSteward)?;
            } else if !ledger.awaits_findings() {
                return Ok(());
            }
            match findings.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(found) => ledger.hear(found, clock.now()),
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                Err(RecvTimeoutError::Disconnected) => return Err(Error::NoSteward),
            }
        }
    }
}
