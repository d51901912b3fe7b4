//! Merging and comparing ledgers, which needs a real job's plan.

use std::path::PathBuf;
use std::sync::Arc;

use fifteen_cosets::CosetPlan;
use fifteen_ledger::{Archive, Settings, compare, merge};
use fifteen_shared::{DepthCounts, Engine, Job, Metric, Plan, Puzzle};
use tempfile::TempDir;

use crate::toy::{GOOD_TABLE, Player, START, identity, open};

/// A ledger of made-up counts for a job of six units: one position at each depth, unless `extra` says otherwise.
struct Recipe {
    depth: u32,
    shard: &'static str,
    table: u64,
    /// One more position, in this unit at this depth.
    extra: Option<(u32, u32)>,
    metric: Metric,
}

const PLAIN: Recipe = Recipe { depth: 3, shard: "0/1", table: GOOD_TABLE, extra: None, metric: Metric::Mtm };

impl Recipe {
    fn write(self, folder: &TempDir, name: &str) -> PathBuf {
        let puzzle = Puzzle::standard("3x2".parse().unwrap());
        let job = Job::new(puzzle, self.metric, Some(self.depth), None, Engine::Scatter).unwrap();
        let path = folder.path().join(name);
        let settings = Settings { shard: self.shard.parse().unwrap(), ..Settings::default() };
        let mut ledger = open(&path, plan(&job), settings, START).unwrap();
        let mut worker = Player::join_as(&mut ledger, identity(name, self.table, 6), START).unwrap();
        worker.ask(&mut ledger, START).solve_with(6, |leased| {
            let counts = (0..=self.depth).map(|depth| 1 + u64::from(self.extra == Some((leased.unit.index, depth))));
            CosetPlan::outcome(leased.unit, &DepthCounts::from_pairs(counts.map(|count| (count, count))))
        });
        assert!(worker.tell(&mut ledger, START).complete);
        ledger.commit(START).unwrap();
        path
    }

    fn archive(self, folder: &TempDir, name: &str) -> Archive {
        Archive::read(&self.write(folder, name), plan).unwrap()
    }
}

fn plan(job: &Job) -> Arc<dyn Plan> {
    Arc::new(CosetPlan::new(job))
}

#[test]
fn shards_whose_tables_differ_are_not_merged() {
    let folder = tempfile::tempdir().unwrap();
    let first = Recipe { shard: "0/2", ..PLAIN }.write(&folder, "first");
    let sound = Recipe { shard: "1/2", ..PLAIN }.write(&folder, "sound");
    let flipped = Recipe { shard: "1/2", table: 0xbad, ..PLAIN }.write(&folder, "flipped");
    assert_eq!(merge(&[first.clone(), sound], plan).unwrap().counts, DepthCounts::from_pairs([(6, 6); 4]));
    let refusal = merge(&[first, flipped], plan).unwrap_err().to_string();
    assert!(refusal.contains("more than one digest") && refusal.contains("flipped"), "{refusal}");
}

#[test]
fn ledgers_are_compared_over_the_units_and_depths_that_they_share() {
    let folder = tempfile::tempdir().unwrap();
    let shallow = PLAIN.archive(&folder, "shallow");
    let said = |other: &Archive| compare(&shallow, other).unwrap().unwrap().to_string();

    let deep = Recipe { depth: 5, extra: Some((2, 4)), ..PLAIN }.archive(&folder, "deep");
    assert_eq!(said(&deep), "6 units, depths 0 to 3: the ledgers agree unit by unit");
    let half = Recipe { shard: "0/2", ..PLAIN }.archive(&folder, "half");
    assert_eq!(said(&half), "3 units, depths 0 to 3: the ledgers agree unit by unit (3 more are solved in only one)");
    let wrong = said(&Recipe { depth: 5, extra: Some((2, 3)), ..PLAIN }.archive(&folder, "wrong"));
    assert!(
        wrong.contains("differ in 1, first at depth 3 in unit 2") && wrong.contains("wrong has 2 positions"),
        "{wrong}"
    );

    assert_eq!(compare(&shallow, &Recipe { metric: Metric::Hmm, ..PLAIN }.archive(&folder, "unlike")).unwrap(), None);
    let rest = Recipe { shard: "1/2", ..PLAIN }.archive(&folder, "rest");
    assert!(compare(&half, &rest).unwrap_err().to_string().contains("no solved unit in common"));
}
