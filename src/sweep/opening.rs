//! Opening a sweep's ledger together with its store.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use fifteen_ledger::{Archive, HeldRules, Inventory, Keep, Ledger, Owner, Settings, StoreThread, Time};
use fifteen_machine::{Error, host};
use fifteen_shared::store::{StoreReply, StoreRequest};
use fifteen_shared::{ByteSize, Job, Plan};
use fifteen_storage::{Place, StoreError, label};
use fifteen_sweep::{Compression, LevelStore, SweepPlan};
use tracing::info;

/// The ledger of a sweep that is given a folder and no state file.
const LEDGER_NAME: &str = "ledger.sqlite";

/// The level being read, its successor and the checkpoint.
const MOST_LEVELS_KEPT: u64 = 3;

/// What a store is for.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    /// Every file goes there. A count says how many units it has in flight, which a server cannot know.
    Levels { units_in_flight: Option<usize> },
    /// The workers hold the levels, and one is copied there this often. A missing worker is waited for that long.
    Copies { every: Duration, timeout: Option<Duration> },
}

/// How a sweep is to be run.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub settings: Settings,
    pub keep: Keep,
    pub compression: Compression,
}

impl Rules {
    pub fn for_holders(&self, plan: &SweepPlan, timeout: Option<Duration>) -> HeldRules {
        let peaks = plan.forecast().compressed(self.compression).peak_bytes_by_round();
        HeldRules { peaks, keep: self.keep, timeout, copies: None }
    }
}

/// The plan of a sweep with this store and this ledger: that which the ledger was started with, if it has been.
pub fn plan(job: &Job, store: Option<&Path>, state: Option<&Path>) -> Arc<SweepPlan> {
    let state: Option<PathBuf> = state.map(Path::to_owned).or_else(|| Some(store?.join(LEDGER_NAME)));
    // A ledger that cannot be read is refused as it is opened.
    SweepPlan::matching(job, state.and_then(|state| Archive::fingerprint_at(&state).ok()?)).into()
}

/// The store that a ledger lies in, if it is a store's own.
pub fn store_around(state: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(state).ok()?.parent()?.to_owned();
    (state.ends_with(LEDGER_NAME) && folder.join(label::NAME).exists()).then_some(folder)
}

/// Starts the thread that carries out a ledger's requests in a place, which it sees through `store`.
pub fn start_store_thread(place: Place, store: LevelStore) -> Result<StoreThread> {
    let execute = move |request: StoreRequest| {
        let fault = request.mark.and_then(|mark| label::write_mark(&place, mark).err());
        let reply = store.execute(request);
        StoreReply { fault: reply.fault.or(fault.map(|cause| format!("cannot mark the store: {cause}"))), ..reply }
    };
    StoreThread::start(execute).context("cannot start a thread")
}

/// Opens a sweep's ledger, with a folder or a bucket as its store. It also returns what the rules' compression comes to
/// with this store. A refusal changes no file, and leaves no new one.
pub fn open(
    place: &Place,
    state: Option<&Path>,
    plan: &Arc<SweepPlan>,
    (rules, purpose): (Rules, Purpose),
    now: Time,
) -> Result<(Ledger, Compression)> {
    let state = match (state, place) {
        (Some(state), _) => state.to_owned(),
        (None, Place::Folder(folder)) => folder.join(LEDGER_NAME),
        (None, Place::Bucket(_)) => return Err(StoreError::NoLedger(place.name().to_owned()).into()),
    };
    let (is_labelled, is_new) = (label::of(place, &**plan)?.is_some(), Archive::job_at(&state)?.is_none());
    if is_new && !is_labelled {
        must_compress(place, plan, rules.compression, 0, 0)?;
        place.create().map_err(StoreError::unusable(place.name()))?;
    }
    let mut ledger = Ledger::examine(&state, plan.clone(), rules.settings, &Owner::this_process(), now)?;
    let compression = take_on(place, plan, &mut ledger, (rules, purpose), now).inspect_err(|_| {
        // If the removal fails, the next start ignores the empty ledger.
        (is_new && !ledger.has_begun()).then(|| fs::remove_file(&state));
    })?;
    Ok((ledger, compression))
}

