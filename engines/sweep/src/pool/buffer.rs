//! A page of the pool, or a part of one.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use fifteen_machine::Pages;
use parking_lot::Mutex;

use crate::block::Row;

pub type Spare = Mutex<Vec<Pages>>;

/// Goes back among the spare pages with the last of its buffers. Until then nothing reads or writes through it.
struct Loan {
    pages: Option<Pages>,
    home: Arc<Spare>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.home.lock().extend(self.pages.take());
    }
}

/// Rows that no other buffer has.
pub struct Buffer {
    rows: NonNull<[Row]>,
    loan: Arc<Loan>,
}

// SAFETY: a buffer owns its rows, as a `Box<[Row]>` would.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// The first `bytes` of a mapping that have this alignment.
    pub(super) fn new(mut pages: Pages, alignment: usize, bytes: usize, home: &Arc<Spare>) -> Self {
        let start = pages.as_ptr().align_offset(alignment);
        let rows = NonNull::from(bytemuck::cast_slice_mut(&mut pages[start..start + bytes]));
        Self { rows, loan: Arc::new(Loan { pages: Some(pages), home: Arc::clone(home) }) }
    }

    /// Gives up its first rows, as a buffer of their own.
    pub(super) fn cut(&mut self, rows: usize) -> Self {
        let (first, rest) = self.split_at_mut(rows);
        let (first, rest) = (NonNull::from(first), NonNull::from(rest));
        self.rows = rest;
        Self { rows: first, loan: Arc::clone(&self.loan) }
    }
}

impl Deref for Buffer {
    type Target = [Row];

    #[inline]
    fn deref(&self) -> &[Row] {
        // SAFETY: the loan keeps the mapping in place, and `cut` never leaves a row to two buffers.
        unsafe { self.rows.as_ref() }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Row] {
        // SAFETY: as above, and this borrow is exclusive.
        unsafe { self.rows.as_mut() }
    }
}
