//! A plan with known answers and any number of rounds, and workers that the test plays.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fifteen_ledger::{Error, Ledger, Owner, Refusal, Settings, Time};
use fifteen_shared::exchange::{Cause, Failed, Identity, LeasedUnit, Reply, Report, Solved};
use fifteen_shared::{
    Board, DepthCounts, Engine, Impossible, Job, Metric, Outcome, Plan, Provenance, Puzzle, Tallies, Unit,
};

pub const START: Time = Duration::from_secs(1_000_000);
pub const GOOD_TABLE: u64 = 0x600d;

pub fn at(seconds: u64) -> Time {
    START + Duration::from_secs(seconds)
}

/// Each round is a depth. A unit's tallies are some positions, and a 1 that counts the unit itself.
pub struct Toy {
    job: Job,
    rounds: u32,
    units: u32,
    costs: Vec<f64>,
}

impl Toy {
    pub fn new(rounds: u32, units: u32) -> Arc<Self> {
        Self::forecast(rounds, units, &[])
    }

    /// One whose rounds are expected to cost this much.
    pub fn forecast(rounds: u32, units: u32, costs: &[f64]) -> Arc<Self> {
        let job = Job::new(Puzzle::standard(Board::FIFTEEN), Metric::Hmm, Some(rounds), None, Engine::Bfs).unwrap();
        Arc::new(Self { job, rounds, units, costs: costs.to_vec() })
    }

    pub fn truth(&self) -> DepthCounts {
        let positions = |round| (0..self.units).map(|index| outcome(Unit { round, index }, 0).tallies.at(0)).sum();
        DepthCounts::from_pairs((0..self.rounds).map(|round| (positions(round), self.units.into())))
    }
}

/// A unit's outcome, with `error` positions too many.
pub fn outcome(unit: Unit, error: u64) -> Outcome {
    let positions = u64::from(unit.index * 7 + unit.round * 1000 + 1) + error;
    Outcome { unit, tallies: vec![positions, 1].into(), digest: positions, stored: Vec::new() }
}

impl Plan for Toy {
    fn job(&self) -> &Job {
        &self.job
    }

    fn fingerprint(&self) -> u64 {
        self.units.into()
    }

    fn units(&self, _round: u32) -> u32 {
        self.units
    }

    fn order(&self, _round: u32) -> Vec<u32> {
        (0..self.units).rev().collect()
    }

    fn work(&self, _unit: Unit) -> u64 {
        2
    }

    fn cosets(&self, _unit: Unit) -> u64 {
        10
    }

    fn check(&self, outcome: &Outcome) -> Result<(), Impossible> {
        let is_possible = outcome.unit.index < self.units && outcome.tallies.at(1) == 1;
        if is_possible { Ok(()) } else { Err(Impossible { unit: outcome.unit, reason: "absurd".to_owned() }) }
    }

    fn counts(&self, rounds: &[Tallies]) -> DepthCounts {
        DepthCounts::from_pairs(rounds.iter().map(|tallies| (tallies.at(0), tallies.at(1))))
    }

    fn round_costs(&self) -> &[f64] {
        &self.costs
    }

    fn has_round_after(&self, rounds: &[Tallies]) -> bool {
        rounds.len() < self.rounds as usize
    }
}

pub fn audited(share: &str) -> Settings {
    Settings { audit: share.parse().unwrap(), ..Settings::default() }
}

pub fn owner(host: &str) -> Owner {
    Owner { host: host.to_owned(), pid: 7 }
}

pub fn open(path: &Path, plan: Arc<dyn Plan>, settings: Settings, now: Time) -> Result<Ledger, Error> {
    Ledger::open(path, plan, settings, &owner("head"), now)
}

pub fn identity(host: &str, table_digest: u64, threads: u32) -> Identity {
    let provenance = Provenance { kernel: "plain".to_owned(), table: "toy".to_owned(), table_digest };
    let (name, host, build) = ("worker".to_owned(), host.to_owned(), "test".to_owned());
    Identity { instance: fastrand::u64(..), name, host, units_at_once: threads, threads, build, provenance }
}

