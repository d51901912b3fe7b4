//! The report of a table that comes from a ledger.

use fifteen_ledger::{Shard, Totals};

use super::Printout;

impl Printout {
    pub fn of_ledger(table: Totals) -> Self {
        let audit = (table.recomputed > 0).then(|| format!("{}, with equal results.", table.audit()));
        let Totals { job, shard, counts, by_blank, took, hosts, incidents, .. } = table;
        let report = if shard == Shard::WHOLE { Self::whole(job, counts) } else { Self::partial(job, counts, shard) };
        let report = Self { by_blank, origin: report.origin.clone().with_work(took, hosts.len()), ..report };
        let notes = incidents.into_iter().map(|incident| format!("Note: {incident}."));
        audit.into_iter().chain(notes).fold(report, Self::with_check)
    }
}
