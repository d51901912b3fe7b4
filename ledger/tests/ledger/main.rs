//! The ledger's rules, with the clock in the test's hands.

mod doubts;
mod files;
mod holders;
mod leases;
mod outlook;
mod results;
mod shards;
mod simulation;
mod toy;
mod trust;
