//! A real ledger in a file, with machines and a store that the test plays. Each method is one thing that may happen.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fifteen_ledger::{HeldRules, Inventory, Keep, Ledger, Progress, Refusal, Settings, Time, Wait};
use fifteen_shared::FileName;
use fifteen_shared::exchange::{Cause, Failed, Identity, Mark, Reply, Report, Solved};
use fifteen_shared::store::{StoreReply, StoreRequest};
use tempfile::TempDir;

use super::chain::{Chain, solve, source_names};
use super::machine::{Files, Folder, Machine, Process};
use crate::toy::{GOOD_TABLE, Player, START, identity, open};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Stored,
    Held,
}

pub struct World {
    pub plan: Arc<Chain>,
    pub mode: Mode,
    pub settings: Settings,
    pub keep: Keep,
    pub timeout: Option<Duration>,
    pub now: Time,
    /// It is `None` while the server is down.
    pub ledger: Option<Ledger>,
    pub machines: Vec<Machine>,
    pub store: Files,
    store_mark: Option<Mark>,
    store_request: Option<StoreRequest>,
    /// Reports that are held up in the network. They end with the server's connections.
    pub delayed: Vec<(u64, Report)>,
    /// How many units have been computed.
    pub computed: u64,
    folder: TempDir,
}

impl World {
    /// A world in which nothing has been started yet.
    pub fn new(plan: Arc<Chain>, mode: Mode, machines: u64) -> Self {
        let machine = |id| Machine { folder: Folder { id, ..Folder::default() }, threads: 1, process: None };
        Self {
            plan,
            mode,
            settings: Settings::default(),
            keep: Keep::Auto,
            timeout: None,
            now: START,
            ledger: None,
            machines: (0..machines).map(machine).collect(),
            store: Files::new(),
            store_mark: None,
            store_request: None,
            delayed: Vec::new(),
            computed: 0,
            // Thousands of commits would spend their time in syncs, which a simulated kill does not test.
            folder: tempfile::tempdir_in(Path::new("/dev/shm")).or_else(|_| tempfile::tempdir()).unwrap(),
        }
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.folder.path().join("ledger")
    }

    /// Starts the server. One that is running is killed first, and loses what it has not committed.
    pub fn start_server(&mut self) {
        self.kill_server();
        let mut ledger = open(&self.ledger_path(), self.plan.clone(), self.settings, self.now).unwrap();
        let inventory = Inventory { files: self.store.keys().copied().collect(), room: 1 << 30, mark: self.store_mark };
        let rules = HeldRules { keep: self.keep, timeout: self.timeout, ..HeldRules::default() };
        match self.mode {
            Mode::Stored => ledger.keep_store(inventory, self.keep).unwrap(),
            Mode::Held => ledger.hold_levels(rules, self.now).unwrap(),
        }
        self.ledger = Some(ledger);
        self.commit();
    }

    pub fn kill_server(&mut self) {
        (self.ledger, self.store_request) = (None, None);
        self.delayed.clear();
    }

    pub fn commit(&mut self) {
        let Some(ledger) = &mut self.ledger else { return };
        ledger.commit(self.now).unwrap();
        self.store_request = self.store_request.take().or_else(|| ledger.store_request(self.now));
    }

    /// Has the store carry out the request that is out, if there is one.
    pub fn run_store(&mut self) {
        let Some((request, ledger)) = self.store_request.take().zip(self.ledger.as_mut()) else { return };
        self.store_mark = request.mark.or(self.store_mark);
        request.remove.iter().for_each(|name| _ = self.store.remove(name));
        let damaged = request.inspect.iter().filter(|name| self.store.get(name) != Some(&true));
        let reply = StoreReply {
            has_removed: !request.remove.is_empty(),
            missing: request.expect.iter().map(|it| it.0).filter(|name| !self.store.contains_key(name)).collect(),
            damaged: damaged.map(|&name| (name, format!("{name} is damaged"))).collect(),
            listed: self.store.keys().copied().filter(|_| request.list).collect(),
            room: 1 << 30,
            ..StoreReply::default()
        };
        ledger.take_store_reply(reply, self.now);
        self.commit();
    }

    pub fn pass(&mut self, time: Duration) {
        self.now += time;
        self.ledger.iter_mut().for_each(|ledger| ledger.tick(self.now));
        self.commit();
    }

    /// Starts a worker on a machine, unless the server is down or refuses it.
    pub fn launch(&mut self, machine: usize) {
        let Some(ledger) = &mut self.ledger else { return };
        let threads = self.machines[machine].threads;
        let identity = Identity { threads, ..identity(&format!("host-{machine}"), GOOD_TABLE, 2) };
        self.machines[machine].process = Player::join_as(ledger, identity, self.now).ok().map(Process::new);
        self.commit();
    }

