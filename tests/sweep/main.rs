//! The sweep on one machine, and each hazard to its store.

mod bucket;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod hazards;
mod planner;
mod rig;
mod room;
mod slow_store;
mod volatile;
