//! Where a sweep's level files lie: a [`Folder`], a bucket, or a worker's [`Holdings`]. Each is a
//! [`Blobs`](fifteen_machine::Blobs), and none knows what is in a file. `docs/internals/store.md` gives the formats.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod bucket;
mod error;
mod folder;
mod holdings;
pub mod label;
mod medium;
mod memory;
mod place;
mod scratch;

pub use bucket::is_bucket;
pub use error::StoreError;
pub use folder::Folder;
pub use holdings::{Checker, Condition, Fetcher, Holdings, Own};
pub use medium::{Disk, Medium, Writing};
pub use memory::Memory;
pub use place::{Place, Trial};
pub use scratch::{Scratch, ScratchError};
