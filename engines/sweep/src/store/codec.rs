//! A level file as bytes. Every read and write is of whole sectors, to and from memory that is aligned to them.

use std::io::{self, ErrorKind, IoSliceMut, Read};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use fifteen_machine::{Blob, Error};
use fifteen_shared::{Content, FileName, Plan};
use rayon::prelude::*;

use crate::packing::Packed;
use crate::plan::shape::SECTOR_BYTES;
use crate::plan::{Shape, SweepPlan};
use crate::pool::PagePool;
use crate::segment::{self, LevelFile, Segment, Summary, Wrapping, damaged};

const MAGIC: [u8; 8] = *b"15LEVEL\n";

/// The version of a file with no packed segment, and that of one with some.
const PLAIN_VERSION: u32 = 1;
const PACKED_VERSION: u32 = 2;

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

/// The header is boxed so that `Bytes` need not know its alignment.
struct Head(Box<Header>);

impl AsRef<[u8]> for Head {
    fn as_ref(&self) -> &[u8] {
        &self.0.0
    }
}

/// One segment of a file, as the part of a blob. Its pages stay out of the pool until the back end lets it go.
struct Body(Arc<LevelFile>, usize);

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        self.0.0[self.1].body()
    }
}

/// A function that checks every byte of one of this plan's files, for code that knows nothing of their content.
pub fn checker(plan: &SweepPlan) -> impl Fn(&FileName, &[u8]) -> Result<(), Error> + use<> {
    let codec = Codec::new(plan);
    move |name, mut bytes| {
        let (size, pool) = (bytes.len() as u64, PagePool::new(&codec.shape, u64::MAX));
        codec.decode(name, &mut bytes, size, &pool).map_err(|_| damaged(name, "it is cut short"))?.map(drop)
    }
}

#[derive(Clone)]
pub struct Codec {
    pub shape: Shape,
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

    /// A file is its header and then the body of each segment. Nothing is copied.
    pub fn encode(&self, name: FileName, file: &Arc<LevelFile>) -> Blob {
        let packed =
            |segment: &Segment| if let Wrapping::Packed(it) = segment.wrapping { it } else { Packed::default() };
        let header = self.header(&name, &file.summaries(), &file.0.iter().map(packed).collect::<Vec<_>>());
        let bodies = (0..file.0.len()).map(|segment| Bytes::from_owner(Body(file.clone(), segment)));
        let parts = std::iter::once(Bytes::from_owner(Head(header.into()))).chain(bodies.filter(|it| !it.is_empty()));
        Blob { name, parts: parts.collect() }
    }

    /// Reads a file of `size` bytes, and checks every one. The outer error is the input's, for its back end to judge.
    pub fn decode(
        &self,
        name: &FileName,
        input: &mut dyn Read,
        size: u64,
        pool: &PagePool,
    ) -> io::Result<Result<LevelFile, Error>> {
        if size == 0 || !size.is_multiple_of(SECTOR_BYTES as u64) {
            return Ok(Err(damaged(name, "its length is wrong")));
        }
        let mut header = Header::zeroed();
        input.read_exact(&mut header.0)?;
        let mut file = match self.allocate(name, &header, size, pool) {
            Ok(file) => file,
            refused => return Ok(refused),
        };
        let bodies = file.0.iter_mut().filter_map(|segment| {
            let rows = segment.body_rows();
            Some(&mut segment.buffer.as_mut()?[..rows])
        });
        let mut parts: Vec<IoSliceMut> = bodies.map(|rows| IoSliceMut::new(bytemuck::cast_slice_mut(rows))).collect();
        read_all(input, &mut parts)?;
        Ok(self.unpack_and_check(name, file, pool))
    }

    /// Checks a header, and returns a file with room for the bodies that it describes.
    fn allocate(&self, name: &FileName, header: &Header, size: u64, pool: &PagePool) -> Result<LevelFile, Error> {
        let (table, rest) = header.0[size_of::<Heading>()..].split_at(self.shape.segments() * size_of::<Summary>());
        let summaries: &[Summary] = bytemuck::cast_slice(table);
        let packs: &[Packed] = bytemuck::cast_slice(&rest[..summaries.len() * size_of::<Packed>()]);
        let named = matches!(name.content, Content::Written { digest, .. } if digest == segment::digest(summaries));
        let is_smaller = |(packed, summary): (&Packed, &Summary)| {
            *packed == Packed::default() || (1..summary.padded_rows()).contains(&packed.padded_rows())
        };
        if !named || *header != self.header(name, summaries, packs) || !packs.iter().zip(summaries).all(is_smaller) {
            return Err(damaged(name, "its header is wrong"));
        }
        let segment = |(&summary, &packed): (&Summary, &Packed)| {
            let wrapping = if packed == Packed::default() { Wrapping::Plain } else { Wrapping::Packed(packed) };
            let segment = Segment { summary, wrapping, ..Segment::default() };
            Ok(Segment { buffer: (summary.rows > 0).then(|| pool.buffer(segment.body_rows())).transpose()?, ..segment })
        };
        let file = LevelFile(summaries.iter().zip(packs).map(segment).collect::<Result<_, Error>>()?);
        if size == file.bytes() { Ok(file) } else { Err(damaged(name, "its length is wrong")) }
    }

    fn unpack_and_check(&self, name: &FileName, mut file: LevelFile, pool: &PagePool) -> Result<LevelFile, Error> {
        if file.is_packed() {
            let unpacked = |it: Segment| it.unpacked(pool)?.ok_or_else(|| damaged(name, "a checksum is wrong"));
            file = LevelFile(file.0.into_par_iter().map(unpacked).collect::<Result<_, _>>()?);
        }
        file.check(&self.shape, name).map(|()| file)
    }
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
