//! The results that a ledger has acknowledged, but keeps only in memory until this worker has checked its table.
//!
//! The worker keeps them too, and sends them again if the ledger forgets them, as it does when its server restarts.

use fifteen_shared::exchange::{MAX_LEASED, Report, Solved};

#[derive(Default)]
pub struct Unchecked {
    /// The ledger's session with this worker, as of the last reply.
    session: u64,
    /// Each result has the sequence number of the report in which it was acknowledged.
    acknowledged: Vec<(u64, Solved)>,
    forgotten: Vec<Solved>,
}

impl Unchecked {
    /// Takes the results out of a report that has been answered.
    pub fn acknowledge(&mut self, report: &mut Report, session: u64) {
        if std::mem::replace(&mut self.session, session) != session {
            self.assume_forgotten();
        }
        self.acknowledged.extend(report.solved.drain(..).map(|solved| (report.sequence, solved)));
        self.acknowledged.retain(|&(sequence, _)| report.checked_through.is_some_and(|through| through < sequence));
    }

    /// Has every result sent again. A leaving worker does so, since it will see no reply that could tell it to.
    pub fn assume_forgotten(&mut self) {
        self.forgotten.extend(self.acknowledged.drain(..).map(|(_, solved)| solved));
    }

    /// Adds forgotten results to a report. It leaves room for those of the units that are still on lease.
    pub fn resend(&mut self, report: &mut Report) {
        let room = MAX_LEASED.saturating_sub(report.solved.len() + 2 * report.leased.len());
        report.solved.extend(self.forgotten.drain(..room.min(self.forgotten.len())));
    }
}
