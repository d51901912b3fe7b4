//! The threads that solve units, and the list of assignments that they share with the loop.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use fifteen_machine::{Error, UnitSolver, Watch};
use fifteen_shared::exchange::{Lease, LeasedUnit, Report, Solved};
use fifteen_shared::{Outcome, Task, Unit};
use parking_lot::{Condvar, Mutex, MutexGuard};

/// How long a cancelled unit is waited for. A thread that is stuck is left behind.
const CANCEL_PATIENCE: Duration = Duration::from_secs(1);

/// Results that have stored this much are reported at once, since their sources are freed only then.
const REPORT_AT_BYTES: u64 = 16 << 20;

struct Running {
    lease: u64,
    unit: Unit,
    watch: Arc<Watch>,
    withdrawn: bool,
}

#[derive(Default)]
struct Assignments {
    queue: VecDeque<(u64, Task)>,
    /// The unit that each thread is solving.
    running: Vec<Option<Running>>,
    solved: Vec<Solved>,
    /// The bytes that those results have stored.
    stored_bytes: u64,
    failed: Vec<(Unit, Error)>,
    /// The steps of the units that have ended.
    steps: u64,
    /// A thread wakes the loop when it finds fewer units than this in the queue.
    call_below: usize,
    called: bool,
    closed: bool,
}

impl Assignments {
    fn needs_loop(&self) -> bool {
        self.queue.len() < self.call_below || !self.failed.is_empty() || self.stored_bytes >= REPORT_AT_BYTES
    }

    fn cancel(&mut self, is_unwanted: impl Fn(Unit) -> bool) {
        self.queue.retain(|(_, task)| !is_unwanted(task.unit));
        // An unwanted unit may have failed only because its sources were removed while the reply was on its way.
        self.failed.retain(|&(unit, _)| !is_unwanted(unit));
        for running in self.running.iter_mut().flatten().filter(|running| is_unwanted(running.unit)) {
            running.withdrawn = true;
            running.watch.cancel();
        }
    }

    fn finish(&mut self, thread: usize, result: Result<Outcome, Error>, took: Duration) {
        let Some(Running { lease, unit, watch, withdrawn }) = self.running[thread].take() else { return };
        self.steps += watch.steps();
        match result {
            Ok(outcome) => {
                self.stored_bytes += outcome.stored.iter().map(|file| file.bytes).sum::<u64>();
                self.solved.push(Solved { lease, outcome, took });
            }
            // A withdrawn unit may fail for good reasons, such as sources that have been freed.
            Err(_) if withdrawn => {}
            Err(error) => self.failed.push((unit, error)),
        }
    }
}

#[derive(Default)]
struct Shared {
    list: Mutex<Assignments>,
    work_arrived: Condvar,
    loop_called: Condvar,
}

impl Shared {
    fn list(&self) -> MutexGuard<'_, Assignments> {
        self.list.lock()
    }

    fn solve_until_closed(&self, thread: usize, solver: &dyn UnitSolver) {
        let mut list = self.list();
        loop {
            self.work_arrived.wait_while(&mut list, |list| list.queue.is_empty() && !list.closed);
            let Some((lease, task)) = list.queue.pop_front() else { return };
            let watch = Arc::new(Watch::default());
            list.running[thread] = Some(Running { lease, unit: task.unit, watch: watch.clone(), withdrawn: false });
            drop(list);

            let started = Instant::now();
            let span = tracing::debug_span!("solve", round = task.unit.round, unit = task.unit.index).entered();
            let result = catch_unwind(AssertUnwindSafe(|| solver.solve(&task, &watch)));
            let result = result.unwrap_or(Err(Error::Panicked));
            let took = started.elapsed();
            tracing::debug!(lease, ?took, solved = result.is_ok(), "ended");
            drop(span);

            list = self.list();
            list.finish(thread, result, took);
            if !list.called && list.needs_loop() {
                list.called = true;
                self.loop_called.notify_one();
            }
        }
    }
}

