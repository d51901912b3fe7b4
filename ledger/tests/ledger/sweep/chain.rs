//! A plan that writes files, in which every count depends on the files that were read for it.

use std::sync::Arc;

use fifteen_shared::{
    Board, Content, DepthCounts, Engine, FileId, FileName, Impossible, Job, Metric, Outcome, Plan, Puzzle, Stored,
    Tallies, Task, Unit,
};

const FILE_BYTES: u64 = 1000;

/// Each unit writes the file of its own number, from three files of the round before.
pub struct Chain {
    job: Job,
    rounds: u32,
    sources: Vec<Vec<FileId>>,
    readers: Vec<Vec<u32>>,
}

impl Chain {
    pub fn new(rounds: u32, units: u32) -> Arc<Self> {
        let job = Job::new(Puzzle::standard(Board::FIFTEEN), Metric::Mtm, Some(rounds), None, Engine::Sweep).unwrap();
        let sources: Vec<_> = (0..units).map(|unit| [0, 1, 3].map(|step| (unit + step) % units).to_vec()).collect();
        let readers = |file| (0..units).filter(|&unit| sources[unit as usize].contains(&file)).collect();
        Arc::new(Self { job, rounds, readers: (0..units).map(readers).collect(), sources })
    }

    pub fn truth(&self) -> DepthCounts {
        let mut rounds: Vec<Vec<Outcome>> = Vec::new();
        for round in 0..self.rounds {
            let accepted = |unit: Unit| rounds[unit.round as usize].get(unit.index as usize);
            let solved =
                (0..self.units(round)).map(|index| solve(&Task::new(self, Unit { round, index }, accepted), 0).0);
            rounds.push(solved.collect());
        }
        let sum = |outcomes: &Vec<Outcome>| outcomes.iter().map(|outcome| outcome.tallies.at(0)).sum::<u64>();
        DepthCounts::from_pairs(rounds.iter().map(|outcomes| (sum(outcomes), sum(outcomes))))
    }
}

pub fn source_names(task: &Task) -> impl Iterator<Item = FileName> {
    task.sources.iter().flat_map(|source| &source.stored).map(|file| FileName::parse(&file.name).unwrap())
}

/// A unit's outcome, and the file that this attempt writes.
pub fn solve(task: &Task, attempt: u64) -> (Outcome, FileName) {
    let Unit { round, index } = task.unit;
    let read = task.sources.iter().fold(u64::from(index) + 1, |sum, source| sum * 31 + source.digest);
    let digest = read % 9973 + 1;
    let name = FileName { round, file: index, content: Content::Written { digest, attempt } };
    let stored = vec![Stored { name: name.to_string(), bytes: FILE_BYTES }];
    (Outcome { unit: task.unit, tallies: vec![digest].into(), digest, stored }, name)
}

impl Plan for Chain {
    fn job(&self) -> &Job {
        &self.job
    }

    fn fingerprint(&self) -> u64 {
        self.sources.len() as u64
    }

    fn units(&self, _round: u32) -> u32 {
        self.sources.len() as u32
    }

    fn order(&self, round: u32) -> Vec<u32> {
        (0..self.units(round)).collect()
    }

    fn work(&self, _unit: Unit) -> u64 {
        1
    }

    fn cosets(&self, _unit: Unit) -> u64 {
        1
    }

    fn check(&self, _outcome: &Outcome) -> Result<(), Impossible> {
        Ok(())
    }

    fn counts(&self, rounds: &[Tallies]) -> DepthCounts {
        DepthCounts::from_pairs(rounds.iter().map(|tallies| (tallies.at(0), tallies.at(0))))
    }

    fn has_round_after(&self, rounds: &[Tallies]) -> bool {
        rounds.len() < self.rounds as usize
    }

    fn round_costs(&self) -> &[f64] {
        &[1.0; 20][..self.rounds as usize]
    }

    fn writes_files(&self) -> bool {
        true
    }

    fn writer(&self, round: u32, file: FileId) -> Option<(Unit, usize)> {
        (file < self.units(round)).then_some((Unit { round, index: file }, 0))
    }

    fn readers(&self, _round: u32, file: FileId) -> &[u32] {
        &self.readers[file as usize]
    }

    fn sources(&self, unit: Unit) -> &[FileId] {
        if unit.round == 0 { &[] } else { &self.sources[unit.index as usize] }
    }

    fn output_bound(&self, _unit: Unit, _source_bytes: &dyn Fn(FileId) -> u64) -> u64 {
        FILE_BYTES
    }
}
