//! The sweep's view of where its levels lie: as whole files in its own memory, or as bytes in some
//! [`Blobs`](fifteen_machine::Blobs), with or without a cache in front. `docs/internals/store.md` gives the format.

mod cache;
mod codec;
mod encoded;
mod former;
mod level_store;
mod memory;
mod saving;
#[cfg(test)]
mod tests;

pub use self::cache::{FileCache, Moved};
pub use self::codec::checker;
pub use self::encoded::EncodedStore;
pub use self::level_store::LevelStore;
pub use self::memory::MemoryStore;
pub use self::saving::{Saver, Saving, UnsavedNote};
