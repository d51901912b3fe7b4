//! The one loop that takes units from a source, solves them and reports.
//!
//! This crate is internal to the `fifteen` program and has no stable interface.

mod checks;
mod crew;
pub mod holder;
pub mod remote;
mod source;
mod stop;
mod unchecked;
mod work;

pub use source::{Answer, Source};
pub use stop::Stop;
pub use work::{Ending, Error, failure, identify, work};
