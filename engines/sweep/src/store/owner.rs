//! A store as the owner of its ledger sees it: taking it on, and doing the ledger's chores in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use fifteen_ledger::{Archive, Chores, Findings, Inventory, Keep, Ledger, Owner, Settings, Steward, Time};
use fifteen_machine::Error;
use fifteen_shared::{ByteSize, FileName, Job, Plan};
use tracing::info;

use super::label::Label;
use super::{Place, Store, StoreError, label};
use crate::packing::{Compression, Packing};
use crate::plan::{Shape, SweepPlan};
use crate::pool::PagePool;

/// The ledger of a sweep that is given a folder and no state file.
const LEDGER_NAME: &str = "ledger.sqlite";

/// The level being read, its successor and the checkpoint.
const MOST_LEVELS_KEPT: u64 = 3;

const TIGHTEST: Compression = Compression::Always(Packing::Zstd);

/// What a store is for.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    /// Every file goes there.
    Levels(Keep),
    /// The workers hold the levels, and one is copied there this often. A silent worker is waited for with `patience`.
    Copies { every: Duration, patience: Duration },
}

/// How a sweep with a store is to be run.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub settings: Settings,
    pub purpose: Purpose,
    pub compression: Compression,
    /// How many units a count has in flight; `None` for a server, whose workers may be of an earlier release.
    pub units_in_flight: Option<usize>,
}

/// A ledger that has taken its store on.
pub struct Opened {
    pub ledger: Ledger,
    /// What the rules' setting comes to, with this store.
    pub compression: Compression,
    place: Place,
    caretaker: Caretaker,
}

impl Opened {
    /// Has the chores done by one that sees the store through a worker's cache.
    pub fn with_caretaker(self, caretaker: Caretaker) -> Self {
        Self { caretaker, ..self }
    }

    pub fn start(self) -> Result<(Ledger, Steward), Error> {
        let Self { ledger, place, caretaker, .. } = self;
        let work = move |chores: Chores| {
            let fault = chores.mark.and_then(|mark| label::write_mark(&place, mark).err());
            let findings = caretaker.work(chores);
            Findings {
                fault: findings.fault.or(fault.map(|cause| format!("cannot mark the store: {cause}"))),
                ..findings
            }
        };
        Ok((ledger, Steward::start(work).map_err(Error::io("cannot start a thread"))?))
    }
}

/// Does a ledger's chores in a store.
pub struct Caretaker {
    store: Arc<dyn Store>,
    shape: Shape,
}

impl Caretaker {
    pub fn new(plan: &SweepPlan, store: Arc<dyn Store>) -> Self {
        Self { store, shape: plan.layout().shape() }
    }

    /// Does all but the mark, which a store in memory lacks.
    pub fn work(&self, chores: Chores) -> Findings {
        let mut fault = None;
        let mut note =
            |action: &str, cause: io::Error| _ = fault.get_or_insert(format!("cannot {action} the store: {cause}"));
        let removed = self.store.remove_all(&chores.remove).into_iter();
        let has_removed =
            removed.filter_map(|gone| gone.map_err(|cause| note("free files in", cause)).ok()).count() > 0;
        let sizes = self.store.sizes(&chores.expect.iter().map(|&(name, _)| name).collect::<Vec<_>>());
        let if_missing = |((name, bytes), size): (_, io::Result<_>)| {
            (size.map_err(|cause| note("look at a file in", cause)) != Ok(Some(bytes))).then_some(name)
        };
        let missing = chores.expect.into_iter().zip(sizes).filter_map(if_missing).collect();
        let damaged = chores.inspect.into_iter().filter_map(|name| Some((name, self.damage(&name)?))).collect();
        let listed = chores.list.then(|| self.store.list().map_err(|cause| note("list", cause)).ok());
        // If the room cannot be asked, a worker's own error will say more than a guess here could.
        let room = self.store.room().unwrap_or(u64::MAX);
        let (listed, unsaved) = (listed.flatten().unwrap_or_default(), self.store.unsaved_rounds());
        Findings { has_removed, missing, damaged, listed, room, unsaved, fault }
    }

