//! Seeded schedules of stops, restarts and late returns. Under each, the table is exact, and no finished round is
//! computed again while its files exist.

use std::time::Duration;

use fastrand::Rng;
use fifteen_ledger::{Keep, Ledger, Refusal};

use super::chain::Chain;
use super::machine::Machine;
use super::world::{Mode, World};
use crate::simulation::seeds;
use crate::toy::audited;

const STEPS: u32 = 1500;

/// What befalls the files, beside all that befalls the processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Hazard {
    None,
    /// A worker is started on an old copy of another's folder.
    StaleCopy,
    /// One file is spoilt, or one folder is emptied. Only then may the sweep go back.
    Loss,
}

struct Schedule {
    random: Rng,
    world: World,
    hazard: Hazard,
    /// The machines from this one on have stale copies.
    sound_machines: usize,
    has_lost_files: bool,
    /// The latest round that has been committed as open.
    reached: u32,
}

impl Schedule {
    fn new(seed: u64, mode: Mode) -> Self {
        let mut random = Rng::with_seed(seed);
        let (plan, machines) = (Chain::new(random.u32(4..12), random.u32(4..14)), random.usize(1..5));
        let hazard = [Hazard::None, Hazard::StaleCopy, Hazard::Loss][seed as usize % 3];
        let mut world = World::new(plan, mode, machines as u64);
        world.settings = audited(["none", "20%", "all"][random.usize(..3)]);
        world.settings.max_attempts = u32::MAX;
        world.keep = if hazard != Hazard::Loss && random.bool() { Keep::Nothing } else { Keep::Auto };
        world.start_server();
        Self { random, world, hazard, sound_machines: machines, has_lost_files: false, reached: 0 }
    }

    fn check_round(&mut self) {
        let Some(ledger) = &self.world.ledger else { return };
        let round = ledger.tallies().len() as u32 - 1;
        assert!(round >= self.reached || self.has_lost_files, "it went back: {}", self.world.problems());
        self.reached = round;
    }

    /// Of a folder and its copy only one may be used, and it does not matter which.
    fn check_refusal(&self, refusal: Option<Refusal>) {
        let is_for_a_copy =
            |refusal: &Refusal| self.hazard == Hazard::StaleCopy && refusal.to_string().contains("a copy");
        assert!(refusal.as_ref().is_none_or(is_for_a_copy), "a sound worker was refused: {refusal:?}");
    }

    fn call(&mut self, machine: usize, leaving: bool) {
        let Some(report) = self.world.report(machine, leaving) else { return };
        let fate = self.random.u32(..40);
        self.world.delayed.extend((fate < 4 && self.world.ledger.is_some()).then(|| report.clone()));
        let answer = if (2..6).contains(&fate) { None } else { self.world.deliver(report) };
        if fate == 6 {
            return self.world.kill_server();
        }
        self.world.commit();
        let refusal = answer.filter(|_| fate > 8).and_then(|answer| self.world.answer(machine, answer));
        self.check_refusal(refusal);
    }

    fn harm(&mut self, machine: usize) {
        let World { machines, store, mode, .. } = &mut self.world;
        let folder = &mut machines[machine].folder;
        if self.hazard == Hazard::StaleCopy && *mode == Mode::Held && machine < self.sound_machines {
            let folder = folder.clone();
            if machines.len() == self.sound_machines {
                machines.push(Machine { folder, threads: 1, process: None });
            }
        } else if self.hazard == Hazard::Loss && !std::mem::replace(&mut self.has_lost_files, true) {
            let files = if *mode == Mode::Held { &mut folder.files } else { store };
            let mut names: Vec<_> = files.keys().copied().collect();
            names.sort_by_key(ToString::to_string);
            match self.random.choice(names) {
                Some(name) if *mode == Mode::Stored || self.random.bool() => _ = files.insert(name, false),
                _ => files.clear(),
            }
        }
    }

    fn step(&mut self) {
        self.world.pass(Duration::from_millis(self.random.u64(..400)));
        let machine = self.random.usize(..self.world.machines.len());
        let is_running = self.world.machines[machine].process.is_some();
        match self.random.u32(..200) {
            0 => self.world.start_server(),
            1 => {
                self.world.kill_server();
                self.world.machines.iter_mut().for_each(|machine| machine.process = None);
            }
            // Whoever is down now comes back a day late.
            2..5 => self.world.pass(Duration::from_secs([5, 100, 86_400][self.random.usize(..3)])),
            5..7 => self.world.machines[machine].process = None,
            7..9 => {
                self.call(machine, true);
                self.world.machines[machine].process = None;
            }
            9 => self.world.machines[machine].process.iter_mut().for_each(|process| process.storage.draining = true),
            10 => self.harm(machine),
            11..15 if !self.world.delayed.is_empty() => {
                let late = self.world.delayed.swap_remove(self.random.usize(..self.world.delayed.len()));
                self.world.deliver(late);
                self.world.commit();
            }
            15..25 if self.world.ledger.is_none() => self.world.start_server(),
            25..45 if !is_running => self.world.launch(machine),
            45..75 => self.world.run_store(),
            roll if roll < 135 => self.world.compute(machine),
            _ => self.call(machine, false),
        }
        self.check_round();
    }

    /// After the troubles, every sound machine is started, and the job must end with nobody's help.
    fn run(mut self) {
        for _ in 0..STEPS {
            if !self.world.ledger.as_ref().is_some_and(Ledger::is_complete) {
                self.step();
            }
        }
        if self.world.ledger.is_none() {
            self.world.start_server();
        }
        for _ in 0..500 {
            if self.world.progress().complete {
                break;
            }
            for machine in 0..self.world.machines.len() {
                if self.world.machines[machine].process.as_ref().is_none_or(|process| process.storage.draining) {
                    self.world.launch(machine);
                }
            }
            self.world.turn().into_iter().for_each(|refusal| self.check_refusal(Some(refusal)));
            self.check_round();
        }
        self.world.finish_exact();
    }
}

#[test]
fn stored_levels_outlast_every_schedule() {
    seeds(30).for_each(|seed| Schedule::new(seed, Mode::Stored).run());
}

#[test]
fn held_levels_outlast_every_schedule() {
    seeds(100).for_each(|seed| Schedule::new(seed, Mode::Held).run());
}
