//! Shares the memory among the units in flight. Each takes all that it may need before it starts, so none can be
//! left waiting half done.

use std::time::Duration;

use fifteen_machine::{Error, Watch};
use parking_lot::{Condvar, Mutex};

const CHECK_FOR_CANCELLING: Duration = Duration::from_millis(100);

pub struct Allowance {
    /// Held by the unit that is next in line, so that a large one is not overtaken for ever.
    queue: Mutex<()>,
    free: Mutex<u64>,
    returned: Condvar,
}

impl Allowance {
    pub fn new(bytes: u64) -> Self {
        Self { queue: Mutex::new(()), free: Mutex::new(bytes), returned: Condvar::new() }
    }

    /// Waits until `bytes` are free.
    pub fn take(&self, bytes: u64, watch: &Watch) -> Result<Share<'_>, Error> {
        let _turn = self.queue.lock();
        let mut free = self.free.lock();
        while *free < bytes {
            // Waiting is not progress: the unit that has the memory may be hung.
            watch.check()?;
            self.returned.wait_for(&mut free, CHECK_FOR_CANCELLING);
        }
        *free -= bytes;
        Ok(Share { allowance: self, bytes })
    }
}

pub struct Share<'a> {
    allowance: &'a Allowance,
    bytes: u64,
}

impl Share<'_> {
    pub fn give_back(&mut self, bytes: u64) {
        self.bytes -= bytes;
        *self.allowance.free.lock() += bytes;
        self.allowance.returned.notify_all();
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.give_back(self.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_memory_is_not_progress() {
        let (allowance, watch) = (Allowance::new(1), Watch::default());
        let _hung = allowance.take(1, &watch).unwrap();
        watch.cancel();
        assert!(matches!(allowance.take(1, &watch), Err(Error::Cancelled)) && watch.steps() == 0);
    }
}
