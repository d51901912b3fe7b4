//! A sweep on this machine.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use fifteen_ledger::{Archive, Clock, Inventory, Keep, Ledger, Owner, Progress, Shell, StoreThread};
use fifteen_machine::{Blobs, Error, Resources, UnitSolver};
use fifteen_shared::store::StoreRequest;
use fifteen_shared::text::{duration, grouped};
use fifteen_shared::{ByteSize, Job};
use fifteen_storage::{Folder, Place, label};
use fifteen_sweep::{Effort, SweepEstimate, SweepPlan, Sweeper};
use tracing::{info, warn};

use super::antipodes::Reading;
use super::extras::ExtraArgs;
use super::opening::{self, Purpose, Rules};
use super::settings::SavingArgs;
use crate::args::Kept;
use crate::exit::bad_input;
use crate::local::{self, Runner};
use crate::output::{Printout, ReportArgs, status};
use crate::unfinished::Unfinished;

/// A sweep that writes less than this is over before it is worth measuring the machine.
const WORTH_TIMING: u64 = 4 << 30;

pub struct Count<'a> {
    pub job: &'a Job,
    /// Their store is that of `place`.
    pub resources: &'a Resources,
    pub place: Option<&'a Place>,
    pub state: Option<&'a Path>,
    pub rules: Rules,
    pub kept: &'a Kept,
    pub saving: &'a SavingArgs,
    pub extras: &'a ExtraArgs,
    pub report: &'a ReportArgs,
}

