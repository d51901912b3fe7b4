//! What the engines share: the choice of kernel, pages of memory, the table cache, what a process may use, and
//! the calls that differ between systems.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod blobs;
pub mod cache;
mod error;
pub mod host;
pub mod kernel;
mod lock;
mod pages;
pub mod prefetch;
mod resources;
mod spares;
pub mod system;
mod unit_solver;

pub use blobs::{Batch, Blob, Blobs, Consumer};
pub use error::{Error, Need, deepest_fitting};
pub use kernel::Kernel;
pub use lock::LockFile;
pub use pages::Pages;
pub use resources::{Device, Resources};
pub use spares::Spares;
pub use unit_solver::{UnitSolver, Watch};
