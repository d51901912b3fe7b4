//! All that a ledger knows of levels that the workers hold. The other files of this folder act on it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use fifteen_shared::FileName;

use super::copies::Copies;
use super::holders::{Holder, Holders};
use super::routes::Routes;
use crate::clock::Time;
use crate::levels::files::Pass;
use crate::pace::Pace;
use crate::roster::{ScratchFolder, WorkerId};
use crate::round::Slot;

#[derive(Debug, Default)]
pub struct Held {
    pub holders: Holders,
    pub routes: Routes,
    pub copies: Option<Copies>,
    pub(super) placement: Placement,
    pub(super) patience: Patience,
    /// The holders that the job cannot end without, and that cannot be fetched from.
    pub(super) missing: Option<Missing>,
    /// Whether a file that the job needs is missing while some holder is absent. Nothing is leased or removed then.
    pub(super) is_suspended: bool,
    /// Whether the workers may hear that the job is complete, and so delete its levels.
    pub is_released: bool,
}

/// Which worker is to build which units.
#[derive(Debug, Default)]
pub struct Placement {
    /// The forecast of the most bytes that are held during each round.
    pub peaks: Vec<u64>,
    pub homes: Option<Homes>,
    /// The pace of the units whose sources were mostly their worker's own, and the pace of the others.
    pub pace_at_home: Pace,
    pub pace_away: Pace,
    /// Why the last worker that asked got no work, if it was for want of room.
    pub shortage: Option<String>,
    /// Since when there has been a shortage, with no unit on lease.
    pub stalled_since: Option<Time>,
}

/// A round's slices, which are fixed as it starts. A worker's *home* is its slice of the round's order.
#[derive(Debug)]
pub struct Homes {
    pub pass: Pass,
    pub slices: Vec<(WorkerId, Range<Slot>)>,
    /// These two are by slot.
    pub costs: Vec<u64>,
    pub sources: Vec<Vec<FileName>>,
}

/// How long a holder that cannot be fetched from is waited for.
#[derive(Debug, Default)]
pub struct Patience {
    /// `None` waits without limit.
    pub timeout: Option<Duration>,
    /// The latest stretch of time in which some holder was always heard. Only that time counts against the timeout,
    /// since outside it the server itself may have been cut off.
    pub in_touch: Range<Time>,
}

#[derive(Debug)]
pub struct Missing {
    pub workers: Vec<WorkerId>,
    /// The round that the sweep would go back to if their files were given up; `None` if it could go on as it is.
    pub back_to: Option<u32>,
}

impl Patience {
    /// How much longer a wait that began at `since` may last.
    pub fn left(&self, since: Time) -> Option<Duration> {
        Some(self.timeout?.saturating_sub(self.in_touch.end.saturating_sub(since.max(self.in_touch.start))))
    }

    pub fn has_run_out(&self, since: Time) -> bool {
        self.left(since) == Some(Duration::ZERO)
    }
}

impl Held {
    /// `absent` lists the holders that the ledger's file names.
    pub fn new(
        absent: BTreeMap<WorkerId, ScratchFolder>,
        peaks: Vec<u64>,
        timeout: Option<Duration>,
        copies: Option<Copies>,
    ) -> Self {
        let all = absent.into_iter().map(|(worker, scratch)| (worker, Holder { scratch, ..Holder::default() }));
        Self {
            holders: Holders { all: all.collect(), ..Holders::default() },
            placement: Placement { peaks, ..Placement::default() },
            patience: Patience { timeout, ..Patience::default() },
            copies,
            ..Self::default()
        }
    }

    /// Whether some holder has yet to say which files it has.
    pub fn awaits_inventory(&self) -> bool {
        self.holders.all.values().any(Holder::is_absent)
    }
}