impl Count<'_> {
    /// Runs the sweep, and prints its table.
    pub fn run(&self) -> Result<()> {
        let plan = opening::plan(self.job, self.place.map(Place::name), self.state);
        match (self.place, self.state) {
            (Some(place), _) => self.run_in_store(plan, place),
            (None, Some(state)) => self.reprint(plan, state),
            (None, None) => self.run_in_memory(plan),
        }
    }

    /// Prints the table of a finished ledger from its file alone, and says whether that file had all that was asked for.
    /// The file is only read, so its server may still be running.
    pub fn print_finished(&self, state: &Path, has_store: bool) -> Result<bool> {
        let is_this_job = Archive::job_at(state)?.as_ref() == Some(self.job);
        let archive = is_this_job.then(|| Archive::read(state, crate::engines::plan)).transpose()?;
        let Some(archive) = archive.filter(Archive::is_complete) else { return Ok(false) };
        let (extras, shells) = (self.extras.as_typed(self.kept), archive.antipodes()?);
        if has_store && !extras.has_enough(&shells) {
            return Ok(false);
        }
        extras.check(self.job)?;
        info!("resuming a finished sweep, so there is nothing left to count");
        Printout::of_ledger(archive.table()?).publish(self.report)?;
        extras.write(&opening::plan(self.job, None, Some(state)), &archive.tallies(), &shells, self.report)?;
        Ok(true)
    }

    /// With no store, a ledger can give only the depths that it has finished.
    fn reprint(&self, plan: Arc<SweepPlan>, state: &Path) -> Result<()> {
        if Archive::job_at(state)?.is_none() {
            return Err(bad_input("a sweep with a state file keeps its levels on disk too: add --store DIR"));
        }
        let (owner, now) = (Owner::this_process(), Clock::start().now());
        let mut ledger = Ledger::examine(state, plan.clone(), self.rules.settings, &owner, now)?;
        match (ledger.is_complete(), ledger.was_held()) {
            (true, _) => Printout::of_ledger(ledger.table()?).publish(self.report)?,
            (false, true) => Err(fifteen_ledger::Error::HasHolders)?,
            (false, false) => Err(fifteen_ledger::Error::HasStore)?,
        }
        self.extras.write(&plan, &ledger.tallies(), &ledger.antipodes()?, self.report)
    }

    fn run_in_store(&self, plan: Arc<SweepPlan>, place: &Place) -> Result<()> {
        let (clock, sweeper) = (Clock::start(), Sweeper::new(plan.clone(), self.resources)?);
        let purpose = Purpose::Levels { units_in_flight: Some(sweeper.units_at_once()) };
        let (mut ledger, compression) = opening::open(place, self.state, &plan, (self.rules, purpose), clock.now())?;
        ledger.keep_options(self.kept.options.clone());
        let noted = place.clone();
        let note = move |rounds: &[u32]| {
            label::write_unsaved(&noted, rounds)
                .map_err(Error::io(format!("cannot write in {}", noted.name().display())))
        };
        let saving = self.saving.saving(self.job, compression);
        let sweeper =
            Arc::new(sweeper.with_compression(compression).with_cache(self.resources, saving, Box::new(note)));
        let mut runner = Runner::new(clock, opening::start_store_thread(place.clone(), sweeper.store().clone())?, None);
        self.finish(&mut runner, &mut ledger, &sweeper)?;
        ledger.keep_options(self.kept.without_outputs());
        Ok(ledger.commit(clock.now())?)
    }

    /// The levels are written to the cache only if the count is stopped, and are read from there when it resumes.
    fn run_in_memory(&self, plan: Arc<SweepPlan>) -> Result<()> {
        let (clock, sweeper) = (Clock::start(), Arc::new(Sweeper::new(plan.clone(), self.resources)?));
        let (unfinished, mut ledger) = Unfinished::open(&self.resources.cache, plan, self.rules.settings, clock.now());
        let saved = unfinished.folder().ok().map(|folder| Arc::new(Folder::at(folder)) as Arc<dyn Blobs>);
        saved.iter().try_for_each(|saved| load(&sweeper, &ledger, saved))?;
        let store = sweeper.store().clone();
        let found = store.execute(StoreRequest { list: true, ..StoreRequest::default() });
        ledger.keep_store(Inventory { files: found.listed, room: found.room, mark: None }, Keep::NothingAndRestart)?;

        let store_thread = StoreThread::inline(move |request| store.execute(request));
        let saver = sweeper.clone();
        let mut runner = Runner::new(clock, store_thread, Some(unfinished))
            .saving_at_stop(move |ledger| saved.as_ref().map_or(Ok(()), |saved| save(&saver, ledger, saved, clock)));
        let finished = self.finish(&mut runner, &mut ledger, &sweeper);
        runner.tidy(ledger);
        finished
    }

    /// Counts what is left, prints the table, and writes the extras.
    fn finish(&self, runner: &mut Runner, ledger: &mut Ledger, sweeper: &Arc<Sweeper>) -> Result<()> {
        local::log_resumption(ledger, runner.clock);
        if !ledger.is_complete() {
            crate::output::log::engine(self.job, self.resources);
            self.announce(sweeper.plan(), ledger.progress(runner.clock.now()).round);
            drive(runner, ledger, sweeper)?;
            log_traffic(sweeper, &ledger.progress(runner.clock.now()));
        }
        // The table comes first: it is hours of work, and what follows may yet be refused.
        Printout::of_ledger(ledger.table()?).publish(self.report)?;
        let shells = self.antipodes(runner, ledger, sweeper)?;
        self.extras.write(sweeper.plan(), &ledger.tallies(), &shells, self.report)
    }

    /// Reads the antipodes if they are asked for, or if there is a ledger to keep them in.
    fn antipodes(&self, runner: &mut Runner, ledger: &mut Ledger, sweeper: &Arc<Sweeper>) -> Result<Vec<Shell>> {
        let (known, is_asked) = (ledger.antipodes()?, self.extras.wants_antipodes());
        // The ledger goes back only a few times, so this loop ends.
        while (is_asked || self.place.is_some())
            && let Some(reading) = Reading::new(sweeper.plan(), ledger, self.extras.from_depth, &known)
        {
            match reading.run(sweeper) {
                Ok(shells) => {
                    ledger.keep_antipodes(&shells);
                    ledger.commit(runner.clock.now())?;
                    return Ok(shells);
                }
                Err(error) if !is_asked => {
                    warn!("the ledger does not keep the antipodes: {error}");
                    break;
                }
                Err(error) => {
                    let Error::Damaged { name, .. } = error else { return Err(error.into()) };
                    let damage = sweeper.store().damage(&name)?.ok_or(error)?;
                    ledger.recover(&name, &damage);
                    if ledger.obstacle().is_some() {
                        bail!("{damage}; {}", super::extras::RESTORE_FOR_ANTIPODES);
                    }
                    drive(runner, ledger, sweeper)?;
                }
            }
        }
        Ok(known)
    }

    /// Says how long the rounds from `round` on will take. The count does not depend on that, so it cannot fail it.
    fn announce(&self, plan: &SweepPlan, round: u32) {
        let written = ByteSize(plan.forecast().starting_at(round).written_bytes);
        let estimate = || {
            let trial = self.place.map(Place::trial).transpose()?;
            let resources = Resources { store: trial.as_ref().map(|it| it.store.clone()), ..self.resources.clone() };
            SweepEstimate::new(plan, &resources, round, Effort::GLANCE)
        };
        if written.0 < WORTH_TIMING {
            info!("about {written} of levels to build, which should take a minute at most");
        } else if tracing::enabled!(tracing::Level::INFO) {
            match estimate() {
                Ok(it) => info!("about {written} of levels to build, which should take about {}", duration(it.time)),
                Err(error) => info!("about {written} of levels to build, in a time that is not known: {error}"),
            }
        }
    }
}

