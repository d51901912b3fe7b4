//! Levels on disk: immutable files, each checked in full whenever it is read. `docs/store.md` gives the format.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use fifteen_machine::{Error, Watch};
use fifteen_shared::{Content, FileName, Keeper, Plan};

use super::{Medium, Writing};
use crate::plan::shape::SECTOR_BYTES;
use crate::plan::{STORE_VERSION, Shape, SweepPlan};
use crate::pool::Pool;
use crate::segment::{self, LevelFile, Segment, Summary};

const MAGIC: [u8; 8] = *b"15LEVEL\n";
const UNFINISHED: &str = ".part";
const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Heading {
    magic: [u8; 8],
    version: u32,
    segments: u32,
    fingerprint: u64,
    round: u32,
    file: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(4096))]
struct Header([u8; SECTOR_BYTES]);

/// Why a file could not be read.
enum Fault {
    Damaged(&'static str),
    Other(Error),
}

pub struct DiskStore {
    medium: Arc<dyn Medium>,
    shape: Shape,
    fingerprint: u64,
}

/// A file that is written, but not yet sure to last.
pub struct Unsynced {
    name: FileName,
    handle: Box<dyn Writing>,
}

impl DiskStore {
    pub fn new(plan: &SweepPlan, medium: Arc<dyn Medium>) -> Self {
        Self { medium, shape: plan.layout().shape(), fingerprint: plan.fingerprint() }
    }

    fn header(&self, name: &FileName, summaries: &[Summary]) -> Header {
        let heading = Heading {
            magic: MAGIC,
            version: STORE_VERSION,
            segments: summaries.len() as u32,
            fingerprint: self.fingerprint,
            round: name.round,
            file: name.file,
        };
        let bytes = [bytemuck::bytes_of(&heading), bytemuck::cast_slice(summaries)].concat();
        let mut header = Header::zeroed();
        header.0[..bytes.len()].copy_from_slice(&bytes);
        header
    }

    fn failure(&self, verb: &str, name: &FileName) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::io(format!("cannot {verb} {}", self.medium.path().join(name.to_string()).display()))(cause)
    }

    /// Writes a file under a temporary name.
    pub(crate) fn write(&self, name: FileName, file: &LevelFile) -> Result<Unsynced, Error> {
        let header = self.header(&name, &file.summaries());
        let bodies =
            file.0.iter().filter_map(|segment| Some(&segment.buffer.as_ref()?[..segment.summary.padded_rows()]));
        let parts = std::iter::once(&header.0[..]).chain(bodies.map(bytemuck::cast_slice));
        let mut parts: Vec<IoSlice> = parts.map(IoSlice::new).collect();
        let written = self.medium.create(&unfinished(&name)).and_then(|mut handle| {
            write_all(&mut handle, &mut parts)?;
            Ok(Unsynced { name, handle })
        });
        written.map_err(self.failure("write", &name))
    }

    /// Makes a unit's files last: each is synced, then renamed, and then the names are synced.
    pub(crate) fn commit(&self, files: Vec<Unsynced>) -> Result<(), Error> {
        let Some(last) = files.last().map(|file| file.name) else { return Ok(()) };
        let mut names = Vec::new();
        for Unsynced { name, mut handle } in files {
            handle.sync().map_err(self.failure("write", &name))?;
            names.push(name);
        }
        for name in &names {
            self.medium.rename(&unfinished(name), &name.to_string()).map_err(self.failure("write", name))?;
        }
        self.medium.sync_names().map_err(self.failure("write", &last))
    }

    /// Reads and checks a file. One that seems missing or damaged is tried again before it is called so.
    pub(crate) fn read(&self, name: &FileName, pool: &Arc<Pool>, watch: &Watch) -> Result<LevelFile, Error> {
        let mut deadline = None;
        loop {
            watch.advance()?;
            match self.read_once(name, pool) {
                Ok(file) => return Ok(file),
                Err(Fault::Other(error)) => return Err(error),
                Err(Fault::Damaged(reason)) => {
                    if Instant::now() >= *deadline.get_or_insert_with(|| Instant::now() + self.medium.patience()) {
                        return Err(Error::Damaged { name: name.to_string(), reason });
                    }
                    thread::sleep(RETRY_PAUSE);
                }
            }
        }
    }

