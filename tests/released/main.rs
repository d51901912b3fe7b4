//! Today's program against what the releases stored and printed. `make.py` made the fixtures.
//!
//! A failure here is a break of docs/formats.md: mend the program, and leave the fixtures as they are.

mod address;
#[path = "../common/mod.rs"]
mod common;
mod held;
mod outputs;
mod resuming;
mod unpacked;

use std::path::{Path, PathBuf};

/// The releases, by their commits.
const FIRST: &str = "d488677";
const SECOND: &str = "d5552e0";

fn beside_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

fn fixture(name: &str) -> PathBuf {
    beside_tests(FIRST).join(name)
}

fn read(path: PathBuf) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
