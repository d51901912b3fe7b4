//! A level file as bytes. Every read and write is of whole sectors, to and from memory that is aligned to them.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};

use bytemuck::{Pod, Zeroable};
use fifteen_machine::Error;
use fifteen_shared::{Content, FileName, Plan};
use rayon::prelude::*;

use super::{PACKED_VERSION, PLAIN_VERSION, damaged};
use crate::packing::Packed;
use crate::plan::shape::SECTOR_BYTES;
use crate::plan::{Shape, SweepPlan};
use crate::pool::PagePool;
use crate::segment::{self, LevelFile, Segment, Summary, Wrapping};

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

    fn header(&self, name: &FileName, summaries: &[Summary], packs: &[Packed]) -> Header {
        let is_packed = packs.iter().any(|&packed| packed != Packed::default());
        let heading = Heading {
            magic: MAGIC,
            version: if is_packed { PACKED_VERSION } else { PLAIN_VERSION },
            segments: summaries.len() as u32,
            fingerprint: self.fingerprint,
            round: name.round,
            file: name.file,
        };
        let bytes =
            [bytemuck::bytes_of(&heading), bytemuck::cast_slice(summaries), bytemuck::cast_slice(packs)].concat();
        let mut header = Header::zeroed();
        header.0[..bytes.len()].copy_from_slice(&bytes);
        header
    }

    fn header_of(&self, name: &FileName, file: &LevelFile) -> Header {
        let packed =
            |segment: &Segment| if let Wrapping::Packed(it) = segment.wrapping { it } else { Packed::default() };
        self.header(name, &file.summaries(), &file.0.iter().map(packed).collect::<Vec<_>>())
    }

    /// The start of a file. The rest is the [body](Segment::body) of each segment.
    pub fn head(&self, name: &FileName, file: &LevelFile) -> Vec<u8> {
        self.header_of(name, file).0.to_vec()
    }

    pub fn encode(&self, name: &FileName, file: &LevelFile, output: &mut dyn Write) -> io::Result<()> {
        let header = self.header_of(name, file);
        let parts =
            std::iter::once(&header.0[..]).chain(file.0.iter().map(Segment::body).filter(|body| !body.is_empty()));
        write_all(output, &mut parts.map(IoSlice::new).collect::<Vec<_>>())
    }

    /// Reads a file of `size` bytes, and checks every one. `fault` says what an error of the input means.
    pub fn decode(
        &self,
        name: &FileName,
        (input, size): (&mut dyn Read, u64),
        pool: &PagePool,
        fault: impl Fn(io::Error) -> Error,
    ) -> Result<LevelFile, Error> {
        if size == 0 || !size.is_multiple_of(SECTOR_BYTES as u64) {
            return Err(damaged(name, "its length is wrong"));
        }
        let mut header = Header::zeroed();
        input.read_exact(&mut header.0).map_err(&fault)?;
        let (table, rest) = header.0[size_of::<Heading>()..].split_at(self.shape.segments() * size_of::<Summary>());
        let summaries: &[Summary] = bytemuck::cast_slice(table);
        let packs: &[Packed] = bytemuck::cast_slice(&rest[..summaries.len() * size_of::<Packed>()]);
        let named = matches!(name.content, Content::Written { digest, .. } if digest == segment::digest(summaries));
        let is_smaller = |(packed, summary): (&Packed, &Summary)| {
            *packed == Packed::default() || (1..summary.padded_rows()).contains(&packed.padded_rows())
        };
        if !named || header != self.header(name, summaries, packs) || !packs.iter().zip(summaries).all(is_smaller) {
            return Err(damaged(name, "its header is wrong"));
        }
        let segment = |(&summary, &packed): (&Summary, &Packed)| {
            let wrapping = if packed == Packed::default() { Wrapping::Plain } else { Wrapping::Packed(packed) };
            let segment = Segment { summary, wrapping, ..Segment::default() };
            Ok(Segment { buffer: (summary.rows > 0).then(|| pool.buffer(segment.body_rows())).transpose()?, ..segment })
        };
        let mut file = LevelFile(summaries.iter().zip(packs).map(segment).collect::<Result<_, Error>>()?);
        if size != file.bytes() {
            return Err(damaged(name, "its length is wrong"));
        }
        let bodies = file.0.iter_mut().filter_map(|segment| {
            let rows = segment.body_rows();
            Some(&mut segment.buffer.as_mut()?[..rows])
        });
        let mut parts: Vec<IoSliceMut> = bodies.map(|rows| IoSliceMut::new(bytemuck::cast_slice_mut(rows))).collect();
        read_all(input, &mut parts).map_err(fault)?;
        if file.is_packed() {
            let unpacked = |it: Segment| it.unpacked(pool)?.ok_or_else(|| damaged(name, "a checksum is wrong"));
            file = LevelFile(file.0.into_par_iter().map(unpacked).collect::<Result<_, _>>()?);
        }
        file.check(&self.shape, name).map(|()| file)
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
