//! Large zeroed buffers, straight from the operating system.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU64;

use fifteen_shared::ByteSize;
use memmap2::{MmapMut, MmapOptions};

use crate::{Error, system};

/// Page-aligned bytes that start as zeros and take memory only as they are written.
#[derive(Debug)]
pub struct Pages {
    map: MmapMut,
    length: usize,
}

impl Pages {
    /// Asks for huge pages, since tables are read at random.
    pub fn zeroed(length: usize) -> Result<Self, Error> {
        let map = MmapOptions::new().len(length.max(1)).no_reserve_swap().map_anon();
        let map = map.map_err(Error::io(format!("cannot reserve {} of memory", ByteSize(length as u64))))?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, length })
    }

    /// Asks for small pages from `start` on, which is a multiple of the page size. Those bytes then take no memory merely
    /// because their neighbours are written.
    pub fn use_small_pages_from(&self, start: usize) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise_range(memmap2::Advice::NoHugePage, start, self.map.len() - start);
        let _ = start;
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Gives the memory of these bytes back, after which they may read as zeros. `start` is a multiple of the page size.
    pub(crate) fn release(&mut self, start: usize, length: usize) {
        system::release(&mut self.map, start, length);
    }

    /// The pages as words that threads can share.
    #[allow(unsafe_code)]
    pub fn as_atomics(&mut self) -> &[AtomicU64] {
        // SAFETY: any eight bytes are a valid `AtomicU64`, `align_to_mut` sees to the alignment, and the exclusive
        // borrow lasts as long as the result, so that all access meanwhile is atomic.
        unsafe { self.align_to_mut().1 }
    }
}

impl Deref for Pages {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.map[..self.length]
    }
}

impl AsRef<[u8]> for Pages {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl DerefMut for Pages {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[..self.length]
    }
}
