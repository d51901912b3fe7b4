//! A sweep's folder, as the owner of its ledger takes it on.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fifteen_ledger::{Archive, Clock, Keep, Ledger, Owner, Settings};
use fifteen_machine::host;
use fifteen_shared::{ByteSize, Plan};
use fifteen_sweep::{DiskStore, Folder, Forecast, SweepPlan, label};
use tracing::info;

use crate::exit::bad_input;

/// The ledger of a count that is given a store and no state file.
const LEDGER_NAME: &str = "ledger.sqlite";

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Sweep")]
pub struct StoreArgs {
    /// auto keeps an earlier level while the store's disk has room, to go back to after damage; none keeps none
    #[arg(long, value_name = "auto|none", default_value = "auto")]
    keep: Keep,
}

impl StoreArgs {
    /// Opens a sweep's ledger, with a folder as its store. What is refused leaves no new file.
    pub fn open(
        &self,
        folder: Option<&Path>,
        state: Option<&Path>,
        plan: Arc<SweepPlan>,
        settings: Settings,
        clock: Clock,
    ) -> Result<Ledger> {
        let (Some(folder), sweep) = (folder, &*plan) else {
            return Err(bad_input("a sweep with a state file keeps its levels on disk too: add --store DIR"));
        };
        let state = state.map_or_else(|| folder.join(LEDGER_NAME), Path::to_owned);
        let is_labelled = label::check(folder, sweep, None)?;
        let is_new = Archive::job_at(&state)?.is_none();
        if is_new && !is_labelled {
            check_room(folder, sweep, 0, 0)?;
            fs::create_dir_all(folder).map_err(|cause| {
                bad_input(format!(
                    "cannot make the store {} ({cause}): give a folder that you can write to",
                    folder.display()
                ))
            })?;
        }
        let mut ledger = Ledger::open(&state, plan.clone(), settings, &Owner::this_process(), clock.now())?;
        if let Err(refusal) = self.attach(folder, sweep, &mut ledger, clock) {
            drop(ledger);
            is_new.then(|| fs::remove_file(&state)).transpose()?;
            return Err(refusal);
        }
        Ok(ledger)
    }

    fn attach(&self, folder: &Path, plan: &SweepPlan, ledger: &mut Ledger, clock: Clock) -> Result<()> {
        let progress = ledger.progress(clock.now());
        if (progress.round > 0 || progress.units_solved > 0) && !label::check(folder, plan, None)? {
            let folder = folder.display();
            return Err(bad_input(format!(
                "{folder} is not this ledger's store: give the --store that it started with"
            )));
        }
        label::claim(folder, plan, ledger.run())?;
        let store = Arc::new(DiskStore::new(plan, Arc::new(Folder::at(folder))));
        ledger.keep_store(store, self.keep).with_context(|| format!("cannot list {}", folder.display()))?;
        let progress = ledger.progress(clock.now());
        if !progress.complete {
            let stored = progress.sweep.map_or(0, |sweep| sweep.stored_bytes);
            let (needed, free) = check_room(folder, plan, progress.round, stored)?;
            info!("the store {} will hold about {needed} at its fullest; {free} is free", folder.display());
        }
        Ok(())
    }
}

/// The room that the rounds from `round` on need, and the room that is free; or a refusal.
fn check_room(folder: &Path, plan: &SweepPlan, round: u32, stored: u64) -> Result<(ByteSize, ByteSize)> {
    let free =
        host::free_disk(folder).map_err(|cause| bad_input(format!("cannot use {}: {cause}", folder.display())))?;
    let needed = Forecast::new(plan, round).peak_bytes;
    if needed <= free + stored {
        return Ok((ByteSize(needed), ByteSize(free)));
    }
    let shallower = Forecast::new(plan, 0).deepest_within(free + stored).map(|depth| format!(", or --depth {depth}"));
    Err(bad_input(format!(
        "the {} sweep needs about {} of disk, and {} has room for {}: give --store on a larger disk{}",
        plan.job().board(),
        ByteSize(needed),
        folder.display(),
        ByteSize(free + stored),
        shallower.unwrap_or_default(),
    )))
}

/// Says what this run stored and moved.
pub fn log_traffic(plan: &SweepPlan, ledger: &Ledger, clock: Clock, on_disk: bool) {
    let Some(sweep) = ledger.progress(clock.now()).sweep else { return };
    let levels = sweep.peak_bytes as f64 / plan.level_bytes() as f64;
    let peak = format!("{} at most ({levels:.2} dense levels)", ByteSize(sweep.peak_bytes));
    if on_disk {
        let times = sweep.read_bytes as f64 / sweep.written_bytes.max(1) as f64;
        let (written, read) = (ByteSize(sweep.written_bytes), ByteSize(sweep.read_bytes));
        info!("the store held {peak}; this run wrote {written}, and read {read} ({times:.2} times as much)");
    } else {
        info!("the levels took {peak}");
    }
}
