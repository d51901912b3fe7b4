//! A job's counts, checked and then printed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fifteen_notation::comparison::Comparison;
use fifteen_notation::published;
use fifteen_shared::text::grouped;
use fifteen_shared::{Column, DepthCounts, Job};

use super::depth_table::{self, TableFormat};
use super::plot;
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

    /// Also draw the counts, with the published ones, in an SVG file
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
}

impl ReportArgs {
    /// Refuses a plot that could not be written. Call it before the long work.
    pub fn check(&self) -> Result<()> {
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

pub struct Report {
    pub(super) job: Job,
    pub(super) counts: DepthCounts,
    /// Whether every unit of the job is in the counts.
    pub(super) whole: bool,
    pub(super) comparisons: Vec<Comparison>,
    /// How far the counts have been checked, a sentence each.
    pub(super) checks: Vec<String>,
    fault: Option<String>,
}

impl Report {
    /// The counts of a finished job, checked against their total and the published table.
    pub fn whole(job: Job, counts: DepthCounts) -> Self {
        let comparisons = published::compare(&job, &counts);
        let mut checks: Vec<_> = comparisons.iter().map(|comparison| format!("Column {comparison}.")).collect();
        if comparisons.is_empty() {
            checks.push("There is no published table to compare with.".to_owned());
        }
        let mut fault = comparisons
            .iter()
            .find(|comparison| comparison.difference.is_some())
            .map(|differing| format!("column {differing}"));

        let (sum, all) = (counts.sum(Column::Positions), job.board().positions());
        let ran_out = job.depth().is_none_or(|limit| counts.deepest() < Some(limit));
        let cells = job.board().cells();
        if sum == all {
            checks.push(format!(
                "The total is {cells}!/2: every position is counted, and the diameter is {}.",
                counts.deepest().unwrap_or(0)
            ));
        } else if ran_out || sum > all {
            checks.push(format!("The total is wrong: {cells}!/2 is {}.", grouped(all)));
            fault.get_or_insert(format!("the counts total {}, and {cells}!/2 is {}", grouped(sum), grouped(all)));
        }
        Self { job, counts, whole: true, comparisons, checks, fault }
    }

    /// The counts of part of a job, which nothing can be compared with; `part` says which.
    pub fn partial(job: Job, counts: DepthCounts, part: String) -> Self {
        Self { job, counts, whole: false, comparisons: Vec::new(), checks: vec![part], fault: None }
    }

    /// Adds a sentence on how the counts were checked.
    pub fn with_check(mut self, sentence: String) -> Self {
        self.checks.push(sentence);
        self
    }

    /// Writes the counts to a file, right or wrong, and then fails if a check did.
    pub fn save_tsv(self, path: &Path, cumulative: bool) -> Result<()> {
        fs::write(path, depth_table::render(&self, TableFormat::Tsv, cumulative)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
        self.fault.map_or(Ok(()), |fault| bail!(fault))
    }

    /// Prints the counts, right or wrong, and then fails if a check did.
    pub fn publish(self, args: &ReportArgs) -> Result<()> {
        super::print(&depth_table::render(&self, args.format, args.cumulative)?)?;
        if let Some(path) = &args.plot {
            fs::write(path, plot::svg(&self.job, &self.counts)?)
                .with_context(|| format!("cannot write the plot {}", path.display()))?;
        }
        match self.fault {
            Some(fault) => bail!(fault),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Engine, Metric, Puzzle};

    use super::*;

    fn fault(metric: Metric, depth: Option<u32>, counts: &[u64]) -> Option<String> {
        let job = Job::new(Puzzle::standard("2x2".parse().unwrap()), metric, depth, None, Engine::Scatter).unwrap();
        Report::whole(job, DepthCounts::from_pairs(counts.iter().map(|&count| (count, count)))).fault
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
