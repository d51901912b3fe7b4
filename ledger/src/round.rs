//! One round's units, with the running sums and the queues that follow from their states.

use std::collections::BTreeSet;

use fifteen_shared::{Plan, Tallies, Unit};

use crate::clock::Time;
use crate::evidence::{Evidence, Standing};
use crate::roster::{Roster, WorkerId};
use crate::settings::Settings;

/// Where a unit comes in its round's order, within the shard.
pub type Slot = usize;

#[derive(Debug)]
pub struct Entry {
    pub unit: Unit,
    pub work: u64,
    pub cosets: u64,
    pub audited: bool,
    pub evidence: Evidence,
    standing: Standing,
    /// How many workers have the unit on lease, or have a result or a failure for it that waits for a check.
    pub lessees: u32,
    /// How many of those have given a result.
    pub pending_results: u32,
    /// When the last of them should have finished it.
    pub due: Time,
    /// The workers that have failed at the unit or been lost with it since its last result, once for each time.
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
        needed.saturating_sub(self.pending_results).into()
    }
}

/// Running sums over a round, kept so that status never visits the units.
#[derive(Debug, Default)]
pub struct Sums {
    tallies: Vec<u64>,
    /// Units with an accepted result.
    pub solved: u64,
    /// Units whose only results wait for a check.
    pub unsaved: u64,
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
        change(&mut self.unsaved, (entry.pending_results > 0 && entry.standing == Standing::Open).into());
        if entry.pending_results > 0 || entry.evidence.accepted().is_some() {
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
    /// These units have no result and no lessee.
    pub open: BTreeSet<Slot>,
    /// These have no lessee, and a result to confirm or a dispute to decide.
    pub second_opinions: BTreeSet<Slot>,
    /// These have a lessee. The one that is due soonest comes first.
    pub leased: BTreeSet<(Time, Slot)>,
    /// These have no lessee, and have failed too often.
    pub abandoned: BTreeSet<Slot>,
    /// These are in one of the other queues too.
    pub disputed: BTreeSet<Slot>,
}

impl Queues {
    fn include(&mut self, slot: Slot, entry: &Entry, max_attempts: u32, included: bool) {
        fn set<T: Ord>(queue: &mut BTreeSet<T>, member: T, included: bool) {
            if included {
                queue.insert(member)
            } else {
                queue.remove(&member)
            };
        }
        match entry.standing {
            Standing::Settled => {}
            _ if entry.lessees > 0 => set(&mut self.leased, (entry.due, slot), included),
            _ if entry.failed_by.len() >= max_attempts as usize => set(&mut self.abandoned, slot, included),
            Standing::Open => set(&mut self.open, slot, included),
            Standing::Unconfirmed | Standing::Disputed => set(&mut self.second_opinions, slot, included),
        }
        if entry.standing == Standing::Disputed {
            set(&mut self.disputed, slot, included);
        }
    }
}

#[derive(Debug)]
pub struct Round {
    number: u32,
    entries: Vec<Entry>,
    /// The slot of each unit, by its index. It is `None` for a unit outside the shard.
    slots: Vec<Option<u32>>,
    max_attempts: u32,
    sums: Sums,
    queues: Queues,
}

impl Round {
    pub fn new(number: u32, plan: &dyn Plan, settings: &Settings) -> Self {
        let mut round = Self {
            number,
            entries: Vec::new(),
            slots: vec![None; plan.units(number) as usize],
            max_attempts: settings.max_attempts,
            sums: Sums::default(),
            queues: Queues::default(),
        };
        for (slot, index) in settings.shard.select(plan.order(number)).enumerate() {
            let unit = Unit { round: number, index };
            round.slots[index as usize] = Some(slot as u32);
            round.entries.push(Entry {
                unit,
                work: plan.work(unit),
                cosets: plan.cosets(unit),
                audited: settings.audit.covers(number as usize * round.slots.len() + slot),
                evidence: Evidence::default(),
                standing: Standing::Open,
                lessees: 0,
                due: Time::ZERO,
                pending_results: 0,
                failed_by: Vec::new(),
            });
            round.include(slot, true);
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

    pub fn slot_of(&self, unit: Unit) -> Option<Slot> {
        let slot = self.slots.get(unit.index as usize).filter(|_| unit.round == self.number)?;
        slot.map(|slot| slot as Slot)
    }

    pub fn is_settled(&self) -> bool {
        self.sums.settled == self.entries.len() as u64
    }

    pub fn is_solved(&self) -> bool {
        self.sums.solved == self.entries.len() as u64
    }

    /// The one way to change a unit, so that the sums and queues cannot drift from it.
    pub fn update(&mut self, slot: Slot, roster: &Roster, change: impl FnOnce(&mut Entry)) {
        self.include(slot, false);
        let entry = &mut self.entries[slot];
        change(entry);
        entry.standing = entry.evidence.standing(entry.audited, roster);
        self.include(slot, true);
    }

    fn include(&mut self, slot: Slot, included: bool) {
        let entry = &self.entries[slot];
        self.sums.include(entry, included);
        self.queues.include(slot, entry, self.max_attempts, included);
    }

    /// Judges every result afresh, after a change in who is trusted.
    pub fn reconsider(&mut self, roster: &Roster) {
        for slot in 0..self.entries.len() {
            if self.entries[slot].standing != Standing::Open {
                self.update(slot, roster, |entry| entry.evidence.strike_out(roster));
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