fn take_on(
    place: &Place,
    plan: &SweepPlan,
    ledger: &mut Ledger,
    (rules, purpose): (Rules, Purpose),
    now: Time,
) -> Result<Compression> {
    let (name, unusable) = (place.name(), StoreError::unusable(place.name()));
    let files = match place.blobs().list() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(&unusable)?,
    };
    let (found, mark) = (label::of(place, plan)?, label::mark(place)?);
    let own = found.filter(|label| label.run == ledger.run());
    // A label with no level and no mark is all that is left of a start that failed, so any ledger may replace it.
    let is_used = !files.is_empty() || mark.is_some();
    // Held levels may be given a store for their copies at any time.
    let has_begun = ledger.has_begun() && !(ledger.was_held() && matches!(purpose, Purpose::Copies { .. }));
    match found {
        Some(_) if own.is_none() && (has_begun || is_used) => Err(StoreError::OtherLedger(name.to_owned()))?,
        None if has_begun => Err(StoreError::NotTheLedgers(name.to_owned()))?,
        None if !files.is_empty() => Err(StoreError::NoLabel(name.to_owned()))?,
        _ => {}
    }
    let free = free_bytes(place)?;
    let inventory = Inventory { files, room: free.unwrap_or(u64::MAX), mark: own.and(mark) };
    let mut compression = rules.compression;
    match purpose {
        Purpose::Copies { every, timeout } => ledger
            .hold_levels(HeldRules { copies: Some((inventory, every)), ..rules.for_holders(plan, timeout) }, now)?,
        Purpose::Levels { units_in_flight } => {
            ledger.keep_store(inventory, rules.keep)?;
            if own.is_some() {
                ledger.lose_unsaved(label::unsaved(place)?);
            }
            let progress = ledger.progress(now);
            let (round, stored) = (progress.round, progress.sweep.map_or(0, |sweep| sweep.stored_bytes));
            if !progress.complete && must_compress(place, plan, rules.compression, round, stored)? {
                info!(
                    "the levels will be compressed with zstd, since the store has too little room for them as they are"
                );
                compression = Compression::Zstd;
            }
            if !progress.complete {
                let forecast = plan.forecast().compressed(compression);
                let forecast = units_in_flight.map_or(forecast.clone(), |units| forecast.with_units_in_flight(units));
                log_room(name, forecast.starting_at(round).peak_bytes, rules.keep, free);
            }
        }
    }
    ledger.claim()?;
    if own.is_none() {
        place.create().map_err(&unusable)?;
        label::write(place, plan, ledger.run(), found.is_some())?;
        label::write_mark(place, Default::default()).map_err(unusable)?;
    } else if own.is_some_and(|label| !label.is_current) && !ledger.is_complete() {
        label::write(place, plan, ledger.run(), true)?;
    }
    Ok(compression)
}

fn free_bytes(place: &Place) -> Result<Option<u64>, StoreError> {
    let Place::Folder(folder) = place else { return Ok(None) };
    host::free_disk(folder).map(Some).map_err(StoreError::unusable(folder))
}

fn log_room(store: &Path, needed: u64, keep: Keep, free: Option<u64>) {
    let most = ByteSize(MOST_LEVELS_KEPT * needed);
    let kept = (keep == Keep::Auto).then(|| format!(", and up to {most} while there is room to keep earlier levels"));
    let free = free.map(|free| format!("; {} is free", ByteSize(free))).unwrap_or_default();
    info!("the store {} will need about {}{}{free}", store.display(), ByteSize(needed), kept.unwrap_or_default());
}

/// Whether `auto` must compress the rounds from `round` on, for them to fit. A job that cannot fit at all is refused.
fn must_compress(
    place: &Place,
    plan: &SweepPlan,
    compression: Compression,
    round: u32,
    stored: u64,
) -> Result<bool, Error> {
    let room = ByteSize(free_bytes(place)?.map_or(u64::MAX, |free| free + stored));
    let needed = |compression| ByteSize(plan.forecast().compressed(compression).starting_at(round).peak_bytes);
    let least = if compression == Compression::Auto { Compression::Zstd } else { compression };
    if let Some(fitting) = [compression, least].into_iter().find(|&it| needed(it) <= room) {
        return Ok(fitting != compression);
    }
    let (board, deepest) = (plan.job().board(), plan.forecast().compressed(least).deepest_within(room.0));
    let (folder, fits_compressed) = (place.name().to_owned(), needed(Compression::Zstd) <= room);
    Err(StoreError::TooSmall { folder, board, needed: needed(least), room, deepest, fits_compressed }.into())
}
