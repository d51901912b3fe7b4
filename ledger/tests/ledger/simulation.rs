//! Seeded schedules of every failure at once. `FIFTEEN_SIMULATIONS` sets how many of each kind run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use fifteen_ledger::{Ledger, Refusal, Settings, Time};
use fifteen_shared::exchange::{Reply, Report};

use crate::toy::{GOOD_TABLE, Player, START, Toy, audited, identity, open, outcome};

const MAX_STEPS: u32 = 200_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    None,
    /// Wrong now and then, in a different way each time. Only a full audit can catch that.
    Flaky,
    /// Always wrong for the same few units. Its table's digest gives it away.
    FlippedBit,
}

struct Machine {
    host: String,
    fault: Fault,
    worker: Option<Player>,
    frozen_until: Time,
}

struct World {
    random: Rng,
    now: Time,
    plan: Arc<Toy>,
    settings: Settings,
    file: Option<PathBuf>,
    /// `None` only during a restart.
    ledger: Option<Ledger>,
    machines: Vec<Machine>,
    /// Reports that are held up in the network, with their workers' instances.
    delayed: Vec<(u64, Report)>,
    leases: BTreeSet<u64>,
}

impl World {
    fn new(seed: u64, file: Option<PathBuf>) -> Self {
        let mut random = Rng::with_seed(seed);
        let fault = [Fault::None, Fault::Flaky, Fault::FlippedBit][seed as usize % 3];
        let audit = if fault == Fault::Flaky { "all" } else { ["none", "10%", "all"][random.usize(..3)] };
        let settings = Settings { max_attempts: u32::MAX, ..audited(audit) };
        let plan = Toy::new(random.u32(1..4), random.u32(1..80));
        let ledger = match &file {
            Some(path) => open(path, plan.clone(), settings, START).unwrap(),
            None => Ledger::in_memory(plan.clone(), settings, START),
        };
        let mut faults = vec![Fault::None; random.usize(2..6)];
        faults.push(fault);
        let machine =
            |(number, fault)| Machine { host: format!("host-{number}"), fault, worker: None, frozen_until: START };
        let machines = faults.into_iter().enumerate().map(machine).collect();
        let (ledger, delayed, leases) = (Some(ledger), Vec::new(), BTreeSet::new());
        let mut world = Self { random, now: START, plan, settings, file, ledger, machines, delayed, leases };
        (0..world.machines.len()).for_each(|machine| world.launch(machine));
        world
    }

    fn ledger(&mut self) -> &mut Ledger {
        self.ledger.as_mut().unwrap()
    }

    fn commit(&mut self) {
        let now = self.now;
        self.ledger().commit(now).unwrap();
    }

    fn launch(&mut self, machine: usize) {
        let Machine { host, fault, .. } = &self.machines[machine];
        let table = if *fault == Fault::FlippedBit { 0xbad } else { GOOD_TABLE };
        let (identity, now) = (identity(host, table, self.random.u32(1..5)), self.now);
        match Player::join_as(self.ledger(), identity, now) {
            Ok(worker) => self.machines[machine].worker = Some(worker),
            Err(refusal) => self.turn_away(machine, &refusal),
        }
        self.commit();
    }

    fn turn_away(&mut self, machine: usize, refusal: &Refusal) {
        assert_ne!(self.machines[machine].fault, Fault::None, "a sound worker was refused: {refusal}");
        self.machines[machine].worker = None;
    }

    /// Loses whatever is not committed. In memory there is no server to kill.
    fn kill_server(&mut self) -> bool {
        let Some(path) = &self.file else { return false };
        self.ledger = None;
        self.ledger = Some(open(path, self.plan.clone(), self.settings, self.now).unwrap());
        true
    }

    fn restart_server(&mut self) {
        let stored = |ledger: &mut Ledger| {
            let progress = ledger.progress(START);
            (progress.round, progress.counts, progress.units_recomputed, progress.units_disputed, progress.complete)
        };
        let before = stored(self.ledger());
        self.kill_server();
        assert_eq!(stored(self.ledger()), before, "a restart changed what had been acknowledged");
    }

