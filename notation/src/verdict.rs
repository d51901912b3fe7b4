//! A whole table against the published one, or against another.

use fifteen_shared::text::grouped;
use fifteen_shared::{Column, Job};
use serde::Serialize;

use crate::comparison::{Comparison, Series, depth_runs};
use crate::published::Published;
use crate::typed_table::{StatedSum, TypedTable};

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    pub comparisons: Vec<Comparison>,
    /// The sums that were checked, and whatever was not read or not compared.
    pub notes: Vec<String>,
    /// Why the table fails, if it does.
    pub fault: Option<String>,
}

impl Verdict {
    /// Compares `table` with `other`, which has a name, or else with the job's published table. `None` if they share no
    /// column and depth.
    pub fn of(job: &Job, table: &TypedTable, other: Option<(&str, &TypedTable)>) -> Option<Self> {
        // Reduced counts depend on the fixed tokens.
        let fixed = |table: &TypedTable| table.job.as_ref().unwrap_or(job).numbering().fixed();
        let reference = |column: Column| match other {
            None => Published::find(job, column).map(|published| (published.series(), published.title())),
            Some((_, other)) if column == Column::Reduced && fixed(other) != fixed(table) => None,
            Some((name, other)) => {
                let alike = other.series.iter().filter(|series| series.column == column);
                Some((alike.min_by_key(|series| series.cumulative)?.clone(), name.to_owned()))
            }
        };
        let mut verdict = Self::default();
        for series in &table.series {
            let mut wanted = series.clone();
            wanted.counts.retain(|&depth, _| job.depth().is_none_or(|limit| depth <= limit));
            let comparison =
                reference(series.column).and_then(|(reference, against)| wanted.compare(&reference, &against));
            comparison.iter().flat_map(|compared| &compared.depths).for_each(|depth| _ = wanted.counts.remove(depth));
            if !wanted.counts.is_empty() {
                let left = depth_runs(&wanted.counts.into_keys().collect::<Vec<_>>());
                verdict.notes.push(format!("Column {}, depths {left}: nothing to compare with.", series.name()));
            }
            verdict.comparisons.extend(comparison);
        }
        let differing = verdict.comparisons.iter().filter_map(|compared| Some((compared.difference?.depth, compared)));
        verdict.fault = differing.min_by_key(|(depth, _)| *depth).map(|(_, compared)| format!("column {compared}"));
        for &StatedSum { series, sum } in &table.sums {
            let series = &table.series[series];
            verdict.check_sum(series, sum, reference(series.column).map(|(reference, _)| reference));
        }
        verdict.note_unread(table, "");
        other.inspect(|(name, other)| verdict.note_unread(other, &format!(" of {name}")));
        (!verdict.comparisons.is_empty()).then_some(verdict)
    }

    fn note_unread(&mut self, table: &TypedTable, of: &str) {
        self.notes.extend(table.unread_columns.iter().map(|column| format!("Column {column}{of} was not read.")));
        if !table.unread_lines.is_empty() {
            self.notes.push(format!("Not read, or only in part: lines {}{of}.", depth_runs(&table.unread_lines)));
        }
    }

    /// An excerpt may keep the sum of the table that it was cut from.
    fn check_sum(&mut self, series: &Series, stated: u64, reference: Option<Series>) {
        let added = series.counts.values().fold(0u64, |sum, &count| sum.saturating_add(count));
        let uncut = series.counts.last_key_value().and_then(|(&deepest, _)| reference?.at(deepest, true));
        let sum = format!("sum of {}, {},", series.name(), grouped(stated));
        if stated == added || Some(stated) == uncut {
            self.notes.push(format!("The {sum} is right."));
        } else {
            let fault = format!("{sum} is wrong: the rows add up to {}", grouped(added));
            self.notes.push(format!("The {fault}."));
            self.fault.get_or_insert(format!("the {fault}"));
        }
    }
}
