//! The memory that segments are built in, read into and kept in.
//!
//! Pages are recycled, because a fresh one costs the kernel about as much to clear as it costs us to fill.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fifteen_machine::{Error, Pages, Resources};
use fifteen_shared::ByteSize;

use super::kernel::Row;
use crate::plan::Shape;
use crate::plan::shape::{MAX_SEGMENT_BYTES, ROW_BYTES};

/// The memory that one segment of any content takes.
pub fn page_bytes(shape: &Shape) -> usize {
    let segment = shape.segment_bytes(0);
    if 2 * segment > MAX_SEGMENT_BYTES { MAX_SEGMENT_BYTES } else { segment }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct PagePool {
    page_bytes: usize,
    limit: u64,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    spare: Vec<Pages>,
    /// All that the pool has handed out or keeps spare.
    bytes: u64,
}

impl PagePool {
    pub fn new(shape: &Shape, limit: u64) -> Arc<Self> {
        Arc::new(Self { page_bytes: page_bytes(shape), limit, stock: Mutex::default() })
    }

    /// The bytes that could still be handed out.
    pub fn room(&self) -> u64 {
        let stock = lock(&self.stock);
        self.limit - stock.bytes + (stock.spare.len() * self.page_bytes) as u64
    }

    /// Room for one segment, aligned for direct I/O, with whatever was in it before.
    pub fn page(self: &Arc<Self>) -> Result<Buffer, Error> {
        let spare = lock(&self.stock).spare.pop();
        let pages = match spare {
            Some(pages) => pages,
            None => {
                self.charge(self.page_bytes)?;
                // A huge page must be aligned to its size. The slack is never touched, so it takes no memory.
                Pages::zeroed(self.page_bytes + self.slack())?
            }
        };
        Ok(Buffer { pool: Arc::clone(self), memory: Some(Memory::Page(pages)) })
    }

    /// A copy that takes only the memory it needs.
    pub fn copy(self: &Arc<Self>, rows: &[Row]) -> Result<Buffer, Error> {
        self.charge(size_of_val(rows))?;
        Ok(Buffer { pool: Arc::clone(self), memory: Some(Memory::Exact(rows.into())) })
    }

    fn slack(&self) -> usize {
        if self.page_bytes == MAX_SEGMENT_BYTES { MAX_SEGMENT_BYTES } else { 0 }
    }

    fn charge(&self, bytes: usize) -> Result<(), Error> {
        let mut stock = lock(&self.stock);
        while stock.bytes + bytes as u64 > self.limit {
            stock.spare.pop().ok_or_else(|| Error::LevelsTooBig(ByteSize(Resources::memory_for(self.limit))))?;
            stock.bytes -= self.page_bytes as u64;
        }
        stock.bytes += bytes as u64;
        Ok(())
    }

    /// The aligned part of a mapping.
    fn window(&self, pages: &Pages) -> std::ops::Range<usize> {
        let start = pages.as_ptr().align_offset(self.slack().max(ROW_BYTES));
        start..start + self.page_bytes
    }
}

enum Memory {
    Page(Pages),
    Exact(Box<[Row]>),
}

/// Rows that go back to their pool when they are dropped.
pub struct Buffer {
    pool: Arc<PagePool>,
    memory: Option<Memory>,
}

impl Deref for Buffer {
    type Target = [Row];

    fn deref(&self) -> &[Row] {
        match &self.memory {
            Some(Memory::Page(pages)) => bytemuck::cast_slice(&pages[self.pool.window(pages)]),
            Some(Memory::Exact(rows)) => rows,
            None => &[],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [Row] {
        match &mut self.memory {
            Some(Memory::Page(pages)) => {
                let window = self.pool.window(pages);
                bytemuck::cast_slice_mut(&mut pages[window])
            }
            Some(Memory::Exact(rows)) => rows,
            None => &mut [],
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match self.memory.take() {
            Some(Memory::Page(pages)) => lock(&self.pool.stock).spare.push(pages),
            Some(Memory::Exact(rows)) => lock(&self.pool.stock).bytes -= size_of_val(&*rows) as u64,
            None => {}
        }
    }
}
