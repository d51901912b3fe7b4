//! Servers and workers as real processes on loopback.
//!
//! These tests stop and freeze them with signals. `tests/drain.rs` has a cluster that Windows can run too.
#![cfg(unix)]

mod access;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod held;
mod kit;
mod pattern;
mod reach;
mod running;
mod skew;
mod status;
mod stops;
mod sweep;
mod tls;
mod trouble;
mod wide;
mod wire;
