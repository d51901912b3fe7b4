//! Where levels are kept between rounds.

mod disk;
mod folder;
pub mod label;
mod memory;

pub use disk::DiskStore;
pub use folder::{Folder, Medium, Writing};
pub use memory::MemoryStore;
