//! What passes between a server and its workers: the gRPC protocol, the token, its TLS and the address file.
//!
//! This crate is internal to the `fifteen` program and has no stable interface. The `.proto` files do.

mod address_file;
mod convert;
pub mod failure;
mod levels;
pub mod peer;
pub mod tls;
mod token;

use std::time::Duration;

pub use address_file::{AddressFile, AddressFileError};
pub use convert::Malformed;
pub use token::{Token, TokenError, is_beyond_loopback, is_unguarded};

/// The code generated from the `.proto` files.
pub mod v1 {
    tonic::include_proto!("fifteen.v1");
}

/// JSON readers may round a number of 2^53 or more, so such a one stays a string.
fn number_if_small<S: serde::Serializer>(digits: &str, serializer: S) -> Result<S::Ok, S::Error> {
    match digits.parse().ok().and_then(|number: u64| fifteen_shared::Large::from(number).small()) {
        Some(number) => serializer.serialize_u64(number),
        None => serializer.serialize_str(digits),
    }
}

/// For gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// A server refuses a worker of any other version. Fields may be added without changing it.
pub const PROTOCOL: u32 = 2;

pub const DEFAULT_PORT: u16 = 1515;

/// Room for a report of as many units as a worker may have on lease.
pub const MAX_REQUEST_BYTES: usize = 4 << 20;

/// How often a worker that is readying its tables says so.
pub const PREPARING_INTERVAL: Duration = Duration::from_secs(2);

/// Both ends ping an idle connection this often, and drop it if the ping takes as long again.
pub const KEEP_ALIVE: Duration = Duration::from_secs(20);