/// Reads the saved files that the ledger names. One that is damaged is left out, and the sweep goes back for it.
fn load(sweeper: &Sweeper, ledger: &Ledger, saved: &Arc<dyn Blobs>) -> Result<()> {
    let mut names = saved.list().context("cannot read the levels of the unfinished count")?;
    let rounds: HashSet<u32> = names.iter().map(|name| name.round).collect();
    let outcomes = rounds.into_iter().flat_map(|round| ledger.outcomes(round));
    let recorded: HashSet<String> = outcomes.flat_map(|outcome| outcome.stored).map(|file| file.name).collect();
    names.retain(|name| recorded.contains(&name.to_string()));
    for name in names {
        match sweeper.load_levels(saved.clone(), &[name]) {
            Err(error @ Error::Damaged { .. }) => warn!("{error}"),
            loaded => loaded?,
        }
    }
    Ok(())
}

/// Writes the levels, then the ledger that names them, and only then removes those that an earlier stop saved.
fn save(sweeper: &Sweeper, ledger: &mut Ledger, saved: &Arc<dyn Blobs>, clock: Clock) -> Result<()> {
    let current = sweeper.store().execute(StoreRequest { list: true, ..StoreRequest::default() }).listed;
    let (current, earlier): (HashSet<_>, HashSet<_>) =
        (current.into_iter().collect(), saved.list()?.into_iter().collect());
    let bytes = ByteSize(ledger.progress(clock.now()).sweep.map_or(0, |sweep| sweep.stored_bytes));
    info!("saving {bytes} of levels to resume from; Ctrl-C gives that up");
    sweeper.save_levels(saved.clone()).inspect_err(|_| _ = saved.remove(&Vec::from_iter(&current - &earlier)))?;
    ledger.claim().and_then(|()| ledger.commit(clock.now()))?;
    saved.remove(&Vec::from_iter(&earlier - &current));
    Ok(())
}

/// Works the ledger, and however that ends, writes the levels that are in the cache alone to the store.
fn drive(runner: &mut Runner, ledger: &mut Ledger, sweeper: &Arc<Sweeper>) -> Result<()> {
    let driven = runner.drive(ledger, sweeper.clone(), log_depth);
    match sweeper.flush_cache() {
        Ok(()) if driven.is_ok() => {
            ledger.note_all_saved();
            runner.finish(ledger)
        }
        Ok(()) => driven,
        Err(error) => {
            warn!("the last levels are not saved, so another run would go back for them: {error}");
            driven
        }
    }
}

/// Logs the depth that has just been counted, if the round that ended completes one.
fn log_depth(progress: &Progress) {
    let (Some(sweep), Some(row)) = (progress.sweep, progress.counts.rows().last()) else { return };
    // In HMM a depth takes two rounds, and the first of them is odd.
    if progress.round == sweep.depth || progress.round % 2 == 1 {
        let (positions, stored) = (grouped(row.positions), ByteSize(sweep.stored_bytes));
        let outlook = status::outlook(progress.job_progress, progress.job_time_left.map(|left| left.as_secs_f64()));
        let plural = if row.positions == 1 { "" } else { "s" };
        info!("depth {}: {positions} position{plural}; {stored} stored; {outlook}", row.depth);
    }
}

/// Says what this run stored and moved.
fn log_traffic(sweeper: &Sweeper, progress: &Progress) {
    let Some(sweep) = progress.sweep else { return };
    let levels = sweep.peak_bytes as f64 / sweeper.plan().level_bytes() as f64;
    let peak = format!(
        "the levels took {} at most ({levels:.2} of the most that one depth can take)",
        ByteSize(sweep.peak_bytes)
    );
    let Some(moved) = sweeper.moved() else { return info!("{peak}") };
    let times = moved.read as f64 / sweep.written_bytes.max(1) as f64;
    let [built, written, read] = [sweep.written_bytes, moved.written, moved.read].map(ByteSize);
    let place = if moved.written < sweep.written_bytes { ", in memory and in the store together" } else { "" };
    info!("{peak}{place}; this run built {built}, wrote {written}, and read {read} ({times:.2} times what it built)");
}
