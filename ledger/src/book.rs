//! What a ledger knows: its job, its workers and their results. Leases are no part of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use fifteen_shared::exchange::Solved;
use fifteen_shared::text::grouped;
use fifteen_shared::{Cell, DepthCounts, Job, Outcome, Plan, Tallies, Task, Unit};

use crate::clock::Time;
use crate::database::Contents;
use crate::evidence::Witness;
use crate::roster::{Roster, WorkerId};
use crate::round::{Entry, Round};
use crate::settings::{Settings, Shard};

/// Only a complete job shows a share of 1.
const NEARLY_DONE: f64 = 0.999_999;

/// The counts of a finished job or shard, added up from the ledger's rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Totals {
    pub job: Job,
    pub shard: Shard,
    pub counts: DepthCounts,
    /// The counts split by the blank's cell, where each unit has one such cell. A mirror image counts with its original.
    pub by_blank: BTreeMap<Cell, DepthCounts>,
    /// How long the units took their workers, over all runs, and on which hosts.
    pub took: Duration,
    pub hosts: BTreeSet<String>,
    pub units: u64,
    /// How many of the units were computed more than once, with equal results.
    pub recomputed: u64,
    /// What went wrong on the way and was put right.
    pub incidents: Vec<String>,
}

impl Totals {
    /// A sentence on the share of units that was recomputed.
    pub fn audit(&self) -> String {
        let percent = 100.0 * self.recomputed as f64 / self.units.max(1) as f64;
        format!("{} of {} units ({percent:.1}%) were recomputed", grouped(self.recomputed), grouped(self.units))
    }
}

pub struct Book {
    pub plan: Arc<dyn Plan>,
    pub settings: Settings,
    pub roster: Roster,
    /// Leases up to this one were granted before the count last went back a round, so their sources are in doubt.
    pub void_lease: u64,
    /// There is always at least one round, and all but the last are closed.
    rounds: Vec<Round>,
    /// This is worked out when the rounds change, since every exchange asks for it.
    is_past_the_end: bool,
}

impl Book {
    pub fn new(plan: Arc<dyn Plan>, settings: Settings) -> Self {
        let rounds = vec![Round::new(0, &*plan, &settings)];
        Self { plan, settings, roster: Roster::default(), void_lease: 0, rounds, is_past_the_end: false }
    }

    /// Rebuilds a book from stored rows, or says why they cannot be this job's.
    pub fn replay(plan: Arc<dyn Plan>, settings: Settings, contents: Contents) -> Result<Self, String> {
        let mut book = Self::new(plan, settings);
        book.void_lease = contents.header.void_lease;
        for worker in contents.workers {
            if worker.id != book.roster.next_id() {
                return Err(format!("worker {} is missing", book.roster.next_id().0));
            }
            book.roster.add(worker);
        }
        let mut rows = contents.results.into_iter().peekable();
        loop {
            while let Some(row) = rows.next_if(|row| row.solved.outcome.unit.round == book.current().number()) {
                let unit = row.solved.outcome.unit;
                if !book.roster.contains(row.worker) || book.entry(unit).is_none() {
                    return Err(format!("it has a stray result for {unit}"));
                }
                book.plan.check(&row.solved.outcome).map_err(|impossible| impossible.to_string())?;
                if book.roster[row.worker].set_aside.is_none() {
                    book.record(row.worker, row.solved, row.at);
                }
            }
            if book.current().number() == contents.header.round && rows.peek().is_none() {
                return Ok(book);
            }
            if book.current().number() >= contents.header.round || !book.current().is_solved() {
                return Err(format!("it goes on past round {}, which is not closed", book.current().number()));
            }
            book.open_round();
        }
    }

    pub fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    pub fn current(&self) -> &Round {
        &self.rounds[self.rounds.len() - 1]
    }

    /// Whether a result for a unit, computed under a lease, could still be counted.
    pub fn is_open_to(&self, unit: Unit, lease: u64) -> bool {
        unit.round == self.current().number() && lease > self.void_lease
    }

    pub fn entry(&self, unit: Unit) -> Option<&Entry> {
        let round = self.rounds.get(unit.round as usize)?;
        Some(&round.entries()[round.slot_of(unit)?])
    }

    pub fn accepted(&self, unit: Unit) -> Option<&Outcome> {
        self.entry(unit)?.evidence.accepted()
    }

    /// Changes a unit, if the book has it.
    pub fn update(&mut self, unit: Unit, change: impl FnOnce(&mut Entry)) {
        if let Some(round) = self.rounds.get_mut(unit.round as usize)
            && let Some(slot) = round.slot_of(unit)
        {
            round.update(slot, &self.roster, change);
        }
    }

    /// A unit, with all that a worker needs to solve it.
    pub fn task(&self, unit: Unit) -> Task {
        Task::new(&*self.plan, unit, |source| self.accepted(source))
    }