    /// Delivers a report. `None` if the server dies before it commits.
    fn deliver(&mut self, instance: u64, report: Report) -> Option<Result<Reply, Refusal>> {
        let now = self.now;
        let reply = self.ledger().exchange(instance, report, now);
        if let Ok(Reply { lease: Some(lease), .. }) = &reply {
            assert!(self.leases.insert(lease.id), "lease {} was granted twice", lease.id);
        }
        if self.random.u32(..40) == 0 && self.kill_server() {
            return None;
        }
        self.commit();
        Some(reply)
    }

    fn compute(&mut self, machine: usize) {
        let Machine { fault, worker: Some(worker), .. } = &mut self.machines[machine] else { return };
        let (count, slip) = (self.random.usize(..6), self.random.u64(..));
        worker.solve_with(count, |leased| match fault {
            Fault::Flaky if slip % 4 == 0 => outcome(leased.unit, 1 + (slip >> 32)),
            Fault::FlippedBit if leased.unit.index % 16 == 3 => outcome(leased.unit, 1),
            _ => outcome(leased.unit, 0),
        });
        worker.report.leased.iter_mut().take(1).for_each(|leased| leased.started = true);
    }

    fn call(&mut self, machine: usize, leaving: bool) {
        let Some(worker) = &mut self.machines[machine].worker else { return };
        let wants_work = worker.report.leased.len() < 4;
        let (instance, report) = (worker.instance, Report { leaving, ..worker.next_report(wants_work) });
        let fate = self.random.u32(..12);
        let (is_repeated_later, is_lost, reply_is_lost) = (fate < 2, (1..3).contains(&fate), fate == 3);
        if is_repeated_later {
            self.delayed.push((instance, report.clone()));
        }
        if is_lost {
            return;
        }
        match self.deliver(instance, report).filter(|_| !reply_is_lost) {
            Some(Ok(reply)) => self.machines[machine].worker.as_mut().unwrap().hear(&reply),
            Some(Err(refusal)) => self.turn_away(machine, &refusal),
            None => {}
        }
    }

    fn step(&mut self) {
        self.now += Duration::from_millis(self.random.u64(..1500));
        let (now, machine) = (self.now, self.random.usize(..self.machines.len()));
        self.ledger().tick(now);
        match self.random.u32(..100) {
            0 => self.restart_server(),
            1..6 if !self.delayed.is_empty() => {
                let (instance, report) = self.delayed.swap_remove(self.random.usize(..self.delayed.len()));
                self.deliver(instance, report);
            }
            _ if self.machines[machine].frozen_until > now => {}
            6..8 => self.machines[machine].worker = None,
            8..10 => {
                self.call(machine, true);
                self.machines[machine].worker = None;
            }
            10..12 => self.machines[machine].frozen_until = now + Duration::from_secs(self.random.u64(..150)),
            12..30 if self.machines[machine].worker.is_none() => self.launch(machine),
            roll if roll < 60 => self.compute(machine),
            _ => self.call(machine, false),
        }
    }

    fn run(mut self, seed: u64) {
        let finished = (0..MAX_STEPS).any(|_| {
            self.step();
            self.ledger().is_complete()
        });
        assert!(finished, "seed {seed} never ends: {:#?}", self.ledger().progress(START));
        assert_eq!(self.ledger().table().unwrap().counts, self.plan.truth(), "seed {seed}");
    }
}

pub fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    let count = std::env::var("FIFTEEN_SIMULATIONS").map_or(usual, |count| count.parse().unwrap());
    (0..count).inspect(|seed| println!("seed {seed}"))
}

#[test]
fn the_table_is_exact_whatever_befalls_workers_and_network() {
    seeds(300).for_each(|seed| World::new(seed, None).run(seed));
}

#[test]
fn the_table_is_exact_when_the_server_is_killed_too() {
    // Thousands of commits would spend their time in syncs, which a simulated kill does not test.
    let folder = tempfile::tempdir_in(Path::new("/dev/shm")).or_else(|_| tempfile::tempdir()).unwrap();
    for seed in seeds(45) {
        let path = folder.path().join(seed.to_string());
        World::new(seed, Some(path.clone())).run(seed);
        std::fs::remove_file(path).unwrap();
    }
}
