//! Mapping a table's file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

pub(super) fn map(file: &File) -> io::Result<Mmap> {
    crate::system::guard_mappings();
    // SAFETY: this program only ever replaces a table's file by a rename. If another changes it, the content is
    // still only read as integers, with bounds checks, and no result counts until it has been hashed again.
    let map = unsafe { Mmap::map(file)? };
    // The file is read in order now, or it would be read at random later.
    #[cfg(target_os = "linux")]
    for advice in [memmap2::Advice::HugePage, memmap2::Advice::PopulateRead] {
        let _ = map.advise(advice);
    }
    Ok(map)
}