    /// Reads a file back, and says in a sentence what is wrong with it, if anything is.
    pub fn damage(&self, name: &FileName) -> Option<String> {
        let file = self.store.read(name, &PagePool::new(&self.shape, u64::MAX));
        let Err(Error::Damaged { reason, .. }) = file.and_then(|file| file.check(&self.shape, name)) else {
            return None;
        };
        Some(format!("{} is damaged: {reason}", self.store.locate(name)))
    }

    /// A new ledger in memory, for a new store in memory.
    pub fn start(self, plan: Arc<SweepPlan>, settings: Settings, now: Time) -> Result<(Ledger, Steward), Error> {
        let mut ledger = Ledger::in_memory(plan, settings, now);
        let inventory = Inventory { room: self.work(Chores::default()).room, ..Inventory::default() };
        ledger.keep_store(inventory, Keep::NothingAndRestart).map_err(of_ledger)?;
        Ok((ledger, Steward::at_once(move |chores| self.work(chores))))
    }
}

fn of_ledger(error: fifteen_ledger::Error) -> Error {
    Error::Engine { is_bad_input: error.is_bad_input(), error: error.into() }
}

/// The plan of a sweep with this store and this ledger: that which the ledger was started with, if it has been.
pub fn plan(job: &Job, store: Option<&Path>, state: Option<&Path>) -> Arc<SweepPlan> {
    let state: Option<PathBuf> = state.map(Path::to_owned).or_else(|| Some(store?.join(LEDGER_NAME)));
    // A ledger that cannot be read is refused as it is opened.
    SweepPlan::matching(job, state.and_then(|state| Archive::fingerprint_at(&state).ok()?)).into()
}

/// The store that a ledger lies in, if it is a store's own.
pub fn store_around(state: &Path) -> Option<std::path::PathBuf> {
    let folder = std::path::absolute(state).ok()?.parent()?.to_owned();
    (state.ends_with(LEDGER_NAME) && folder.join(label::NAME).exists()).then_some(folder)
}

/// Opens a sweep's ledger, with a folder or a bucket as its store. A refusal changes no file, and leaves no new one.
pub fn open(
    store: &Path,
    state: Option<&Path>,
    plan: Arc<SweepPlan>,
    rules: Rules,
    now: Time,
) -> Result<Opened, Error> {
    open_at(Place::at(store)?, state, plan, rules, now)
}

pub(super) fn open_at(
    place: Place,
    state: Option<&Path>,
    plan: Arc<SweepPlan>,
    rules: Rules,
    now: Time,
) -> Result<Opened, Error> {
    let state = match (state, &place) {
        (Some(state), _) => state.to_owned(),
        (None, Place::Folder(folder)) => folder.join(LEDGER_NAME),
        (None, Place::Bucket(_)) => return Err(StoreError::NoLedger(place.name().to_owned()).into()),
    };
    let is_labelled = label::of(&place, &plan)?.is_some();
    let is_new = Archive::job_at(&state).map_err(of_ledger)?.is_none();
    if is_new && !is_labelled {
        check_room(&place, &plan, rules.compression, 0, 0)?;
        place.create().map_err(StoreError::unusable(place.name()))?;
    }
    let store = place.store(&plan);
    let ledger =
        Ledger::examine(&state, plan.clone(), rules.settings, &Owner::this_process(), now).map_err(of_ledger)?;
    let (ledger, compression) = take_on(&place, &*store, &plan, ledger, rules, now).inspect_err(|_| {
        // One that stays is empty, and the next start takes it for none.
        is_new.then(|| fs::remove_file(&state));
    })?;
    Ok(Opened { ledger, compression, place, caretaker: Caretaker::new(&plan, store) })
}

