//! The thread that does a ledger's chores, so that a slow store holds up no lease.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::{Chores, Clock, Error, Findings, Ledger};

/// The default serves a ledger that has no store.
#[derive(Default)]
pub struct Steward {
    way: Option<Way>,
    wake: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
}

enum Way {
    Thread(Sender<Chores>, Receiver<Findings>),
    AtOnce(Box<dyn Fn(Chores) -> Findings + Send>),
}

impl Steward {
    /// For a store in memory, whose chores take less time than waking a thread does.
    pub fn at_once(work: impl Fn(Chores) -> Findings + Send + 'static) -> Self {
        Self { way: Some(Way::AtOnce(Box::new(work))), ..Self::default() }
    }

    /// The thread is never waited for, since a store may hang.
    pub fn start(mut work: impl FnMut(Chores) -> Findings + Send + 'static) -> io::Result<Self> {
        let ((to_thread, chores), (to_ledger, findings)) = (mpsc::channel(), mpsc::channel());
        let steward = Self { way: Some(Way::Thread(to_thread, findings)), wake: Arc::default() };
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
        let mut found = if let Some(Way::Thread(_, findings)) = &self.way { findings.try_recv().ok() } else { None };
        loop {
            found.into_iter().for_each(|found| ledger.hear(found, clock.now()));
            ledger.commit(clock.now())?;
            found = Some(match (&self.way, ledger.chores(clock.now())) {
                (Some(Way::AtOnce(work)), Some(chores)) => work(chores),
                (Some(Way::Thread(to_thread, findings)), chores) if ledger.awaits_findings() => {
                    chores.map_or(Ok(()), |chores| to_thread.send(chores).map_err(|_| Error::NoSteward))?;
                    match findings.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                        Ok(found) => found,
                        Err(RecvTimeoutError::Timeout) => return Ok(()),
                        Err(RecvTimeoutError::Disconnected) => return Err(Error::NoSteward),
                    }
                }
                _ => return Ok(()),
            });
        }
    }
}
