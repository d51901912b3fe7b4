//! What an engine that counts by cosets says that a job would take.

use std::time::Duration;

#[derive(Debug, Clone)]
pub struct CosetEstimate {
    pub radius: u32,
    /// Measured, without the writing of the file.
    pub table_time: Duration,
    pub solving_time: Duration,
    pub memory_bytes: u64,
    /// The table's size in the cache; 0 without a cache.
    pub disk_bytes: u64,
    /// The entries of the table that the whole job goes through, counted as often as it does.
    pub entries: u64,
    /// The share of those that the sample went through.
    pub sampled_share: f64,
}
