//! The estimate from random cosets, beside the published table, in each format.

use anyhow::Result;
use fifteen_notation::position::Renaming;
use fifteen_notation::published::Published;
use fifteen_shared::text::grouped;
use fifteen_shared::{Column, Job};
use fifteen_solve::coset::{Mean, Sample, Verdict, mean_depth};
use serde_json::json;

use super::coset::{about, origin};
use super::{Field, Format, Rows, comments, goal_line};

pub struct Sampled<'a> {
    pub job: &'a Job,
    pub renaming: Renaming,
    pub seed: u64,
    pub indices: Vec<u64>,
    pub sample: Sample,
}

impl Sampled<'_> {
    fn rows(&self, published: Option<&Published>) -> Rows {
        let row = |(depth, (sampled, estimate)): (u32, (u64, Mean))| -> [Field; 5] {
            let error = estimate.standard_error.map(|error| error.round() as u64);
            let published = published.and_then(|table| table.at(depth));
            [depth.into(), (estimate.value.round() as u64).into(), error.into(), sampled.into(), published.into()]
        };
        let columns = ["depth", "positions", "standard_error", "sampled", "published"];
        Rows::new(columns, (0..).zip(self.sample.depths()).map(row))
    }

    fn checks(&self, published: Option<&Published>) -> Vec<String> {
        let mut checks = Vec::new();
        if let Some(mean) = self.sample.mean_depth() {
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
        let Verdict { judged, off } = self.sample.against(&table.counts);
        let off: Vec<String> = off.iter().map(usize::to_string).collect();
        let (share, tolerance, credit) = (100.0 * Verdict::LEAST_SHARE, Verdict::TOLERANCE, table.credit);
        let which = format!("{judged} depths that hold at least {share}% of the positions");
        match (judged, off.len()) {
            (0, _) => format!("No depth here holds {share}% of the positions, which is too few to judge by."),
            (_, 0) => format!(
                "At all {which}, the estimate is within {tolerance} standard errors of the published table ({credit})."
            ),
            _ => format!(
                "Of the {which}, these are more than {tolerance} standard errors from the published table ({credit}): {}. In a small sample that happens by chance.",
                off.join(", ")
            ),
        }
    }
}

pub fn render(sampled: &Sampled, format: Format) -> Result<String> {
    let Sampled { job, renaming, seed, indices, .. } = sampled;
    let published = Published::find(job, Column::Positions);
    let (rows, checks) = (sampled.rows(published.as_ref()), sampled.checks(published.as_ref()));
    let heading = [
        goal_line(job, renaming),
        format!(
            "Estimated from {} random cosets of size {}, with fixed tiles {} and seed {seed}",
            grouped(indices.len() as u64),
            grouped(job.numbering().coset_size()),
            renaming.shown_set(job.numbering().fixed())
        ),
    ];
    let origin = origin(job, renaming, &format!("--sample {} --seed {seed}", indices.len()));
    Ok(match format {
        Format::Table => {
            let table = rows.headed(["Depth", "Estimate", "Standard error", "Sampled", "Published"]).table();
            format!("{}\n\n{table}\n{}\n", heading.join("\n"), checks.join("\n"))
        }
        Format::Tsv => rows.tsv(&comments(heading.into_iter().chain(checks), &origin)),
        Format::Json => {
            let mut object = about(job, renaming, &origin);
            let mean = |mean: Mean| json!({ "value": mean.value, "standard_error": mean.standard_error });
            object["seed"] = (*seed).into();
            object["indices"] = json!(indices);
            object["counts"] = rows.json();
            object["mean_depth"] = sampled.sample.mean_depth().map(mean).into();
            object["checks"] = json!(checks);
            super::json(&object)?
        }
    })
}