    pub fn record(&mut self, worker: WorkerId, Solved { lease, outcome, took }: Solved, at: Time) {
        let unit = outcome.unit;
        let author = &mut self.roster[worker];
        author.cosets += self.plan.cosets(unit);
        author.seconds += took.as_secs_f64();
        author.last_result = Some(at);
        self.update(unit, |entry| {
            entry.evidence.add(Witness { worker, lease, outcome });
            entry.failed_by.clear();
        });
    }

    /// The running sums of each round.
    pub fn tallies(&self) -> Vec<Tallies> {
        self.rounds.iter().map(|round| round.sums().tallies()).collect()
    }

    pub fn is_complete(&self) -> bool {
        self.is_past_the_end() || self.current().is_settled() && !self.plan.has_round_after(&self.tallies())
    }

    /// Whether the closed rounds are enough, as when a sweep is asked for less than the depth that it has reached.
    pub fn is_past_the_end(&self) -> bool {
        self.is_past_the_end
    }

    fn review_closed_rounds(&mut self) {
        let closed = self.rounds.len() - 1;
        self.is_past_the_end = closed > 0 && !self.plan.has_round_after(&self.tallies()[..closed]);
    }

    /// The share of the job that lies before a round, by the plan's forecast.
    pub fn share_before(&self, round: u32) -> f64 {
        match self.plan.round_costs() {
            [] => round.min(1).into(),
            costs => costs.iter().take(round as usize).fold(0.0, |sum, cost| sum + cost) / costs.iter().sum::<f64>(),
        }
    }

    /// The share of the job that is done, audits included.
    pub fn share_done(&self) -> f64 {
        let (round, sums) = (self.current().number(), self.current().sums());
        let (start, end) = (self.share_before(round), self.share_before(round + 1));
        let done = 1.0 - sums.work_left as f64 / sums.work_due.max(1) as f64;
        (start + done * (end - start)).clamp(0.0, NEARLY_DONE)
    }

    pub fn open_round(&mut self) {
        self.rounds.push(Round::new(self.rounds.len() as u32, &*self.plan, &self.settings));
        self.review_closed_rounds();
    }

    /// Drops a round and those after it, and opens it anew.
    pub fn restart_at(&mut self, round: u32) {
        self.rounds.truncate(round as usize);
        self.open_round();
    }

    /// Judges every result afresh. If a closed round loses one, it is opened again and the later rounds go.
    pub fn reconsider(&mut self) {
        self.rounds.iter_mut().for_each(|round| round.reconsider(&self.roster));
        if let Some(first_unsolved) = self.rounds.iter().position(|round| !round.is_solved()) {
            self.rounds.truncate(first_unsolved + 1);
        }
        self.review_closed_rounds();
    }

    pub fn tallies_by_blank(&self) -> BTreeMap<Cell, Tallies> {
        let mut sums: BTreeMap<Cell, Tallies> = BTreeMap::new();
        for outcome in self.current().entries().iter().filter_map(|entry| entry.evidence.accepted()) {
            self.plan
                .blank_of(outcome.unit)
                .into_iter()
                .for_each(|blank| sums.entry(blank).or_default().add(&outcome.tallies));
        }
        sums
    }

    pub fn count_by_blank(&self, tallies: BTreeMap<Cell, Tallies>) -> BTreeMap<Cell, DepthCounts> {
        tallies.into_iter().flat_map(|(blank, tallies)| self.plan.counts_by_blank(blank, tallies)).collect()
    }

    /// The counts added up afresh from the units.
    pub fn table(&self) -> Totals {
        let set_aside = self.roster.all().iter().filter_map(|worker| {
            Some(format!("{worker} was set aside, and none of its results are counted: {}", worker.set_aside.as_ref()?))
        });
        let workers = || self.roster.all().iter().filter(|worker| worker.last_result.is_some());
        Totals {
            by_blank: self.count_by_blank(self.tallies_by_blank()),
            took: Duration::try_from_secs_f64(workers().map(|worker| worker.seconds).sum()).unwrap_or_default(),
            hosts: workers().map(|worker| worker.identity.host.clone()).collect(),
            job: self.plan.job().clone(),
            shard: self.settings.shard,
            counts: self.plan.counts(&self.rounds.iter().map(Round::add_up).collect::<Vec<_>>()),
            units: self.rounds.iter().map(|round| round.sums().solved).sum(),
            recomputed: self.rounds.iter().map(|round| round.sums().recomputed).sum(),
            incidents: set_aside.chain(self.roster.table_conflicts()).collect(),
        }
    }

    /// What keeps the book from being complete, in a phrase.
    pub fn shortfall(&self) -> String {
        let round = self.current();
        let units = round.entries().len() as u64;
        let mut text = format!("{} of {} units are done", grouped(round.sums().settled), grouped(units));
        if round.number() > 0 {
            text += &format!(" in round {}", round.number());
        }
        match round.queues().disputed.len() {
            0 => text,
            disputed => format!("{text}, and {disputed} disputed"),
        }
    }
}
