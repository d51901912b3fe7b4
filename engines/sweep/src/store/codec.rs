//! A level file as bytes. Every read and write is of whole sectors, to and from memory that is aligned to them.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use fifteen_machine::Error;
use fifteen_shared::{Content, FileName, Plan};

use super::damaged;
use crate::plan::shape::SECTOR_BYTES;
use crate::plan::{STORE_VERSION, Shape, SweepPlan};
use crate::pool::PagePool;
use crate::segment::{self, LevelFile, Segment, Summary};

const MAGIC: [u8; 8] = *b"15LEVEL\n";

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

pub struct Codec {
    shape: Shape,
    fingerprint: u64,
}

impl Codec {
    pub fn new(plan: &SweepPlan) -> Self {
        Self { shape: plan.layout().shape(), fingerprint: plan.fingerprint() }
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

    /// The start of a file. The rest is the [`body`] of each segment.
    pub fn head(&self, name: &FileName, file: &LevelFile) -> Vec<u8> {
        self.header(name, &file.summaries()).0.to_vec()
    }

    pub fn encode(&self, name: &FileName, file: &LevelFile, output: &mut dyn Write) -> io::Result<()> {
        let header = self.header(name, &file.summaries());
        let parts = std::iter::once(&header.0[..]).chain(file.0.iter().map(body).filter(|body| !body.is_empty()));
        write_all(output, &mut parts.map(IoSlice::new).collect::<Vec<_>>())
    }

    /// Reads a file of `size` bytes, and checks every one. `fault` says what an error of the input means.
    pub fn decode(
        &self,
        name: &FileName,
        (input, size): (&mut dyn Read, u64),
        pool: &Arc<PagePool>,
        fault: impl Fn(io::Error) -> Error,
    ) -> Result<LevelFile, Error> {
        if size == 0 || !size.is_multiple_of(SECTOR_BYTES as u64) {
            return Err(damaged(name, "its length is wrong"));
        }
        let mut header = Header::zeroed();
        input.read_exact(&mut header.0).map_err(&fault)?;
        let table = &header.0[size_of::<Heading>()..][..self.shape.segments() * size_of::<Summary>()];
        let summaries: &[Summary] = bytemuck::cast_slice(table);
        let named = matches!(name.content, Content::Written { digest, .. } if digest == segment::digest(summaries));
        if !named || header != self.header(name, summaries) {
            return Err(damaged(name, "its header is wrong"));
        }
        let segment = |&summary: &Summary| {
            Ok(Segment { summary, buffer: (summary.rows > 0).then(|| pool.page()).transpose()?, seals: Vec::new() })
        };
        let mut file = LevelFile(summaries.iter().map(segment).collect::<Result<_, Error>>()?);
        if size != file.bytes() {
            return Err(damaged(name, "its length is wrong"));
        }
        let bodies = file
            .0
            .iter_mut()
            .filter_map(|segment| Some(&mut segment.buffer.as_mut()?[..segment.summary.padded_rows()]));
        let mut parts: Vec<IoSliceMut> = bodies.map(|rows| IoSliceMut::new(bytemuck::cast_slice_mut(rows))).collect();
        read_all(input, &mut parts).map_err(fault)?;
        file.check(&self.shape, name).map(|()| file)
    }
}

pub fn body(segment: &Segment) -> &[u8] {
    segment.buffer.as_ref().map_or(&[], |buffer| bytemuck::cast_slice(&buffer[..segment.summary.padded_rows()]))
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
