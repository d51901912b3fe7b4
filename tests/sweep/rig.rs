//! A real ledger and a real engine on a volatile disk, with the workers and the clock in the test's hands.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fifteen_ledger::{Inventory, Keep, Ledger, Owner, Refusal, Settings, SweepProgress, Time};
use fifteen_machine::{Resources, UnitSolver, Watch};
use fifteen_notation::published::Published;
use fifteen_shared::exchange::{Failed, Identity, LeasedUnit, Mark, Report, Solved};
use fifteen_shared::store::StoreRequest;
use fifteen_shared::{Column, Engine, FileName, Job, Metric, Plan, Puzzle, Task};
use fifteen_storage::{Folder, Medium};
use fifteen_sweep::Sweeper;
use tempfile::TempDir;

use crate::volatile::Volatile;

/// Slow enough that a lease holds one unit for each of a worker's two threads.
const UNIT_TIME: Duration = Duration::from_secs(10);

pub struct Rig {
    pub disk: Volatile,
    pub settings: Settings,
    pub now: Time,
    keep: Keep,
    pub sweeper: Sweeper,
    ledger: Option<Ledger>,
    folder: TempDir,
    workers: u64,
    mark: Mark,
}

pub struct Worker {
    instance: u64,
    sequence: u64,
    pub tasks: Vec<(u64, Task)>,
}

/// What came of a worker's tasks.
#[derive(Default, Clone)]
pub struct Results {
    pub solved: Vec<Solved>,
    pub failed: Vec<Failed>,
}

