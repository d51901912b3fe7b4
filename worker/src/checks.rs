//! Checking the table again, since a result counts only if the table was unchanged after it was computed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use fifteen_machine::{Error, UnitSolver, Watch};
use fifteen_shared::exchange::Report;

/// A thread hashes about this many bytes of a table in a second.
const BYTES_PER_SECOND: f64 = 5e9;

/// The share of a run's CPU time that goes to checks, apart from the last.
const SHARE: f64 = 0.01;

/// More threads do not make checks more frequent, since those also take the memory's bandwidth.
const MOST_THREADS: usize = 8;

/// A check of a small table is over in this time, and its report waits for it.
const SHORT_WAIT: Duration = Duration::from_millis(20);

pub struct Checks {
    solver: Arc<dyn UnitSolver>,
    interval: Duration,
    last_start: Instant,
    /// The sequence number of the last report that needs a check.
    unchecked: u64,
    /// The last report that the running check covers, and the channel for its verdict.
    running: Option<(u64, mpsc::Receiver<Result<(), Error>>)>,
}

impl Checks {
    pub fn new(solver: Arc<dyn UnitSolver>, report: &mut Report) -> Self {
        report.checked_through = (solver.table_bytes() > 0).then_some(0);
        let threads = solver.units_at_once().clamp(1, MOST_THREADS);
        let interval = Duration::from_secs_f64(solver.table_bytes() as f64 / BYTES_PER_SECOND / SHARE / threads as f64);
        Self { solver, interval, last_start: Instant::now(), unchecked: 0, running: None }
    }

    /// Requests a table check that covers this report, even if it has no results.
    pub fn request(&mut self, report: &Report) {
        self.unchecked = report.sequence;
    }

    /// Brings `checked_through` up to date in a report that is ready to go, and says whether it covers every result.
    ///
    /// With `patience`, a check is made at once, and waited for that long.
    pub fn update(&mut self, report: &mut Report, patience: Option<Duration>) -> Result<bool, Error> {
        if !report.solved.is_empty() {
            self.request(report);
        }
        let started = Instant::now();
        while report.checked_through.is_some_and(|through| through < self.unchecked) {
            let is_due = self.running.is_none() && (patience.is_some() || self.last_start.elapsed() >= self.interval);
            if is_due {
                self.start(report.sequence)?;
            }
            let wait = patience.unwrap_or(if is_due { SHORT_WAIT } else { Duration::ZERO });
            let Some((covered, verdict)) = &self.running else { return Ok(false) };
            let Ok(verdict) = verdict.recv_timeout(wait.saturating_sub(started.elapsed())) else { return Ok(false) };
            verdict?;
            (report.checked_through, self.running) = (Some(*covered), None);
        }
        Ok(true)
    }

    fn start(&mut self, covered: u64) -> Result<(), Error> {
        let (solver, (sender, verdict)) = (self.solver.clone(), mpsc::channel());
        let check = move || {
            let checked = catch_unwind(AssertUnwindSafe(|| solver.check_table(&Watch::default())));
            // The table must be let go before a fresh one is prepared.
            drop(solver);
            sender.send(checked.unwrap_or(Err(Error::Panicked)))
        };
        thread::Builder::new().name("check".to_owned()).spawn(check).map_err(Error::io("cannot start a thread"))?;
        (self.running, self.last_start) = (Some((covered, verdict)), Instant::now());
        Ok(())
    }
}