    /// Says why a machine's worker cannot read a file, if it cannot.
    fn read(&self, machine: usize, name: FileName) -> Option<Cause> {
        let holder = self.machines[machine].process.as_ref()?.whereabouts.get(&name).map(|&it| &self.machines[it]);
        let found = match (self.mode, holder) {
            (Mode::Stored, _) => self.store.get(&name),
            (Mode::Held, None) => self.machines[machine].folder.files.get(&name),
            (Mode::Held, Some(holder)) => match holder.process.as_ref().and(holder.folder.files.get(&name)) {
                None => return Some(Cause::Unfetched(name)),
                found => found,
            },
        };
        (found != Some(&true)).then_some(Cause::Damaged(name))
    }

    /// Has a worker build its first unit, and take over one file.
    pub fn compute(&mut self, machine: usize) {
        let Some(process) = &self.machines[machine].process else { return };
        let unit = process.player.report.leased.first().map(|&leased| (leased, process.tasks[&leased.unit].clone()));
        let fault = unit.iter().flat_map(|(_, task)| source_names(task)).find_map(|name| self.read(machine, name));
        let adoption = process.to_adopt.last().map(|&name| (name, self.read(machine, name)));

        let Machine { folder, process: Some(process), .. } = &mut self.machines[machine] else { return };
        process.to_adopt.pop();
        match adoption {
            Some((name, None)) => {
                folder.files.insert(name, true);
                process.whereabouts.remove(&name);
                process.storage.adopted.push(name);
            }
            failed => process.storage.unadopted.extend(failed.map(|(name, _)| name)),
        }
        let (Some((leased, task)), report) = (unit, &mut process.player.report) else { return };
        report.leased.remove(0);
        report.leased.iter_mut().take(1).for_each(|next| next.started = true);
        report.progress += 1;
        if let Some(cause) = fault {
            return report.failed.push(Failed { unit: leased.unit, reason: "no source".to_owned(), cause });
        }
        self.computed += 1;
        let (outcome, name) = solve(&task, self.computed);
        if self.mode == Mode::Held { &mut folder.files } else { &mut self.store }.insert(name, true);
        report.solved.push(Solved { lease: leased.lease, outcome, took: Duration::from_secs(10) });
    }

    /// A worker's next report, with its instance.
    pub fn report(&mut self, machine: usize, leaving: bool) -> Option<(u64, Report)> {
        let Machine { folder, process, .. } = &mut self.machines[machine];
        let (process, folder) = (process.as_mut()?, (self.mode == Mode::Held).then_some(&*folder));
        Some((process.player.instance, process.report(machine, folder, leaving)))
    }

    /// Gives the server a report. Nothing is committed.
    pub fn deliver(&mut self, (instance, report): (u64, Report)) -> Option<Result<Reply, Refusal>> {
        Some(self.ledger.as_mut()?.exchange(instance, report, self.now))
    }

    /// Gives a worker its answer, and returns the refusal if that ends the worker.
    pub fn answer(&mut self, machine: usize, answer: Result<Reply, Refusal>) -> Option<Refusal> {
        let Machine { folder, process, .. } = &mut self.machines[machine];
        match answer {
            Ok(reply) => {
                process.as_mut()?.hear(&reply, folder);
                if reply.orders.drained {
                    (*process, *folder) = (None, Folder { id: folder.id + 100, ..Folder::default() });
                }
                None
            }
            Err(Refusal::NotYet(_)) => None,
            Err(refusal) => process.take().map(|_| refusal),
        }
    }

    /// One whole exchange, in which nothing is lost.
    pub fn call(&mut self, machine: usize, leaving: bool) -> Option<Refusal> {
        let answer = self.report(machine, leaving).and_then(|report| self.deliver(report))?;
        self.commit();
        let refusal = self.answer(machine, answer);
        self.machines[machine].process.take_if(|_| leaving);
        refusal
    }

    /// A second in which every running worker builds a unit and reports it. It returns their refusals.
    pub fn turn(&mut self) -> Vec<Refusal> {
        self.pass(Duration::from_secs(1));
        let machines = 0..self.machines.len();
        let act = |machine| {
            self.compute(machine);
            self.run_store();
            self.call(machine, false)
        };
        machines.filter_map(act).collect()
    }

    #[track_caller]
    pub fn run_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        for _ in 0..1000 {
            if holds(self) {
                return;
            }
            assert_eq!(self.turn(), []);
        }
        panic!("{what} does not come: {:#?}", self.progress());
    }

    pub fn progress(&self) -> Progress {
        self.ledger.as_ref().unwrap().progress(self.now)
    }

    #[track_caller]
    pub fn wait(&self) -> Wait {
        self.progress().waiting.unwrap()
    }

    pub fn problems(&self) -> String {
        self.progress().problems.join("; ")
    }

    #[track_caller]
    pub fn finish_exact(&mut self) {
        self.run_until("the end", |world| world.progress().complete);
        assert_eq!(self.ledger.as_mut().unwrap().table().unwrap().counts, self.plan.truth());
    }
}
