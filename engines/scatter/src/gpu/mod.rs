//! Scatter on an NVIDIA card.
//!
//! The CPU builds the table and lists the words, as ever, and the card keeps a copy of both. A unit is packed into
//! parcels of batches, the feeder gathers parcels into launches, and each thread block of `kernel/scatter.cu` solves
//! one batch. `docs/gpu.md` has the reasons.

mod card;
mod driver;
#[cfg(all(test, unix))]
mod emulator;
mod feeder;
mod parcel;
mod records;
mod replica;
mod sizing;
#[cfg(all(test, unix))]
mod tests;
mod visits;
mod window;

use std::collections::VecDeque;
use std::sync::Arc;

use fifteen_cosets::CosetPlan;
use fifteen_machine::{Error, Resources, UnitSolver, Watch};
use fifteen_shared::exchange::MAX_NAME_BYTES;
use fifteen_shared::{ByteSize, DepthCounts, Job, Outcome, Provenance, Task};
use tracing::info;

use self::card::Card;
use self::driver::Driver;
use self::feeder::Feeder;
use self::parcel::{Packer, Parcel};
use self::records::Launch;
use self::replica::Replica;
use self::visits::Visits;
use self::window::Windows;
use super::Scatter;
use super::group::Sums;

/// Enough of the 4x4 board's usual units to fill every stream's launch on the largest cards.
const UNITS_AT_ONCE: usize = 128;

/// A large unit goes to the card in parcels of about this many blocks, a few at a time.
const PARCEL_BLOCKS: usize = 256;
const PARCELS_AT_ONCE: usize = 8;

/// Opens the card with this number, and only then loads or builds the table that suits it.
pub fn prepare(job: &Job, resources: &Resources, number: usize) -> Result<Box<dyn UnitSolver>, Error> {
    let card = Driver::open(number)?;
    let facts = card.facts().clone();
    let gpu = Gpu::new(sizing::scatter_for(job, resources, &facts)?, Box::new(card))?;
    let passes = gpu.packer.windows.passes();
    info!(
        "solving on card {number}, {}: {} processors, {} free, {passes} pass{} over each batch",
        facts.name,
        facts.processors,
        ByteSize(facts.free_bytes),
        if passes == 1 { "" } else { "es" }
    );
    Ok(Box::new(gpu))
}

pub fn self_test(job: &Job, resources: &Resources, number: usize) -> Result<(), Error> {
    let card = Driver::open(number)?;
    super::self_test(job, resources, |scatter| Ok(Box::new(Gpu::new(scatter, Box::new(card))?)))
}

struct Gpu {
    packer: Packer,
    feeder: Feeder,
    kernel: String,
    card: Arc<dyn Card>,
    replicas: [Replica; 3],
}

impl Gpu {
    fn new(scatter: Scatter, mut card: Box<dyn Card>) -> Result<Self, Error> {
        let visits = Visits::new(&scatter);
        let windows = Windows::new(&scatter.roles, card.facts().bitmap_room);
        let replicas = [
            Replica::store(&mut *card, scatter.table.content(), Some(scatter.table.digest()))?,
            Replica::store(&mut *card, bytemuck::cast_slice(&visits.visits), None)?,
            Replica::store(&mut *card, bytemuck::cast_slice(&visits.stages), None)?,
        ];
        let launch = Launch {
            table: replicas[0].address,
            visits: replicas[1].address,
            stages: replicas[2].address,
            bitmap_bytes: windows.bitmap_bytes,
            passes: windows.passes(),
            ..Launch::default()
        };
        let mut kernel = format!("cuda ({})", card.facts().name);
        kernel.truncate(kernel.floor_char_boundary(MAX_NAME_BYTES));
        let card: Arc<dyn Card> = card.into();
        let feeder = Feeder::start(card.clone(), launch, visits.depths())?;
        let packer = Packer { scatter, windows, stages_of_blank: visits.stages_of_blank };
        Ok(Self { packer, feeder, kernel, card, replicas })
    }
}

impl UnitSolver for Gpu {
    fn provenance(&self) -> Provenance {
        Provenance { kernel: self.kernel.clone(), ..self.packer.scatter.provenance() }
    }

    fn units_at_once(&self) -> usize {
        UNITS_AT_ONCE
    }

    fn solve(&self, task: &Task, watch: &Watch) -> Result<Outcome, Error> {
        let (mut sums, mut parcel, mut tickets) = (Sums::default(), Parcel::default(), VecDeque::new());
        let mut groups = self.packer.scatter.groups(task.unit.index).into_iter().peekable();
        while let Some(group) = groups.next() {
            watch.advance()?;
            self.packer.pack(&group, &mut parcel);
            let is_last = groups.peek().is_none();
            if parcel.batches.len() >= if is_last { 1 } else { PARCEL_BLOCKS } {
                tickets.push_back(self.feeder.submit(std::mem::take(&mut parcel)));
            }
            let due = if is_last { tickets.len() } else { tickets.len().saturating_sub(PARCELS_AT_ONCE) };
            for ticket in tickets.drain(..due) {
                for (depth, pair) in (0..).zip(self.feeder.wait(ticket, watch)?.chunks(2)) {
                    sums.add(depth, pair[0], pair[1]);
                }
            }
        }
        Ok(CosetPlan::outcome(task.unit, &DepthCounts::from_pairs(sums.0)))
    }

    /// The card's bytes count twice: they are fetched, and then hashed.
    fn table_bytes(&self) -> u64 {
        self.packer.scatter.table_bytes() + 2 * self.replicas.iter().map(|replica| replica.bytes as u64).sum::<u64>()
    }

    /// The host's table counts too, since it decides which batches are left out as empty.
    fn check_table(&self, watch: &Watch) -> Result<(), Error> {
        for replica in &self.replicas {
            if !replica.is_unchanged(&*self.card, watch)? {
                return Err(Error::TableChanged {
                    name: format!("{} (on the card)", self.packer.scatter.table.name()),
                });
            }
        }
        self.packer.scatter.check_table(watch)
    }
}
