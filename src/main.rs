//! The `fifteen` program: arguments, wiring and printing.

mod advice;
mod allocator;
mod args;
mod cli;
mod commands;
mod confirmed;
mod engines;
mod exit;
mod local;
mod output;
mod signals;
mod sweep;
mod unfinished;

use std::process::ExitCode;

/// The version, and the commit where it is known.
const BUILD: &str = env!("FIFTEEN_BUILD");

fn main() -> ExitCode {
    fifteen_machine::system::prepare();
    exit::conclude(cli::run())
}
