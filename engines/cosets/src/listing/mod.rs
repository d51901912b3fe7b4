//! The positions at one depth: all of them, or a uniform sample.
//!
//! A sample counts every unit, draws ranks among all the positions, and then goes again through only those units that
//! hold one. So it costs at most two counts, and depends on the job and the seed alone.

mod draw;
mod picker;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, thread};

use fifteen_machine::{Error, Watch};
use fifteen_shared::{Column, Job, Plan, Unit, WidePosition};

pub use self::draw::{Census, Draw, UnitRanks};
pub use self::picker::{Lister, Picker};
use crate::CosetPlan;

/// The memory that each position of a sample takes, with its rank and its copies.
pub const SAMPLED_BYTES: u64 = 160;

/// A thread hands on this many positions at a time.
const BUNCH: usize = 1024;

pub struct Listing<'a> {
    plan: CosetPlan,
    lister: &'a dyn Lister,
    /// Is told of each unit that has been gone through.
    advance: &'a (dyn Fn() + Sync),
    watch: Watch,
}

impl<'a> Listing<'a> {
    /// The lister must have been prepared for this job's [plan of positions](CosetPlan::of_positions). The job's depth
    /// limit is the depth to list.
    pub fn new(job: &Job, lister: &'a dyn Lister, advance: &'a (dyn Fn() + Sync)) -> Self {
        Self { plan: CosetPlan::of_positions(job), lister, advance, watch: Watch::default() }
    }

    /// Gives every position to `take`, which returns whether to go on. Returns their number.
    pub fn all(&self, take: impl Fn(&[WidePosition]) -> bool + Sync) -> Result<u64, Error> {
        let listed = self.in_threads(&self.plan.order(0), |&unit| {
            let (mut bunch, mut count) = (Vec::new(), 0);
            let mut hand_on = |bunch: &mut Vec<WidePosition>| {
                if !bunch.is_empty() && !take(bunch) {
                    self.watch.cancel();
                }
                count += bunch.drain(..).len() as u64;
            };
            let mut gather = |position| {
                bunch.push(position);
                if bunch.len() == BUNCH {
                    hand_on(&mut bunch);
                }
            };
            self.lister.list(unit, &mut Picker::new(self.plan.job(), None, &mut gather), &self.watch)?;
            hand_on(&mut bunch);
            (self.advance)();
            Ok(count)
        })?;
        self.lister.check_table(&self.watch)?;
        Ok(listed.iter().sum())
    }

    pub fn census(&self) -> Result<Census, Error> {
        let (order, depth) = (self.plan.order(0), self.plan.job().depth().unwrap_or(0));
        let counts = self.in_threads(&order, |&index| {
            let outcome = self.lister.solve(&Unit { round: 0, index }.into(), &self.watch)?;
            (self.advance)();
            Ok(self.plan.counts(&[outcome.tallies]).at(depth, Column::Positions))
        })?;
        let mut by_index = vec![0; order.len()];
        order.into_iter().zip(counts).for_each(|(index, count)| by_index[index as usize] = count);
        Ok(Census(by_index))
    }

    /// The positions that have these ranks.
    pub fn pick(&self, ranks: &[UnitRanks]) -> Result<Vec<WidePosition>, Error> {
        let found = self.in_threads(ranks, |(unit, ranks)| {
            let mut found = Vec::with_capacity(ranks.len());
            let mut keep = |position| found.push(position);
            self.lister.list(*unit, &mut Picker::new(self.plan.job(), Some(ranks), &mut keep), &self.watch)?;
            if found.len() == ranks.len() {
                Ok(found)
            } else {
                Err(Error::failure("a unit lists fewer positions than it counts"))
            }
        })?;
        self.lister.check_table(&self.watch)?;
        Ok(found.concat())
    }

    /// The results are in the order of the items. Unlike rayon's, these threads each have one unit in hand at most,
    /// which is what the engine's memory is sized for.
    fn in_threads<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let next = AtomicUsize::new(0);
        let run = || {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < items.len());
            let done: Result<Vec<_>, Error> = taken.map(|index| Ok((index, work(&items[index])?))).collect();
            done.inspect_err(|_| next.store(items.len(), Relaxed))
        };
        let mut done = Vec::new();
        thread::scope(|scope| {
            let start = |_| thread::Builder::new().spawn_scoped(scope, run).map_err(Error::io("cannot start a thread"));
            for thread in (0..self.lister.units_at_once()).map(start).collect::<Vec<_>>() {
                done.extend(thread?.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?);
            }
            Ok::<_, Error>(())
        })?;
        done.sort_unstable_by_key(|&(index, _)| index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}