/// A worker's side of the exchanges.
pub struct Player {
    pub instance: u64,
    /// What its next report will say.
    pub report: Report,
    /// How long each unit takes it.
    pub speed: Duration,
}

impl Player {
    pub fn join(ledger: &mut Ledger, host: &str, threads: u32) -> Self {
        Self::join_as(ledger, identity(host, GOOD_TABLE, threads), START).unwrap()
    }

    pub fn join_as(ledger: &mut Ledger, identity: Identity, now: Time) -> Result<Self, Refusal> {
        let player = Self { instance: identity.instance, report: Report::default(), speed: Duration::from_secs(1) };
        ledger.join(identity, now).map(|_| player)
    }

    pub fn units(&self) -> Vec<u32> {
        self.report.leased.iter().map(|leased| leased.unit.index).collect()
    }

    /// Solves the first `count` of its units, as `solve` says.
    pub fn solve_with(&mut self, count: usize, solve: impl Fn(&LeasedUnit) -> Outcome) -> &mut Self {
        let Report { leased, solved, progress, .. } = &mut self.report;
        for leased in leased.drain(..count.min(leased.len())) {
            solved.push(Solved { lease: leased.lease, outcome: solve(&leased), took: self.speed });
            *progress += 1;
        }
        self
    }

    /// Solves all of its units, each with this error.
    pub fn solve(&mut self, error: u64) -> &mut Self {
        self.solve_with(usize::MAX, |leased| outcome(leased.unit, error))
    }

    /// Fails all of its units.
    pub fn fail(&mut self, cause: Cause) -> &mut Self {
        let failure = |leased: LeasedUnit| Failed { unit: leased.unit, reason: "it went wrong".to_owned(), cause };
        self.report.failed.extend(self.report.leased.drain(..).map(failure));
        self
    }

    pub fn next_report(&mut self, wants_work: bool) -> Report {
        self.report.sequence += 1;
        // Unless a test says otherwise, the worker has checked its table just before each report.
        let checked_through = self.report.checked_through.or(Some(self.report.sequence));
        Report { wants_work, checked_through, ..self.report.clone() }
    }

    pub fn hear(&mut self, reply: &Reply) {
        self.report.solved.clear();
        self.report.failed.clear();
        self.report.leased.retain(|leased| !reply.withdrawn.contains(&leased.unit));
        if let Some(lease) = &reply.lease {
            self.report.leased.extend(lease.tasks.iter().map(|task| LeasedUnit {
                lease: lease.id,
                unit: task.unit,
                started: false,
            }));
        }
    }

    pub fn call(&mut self, ledger: &mut Ledger, wants_work: bool, now: Time) -> Result<Reply, Refusal> {
        ledger.exchange(self.instance, self.next_report(wants_work), now).inspect(|reply| self.hear(reply))
    }

    /// Reports, and asks for more.
    pub fn ask(&mut self, ledger: &mut Ledger, now: Time) -> &mut Self {
        self.call(ledger, true, now).unwrap();
        self
    }

    /// Reports, and asks for nothing.
    pub fn tell(&mut self, ledger: &mut Ledger, now: Time) -> Reply {
        self.call(ledger, false, now).unwrap()
    }

    /// Solves, correctly, all that it is given until it is given nothing.
    pub fn drain(&mut self, ledger: &mut Ledger, now: Time) {
        while !self.solve(0).ask(ledger, now).units().is_empty() {}
    }
}

#[track_caller]
pub fn assert_exact(ledger: &mut Ledger, plan: &Toy) {
    ledger.commit(START).unwrap();
    assert_eq!(ledger.table().unwrap().counts, plan.truth());
}

#[track_caller]
pub fn assert_problem(ledger: &Ledger, phrase: &str) {
    let problems = ledger.problems();
    assert!(problems.iter().any(|problem| problem.contains(phrase)), "{problems:#?}");
}
