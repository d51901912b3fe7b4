//! Linux and macOS.

pub mod access;
pub mod files;
pub mod process;
pub mod stops;
