//! Scratch space that is made once for each busy thread and then reused.

use parking_lot::{Mutex, MutexGuard};

use crate::Error;

pub struct Spares<T>(Mutex<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Spares<T> {
    /// Lends `work` an idle item, or a new one. An item whose work failed may be dirty, and is dropped.
    pub fn with<R>(
        &self,
        make: impl FnOnce() -> Result<T, Error>,
        work: impl FnOnce(&mut T) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let idle = self.idle().pop();
        let mut item = idle.map_or_else(make, Ok)?;
        let result = work(&mut item)?;
        self.idle().push(item);
        Ok(result)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock()
    }
}
