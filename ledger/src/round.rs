//! One round's units, with the running sums and the queues that follow from their states.

use std::collections::BTreeSet;

use fifteen_shared::{Plan, Tallies, Unit};

use crate::evidence::{Evidence, Standing};
use crate::roster::{Roster, WorkerId};
use crate::{Settings, Time};

/// A unit's place in its round's order, within the shard.
pub type Place = usize;

#[derive(Debug)]
pub struct Entry {
    pub unit: Unit,
    pub work: u64,
    pub cosets: u64,
    pub audited: bool,
    pub evidence: Evidence,
    standing: Standing,
    /// How many workers hold it, or have had their word on it put aside to wait for a check.
    pub holders: u32,
    /// How many of those have given a result.
    pub awaited: u32,
    /// When the last of them should have finished it.
    pub due: Time,
    /// Who has failed at it, or been lost with it, each time since its last result.
    pub failed_by: Vec<WorkerId>,
}

impl Entry {
    pub fn standing(&self) -> Standing {
        self.standing
    }

    /// How many more times it is expected to be computed.
    fn computations_left(&self) -> u64 {
        let needed = match self.standing {
            Standing::Open => 1 + u32::from(self.audited),
            Standing::Unconfirmed | Standing::Disputed => 1,
            Standing::Settled => 0,
        };
        needed.saturating_sub(self.awaited).into()
    }
}

/// Running sums over a round, kept so that status never visits the units.
#[derive(Debug, Default)]
pub struct Sums {
    tallies: Vec<u64>,
    /// Units with an accepted result.
    pub solved: u64,
    pub recomputed: u64,
    pub settled: u64,
    /// This and `work_solved` show progress, so they include results that wait for a check.
    pub cosets_solved: u64,
    pub cosets: u64,
    pub work_solved: u64,
    pub work: u64,
    /// These two include audits.
    pub work_due: u64,
    pub work_left: u64,
}

impl Sums {
    pub fn tallies(&self) -> Tallies {
        self.tallies.clone().into()
    }

    fn include(&mut self, entry: &Entry, included: bool) {
        let change = |sum: &mut u64, by: u64| *sum = if included { sum.wrapping_add(by) } else { sum.wrapping_sub(by) };
        change(&mut self.cosets, entry.cosets);
        change(&mut self.work, entry.work);
        change(&mut self.work_due, entry.work * (1 + u64::from(entry.audited)));
        change(&mut self.work_left, entry.work * entry.computations_left());
        change(&mut self.settled, (entry.standing == Standing::Settled).into());
        if entry.awaited > 0 || entry.evidence.accepted().is_some() {
            change(&mut self.cosets_solved, entry.cosets);
            change(&mut self.work_solved, entry.work);
        }
        let Some(outcome) = entry.evidence.accepted() else { return };
        change(&mut self.solved, 1);
        change(&mut self.recomputed, (entry.evidence.witnesses().len() > 1).into());
        let values = outcome.tallies.values();
        self.tallies.resize(self.tallies.len().max(values.len()), 0);
        self.tallies.iter_mut().zip(values).for_each(|(sum, &value)| change(sum, value));
    }
}

/// The units that are not settled, by what they wait for.
#[derive(Debug, Default)]
pub struct Queues {
    /// With no result and no holder.
    pub open: BTreeSet<Place>,
    /// With no holder, and a result to confirm or a dispute to decide.
    pub second_opinions: BTreeSet<Place>,
    /// With a holder, the soonest due first.
    pub held: BTreeSet<(Time, Place)>,
    /// With no holder, after too many failures.
    pub abandoned: BTreeSet<Place>,
    /// These are in one of the other queues too.
    pub disputed: BTreeSet<Place>,
}

impl Queues {
    fn include(&mut self, place: Place, entry: &Entry, max_attempts: u32, included: bool) {
        fn set<T: Ord>(queue: &mut BTreeSet<T>, member: T, included: bool) {
            if included {
                queue.insert(member)
            } else {
                queue.remove(&member)
            };
        }
        match entry.standing {
            Standing::Settled => {}
            _ if entry.holders > 0 => set(&mut self.held, (entry.due, place), included),
            _ if entry.failed_by.len() >= max_attempts as usize => set(&mut self.abandoned, place, included),
            Standing::Open => set(&mut self.open, place, included),
            Standing::Unconfirmed | Standing::Disputed => set(&mut self.second_opinions, place, included),
        }
        if entry.standing == Standing::Disputed {
            set(&mut self.disputed, place, included);
        }
    }
}

#[derive(Debug)]
pub struct Round {
    number: u32,
    entries: Vec<Entry>,
    /// By unit index; `None` outside the shard.
    places: Vec<Option<u32>>,
    max_attempts: u32,
    sums: Sums,
    queues: Queues,
}

impl Round {
    pub fn new(number: u32, plan: &dyn Plan, settings: &Settings) -> Self {
        let mut round = Self {
            number,
            entries: Vec::new(),
            places: vec![None; plan.units(number) as usize],
            max_attempts: settings.max_attempts,
            sums: Sums::default(),
            queues: Queues::default(),
        };
        for (place, index) in settings.shard.select(plan.order(number)).enumerate() {
            let unit = Unit { round: number, index };
            round.places[index as usize] = Some(place as u32);
            round.entries.push(Entry {
                unit,
                work: plan.work(unit),
                cosets: plan.cosets(unit),
                audited: settings.audit.covers(place),
                evidence: Evidence::default(),
                standing: Standing::Open,
                holders: 0,
                due: Time::ZERO,
                awaited: 0,
                failed_by: Vec::new(),
            });
            round.include(place, true);
        }
        round
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn sums(&self) -> &Sums {
        &self.sums
    }

    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    pub fn place_of(&self, unit: Unit) -> Option<Place> {
        let place = self.places.get(unit.index as usize).filter(|_| unit.round == self.number)?;
        place.map(|place| place as Place)
    }

    pub fn is_settled(&self) -> bool {
        self.sums.settled == self.entries.len() as u64
    }

    pub fn is_solved(&self) -> bool {
        self.sums.solved == self.entries.len() as u64
    }

    /// The one way to change a unit, so that the sums and queues cannot drift from it.
    pub fn update(&mut self, place: Place, roster: &Roster, change: impl FnOnce(&mut Entry)) {
        self.include(place, false);
        let entry = &mut self.entries[place];
        change(entry);
        entry.standing = entry.evidence.standing(entry.audited, roster);
        self.include(place, true);
    }

    fn include(&mut self, place: Place, included: bool) {
        let entry = &self.entries[place];
        self.sums.include(entry, included);
        self.queues.include(place, entry, self.max_attempts, included);
    }

    /// Judges every result afresh, after a change in who is trusted.
    pub fn reconsider(&mut self, roster: &Roster) {
        for place in 0..self.entries.len() {
            if self.entries[place].standing != Standing::Open {
                self.update(place, roster, |entry| entry.evidence.strike_out(roster));
            }
        }
    }

    /// The tallies added up from the units, without the running sums.
    pub fn add_up(&self) -> Tallies {
        let mut sum = Tallies::default();
        self.entries.iter().filter_map(|entry| entry.evidence.accepted()).for_each(|outcome| sum.add(&outcome.tallies));
        sum
    }
}
