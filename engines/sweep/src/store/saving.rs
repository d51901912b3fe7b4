//! Which levels go to the store. One that fits in memory goes only now and then, for a count to resume from.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fifteen_machine::Error;

use crate::plan::SweepPlan;

/// Left to itself, a count runs this many times as long as it would take to save a level, and then saves one.
const WORK_PER_SAVE: f64 = 12.0;

/// What saving takes on a usual disk, for a byte and for a file.
const USUAL_BYTE_SECONDS: f64 = 1e-9;
const USUAL_FILE_SECONDS: f64 = 300e-6;

/// A quicker save says more of the round's other costs than of the store.
const LEAST_TELLING_SECONDS: f64 = 0.5;

/// How often a level that fits in memory is saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saving {
    Every(Duration),
    /// As often as costs little.
    Cheaply,
}

impl Saving {
    pub const ALWAYS: Self = Self::Every(Duration::ZERO);
}

/// Records which rounds are in memory alone, so that the next start does not take their missing files for damage.
pub type UnsavedNote = Box<dyn Fn(&[u32]) -> Result<(), Error> + Send>;

/// What the forecast says of a round.
#[derive(Debug, Clone, Copy)]
struct RoundForecast {
    fits: bool,
    usual_seconds: f64,
}

pub struct Saver {
    note: UnsavedNote,
    saving: Saving,
    forecasts: Vec<RoundForecast>,
    /// Whether each round is saved. That is settled a round ahead, for the ledger to keep the level before it.
    is_saved: BTreeMap<u32, bool>,
    /// The open round, and when it began.
    open: Option<(u32, Instant)>,
    last_save: Instant,
    /// How many times as long as usual the last saved round took.
    slowness: f64,
    noted: Option<Vec<u32>>,
}

impl Saver {
    /// `memory` is what the levels may take.
    pub fn new(plan: &SweepPlan, note: UnsavedNote, saving: Saving, memory: u64) -> Self {
        let forecast = plan.forecast();
        let forecasts = forecast.memory_by_round(plan).zip(&forecast.levels).map(|(needed, level)| RoundForecast {
            fits: needed <= memory,
            usual_seconds: level.files * (level.file_bytes * USUAL_BYTE_SECONDS + level.written * USUAL_FILE_SECONDS),
        });
        let (forecasts, last_save) = (forecasts.collect(), Instant::now());
        Self { note, saving, forecasts, is_saved: BTreeMap::new(), open: None, last_save, slowness: 1.0, noted: None }
    }

    fn forecast_of(&self, round: u32) -> RoundForecast {
        self.forecasts[(round as usize).min(self.forecasts.len() - 1)]
    }

    /// Says whether a round is saved, as one of its units begins.
    pub fn begin(&mut self, round: u32) -> Result<bool, Error> {
        let now = Instant::now();
        match self.open {
            Some((open, _)) if open == round => return self.update_note().map(|()| self.is_saved[&round]),
            Some((open, began)) if open + 1 == round && self.is_saved[&open] => {
                let usual = self.forecast_of(open).usual_seconds.max(LEAST_TELLING_SECONDS);
                (self.last_save, self.slowness) = (now, ((now - began).as_secs_f64() / usual).max(1.0));
            }
            Some((open, _)) if open + 1 == round => {}
            // The level before may be half freed, and then only this one can be gone back to.
            _ => {
                self.is_saved.retain(|&earlier, _| earlier < round);
                self.is_saved.insert(round, true);
            }
        }
        let (is_saved, next) = (self.is_saved[&round], self.forecast_of(round + 1));
        let since = if is_saved { Duration::ZERO } else { now - self.last_save };
        let is_due = match self.saving {
            Saving::Every(interval) => since >= interval,
            Saving::Cheaply => since.as_secs_f64() >= WORK_PER_SAVE * self.slowness * next.usual_seconds,
        };
        self.open = Some((round, now));
        self.is_saved.insert(round + 1, is_due || !next.fits);
        self.update_note().map(|()| is_saved)
    }

    pub fn unsaved_rounds(&self) -> Vec<u32> {
        self.is_saved.iter().filter(|&(_, &is_saved)| !is_saved).map(|(&round, _)| round).collect()
    }

    /// Notes that every file is in the store.
    pub fn end(&mut self) -> Result<(), Error> {
        (self.is_saved, self.open) = (BTreeMap::new(), None);
        self.update_note()
    }

    fn update_note(&mut self) -> Result<(), Error> {
        let rounds = self.unsaved_rounds();
        if self.noted.as_ref() != Some(&rounds) {
            (self.note)(&rounds)?;
            self.noted = Some(rounds);
        }
        Ok(())
    }
}