pub struct Crew {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    /// More work is asked for once the queue is shorter than this, so that it comes before the threads run dry.
    low_water: usize,
}

impl Crew {
    pub fn start(solver: Arc<dyn UnitSolver>) -> io::Result<Self> {
        let count = solver.units_at_once().max(1);
        let mut crew = Self { shared: Arc::default(), threads: Vec::new(), low_water: count };
        crew.shared.list().running.resize_with(count, || None);
        for thread in 0..count {
            let (shared, solver) = (crew.shared.clone(), solver.clone());
            let span = tracing::Span::current();
            let solve = move || span.in_scope(|| shared.solve_until_closed(thread, &*solver));
            crew.threads.push(thread::Builder::new().name(format!("solver-{thread}")).spawn(solve)?);
        }
        Ok(crew)
    }

    /// Brings a report up to date, and returns the units that have failed since the last.
    pub fn account(&self, report: &mut Report) -> Vec<(Unit, Error)> {
        let list = &mut *self.shared.list();
        (list.called, list.stored_bytes) = (false, 0);
        report.solved.append(&mut list.solved);
        let running = list.running.iter().flatten();
        report.progress = list.steps + running.clone().map(|running| running.watch.steps()).sum::<u64>();
        let started = running.clone().filter(|running| !running.withdrawn);
        let started = started.map(|&Running { lease, unit, .. }| LeasedUnit { lease, unit, started: true });
        let queued =
            list.queue.iter().map(|(lease, task)| LeasedUnit { lease: *lease, unit: task.unit, started: false });
        report.leased = started.chain(queued).collect();
        let has_usable_thread = running.filter(|running| running.withdrawn).count() < list.running.len();
        report.wants_work = list.queue.len() < self.low_water && has_usable_thread;
        std::mem::take(&mut list.failed)
    }

    /// Acts on the reply to a report that did, or did not, ask for work.
    pub fn assign(&mut self, lease: Option<Lease>, withdrawn: &[Unit], asked: bool) {
        let mut list = self.shared.list();
        if !withdrawn.is_empty() {
            let withdrawn: HashSet<_> = withdrawn.iter().collect();
            list.cancel(|unit| withdrawn.contains(&unit));
        }
        match lease {
            Some(Lease { id, tasks }) => {
                self.low_water = self.threads.len().max(tasks.len() / 2);
                list.call_below = self.low_water;
                list.queue.extend(tasks.into_iter().map(|task| (id, task)));
                self.shared.work_arrived.notify_all();
            }
            // There is no more for now, so it is worth asking again only when a thread has nothing to do.
            None if asked => list.call_below = 1,
            None => {}
        }
        list.called &= list.needs_loop();
    }

    /// Waits for a thread to call, and says whether one did.
    pub fn wait(&self, timeout: Duration) -> bool {
        let mut list = self.shared.list();
        self.shared.loop_called.wait_while_for(&mut list, |list| !list.called, timeout);
        list.called
    }

    /// Drops every unfinished unit and ends the threads. Returns how many units that was.
    pub fn close(&mut self) -> usize {
        let mut list = self.shared.list();
        let unfinished = list.queue.len() + list.running.iter().flatten().count();
        list.cancel(|_| true);
        (list.closed, list.call_below) = (true, 1);
        self.shared.work_arrived.notify_all();
        let is_busy = |list: &mut Assignments| {
            list.called = false;
            list.running.iter().any(Option::is_some)
        };
        self.shared.loop_called.wait_while_for(&mut list, is_busy, CANCEL_PATIENCE);
        let stuck: Vec<_> = list.running.iter().map(Option::is_some).collect();
        drop(list);
        for (thread, _) in self.threads.drain(..).zip(stuck).filter(|&(_, stuck)| !stuck) {
            // A panic in the engine has already been reported as its unit's failure.
            let _ = thread.join();
        }
        unfinished
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        if !self.threads.is_empty() {
            self.close();
        }
    }
}
