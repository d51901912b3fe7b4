//! Bytes on the card, and the check that they are still what was sent.

use std::hash::Hasher;

use fifteen_machine::{Error, Watch};
use twox_hash::XxHash3_64;

use super::card::Card;
use super::records::Address;

const PIECE_BYTES: usize = 4 << 20;

pub(super) struct Replica {
    pub address: Address,
    pub bytes: usize,
    digest: u64,
}

impl Replica {
    /// `digest` is the hash of `bytes` from when they were made, if that was not just now.
    pub fn store(card: &mut dyn Card, bytes: &[u8], digest: Option<u64>) -> Result<Self, Error> {
        let digest = digest.unwrap_or_else(|| XxHash3_64::oneshot(bytes));
        Ok(Self { address: card.store(bytes)?, bytes: bytes.len(), digest })
    }

    /// The host does the hashing, so that a faulty card does not vouch for itself.
    pub fn is_unchanged(&self, card: &dyn Card, watch: &Watch) -> Result<bool, Error> {
        let (mut hasher, mut buffer) = (XxHash3_64::new(), vec![0; PIECE_BYTES]);
        for start in (0..self.bytes).step_by(PIECE_BYTES) {
            watch.advance()?;
            let piece = &mut buffer[..PIECE_BYTES.min(self.bytes - start)];
            card.fetch(self.address + start as Address, piece)?;
            hasher.write(piece);
        }
        Ok(hasher.finish() == self.digest)
    }
}
