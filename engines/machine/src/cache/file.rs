//! A table, and its file: a header, then the content.

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, ErrorKind, Write};
use std::time::Instant;

use memmap2::Mmap;
use tracing::debug;
use twox_hash::XxHash3_64;

use crate::{Error, Pages, Watch, system};

const MAGIC: &[u8; 16] = b"fifteen table\n\0\0";
const VERSION: u64 = 1;
const DIGEST_AT: usize = 32;

/// A whole page, so that the content is aligned.
pub(super) const HEADER_BYTES: usize = 4096;

/// A table is hashed and written this much at a time. It is a multiple of any page size.
const PIECE_BYTES: usize = 4 << 20;

/// A direct write waits for the disk, so it is larger.
const DIRECT_BYTES: usize = 8 * PIECE_BYTES;

enum Bytes {
    Built(Pages),
    Mapped(Mmap),
}

/// A lookup table, with the hash that its content had when it was built. The content is page-aligned.
pub struct Table {
    name: String,
    digest: u64,
    bytes: Bytes,
}

impl Table {
    pub fn in_memory(name: &str, content: Pages) -> Self {
        Self { name: name.to_owned(), digest: XxHash3_64::oneshot(&content), bytes: Bytes::Built(content) }
    }

    /// Maps a file, and hashes its content if `checks`. An error of the kind `InvalidData`, and no other, means damage.
    pub(super) fn open(file: &File, name: &str, checks: bool) -> io::Result<Self> {
        let damaged = |fault| Err(io::Error::new(ErrorKind::InvalidData, fault));
        let map = super::mapping::map(file)?;
        let Some((found, content)) = map.split_at_checked(HEADER_BYTES) else {
            return damaged("it is shorter than its header");
        };
        let recorded = u64::from_le(bytemuck::pod_read_unaligned(&found[DIGEST_AT..][..size_of::<u64>()]));
        let digest = if checks { XxHash3_64::oneshot(content) } else { recorded };
        let expected = header(name, content.len(), digest);
        damaged(match (0..HEADER_BYTES).find(|&at| found[at] != expected[at]) {
            None => return Ok(Self { name: name.to_owned(), digest, bytes: Bytes::Mapped(map) }),
            Some(0..16) => "it is not a table",
            Some(16..24) => "it has another format version",
            Some(24..DIGEST_AT) => "its length is wrong",
            Some(DIGEST_AT..40) => "its checksum is wrong",
            Some(_) => "its header names another table",
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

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

    /// Hashes the content again, through the same memory that its readers use.
    pub fn check(&self, watch: &Watch) -> Result<(), Error> {
        let (started, mut hasher) = (Instant::now(), XxHash3_64::new());
        for piece in self.content().chunks(PIECE_BYTES) {
            watch.advance()?;
            hasher.write(piece);
        }
        debug!(table = self.name, bytes = self.content().len(), time = ?started.elapsed(), "hashed");
        if hasher.finish() == self.digest { Ok(()) } else { Err(Error::TableChanged { name: self.name.clone() }) }
    }

    /// Writes and syncs a table that stays where it was built, past the page cache where the file system allows.
    pub(super) fn write_directly(&self, mut file: &File) -> io::Result<()> {
        let mut first = Pages::zeroed(HEADER_BYTES).map_err(io::Error::other)?;
        first.copy_from_slice(&header(&self.name, self.content().len(), self.digest));
        system::bypass_cache(file);
        for mut rest in std::iter::once(&first[..]).chain(self.content().chunks(DIRECT_BYTES)) {
            match file.write(rest) {
                Ok(written) => rest = &rest[written..],
                // The end of the table is not aligned, and some file systems refuse every such write.
                Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Interrupted) => {}
                Err(cause) => return Err(cause),
            }
            if !rest.is_empty() {
                let _ = system::use_cache(file);
                file.write_all(rest)?;
            }
        }
        system::sync(file)
    }

    /// Writes and syncs. On tmpfs a file is memory too, so each piece is given back as soon as it is written.
    pub(super) fn write(mut file: &File, name: &str, mut content: Pages) -> io::Result<()> {
        file.write_all(&header(name, content.len(), XxHash3_64::oneshot(&content)))?;
        for start in (0..content.len()).step_by(PIECE_BYTES) {
            let length = PIECE_BYTES.min(content.len() - start);
            file.write_all(&content[start..][..length])?;
            content.release(start, length);
        }
        system::sync(file)
    }
}

fn header(name: &str, length: usize, digest: u64) -> Vec<u8> {
    let numbers = [VERSION, length as u64, digest].map(u64::to_le_bytes);
    let mut header = [MAGIC, numbers.as_flattened(), name.as_bytes()].concat();
    header.resize(HEADER_BYTES, 0);
    header
}
