//! How a ledger hands its job out.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    #[error("a shard is I/N with I from 0 to N-1, such as 0/16")]
    Shard,
    #[error("give a share of the units, such as 1%, 0.01, all or none")]
    Audit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    pub shard: Shard,
    pub audit: Audit,
    /// How long a worker may go without progress before it loses its leases.
    pub lease_timeout: Duration,
    /// How often a unit may be lost with its worker, or fail, before it is no longer handed out.
    pub max_attempts: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { shard: Shard::WHOLE, audit: Audit::NONE, lease_timeout: Duration::from_secs(60), max_attempts: 6 }
    }
}

/// Every `count`th unit of the plan's order, from the `index`th.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    pub fn new(index: u32, count: u32) -> Result<Self, SettingError> {
        if index < count { Ok(Self { index, count }) } else { Err(SettingError::Shard) }
    }

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn count(self) -> u32 {
        self.count
    }

    pub(crate) fn select(self, order: Vec<u32>) -> impl Iterator<Item = u32> {
        order.into_iter().skip(self.index as usize).step_by(self.count as usize)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let (index, count) = text.split_once('/').ok_or(SettingError::Shard)?;
        let number = |text: &str| text.trim().parse().map_err(|_| SettingError::Shard);
        Self::new(number(index)?, number(count)?)
    }
}

/// The share of units that are computed twice.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Audit(f64);

impl Audit {
    pub const NONE: Self = Self(0.0);
    pub const ALL: Self = Self(1.0);

    /// Whether the unit at this slot in the job's order is audited: the first, and evenly from there. Rounds are
    /// counted through, or one of a dozen units would have far more than its share audited.
    pub(crate) fn covers(self, slot: usize) -> bool {
        ((slot + 1) as f64 * self.0).ceil() > (slot as f64 * self.0).ceil()
    }
}

impl FromStr for Audit {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let share = match text.trim().to_ascii_lowercase().as_str() {
            "all" => Ok(1.0),
            "none" => Ok(0.0),
            text => match text.strip_suffix('%') {
                Some(percent) => percent.trim_end().parse().map(|percent: f64| percent / 100.0),
                None => text.parse(),
            },
        };
        share.ok().filter(|share| (0.0..=1.0).contains(share)).map(Self).ok_or(SettingError::Audit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_are_numbered_from_zero() {
        assert!("2/3".parse::<Shard>().unwrap().select((0..9).collect()).eq([2, 5, 8]));
        for bad in ["3/3", "0/0", "-1/3", "1", "a/b", ""] {
            assert_eq!(bad.parse::<Shard>(), Err(SettingError::Shard), "{bad}");
        }
    }

    #[test]
    fn an_audit_covers_its_share_rounded_up() {
        let covered = |text: &str| text.parse::<Audit>().map(|audit| (0..1000).filter(|&at| audit.covers(at)).count());
        let shares = ["none", "0", "0.001%", "1%", "0.25", "1", "100 %", "All"];
        assert_eq!(shares.map(covered), [0, 0, 1, 10, 250, 1000, 1000, 1000].map(Ok));
        for bad in ["5", "101%", "-1%", "nan", ""] {
            assert_eq!(covered(bad), Err(SettingError::Audit), "{bad}");
        }
    }
}
