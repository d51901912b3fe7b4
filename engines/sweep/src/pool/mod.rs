//! The memory that segments are built in, read into and kept in.
//!
//! Pages are recycled, because a fresh one costs the kernel about as much to clear as it costs us to fill.

mod buffer;

use std::sync::{Arc, OnceLock, Weak};

use fifteen_machine::{Error, Resources};
use fifteen_shared::ByteSize;
use parking_lot::Mutex;

pub use self::buffer::Buffer;
use self::buffer::{Page, Spare};
use crate::plan::Shape;
use crate::plan::shape::{MAX_SEGMENT_BYTES, ROW_BYTES};

/// Rows that take at most one part in this many of a page share it with others.
const SHARED_PARTS: usize = 4;

/// Pages are mapped up to this many bytes at a time, so that small ones too lie in the system's huge pages. A small job
/// is spared the clearing of those, since no mapping has more pages than all before it.
const MAPPING_BYTES: usize = 32 << 20;

/// The memory that one segment of any content takes.
pub fn page_bytes(shape: &Shape) -> usize {
    let segment = shape.segment_bytes(0);
    if 2 * segment > MAX_SEGMENT_BYTES { MAX_SEGMENT_BYTES } else { segment }
}

/// Keeps buffers only for as long as nobody else needs their memory.
pub trait Borrower: Send + Sync {
    /// Drops some, and says whether there were any.
    fn give_back(&self) -> Result<bool, Error>;
}

pub struct PagePool {
    page_bytes: usize,
    most_pages: usize,
    mapped: Mutex<usize>,
    spare: Arc<Spare>,
    /// What is left of the page that small buffers are being cut from.
    remnant: Mutex<Option<Buffer>>,
    borrower: OnceLock<Weak<dyn Borrower>>,
}

impl PagePool {
    pub fn new(shape: &Shape, limit: u64) -> Arc<Self> {
        let page_bytes = page_bytes(shape);
        Arc::new(Self {
            page_bytes,
            most_pages: (limit / page_bytes as u64) as usize,
            mapped: Mutex::default(),
            spare: Arc::default(),
            remnant: Mutex::default(),
            borrower: OnceLock::new(),
        })
    }

    pub fn lend_to(&self, borrower: Weak<dyn Borrower>) {
        self.borrower.get_or_init(|| borrower);
    }

    pub fn limit(&self) -> u64 {
        (self.most_pages * self.page_bytes) as u64
    }

    /// The bytes that could still be handed out.
    pub fn room(&self) -> u64 {
        let unmapped = self.most_pages - *self.mapped.lock();
        (unmapped + self.spare.lock().len()) as u64 * self.page_bytes as u64
    }

    /// Room for one segment, aligned for direct I/O, with whatever was in it before.
    pub fn page(&self) -> Result<Buffer, Error> {
        let mut has_more = true;
        loop {
            if let Some(page) = self.unused_page()? {
                return Ok(Buffer::new(page, &self.spare));
            }
            // Another thread may just have had the borrower's last, so the spare pages are looked at once more.
            if !has_more {
                return Err(Error::LevelsTooBig(ByteSize(Resources::memory_for(self.limit()))));
            }
            has_more = self.borrower.get().and_then(Weak::upgrade).map_or(Ok(false), |it| it.give_back())?;
        }
    }

    pub fn is_worth_sharing(&self, rows: usize) -> bool {
        SHARED_PARTS * rows * ROW_BYTES <= self.page_bytes
    }

    /// As [`page`](Self::page), for at least this many rows, which are whole sectors.
    pub fn buffer(&self, rows: usize) -> Result<Buffer, Error> {
        if !self.is_worth_sharing(rows) {
            return self.page();
        }
        if let Some(remnant) = self.remnant.lock().as_mut().filter(|remnant| remnant.len() >= rows) {
            return Ok(remnant.cut(rows));
        }
        let mut page = self.page()?;
        let buffer = page.cut(rows);
        *self.remnant.lock() = Some(page);
        Ok(buffer)
    }

    fn unused_page(&self) -> Result<Option<Page>, Error> {
        let mut mapped = self.mapped.lock();
        let count = (MAPPING_BYTES / self.page_bytes).min(self.most_pages - *mapped).min((*mapped).max(1));
        let mut spare = self.spare.lock();
        if spare.is_empty() && count > 0 {
            spare.extend(Page::map(count, self.page_bytes)?.into_iter().rev());
            *mapped += count;
        }
        Ok(spare.pop())
    }
}
