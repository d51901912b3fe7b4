//! What scatter asks of a card. The driver answers for a real one, and in tests an emulator does.

use fifteen_machine::Error;

use super::records::{Address, Launch, Signals};

#[derive(Debug, Clone)]
pub(super) struct Facts {
    pub name: String,
    pub processors: u32,
    /// The shared memory that a block can have for its bitmap.
    pub bitmap_room: u32,
    /// The card's memory that was free when it was opened.
    pub free_bytes: u64,
}

pub(super) trait Card: Send + Sync {
    fn facts(&self) -> &Facts;

    /// Copies bytes to the card, where they stay for as long as this value does.
    fn store(&mut self, bytes: &[u8]) -> Result<Address, Error>;

    /// Copies stored bytes back, while launches run.
    fn fetch(&self, address: Address, bytes: &mut [u8]) -> Result<(), Error>;

    fn stream(&self) -> Result<Box<dyn Stream>, Error>;
}

/// Runs one launch at a time, beside those of the card's other streams.
pub(super) trait Stream: Send {
    /// Copies `work` to the card and starts the kernel on it. The last launch must have finished.
    fn start(&mut self, launch: Launch, work: &[u8], blocks: u32) -> Result<(), Error>;

    fn has_finished(&self) -> Result<bool, Error>;

    fn signals(&self) -> &Signals;

    /// Reads the start of a finished launch's work.
    fn read(&mut self, sums: &mut [u64]) -> Result<(), Error>;
}
