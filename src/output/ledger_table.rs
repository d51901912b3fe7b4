//! The report of a table that comes from a ledger.

use fifteen_ledger::{Shard, Totals};

use super::Report;

impl Report {
    pub fn of_ledger(table: Totals) -> Self {
        let audit = (table.recomputed > 0).then(|| format!("{}, with equal results.", table.audit()));
        let audit = audit.unwrap_or_else(|| "No unit was recomputed.".to_owned());
        let Totals { job, shard, counts, incidents, .. } = table;
        let report = if shard == Shard::WHOLE {
            Self::whole(job, counts)
        } else {
            Self::partial(job, counts, format!("This is only shard {shard}: `fifteen merge` adds the shards up."))
        };
        let notes = incidents.into_iter().map(|incident| format!("Note: {incident}."));
        notes.fold(report.with_check(audit), Self::with_check)
    }
}
