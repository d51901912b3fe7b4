//! This project's own tables, from `results/`, as deep as a second count has confirmed them.

use fifteen_notation::typed_table::TypedTable;
use fifteen_shared::Job;

/// The name of each such file, the last depth that is confirmed, and its text.
const FILES: &[(&str, u32, &str)] = include!(concat!(env!("OUT_DIR"), "/confirmed.rs"));

/// The table of a job's puzzle and metric, with its title.
pub fn find(job: &Job) -> Option<(String, TypedTable)> {
    FILES.iter().find_map(|&(name, deepest, text)| {
        let mut table = TypedTable::read(text).ok()?;
        table.job.as_ref().filter(|own| own.counts_same(job))?;
        table.series.iter_mut().for_each(|series| series.counts.retain(|&depth, _| depth <= deepest));
        Some((format!("this project's confirmed table {name}"), table))
    })
}
