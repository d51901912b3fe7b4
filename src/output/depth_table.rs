//! A report in each of the four formats.

use anyhow::Result;
use fifteen_shared::text::{grouped, grouped_digits};
use fifteen_shared::{Column, DepthRow, Large};
use serde_json::{Value, json};

use super::{Printout, ReportArgs, by_blank};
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
        TableFormat::Table if by_blank => table(report, by_blank::columns(report, cumulative)),
        TableFormat::Table => table(report, columns(report, cumulative)),
        TableFormat::Tsv if by_blank => comments(report) + &by_blank::tsv(report, cumulative),
        TableFormat::Tsv => tsv(report, cumulative),
        TableFormat::Json => {
            let mut object = json(report, cumulative);
            if by_blank {
                object["by_blank"] = by_blank::json(report, cumulative);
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

fn columns(report: &Printout, cumulative: bool) -> Vec<Vec<String>> {
    let counts = &report.counts;
    let mut lines =
        vec![["Depth", "Reduced", "Positions", "Cumulative reduced", "Cumulative"].map(String::from).to_vec()];
    for (row, sums) in rows(report) {
        lines.push([row.depth.into(), row.reduced, row.positions, sums.reduced, sums.positions].map(grouped).to_vec());
    }
    lines.push(vec!["Sum".to_owned(), grouped(counts.sum(Column::Reduced)), grouped(counts.sum(Column::Positions))]);
    if !cumulative {
        lines.iter_mut().for_each(|line| line.truncate(3));
    }
    lines
}

fn table(report: &Printout, lines: Vec<Vec<String>>) -> String {
    let (job, numbering) = (&report.job, report.job.numbering());
    format!(
        "{}\nFixed tiles {} (0 is the blank): {} cosets of size {}\n\n{}\n{}\n{}\n",
        super::puzzle_line(job),
        numbering.fixed(),
        grouped(numbering.cosets()),
        grouped_digits(&numbering.exact_coset_size().to_string()),
        super::columns(&lines),
        report.review.checks.join("\n"),
        report.origin
    )
}

fn comments(report: &Printout) -> String {
    super::comments([&format!("job: {}", report.job)].into_iter().chain(&report.review.checks), &report.origin)
}

pub fn tsv(report: &Printout, cumulative: bool) -> String {
    let mut text = comments(report) + "depth\tpositions\treduced";
    text += if cumulative { "\tcumulative\tcumulative_reduced\n" } else { "\n" };
    for (row, sums) in rows(report) {
        text += &format!("{}\t{}\t{}", row.depth, row.positions, row.reduced);
        text += &if cumulative { format!("\t{}\t{}\n", sums.positions, sums.reduced) } else { "\n".to_owned() };
    }
    text
}

fn bfile(report: &Printout, cumulative: bool) -> String {
    let line = |(row, sums): (DepthRow, DepthRow)| {
        format!("{} {}\n", row.depth, if cumulative { sums } else { row }.positions)
    };
    let note = if cumulative { "# Cumulative: the positions within each depth.\n" } else { "" };
    comments(report) + note + &rows(report).map(line).collect::<String>()
}

fn json(report: &Printout, cumulative: bool) -> Value {
    let count = |count: u64| json!(Large::from(count));
    let sum = |column| count(report.counts.sum(column));
    let row = |(row, sums): (DepthRow, DepthRow)| {
        let mut object =
            json!({ "depth": row.depth, "positions": count(row.positions), "reduced": count(row.reduced) });
        if cumulative {
            object["cumulative"] = count(sums.positions);
            object["cumulative_reduced"] = count(sums.reduced);
        }
        object
    };
    json!({
        "job": report.job,
        "build": BUILD,
        "cosets_total": report.job.numbering().cosets(),
        "coset_size": report.job.numbering().exact_coset_size(),
        "complete": report.whole,
        "counts": rows(report).map(row).collect::<Vec<_>>(),
        "sums": { "positions": sum(Column::Positions), "reduced": sum(Column::Reduced) },
        "comparisons": report.review.comparisons,
        "checks": report.review.checks,
        "oeis": report.review.oeis,
        "origin": report.origin,
    })
}