impl Rig {
    /// A multi-tile sweep of 4x3, the smallest board whose levels are freed: twelve units to a round.
    pub fn new(depth: u32, keep: Keep, audit: &str) -> Self {
        let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, Some(depth), None, Engine::Sweep);
        let disk = Volatile::default();
        disk.state().capacity = 1 << 40;
        let store = Arc::new(Folder::on(Arc::new(disk.clone())));
        let resources = Resources { store: Some(store), ..Resources::in_memory(1 << 30) };
        let sweeper = Sweeper::prepare(&job.unwrap(), &resources).unwrap();
        let settings = Settings { audit: audit.parse().unwrap(), ..Settings::default() };
        let (now, folder) = (Duration::from_secs(1000), tempfile::tempdir().unwrap());
        let mut rig =
            Self { disk, settings, now, keep, sweeper, ledger: None, folder, workers: 0, mark: Mark::default() };
        rig.restart();
        rig
    }

    /// Drops the ledger, with whatever it has not committed, and opens it again.
    pub fn restart(&mut self) {
        self.ledger = None;
        let (path, plan) = (self.folder.path().join("ledger"), self.sweeper.plan().clone());
        let mut ledger = Ledger::open(&path, plan, self.settings, &Owner::this_process(), self.now).unwrap();
        let found = self.sweeper.store().execute(StoreRequest { list: true, ..StoreRequest::default() });
        ledger
            .keep_store(Inventory { files: found.listed, room: found.room, mark: Some(self.mark) }, self.keep)
            .unwrap();
        self.ledger = Some(ledger);
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        self.ledger.as_mut().unwrap()
    }

    pub fn round(&mut self) -> u32 {
        self.ledger().tallies().len() as u32 - 1
    }

    pub fn progress(&mut self) -> SweepProgress {
        self.ledger().progress(Time::ZERO).sweep.unwrap()
    }

    pub fn problems(&mut self) -> String {
        self.ledger().problems().join("; ")
    }

    /// Commits, and carries out the ledger's store requests until there are none.
    pub fn commit(&mut self) {
        let now = self.now;
        self.ledger().commit(now).unwrap();
        if let Some(request) = self.ledger().store_request(now) {
            self.mark = request.mark.unwrap_or(self.mark);
            let reply = self.sweeper.store().execute(request);
            self.ledger().take_store_reply(reply, now);
            self.commit();
        }
    }

    pub fn wait(&mut self, time: Duration) {
        self.now += time;
        let now = self.now;
        self.ledger().tick(now);
        self.commit();
    }

    /// A worker on a host of its own, named after it.
    pub fn join(&mut self, name: &str) -> Worker {
        self.workers += 1;
        let (instance, now) = (self.workers, self.now);
        let identity =
            Identity { instance, name: name.into(), host: name.into(), units_at_once: 2, ..Identity::default() };
        self.ledger().join(identity, now).unwrap();
        Worker { instance, sequence: 0, tasks: Vec::new() }
    }

    /// The only worker that a restarted ledger will have.
    pub fn join_alone(&mut self) -> Worker {
        let worker = self.join("alone");
        self.wait(2 * self.settings.lease_timeout);
        worker
    }

    /// Solves the tasks that a worker holds.
    pub fn solve(&self, worker: &mut Worker) -> Results {
        let mut results = Results::default();
        for (lease, task) in worker.tasks.drain(..) {
            match self.sweeper.solve(&task, &Watch::default()) {
                Ok(outcome) => results.solved.push(Solved { lease, outcome, took: UNIT_TIME }),
                Err(error) => results.failed.push(fifteen_worker::failure(task.unit, &error)),
            }
        }
        results
    }

    /// Reports results, and takes more work if the worker has none. Nothing is committed.
    pub fn tell(&mut self, worker: &mut Worker, results: Results) {
        self.exchange(worker, results, worker.tasks.is_empty()).unwrap();
    }

    pub fn exchange(
        &mut self,
        worker: &mut Worker,
        Results { solved, failed }: Results,
        wants_work: bool,
    ) -> Result<(), Refusal> {
        worker.sequence += 1;
        let leased =
            worker.tasks.iter().map(|(lease, task)| LeasedUnit { lease: *lease, unit: task.unit, started: true });
        let (sequence, now) = (worker.sequence, self.now);
        let report = Report { sequence, solved, failed, leased: leased.collect(), wants_work, ..Report::default() };
        let reply = self.ledger().exchange(worker.instance, report, now)?;
        worker.tasks.extend(
            reply.lease.into_iter().flat_map(|lease| lease.tasks.into_iter().map(move |task| (lease.id, task))),
        );
        Ok(())
    }

    pub fn step(&mut self, worker: &mut Worker) {
        let results = self.solve(worker);
        self.deliver(worker, results);
    }

    /// Reports results, and takes more work once they have been dealt with, as `count` does.
    pub fn deliver(&mut self, worker: &mut Worker, results: Results) {
        self.exchange(worker, results, false).unwrap();
        self.commit();
        self.tell(worker, Results::default());
        self.commit();
    }

    /// Has workers take turns until a round is open, or the sweep is over or can go no further.
    pub fn run_to(&mut self, round: u32, workers: &mut [&mut Worker]) {
        for _ in 0..10_000 {
            if self.round() >= round || self.ledger().is_complete() || self.ledger().obstacle().is_some() {
                return;
            }
            workers.iter_mut().for_each(|worker| self.step(worker));
            self.now += Duration::from_millis(100);
        }
        panic!("the sweep does not end: {}", self.problems());
    }

    #[track_caller]
    pub fn finish_exact(&mut self, workers: &mut [&mut Worker]) {
        self.run_to(u32::MAX, workers);
        assert!(self.ledger().is_complete(), "{}", self.problems());
        let counts = self.ledger().table().unwrap().counts;
        let job = self.sweeper.plan().job();
        let published = Published::find(job, Column::Positions).unwrap().counts;
        let found: Vec<u64> = counts.rows().iter().map(|row| row.positions).collect();
        assert_eq!(found, published[..=job.depth().unwrap() as usize]);
    }

    /// The files on the disk, finished or not.
    pub fn files(&self) -> BTreeSet<String> {
        self.disk.names().unwrap().into_iter().collect()
    }

    /// The files that a round's accepted outcomes have written.
    pub fn level(&mut self, round: u32) -> BTreeSet<String> {
        let stored = self.ledger().outcomes(round).into_iter().flat_map(|outcome| outcome.stored);
        stored.filter(|file| file.bytes > 0).map(|file| file.name).collect()
    }

    pub fn rounds_on_disk(&self) -> Vec<u32> {
        let rounds: BTreeSet<u32> = self.files().iter().filter_map(|name| Some(FileName::parse(name)?.round)).collect();
        rounds.into_iter().collect()
    }
}

impl Worker {
    /// A written file that one of its tasks reads.
    pub fn a_source(&self) -> String {
        let mut files = self.tasks.iter().flat_map(|(_, task)| &task.sources).flat_map(|source| &source.stored);
        files.find(|file| file.bytes > 0).unwrap().name.clone()
    }
}
