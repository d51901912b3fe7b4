//! A worker that holds levels: it serves its files to the others, and does with them as the ledger orders.

mod adopter;
mod peers;
mod reporter;
mod serve;

pub use self::peers::Peers;
pub use self::reporter::Holder;
pub use self::serve::{Listening, ServeError, serve};
