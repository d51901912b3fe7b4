//! A report in each of the four formats.

use anyhow::Result;
use fifteen_shared::text::{grouped, grouped_digits};
use fifteen_shared::{Column, DepthRow, Large};
use serde_json::{Value, json};

use super::rows::comment_lines;
use super::{Field, Printout, ReportArgs, Rows, by_blank};
use crate::BUILD;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TableFormat {
    /// For people
    Table,
    /// Tab-separated, after comment lines that start with #
    Tsv,
    /// One object
    Json,
    /// `depth count` lines, as the OEIS takes them
    Bfile,
}

pub fn render(report: &Printout, &ReportArgs { format, cumulative, by_blank, .. }: &ReportArgs) -> Result<String> {
    Ok(match format {
        TableFormat::Table if by_blank => table(report, by_blank::for_people(report, cumulative)),
        TableFormat::Table => table(report, for_people(report, cumulative)),
        TableFormat::Tsv if by_blank => by_blank::for_scripts(report, cumulative).tsv(&comments(report)),
        TableFormat::Tsv => tsv(report, cumulative),
        TableFormat::Json => {
            let mut object = json(report, cumulative);
            if by_blank {
                object["by_blank"] = by_blank::for_scripts(report, cumulative).json();
            }
            super::json(&object)?
        }
        TableFormat::Bfile => bfile(report, cumulative),
    })
}

/// Each row with the sums up to it.
fn rows(report: &Printout) -> impl Iterator<Item = (DepthRow, DepthRow)> {
    report.counts.rows().iter().copied().zip(report.counts.cumulative().rows().to_vec())
}

/// A pattern has no reduced column.
fn of_pattern(report: &Printout, names: [&'static str; 3], cumulative: bool) -> Rows {
    let fields =
        |(row, sums): (DepthRow, DepthRow)| [row.depth.into(), row.positions, sums.positions].map(Field::Count);
    Rows::new(names, rows(report).map(fields)).first_columns(if cumulative { 3 } else { 2 })
}

fn for_people(report: &Printout, cumulative: bool) -> Rows {
    if report.job.picture().is_some() {
        let sum = report.counts.sum(Column::Positions);
        return of_pattern(report, ["Depth", "Positions", "Cumulative"], cumulative).with_sums([sum]);
    }
    let fields = |(row, sums): (DepthRow, DepthRow)| {
        [row.depth.into(), row.reduced, row.positions, sums.reduced, sums.positions].map(Field::Count)
    };
    Rows::new(["Depth", "Reduced", "Positions", "Cumulative reduced", "Cumulative"], rows(report).map(fields))
        .with_sums([Column::Reduced, Column::Positions].map(|column| report.counts.sum(column)))
        .first_columns(if cumulative { 5 } else { 3 })
}

fn for_scripts(report: &Printout, cumulative: bool) -> Rows {
    if report.job.picture().is_some() {
        return of_pattern(report, ["depth", "positions", "cumulative"], cumulative);
    }
    let fields = |(row, sums): (DepthRow, DepthRow)| {
        [row.depth.into(), row.positions, row.reduced, sums.positions, sums.reduced].map(Field::Count)
    };
    Rows::new(["depth", "positions", "reduced", "cumulative", "cumulative_reduced"], rows(report).map(fields))
        .first_columns(if cumulative { 5 } else { 3 })
}

fn table(report: &Printout, rows: Rows) -> String {
    let (job, numbering) = (&report.job, report.job.numbering());
    let cosets = format!(
        "Fixed tiles {} (0 is the blank): {} cosets of size {}\n",
        numbering.fixed(),
        grouped(numbering.cosets()),
        grouped_digits(&numbering.exact_coset_size().to_string()),
    );
    format!(
        "{}\n{}\n{}\n{}\n{}\n",
        super::puzzle_line(job),
        if job.picture().is_some() { "" } else { &cosets },
        rows.table(),
        report.review.checks.join("\n"),
        report.origin
    )
}

fn comments(report: &Printout) -> Vec<String> {
    super::comments([format!("job: {}", report.job)].into_iter().chain(report.review.checks.clone()), &report.origin)
}

pub fn tsv(report: &Printout, cumulative: bool) -> String {
    for_scripts(report, cumulative).tsv(&comments(report))
}

fn bfile(report: &Printout, cumulative: bool) -> String {
    let line = |(row, sums): (DepthRow, DepthRow)| {
        format!("{} {}\n", row.depth, if cumulative { sums } else { row }.positions)
    };
    let note = if cumulative { "# Cumulative: the positions within each depth.\n" } else { "" };
    comment_lines(&comments(report)) + note + &rows(report).map(line).collect::<String>()
}

fn json(report: &Printout, cumulative: bool) -> Value {
    let sum = |column| Large::from(report.counts.sum(column));
    let mut object = json!({
        "job": report.job,
        "build": BUILD,
        "cosets_total": report.job.numbering().cosets(),
        "coset_size": report.job.numbering().exact_coset_size(),
        "complete": report.whole,
        "counts": for_scripts(report, cumulative).json(),
        "sums": { "positions": sum(Column::Positions), "reduced": sum(Column::Reduced) },
        "comparisons": report.review.comparisons,
        "checks": report.review.checks,
        "oeis": report.review.oeis,
        "origin": report.origin,
    });
    if let Some(fields) = object.as_object_mut().filter(|_| report.job.picture().is_some()) {
        fields.retain(|key, _| !["cosets_total", "coset_size"].contains(&key.as_str()));
        fields["sums"] = json!({ "positions": sum(Column::Positions) });
    }
    object
}
