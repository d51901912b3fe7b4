//! The estimate from random cosets, beside the published table, in each format.

use anyhow::Result;
use fifteen_notation::published::Published;
use fifteen_shared::text::grouped;
use fifteen_shared::{Column, Job};
use fifteen_solve::coset::{Estimate, Sample, mean_depth};
use serde::Serialize;
use serde_json::json;

use super::coset::about;
use super::{Format, comments, puzzle_line};

/// How many standard errors an estimate may be off, and still agree.
const TOLERANCE: f64 = 3.0;
/// A depth is judged only if it holds this share of the puzzle. Rarer depths gather in a few cosets, which a
/// sample misses, so that their standard errors are too small.
const LEAST_SHARE_JUDGED: f64 = 0.01;

pub struct Sampled<'a> {
    pub job: &'a Job,
    pub seed: u64,
    pub indices: Vec<u64>,
    pub sample: Sample,
}

#[derive(Serialize)]
struct Row {
    depth: u32,
    positions: u64,
    standard_error: Option<u64>,
    sampled: u64,
    published: Option<u64>,
}

impl Row {
    fn cells(&self, write: impl Fn(u64) -> String) -> Vec<String> {
        let numbers =
            [Some(self.depth.into()), Some(self.positions), self.standard_error, Some(self.sampled), self.published];
        numbers.map(|number| number.map(&write).unwrap_or_default()).to_vec()
    }
}

impl Sampled<'_> {
    fn mean_depth(&self) -> Option<Estimate> {
        self.job.depth().is_none().then(|| self.sample.mean_depth())
    }

    fn rows(&self, published: Option<&Published>) -> Vec<Row> {
        let row = |(depth, (sampled, estimate)): (u32, (u64, Estimate))| Row {
            depth,
            positions: estimate.value.round() as u64,
            standard_error: estimate.standard_error.map(|error| error.round() as u64),
            sampled,
            published: published.and_then(|table| table.at(depth)),
        };
        let mut depths = self.sample.depths();
        let nothing = Estimate { value: 0.0, standard_error: (self.indices.len() > 1).then_some(0.0) };
        depths.resize(self.job.depth().map_or(depths.len(), |limit| limit as usize + 1), (0, nothing));
        (0..).zip(depths).map(row).collect()
    }

    fn checks(&self, published: Option<&Published>) -> Vec<String> {
        let mut checks = Vec::new();
        if let Some(mean) = self.mean_depth() {
            let error =
                mean.standard_error.map_or_else(String::new, |error| format!(" with standard error {error:.3}"));
            let truth = published.filter(|table| table.complete).map(|table| mean_depth(&table.counts));
            let truth = truth.map_or_else(String::new, |truth| format!("; the published table's is {truth:.3}"));
            checks.push(format!("The mean depth is {:.3}{error}{truth}.", mean.value));
        }
        checks.push(match published {
            None => "There is no published table to compare with.".to_owned(),
            Some(_) if self.indices.len() == 1 => "One coset gives no standard error: sample more.".to_owned(),
            Some(table) => self.verdict(table),
        });
        checks
    }

    fn verdict(&self, table: &Published) -> String {
        let (depths, least) = (self.sample.depths(), LEAST_SHARE_JUDGED * self.job.board().positions() as f64);
        let counted =
            table.counts.iter().enumerate().take(self.job.depth().map_or(usize::MAX, |limit| limit as usize + 1));
        let judged: Vec<(usize, f64)> =
            counted.map(|(depth, &count)| (depth, count as f64)).filter(|&(_, count)| count >= least).collect();
        let is_off = |&&(depth, count): &&(usize, f64)| {
            !depths.get(depth).is_some_and(|(_, estimate)| estimate.covers(count, TOLERANCE))
        };
        let off: Vec<String> = judged.iter().filter(is_off).map(|(depth, _)| depth.to_string()).collect();
        let (share, credit) = (100.0 * LEAST_SHARE_JUDGED, table.credit);
        let which = format!("{} depths that hold at least {share}% of the positions", judged.len());
        match (judged.len(), off.len()) {
            (0, _) => format!("No depth here holds {share}% of the positions, which is too few to judge by."),
            (_, 0) => format!(
                "At all {which}, the estimate is within {TOLERANCE} standard errors of the published table ({credit})."
            ),
            _ => format!(
                "Of the {which}, these are more than {TOLERANCE} standard errors from the published table ({credit}): {}. In a small sample that happens by chance.",
                off.join(", ")
            ),
        }
    }
}

pub fn render(sampled: &Sampled, format: Format) -> Result<String> {
    let Sampled { job, seed, indices, .. } = sampled;
    let published = Published::find(job, Column::Positions);
    let (rows, checks) = (sampled.rows(published.as_ref()), sampled.checks(published.as_ref()));
    let heading = [
        puzzle_line(job),
        format!(
            "Estimated from {} random cosets of size {}, with fixed tokens {} and seed {seed}",
            grouped(indices.len() as u64),
            grouped(job.numbering().coset_size()),
            job.numbering().fixed()
        ),
    ];
    Ok(match format {
        Format::Table => {
            let mut lines =
                vec![["Depth", "Estimate", "Standard error", "Sampled", "Published"].map(String::from).to_vec()];
            lines.extend(rows.iter().map(|row| row.cells(grouped)));
            format!("{}\n\n{}\n{}\n", heading.join("\n"), super::columns(&lines), checks.join("\n"))
        }
        Format::Tsv => {
            let lines: String =
                rows.iter().map(|row| row.cells(|number| number.to_string()).join("\t") + "\n").collect();
            comments(heading.iter().chain(&checks)) + "depth\tpositions\tstandard_error\tsampled\tpublished\n" + &lines
        }
        Format::Json => {
            let mut object = about(job);
            let mean = |mean: Estimate| json!({ "value": mean.value, "standard_error": mean.standard_error });
            object["seed"] = (*seed).into();
            object["indices"] = json!(indices);
            object["counts"] = json!(rows);
            object["mean_depth"] = sampled.mean_depth().map(mean).into();
            object["checks"] = json!(checks);
            super::json(&object)?
        }
    })
}
