//! Servers and workers as real processes on loopback.

mod access;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod held;
mod kit;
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
