//! Adding up the ledgers of shards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fifteen_shared::{Cell, Planner, Tallies};

use crate::archive::Archive;
use crate::book::Totals;
use crate::error::Error;
use crate::settings::Shard;

/// How many missing shards are named.
const LISTED: usize = 20;

/// The table of a whole job, from ledgers that hold each of its units exactly once.
///
/// Otherwise the error names every gap, overlap and stranger. Ledgers are read one at a time, so thousands will do.
pub fn merge(paths: &[PathBuf], planner: Planner) -> Result<Totals, Error> {
    let mut archives = paths.iter().map(|path| Archive::read(path, planner));
    let first = archives.next().ok_or_else(|| Error::Mismatch("there is no ledger to merge".to_owned()))??;
    let mut sum = Sum::default();
    sum.add(&first, &first);
    for archive in archives {
        sum.add(&archive?, &first);
    }
    sum.name_gaps(first.shard().count());
    sum.name_table_conflicts();
    if !sum.faults.is_empty() {
        return Err(Error::Mismatch(format!("cannot merge: {}", sum.faults.join("; "))));
    }
    Ok(Totals {
        job: first.job().clone(),
        shard: Shard::WHOLE,
        counts: first.book.plan.counts(&sum.rounds),
        by_blank: first.book.count_by_blank(sum.by_blank),
        took: sum.took,
        hosts: sum.hosts,
        units: sum.units,
        recomputed: sum.recomputed,
        incidents: sum.incidents,
    })
}

#[derive(Default)]
struct Sum {
    /// The file of each shard seen.
    shards: BTreeMap<u32, PathBuf>,
    /// The files whose counted results rest on each table, by the table's name and digest.
    tables: BTreeMap<String, BTreeMap<u64, BTreeSet<PathBuf>>>,
    rounds: Vec<Tallies>,
    by_blank: BTreeMap<Cell, Tallies>,
    took: Duration,
    hosts: BTreeSet<String>,
    units: u64,
    recomputed: u64,
    incidents: Vec<String>,
    faults: Vec<String>,
}

impl Sum {
    fn add(&mut self, archive: &Archive, first: &Archive) {
        let (name, first_name, shard) = (archive.path.display(), first.path.display(), archive.shard());
        if archive.job() != first.job() {
            let (job, first_job) = (archive.job(), first.job());
            return self.faults.push(format!("mixed jobs: {name} is of {job}, and {first_name} of {first_job}"));
        }
        if archive.book.plan.fingerprint() != first.book.plan.fingerprint() {
            return self.faults.push(format!(
                "mixed units: {name} and {first_name} were begun by releases that cut the job differently, \
                 so begin every shard with one release"
            ));
        }
        if shard.count() != first.shard().count() {
            let first_shard = first.shard();
            return self.faults.push(format!(
                "mixed splits, which may overlap: {name} is shard {shard}, and {first_name} shard {first_shard}"
            ));
        }
        if let Some(twin) = self.shards.insert(shard.index(), archive.path.clone()) {
            return self.faults.push(format!("overlap: {} and {name} are both shard {shard}", twin.display()));
        }
        match archive.table() {
            Ok(table) => self.add_finished(archive, table),
            Err(unfinished) => self.faults.push(format!("gap in shard {shard}: {unfinished}")),
        }
    }

    fn add_finished(&mut self, archive: &Archive, table: Totals) {
        let book = &archive.book;
        self.rounds.resize(self.rounds.len().max(book.rounds().len()), Tallies::default());
        self.rounds.iter_mut().zip(book.rounds()).for_each(|(sum, round)| sum.add(&round.add_up()));
        book.tallies_by_blank()
            .iter()
            .for_each(|(&blank, tallies)| self.by_blank.entry(blank).or_default().add(tallies));
        self.took = self.took.saturating_add(table.took);
        self.hosts.extend(table.hosts);
        self.units += table.units;
        self.recomputed += table.recomputed;
        self.incidents.extend(table.incidents.iter().map(|incident| format!("{}: {incident}", archive.path.display())));
        // A ledger has already had the results of its own doubted tables confirmed.
        for worker in book.roster.in_good_standing().filter(|worker| !book.roster.doubts_table_of(worker.id)) {
            if let Some(digest) = worker.table().filter(|_| worker.last_result.is_some()) {
                let contents = self.tables.entry(worker.identity.provenance.table.clone()).or_default();
                contents.entry(digest).or_default().insert(archive.path.clone());
            }
        }
    }

    fn name_gaps(&mut self, shards: u32) {
        let missing = (0..shards).filter(|index| !self.shards.contains_key(index));
        let mut named: Vec<_> = missing.take(LISTED).map(|index| format!("{index}/{shards}")).collect();
        match shards as usize - self.shards.len() - named.len() {
            0 => {}
            more => named.push(format!("and {more} more")),
        }
        if !named.is_empty() {
            self.faults.push(format!("gap: no ledger for shard {}", named.join(", ")));
        }
    }

    fn name_table_conflicts(&mut self) {
        for (name, contents) in self.tables.iter().filter(|(_, contents)| contents.len() > 1) {
            let users = |(digest, files): (&u64, &BTreeSet<PathBuf>)| {
                let example = files.first().map_or(Path::new(""), PathBuf::as_path).display();
                format!("{digest:016x} in {} of the ledgers, such as {example}", files.len())
            };
            let contents = contents.iter().map(users).collect::<Vec<_>>().join(", and ");
            self.faults.push(format!(
                "table {name:?} has more than one digest ({contents}): count the shards of the rarer one afresh"
            ));
        }
    }
}
