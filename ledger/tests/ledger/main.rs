//! The ledger's rules, with the clock in the test's hands.

mod doubts;
mod files;
mod leases;
mod results;
mod shards;
mod simulation;
mod sweep;
mod time_left;
mod toy;
mod trust;
