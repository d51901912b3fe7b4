//! A table's file: a header, then the content.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use memmap2::Mmap;
use twox_hash::XxHash3_64;

use crate::Pages;

const MAGIC: &[u8; 16] = b"fifteen table\n\0\0";
const VERSION: u64 = 1;

/// A whole page, so that the content is aligned.
pub(super) const HEADER_BYTES: usize = 4096;

enum Bytes {
    Built(Pages),
    Mapped(Mmap),
}

/// A table whose content has been checked. The content is page-aligned.
pub struct Table {
    name: String,
    digest: u64,
    bytes: Bytes,
}

impl Table {
    pub fn in_memory(name: &str, content: Pages) -> Self {
        Self { name: name.to_owned(), digest: XxHash3_64::oneshot(&content), bytes: Bytes::Built(content) }
    }

    pub(super) fn open(path: &Path, name: &str) -> io::Result<Self> {
        // SAFETY: a table is written under another name and renamed into place, and is only ever replaced by
        // another rename, so this program never changes a file that is mapped.
        let map = unsafe { Mmap::map(&File::open(path)?)? };
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let Some((found, content)) = map.split_at_checked(HEADER_BYTES) else {
            return Err(io::Error::other("it is shorter than its header"));
        };
        let digest = XxHash3_64::oneshot(content);
        let expected = header(name, content.len(), digest);
        let fault = match (0..HEADER_BYTES).find(|&at| found[at] != expected[at]) {
            None => return Ok(Self { name: name.to_owned(), digest, bytes: Bytes::Mapped(map) }),
            Some(0..16) => "it is not a table",
            Some(16..24) => "it has another format version",
            Some(24..32) => "its length is wrong",
            Some(32..40) => "its checksum is wrong",
            Some(_) => "its header names another table",
        };
        Err(io::Error::other(fault))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hash of the content.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    #[inline]
    pub fn content(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Built(pages) => pages,
            Bytes::Mapped(map) => &map[HEADER_BYTES..],
        }
    }
}

fn header(name: &str, length: usize, digest: u64) -> Vec<u8> {
    let numbers = [VERSION, length as u64, digest].map(u64::to_le_bytes);
    let mut header = [MAGIC, numbers.as_flattened(), name.as_bytes()].concat();
    header.resize(HEADER_BYTES, 0);
    header
}

/// Writes and syncs.
pub(super) fn write(mut file: &File, name: &str, content: &[u8]) -> io::Result<()> {
    file.write_all(&header(name, content.len(), XxHash3_64::oneshot(content)))?;
    file.write_all(content)?;
    file.sync_all()
}
