//! A job's counts, checked and then printed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fifteen_ledger::Shard;
use fifteen_notation::position::Renaming;
use fifteen_notation::review::Review;
use fifteen_shared::{Cell, DepthCounts, Engine, Job};

use super::depth_table::{self, TableFormat};
use super::origin::Origin;
use super::{plot, printable};
use crate::exit::bad_input;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ReportArgs {
    /// How to print the counts
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: TableFormat,

    /// Add the counts within each depth; a b-file then holds those instead
    #[arg(long)]
    pub cumulative: bool,

    /// Split each depth's positions by the blank's cell
    #[arg(long)]
    pub by_blank: bool,

    /// The job's goal, where the command takes one.
    #[arg(skip)]
    pub renaming: Option<Renaming>,

    /// Also draw the counts, with the published ones, in an SVG file
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
}

impl ReportArgs {
    fn check_form(&self, job: &Job) -> Result<()> {
        if self.by_blank && job.picture().is_some() {
            return Err(bad_input("a pattern is counted with the blank's cells together: leave out --by-blank"));
        }
        if self.by_blank && job.engine() == Engine::Sweep {
            return Err(bad_input(
                "a sweep counts the blank's cells together: for --by-blank use --engine scatter, with a --depth above 12 cells",
            ));
        }
        Ok(())
    }

    /// Refuses what could not be written. Call it before the long work.
    pub fn check(&self, job: Option<&Job>) -> Result<()> {
        job.map_or(Ok(()), |job| self.check_form(job))?;
        if self.by_blank && self.format == TableFormat::Bfile {
            return Err(bad_input("--by-blank has no b-file form: use --format table, tsv or json"));
        }
        let Some(path) = &self.plot else { return Ok(()) };
        let refusal =
            |cause: &dyn std::fmt::Display| bad_input(format!("cannot write the plot {}: {cause}", path.display()));
        if path.is_dir() || !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
            return Err(refusal(&"name a file that ends in .svg"));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(folder).map(drop).map_err(|cause| refusal(&cause))
    }
}

pub struct Printout {
    pub(super) job: Job,
    pub(super) counts: DepthCounts,
    /// Whether every unit of the job is in the counts.
    pub(super) whole: bool,
    pub(super) review: Review,
    /// As a ledger has them.
    pub(super) by_blank: BTreeMap<Cell, DepthCounts>,
    pub(super) origin: Origin,
}

impl Printout {
    /// The counts of a finished job, checked against their total and the published table.
    pub fn whole(job: Job, counts: DepthCounts) -> Self {
        let review = Review::of(&job, &counts);
        let origin = Origin::now(&format!("count {job}"));
        Self { job, counts, whole: true, review, by_blank: BTreeMap::new(), origin }
    }

    /// The counts of one shard of a job, which nothing can be compared with.
    pub fn partial(job: Job, counts: DepthCounts, shard: Shard) -> Self {
        let part = format!("This is only shard {shard}: `fifteen merge` adds the shards up.");
        let review = Review { checks: vec![part], ..Review::default() };
        let origin = Origin::now(&format!("count {job} --shard {shard}"));
        Self { job, counts, whole: false, review, by_blank: BTreeMap::new(), origin }
    }

    /// Adds a sentence on how the counts were checked. It may quote a worker.
    pub fn with_check(mut self, sentence: String) -> Self {
        self.review.checks.push(printable(&sentence));
        self
    }

    /// Writes the counts to a file, right or wrong, and then fails if a check did.
    pub fn save_tsv(self, path: &Path, cumulative: bool) -> Result<()> {
        fs::write(path, depth_table::tsv(&self, cumulative))
            .with_context(|| format!("cannot write {}", path.display()))?;
        self.review.fault.map_or(Ok(()), |fault| bail!(fault))
    }

    /// Prints the counts, right or wrong, and then fails if a check did.
    pub fn publish(mut self, args: &ReportArgs) -> Result<()> {
        args.check_form(&self.job)?;
        let goal = args.renaming.and_then(|renaming| renaming.unusual_goal());
        let renamed = |goal| format!("These are the counts for the goal {goal}, whose tiles are renamed in order.");
        self.review.checks.extend(goal.map(renamed));
        super::print(&depth_table::render(&self, args)?)?;
        if let Some(path) = &args.plot {
            fs::write(path, plot::svg(&self.job, &self.counts)?)
                .with_context(|| format!("cannot write the plot {}", path.display()))?;
        }
        match self.review.fault {
            Some(fault) => bail!(fault),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Metric, Puzzle};

    use super::*;

    fn fault(metric: Metric, depth: Option<u32>, counts: &[u64]) -> Option<String> {
        let job = Job::new(Puzzle::standard("2x2".parse().unwrap()), metric, depth, None, Engine::Scatter).unwrap();
        Printout::whole(job, DepthCounts::from_pairs(counts.iter().map(|&count| (count, count)))).review.fault
    }

    #[test]
    fn a_difference_from_the_published_table_is_a_fault() {
        assert_eq!(fault(Metric::Stm, Some(2), &[1, 2, 2]), None);
        assert!(fault(Metric::Stm, Some(2), &[1, 2, 3]).unwrap().contains("first at depth 2"));
    }

    #[test]
    fn a_search_that_ran_out_must_have_found_everything() {
        assert_eq!(fault(Metric::Hmm, None, &[2, 4, 4, 2]), None);
        assert_eq!(fault(Metric::Hmm, Some(2), &[2, 4, 4]), None);
        assert!(fault(Metric::Hmm, None, &[2, 4, 4]).unwrap().contains("4!/2 is 12"));
        assert!(fault(Metric::Hmm, Some(9), &[2, 4, 4]).is_some());
    }
}
