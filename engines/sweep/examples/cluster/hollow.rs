//! A sweep's real units and files, with nothing in them: each file has its round's forecast size.

use fifteen_shared::{Content, DepthCounts, FileId, FileName, Impossible, Job, Outcome, Plan, Tallies, Unit};
use fifteen_sweep::SweepPlan;

pub struct Hollow {
    pub plan: SweepPlan,
    /// The size of each round's files, and its CPU seconds.
    pub rounds: Vec<(f64, f64)>,
}

impl Hollow {
    pub fn file_bytes(&self, round: u32) -> u64 {
        self.rounds[round as usize].0.max(1.0) as u64
    }

    pub fn file_seconds(&self, round: u32) -> f64 {
        self.rounds[round as usize].1 / self.plan.level_files(round) as f64
    }

    pub fn outcome(&self, unit: Unit, attempt: u64) -> Outcome {
        let name = |file| FileName { round: unit.round, file, content: Content::Written { digest: 2, attempt } };
        let files = self.plan.files_of(unit).targets.iter().map(|&file| (name(file), self.file_bytes(unit.round)));
        SweepPlan::outcome(unit, Default::default(), &files.collect::<Vec<_>>(), &self.plan.layout().shape())
    }
}

impl Plan for Hollow {
    fn check(&self, _: &Outcome) -> Result<(), Impossible> {
        Ok(())
    }

    fn counts(&self, _: &[Tallies]) -> DepthCounts {
        DepthCounts::default()
    }

    fn has_round_after(&self, rounds: &[Tallies]) -> bool {
        rounds.len() < self.rounds.len()
    }

    fn job(&self) -> &Job {
        self.plan.job()
    }

    fn fingerprint(&self) -> u64 {
        self.plan.fingerprint()
    }

    fn units(&self, round: u32) -> u32 {
        self.plan.units(round)
    }

    fn order(&self, round: u32) -> Vec<u32> {
        self.plan.order(round)
    }

    fn work(&self, unit: Unit) -> u64 {
        self.plan.work(unit)
    }

    fn cosets(&self, unit: Unit) -> u64 {
        self.plan.cosets(unit)
    }

    fn writes_files(&self) -> bool {
        self.plan.writes_files()
    }

    fn writer(&self, round: u32, file: FileId) -> Option<(Unit, usize)> {
        self.plan.writer(round, file)
    }

    fn readers(&self, round: u32, file: FileId) -> &[u32] {
        self.plan.readers(round, file)
    }

    fn sources(&self, unit: Unit) -> &[FileId] {
        self.plan.sources(unit)
    }

    fn output_bound(&self, unit: Unit, source_bytes: &dyn Fn(FileId) -> u64) -> u64 {
        self.plan.output_bound(unit, source_bytes)
    }
}