fn take_on(
    place: &Place,
    store: &dyn Store,
    plan: &SweepPlan,
    mut ledger: Ledger,
    Rules { purpose, compression, units_in_flight, .. }: Rules,
    now: Time,
) -> Result<(Ledger, Compression), Error> {
    let (name, unusable) = (place.name(), StoreError::unusable(place.name()));
    let files = match store.list() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(&unusable)?,
    };
    let (found, mark) = (label::of(place, plan)?, label::mark(place)?);
    let run = found.map(|label| label.run);
    let is_own = run == Some(ledger.run());
    // A label with no level and no mark is all that is left of a start that failed, and is anybody's.
    let (has_begun, is_used) = (ledger.has_begun(), !files.is_empty() || mark.is_some());
    // Held levels may be given a store for their copies at any time.
    let has_begun = has_begun && !(ledger.was_held() && matches!(purpose, Purpose::Copies { .. }));
    match run {
        Some(_) if !is_own && (has_begun || is_used) => return Err(StoreError::OtherLedger(name.to_owned()).into()),
        None if has_begun => return Err(StoreError::NotTheLedgers(name.to_owned()).into()),
        None if !files.is_empty() => return Err(StoreError::NoLabel(name.to_owned()).into()),
        _ => {}
    }
    let free = place.free_bytes().map_err(&unusable)?;
    let inventory = Inventory { files, room: free.unwrap_or(u64::MAX), mark: mark.filter(|_| is_own) };
    let (kept, keep) = match purpose {
        Purpose::Levels(keep) => (ledger.keep_store(inventory, keep), keep),
        Purpose::Copies { every, patience } => {
            let peaks = plan.forecast().packed(compression).peak_bytes_by_round();
            (ledger.hold_levels(peaks, patience, Some((inventory, every)), now), Keep::Nothing)
        }
    };
    kept.map_err(of_ledger)?;
    if is_own && !ledger.workers_hold_levels() {
        ledger.lose_unsaved(label::unsaved(place)?);
    }
    // A store is labelled for packing, which shuts out the first release, only where that may come to pay.
    let may_be_slow = units_in_flight.is_some() || place.is_remote() || ledger.workers_hold_levels();
    let mut chosen = if compression == Compression::Auto && !may_be_slow { Compression::None } else { compression };
    chosen = chosen.for_plan(plan);
    let progress = ledger.progress(now);
    if !progress.complete && !ledger.workers_hold_levels() {
        let stored = progress.sweep.map_or(0, |sweep| sweep.stored_bytes);
        if check_room(place, plan, compression, progress.round, stored)? {
            info!("the levels will be packed with zstd, since the store has too little room for them as they are");
            chosen = TIGHTEST;
        }
        let forecast = plan.forecast().packed(chosen);
        let forecast = units_in_flight.map_or(forecast.clone(), |units| forecast.with_units_in_flight(units));
        let needed = ByteSize(forecast.starting_at(progress.round).peak_bytes);
        let most = ByteSize(MOST_LEVELS_KEPT * needed.0);
        let kept =
            (keep == Keep::Auto).then(|| format!(", and up to {most} while there is room to keep earlier levels"));
        let free = free.map(|free| format!("; {} is free", ByteSize(free))).unwrap_or_default();
        info!("the store {} will need about {needed}{}{free}", name.display(), kept.unwrap_or_default());
    }
    let ledger = ledger.claim().map_err(of_ledger)?;
    let packs = chosen != Compression::None && !progress.complete;
    let label = Label { run: ledger.run(), packs: chosen != Compression::None };
    if !is_own {
        let labelled = place.create().and_then(|()| label::write(place, plan, label, run.is_some()));
        labelled.and_then(|()| label::write_mark(place, Default::default())).map_err(unusable)?;
    } else if packs && found != Some(label) {
        label::write(place, plan, label, true).map_err(unusable)?;
    } else if found != Some(label) {
        // A finished store is left as it is, so a level that is built again is not packed.
        chosen = Compression::None;
    }
    Ok((ledger, chosen))
}

/// Whether `auto` must pack the rounds from `round` on, for them to fit; or a refusal.
fn check_room(
    place: &Place,
    plan: &SweepPlan,
    compression: Compression,
    round: u32,
    stored: u64,
) -> Result<bool, StoreError> {
    let free = place.free_bytes().map_err(StoreError::unusable(place.name()))?;
    let room = ByteSize(free.map_or(u64::MAX, |free| free + stored));
    let needed = |compression| ByteSize(plan.forecast().packed(compression).starting_at(round).peak_bytes);
    let least = if compression == Compression::Auto { TIGHTEST } else { compression };
    if let Some(fitting) = [compression, least].into_iter().find(|&it| needed(it) <= room) {
        return Ok(fitting != compression);
    }
    let (board, deepest) = (plan.job().board(), plan.forecast().packed(least).deepest_within(room.0));
    let (folder, fits_packed) = (place.name().to_owned(), needed(TIGHTEST) <= room);
    Err(StoreError::TooSmall { folder, board, needed: needed(least), room, deepest, fits_packed })
}
