//! A page of the pool, or a part of one.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use fifteen_machine::{Error, Pages};
use parking_lot::Mutex;

use crate::block::Row;
use crate::plan::shape::SECTOR_BYTES;

const HUGE_PAGE_BYTES: usize = 2 << 20;

pub type Spare = Mutex<Vec<Page>>;

/// Rows of a mapping that no other page has.
pub struct Page {
    rows: NonNull<[Row]>,
    _mapping: Arc<Pages>,
}

// SAFETY: a page owns its rows, as a `Box<[Row]>` would.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

impl Page {
    /// Maps `count` pages of `bytes` each, in as many huge pages as they fill.
    pub(super) fn map(count: usize, bytes: usize) -> Result<Vec<Self>, Error> {
        // A huge page must be aligned to its size. What is skipped for that is never touched, so it takes no memory.
        let (length, rest) = (count * bytes, count * bytes % HUGE_PAGE_BYTES);
        let alignment = if length >= HUGE_PAGE_BYTES { HUGE_PAGE_BYTES } else { SECTOR_BYTES };
        let mut mapping = Pages::zeroed(length + alignment)?;
        let start = mapping.as_ptr().align_offset(alignment);
        if rest > 0 {
            mapping.use_small_pages_from(start + length - rest);
        }
        let pages = mapping[start..][..length].chunks_mut(bytes);
        let rows: Vec<NonNull<[Row]>> = pages.map(|page| bytemuck::cast_slice_mut(page).into()).collect();
        let mapping = Arc::new(mapping);
        Ok(rows.into_iter().map(|rows| Self { rows, _mapping: Arc::clone(&mapping) }).collect())
    }
}

/// Goes back among the spare pages with the last of its buffers. Until then nothing reads or writes through it.
struct Loan {
    page: Option<Page>,
    home: Arc<Spare>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.home.lock().extend(self.page.take());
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
    pub(super) fn new(page: Page, home: &Arc<Spare>) -> Self {
        Self { rows: page.rows, loan: Arc::new(Loan { page: Some(page), home: Arc::clone(home) }) }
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