    fn read_once(&self, name: &FileName, pool: &Arc<Pool>) -> Result<LevelFile, Fault> {
        let fault = |cause: io::Error| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle => Fault::Damaged("it is missing"),
            ErrorKind::UnexpectedEof => Fault::Damaged("it is cut short"),
            _ if cause.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error()) => {
                Fault::Damaged("it is unreadable")
            }
            _ => Fault::Other(self.failure("read", name)(cause)),
        };
        let size = self.medium.size(&name.to_string()).map_err(fault)?;
        if size == 0 || !size.is_multiple_of(SECTOR_BYTES as u64) {
            return Err(Fault::Damaged("its length is wrong"));
        }
        let mut handle = self.medium.open(&name.to_string()).map_err(fault)?;
        let mut header = Header::zeroed();
        handle.read_exact(&mut header.0).map_err(fault)?;
        let table = &header.0[size_of::<Heading>()..][..self.shape.segments() * size_of::<Summary>()];
        let summaries: &[Summary] = bytemuck::cast_slice(table);
        let named = matches!(name.content, Content::Written { digest, .. } if digest == segment::digest(summaries));
        if !named || header != self.header(name, summaries) {
            return Err(Fault::Damaged("its header is wrong"));
        }
        let segment =
            |&summary: &Summary| Ok(Segment { summary, buffer: (summary.rows > 0).then(|| pool.page()).transpose()? });
        let mut file = LevelFile(summaries.iter().map(segment).collect::<Result<_, _>>().map_err(Fault::Other)?);
        if size != file.bytes() {
            return Err(Fault::Damaged("its length is wrong"));
        }
        let bodies = file
            .0
            .iter_mut()
            .filter_map(|segment| Some(&mut segment.buffer.as_mut()?[..segment.summary.padded_rows()]));
        let mut parts: Vec<IoSliceMut> = bodies.map(|rows| IoSliceMut::new(bytemuck::cast_slice_mut(rows))).collect();
        read_all(&mut handle, &mut parts).map_err(fault)?;
        if !file.0.iter().enumerate().all(|(index, segment)| segment.is_intact(&self.shape, index)) {
            return Err(Fault::Damaged("a checksum is wrong"));
        }
        Ok(file)
    }
}

impl Keeper for DiskStore {
    fn room(&self) -> io::Result<u64> {
        self.medium.free_bytes()
    }

    fn size(&self, name: &FileName) -> io::Result<Option<u64>> {
        unless_missing(self.medium.size(&name.to_string()))
    }

    fn damage(&self, name: &FileName) -> Option<String> {
        let Err(Fault::Damaged(reason)) = self.read_once(name, &Pool::new(&self.shape, u64::MAX)) else { return None };
        Some(format!("{} is damaged: {reason}", self.medium.path().join(name.to_string()).display()))
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        let names = self.medium.names()?;
        Ok(names.iter().filter_map(|name| FileName::parse(name.strip_suffix(UNFINISHED).unwrap_or(name))).collect())
    }

    fn remove(&self, name: &FileName) -> io::Result<()> {
        if unless_missing(self.medium.remove(&name.to_string()))?.is_none() {
            unless_missing(self.medium.remove(&unfinished(name)))?;
        }
        Ok(())
    }
}

fn unfinished(name: &FileName) -> String {
    format!("{name}{UNFINISHED}")
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn write_all(handle: &mut dyn Write, mut parts: &mut [IoSlice]) -> io::Result<()> {
    while !parts.is_empty() {
        match handle.write_vectored(parts) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut parts, written),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

fn read_all(handle: &mut dyn Read, mut parts: &mut [IoSliceMut]) -> io::Result<()> {
    while !parts.is_empty() {
        match handle.read_vectored(parts) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(read) => IoSliceMut::advance_slices(&mut parts, read),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}
