//! The sweep's wiring: its settings, its store, its run on this machine, and what it can write beside the table.

pub mod antipodes;
mod count;
mod extras;
pub mod opening;
mod settings;

pub use self::count::Count;
pub use self::extras::{ExtraArgs, RESTORE_FOR_ANTIPODES};
pub use self::settings::{SavingArgs, StoreArgs};
